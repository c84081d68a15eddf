"""The overview, the review, dreams, the brief, the fleet and first use, in a real browser."""

import re
from pathlib import Path

from dreamfold.memory.home import locked
from playwright.sync_api import expect
from support import Machine, git


def button(page, name):
    return page.get_by_role("button", name=name)


def test_overview_tells_of_the_dream_the_machines_and_the_runtimes(laptop, mini, visit):
    (Path.home() / ".codex").mkdir()
    mini.remember("Images come from a CDN.")
    mini.dream()
    mini.sync()
    laptop.sync()
    for session in ("a", "b"):
        laptop.remember("Tests need Docker.", agent="codex", session=session)
    laptop.dream()
    page = visit(laptop)
    expect(page.locator(".night")).to_contain_text("Read 3 notes: 2 new and 1 repeat merged.")
    expect(page.locator(".legend span")).to_have_text(["3 notes recorded", "2 entries kept"])
    expect(page.locator(".row", has_text="laptop")).to_contain_text("Healthy")
    expect(page.locator(".row", has_text=re.compile(r"^\s*mini"))).to_contain_text("Active")
    expect(page.locator(".row", has_text="Codex")).to_contain_text("Not connected")
    button(page, "Run a check").click()
    expect(page.locator(".notice.warning")).to_contain_text("Codex is not connected")


def test_review_is_answered_by_a_key_or_a_click(machine, visit, ask):
    ask(machine)
    ask(machine, "shop", "Orders ship in 2 days.", "Orders ship in 3 days.")
    page = visit(machine, "/review")
    expect(page.locator("del, ins")).to_have_text(["2", "3"])
    page.keyboard.press("j")
    expect(page.locator("del, ins")).to_have_text(["100", "500"])
    page.wait_for_load_state()
    page.keyboard.press("2")
    expect(page.locator("del, ins")).to_have_text(["2", "3"])
    assert machine.texts("--project", "search") == ["The cache holds 500 items."]
    button(page, "Both are true").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert len(machine.texts("--project", "shop")) == 2
    button(page, "Undo").click()
    expect(page.get_by_text("Question 1 of 1")).to_be_visible()


def test_review_lists_what_an_accident_deleted(machine, visit):
    lines = [f"- Shelf {number} holds part P{number}.\n" for number in range(12)]
    for kept in (lines, lines[:1]):
        machine.write("org-memory/facts.md", "".join(kept))
        machine.dream()
    page = visit(machine, "/review")
    page.get_by_role("link", name="Show all 11").click()
    expect(page.locator(".quote")).to_have_count(11)
    button(page, "Yes, delete them").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert machine.texts() == ["Shelf 0 holds part P0."]


def test_dream_shows_as_the_diff_that_it_made(shop, visit):
    [entry] = shop.entries("--project", "shop", "--kind", "fact")
    shop.json("edit", entry["id"], "The dev server takes any free port.")
    page = visit(shop, "/dreams")
    page.get_by_role("link", name="1 updated").click()
    expect(page.locator("del, ins")).to_have_text(["7100", "7200"])


def test_undone_dream_keeps_what_was_recorded_until_that_is_dropped_too(shop, visit):
    old, new = "The dev server listens on port 7100.", "The dev server listens on port 7200."
    page = visit(shop)
    page.get_by_role("link", name="See what changed").click()
    button(page, "Undo this dream").click()
    expect(page.locator(".heading .tag")).to_have_text("Undone")
    assert shop.texts("--project", "shop", "--kind", "fact") == [old, new]
    page.get_by_role("link", name="Forget that too").click()
    expect(page.locator(".statement")).to_contain_text([new])
    button(page, "Forget").click()
    expect(page.get_by_role("status")).to_contain_text("that it had filed")
    assert shop.texts("--project", "shop", "--kind", "fact") == [old]


def test_dream_and_sync_run_from_the_page_with_progress(laptop, mini, visit):
    laptop.remember("Tests need Docker.")
    page = visit(laptop, "/dreams")
    with locked(laptop.home):
        button(page, "Dream now").click()
        expect(page.locator("#work")).to_contain_text("Waiting for another Dreamfold command")
    expect(page.locator(".notice.good")).to_contain_text("The dream is done. Read 1 note: 1 new.")
    button(page, "Sync now").click()
    expect(page.locator(".notice.good")).to_contain_text("Synced")
    mini.sync()
    assert mini.texts() == ["Tests need Docker."]


def test_failed_sync_is_explained_and_stays_on_the_overview(laptop, remote, visit):
    remote.rename(remote.with_name("gone.git"))
    page = visit(laptop)
    button(page, "Sync now").click()
    expect(page.get_by_role("alert")).to_contain_text("Could not reach the sync location")
    page.reload()
    expect(page.locator(".row", has_text="laptop")).to_contain_text("Needs a look")


def test_briefing_follows_the_chosen_project(shop, visit):
    page = visit(shop, "/brief")
    page.get_by_label("Project").select_option("billing")
    expect(page.locator(".told .statement")).to_have_text(["Invoices are numbered per country."])


