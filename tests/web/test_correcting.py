"""A correction does what it says: once, to the version that was shown, and without losing a word."""

import json

import pytest
from playwright.sync_api import expect
from support import in_person
from web.browsing import FACTS, PORT, brief, click, id_of, notices, second_tab, statements, words

RULE = "Never deploy on a Friday."


def test_bringing_back_in_two_tabs_brings_it_back_once(machine, visit):
    note = machine.remember(PORT)
    machine.dream()
    machine.json("forget", note)
    page = visit(machine, f"/entry/{note}")
    tab = second_tab(page)
    click(page, "Bring back")
    expect(notices(page)).to_contain_text("Brought back.")
    click(tab, "Bring back")
    expect(notices(tab)).to_contain_text("It is already in use.")
    assert PORT in brief(machine)


def test_entry_that_ran_out_is_briefed_again_once_brought_back(machine, visit):
    note = machine.remember(PORT, at="2026-03-01", until="2026-03-05")
    machine.dream()
    page = visit(machine, f"/entry/{note}")
    click(page, "Bring back")
    expect(notices(page)).to_contain_text("Its end date has been removed.")
    assert PORT in brief(machine)


def test_new_note_that_was_forgotten_is_listed_and_comes_back(machine, visit):
    machine.remember(PORT)
    page = visit(machine, "/memory")
    click(page, "Forget")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    page.goto("/memory?retired=on")
    click(page, PORT)
    click(page, "Bring back")
    expect(notices(page)).to_contain_text("Brought back.")
    assert PORT in brief(machine)


def test_forgetting_spares_an_entry_that_changed_after_it_was_shown(machine, visit):
    note = machine.remember(PORT)
    page = visit(machine, "/memory")
    machine.json("edit", note, "The dev server takes any free port.")
    click(page, "Forget")
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    assert machine.texts() == ["The dev server takes any free port."]


@pytest.mark.parametrize(
    "written",
    [
        "- To release on Monday:\n  - bump the version\n  - tag it\n\n  ```sh\n  make release\n  ```\n",
        "| Service | Deploys on |\n|---|---|\n| billing | Monday |\n| search | Friday |\n",
    ],
    ids=["list", "table"],
)
def test_editing_one_word_keeps_hand_written_markdown(machine, visit, written):
    machine.write(FACTS, written)
    machine.dream()
    [entry] = [entry for entry in machine.entries() if "Monday" in entry["text"]]
    page = visit(machine, f"/entry/{entry['id']}/edit")
    words(page).fill(words(page).input_value().replace("Monday", "Tuesday"))
    click(page, "Save")
    expect(notices(page)).to_contain_text("Saved.")
    assert machine.read(FACTS) == written.replace("Monday", "Tuesday")


def test_agents_rule_for_all_projects_stays_briefed_when_it_is_edited(machine, visit):
    note = machine.remember(RULE, "--project", "shop", project=None, kind="rule", agent="claude")
    page = visit(machine, f"/entry/{note}")
    expect(page.locator(".standing")).to_contain_text("Agents are told it only in shop")
    click(page, "Edit")
    words(page).fill("Never deploy on a Sunday.")
    click(page, "Save")
    expect(notices(page)).to_contain_text("Saved.")
    assert "Never deploy on a Sunday." in brief(machine)


def test_proposed_note_is_found_and_not_accepted_by_saving_it_unchanged(machine, visit, overhear):
    overhear(machine, "Use tabs in Makefiles.")
    page = visit(machine, "/memory?q=makefiles")
    click(page, "Edit")
    click(page, "Save")
    expect(notices(page)).to_contain_text("Nothing to change.")
    assert "Makefiles" not in brief(machine)


def test_dropping_a_proposed_note_can_be_undone(machine, visit, overhear):
    overhear(machine, "Use tabs in Makefiles.")
    page = visit(machine, "/review")
    page.get_by_role("button", name="Drop it").click()
    click(page, "Undo")
    expect(page.locator(".quote")).to_have_text(["Use tabs in Makefiles."])


def test_typed_text_survives_when_the_note_was_erased_elsewhere(machine, visit):
    note = machine.remember("Coupons expire after a year.", kind="decision")
    page = visit(machine, f"/entry/{note}/edit")
    words(page).fill("Vouchers last a week.")
    machine.json("forget", note, "--purge")
    click(page, "Save")
    expect(page.locator("h1")).to_contain_text("was erased while you were editing")
    assert "Coupons" not in page.content()
    page.get_by_text("Save mine anyway").click()
    expect(page.locator("h1")).to_have_text("Vouchers last a week.")
    assert machine.texts("--project", "shop", "--kind", "decision") == ["Vouchers last a week."]


