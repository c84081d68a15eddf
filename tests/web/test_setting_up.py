"""Setting up, and undoing it, without a terminal."""

import fcntl
import json
from pathlib import Path

import pytest
from dreamfold.memory.home import locked
from playwright.sync_api import expect
from support import Machine, git
from web.browsing import PORT, click, notices


def repository(name, rule):
    folder = Path.home() / name
    folder.mkdir()
    git(folder, "init", "--quiet")
    (folder / "CLAUDE.md").write_text(f"- {rule}\n")
    return folder


def history(remote):
    return git(remote, "log", "--all", "--patch")


def test_first_set_up_asks_about_every_project_before_anything_leaves(tmp_path, remote, visit, monkeypatch):
    monkeypatch.chdir(repository("merger", "The buyer is Zanzibar Holdings."))
    repository("shop", PORT)
    page = visit(Machine(tmp_path / "new"))
    page.get_by_label("merger", exact=True).check()
    page.get_by_label("Another file or folder").fill("~/shop")
    page.get_by_label("Sync address").fill(str(remote))
    click(page, "Set up Dreamfold")
    expect(notices(page).filter(has_text="Nothing has been synced yet")).to_contain_text("computer: shop.")
    assert history(remote) == ""
    click(page, "Choose, and start syncing")
    expect(page.get_by_label("merger", exact=True)).to_be_checked()
    click(page, "Apply")
    expect(notices(page).first).to_contain_text("went out")
    assert (PORT in history(remote), "Zanzibar" in history(remote)) == (True, False)


@pytest.mark.parametrize(("typed", "is_synced"), [("Acme, diary", True), ("acme, dairy", False)])
def test_typed_private_names_protect_their_projects_or_stop_the_sync(
    machine, remote, visit, typed, is_synced
):
    for project in ("acme", "diary"):
        machine.remember("The buyer is Zanzibar Holdings.", project=project)
    machine.remember(PORT)
    machine.dream()
    page = visit(machine, "/setup")
    page.get_by_label("One that is not listed yet").fill(typed)
    page.get_by_label("Sync address").fill(str(remote))
    click(page, "Apply")
    told = "went out" if is_synced else "did you mean"
    expect(notices(page).filter(has_text=told)).to_be_visible()
    assert (PORT in history(remote), "Zanzibar" in history(remote)) == (is_synced, False)


def test_joining_tells_of_what_came_in(laptop, remote, tmp_path, visit):
    laptop.write("org-memory/facts.md", "".join(f"- Shelf {n} holds part P{n}.\n" for n in range(6)))
    laptop.sync()
    page = visit(Machine(tmp_path / "new"))
    page.get_by_label("Sync address").fill(str(remote))
    click(page, "Set up Dreamfold")
    expect(notices(page).first).to_contain_text("news of 6 entries came in")


def test_what_is_no_address_is_refused_in_plain_words(machine, visit):
    page = visit(machine, "/setup")
    for address in ("http://[oops", "my memory"):
        page.get_by_label("Sync address").fill(address)
        click(page, "Set up Dreamfold")
        expect(page.get_by_role("alert")).to_contain_text("URL")
        expect(page.get_by_role("alert")).not_to_contain_text("bug")
        expect(page.get_by_label("Sync address")).to_have_value(address)
    assert machine.home.settings.remote == ""


def test_form_is_kept_while_another_job_runs(machine, remote, visit):
    machine.remember(PORT)
    page = visit(machine, "/dreams")
    with locked(machine.home):
        click(page, "Dream now")
        click(page, "Set up")
        page.get_by_label("Sync address").fill(str(remote))
        page.get_by_label("shop").check()
        click(page, "Apply")
        expect(page.get_by_role("alert")).to_contain_text("Something else is still running")
    expect(page.locator("#work")).to_have_text("Finished.")
    click(page, "Apply")
    expect(page.get_by_text("Your set-up is saved.")).to_be_visible()
    assert (machine.home.settings.remote, machine.home.private_projects()) == (str(remote), {"shop"})


def test_daily_job_is_moved_and_turned_off(machine, visit, cron):
    machine.remember(PORT)
    machine.json("schedule", "install")
    page = visit(machine, "/setup")
    page.get_by_label("Time of day").fill("22:30")
    click(page, "Apply")
    expect(page.locator(".row", has_text="Daily dream")).to_contain_text("Every day at 22:30")
    assert "\n30 " in f"\n{cron.read_text()}"
    # The page reloads itself when the work ends, which would abort a navigation.
    expect(page.locator("#work")).to_have_count(0)
    page.goto("/setup")
    page.get_by_label("Dream and sync every day").uncheck()
    click(page, "Apply")
    expect(page.locator(".row", has_text="Daily dream").locator(".state")).to_have_text("Off")
    assert (cron.read_text().strip(), machine.home.settings.background) == ("", False)


@pytest.mark.parametrize("settings", ["{}", "{broken"])
def test_disconnecting_everything_leaves_nothing_behind(machine, visit, cron, settings):
    claude = Path.home() / ".claude"
    claude.mkdir()
    (claude / "settings.json").write_text(settings)
    page = visit(machine)
    page.on("dialog", lambda dialog: dialog.accept())
    click(page, "Set up Dreamfold")
    expect(notices(page).first).to_contain_text("saved" if settings == "{}" else "settings.json")
    assert (claude / "skills").exists() == (settings == "{}")
    page.goto("/setup")
    click(page, "Disconnect everything")
    expect(notices(page).first).to_be_visible()
    assert [path.name for path in claude.iterdir()] == ["settings.json"]
    assert "dreamfold" not in (claude / "settings.json").read_text() + cron.read_text()


def test_project_is_switched_off_and_renamed(machine, visit):
    machine.remember(PORT)
    machine.dream()
    page = visit(machine, "/projects")
    click(page, "Switch off shop")
    expect(notices(page)).to_contain_text("is switched off")
    page.get_by_label("New name").fill("store")
    click(page, "Rename")
    expect(notices(page)).to_contain_text("Renamed")
    assert [(one["name"], one["off"]) for one in machine.json("project")] == [("store", True)]
    page.goto("/brief")
    expect(notices(page)).to_contain_text("agents on this computer are told none of this")


def test_export_says_which_new_notes_it_left_out(machine, visit):
    machine.remember(PORT)
    page = visit(machine, "/projects")
    click(page, "Export")
    expect(notices(page)).to_contain_text("Left out until a dream has filed them: 1 new note.")
    click(page, "Dream now")
    expect(notices(page)).to_contain_text("The dream is done.")
    click(page, "Export")
    expect(notices(page)).to_contain_text("Exported 1 entry")
    assert PORT in (Path.home() / "dreamfold-export/project-shop.html").read_text()


def test_launcher_returns_to_the_running_page_until_it_is_stopped(machine, browser):
    def launch():
        return json.loads(machine.process("web", "--launch", "--no-open", "--json"))["url"]

    def stop(link):
        page = browser.new_page()
        page.goto(link)
        click(page, "Stop this page")
        expect(page.locator("h1")).to_have_text("The page has stopped")
        page.close()

    first = launch()
    try:
        assert launch() == first
        [note] = (Path.home() / ".local/state/dreamfold").glob("*.json")
        assert note.stat().st_mode & 0o077 == 0
    finally:
        stop(first)
    with note.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Waits for the first page to end.
    second = launch()
    stop(second)
    assert second != first
