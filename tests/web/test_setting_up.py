"""Setting up, and undoing it, without a terminal."""

import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest
from dreamfold.frontends.setup.launcher import launcher_files
from dreamfold.jobs import schedule
from dreamfold.jobs.background import schedule_folder, start_in_background
from dreamfold.jobs.schedule.schedulers import Cron, Launchd, Systemd
from dreamfold.jobs.schedule.unit import search_path_in, unit_for
from dreamfold.memory.home import Home, locked
from dreamfold.memory.home.health import last_outcome
from dreamfold.memory.runtimes import CLAUDE_DESKTOP, COPILOT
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


def apply(page, button="Apply"):
    click(page, button)
    expect(notices(page).first).to_be_visible()
    expect(page.locator("#work")).to_have_count(0)


def launcher():
    return next(iter(launcher_files(Home(), ["dreamfold"])))


def agent_card(page, label):
    return page.locator(".choice", has_text=label)


@pytest.fixture
def claude(machine):
    """The settings file of a Claude Code that is connected."""
    machine.json("setup", "--runtime", "claude", "--no-schedule", "--fleet-tools")
    return Path.home() / ".claude/settings.json"


def test_unticking_the_daily_job_in_the_first_set_up_stops_the_hooks_too(tmp_path, visit, cron):
    machine = Machine(tmp_path / "new")
    (Path.home() / ".claude").mkdir()
    page = visit(machine)
    page.get_by_label("Dream and sync every day").uncheck()
    apply(page, "Set up Dreamfold")
    expect(notices(page).first).to_contain_text("start no dreams or syncs")
    assert (cron.read_text(), start_in_background(machine.home)) == ("", False)
    page.goto("/setup")
    page.get_by_label("Dream and sync every day").check()
    apply(page)
    assert cron.read_text() and machine.home.settings.background
    click(page, "Turn the daily job off")
    expect(notices(page)).to_contain_text("The daily job is off")
    assert (cron.read_text(), machine.home.settings.background) == ("", False)


def test_advice_about_outdated_hooks_leads_to_a_button_that_updates_them(machine, claude, visit):
    current = json.loads(claude.read_text())
    claude.write_text(json.dumps(current | {"hooks": {"SessionStart": current["hooks"]["SessionStart"]}}))
    page = visit(machine)
    apply(page, "Run a check")
    notices(page).filter(has_text="out of date").get_by_role("link", name="Set up").click()
    expect(agent_card(page, "Claude Code").locator(".state")).to_have_text("Out of date")
    apply(page)
    assert json.loads(claude.read_text()) == current
    page.goto("/setup")
    expect(agent_card(page, "Claude Code").locator(".state")).to_have_text("Connected")
    apply(page)
    expect(notices(page)).to_have_text("Nothing was changed.")


def test_wrong_address_does_not_replace_a_working_one(laptop, remote, tmp_path, visit):
    wrong = str(tmp_path / "remoet.git")
    page = visit(laptop, "/setup")
    page.get_by_label("Sync address").fill(wrong)
    apply(page)
    expect(page.get_by_role("alert")).to_contain_text("The earlier one is still in use.")
    click(page, "Change the address")
    expect(page.get_by_label("Sync address")).to_have_value(wrong)
    assert "the earlier remote is kept" in laptop.run("init", "--remote", wrong).err
    assert (laptop.home.settings.remote, last_outcome(laptop.home, "sync").failed) == (str(remote), "")
    laptop.remember(PORT)
    laptop.dream()
    laptop.sync()
    assert PORT in history(remote)


def test_keeping_a_project_on_this_computer_is_undone_from_the_notice(shop, visit):
    page = visit(shop, "/setup")
    page.get_by_label("billing", exact=True).check()
    apply(page)
    assert shop.home.private_projects() == {"billing"}
    click(page, "Sync “billing” again")
    expect(notices(page)).to_contain_text("is synced from now on")
    assert not shop.home.private_projects()


