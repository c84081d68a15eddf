"""`dreamfold setup` and `doctor`'s checks of it, for a user who has each runtime's settings folder."""

import json
import os
import pty
import shutil
import subprocess
import tomllib
from functools import partial
from pathlib import Path

import pytest
from dreamfold.frontends.fleet import ACTIONS
from dreamfold.frontends.permissions import SAFE_COMMANDS
from dreamfold.frontends.setup import plan
from dreamfold.frontends.setup.catalog import bundled_skills, our_command
from dreamfold.frontends.setup.checks import check_connections
from dreamfold.frontends.setup.launcher import launcher_files
from dreamfold.frontends.setup.settings import value_at
from runtimes.user import snapshot, write
from support import DREAMFOLD, Machine, git

FOLDERS = (".claude", ".codex", ".gemini", ".cursor")


@pytest.fixture(autouse=True)
def tools(tmp_path, monkeypatch):
    """The whole PATH: no agent and no scheduler of this machine is on it."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in (DREAMFOLD, *map(shutil.which, ("git", "cat", "true"))):
        (folder / Path(program).name).symlink_to(program)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("DREAMFOLD_SCHEDULER", "off")
    return folder


@pytest.fixture
def user(tmp_path):
    """A home that does not exist yet, on a machine with all four runtimes."""
    for folder in FOLDERS:
        (Path.home() / folder).mkdir()
    return Machine(tmp_path / "Jo's $memory")


def install(tools, name, script):
    (tools / name).write_text(f"#!/bin/sh\n{script}\n")
    (tools / name).chmod(0o755)


def start_line(file=".claude/settings.json"):
    return json.loads((Path.home() / file).read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]


def problems(user):
    return [
        (found.level, found.subject, found.message)
        for found in check_connections(user.home)
        if found.level != "ok"
    ]


def test_setup_connects_what_it_finds_and_names_the_users_steps(user):
    shutil.rmtree(Path.home() / ".cursor")
    result = user.run("setup")
    assert result.code == 0
    assert "Create ~/.claude/settings.json: hooks, permissions" in result.out
    assert "Claude Code, Codex, Gemini CLI." in result.out
    assert "/hooks" in result.out
    assert not (Path.home() / ".cursor").exists()
    assert "wrap-up/SKILL.md" in bundled_skills()
    for folder in (".claude", ".agents"):
        assert all((Path.home() / folder / "skills" / name).is_file() for name in bundled_skills())


def test_agents_may_take_every_fleet_action_but_start_no_server():
    assert {f"fleet {action.name.split()[0]}" for action in ACTIONS} <= set(SAFE_COMMANDS)
    assert not {"fleet", "fleet a2a", "web", "decide", "edit", "forget", "promote", "undo"} & set(
        SAFE_COMMANDS
    )


def test_no_sandbox_may_write_what_the_daily_job_obeys(user):
    user.json("setup")
    places = {
        ".claude/settings.json": ("sandbox", "filesystem", "allowWrite"),
        ".codex/config.toml": ("sandbox_workspace_write", "writable_roots"),
        ".gemini/settings.json": ("tools", "sandboxAllowedPaths"),
        ".cursor/sandbox.json": ("additionalReadwritePaths",),
    }
    for file, keys in places.items():
        settings = (tomllib if file.endswith("toml") else json).loads((Path.home() / file).read_text())
        folders = list(map(Path, value_at(settings, keys)))
        assert user.root / "projects" in folders
        assert all(folder.is_dir() for folder in folders)
        for name in ("config.toml", "git"):
            assert not any((user.home.local / name).is_relative_to(folder) for folder in folders)


def test_an_agent_writes_outside_the_home_only_by_a_command_that_its_runtime_asks_about(user, monkeypatch):
    user.json("setup")
    other, file = Machine(Path.home() / "other").init(), Path.home() / ".claude" / "CLAUDE.md"
    monkeypatch.setenv("CLAUDECODE", "1")
    user.remember("Prices are stored in cents.", project=None)
    attempts = [
        (user, "brief", "--write", file),
        (other, "remember", "The blog is built with Hugo.", "--org"),
    ]
    for machine, *command in attempts:
        assert "DREAMFOLD_ASKED=1" in machine.run(*command).err
    assert (file.exists(), other.texts()) == (False, [])
    monkeypatch.setenv("DREAMFOLD_ASKED", "1")
    assert [machine.run(*command).code for machine, *command in attempts] == [0, 0]
    assert "cents" in file.read_text()


def test_the_fleets_tools_are_connected_only_on_request_and_the_choice_lasts(user):
    def has_fleet(*options):
        user.json("setup", "--runtime", "claude", *options)
        server = json.loads((Path.home() / ".claude.json").read_text())["mcpServers"]["dreamfold"]
        return "--no-fleet" not in server["args"]

    choices = [(), ("--fleet-tools",), (), ("--no-fleet-tools",)]
    assert [has_fleet(*options) for options in choices] == [False, True, True, False]


def test_antigravitys_folder_is_not_taken_for_gemini_cli(user):
    write(".gemini/antigravity-cli/settings.json", "{}")
    done = user.json("setup")
    assert "gemini" not in done["runtimes"]
    assert [problem["subject"] for problem in done["problems"]] == ["antigravity"]
    assert [problem[1] for problem in problems(user)] == ["antigravity"]


@pytest.mark.parametrize("git", ["echo 'xcrun: error: invalid active developer path' >&2; exit 1", None])
def test_trouble_with_git_or_the_remote_leaves_the_agents_connected(user, tools, tmp_path, git):
    if git:
        (tools / "git").unlink()
        install(tools, "git", git)
    command = [DREAMFOLD, "setup", "--home", user.root, "--remote", tmp_path / "no-such.git", "--json"]
    done = json.loads(subprocess.run(command, capture_output=True).stdout)
    assert done["problems"]
    assert "bug" not in str(done["problems"])
    assert problems(user) == []


def test_a_dry_run_foretells_the_changes_and_makes_none(user):
    before = snapshot()
    foretold = user.json("setup", "--dry-run")
    assert snapshot() == before
    assert not user.root.exists()
    assert foretold | {"dry_run": False} == user.json("setup")


def test_repeating_changes_nothing_and_removing_leaves_only_the_memory(user):
    before = snapshot()
    user.json("setup")
    user.remember("Prices are stored in cents.")
    connected = snapshot()
    assert user.json("setup")["changes"] == []
    assert user.json("setup", "--remove", "--dry-run")["changes"]
    assert snapshot() == connected
    user.json("setup", "--remove")
    assert snapshot() == before
    assert user.texts() == ["Prices are stored in cents."]
    assert "Nothing to remove" in user.run("setup", "--remove").out


def test_one_runtime_can_leave_while_the_others_keep_the_shared_skills(user):
    user.json("setup")
    user.json("setup", "--remove", "--runtime", "codex")
    assert list((Path.home() / ".codex").iterdir()) == []
    assert problems(user) == [("warning", "codex", "Codex is not connected")]


@pytest.mark.parametrize("platform", ["darwin", "linux"])
def test_the_pages_launcher_comes_with_setup_and_outlasts_any_one_runtime(user, monkeypatch, platform):
    monkeypatch.setattr(plan, "launcher_files", partial(launcher_files, platform=platform))
    before, files = snapshot(), launcher_files(user.home, our_command(), platform)
    user.json("setup", "--runtime", "claude")
    user.json("setup", "--remove", "--runtime", "claude")
    assert {path: (path.read_bytes(), os.access(path, os.X_OK)) for path in files} == files
    user.json("setup", "--remove")
    assert snapshot() == before


def test_runtimes_are_found_where_their_variables_put_them(user, tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    user.json("setup", "--runtime", "claude", "--runtime", "codex", "--runtime", "gemini")
    for file in (
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CODEX_HOME/hooks.json",
        "GEMINI_CLI_HOME/.gemini/settings.json",
    ):
        assert "dreamfold" in (tmp_path / file).read_text()
    assert not any(list((Path.home() / folder).iterdir()) for folder in FOLDERS)


def test_the_bare_command_and_the_hooks_find_a_home_in_any_place(user):
    user.json("setup")
    user.home.configure(background=False)
    subprocess.run(["dreamfold", "remember", "Prices are stored in cents.", "--org"], check=True)
    assert "cents" in subprocess.check_output(start_line(), shell=True, input="{}", text=True)


def test_a_hook_whose_program_is_gone_is_silent_and_doctor_says_so(user, tools):
    user.json("setup", "--runtime", "gemini")
    (tools / "dreamfold").unlink()
    result = subprocess.run(start_line(".gemini/settings.json"), shell=True, input=b"{}", capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    assert ("fault", "gemini", "the start hook gives no brief") in problems(user)
    assert any("PATH" in step for step in user.json("setup")["your_steps"])


def test_a_command_that_only_an_activated_environment_finds_is_the_users_step(user, tools, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(tools.parent))
    assert any("PATH" in step for step in user.json("setup")["your_steps"])


def test_a_users_skill_of_the_same_name_is_never_touched(user):
    own = write(".claude/skills/wrap-up/SKILL.md", "My own wrap-up.")
    assert "is your own" in user.run("setup").err
    edited = write(".agents/skills/wrap-up/SKILL.md", "Ours, reworded.")
    assert user.run("setup", "--remove").code == 0
    assert (own.read_text(), edited.read_text()) == ("My own wrap-up.", "Ours, reworded.")


def test_broken_settings_fail_the_command_but_not_the_other_runtimes(user):
    write(".gemini/settings.json", '{\n  "theme": dark\n}')
    result = user.run("setup")
    assert result.code == 1
    assert "~/.gemini/settings.json cannot be edited" in result.err
    assert "line 2" in result.err
    assert [problem[:2] for problem in problems(user)] == [("fault", "gemini")]


def test_a_runtime_whose_hooks_cannot_be_put_in_gets_nothing_else(user):
    write(".claude/settings.json", "{broken")
    before = snapshot()
    assert user.run("setup", "--runtime", "claude").code == 1
    assert snapshot() == before


def test_the_daily_job_comes_and_goes_with_setup(user, tools, tmp_path, monkeypatch):
    table = tmp_path / "crontab"
    table.write_text("0 1 * * * backup\n")
    install(tools, "crontab", f'if [ "$1" = -l ]; then cat "{table}"; else cat "$1" >"{table}"; fi')
    monkeypatch.setenv("DREAMFOLD_SCHEDULER", "cron")
    user.json("setup", "--no-schedule")
    assert "dreamfold" not in table.read_text()
    user.json("setup")
    assert "dreamfold" in table.read_text()
    user.json("setup", "--remove")
    assert table.read_text() == "0 1 * * * backup\n"


def test_no_scheduler_and_no_models_are_only_warnings(user, monkeypatch, tmp_path):
    user.init().home.configure(embedding_model=str(tmp_path / "no-such-model"))
    monkeypatch.setenv("DREAMFOLD_SCHEDULER", "cron")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("DREAMFOLD_MODELS")
    found = [(problem["level"], problem["subject"]) for problem in user.json("setup")["problems"]]
    assert found == [("warning", "models"), ("warning", "daily job")]


def test_setup_joins_a_remote(user, laptop, remote):
    laptop.remember("Prices are stored in cents.")
    laptop.dream()
    laptop.sync()
    user.json("setup", "--remote", remote)
    assert user.texts() == ["Prices are stored in cents."]


@pytest.fixture
def offers(user, tools):
    install(tools, "claude", "exit 1")
    write(".claude/CLAUDE.md", "# Habits\n\n- Commit messages are written in the imperative mood.\n")


def test_without_a_terminal_offers_are_named_and_flags_accept_them(user, offers):
    judge, importing, reading = user.json("setup")["skipped_offers"]
    assert "config read_prompts on" in reading
    assert ("--judge claude" in judge, "--import" in importing) == (True, True)
    assert (user.home.settings.judge, user.texts("--all")) == ("", [])
    user.json("setup", "--judge", "claude", "--import")
    assert user.home.settings.judge == "claude"
    assert "imperative mood" in user.run("brief").out


def test_at_a_terminal_offers_are_asked(user, offers):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\nn\n")
    command = [DREAMFOLD, "setup", "--home", user.root]
    subprocess.run(
        command, stdin=terminal, stderr=terminal, stdout=subprocess.DEVNULL, check=True, timeout=120
    )
    os.close(keyboard)
    os.close(terminal)
    assert (user.home.settings.judge, user.home.settings.read_prompts) == ("", False)
    assert "imperative mood" in user.run("brief").out


def test_past_prompts_need_a_yes_of_their_own(user, tmp_path):
    git(tmp_path, "init", "--quiet", "shop")
    line = {"display": "Make checkout retry.", "project": str(tmp_path / "shop"), "timestamp": 1e12}
    write(".claude/history.jsonl", json.dumps(line))
    offer = user.json("setup", "--import")["skipped_offers"][-2]
    assert ("`dreamfold import --history`" in offer, "another vendor" in offer) == (True, True)
    assert not user.home.settings.read_prompts
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\ny\ny\n")
    command = [DREAMFOLD, "setup", "--home", user.root]
    assert b"Imported 1 prompt" in subprocess.check_output(
        command, stdin=terminal, stderr=terminal, timeout=120
    )
    os.close(keyboard)
    os.close(terminal)
    assert user.json("config", "read_prompts") == {"read_prompts": True}


def test_doctor_proves_each_connection_and_leaves_no_trace(user):
    user.init()
    assert [problem[0] for problem in problems(user)] == ["warning"] * 4
    user.json("setup")
    findings = check_connections(user.home)
    assert [(found.level, found.subject) for found in findings] == [
        ("ok", subject) for subject in ("claude", "codex", "gemini", "cursor", "mcp")
    ]
    assert not (user.home.local / "schedule").exists()


def test_copilot_is_found_by_its_command_and_doctor_sees_its_hooks_turned_off(user, tools):
    install(tools, "copilot", "exit 0")
    assert "copilot" in user.json("setup")["runtimes"]
    assert problems(user) == []
    settings = json.loads((Path.home() / ".copilot/settings.json").read_text())
    write(".copilot/settings.json", json.dumps(settings | {"disableAllHooks": True}))
    assert problems(user) == [("warning", "copilot", "all its hooks are turned off")]


def test_doctor_names_what_came_loose(user, tmp_path):
    user.json("setup")
    (Path.home() / ".codex/rules/dreamfold.rules").unlink()
    settings = json.loads((Path.home() / ".claude/settings.json").read_text())
    write(".claude/settings.json", json.dumps(settings | {"disableAllHooks": True}))
    user.run("hook", "nap")
    assert [problem[1] for problem in problems(user)] == ["claude", "codex", "hooks"]
    other = Machine(tmp_path / "other").init()
    assert {message.partition(" is ")[2] for _, _, message in problems(other)} == {
        "connected to another home"
    }