def test_typed_text_survives_a_home_that_cannot_be_read(machine, visit):
    page = visit(machine, "/memory/new")
    words(page).fill("Vouchers last a week.")
    machine.write(".dreamfold/config.toml", "not = = settings")
    click(page, "Add")
    expect(page.locator("main")).to_contain_text("config.toml")
    assert "Vouchers last a week." in page.content()


def test_scope_cues_steps_and_pin_are_shown_and_edited(machine, visit):
    page = visit(machine, "/memory/new?project=.shared")
    words(page).fill("To cut a release:\n\n1. Run `make changelog`.\n2. Push a tag.")
    page.get_by_label("Or a new project").fill("shop")
    page.get_by_text("Steps, and when agents are told it").click()
    page.get_by_label("Only for these files").fill("ops/**\nMakefile")
    page.get_by_label("Words that bring it up").fill("ship it")
    page.get_by_label("Pin it").check()
    click(page, "Add")
    click(page, "To cut a release:")
    for shown in ("Pinned", "ops/**", "“ship it”", "2. Push a tag."):
        expect(page.locator(".lead")).to_contain_text(shown)
    click(page, "Edit")
    page.get_by_label("Pin it").uncheck()
    page.get_by_label("Only for these files").fill("ops/**")
    page.get_by_label("Applies until").fill("2099-01-31")
    click(page, "Save")
    expect(page.locator(".lead")).to_contain_text("Applies until 31 Jan 2099")
    [entry] = machine.entries()
    assert (entry["paths"], entry["cues"], "pinned" in entry) == (["ops/**"], ["ship it"], False)
    assert entry["steps"] == "1. Run `make changelog`.\n2. Push a tag."


def test_a_path_that_can_never_match_is_warned_of_and_a_list_is_split(machine, visit):
    page = visit(machine, "/memory/new?project=.shared")
    words(page).fill("Use tabs.")
    page.get_by_text("Steps, and when agents are told it").click()
    page.get_by_label("Only for these files").fill("ops/**, ~/.ssh/**")
    click(page, "Add")
    expect(notices(page)).to_contain_text("can never match")
    assert [entry["paths"] for entry in machine.entries()] == [["ops/**", "~/.ssh/**"]]


def test_one_rule_added_twice_is_kept_once(machine, visit):
    page = visit(machine, "/memory")
    for text, told in ((RULE, "Added."), (RULE, "already remembered"), (RULE.lower(), "Added.")):
        page.goto("/memory/new?kind=rule")
        words(page).fill(text)
        click(page, "Add")
        expect(notices(page)).to_contain_text(told)
    expect(statements(page)).to_have_count(1)
    machine.dream()
    assert machine.texts() == [RULE]


def test_what_a_person_added_yields_to_an_agent_only_when_they_agree(machine, visit):
    page = visit(machine, "/memory/new")
    words(page).fill("The cache holds 100 items.")
    page.get_by_label("Or a new project").fill("shop")
    click(page, "Add")
    expect(statements(page)).to_have_count(1)
    machine.remember("The cache holds 500 items.", agent="codex")
    page.reload()
    expect(page.get_by_text("In doubt")).to_have_count(2)
    click(page, "The cache holds 100 items.")
    expect(page.locator("del, ins")).to_have_text(["100", "500"])
    page.get_by_role("button", name="The newer is right").click()
    expect(notices(page)).to_contain_text("Answered.")
    machine.dream()
    assert machine.texts() == ["The cache holds 500 items."]


def test_fact_that_a_person_forgot_and_added_again_stays(machine, visit):
    note = machine.remember(PORT)
    machine.dream()
    machine.json("forget", note)
    page = visit(machine, "/memory/new?project=shop")
    words(page).fill(PORT)
    click(page, "Add")
    expect(statements(page)).to_have_text([PORT])
    machine.dream()
    assert PORT in brief(machine)


