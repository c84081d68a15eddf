"""Two machines that read at once converge, and lose no words."""

import json
import re

import pytest
from sync.remotes import delete_line, files_holding, history, replace, settle
from worksheet.reader import (
    CACHE,
    CACHE_AND_PURGE,
    CACHE_AND_WARM,
    FACTS,
    MEDALS,
    NO_MEDALS,
    OTHERS,
    OVERVIEW,
    PURGE,
    WARM,
    answer,
    entry,
    learn,
    sections,
    sheet,
    topics,
)


@pytest.fixture
def keys(laptop, mini):
    keys = learn(laptop, CACHE, WARM, PURGE, *OTHERS)
    settle(laptop, mini)
    return keys


@pytest.fixture(params=["laptop", "mini"])
def meet(request, laptop, mini):
    """Syncs both. A machine that has made more runs folds later, so each order is tried."""
    ahead = {"laptop": laptop, "mini": mini}[request.param]

    def meet():
        settle(ahead, laptop if ahead is mini else mini)
        assert laptop.entries("--all") == mini.entries("--all")

    meet.prepare = lambda: [learn(ahead, f"Box {n} is empty.", project="attic") for n in ("a", "b", "c")]
    return meet


def combine(machine, sources, text):
    assert answer(machine, combine=[{"entries": sources, "text": text}])["applied"] == 1


def shop(machine):
    return machine.texts("--project", "shop")


def test_overlapping_combinations_both_survive_and_are_read_together(laptop, mini, keys, meet):
    meet.prepare()
    combine(laptop, keys[:2], CACHE_AND_WARM)
    combine(mini, [keys[0], keys[2]], CACHE_AND_PURGE)
    meet()
    assert shop(mini) == sorted([CACHE_AND_WARM, CACHE_AND_PURGE, *OTHERS])
    assert {CACHE_AND_WARM, CACHE_AND_PURGE} <= {row["text"] for row in sheet(mini)["entries"]}


def test_the_same_sources_make_one_entry_whatever_the_wording(laptop, mini, keys, meet):
    combine(laptop, keys[:2], CACHE_AND_WARM)
    combine(mini, keys[:2], f"{WARM} {CACHE}")
    meet()
    assert len(shop(laptop)) == 5 and sheet(laptop) is None


def test_two_merges_into_one_entry_keep_both_reasons(laptop, mini, meet):
    whole = "Every request to the payment API carries a key for idempotency, or retries charge twice."
    one = {"text": "Call the payment API with an idempotency key.", "why": "See PAY-7."}
    other = {"text": "Payment retries can charge twice.", "why": "See PAY-9."}
    keep, first, second = learn(laptop, whole, one, other)
    settle(laptop, mini)
    meet.prepare()
    for machine, key in ((laptop, first), (mini, second)):
        assert answer(machine, same=[{"entries": [keep, key], "keep": keep}])["applied"] == 1
    meet()
    assert "PAY-7" in laptop.read(FACTS) and "PAY-9" in laptop.read(FACTS)


@pytest.mark.parametrize("change", ["edit", "delete", "supersede", "purge"])
def test_a_combination_does_not_outlive_a_change_to_its_source(laptop, mini, keys, meet, change):
    meet.prepare()
    combine(laptop, keys[:2], CACHE_AND_WARM)
    answer(
        laptop,
        overview=[
            {"text": CACHE, "entries": [entry["id"] for entry in laptop.entries() if "by_model" in entry]}
        ],
    )
    later = CACHE.replace("15", "45")
    if change == "edit":
        replace(mini, FACTS, CACHE, later)
    elif change == "delete":
        delete_line(mini, FACTS, "page_cache")
    elif change == "supersede":
        learn(mini, {"text": later, "supersedes": keys[0]}, day=2)
    else:
        mini.json("forget", keys[0], "--purge")
    meet()
    assert shop(laptop) == sorted([*[later] * (change in ("edit", "supersede")), WARM, PURGE, *OTHERS])
    assert not any(b"15 minutes" in data for data in laptop.curated().values())
    if change == "purge":
        assert files_holding(laptop.root, "15 minutes") == files_holding(mini.root, "15 minutes") == []


