"""The export is a copy of the curated memory, and of nothing else."""

import json

from playwright.sync_api import expect
from web.browsing import click, notices
from worksheet.reader import CACHE, OTHERS, answer, learn, topics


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


def test_export_reads_like_the_page_and_has_every_entry(machine, visit, tmp_path):
    cache, backups = learn(machine, CACHE, OTHERS[0])
    answer(machine, describe=topics(Caching=[cache]), overview=[{"text": OTHERS[0], "entries": [backups]}])
    machine.write("projects/shop/memory/site.md", "".join(f"- Rack r{one} is cold.\n" for one in range(70)))
    page = visit(machine, "/project/shop")
    parts = page.locator(".summary, .contents, .chapters h2")
    shown = parts.all_inner_texts()
    click(page, "Export")
    page.get_by_label("Into this folder").fill(str(tmp_path / "copy"))
    click(page, "Export")
    expect(notices(page)).to_contain_text("Exported 72 entries")
    page.goto((tmp_path / "copy/index.html").as_uri())
    assert parts.all_inner_texts() == shown
    expect(page.locator(".chapters .statement")).to_have_count(72)
    expect(page.locator(".chapters h2").first).to_have_css("font-size", "20px")
    page.locator(".sentence a").click()
    expect(page.locator(":target .statement")).to_have_text(OTHERS[0])


def test_export_of_one_project_has_nothing_else_even_after_a_whole_one(shop, tmp_path):
    [backups] = learn(shop, OTHERS[0])
    answer(shop, overview=[{"text": OTHERS[0], "entries": [backups]}])
    shop.json("promote", backups)
    shop.json("web", "--export", tmp_path / "copy")
    assert f"index.html#{shop.entries('--org')[0]['id']}" in (tmp_path / "copy/project-shop.html").read_text()
    assert shop.json("web", "--export", tmp_path / "copy", "--project", "shop")["projects"] == ["shop"]
    assert "port 7200" in (tmp_path / "copy/index.html").read_text()
    for unwanted in ("billing", "Invoices", "Backups", "Shared by all"):
        assert unwanted not in exported(tmp_path / "copy")


def test_private_or_unknown_project_is_not_exported(shop, tmp_path):
    shop.json("project", "private", "billing")
    for project, reason in (("billing", "is private"), ("shpo", 'did you mean "shop"')):
        result = shop.run("web", "--export", tmp_path / "copy", "--project", project)
        assert (result.code, reason in result.err) == (2, True)
    assert not (tmp_path / "copy").exists()
    assert shop.run("web", "--project", "shop").code == 2


def test_overview_and_topics_of_a_private_project_are_left_out(shop, tmp_path):
    [backups] = learn(shop, OTHERS[0])
    answer(shop, describe=topics(Vaults=[backups]), overview=[{"text": OTHERS[0], "entries": [backups]}])
    shop.json("web", "--export", tmp_path / "copy")
    assert "Vaults" in exported(tmp_path / "copy")
    shop.json("project", "private", "shop")
    shop.json("web", "--export", tmp_path / "copy")
    for unwanted in ("Vaults", "Backups", "shop"):
        assert unwanted not in exported(tmp_path / "copy")
