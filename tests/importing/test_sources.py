"""Which files are read, and which layer each goes to."""

import json
import os
import re
from pathlib import Path

from dreamfold.jobs.importing import discover
from support import git


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def imported(machine, *arguments):
    return sorted(
        (event["project"] or "org", event["text"]) for event in machine.json("import", *arguments)["events"]
    )


def claude_memory(folder):
    return Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / "memory"


def test_repository_gives_its_memory_files_and_no_others(machine, shop):
    write(shop / "AGENTS.md", "- Never push to main.\n")
    write(shop / "api/CLAUDE.md", "- Handlers must not log bodies.\n")
    write(shop / ".cursor/rules/general.mdc", "- Prefer small functions.\n")
    write(shop / "memory-bank/productContext.md", "- Shoppers are mostly on phones.\n")
    write(shop / "docs/adr/0001-go.md", "# Write it in Go\n## Context\nSpeed.\n## Decision\nGo it is.\n")
    for other in ("README.md", "docs/guide.md", "docs/adr/template.md", "node_modules/x/AGENTS.md"):
        write(shop / other, "- This line is no memory of the shop.\n")
    assert [text for project, text in imported(machine, shop) if project == "web-shop"] == [
        "Handlers must not log bodies.",
        "Never push to main.",
        "Prefer small functions.",
        "Shoppers are mostly on phones.",
        "Write it in Go: Go it is.",
    ]


def test_importing_twice_adds_nothing_and_an_edit_adds_only_itself(machine, shop):
    file = write(shop / "CLAUDE.md", "- Never push to main.\n- Carts live in Redis.\n")
    assert machine.json("import", file)["added"] == 2
    machine.dream()
    before = machine.curated()
    os.utime(file, (1e9, 1e9))
    again = machine.json("import", shop)
    assert (again["added"], again["known"], machine.dream()["run"]) == (0, 2, None)
    assert machine.curated() == before
    write(file, "- Prices are in cents.\n" + file.read_text())
    assert imported(machine, file) == [("web-shop", "Prices are in cents.")]


def test_forgotten_statement_stays_forgotten_when_imported_again(machine, shop):
    file = write(shop / "CLAUDE.md", "- Carts live in Redis.\n")
    machine.json("import", file)
    machine.dream()
    machine.json("forget", machine.entries()[0]["id"], "--purge")
    assert machine.json("import", file)["added"] == 0
    machine.dream()
    assert machine.texts() == []


def test_old_file_does_not_outdate_what_was_learned_since(machine, shop):
    machine.remember("The dev server listens on port 7200", project="web-shop")
    os.utime(write(shop / "CLAUDE.md", "- The dev server listens on port 7100\n"), (1e9, 1e9))
    machine.json("import", shop)
    machine.dream()
    assert machine.texts() == ["The dev server listens on port 7200"]


def test_index_is_followed_once_and_a_dead_link_is_named(machine, tmp_path):
    lines = (
        "[Carts](carts.md) — all about carts",
        "[Gone](tax.md) — Tax must be rounded up",
        "[Old](old.md) — ideas",
    )
    index = write(tmp_path / "notes/MEMORY.md", "# Memory Index\n" + "".join(f"- {line}\n" for line in lines))
    write(tmp_path / "notes/carts.md", "Carts live in Redis.\n\n- [Back](MEMORY.md)\n")
    result = machine.json("import", index, "--project", "shop")
    assert sorted(event["text"] for event in result["events"]) == [
        "Carts live in Redis.",
        "Tax must be rounded up",
    ]
    assert "tax.md, old.md" in result["warnings"][0]


def test_repository_cannot_pull_in_files_from_outside(machine, shop):
    diary = write(shop.parent / "diary.md", "My salary is a private matter.\n")
    write(shop / "docs/style.md", "Tabs are for Makefiles only.\n")
    write(shop / "CLAUDE.md", "@docs/style.md\n@../diary.md\n")
    (shop / "AGENTS.md").symlink_to(diary)
    assert imported(machine, shop) == [("web-shop", "Style: Tabs are for Makefiles only.")]


def test_runtime_folders_go_to_the_layers_that_they_are_about(machine, shop):
    user = Path.home()
    write(user / ".claude/CLAUDE.md", "- Always answer in English.\n")
    write(user / ".claude/plans/old.md", "- A plan is no memory.\n")
    write(claude_memory(shop) / "MEMORY.md", "- Carts live in Redis.\n")
    write(user / ".gemini/projects.json", json.dumps({"projects": {str(shop): "ws"}}))
    write(user / ".gemini/tmp/ws/memory/MEMORY.md", "- Prices are in cents.\n")
    write(shop / "GEMINI.md", "- Never push to main.\n")
    assert imported(machine, user / ".claude", "--dry-run") == [
        ("org", "Always answer in English."),
        ("web-shop", "Carts live in Redis."),
    ]
    assert [(source.path, source.project) for source in discover(machine.home)] == [
        (user / ".claude/CLAUDE.md", None),
        (claude_memory(shop), "web-shop"),
        (user / ".gemini/tmp/ws/memory", "web-shop"),
        (shop, "web-shop"),
    ]