def test_fleet_shows_agents_messages_reviews_and_tasks(shop, visit, put_to_work):
    page = visit(shop, "/fleet")
    expect(page.get_by_text("No teamwork yet")).to_be_visible()
    put_to_work(shop)
    page.reload()
    expect(page.locator(".column", has_text="In progress")).to_contain_text("Migrate the orders table")
    for title, text in [
        ("Waiting messages", "Which queue do refunds use?"),
        ("Open code reviews", "Claude Code is next"),
        ("On this project", "Codex"),
    ]:
        expect(page.locator("section.card", has_text=title)).to_contain_text(text)


def test_first_use_connects_imports_and_syncs(tmp_path, remote, visit):
    claude, machine = Path.home() / ".claude", Machine(tmp_path / "new")
    for folder in (claude, Path.home() / ".gemini"):
        folder.mkdir()
    (claude / "CLAUDE.md").write_text("- The staging database is Postgres 17.\n")
    page = visit(machine)
    expect(page.locator("h1")).to_have_text("Welcome to Dreamfold")
    assert not machine.root.exists()
    page.get_by_label("Gemini CLI").uncheck()
    page.get_by_label("Sync address").fill("--not-an-address")
    button(page, "Set up Dreamfold").click()
    expect(page.get_by_role("alert")).to_contain_text("is not a git URL")
    page.get_by_label("Sync address").fill(str(remote))
    button(page, "Set up Dreamfold").click()
    expect(page.get_by_text("Imported 1 note.")).to_be_visible()
    expect(page.locator(".row", has_text="Claude Code").locator(".state")).to_have_text("Connected")
    assert "session-start" in (claude / "settings.json").read_text()
    assert not (Path.home() / ".gemini" / "settings.json").exists()
    assert git(
        remote, "grep", "Postgres 17", git(remote, "rev-list", "--all", "-1").strip(), "--", "org-memory"
    )
    page.goto("/setup")
    button(page, "Disconnect Claude Code").click()
    expect(page.get_by_role("status")).to_contain_text("disconnected")
    assert (
        not (claude / "settings.json").exists() or "dreamfold" not in (claude / "settings.json").read_text()
    )


def test_sync_address_that_does_not_work_is_said_once_and_the_rest_is_set_up(tmp_path, visit):
    page = visit(Machine(tmp_path / "new"))
    page.get_by_label("Sync address").fill(str(tmp_path / "missing.git"))
    button(page, "Set up Dreamfold").click()
    expect(page.get_by_role("alert")).to_contain_text("The sync address does not work yet.")
    expect(page.get_by_text("could not reach the sync location")).to_have_count(1)
    expect(page.locator("h1")).to_have_text("Overview")


def test_set_up_keeps_a_project_private_and_stops_syncing(laptop, visit):
    laptop.remember("Tests need Docker.")
    page = visit(laptop, "/setup")
    page.get_by_text("Projects that stay on this computer").click()
    page.get_by_label("shop").check()
    page.get_by_label("Sync address").fill("")
    button(page, "Apply").click()
    expect(page.get_by_text("Your set-up is saved.")).to_be_visible()
    assert (laptop.home.private_projects(), laptop.home.settings.remote) == ({"shop"}, "")


def test_review_asks_before_a_transcript_or_a_forgotten_entry_is_believed(machine, visit, overhear):
    first = machine.remember("Tests need Docker.", session="a")
    machine.dream()
    machine.json("forget", first)
    machine.remember("Tests need Docker.", session="b")
    machine.dream()
    overhear(machine, "Use tabs in Makefiles.")
    page = visit(machine, "/review")
    button(page, "Keep it forgotten").click()
    expect(page.locator(".quote")).to_have_text(["Use tabs in Makefiles."])
    button(page, "Remember it").click()
    expect(page.locator(".outcome")).to_have_text("Remembered.")
    assert machine.texts() == ["Use tabs in Makefiles."]


def test_review_asks_what_became_of_a_branch(machine, visit, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "shop")
    monkeypatch.chdir(shop := tmp_path / "shop")
    git(shop, "commit", "--quiet", "--allow-empty", "--message", "Start")
    git(shop, "switch", "--quiet", "--create", "spike")
    note = machine.remember("Carts live in Redis.")
    git(shop, "switch", "--quiet", "main")
    git(shop, "branch", "--quiet", "-D", "spike")
    machine.dream()
    page = visit(machine, f"/entry/{note}")
    expect(page.locator(".card", has_text="Its branch")).to_contain_text("Abandoned")
    page.get_by_text("Technical details").click()
    expect(page.get_by_text("The branch spike is gone")).to_be_visible()
    page.goto("/review")
    button(page, "It was dropped").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert machine.texts() == []
    button(page, "Undo").click()
    button(page, "It was merged").click()
    expect(page.get_by_text("All clear")).to_be_visible()
    assert [entry.get("branch") for entry in machine.entries()] == [None]