def test_a_replacement_is_skipped_if_the_old_entry_was_reworded_meanwhile(laptop, mini, meet):
    old, new = learn(laptop, MEDALS, NO_MEDALS)
    settle(laptop, mini)
    meet.prepare()
    answer(laptop, outdated=[{"old": old, "new": new}])
    learn(mini, f"{MEDALS[:-1]} in `ranks.py`.", day=2)
    meet()
    assert any("ranks.py" in text for text in shop(laptop))


def test_an_entry_is_read_once_and_a_reversal_on_the_other_machine_is_found(laptop, mini, keys, meet):
    answer(laptop)
    settle(laptop, mini)
    assert sheet(mini) is None
    [old], [new] = learn(laptop, MEDALS, day=2), learn(mini, NO_MEDALS, day=3)
    answer(laptop)
    answer(mini)
    meet()
    assert answer(mini, sheet(mini), outdated=[{"old": old, "new": new}])["applied"] == 1
    meet()
    assert MEDALS not in shop(laptop) and sheet(laptop) is None


def test_topics_and_overviews_converge_and_a_persons_move_wins(laptop, mini, keys, meet):
    meet.prepare()
    answer(
        laptop,
        describe=topics(Caching=keys[:3], Money=keys[4:5]),
        overview=[{"text": CACHE, "entries": keys[:1]}],
    )
    answer(
        mini, describe=topics(Pages=keys[:2], Money=keys[3:]), overview=[{"text": WARM, "entries": keys[1:2]}]
    )
    replace(mini, FACTS, f"- {CACHE}", f"- Tea is sold by weight.\n\n## Mine\n\n- {CACHE}")
    learn(laptop, MEDALS, day=2)
    meet()
    shown = {word: heading for heading, words in sections(laptop).items() for word in words}
    listed = {one["text"].split()[0]: one.get("topic", "") for one in laptop.entries("--project", "shop")}
    assert (
        shown == listed | {"Show": "Facts"} and shown["Product"] == "Mine" and all(sections(laptop).values())
    )
    assert CACHE in mini.read(OVERVIEW) and WARM in mini.read(OVERVIEW)
    assert laptop.dream()["run"] is None and mini.sync()["pushed"] == 0
    answer(mini, overview=[{"text": WARM, "entries": keys[1:2]}])
    meet()
    assert CACHE not in laptop.read(OVERVIEW)


def test_what_a_model_made_of_a_private_project_stays_here(laptop, remote):
    keys = learn(laptop, CACHE, WARM, MEDALS)
    parts = {"describe": {keys[2]: {"topic": "Podium", "cues": ["trophy"]}}, "junk": keys[2:]}
    answer(laptop, overview=[{"text": MEDALS, "entries": keys[2:]}], **parts)
    laptop.json("project", "private", "shop")
    combine(laptop, keys[:2], CACHE_AND_WARM)
    laptop.sync()
    assert [word for word in ("Podium", "trophy", "medal", "warm", *keys) if word in history(remote)] == []
    assert entry(laptop, keys[2])["topic"] == "Podium"


def test_a_run_that_an_older_reader_would_fold_otherwise_says_what_it_needs(laptop, keys):
    def needs():
        latest = max(laptop.root.glob("ledger/*/*"), key=lambda path: path.name)
        return json.loads(latest.read_text().partition("\n")[0]).get("needs")

    answer(laptop, describe=topics(Caching=keys[:2]))
    assert needs() is None
    combine(laptop, keys[:2], CACHE_AND_WARM)
    assert needs() == ["worksheets"]


@pytest.mark.parametrize("change", ["forget", "edit"])
def test_a_correction_of_one_combination_withdraws_an_overlapping_one(laptop, mini, keys, meet, change):
    combine(laptop, keys[:2], CACHE_AND_WARM)
    [key] = [one["id"] for one in laptop.entries() if "by_model" in one]
    laptop.json(change, key, *([CACHE_AND_WARM.replace("15", "45")] if change == "edit" else []))
    meet.prepare()
    combine(mini, [keys[0], keys[2]], CACHE_AND_PURGE)
    meet()
    assert PURGE in shop(mini) and "15 minutes" not in mini.read(FACTS)


