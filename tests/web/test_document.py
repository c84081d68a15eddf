"""A project reads as a document, whose topics a person can change."""

import pytest
from dreamfold.jobs.project import pin
from playwright.sync_api import expect
from support import git
from web.browsing import click, notices, second_tab
from worksheet.reader import CACHE, FACTS, OTHERS, RULES, WARM, answer, entry, learn, sections, topics

BACKUPS, INVOICES, MAIL = OTHERS
SORTED = {"": ["Invoices"], "Caching": ["Product", "A"], "Operations": ["Backups", "Mail"]}


@pytest.fixture
def keys(machine):
    """Two topics of two entries, one entry without a topic, and an overview."""
    cache, warm, backups, invoices, mail = keys = learn(machine, CACHE, WARM, BACKUPS, INVOICES, MAIL)
    sentences = [{"text": CACHE, "entries": [cache]}, {"text": BACKUPS, "entries": [backups]}]
    answer(machine, describe=topics(Caching=[cache, warm], Operations=[backups, mail]), overview=sentences)
    assert sections(machine) == SORTED and entry(machine, invoices)
    return keys


def headings(page):
    return page.locator(".chapters h2")


def open_topic(page, name):
    section = page.locator(".chapters section").filter(has=page.get_by_role("heading", name=name))
    section.get_by_role("link", name="Rename or merge").click()


def open_move(page, text):
    page.locator(".chapters li", has_text=text).get_by_role("link", name="Move").click()


def rename(page, name):
    page.get_by_label("New name").fill(name)
    click(page, "Rename")


def test_overview_comes_first_is_marked_and_leads_to_its_entries(machine, keys, visit):
    page = visit(machine, "/documents")
    expect(page.get_by_role("heading", level=1)).to_have_text("shop")
    expect(page.locator("main h2")).to_have_text(
        ["Overview", "Contents", "Caching", "Operations", "Other facts"]
    )
    expect(page.locator(".summary")).to_contain_text("Written by a model")
    page.locator(".sentence", has_text=BACKUPS).get_by_role("link").click()
    expect(page.locator(":target .statement")).to_have_text(BACKUPS)


def test_sentence_goes_as_soon_as_a_new_note_outdates_its_entry(machine, keys, visit):
    machine.remember("Backups are off.", supersedes=keys[2])
    page = visit(machine, "/project/shop")
    expect(page.locator(".sentence")).to_have_count(1)
    expect(page.locator("main")).not_to_contain_text(BACKUPS)
    expect(page.locator(".chapters li", has_text="Backups are off.")).to_contain_text("New")


def test_long_document_has_pages_and_links_reach_across_them(machine, keys, visit):
    areas = (
        f"## Area {number:02}\n\n- Rack r{number} is cold.\n- Door d{number} is red.\n"
        for number in range(40)
    )
    machine.write("projects/shop/memory/site.md", "# Site\n\n" + "\n".join(areas))
    machine.json("project", "rename", "shop", "café #1")
    page = visit(machine, "/project/shop")
    expect(page.locator(".chapters .statement")).to_have_count(60)
    expect(page.locator(".contents li")).to_have_count(36)
    page.locator(".sentence", has_text=BACKUPS).get_by_role("link").click()
    expect(page.locator(":target .statement")).to_have_text(BACKUPS)
    expect(page.locator(".chapters .statement")).to_have_count(25)
    click(page, "Show all 43 headings")
    click(page, "Area 03 2")
    expect(page.locator(":target h2")).to_have_text("Area 03")
    click(page, "Next")
    expect(headings(page).last).to_have_text("Other facts")


