"""A home of each released format opens whole. Each folder is as that release wrote it: never edit one."""

import json
import shutil
from pathlib import Path

import pytest
from support import Machine, git

STORED = Path(__file__).parent
SYNCED = STORED / "format-1-synced"


def opened(folder, tmp_path):
    machine = Machine(shutil.copytree(folder / "home", tmp_path / "home"))
    return machine, json.loads((folder / "expected.json").read_text())


@pytest.fixture(params=sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return opened(request.param, tmp_path)


@pytest.fixture
def stored_remote(tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", "--branch=main", SYNCED / "remote.bundle", "stored.git")
    return tmp_path / "stored.git"


def test_every_entry_and_question_is_there(stored):
    machine, expected = stored
    entries = {entry["id"]: entry for entry in machine.entries("--all")}
    assert len(entries) == len(expected["entries"])
    for entry in expected["entries"]:
        assert entries[entry["id"]].items() >= entry.items()
    assert [question["id"] for question in machine.json("review")] == expected["review"]


def test_it_dreams_and_syncs_on_with_its_files_unchanged(stored, mini, remote):
    machine, expected = stored
    before = machine.curated()
    machine.init("--remote", remote)
    assert machine.curated() == before
    assert machine.dream()["added"] == sum(entry["status"] == "pending" for entry in expected["entries"])
    machine.sync()
    mini.sync()
    assert mini.entries() == [entry for entry in machine.entries() if entry["project"] != "diary"]


def test_a_hook_line_of_that_release_briefs_from_its_index(tmp_path):
    machine, _ = opened(SYNCED, tmp_path)
    (tmp_path / "shop").mkdir()
    payload = json.dumps({"session_id": "s9", "cwd": str(tmp_path / "shop")})
    told = machine.process("hook", "session-start", "--runtime", "claude", stdin=payload)
    for text in ("Never deploy on a Friday.", "port 7200", "Backups run nightly.", "Celery with Redis"):
        assert text in told
    assert "7100" not in told and "Jobs run on Celery" not in told


def test_a_new_machine_joins_the_stored_remote(tmp_path, stored_remote):
    expected = json.loads((SYNCED / "expected.json").read_text())
    joined = Machine(tmp_path / "new").init("--remote", stored_remote)
    shared = [one for one in expected["entries"] if one["project"] != "diary" and one["status"] != "pending"]
    assert {(one["id"], one["text"], one["status"]) for one in joined.entries("--all")} == {
        (one["id"], one["text"], one["status"]) for one in shared
    }
    assert joined.sync()["pushed"] == 0


def test_the_stored_home_has_nothing_to_tell_its_remote(tmp_path, stored_remote):
    machine, _ = opened(SYNCED, tmp_path)
    before = git(stored_remote, "rev-parse", "main")
    machine.init("--remote", stored_remote).sync()
    assert git(stored_remote, "rev-parse", "main") == before
