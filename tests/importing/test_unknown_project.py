"""While any project is private, a statement whose project is unknown stays local until a person answers."""

import re
from pathlib import Path

import pytest
from support import git
from sync.remotes import history

LINE = "Always spell Zanzibar in capitals."


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def codex_summary(diary):
    return write(Path.home() / ".codex/memories/memory_summary.md", f"## User preferences\n- {LINE}\n").parent


def codex_group(applies_to):
    text = f"# Task Group: Spelling\napplies_to: {applies_to}\n\n## Reusable knowledge\n- {LINE}\n"
    return write(Path.home() / ".codex/memories/MEMORY.md", text).parent


def codex_group_without_a_folder(diary):
    return codex_group("cwd=the writing checkout")


def codex_group_of_a_missing_folder(diary):
    return codex_group(f"cwd={diary.parent}/journal")


def gemini_memories(diary):
    return write(Path.home() / ".gemini/GEMINI.md", f"## Gemini Added Memories\n- {LINE}\n")


def claude_memory_of_a_missing_folder(diary):
    slug = re.sub(r"[^A-Za-z0-9]", "-", f"{diary.parent}/journal")
    return write(Path.home() / ".claude/projects" / slug / "memory/MEMORY.md", f"- {LINE}\n").parent


def personal_line_that_names_it(diary):
    return write(Path.home() / ".claude/CLAUDE.md", f"- In the diary: {LINE}\n")


def personal_link_into_it(diary):
    return write(Path.home() / ".claude/CLAUDE.md", f"@{write(diary / 'style.md', LINE)}\n")


def loose_notes(diary):
    return write(Path.home() / "Desktop/notes.md", f"- {LINE}\n")


@pytest.fixture
def diary(laptop):
    folder = Path.home() / "code/diary"
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    laptop.json("project", "private", "diary")
    return folder


def is_pushed(machine, remote):
    machine.dream()
    machine.sync()
    return "Zanzibar" in history(remote)


@pytest.mark.parametrize(
    "source",
    [
        codex_summary,
        codex_group_without_a_folder,
        codex_group_of_a_missing_folder,
        gemini_memories,
        claude_memory_of_a_missing_folder,
        personal_line_that_names_it,
        personal_link_into_it,
        loose_notes,
    ],
)
def test_it_waits_in_the_review_until_it_is_assigned(laptop, remote, diary, shop, monkeypatch, source):
    monkeypatch.chdir(shop)
    path = source(diary)
    for _ in range(2):
        result = laptop.json("import", path)
        assert (result["added"], len(result["unplaced"])) == (0, 1) and "--assign" in result["warnings"][0]
        assert not is_pushed(laptop, remote) and "journal" not in history(remote)
        assert [LINE in one["entries"][0]["text"] for one in laptop.json("review")] == [True]
    assert "Zanzibar" not in laptop.run("brief").out
    laptop.json("import", path, "--assign", "diary")
    assert not is_pushed(laptop, remote)
    assert [entry["project"] for entry in laptop.entries()] == ["diary"]
    assert laptop.json("import", path)["unplaced"] == [] and laptop.json("review") == []


@pytest.mark.parametrize("choice", ["accept", "reject"])
def test_the_review_decides_once(laptop, remote, diary, choice):
    path = codex_summary(diary)
    laptop.json("import", path)
    (question,) = laptop.json("review")
    assert "private project" in question["question"]
    laptop.json("answer", question["id"], choice)
    laptop.json("project", "share", "diary")
    laptop.json("import", path)
    assert is_pushed(laptop, remote) == (choice == "accept")
    assert (LINE in laptop.run("brief", "--project", "shop").out) == (choice == "accept")
    assert laptop.json("review") == []


def test_a_mistyped_project_is_refused(laptop, remote, diary):
    result = laptop.run("import", codex_summary(diary), "--assign", "dairy")
    assert result.code and 'no project "dairy"' in result.err and not is_pushed(laptop, remote)


def test_a_group_that_names_a_private_folder_among_others_goes_there(laptop, diary, shop):
    (event,) = laptop.json("import", codex_group(f"cwd={shop} and {diary}; reuse_rule=both"))["events"]
    assert event["project"] == "diary"


def test_statements_with_a_clear_project_are_not_held(laptop, diary, shop):
    write(shop / "CLAUDE.md", "- Prices are in cents.\n")
    assert laptop.json("import", shop)["added"] == 1
    assert laptop.json("import", write(Path.home() / ".claude/CLAUDE.md", f"- {LINE}\n"))["added"] == 1
    assert laptop.json("import", loose_notes(diary), "--project", "blog")["added"] == 1
