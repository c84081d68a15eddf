"""The export is a copy of the curated memory, and of nothing else."""

import json

from playwright.sync_api import expect


def exported(folder):
    return "".join(path.read_text() for path in folder.iterdir())


def test_export_can_be_read_from_disk(shop, browser, tmp_path):
    assert shop.json("web", "--export", tmp_path / "copy")["entries"] == 3
    page = browser.new_page()
    page.goto((tmp_path / "copy/index.html").as_uri())
    page.get_by_role("link", name="shop").click()
    expect(page.locator(".statement")).to_have_text(
        ["Store every timestamp in UTC.", "The dev server listens on port 7200."]
    )
    expect(page.locator(".card").first).to_have_css("border-radius", "14px")
    assert page.locator("form, button, script").count() == 0
    page.close()


def test_export_leaves_out_events_history_and_private_projects(shop, tmp_path):
    item = {"text": "Images come from a CDN.", "detail": "Raw notes.", "project": "shop"}
    shop.json("wrap-up", "--items", json.dumps([item]))
    shop.dream()
    shop.remember("Not dreamed yet.")
    shop.json("web", "--export", tmp_path / "copy")
    assert "Invoices" in exported(tmp_path / "copy")
    shop.json("project", "private", "billing")
    assert shop.json("web", "--export", tmp_path / "copy")["left_out"] == ["billing"]
    assert "Images come from a CDN." in exported(tmp_path / "copy")
    for unwanted in ("Raw notes", "Not dreamed", "port 7100", "billing", "Invoices", str(shop.root)):
        assert unwanted not in exported(tmp_path / "copy")


def test_export_never_writes_over_other_files(shop, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("mine")
    for target in ("site", "site/index.html"):
        result = shop.run("web", "--export", tmp_path / target)
        assert (result.code, "neither an empty folder" in result.err) == (2, True)
    assert exported(tmp_path / "site") == "mine"
