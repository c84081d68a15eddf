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


def test_a_rejected_statement_is_not_assigned_on_any_machine(laptop, mini, remote, diary):
    path = codex_summary(diary)
    laptop.json("import", path)
    laptop.json("answer", laptop.json("review")[0]["id"], "reject")
    for machine in (laptop, mini):
        machine.sync()
        assert len(machine.json("import", path, "--assign", "org")["forgotten"]) == 1
        assert not is_pushed(machine, remote)


@pytest.mark.parametrize(
    "folders",
    [
        "{shop}, ~/code/diary",
        "{shop} or {diary}",
        "{diary} or {shop}",
        "{shop}; cwd={diary}",
        "{shop} and the diary repo",
        "`{shop}` (also diary)",
        "{shop}/gone plus diary",
    ],
)
def test_a_group_that_names_a_second_project_is_not_shared(laptop, remote, diary, shop, folders):
    path = codex_group(f"cwd={folders.format(shop=shop, diary=diary)}; reuse_rule=both")
    result = laptop.json("import", path)
    assert result["added"] + len(result["unplaced"]) == 1 and not is_pushed(laptop, remote)


@pytest.mark.parametrize("folders", ["`{0}`", "{0} and {0}/api; reuse_rule=x", "{0}, reuse_rule=a, b"])
def test_a_group_that_names_one_project_goes_there(laptop, diary, shop, folders):
    (shop / "api").mkdir()
    (event,) = laptop.json("import", codex_group("cwd=" + folders.format(shop)))["events"]
    assert event["project"] == "web-shop"


@pytest.mark.parametrize("is_private_first", [True, False])
@pytest.mark.parametrize("layer", [("--org",), ("--project", "blog")])
def test_an_agent_cannot_import_out_of_a_private_project(
    laptop, remote, shop, monkeypatch, layer, is_private_first
):
    if is_private_first:
        laptop.json("project", "private", "web-shop")
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        result = laptop.json("import", write(shop / "docs/notes.md", f"- {LINE}\n"), *layer)
    assert ("is private" in str(result["warnings"])) == is_private_first
    laptop.dream()
    laptop.json("project", "private", "web-shop")
    assert not is_pushed(laptop, remote) and "web-shop" not in history(remote)
    assert [entry["project"] for entry in laptop.entries()] == ["web-shop"]


def test_an_import_for_the_org_leaves_a_private_project_only_by_the_review(laptop, remote, diary):
    laptop.json("import", write(diary / "notes.md", f"- {LINE}\n"), "--org")
    assert not is_pushed(laptop, remote)
    laptop.json("answer", laptop.json("review")[0]["id"], "accept")
    assert is_pushed(laptop, remote) and "diary" not in history(remote)


def test_a_person_can_name_a_shared_project_and_is_warned(laptop, remote, diary):
    result = laptop.json("import", write(diary / "notes.md", f"- {LINE}\n"), "--project", "blog")
    assert "is synced" in result["warnings"][0]
    assert is_pushed(laptop, remote) and "diary" not in history(remote)


@pytest.mark.parametrize("is_filed", [True, False], ids=["filed", "pending"])
def test_it_stays_local_if_a_project_becomes_private_before_the_push(laptop, remote, is_filed):
    laptop.json("import", codex_summary(None))
    if is_filed:
        laptop.dream()
    laptop.json("project", "private", "diary")
    assert not is_pushed(laptop, remote)
    laptop.dream()
    (question,) = laptop.json("review")
    laptop.json("answer", question["id"], "accept")
    assert is_pushed(laptop, remote)


def test_a_pending_statement_is_held_once_a_project_becomes_private(laptop):
    path = codex_summary(None)
    laptop.json("import", path)
    assert "project is unknown" in laptop.run("project", "private", "diary").err
    assert "Zanzibar" not in laptop.run("brief", "--project", "shop").out
    assert len(laptop.json("import", path)["unplaced"]) == len(laptop.json("review")) == 1