def test_without_a_model_the_top_has_counts_pins_and_open_work(shop, visit):
    shop.remember("Finish the refund form.", kind="thread")
    shop.write("org-memory/rules.md", "- Never deploy on Fridays.\n")
    shop.dream()
    page = visit(shop, "/documents")
    expect(page.locator(".shelf h2")).to_have_text(["Shared by all projects", "billing", "shop"])
    click(page, "shop")
    expect(page.locator(".summary")).to_contain_text("1 rule, 1 fact and 1 piece of open work")
    expect(page.locator(".summary li")).to_have_text(["Finish the refund form."])
    expect(headings(page)).to_have_text(["Rules", "Facts", "Open work"])
    page.wait_for_load_state()
    page.keyboard.type("/port\n")
    expect(page.locator("#tally")).to_contain_text("match")
    assert "project=shop" in page.url
    assert page.goto("/project/nothing").status == 404


def test_a_judge_is_suggested_only_if_there_is_none_and_it_may_read_the_project(shop, visit):
    shop.json("project", "private", "billing")
    page = visit(shop, "/project/shop")
    suggestion = page.get_by_role("link", name="Choose one under Set up.")
    expect(suggestion).to_be_visible()
    shop.home.configure(judge="claude")
    page.reload()
    expect(suggestion).to_have_count(0)
    shop.home.configure(judge="")
    page.goto("/project/billing")
    expect(suggestion).to_have_count(0)


@pytest.mark.parametrize("has_script", [True, False])
def test_renaming_is_one_run_of_a_person_that_can_be_undone(machine, keys, visit, has_script):
    before = machine.read(FACTS)
    page = visit(machine, "/project/shop", java_script_enabled=has_script)
    open_topic(page, "Caching")
    rename(page, "Speed")
    expect(notices(page)).to_contain_text("Renamed “Caching” to “Speed”.")
    assert sections(machine) == {
        "": ["Invoices"],
        "Operations": ["Backups", "Mail"],
        "Speed": ["Product", "A"],
    }
    click(page, "Undo")
    expect(headings(page)).to_have_text(["Caching", "Operations", "Other facts"])
    assert machine.read(FACTS) == before


def test_merged_topics_are_changed_by_no_model(machine, keys, visit):
    page = visit(machine, "/project/shop")
    open_topic(page, "Caching")
    page.get_by_label("Or merge it into").select_option("Operations")
    click(page, "Merge")
    expect(notices(page)).to_contain_text("Merged “Caching” into “Operations”.")
    assert answer(machine, describe=topics(Caching=keys[:2]))["applied"] == 0
    assert sections(machine) == {"": ["Invoices"], "Operations": ["Backups", "Mail", "Product", "A"]}


def test_a_name_can_change_in_capitals_alone_and_a_bad_one_stays_in_its_field(machine, keys, visit):
    page = visit(machine, "/project/shop")
    open_topic(page, "Caching")
    rename(page, "2026")
    expect(notices(page)).to_contain_text("cannot be a topic")
    expect(page.get_by_label("New name")).to_have_value("2026")
    rename(page, "CACHING")
    expect(headings(page).first).to_have_text("CACHING")


def test_entry_moves_to_a_topic_a_new_one_or_none_and_back(machine, keys, visit):
    page = visit(machine, "/project/shop")
    open_move(page, INVOICES)
    page.get_by_label("To another topic").select_option("Caching")
    click(page, "Move")
    expect(headings(page)).to_have_text(["Caching", "Operations"])
    click(page, "Undo")
    expect(headings(page)).to_have_count(3)
    assert sections(machine) == SORTED
    open_move(page, MAIL)
    page.get_by_label("To a new topic").fill("<b>Email</b>")
    click(page, "Create and move")
    expect(headings(page).first).to_have_text("<b>Email</b>")
    open_move(page, MAIL)
    click(page, "Leave it without a topic")
    expect(notices(page)).to_contain_text("no topic")
    assert sections(machine) == SORTED | {"": ["Invoices", "Mail"], "Operations": ["Backups"]}


