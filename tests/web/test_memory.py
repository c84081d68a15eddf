"""Finding, reading and correcting entries in a real browser."""

import pytest
from playwright.sync_api import expect
from web.browsing import FACTS, PORT, click, statements


def edit(page, old, new):
    click(page, old)
    expect(page.locator("h1")).to_have_text(old)
    click(page, "Edit")
    page.get_by_label("What should agents know?").fill(new)


def test_search_and_filters_narrow_the_list_as_you_type(shop, visit):
    page = visit(shop, "/memory")
    expect(statements(page)).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("timesta")
    expect(statements(page)).to_have_text(["Store every timestamp in UTC."])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Facts").check()
    expect(statements(page)).to_have_count(2)
    page.get_by_label("Project").select_option("shop")
    expect(statements(page)).to_have_text([PORT])
    page.get_by_label("Include old entries").check()
    expect(statements(page)).to_have_text([PORT, "The dev server listens on port 7100."])
    page.reload()
    expect(statements(page)).to_have_count(2)


def test_date_shows_the_memory_as_it_was(shop, visit):
    page = visit(shop, "/memory?project=shop&kind=fact")
    page.get_by_label("As it was on").fill("2026-03-05")
    expect(statements(page)).to_have_text(["The dev server listens on port 7100."])
    expect(page.get_by_role("button", name="Forget")).to_have_count(0)
    click(page, "Back to today")
    expect(statements(page)).to_have_text([PORT])


def test_long_list_is_paged(machine, visit):
    machine.write(FACTS, "".join(f"- Shelf {number} holds part P{number}.\n" for number in range(60)))
    page, seen = visit(machine, "/memory"), []
    for label in ("1–25 of 60", "26–50 of 60", "51–60 of 60"):
        expect(page.locator(".pager")).to_contain_text(label)
        seen += statements(page).all_inner_texts()
        if label[0] != "5":
            click(page, "Next")
    assert sorted(seen) == machine.texts()


def test_entry_shows_who_said_it_and_what_it_replaced(shop, visit):
    page = visit(shop, "/memory")
    click(page, PORT)
    expect(page.locator("section", has_text="Who said it")).to_contain_text("Claude Code")
    expect(page.locator("section", has_text="What it replaced")).to_contain_text("port 7100")
    click(page, "The dev server listens on port 7100.")
    expect(page.locator("section", has_text="What took its place")).to_contain_text(PORT)
    click(page, "Bring back")
    expect(page.get_by_role("status")).to_contain_text("Brought back")
    assert "port 7100" in shop.read(FACTS)


def test_added_entries_reach_the_brief_at_once(shop, visit):
    page = visit(shop, "/memory?project=shop")
    click(page, "Add an entry")
    page.get_by_label("What should agents know?").fill("Coupons expire after a year.")
    page.get_by_label("Why?").fill("The law asks for it.")
    click(page, "Add")
    expect(statements(page).first).to_have_text("Coupons expire after a year.")
    page.goto("/memory/new?kind=rule")
    page.get_by_label("What should agents know?").fill("Never deploy on a Friday.")
    click(page, "Add")
    expect(statements(page)).to_have_text(["Never deploy on a Friday."])
    assert (
        "Coupons expire after a year. Why: The law asks for it." in shop.run("brief", "--project", "shop").out
    )
    assert "Never deploy on a Friday." in shop.read("org-memory/rules.md")


def test_refused_input_is_explained_and_not_lost(shop, visit):
    page = visit(shop, "/memory/new")
    page.get_by_label("What should agents know?").fill("Coupons expire after a year.")
    page.get_by_label("Or a new project").fill("../elsewhere")
    click(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("cannot be a project's name")
    expect(page.get_by_label("What should agents know?")).to_have_value("Coupons expire after a year.")
    page.goto("/memory")
    edit(page, PORT, "word " * 5000)
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("the limit is")
    expect(page.get_by_label("What should agents know?")).to_have_value(("word " * 5000).strip())


def test_edit_promote_forget_and_undo(shop, visit):
    page = visit(shop, "/memory")
    edit(page, PORT, "The dev server listens on port 7300.")
    click(page, "Save")
    expect(page.locator("h1")).to_contain_text("7300")
    assert "port 7300" in shop.read(FACTS)
    click(page, "Share with all projects")
    expect(page.get_by_role("status")).to_contain_text("Shared")
    assert shop.texts("--org") == ["The dev server listens on port 7300."]
    page.goto("/memory?project=.shared")
    click(page, "Forget")
    expect(page.locator(".notice")).to_contain_text("Forgot")
    assert shop.texts("--org") == []
    click(page, "Undo")
    expect(statements(page)).to_have_text(["The dev server listens on port 7300."])


def test_erasing_leaves_the_words_nowhere(shop, visit):
    page = visit(shop, "/memory")
    click(page, "Store every timestamp in UTC.")
    page.get_by_text("Erase for good").click()
    page.get_by_label("I understand").check()
    click(page, "Erase")
    expect(page.locator(".notice")).to_contain_text("Erased")
    first_dream = shop.json("report", "--all")[0]["run"]
    for path in ("/memory?retired=on", "/memory?date=2026-03-05&retired=on", f"/dreams/{first_dream}"):
        page.goto(path)
        assert "Invoices" in page.content()
        assert "timestamp" not in page.content()


@pytest.mark.parametrize(
    ("choice", "kept"),
    [("Leave it as it is now", ["8000"]), ("Use my version", ["9000"]), ("Keep both", ["8000", "9000"])],
)
def test_saving_a_changed_entry_loses_neither_version(shop, visit, choice, kept):
    page = visit(shop, "/memory")
    edit(page, PORT, PORT.replace("7200", "9000"))
    shop.write(FACTS, shop.read(FACTS).replace("7200", "8000"))
    click(page, "Save")
    expect(page.locator("h1")).to_have_text("This entry changed while you were editing")
    expect(page.locator("del, ins")).to_have_text(["8000", "9000"])
    assert "8000" in shop.read(FACTS)
    page.get_by_text(choice).click()
    expect(page.locator("h1")).to_contain_text(kept[-1])
    shop.dream()
    entries = shop.entries("--project", "shop", "--kind", "fact")
    assert sorted(entry["text"] for entry in entries) == [PORT.replace("7200", port) for port in kept]
    assert any("8000" in shop.run("why", entry["id"]).out for entry in entries)


def test_saving_a_new_note_that_was_edited_elsewhere_says_so(machine, visit):
    note = machine.remember("Coupons expire after a year.")
    page = visit(machine, f"/entry/{note}/edit")
    page.get_by_label("What should agents know?").fill("Coupons expire after a week.")
    machine.json("edit", note, "Coupons expire after a month.")
    click(page, "Save")
    expect(page.locator("del, ins")).to_have_text(["month", "week"])


def test_note_that_was_only_dreamed_meanwhile_saves_plainly(machine, visit):
    note = machine.remember("Jobs run on Celery.", kind="decision", why="Cron cannot retry.")
    page = visit(machine, f"/entry/{note}/edit")
    page.get_by_label("What should agents know?").fill("Jobs run on Dramatiq.")
    machine.dream()
    click(page, "Save")
    expect(page.locator("h1")).to_have_text("Jobs run on Dramatiq.")


def test_page_works_without_scripts(shop, visit):
    page = visit(shop, "/memory", java_script_enabled=False)
    page.get_by_role("searchbox").fill("invoices")
    page.keyboard.press("Enter")
    expect(statements(page)).to_have_text(["Invoices are numbered per country."])
