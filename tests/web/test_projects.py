"""A folder's project can be pinned, and a project switched off, each with an undo."""

import pytest
from dreamfold.jobs.project import pin, which
from playwright.sync_api import expect
from web.browsing import click, notices


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work/till").mkdir(parents=True)
    return tmp_path / "work/till"


def pin_on(page, folder, project):
    page.get_by_label("Folder to pin").fill(str(folder))
    page.get_by_label("Belongs to").fill(project)
    click(page, "Pin")


def test_undo_of_a_pin_restores_the_earlier_pin_or_none(shop, visit, folder):
    page, before = visit(shop, "/projects"), which(shop.home, folder)
    pin_on(page, folder, "shop")
    expect(notices(page)).to_contain_text("now belongs to “shop”")
    click(page, "Undo")
    expect(notices(page)).to_contain_text("Unpinned")
    assert which(shop.home, folder) == before
    pin(shop.home, folder, "billing", [])
    pin_on(page, folder, "shop")
    click(page, "Undo")
    expect(notices(page)).to_contain_text("now belongs to “billing”")
    page.get_by_role("button", name="Unpin").click()
    expect(notices(page)).to_contain_text("Unpinned")
    click(page, "Undo")
    expect(notices(page)).to_contain_text("now belongs to “billing”")
    assert which(shop.home, folder).project == "billing"


def test_stale_tab_removes_no_other_pin(shop, visit, folder):
    pin(shop.home, folder, "shop", [])
    page = visit(shop, "/projects")
    pin(shop.home, folder, "billing", [])
    page.get_by_role("button", name="Unpin").click()
    expect(notices(page)).to_contain_text("has changed meanwhile")
    assert which(shop.home, folder).project == "billing"


def test_missing_folder_is_refused_and_stays_in_its_field(shop, visit, folder):
    page = visit(shop, "/projects")
    pin_on(page, folder / "gone", "shop")
    expect(notices(page)).to_contain_text("There is no folder")
    expect(page.get_by_label("Folder to pin")).to_have_value(str(folder / "gone"))


def test_switching_a_project_off_can_be_undone(shop, visit):
    page = visit(shop, "/projects")
    click(page, "Switch off shop")
    expect(page.locator(".row .state")).to_have_text(["On", "Off"])
    click(page, "Undo")
    expect(page.locator(".row .state")).to_have_text(["On", "On"])
