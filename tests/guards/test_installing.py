"""`setup` adds the hook to an earlier installation, and `status` and `doctor` say when that is needed."""

import json
import subprocess
from pathlib import Path

from guards.caller import PUSH, RULE
from runtimes.test_setup import FOLDERS, tools
from runtimes.user import write

__all__ = ["tools"]

FILES = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json")


def read(file):
    return json.loads((Path.home() / file).read_text())


def set_up(machine):
    for folder in FOLDERS:
        (Path.home() / folder).mkdir(exist_ok=True)
    machine.json("setup")


def remove_the_hook():
    for file in FILES:
        settings = read(file)
        kept = {
            event: [one for one in hooks if "before-tool" not in str(one)]
            for event, hooks in settings["hooks"].items()
        }
        write(
            file, json.dumps(settings | {"hooks": {event: hooks for event, hooks in kept.items() if hooks}})
        )


def test_an_older_setup_is_reported_once_there_are_guards_and_its_hooks_stay_in_place(machine, tools):
    set_up(machine)
    remove_the_hook()
    assert "guards" not in machine.run("status").out
    machine.remember(RULE, guard=PUSH)
    for command in ("status", "doctor"):
        assert machine.run(command).out.count("guards stop nothing") == len(FILES)
    assert "`dreamfold setup` again" in machine.run("status").out

    before = {file: read(file)["hooks"] for file in FILES}
    machine.json("setup")
    for file, events in before.items():
        after = read(file)["hooks"]
        assert all(after[event][: len(hooks)] == hooks for event, hooks in events.items())
        assert json.dumps(after).count("before-tool") == 1
    assert "guards" not in machine.run("status").out

    config = Path.home() / ".codex/config.toml"
    config.write_text(config.read_text() + '\n[hooks.state."hooks.json:session_start:0:0"]\n')
    assert "type /hooks" in machine.run("status").out


def test_the_installed_line_says_nothing_once_the_program_is_gone(machine, tools):
    set_up(machine)
    machine.remember(RULE, "--block", project=None, guard=PUSH)
    line = read(FILES[0])["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    given = json.dumps({"tool_name": "Bash", "tool_input": {"command": PUSH}})
    assert "deny" in subprocess.check_output(line, shell=True, input=given, text=True)
    assert subprocess.check_output(f"/missing{line}", shell=True, input=given, text=True) == ""
