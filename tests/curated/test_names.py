"""File names: conflict copies are ignored, case does not matter, and a name with a secret is rejected."""

import builtins
import io
import os

import pytest
from dreamfold.memory.curated.capture import Edit, capture
from dreamfold.memory.ledger.records import Add
from durability.documents import NOW, Memory
from support import git

FOLDER = "projects/shop/memory"
FACTS, DEPLOY = f"{FOLDER}/project_facts.md", f"{FOLDER}/deploy.md"
NOTES = "# Deploy\n\n- Deploys go through staging.\n- Rollbacks take a minute.\n"


def on_remote(remote):
    return [
        file
        for file in git(
            remote, "ls-tree", "-r", "--name-only", git(remote, "rev-parse", "--branches").strip()
        ).splitlines()
        if FOLDER in file
    ]


@pytest.mark.parametrize(
    "name",
    [
        "project_facts 2.md",
        "project_facts (1).md",
        "project_facts copy.md",
        "project_facts (Ada's conflicted copy 2026-11-02).md",
        "project_facts (In Konflikt stehende Kopie von Ada 2026-11-02).md",
        "project_facts.sync-conflict-20261102-093000-ABCDEFG.md",
        "project_facts-Adas-MacBook.md",
    ],
)
def test_a_conflict_copy_revives_nothing_and_can_be_moved_out(laptop, remote, name):
    for text in ("Billing reads from Redis.", "The office is in Lyon."):
        laptop.remember(text)
    laptop.dream()
    copy, content = f"{FOLDER}/{name}", laptop.read(FACTS)
    laptop.json("forget", next(entry["id"] for entry in laptop.entries() if "Redis" in entry["text"]))
    for file in (copy, f".dreamfold/seen/{copy}")[: 1 if "MacBook" in name else 2]:
        laptop.write(file, content)
    assert "Redis" not in laptop.run("brief", "--project", "shop").out
    laptop.sync()
    assert (laptop.texts(), on_remote(remote)) == (["The office is in Lyon."], [FACTS])
    assert (laptop.home.conflict_copies(), laptop.read(copy)) == ({copy: FACTS}, content)
    (laptop.root / copy).unlink()
    laptop.sync()
    assert not (laptop.root / copy).exists() and laptop.json("review") == []


def test_a_numbered_name_with_its_own_content_is_memory(machine):
    machine.write(DEPLOY, NOTES)
    machine.write(
        f"{FOLDER}/deploy 2.md", "# Deploy\n\n- The second region is us-east.\n- It has no cache.\n"
    )
    machine.write(f"{FOLDER}/merge (conflict handling).md", "- Rebase first.\n")
    machine.write(f"{FOLDER}/deploy 3.md", NOTES + "- An outdated line.\n")
    machine.dream()
    assert len(machine.texts()) == 5


def test_what_format_1_took_from_a_conflict_copy_moves_to_the_original_and_is_asked_about():
    memory, copy = Memory(), f"{FOLDER}/project_facts 2.md"
    memory.commit([Add("aaaaaaaa", copy, "fact", "Use make.", NOW, raw="- Use make.", by_hand=True)])
    memory.commit(capture(memory.state, {copy: Edit(b"- Use make.\n", None, NOW)}).records)
    assert [entry.file for entry in memory.standing()] == [FACTS]
    assert [question.type for question in memory.state.open_questions()] == ["loss"]


@pytest.fixture(params=["folds case", "tells case apart"])
def disk(request, monkeypatch, tmp_path):
    """As on a Mac, a markdown file is found under any case of its name, and keeps the case that it has."""
    if request.param != "folds case":
        return

    def on_disk(path):
        if isinstance(path, int) or not str(path).endswith(".md") or not str(path).startswith(str(tmp_path)):
            return path
        folder, name = os.path.split(path)
        names = os.listdir(folder) if os.path.isdir(folder) else []
        return os.path.join(folder, next((one for one in names if one.lower() == name.lower()), name))

    def folding(call, paths):
        return lambda *given, **named: call(*map(on_disk, given[:paths]), *given[paths:], **named)

    for name in ("stat", "lstat", "open", "unlink", "utime", "replace", "link"):
        monkeypatch.setattr(os, name, folding(getattr(os, name), 2 if name in ("replace", "link") else 1))
    for module in (builtins, io):
        monkeypatch.setattr(module, "open", folding(module.open, 1))


