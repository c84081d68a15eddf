"""A dream's page: what a model decided, and undoing all of it or one part."""

import json

import pytest
from dreamfold.jobs.report import add_notes, report
from dreamfold.memory.errors import details
from matching import endpoint
from playwright.sync_api import expect
from web.browsing import PORT, click, id_of, notices, second_tab
from worksheet.reader import (
    CACHE,
    CACHE_AND_WARM,
    MEDALS,
    NO_MEDALS,
    OTHERS,
    PURGE,
    WARM,
    answer,
    entry,
    learn,
    topics,
)
from worksheet.scripted import answer_to, sheet_in

SHORT = "Call the payment API with an idempotency key."
LONG = "Every request to the payment API carries a key for idempotency, or retries charge twice."
BACKUPS, RESTORES = OTHERS[0], "A restore of the backups is tested with `make restore`."
BACKUPS_AND_RESTORES = "Backups run nightly, and a restore of the backups is tested with `make restore`."
NOTES = (CACHE, WARM, BACKUPS, RESTORES, SHORT, LONG, MEDALS, NO_MEDALS)
TIDIED = sorted([CACHE_AND_WARM, BACKUPS_AND_RESTORES, LONG, NO_MEDALS])


def decisions_about(keys):
    return {
        "combine": [
            {"entries": [keys[CACHE], keys[WARM]], "text": CACHE_AND_WARM},
            {"entries": [keys[BACKUPS], keys[RESTORES]], "text": BACKUPS_AND_RESTORES},
        ],
        "same": [{"entries": [keys[SHORT], keys[LONG]], "keep": keys[LONG]}],
        "outdated": [{"old": keys[MEDALS], "new": keys[NO_MEDALS]}],
    }


@pytest.fixture
def tidied(machine):
    """The address of a dream in which a model made two combinations, a merge and a replacement."""
    machine.keys = keys = dict(zip(NOTES, learn(machine, *NOTES), strict=True))
    described = topics(Payments=[keys[LONG]], Leaderboard=[keys[NO_MEDALS]])
    done = answer(machine, **decisions_about(keys), describe=described)
    assert machine.texts() == TIDIED
    return f"/dreams/{done['run']}"


def decided(page, text):
    return page.locator(".decided", has_text=text)


@pytest.mark.parametrize(
    ("result", "originals", "back"),
    [
        (CACHE_AND_WARM, [CACHE, WARM], {CACHE, WARM, CACHE_AND_WARM}),
        (LONG, [SHORT], {SHORT}),
        (NO_MEDALS, [MEDALS], {MEDALS}),
    ],
    ids=["combination", "merge", "replacement"],
)
def test_one_decision_is_undone_alone_and_never_made_again(machine, tidied, visit, result, originals, back):
    page = visit(machine, tidied)
    one = decided(page, result.replace("`", ""))
    expect(one.locator(".originals .statement")).to_have_text([text.replace("`", "") for text in originals])
    one.get_by_role("button").click()
    expect(one).to_contain_text("Undone")
    expect(page.locator(".decided button")).to_have_count(3)
    expected = sorted({*TIDIED} ^ back)
    assert machine.texts() == expected
    assert [entry(machine, machine.keys[text])["topic"] for text in (LONG, NO_MEDALS)] == [
        "Payments",
        "Leaderboard",
    ]
    machine.dream()
    again = answer(
        machine, machine.json("worksheet", "--project", "shop", "--again"), **decisions_about(machine.keys)
    )
    assert any("distinct" in refusal["reason"] for refusal in again["refused"])
    assert machine.texts() == expected


@pytest.mark.parametrize("text", ["page_cache", "idempotency", "medal"])
def test_an_undone_decision_is_redone_and_undone_again(machine, tidied, visit, text):
    page = visit(machine, tidied)
    decided(page, text).get_by_role("button").click()
    expect(decided(page, text)).to_contain_text("Undone")
    undone = machine.texts()
    click(page, "Redo")
    expect(notices(page)).to_contain_text("Redone.")
    assert machine.texts() == TIDIED
    decided(page, text).get_by_role("button").click()
    expect(decided(page, text)).to_contain_text("Undone")
    assert machine.texts() == undone


