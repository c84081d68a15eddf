"""A runtime's own memory: what `doctor` says of it, and importing it from where Claude Code keeps it."""

import json
import os
import re
from pathlib import Path

import pytest
from runtimes.user import write
from support import git

OFF = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


@pytest.fixture(autouse=True)
def shop(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    git(Path.home(), "init", "--quiet", "shop")
    monkeypatch.chdir("shop")
    return Path.home() / "shop"


def notes(folder, text="Carts live in Redis."):
    write(f"{folder}/MEMORY.md", "- [Carts](carts.md)\n")
    return write(f"{folder}/carts.md", f"{text}\n").parent


def advice(machine):
    """The findings about own memories. None may count as a problem."""
    found = [
        one for one in machine.json("doctor")["findings"] if re.search("own memory| note", one["message"])
    ]
    assert {one["level"] for one in found} <= {"ok"}
    return "\n".join(f"{one['message']}: {one['remedy']}" for one in found)


@pytest.mark.parametrize(
    ("files", "variable", "expected"),
    [
        ({".claude/settings.json": "{}"}, "", "`autoMemoryEnabled` to `false` in ~/.claude/settings.json"),
        ({".claude/settings.json": '{"autoMemoryEnabled": false}'}, "", ""),
        ({".claude/settings.json": "{}"}, "1", ""),
        ({".claude/settings.json": json.dumps({"env": {OFF: "true"}})}, "", ""),
        ({".claude/settings.json": '{"autoMemoryEnabled": false}'}, "0", f"change {OFF} to 1"),
        (
            {
                ".claude/settings.json": '{"autoMemoryEnabled": false}',
                "shop/.claude/settings.json": '{"autoMemoryEnabled": true}',
            },
            "",
            "in ~/shop/.claude/settings.json",
        ),
        ({".codex/config.toml": ""}, "", ""),
        ({".codex/config.toml": "[features]\nmemories = true\n"}, "", "`features.memories` to `false`"),
        ({".gemini/settings.json": "{}"}, "", "no setting"),
        ({".copilot/settings.json": '// mine\n{"memory": false}'}, "", ""),
        ({".copilot/settings.json": "{}"}, "", "`memory` to `false` in ~/.copilot/settings.json"),
        ({".cursor/mcp.json": "{}"}, "", ""),
    ],
)
def test_doctor_names_the_setting_only_if_the_memory_is_on(machine, monkeypatch, files, variable, expected):
    monkeypatch.setenv(OFF, variable)
    for name, text in files.items():
        write(name, text)
    said = advice(machine)
    assert expected in said and bool(said) == bool(expected)


def test_doctor_counts_the_notes_that_are_not_imported(machine, shop):
    folder = notes(f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(shop))}/memory")
    assert f"has 1 note, 1 not imported yet: run `dreamfold import {folder}`" in advice(machine)
    assert machine.home.projects() == []
    machine.json("import", folder)
    assert "has 1 note; nothing is left to import" in advice(machine)
    write(folder / "ci.md", "The test suite needs Docker.\n")
    assert "has 2 notes, 1 not imported yet" in advice(machine)


@pytest.mark.parametrize(
    ("settings", "project"), [(".claude/settings.json", None), ("shop/.claude/settings.local.json", "shop")]
)
def test_import_follows_a_moved_memory(machine, settings, project):
    folder = notes("vault/claude")
    write(".claude/CLAUDE.md", "")
    write(settings, '{"autoMemoryDirectory": "~/vault/claude"}')
    assert [(one["path"], one["project"]) for one in machine.json("import")] == [(str(folder), project)]
    assert "~/vault/claude has 1 note" in advice(machine)
    imported = machine.json("import", "~/.claude")
    assert [(one["project"], one["ref"]) for one in imported["events"]] == [
        (project, "~/.claude/memory/carts.md")
    ]
    assert imported["warnings"] == []


def test_a_memory_of_all_projects_is_held_if_one_is_private(machine):
    machine.json("project", "private", "diary")
    write(".claude/settings.json", json.dumps({"autoMemoryDirectory": str(notes("vault"))}))
    imported = machine.json("import", "~/.claude")
    assert (imported["added"], len(imported["unplaced"])) == (0, 1)


def test_a_memory_inside_a_repository_does_not_hide_its_other_files(machine, shop):
    write("shop/CLAUDE.md", "- Never deploy on Fridays.\n")
    write("shop/.claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(notes("shop/notes"))}))
    assert machine.json("import", shop)["added"] == 2


@pytest.mark.parametrize("value", ["~/Documents", "~", "/", "Documents", 7, "/a\0b"])
def test_a_repository_cannot_name_a_folder_that_is_no_memory(machine, value):
    write("Documents/letter.md", "The house is for sale.\n")
    write("shop/.claude/settings.json", json.dumps({"autoMemoryDirectory": value}))
    assert machine.json("import") == []
