"""The page shows what publishing would change, writes exactly that, and can take it back."""

import pytest
from dreamfold.jobs.project import pin
from playwright.sync_api import expect
from support import git
from web.browsing import click, id_of, notices

UTC, CENTS = "Store every timestamp in UTC.", "Prices are stored as whole cents."


@pytest.fixture
def file(shop, tmp_path):
    (tmp_path / "till").mkdir()
    git(tmp_path / "till", "init", "--quiet")
    pin(shop.home, tmp_path / "till", "shop", [])
    return tmp_path / "till/AGENTS.md"


def test_first_publication_is_shown_written_and_undone(shop, file, visit):
    page = visit(shop, "/project/shop", java_script_enabled=False)
    click(page, "Publish")
    expect(page.locator(".change")).to_contain_text([f"{UTC} Why: Reports broke."])
    assert not file.exists()
    click(page, "Publish")
    expect(notices(page)).to_contain_text("Published 1 entry")
    expect(page.locator("main")).to_contain_text("up to date")
    assert shop.run("publish", file, "--check", "--project", "shop").code == 0 and UTC in file.read_text()
    click(page, "Undo")
    expect(notices(page)).to_contain_text("as it was before")
    assert not file.exists()


def test_hand_written_line_is_removed_only_when_asked_and_undo_restores_it(shop, file, visit):
    file.write_text("# Shop\n")
    shop.json("publish", file, "--project", "shop")
    file.write_text(before := file.read_text().replace(f"- {UTC}", f"- Ask Ana first.\n- {UTC}"))
    page = visit(shop, "/project/shop/publish")
    expect(page.locator(".change.minus")).to_contain_text("Ask Ana first.")
    click(page, "Publish")
    expect(notices(page)).to_contain_text("did not come from this memory")
    assert file.read_text() == before
    click(page, "Remove them and publish")
    expect(notices(page)).to_contain_text("Published")
    assert "Ana" not in file.read_text()
    click(page, "Undo")
    expect(notices(page)).to_contain_text("as it was before")
    assert file.read_text() == before


def test_nothing_unseen_is_published_and_undo_keeps_a_later_edit(shop, file, visit):
    page = visit(shop, "/project/shop/publish")
    shop.remember(CENTS, kind="rule")
    click(page, "Publish")
    expect(notices(page)).to_contain_text("has changed meanwhile")
    assert not file.exists()
    click(page, "Publish")
    expect(notices(page)).to_contain_text("Published 2 entries")
    file.write_text(edited := "# Mine\n\n" + file.read_text())
    click(page, "Undo")
    expect(notices(page)).to_contain_text("left as it is")
    assert file.read_text() == edited


def test_project_without_a_folder_or_a_private_one_says_why(shop, file, visit):
    page = visit(shop, "/project/billing/publish")
    click(page, "Pin a folder")
    expect(page.get_by_label("Belongs to")).to_have_value("billing")
    shop.json("project", "private", "shop")
    page.goto("/project/shop/publish")
    expect(notices(page)).to_contain_text("is private")
    expect(page.get_by_role("button", name="Publish")).to_have_count(0)


def test_warning_about_an_outdated_file_leads_to_its_preview(shop, file, visit):
    shop.json("publish", file, "--project", "shop")
    shop.json("forget", id_of(shop, UTC))
    page = visit(shop)
    click(page, "See what to publish")
    expect(page.locator(".change.minus")).to_contain_text(UTC)


def test_preview_explains_a_change_of_topic_alone(shop, file, visit):
    shop.json("publish", file, "--project", "shop")
    shop.json("edit", id_of(shop, UTC), "--topic", "Time")
    expect(visit(shop, "/project/shop/publish").locator("main")).to_contain_text("Only the headings")


def test_link_to_a_file_that_is_no_longer_offered_shows_the_current_one(shop, file, visit):
    page = visit(shop, f"/project/shop/publish?file={file.with_name('CLAUDE.md')}")
    expect(page.locator("main h2")).to_contain_text("AGENTS.md")
