"""A home of each released format opens whole. Each folder is as that release wrote it: never edit one."""

import json
import shutil
from pathlib import Path

import pytest
from support import Machine

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    machine = Machine(shutil.copytree(request.param / "home", tmp_path / "home"))
    return machine, json.loads((request.param / "expected.json").read_text())


def test_every_entry_and_question_is_there(stored):
    machine, expected = stored
    entries = {entry["id"]: entry for entry in machine.entries("--all")}
    assert len(entries) == len(expected["entries"])
    for entry in expected["entries"]:
        assert entries[entry["id"]].items() >= entry.items()
    assert [question["id"] for question in machine.json("review")] == expected["review"]


def test_it_dreams_and_syncs_on_with_its_files_unchanged(stored, mini, remote):
    machine, _ = stored
    before = machine.curated()
    machine.init("--remote", remote)
    assert machine.curated() == before
    assert machine.dream()["added"] == 1
    machine.sync()
    mini.sync()
    assert mini.entries() == [entry for entry in machine.entries() if entry["project"] != "diary"]
