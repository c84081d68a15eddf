"""Everyone can use every page: by keyboard, with a screen reader, on a phone, in the dark."""

from pathlib import Path

import pytest
from playwright.sync_api import expect


def tab_to(page, name):
    for _ in range(60):
        page.keyboard.press("Tab")
        if name in page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText"):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            return
    pytest.fail(f"{name} cannot be reached by Tab")


def test_entry_is_found_corrected_and_forgotten_by_keyboard_alone(shop, visit):
    page = visit(shop)

    def follow(name):
        tab_to(page, name)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    follow("Memory")
    page.keyboard.type("/invoices")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("#tally")).to_have_text("1 match")
    follow("Invoices are numbered")
    follow("Edit")
    expect(page.get_by_label("What should agents know?")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("Invoices are numbered per year.")
    follow("Save")
    assert shop.texts("--project", "billing") == ["Invoices are numbered per year."]
    follow("Forget")
    assert shop.texts("--project", "billing") == []
    follow("Undo")
    assert shop.texts("--project", "billing") == ["Invoices are numbered per year."]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_page_has_an_axe_finding_or_scrolls_sideways(
    shop, visit, axe, ask, put_to_work, tmp_path, scheme, width
):
    (Path.home() / ".claude").mkdir()
    dream, [entry] = shop.json("report")["run"], shop.entries("--project", "shop", "--kind", "fact")
    ask(shop)
    shop.json("brief", "--project", "shop", "--session", "first")
    put_to_work(shop)
    shop.remember(f"The report is at https://example.com/{'long' * 40}.", kind="debt")
    shop.json("web", "--export", tmp_path / "copy")
    page = visit(shop, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(axe)

    def check():
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url

    sections = (
        "",
        "memory?retired=on",
        "memory/new",
        "review",
        "dreams",
        "brief",
        "fleet",
        "setup",
        "nowhere",
        "projects",
        "review/stale",
        "brief/try?project=shop&prompt=Which+port+does+the+dev+server+listen+on",
        "brief/sessions",
    )
    pages = [*(f"/{name}" for name in sections), f"/dreams/{dream}", f"/entry/{entry['id']}"]
    pages += [f"/dreams/{dream}/drop", f"/entry/{entry['id']}/erase"]
    for address in (*pages, (tmp_path / "copy/project-shop.html").as_uri(), f"/entry/{entry['id']}/edit"):
        page.goto(address)
        check()
    shop.json("edit", entry["id"], "The dev server listens on port 8000.")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    check()
