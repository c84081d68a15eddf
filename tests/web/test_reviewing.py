"""Every answer in the review can be undone, and many candidates can be decided without loading a page."""

import pytest
from dreamfold.memory.home import locked
from playwright.sync_api import expect
from prompts.prompting import NO_TRAILERS, TRAILERS, answer, propose, store, waiting
from runtimes.user import eventually
from support import git, in_person
from web.browsing import FACTS, after_the_pause, click, id_of, notices, second_tab, stop_the_clock

OLD, NEW = "The cache holds 100 items.", "The cache holds 500 items."
RULES = ("Write dates in UTC.", "Sign every tag.", "Keep prices in cents.")
CANDIDATES = "/review/candidates"


def kept(machine):
    return sorted(entry["text"] for entry in machine.entries() if entry["status"] == "active")


def card(page, text):
    return page.locator(".candidate", has=page.locator(".quote", has_text=text))


def current_text(page):
    return page.locator(".candidate[aria-current] .quote").inner_text()


def many(machine, number):
    propose(machine, *(f"Service s{one} belongs to team t{one}." for one in range(number)))


@pytest.fixture
def unfiled(machine):
    """A question about a note that no dream has filed."""
    machine.write(FACTS, f"- {OLD}\n")
    machine.dream()
    machine.remember(NEW, agent="codex")
    return machine


@pytest.mark.parametrize(
    ("label", "remaining"),
    [
        ("The older is right", [OLD]),
        ("The newer is right", [NEW]),
        ("They say the same", [OLD]),
        ("Both are true", [OLD, NEW]),
    ],
)
def test_each_answer_about_a_note_that_is_not_filed_can_be_undone(unfiled, visit, label, remaining):
    page = visit(unfiled, "/review")
    page.get_by_role("button", name=label).click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert kept(unfiled) == remaining
    click(page, "Undo")
    expect(page.locator(".quote")).to_have_text([OLD, NEW])
    unfiled.dream()
    assert (kept(unfiled), len(unfiled.json("review"))) == ([OLD, NEW], 1)
    page.reload()
    page.get_by_role("button", name="The newer is right").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert kept(unfiled) == [NEW]


def test_history_credits_the_person_with_an_answer_about_a_note_that_is_not_filed(unfiled, visit):
    other = unfiled.remember("Invoices are numbered per country.")
    page = visit(unfiled, "/review")
    page.get_by_role("button", name="The newer is right").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    entries = {entry["text"]: entry for entry in unfiled.entries("--all")}
    [step] = [
        one for one in unfiled.json("why", entries[OLD]["id"])["history"] if one["action"] == "replaced"
    ]
    assert (step["by"], step["reason"]) == ("person", "answered in the review")
    assert entries[NEW]["agents"] == ["codex"]
    assert [one["id"] for one in entries.values() if one["status"] == "pending"] == [other]


def test_an_answer_also_files_the_notes_that_its_note_replaces(machine):
    machine.write(FACTS, f"- {OLD}\n")
    machine.dream()
    [persons] = machine.entries()
    draft = machine.remember("Sizing is still under discussion.")
    machine.remember(NEW, "--supersedes", persons["id"], "--supersedes", draft)
    [question] = machine.json("review")
    machine.json("decide", question["id"], "distinct")
    machine.dream()
    assert kept(machine) == [OLD, NEW]


def test_an_answer_sits_under_the_card_that_it_names(unfiled, visit):
    page = visit(unfiled, "/review")
    for text, label in ((OLD, "The older is right"), (NEW, "The newer is right")):
        side = page.locator(".sides .card", has_text=text).bounding_box()
        button = page.get_by_role("button", name=label).bounding_box()
        assert button["x"] == pytest.approx(side["x"], abs=1)
        assert 0 < button["y"] - side["y"] - side["height"] < 30


def test_review_opens_on_stale_entries_if_nothing_else_waits(machine, visit, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "shop")
    monkeypatch.chdir(folder := tmp_path / "shop")
    (folder / "refunds.py").write_text("RATE = 1\n")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "Start")
    machine.json("remember", "Refunds are worked out in `refunds.py`.")
    machine.dream()
    git(folder, "mv", "refunds.py", "paybacks.py")
    git(folder, "commit", "--quiet", "--message", "Rename")
    machine.run("check")
    page = visit(machine, "/review")
    expect(page.locator(".stale")).to_contain_text("paybacks.py")
    for tab, title in (("Questions (0)", "No questions"), ("Proposed (0)", "Nothing is proposed")):
        click(page, tab)
        expect(page.locator(".empty h2")).to_have_text(title)