def test_undoing_an_outer_combination_keeps_the_inner_one(machine, visit):
    first, second, third, *_ = learn(machine, CACHE, WARM, PURGE, *OTHERS)
    inner = {"entries": [first, second], "text": CACHE_AND_WARM}
    outer = {"entries": [first, third], "text": f"{CACHE_AND_WARM} {PURGE}"}
    page = visit(machine, f"/dreams/{answer(machine, combine=[inner, outer])['run']}")
    expect(page.locator(".decided").first).to_contain_text("cannot be undone alone")
    click(page, "Undo this combination")
    expect(page.locator(".decided").last).to_contain_text("Undone")
    assert machine.texts() == sorted([CACHE_AND_WARM, PURGE, *OTHERS])
    click(page, "Undo this combination")
    expect(page.locator(".decided").first).to_contain_text("Undone")
    assert machine.texts() == sorted([CACHE, WARM, PURGE, *OTHERS])


def test_stale_tab_cannot_undo_a_combination_that_was_edited_or_undone(machine, tidied, visit):
    page = visit(machine, tidied)
    machine.json("edit", id_of(machine, CACHE_AND_WARM), "Run `make warm` after a deploy.")
    before = machine.texts()
    decided(page, "page_cache").get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("changed since they were shown")
    assert machine.texts() == before
    tab = second_tab(page)
    for one, told in ((page, "Undone."), (tab, "already undone")):
        decided(one, "make restore").get_by_role("button").click()
        expect(notices(one)).to_contain_text(told)


def test_erased_original_is_shown_nowhere(machine, tidied, visit):
    machine.json("forget", machine.keys[WARM], "--purge")
    page = visit(machine, tidied)
    expect(page.locator(".decided")).to_have_count(3)
    assert "make warm" not in page.content()


def test_dream_with_a_judge_is_one_dream_with_one_undo_and_one_redo(machine, visit):
    def reply(request):
        sheet = sheet_in(request)
        keys = {row["text"]: row["id"] for row in sheet["entries"]}
        combine = [{"entries": [keys[CACHE], keys[WARM]], "text": CACHE_AND_WARM}] if CACHE in keys else []
        return json.dumps(answer_to(sheet, combine=combine))

    old = PORT.replace("7200", "7100")
    learn(machine, old, *OTHERS, project="billing")
    machine.remember(PORT, project="billing")
    for text in (CACHE, WARM):
        machine.remember(text)
    with endpoint.serving(reply) as judge:
        machine.json("config", "judge", judge.url)
        page = visit(machine, "/dreams")
        click(page, "Dream now")
        expect(notices(page)).to_contain_text("1 updated, 2 new, 2 entries combined")
    assert len(judge.requests) == 2
    expect(page.locator(".runs li")).to_have_count(2)
    dreamed = machine.texts()
    click(page, "See what changed")
    click(page, "Undo this dream")
    expect(page.locator(".heading .tag")).to_have_text("Undone")
    assert machine.texts() == sorted([old, PORT, CACHE, WARM, *OTHERS])
    page.reload()
    click(page, "Redo")
    expect(notices(page)).to_contain_text("Redone.")
    assert machine.texts() == dreamed
    click(page, "Forget what it filed")
    click(page, "Forget 3 entries")
    expect(notices(page)).to_contain_text("Forgot 3 entries")
    assert machine.texts() == sorted([old, *OTHERS])
    click(page, "Undo")
    expect(page.locator(".heading .tag")).to_have_count(0)
    assert machine.texts() == dreamed


def test_private_part_of_a_dream_is_left_to_undo_after_another_machines_undo(laptop, mini, visit):
    old = PORT.replace("7200", "7100")
    for project in ("shop", "diary"):
        laptop.remember(old, project=project, at="2026-03-01")
        laptop.remember(PORT, project=project)
    laptop.json("project", "private", "diary")
    run = laptop.dream()["run"]
    laptop.sync()
    mini.sync()
    mini.json("undo", run)
    mini.sync()
    laptop.sync()
    page = visit(laptop, f"/dreams/{run}")
    expect(page.locator(".heading .tag")).to_have_text("Partly undone")
    click(page, "Undo this dream")
    expect(page.locator(".heading .tag")).to_have_text("Undone")
    assert laptop.texts() == [old, old, PORT, PORT]