def test_removed_address_is_offered_again(laptop, remote, visit):
    page = visit(laptop, "/setup")
    page.get_by_label("Sync address").fill("")
    laptop.remember(PORT)
    apply(page)
    click(page, "Use the earlier address")
    apply(page)
    assert laptop.home.settings.remote == str(remote)


def test_first_set_up_without_an_agent_installs_the_launcher(tmp_path, visit):
    page = visit(Machine(tmp_path / "new"))
    apply(page, "Set up Dreamfold")
    expect(notices(page).first).to_contain_text("among your applications")
    assert launcher().exists()


def test_disconnecting_everything_names_the_launcher_and_can_be_undone(machine, claude, visit, cron):
    def installed():
        files = (claude, Path.home() / ".claude.json", launcher(), cron)
        return [file.read_text() if file.exists() else "" for file in files]

    machine.json("schedule", "install")
    machine.json("setup", "--runtime", CLAUDE_DESKTOP.name, "--fleet-tools")
    before, asked = installed(), []
    page = visit(machine, "/setup")
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    click(page, "Disconnect everything")
    expect(notices(page)).to_contain_text("application, which opens this page, is removed")
    assert "application" in asked[0] and not any(installed())
    click(page, "Undo")
    expect(notices(page).last).to_contain_text("The daily job is set")
    assert installed() == before and machine.json("status")["agents"][CLAUDE_DESKTOP.name]