def test_a_key_repeated_on_the_last_question_decides_no_candidate(machine, visit, ask):
    ask(machine)
    propose(machine, RULES[0])
    page = visit(machine, "/review")
    resume = stop_the_clock(page)
    page.keyboard.press("2")
    expect(page.locator("#keys")).to_be_visible()
    page.keyboard.press("2")
    resume()
    expect(page.locator("#decided")).to_have_text("1 left")


def test_the_offer_of_a_guard_names_no_command_of_ours(machine, visit):
    for session in ("first", "second"):
        in_person(
            machine,
            "remember",
            "Never run `make wipe`.",
            "--kind=rule",
            "--project=shop",
            "--session",
            session,
        )
    machine.dream()
    question = visit(machine, "/review").locator(".question")
    expect(question).to_contain_text("The proposed one is for the command make wipe.")
    expect(question).not_to_contain_text("dreamfold")


def test_fifty_candidates_take_fifty_keys_and_no_page_load_and_can_all_be_undone(machine, visit):
    many(machine, 50)
    page, loads, accepted = visit(machine, "/review"), [], []
    page.on("load", loads.append)
    for number in range(50):
        accepted += [current_text(page)] if number % 2 else []
        after_the_pause(page)
        page.keyboard.press("1" if number % 2 else "2")
    expect(page.locator(".outcome")).to_have_text(["Dropped.", "Remembered."] * 25)
    expect(page.locator("#decided")).to_have_text("50 decided, 0 left")
    assert (loads, kept(machine), waiting(machine)) == ([], sorted(accepted), [])
    page.reload()
    click(page, "Undo all")
    expect(notices(page)).to_contain_text("Undid 50 decisions.", timeout=120_000)
    expect(page.locator(".candidate")).to_have_count(50)
    assert kept(machine) == []


def test_a_repeated_key_or_a_double_click_decides_one_candidate(machine, visit):
    propose(machine, *RULES)
    page = visit(machine, CANDIDATES)
    first, resume = current_text(page), stop_the_clock(page)
    page.keyboard.type("1111")
    resume()
    page.locator(".candidate").nth(1).get_by_role("button", name="Drop it").dblclick()
    expect(page.locator(".outcome")).to_have_text(["Remembered.", "Dropped.", ""])
    assert (kept(machine), len(waiting(machine))) == ([first], 1)


def test_a_candidate_is_skipped_edited_and_undone_by_keyboard(machine, visit):
    propose(machine, *RULES)
    page = visit(machine, CANDIDATES)
    page.locator(".candidate").first.hover()
    page.keyboard.press("j")
    second = current_text(page)
    page.keyboard.type("e Really.")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome")).to_have_text(["", "Remembered.", ""])
    [entry] = [one for one in machine.entries() if one["status"] == "active"]
    assert (entry["text"], entry["rank"]) == (f"{second} Really.", "person")
    page.keyboard.press("u")
    expect(page.locator("#decided")).to_have_text("3 left")
    assert (current_text(page), kept(machine)) == (second, [])
    after_the_pause(page)
    page.keyboard.press("1")
    expect(page.locator(".outcome")).to_have_text(["", "Remembered.", ""])
    assert kept(machine) == [second]


def test_a_candidate_shows_the_typed_words_and_an_edit_can_narrow_it_to_its_project(machine, visit):
    store(machine, TRAILERS)
    answer(machine, NO_TRAILERS | {"org": True})
    page = visit(machine, CANDIDATES)
    for words in (NO_TRAILERS["quote"], "Worded by a model", "Said to Claude Code in shop", "All projects"):
        expect(page.locator(".candidate > div").first).to_contain_text(words)
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("What should agents know?").fill("We sign no commit.")
    page.get_by_label("Applies to").select_option("shop")
    page.get_by_label("Kind").select_option("decision")
    click(page, "Remember this version")
    expect(page.locator(".outcome")).to_have_text("Remembered.")
    [entry] = machine.entries()
    assert (entry["text"], entry["kind"], entry["project"]) == ("We sign no commit.", "decision", "shop")
    assert "by_model" not in entry
    assert not any("trailers" in file.read_text() for file in machine.root.glob("ledger/*/*"))


def test_a_private_projects_candidate_cannot_be_edited_into_all_projects(machine, visit):
    propose(machine, RULES[0], project="vault")
    machine.json("project", "private", "vault")
    page = visit(machine, CANDIDATES)
    expect(page.locator("[name=project] option")).to_have_text(["vault"])


def test_decisions_are_saved_if_the_page_is_left_before_the_server_answers(machine, visit):
    propose(machine, *RULES)
    page = visit(machine, CANDIDATES)
    with locked(machine.home):
        for rule in RULES:
            card(page, rule).get_by_role("button", name="Remember it").click()
        expect(page.locator(".outcome")).to_have_text(["Saving…"] * 3)
        page.goto("/memory")
    eventually(lambda: kept(machine) == sorted(RULES))


