"""The Python API does what the commands do."""

import re
from pathlib import Path

import pytest
from dreamfold.frontends.api import DreamfoldError, InputError, Memory

GUIDE = Path(__file__).parent.parent / "docs" / "api.md"


@pytest.fixture
def memory(machine):
    return Memory(machine.root, project="shop", agent="script")


def test_example_in_the_manual_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1], {})
    assert "port 7200" in capsys.readouterr().out


def test_results_are_those_of_the_commands(memory, machine):
    event = memory.remember("Carts live in Redis.", kind="decision", why="Speed.")
    memory.wrap_up(["Prices are in cents.", {"text": "The office is in Lyon.", "org": True}])
    assert memory.dream()["added"] == 3
    assert memory.search("carts") == machine.json("search", "carts", "--project", "shop")
    assert memory.entries() == machine.entries()
    assert memory.why(event["id"]) == machine.json("why", event["id"])
    assert memory.why(event["id"])["agents"] == ["script"]
    assert "The office is in Lyon." in memory.brief("find the office")


def test_statement_can_replace_an_entry_and_be_forgotten(memory):
    memory.remember("Carts live in Redis.")
    memory.dream()
    event = memory.remember("Carts moved out of Redis, to a table.")
    memory.relate(event["id"], "update", event["similar"][0]["id"])
    memory.dream()
    memory.forget(event["id"])
    assert sorted(entry["status"] for entry in memory.entries(inactive=True)) == ["forgotten", "replaced"]


def test_imported_file_reaches_another_machine(laptop, mini, tmp_path):
    (tmp_path / "AGENTS.md").write_text("- Never push to main.\n")
    here, there = (Memory(machine.root, project="shop") for machine in (laptop, mini))
    assert here.import_path(tmp_path / "AGENTS.md") == 1
    here.dream()
    here.sync()
    there.sync()
    assert [entry["text"] for entry in there.entries()] == ["Never push to main."]


def test_question_can_be_answered(memory, machine):
    machine.write("projects/shop/memory/project_facts.md", "- The dev server listens on port 7100\n")
    memory.dream()
    memory.remember("The dev server listens on port 7200")
    memory.dream()
    memory.answer(memory.review()[0]["id"], "update")
    assert machine.texts() == ["The dev server listens on port 7200"]


def test_failures_are_our_errors_and_warnings_are_logged(memory, machine, tmp_path, caplog):
    with pytest.raises(InputError, match="empty"):
        memory.remember(" ")
    with pytest.raises(InputError, match="list"):
        memory.wrap_up("Carts live in Redis.")
    with pytest.raises(DreamfoldError, match="no home"):
        Memory(tmp_path / "nowhere").search("carts")
    memory.remember("Carts live in Redis.")
    Memory(machine.root, project="shpo").search("carts")
    assert 'did you mean "shop"' in caplog.text