def test_question_that_the_model_answered_is_not_listed_as_open(machine, tidied, visit):
    page = visit(machine, tidied)
    expect(page.locator(".heading")).to_contain_text("1 question answered")
    expect(page.locator("main")).not_to_contain_text("for you")


def test_undo_of_any_change_is_redone_and_undone_again(shop, visit, ask):
    def memory():
        entries = {(one["project"], one["text"]) for one in shop.entries()}
        return entries, len(shop.json("review"))

    ask(shop)
    [question] = shop.json("review")
    page = visit(shop)
    for command in (
        ("answer", question["id"], "update"),
        ("edit", id_of(shop, PORT), "The dev server takes any free port."),
        ("promote", id_of(shop, "Store every")),
        ("forget", id_of(shop, "Invoices")),
        ("project", "rename", "shop", "store"),
    ):
        before = memory()
        shop.json(*command)
        after = memory()
        assert before != after
        page.goto("/dreams?all=on")
        page.locator(".runs a").first.click()
        for button, told, expected in (
            ("Undo this change", "Undone.", before),
            ("Redo", "Redone.", after),
            ("Undo", "Undone.", before),
        ):
            click(page, button)
            expect(notices(page)).to_contain_text(told)
            assert memory() == expected, (command, button)


def test_dream_that_only_added_offers_no_undo_and_says_why(machine, visit):
    machine.remember(PORT)
    machine.dream()
    page = visit(machine, "/dreams")
    expect(page.locator(".heading")).not_to_contain_text("Each one can be undone")
    page.get_by_role("link", name="1 new").click()
    expect(page.locator("main")).to_contain_text("there is nothing to undo")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    click(page, "Forget what it filed")
    click(page, "Forget 1 entry")
    expect(notices(page)).to_contain_text("Forgot 1 entry")
    expect(page.get_by_role("link", name="Forget what it filed")).to_have_count(0)


def test_undo_is_offered_only_while_it_would_change_something(shop, visit):
    key = id_of(shop, "Store every")
    run = shop.json("forget", key)["run"]
    shop.json("edit", id_of(shop, PORT), "The dev server takes any free port.")
    page = visit(shop, f"/dreams/{run}")
    expect(page.get_by_role("button", name="Undo this change")).to_be_visible()
    shop.json("bring-back", key)
    page.reload()
    expect(page.locator("main")).to_contain_text("There is nothing left to undo")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_what_a_dream_left_out_is_shown_and_can_be_brought_back(machine, visit):
    machine.remember("Done.")
    page = visit(machine, f"/dreams/{machine.dream()['run']}")
    expect(page.locator("section", has_text="Left out")).to_contain_text("Done.")
    click(page, "Bring back")
    expect(notices(page)).to_contain_text("Brought back.")
    assert machine.texts() == ["Done."]


def test_a_models_refused_answer_names_entries_by_their_words(machine, visit):
    first, second = learn(machine, CACHE, WARM)
    run = answer(machine, combine=[{"entries": [first, second], "text": CACHE}])["run"]
    page = visit(machine, f"/dreams/{run}")
    page.get_by_text("Notes on this dream").click()
    expect(page.locator(".notes")).to_contain_text("“A deploy empties the cache")
    assert first not in page.locator("main").inner_text()


def test_technical_details_of_a_dreams_note_are_folded(shop, visit):
    latest = add_notes(shop.home, report(shop.home), [f"the judge did not reply{details('[Errno 32]')}"])
    page = visit(shop, f"/dreams/{latest.run}")
    page.get_by_text("Notes on this dream").click()
    expect(page.get_by_text("The judge did not reply.")).to_be_visible()
    expect(page.get_by_text("Errno 32")).to_be_hidden()
    page.get_by_text("Technical details").click()
    expect(page.get_by_text("Errno 32")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_decisions_have_no_axe_finding_and_do_not_scroll_sideways(machine, tidied, visit, axe, scheme, width):
    machine.json("undo", machine.keys[CACHE])
    learn(machine, "Done.", PORT, day=2)
    page = visit(machine, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(axe)
    for address in ("/", tidied, "/dreams/recent"):
        page.goto(address)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