def test_a_decision_that_fails_is_shown_and_keeps_the_typed_text(machine, visit):
    propose(machine, RULES[0])
    page = visit(machine, CANDIDATES)
    other = second_tab(page)
    click(other, "Drop it")
    expect(other.locator(".outcome")).to_have_text("Dropped.")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("What should agents know?").fill("Write dates in local time.")
    click(page, "Remember this version")
    expect(page.get_by_role("alert")).to_have_text("That is already settled, so nothing was changed.")
    expect(page.locator("#decided")).to_have_text("1 left, 1 not saved")
    expect(page.get_by_label("What should agents know?")).to_have_value("Write dates in local time.")


def test_an_edit_that_says_nothing_leaves_the_candidate_waiting(machine, visit):
    propose(machine, RULES[0])
    page = visit(machine, CANDIDATES)
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("What should agents know?").fill("ok")
    click(page, "Remember this version")
    expect(page.get_by_role("alert")).to_contain_text("it says nothing")
    assert len(waiting(machine)) == 1


def test_a_candidate_that_has_moved_asks_for_a_reload(machine, visit):
    propose(machine, RULES[0])
    page = visit(machine, CANDIDATES)
    machine.json("project", "rename", "shop", "store")
    click(page, "Remember it")
    expect(page.get_by_role("alert")).to_contain_text("Reload the page")


@pytest.mark.parametrize("change", [("edit", "Write dates in local time."), ("forget", "--purge")])
def test_undo_says_so_if_a_later_change_keeps_a_candidate_from_returning(machine, visit, change):
    propose(machine, *RULES[:2])
    page = visit(machine, CANDIDATES)
    for rule in RULES[:2]:
        card(page, rule).get_by_role("button", name="Remember it").click()
    expect(page.locator(".outcome")).to_have_text(["Remembered."] * 2)
    machine.json(change[0], id_of(machine, RULES[0]), change[1])
    card(page, RULES[0]).get_by_role("button", name="Undo").click()
    expect(page.get_by_role("alert")).to_contain_text("not proposed again")
    expect(page.locator("#decided")).to_contain_text("2 decided, 0 left")
    click(page, "Undo all")
    expect(notices(page)).to_contain_text("Undid 1 decision.")
    if change[0] == "edit":
        expect(notices(page)).to_contain_text("Not undone, because of later changes: 1.")
    expect(page.locator(".quote")).to_have_text([RULES[1]])


def test_the_next_page_starts_after_the_candidates_that_were_skipped(machine, visit):
    many(machine, 53)
    page = visit(machine, CANDIDATES)
    first = page.locator(".quote").all_inner_texts()
    click(page, "Drop it")
    click(page, "Show the next")
    expect(page.locator(".candidate")).to_have_count(3)
    assert set(first).isdisjoint(page.locator(".quote").all_inner_texts())
    expect(page.locator("#decided")).to_have_text("1 decided, 52 left")


def test_candidates_are_decided_edited_and_undone_without_javascript(machine, visit):
    propose(machine, *RULES)
    page = visit(machine, CANDIDATES, java_script_enabled=False)
    card(page, RULES[0]).get_by_role("button", name="Drop it").click()
    click(page, "Undo")
    card(page, RULES[0]).get_by_role("button", name="Remember it").click()
    expect(page.locator(".candidate")).to_have_count(2)
    card(page, RULES[1]).get_by_text("Edit", exact=True).click()
    card(page, RULES[1]).get_by_label("What should agents know?").fill("Sign every release.")
    click(page, "Remember this version")
    expect(page.locator("#decided")).to_have_text("2 decided, 1 left")
    assert kept(machine) == ["Sign every release.", RULES[0]]
    click(page, "Undo all")
    expect(page.locator(".candidate")).to_have_count(3)
    assert kept(machine) == []
    click(page, "Redo")
    expect(page.locator(".candidate")).to_have_count(1)
    assert kept(machine) == ["Sign every release.", RULES[0]]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_candidates_have_no_axe_finding_in_any_state(machine, visit, axe, scheme, width):
    propose(machine, *RULES)
    page = visit(machine, CANDIDATES, color_scheme=scheme, viewport={"width": width, "height": 800})
    click(page, "Remember it")
    click(page, "Drop it")
    page.get_by_text("Edit", exact=True).last.click()
    expect(page.locator(".outcome")).to_have_text(["Remembered.", "Dropped.", ""])
    assert_accessible(page, axe)


def assert_accessible(page, script):
    page.evaluate(script)
    violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