def settle(*machines):
    for machine in machines * 2:
        machine.sync()
    assert machines[0].curated() == machines[1].curated()


def test_a_rename_of_case_doubles_nothing(disk, laptop, mini, remote):
    laptop.write(DEPLOY, NOTES)
    settle(laptop, mini)
    os.rename(laptop.root / DEPLOY, laptop.root / FOLDER / "Deploy.md")
    laptop.write(f"{FOLDER}/Deploy.md", NOTES + "- Fridays are quiet.\n")
    settle(laptop, mini)
    mini.write(DEPLOY, mini.read(DEPLOY).replace("a minute", "an hour"))
    settle(mini, laptop)
    assert (len(mini.texts()), on_remote(remote), mini.json("review")) == (3, [DEPLOY], [])
    assert os.listdir(laptop.root / FOLDER) == ["Deploy.md"]
    assert "an hour" in laptop.read(f"{FOLDER}/Deploy.md")


def test_new_rules_reach_a_hand_made_file_with_a_capital(disk, machine):
    machine.write(f"{FOLDER}/Rules.md", "- Squash every merge.\n")
    machine.remember("Never deploy on a Friday.", kind="rule")
    machine.dream()
    assert [entry["kind"] for entry in machine.entries()] == ["rule", "rule"]
    assert os.listdir(machine.root / FOLDER) == ["Rules.md"]
    assert "Friday" in machine.read(f"{FOLDER}/Rules.md")


def test_two_machines_that_spell_a_new_file_differently_end_with_one(disk, laptop, mini, remote):
    laptop.write(DEPLOY, NOTES)
    mini.write(f"{FOLDER}/Deploy.md", "# Deploy\n\n<!-- Ask Ada. -->\n\n- Fridays are quiet.\n")
    settle(laptop, mini)
    assert (len(laptop.texts()), len(on_remote(remote)), mini.json("review")) == (3, 1, [])
    assert "Ask Ada" in laptop.read(DEPLOY) and "Fridays" in laptop.read(DEPLOY)


def test_two_spellings_on_one_disk_become_one_file(machine):
    machine.write(DEPLOY, NOTES)
    machine.dream()
    machine.write(f"{FOLDER}/Deploy.md", NOTES + "- Fridays are quiet.\n")
    machine.dream()
    assert (len(machine.texts()), len(os.listdir(machine.root / FOLDER))) == (3, 1)
    assert "Fridays" in machine.read(DEPLOY)


TOKEN = "ghp_" + "aB3dE6gH9" * 4


@pytest.mark.parametrize(
    ("file", "added"),
    [
        (f"{FOLDER}/{TOKEN}.md", "- Use make.\n"),
        (f"projects/{TOKEN}/memory/rules.md", "- Use make.\n"),
        (DEPLOY, "  Summer2026!\n"),
    ],
    ids=["file", "project", "next line"],
)
def test_a_secret_in_a_name_or_on_the_next_line_stays_here(laptop, remote, file, added):
    laptop.write(DEPLOY, start := NOTES + "- The staging password is\n")
    laptop.sync()
    laptop.write(file, (start if file == DEPLOY else "") + added)
    result = laptop.run("sync")
    assert (result.code, "a secret" in result.err) == (1, True)
    pushed = git(remote, "log", "--patch", "--all").lower()
    assert TOKEN.lower() not in pushed and "summer2026" not in pushed


def test_a_folder_of_code_called_projects_is_no_home(machine, tmp_path):
    (tmp_path / "user/projects/shop/events").mkdir(parents=True)
    result = type(machine)(tmp_path / "user").run("remember", "Use make.", "--project", "shop")
    assert (result.code, "there is no home" in result.err) == (1, True)
