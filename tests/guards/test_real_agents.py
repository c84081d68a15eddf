"""The real agent CLIs are stopped by guards. The commands only create folders."""

from pathlib import Path

import pytest
from guards.caller import patch_of
from runtimes.test_real_agents import AGENTS, ALL_AGENTS, desk

__all__ = ["desk"]


@pytest.mark.parametrize("name", ALL_AGENTS)
def test_a_guard_stops_a_call_once_and_a_block_always(desk, machine, name):
    allow_mkdir()
    machine.remember("Folders are made by the build.", why="It tracks them.", guard="mkdir -p")
    machine.remember("Nobody makes a cache here.", "--block", guard="mkdir cache")
    machine.remember("Lock files are generated.", "--guard-edit", "*.lock")
    machine.remember("The licence is final.", "--guard-edit", "LICENSE", "--block")
    steps = ["mkdir -p first", "mkdir -p second", "mkdir cache", "mkdir cache"]
    steps += [{"write": file} for file in ("first.lock", "second.lock", "LICENSE", "LICENSE")]
    if name == "codex":
        steps.append(f"apply_patch <<'EOF'\n{patch_of('LICENSE')}\nEOF")

    run = desk.agent(name, *["-s", "workspace-write"] * (name == "codex"), steps=steps)

    assert sorted(path.name for path in desk.folder.iterdir()) == [".git", "second", "second.lock"]
    assert ["guards `mkdir -p`" in request for request in run.requests[:2]] == [False, True]
    fired = {one["text"]: machine.json("why", one["id"])["refusals"][0]["fired"] for one in machine.entries()}
    assert sorted(fired.values()) == [1, 1, 2, 2 + (name == "codex")]


@pytest.mark.parametrize("name", AGENTS)
def test_a_subagent_is_stopped_once_too(desk, machine, name):
    allow_mkdir()
    machine.remember("Folders are made by the build.", guard="mkdir")
    steps = ["mkdir a", {"delegate": "Look around."}, *[{"wait": ""}] * (name == "codex"), "mkdir d"]
    options = ["-s", "workspace-write"] * (name == "codex")
    desk.agent(name, *options, steps=steps, subagent=["mkdir b", "mkdir c"])
    assert sorted(path.name for path in desk.folder.iterdir()) == [".git", "c", "d"]


def allow_mkdir():
    """The other agents already allow it in the modes that the tests use."""
    path = Path.home() / ".gemini/settings.json"
    path.write_text(path.read_text().replace("run_shell_command(pwd)", "run_shell_command(mkdir)"))