@pytest.mark.parametrize(
    ("runtime", "limit", "step"),
    [
        (COPILOT, "asks you in each repository", "Approve"),
        (CLAUDE_DESKTOP, "no automatic briefing", "restart"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_agent_is_connected_with_its_limits_and_disconnecting_is_undone(machine, visit, runtime, limit, step):
    machine.remember(PORT)
    runtime.folder.mkdir(parents=True)
    page = visit(machine, "/setup")
    expect(agent_card(page, runtime.label)).to_contain_text(limit)
    page.get_by_label(runtime.label).check()
    apply(page)
    expect(notices(page).filter(has_text="Left for you to do")).to_contain_text(step)
    click(page, f"Disconnect {runtime.label}")
    expect(notices(page)).to_contain_text(f"{runtime.label} is disconnected")
    assert not machine.json("status")["agents"][runtime.name]
    click(page, "Undo")
    expect(agent_card(page, runtime.label).locator(".state")).to_have_text("Connected")
    assert machine.json("status")["agents"][runtime.name]


def test_agent_that_only_the_plugin_connects_shows_as_connected(visit):
    machine = Machine(Path.home() / "dreamfold").init()
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text('{"enabledPlugins": {"dreamfold@dreamfold": true}}')
    page = visit(machine)
    expect(page.locator(".row", has_text="Claude Code").locator(".state")).to_have_text("Connected")
    page.goto("/setup")
    expect(agent_card(page, "Claude Code")).to_contain_text("By the Dreamfold plugin")
    page.get_by_label("Let Claude Code leave notes without asking").check()
    apply(page)
    page.goto("/setup")
    click(page, "Disconnect Claude Code")
    expect(notices(page).first).to_contain_text("partly disconnected")
    expect(notices(page).last).to_contain_text("Remove the Dreamfold plugin")


def test_moving_the_job_keeps_the_judge_on_its_path(machine, visit, cron, tmp_path, monkeypatch):
    machine.remember(PORT)
    (judge := tmp_path / "agents/claude").parent.mkdir()
    judge.touch(0o755)
    with monkeypatch.context() as terminal:
        terminal.setenv("PATH", str(judge.parent), prepend=":")
        terminal.setenv("CODEX_HOME", str(tmp_path / "codex"))
        machine.json("schedule", "install")
    page = visit(machine, "/setup")
    page.get_by_label("Time of day").fill("22:30")
    apply(page)
    assert all(part in cron.read_text() for part in ("30 * ", f"{judge.parent}:", "CODEX_HOME="))
    click(page, "Move it back to 03:00")
    expect(notices(page)).to_contain_text("time is 03:00")
    assert cron.read_text().startswith("0 * ") and f"{judge.parent}:" in cron.read_text()


def test_moving_a_job_of_an_earlier_release_keeps_its_path(machine, cron, tmp_path, monkeypatch):
    (judge := tmp_path / "my agents/claude").parent.mkdir()
    judge.touch(0o755)
    with monkeypatch.context() as terminal:
        terminal.setenv("PATH", str(judge.parent), prepend=":")
        machine.json("schedule", "install")
        unit = unit_for(machine.home)
    (schedule_folder(machine.home) / "environment.json").unlink()
    schedule.move(machine.home, "22:30")
    assert cron.read_text().startswith("30 * ") and f"{judge.parent}:" in cron.read_text()
    for scheduler in (Launchd("gui"), Systemd(), Cron()):
        assert search_path_in(scheduler.render(unit)) == unit.environment["PATH"]


@pytest.mark.parametrize(("zshrc", "found"), [("export FROM=zshrc", "zshrc"), ("exit 0", "login")])
def test_mac_app_starts_the_page_once_with_a_terminals_variables(machine, tmp_path, zshrc, found):
    programs = {
        "zsh": f'export FROM=login; [ "$1" != -i ] || {zshrc}; shift $(($# - 1)); eval "$1"',
        "dreamfold": f"echo $FROM >> '{tmp_path}/started'",
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    files = launcher_files(machine.home, [str(tmp_path / "dreamfold")], "darwin")
    [script] = (file.content for file in files.values() if file.is_program)
    subprocess.run(["/bin/sh", "-c", script], env={"SHELL": tmp_path / "zsh", "PATH": os.defpath}, check=True)
    assert (tmp_path / "started").read_text() == f"{found}\n"


def test_passages_that_an_import_left_out_can_be_read(machine, visit, axe):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    text = f"---\ntoken: {key}\n---\n- {PORT}\n\n## Deploying <b>soon</b>\n"
    (Path.home() / "notes.md").write_text(text)
    page = visit(machine, "/setup")
    page.get_by_label("Another file or folder").fill("~/notes.md")
    apply(page, "Set up Dreamfold")
    click(page, "See what was left out")
    click(page, "Set up")
    click(page, "left out some passages")
    expect(page.locator(".skipped li").last).to_contain_text("Line 6: a heading with no statement under it")
    expect(page.locator(".skipped")).to_contain_text("Deploying <b>soon</b>")
    expect(page.locator(".skipped")).to_contain_text("token:")
    expect(page.locator(".skipped")).not_to_contain_text(key)
    page.evaluate(axe)
    assert page.evaluate("axe.run()")["violations"] == []


def test_saved_choice_with_a_warning_is_not_called_no_change(shop, visit):
    page = visit(shop, "/setup")
    page.get_by_label("One that is not listed yet").fill("attic")
    apply(page)
    expect(notices(page)).to_contain_text(["Your set-up is saved.", "Check the name"])
    assert shop.home.private_projects() == {"attic"}


def test_agents_damaged_settings_are_named_and_the_parsers_words_folded_away(shop, claude, visit):
    claude.write_text("{broken")
    page = visit(shop, "/setup")
    page.get_by_label("Claude Code").check()
    apply(page)
    expect(page.get_by_role("alert")).to_contain_text("settings.json cannot be edited")
    expect(page.get_by_text("line 1 column 2")).to_be_hidden()
    page.get_by_text("Technical details").click()
    expect(page.get_by_text("line 1 column 2")).to_be_visible()


def test_tilde_alone_names_the_users_folder(machine, visit):
    page = visit(machine, "/setup")
    page.get_by_label("Another file or folder").fill("~")
    apply(page, "Set up Dreamfold")
    expect(page.get_by_role("alert")).to_contain_text(f"Found no memory files in {Path.home()}.")
