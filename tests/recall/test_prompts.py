"""The prompt hook's floor: other languages, pasted text, a runtime's markup, and cues."""

import json

import pytest
from dreamfold.memory import local_layout
from dreamfold.memory.index.frequencies import LANGUAGE
from dreamfold.memory.index.languages import add_languages
from dreamfold.memory.index.tables import read_table

RETRIES = "The webhook worker retries five times, then parks the job."
CARTS = "Abandoned carts are purged after thirty days."
LOCKED = "`could not obtain lock on relation` means that a migration is still running."

FRENCH = [
    "Il ne faut pas toucher à ce qui est en production.",
    "Les paniers abandonnés sont supprimés après trente jours.",
    "Nous avons encore un seul serveur pour les tests.",
]
RUSSIAN = [
    "Это уже было сделано, но только для старых заказов.",
    "Брошенные корзины удаляются через тридцать дней.",
    "Если что-то не так, сначала нужно откатить миграцию.",
]
JAPANESE = ["金曜日には公開しないでください。", "在庫は毎朝同期しています。", "返品は受け付けていません。"]
CHINESE = ["如果有问题，我们可以先回滚。", "库存每天早上同步。", "这个仓库没有测试环境。"]


@pytest.mark.parametrize(
    ("notes", "remarks", "question"),
    [
        (FRENCH, ["il ne faut pas faire ça", "nous avons encore le temps"], "que deviennent les paniers ?"),
        (RUSSIAN, ["это уже было", "если что не так"], "когда удаляются корзины?"),
        (JAPANESE, ["もう一度やってください", "何をしていますか"], "在庫の同期はいつですか"),
        (CHINESE, ["这个没有问题", "我们可以继续"], "库存什么时候同步"),
    ],
)
def test_common_words_of_any_language_recall_nothing(shop, settle, notes, remarks, question):
    shop.record(*notes)
    settle()
    assert [remark for remark in remarks if shop.recalled(remark)] == []
    assert shop.recalled(question) == [notes[1]]


def test_each_language_of_the_memory_is_added_and_no_other(shop):
    for notes in ([RETRIES, CARTS, LOCKED], JAPANESE, CHINESE, FRENCH):
        shop.record(*notes)
        shop.machine.dream()
    names = read_table(shop.home.local / local_layout.FREQUENCIES)
    assert {name[1:] for name in names if name.startswith(LANGUAGE)} == {"en", "ja", "zh", "fr"}


def test_one_note_in_another_language_is_noticed_among_thousands(shop):
    add_languages(shop.home, [CARTS, RUSSIAN[0], *[RETRIES] * 3000])
    assert LANGUAGE + "ru" in read_table(shop.home.local / local_layout.FREQUENCIES)


@pytest.mark.parametrize("cache", [local_layout.INDEX, local_layout.FREQUENCIES])
def test_common_words_recall_nothing_while_a_cache_is_unusable(shop, cache):
    shop.record(*FRENCH, "It is what we have, and it will do.")
    shop.machine.dream()
    (shop.home.local / cache).write_text("from another release")
    assert shop.recalled("il ne faut pas faire ça") == shop.recalled("it will do, we have it") == []
    assert shop.recalled("que deviennent les paniers ?") == [FRENCH[1]]


def test_one_everyday_word_recalls_only_by_a_cue(shop, settle):
    cued = {"text": "Tag the main branch first.", "cues": ["release"]}
    shop.record("It is ok to continue after a failed upload.", "Never commit generated files.", cued)
    settle()
    assert [reply for reply in ("ok", "continue", "commit this") if shop.recalled(reply)] == []
    assert shop.recalled("release") == [cued["text"]]


@pytest.mark.parametrize(
    "paste",
    [
        "\n".join(f"10:{n}:07 INFO the webhook worker parks the job after retries" for n in range(10, 60)),
        "\n".join(f"[worker] webhook retries left: {n}" for n in range(2)),
        "Traceback:\n  in webhook worker\n  in retries",
        "```\nthe webhook worker retries\n```",
        '<pasted_content id="1">the webhook worker retries</pasted_content id="1">',
    ],
)
def test_a_prompt_is_judged_by_what_was_asked_and_not_by_what_was_pasted(shop, paste):
    shop.record(RETRIES, CARTS, LOCKED)
    question = "When are abandoned carts purged?"
    assert shop.recalled(f"{question}\n{paste}") == shop.recalled(f"{paste}\n{question}") == [CARTS]
    assert shop.recalled(f"what do you make of this?\n{paste}") == []


def test_a_pasted_error_brings_the_entry_that_quotes_it(shop, settle):
    shop.record(RETRIES, CARTS, LOCKED)
    settle()
    log = [f"10:{n}:07 INFO webhook worker started" for n in range(10, 60)]
    log[25] = '10:35:07 ERROR could not obtain lock on relation "orders"'
    assert shop.recalled("\n".join(["any idea?", *log])) == [LOCKED]


def test_an_editors_context_is_ignored_and_an_approved_plan_is_not(shop):
    shop.record(RETRIES, CARTS)
    tabs = "# Context from my IDE setup:\n\nOpen tabs: webhook worker retries\n\n## My request for Codex:\n"
    assert shop.recalled(tabs + "when are carts purged?") == [CARTS]
    assert shop.recalled("Implement the following plan:\n\nPurge abandoned carts sooner.") == [CARTS]


def test_a_models_cue_recalls_an_entry(shop):
    shop.crowd()
    shop.record(CARTS)
    shop.machine.dream()
    assert shop.recalled("how long is a basket kept?") == []
    while sheet := shop.machine.json("worksheet"):
        cued = {one["id"]: {"cues": ["basket"]} for one in sheet["entries"] if one["text"] == CARTS}
        shop.machine.json("worksheet", "--answer", json.dumps({"worksheet": sheet["id"], "describe": cued}))
    assert shop.recalled("how long is a basket kept?") == [CARTS]


def test_a_pin_that_is_too_long_for_the_brief_is_referred_to(shop):
    steps = "\n".join(f"{n}. Drain node {n}, and wait until its queue is empty." for n in range(1, 400))
    [pin] = shop.record({"text": "To move the cluster:", "steps": steps, "pin": True})
    text = shop.say("brief")
    assert "To move the cluster" not in text and f"`dreamfold why {pin}`" in text
    assert "Drain node 399" in shop.say("why", pin)