def test_a_purge_of_one_source_spares_an_overlapping_combination(laptop, mini, keys, meet):
    combine(laptop, keys[:2], CACHE_AND_WARM)
    laptop.json("forget", keys[1], "--purge")
    meet.prepare()
    combine(mini, [keys[0], keys[2]], CACHE_AND_PURGE)
    meet()
    assert "15 minutes" in mini.read(FACTS) and "make warm" not in mini.read(FACTS)


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("markup", ["cache", "**cache**"])
def test_a_purge_finds_an_unseen_combination_whose_line_lost_its_id(
    laptop, mini, keys, meet, is_edited, markup
):
    meet.prepare()
    combine(laptop, keys[:2], CACHE_AND_WARM)
    if is_edited:
        laptop.json("edit", keys[0], "--cue", "slow pages")
    laptop.sync()
    lines = re.sub(r" <!-- id:\w+ -->", "", laptop.read(FACTS))
    laptop.write(FACTS, re.sub(r"\bcache\b", markup, lines))
    mini.json("forget", keys[1], "--purge")
    mini.sync()
    meet()
    assert files_holding(laptop.root, "make warm") == files_holding(mini.root, "make warm") == []
    assert shop(mini) == sorted([CACHE, PURGE, *OTHERS])


def test_a_purge_erases_a_repeat_that_was_filed_under_another_entry_meanwhile(laptop, mini):
    short, long = "Backups happen nightly.", "Backups run nightly, and go to the second disk."
    [kept] = learn(laptop, long)
    [erased] = learn(laptop, short, day=2)
    settle(laptop, mini)
    mini.json("forget", erased, "--purge")
    mini.sync()
    for number in range(3):
        learn(laptop, f"Box {number} is empty.", project="attic")
    assert answer(laptop, same=[{"entries": [kept, erased], "keep": kept}])["applied"] == 1
    learn(laptop, short, day=3)
    settle(laptop, mini)
    assert files_holding(laptop.root, "happen nightly") == [] and shop(laptop) == [long]


def test_two_undos_of_overlapping_combinations_bring_back_every_source(laptop, mini, keys, meet):
    combine(mini, [keys[0], keys[2]], CACHE_AND_PURGE)
    mini.sync()
    mini.json("undo")
    meet.prepare()
    combine(laptop, keys[:2], CACHE_AND_WARM)
    laptop.sync()
    laptop.json("undo", keys[1])
    meet()
    assert shop(mini) == sorted([CACHE, WARM, PURGE, *OTHERS])


def test_a_withdrawal_does_not_bring_back_a_source_that_the_other_machine_replaced(laptop, mini, keys, meet):
    meet.prepare()
    combine(laptop, keys[:2], CACHE_AND_WARM)
    laptop.json("forget", keys[1])
    learn(mini, {"text": CACHE.replace("15", "45"), "supersedes": keys[:1]}, day=2)
    meet()
    assert shop(mini) == sorted([CACHE.replace("15", "45"), PURGE, *OTHERS])


def test_both_sources_of_a_combination_can_be_replaced_on_the_other_machine(laptop, mini, keys, meet):
    meet.prepare()
    combine(laptop, keys[:2], CACHE_AND_WARM)
    learn(mini, {"text": MEDALS, "supersedes": keys[:2]}, day=2)
    meet()
    assert shop(mini) == sorted([MEDALS, PURGE, *OTHERS])


def test_a_heading_goes_with_an_entry_that_the_other_machine_erased(laptop, mini, keys, meet):
    meet.prepare()
    answer(laptop, describe=topics(Takeover=keys[:1]))
    mini.json("forget", keys[0], "--purge")
    meet()
    assert not any(b"Takeover" in data for data in mini.curated().values())


@pytest.mark.parametrize("change", ["supersede", "forget"])
def test_a_sync_warns_that_a_pinned_combination_outlives_its_source(laptop, mini, keys, change):
    combine(laptop, keys[:2], CACHE_AND_WARM)
    [combined] = [entry["id"] for entry in laptop.entries() if "by_model" in entry]
    laptop.json("edit", combined, "--pin")
    if change == "supersede":
        learn(mini, {"text": CACHE.replace("15", "45"), "supersedes": keys[0]}, day=2)
    else:
        mini.json("forget", keys[0])
    laptop.sync()
    assert mini.run("sync").err.count(f"entry {combined} stays") == 1
    assert mini.run("sync").err == ""