def test_remembering_a_rule_for_all_projects_again_briefs_it(machine, visit):
    machine.write("org-memory/rules.md", f"- {RULE}\n")
    machine.dream()
    machine.json("forget", id_of(machine, RULE))
    machine.remember(RULE, project=None, kind="rule", agent="codex")
    machine.dream()
    page = visit(machine, "/review")
    page.get_by_role("button", name="Remember it again").click()
    expect(notices(page)).to_contain_text("Answered.")
    assert RULE in brief(machine, "billing")


def test_line_that_was_put_back_by_hand_is_not_called_the_newer(shop, visit):
    old = "The dev server listens on port 7100."
    shop.write(FACTS, f"{shop.read(FACTS)}- {old} <!-- id:{id_of(shop, old)} -->\n")
    shop.dream()
    page = visit(shop, "/review")
    expect(page.locator(".sides .card", has_text="7100").locator(".label")).to_have_text("Older")
    expect(page.locator(".sides .card", has_text="7200").locator(".label")).to_have_text("Newer")
    page.get_by_role("button", name="The older is right").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert shop.texts("--project", "shop", "--kind", "fact") == [old]


def test_answer_spares_a_wording_that_changed_after_the_question_was_shown(machine, visit, ask):
    ask(machine)
    page = visit(machine, "/review")
    file = "projects/search/memory/project_facts.md"
    machine.write(file, machine.read(file).replace("100 items", "100 items for each user"))
    page.get_by_role("button", name="The newer is right").click()
    expect(page.locator(".notice.bad, .notice.warning")).to_be_visible()
    assert "The cache holds 100 items for each user." in machine.texts()


def test_each_question_of_consent_can_be_answered(machine, visit):
    machine.remember(RULE, "--project", "shop", project=None, kind="rule", agent="claude")
    machine.write("projects/shop/memory/open_threads.md", "- Move the orders table.\n")
    machine.dream()
    machine.remember("The table has moved.", kind="event", agent="claude", closes=id_of(machine, "Move"))
    machine.dream()
    page = visit(machine, "/review")
    page.get_by_role("button", name="Share it with all projects").click()
    page.get_by_role("button", name="It is finished").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert RULE in brief(machine, "billing")
    assert "Move the orders table." not in machine.texts()


def test_the_offer_of_a_guard_can_be_answered(machine, visit):
    rules = ["Never run `make wipe`.", "Keep the summaries short."]
    for session in ("first", "second"):
        items = json.dumps([{"text": text, "kind": "rule"} for text in rules])
        in_person(machine, "wrap-up", "--items", items, "--project", "shop", "--session", session)
    machine.dream()
    page = visit(machine, "/review")
    for _ in rules:
        is_proposed = "make wipe" in page.locator(".question").first.inner_text()
        page.get_by_role("button", name="Guard it" if is_proposed else "No guard").first.click()
        page.wait_for_load_state()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert [entry["guards"] for entry in machine.entries() if "guards" in entry] == [["make wipe"]]


def test_erasing_lists_every_copy_first_and_names_what_remains(shop, visit):
    shop.remember(PORT, agent="gemini")
    shop.write("notes.txt", PORT)
    page = visit(shop, f"/entry/{shop.entries('--project', 'shop', '--kind', 'fact')[0]['id']}")
    click(page, "Erase for good")
    expect(page.locator(".statement")).to_have_text([PORT, PORT.replace("7200", "7100"), PORT])
    page.get_by_label("I understand").check()
    click(page, "Erase")
    expect(notices(page)).to_contain_text("the words may remain in 1 place")
    expect(notices(page)).to_contain_text("notes.txt")
    shop.dream()
    assert "dev server" not in "".join(shop.texts("--all"))


def test_use_my_version_keeps_the_fields_that_this_tab_did_not_touch(machine, visit):
    note = machine.remember(PORT, cue="dev port")
    machine.dream()
    page = visit(machine, f"/entry/{note}/edit")
    page.get_by_label("What should agents know?").fill("The dev server listens on port 9000.")
    page.get_by_label("Words that bring it up").fill("")
    machine.json("edit", note, "--why", "The proxy expects it.", "--steps", "1. Start it.", "--pin")
    click(page, "Save")
    page.get_by_text("Use my version").click()
    [entry] = machine.entries()
    assert "9000" in entry["text"] and "cues" not in entry
    assert (entry["why"], entry["steps"], entry["pinned"]) == ("The proxy expects it.", "1. Start it.", True)
    expect(page.locator(".timeline").last).to_contain_text("Cues: dev port")
    expect(page.locator(".timeline").last).to_contain_text("Cues: removed")