def test_codex_task_groups_go_to_their_projects_without_their_logs(machine, shop):
    memories = Path.home() / ".codex/memories"
    write(
        memories / "MEMORY.md",
        f"# Task Group: Checkout\nscope: paying\napplies_to: cwd={shop}; reuse_rule=this checkout\n\n"
        "## Task 1: Fix rounding\n### keywords\n- rounding, cents\n"
        "## Reusable knowledge\n- Totals are rounded once. [Task 1]\n",
    )
    write(
        memories / "memory_summary.md",
        "## User preferences\n- Prefers short answers.\n## What's in Memory\n- An index line.\n",
    )
    write(memories / "rollout_summaries/one.md", "A long account of one session.\n")
    assert imported(machine, memories) == [
        ("org", "Prefers short answers."),
        ("web-shop", "Checkout: Totals are rounded once."),
    ]


def test_personal_rule_is_still_in_the_brief_after_the_dream(machine):
    machine.json("import", write(Path.home() / ".claude/CLAUDE.md", "- Always answer in English.\n"))
    machine.dream()
    assert "Always answer in English." in machine.run("brief", "--project", "shop").out


def test_bad_file_in_a_folder_is_named_and_the_rest_imports(machine, tmp_path):
    write(tmp_path / "notes/carts.md", "Carts live in Redis.\n")
    (tmp_path / "notes/photo.md").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    result = machine.json("import", tmp_path / "notes", "--org")
    assert result["added"] == 1
    assert "photo.md was skipped: it is not a text file" in result["warnings"][0]


def test_path_without_memory_is_refused_with_the_cause(machine, shop):
    for path, cause in (
        (shop / "no.md", "no file or folder"),
        (shop, "no memory files"),
        (machine.root, "part of the home"),
    ):
        result = machine.run("import", path)
        assert result.code == 2
        assert cause in result.err


def scopes(machine, *arguments):
    events = machine.json("import", *arguments, "--dry-run")["events"]
    return {event["ref"]: event.get("paths", []) for event in events}


def test_every_tools_files_are_found_with_their_path_and_scope(machine, shop):
    expected = {
        ".gemini/GEMINI.md": [],
        ".kiro/steering/tech.md": [],
        ".junie/guidelines.md": [],
        ".some-new-tool/rules/a.md": [],
        "CLAUDE.local.md": [],
        "build/AGENTS.md": ["build/**"],
        "a/b/c/d/e/f/g/CLAUDE.md": ["a/b/c/d/e/f/g/**"],
        "app/[id]/AGENTS.md": ["app/?id?/**"],
        "web/.claude/CLAUDE.md": ["web/**"],
    }
    for number, name in enumerate([*expected, "out/CLAUDE.md"]):
        write(shop / name, f"- Shelf {number} holds spare parts.\n")
    write(shop / ".gitignore", "out/\n.gemini/\nCLAUDE.local.md\n")
    write(shop / "web/.cursor/rules/css.mdc", "---\nglobs: *.css\n---\n- Colours are tokens.\n")
    write(shop / "api/CLAUDE.md", "@style.md\n")
    write(shop / "api/style.md", "- Handlers are short.\n")
    nested = {"web/.cursor/rules/css.mdc": ["web/**/*.css"], "api/style.md": ["api/**"]}
    assert scopes(machine, shop) == expected | nested


def test_what_looks_like_memory_and_is_not_read_is_named(machine, shop):
    write(shop / "CLAUDE.md", "- Carts live in Redis.\n")
    for name in ("vendor/lib/AGENTS.md", "docs/adr/template.md"):
        write(shop / name, "- This line is no memory of the shop.\n")
    result = machine.json("import", shop)
    assert result["added"] == 1
    assert {Path(item["path"]).name for item in result["passed_over"]} == {"vendor", "template.md"}


def test_ref_of_a_runtimes_file_holds_no_path_of_this_machine(machine, shop):
    write(Path.home() / ".claude/rules/tone.md", "- Always answer briefly.\n")
    write(claude_memory(shop) / "MEMORY.md", "- Carts live in Redis.\n")
    assert set(scopes(machine, Path.home() / ".claude")) == {
        "~/.claude/rules/tone.md",
        "~/.claude/memory/MEMORY.md",
    }


def test_folders_that_share_a_claude_memory_are_told_apart_or_named(machine, tmp_path):
    first, second = tmp_path / "клиент", tmp_path / "работа"
    for folder in (first, second):
        folder.mkdir()
        git(folder, "init", "--quiet")
    memory = write(claude_memory(first) / "MEMORY.md", "- The contract ends in March.\n").parent
    unsure = machine.json("import", memory)
    assert unsure["added"] == 0
    assert all(name in unsure["warnings"][0] for name in ("клиент", "работа", "--project"))
    write(memory.parent / "session.jsonl", json.dumps({"cwd": str(second)}))
    assert imported(machine, memory) == [("работа", "The contract ends in March.")]