def test_stale_tab_moves_nothing(machine, keys, visit):
    page = visit(machine, "/project/shop")
    moving, merging = second_tab(page), second_tab(page)
    open_topic(page, "Caching")
    open_move(moving, INVOICES)
    open_topic(merging, "Operations")
    machine.json("edit", keys[3], "--topic", "Caching")
    rename(page, "Speed")
    expect(notices(page)).to_contain_text("has changed since you opened it")
    moving.get_by_label("To another topic").select_option("Operations")
    click(moving, "Move")
    expect(notices(moving)).to_contain_text("has changed since you opened it")
    click(page, "Rename")
    expect(notices(page)).to_contain_text("Renamed")
    merging.get_by_label("Or merge it into").select_option("Caching")
    click(merging, "Merge")
    expect(notices(merging)).to_contain_text("no longer exists")
    assert sections(machine) == {"Operations": ["Backups", "Mail"], "Speed": ["Product", "A", "Invoices"]}


def test_a_persons_headings_are_shown_and_their_lines_stay_with_the_reason(machine, keys, visit):
    own = "# Rules\n\n## Operations\n\n- Page the owner first.\n\n"
    own += "## Staging\n\n### Database\n\n- Use port 5433.\n"
    machine.write(RULES, own)
    page = visit(machine, "/project/shop")
    expect(headings(page)).to_have_text(["Caching", "Operations", "Staging / Database", "Other facts"])
    open_move(page, "5433")
    expect(notices(page)).to_contain_text("by hand under a heading")
    expect(notices(page)).to_contain_text("rules.md")
    expect(page.locator("main form")).to_have_count(0)
    click(page, "shop")
    open_topic(page, "Operations")
    expect(notices(page)).to_contain_text("1 entry cannot be moved")
    rename(page, "Servers")
    expect(notices(page)).to_contain_text("Left under the old heading: 1 entry")
    assert machine.read(RULES) == own and sections(machine)["Servers"] == ["Backups", "Mail"]


def test_a_line_typed_under_a_models_heading_stays_there_in_the_file_and_on_the_page(machine, keys, visit):
    typed = machine.read(FACTS).replace("## Operations\n\n", "## Operations\n\n- Logs are kept for a week.\n")
    machine.write(FACTS, typed)
    machine.dream()
    page = visit(machine, "/project/shop")
    open_topic(page, "Operations")
    rename(page, "Servers")
    expect(notices(page)).to_contain_text("Left under the old heading: 1 entry")
    expect(headings(page)).to_have_text(["Caching", "Operations", "Servers", "Other facts"])
    assert sections(machine)["Operations"] == ["Logs"]


def test_events_and_new_notes_say_why_they_cannot_be_moved(machine, keys, visit):
    learn(machine, {"text": "Version 2 was released.", "kind": "event"}, day=2)
    machine.remember("Tea is sold by weight.")
    page = visit(machine, "/project/shop")
    open_move(page, "Version 2")
    expect(notices(page)).to_contain_text("in the order in which they happened")
    click(page, "shop")
    open_move(page, "Tea is sold")
    click(page, "Dream now")
    expect(page.get_by_label("To a new topic")).to_be_visible()


def test_a_new_note_is_under_the_topic_that_it_was_recorded_with(machine, keys, visit):
    machine.remember("Tea is sold by weight.", topic="Caching")
    page = visit(machine, "/project/shop")
    expect(page.locator(".chapters section").first).to_contain_text("Tea is sold")
    open_topic(page, "Caching")
    expect(notices(page)).to_contain_text("1 new note cannot be moved yet")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_documents_have_no_axe_finding(machine, keys, visit, axe, tmp_path, scheme, width):
    learn(machine, {"text": f"See https://example.com/{'long' * 40}.", "kind": "thread"}, project="billing")
    learn(machine, {"text": "Store every timestamp in UTC.", "kind": "rule"}, day=2)
    git(tmp_path, "init", "--quiet", "till")
    pin(machine.home, tmp_path / "till", "shop", [])
    machine.json("web", "--export", tmp_path / "copy", "--project", "shop")
    page = visit(machine, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(axe)
    for address in (
        *("/documents", "/project/shop", "/project/billing", "/project/.shared", "/projects"),
        *("/project/shop/topic?topic=Caching", f"/project/shop/topic?entry={keys[0]}"),
        *("/project/shop/publish", (tmp_path / "copy/index.html").as_uri()),
    ):
        page.goto(address)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
