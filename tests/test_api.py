"""The Python API does what the commands do."""

import re
from pathlib import Path

import pytest
from dreamfold import api
from dreamfold.frontends import api as first_name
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


@pytest.mark.parametrize("agent", ["codex", "copilot"])
def test_an_agents_program_cannot_answer_for_a_person(memory, machine, agent):
    machine.write("projects/shop/memory/project_facts.md", "- The dev server listens on port 7100\n")
    memory.remember("The dev server listens on port 7200")
    memory.dream()
    with pytest.raises(InputError, match="person"):
        Memory(machine.root, agent=agent).answer(memory.review()[0]["id"], "update")


def test_both_names_offer_the_same_and_the_manual_lists_it():
    assert all(getattr(api, name) is getattr(first_name, name) for name in api.__all__)
    methods = [f"{name}(" for name in vars(Memory) if not name.startswith("_")]
    assert [name for name in (*api.__all__, *methods) if f"`{name}" not in GUIDE.read_text()] == []


def test_results_have_the_keys_of_their_types(memory, machine):
    event = memory.remember("To deploy:", steps="1. Push.", paths=["ops/**"], cues=["ship"], pin=True)
    results = {api.Recorded: event, api.Dreamed: memory.dream(), api.Synced: memory.sync()}
    results |= {api.Entry: memory.entries()[0], api.Explained: memory.why(event["id"])}
    results |= {api.Corrected: memory.forget(event["id"])}
    for kind, result in results.items():
        assert kind.__required_keys__ <= result.keys() <= kind.__annotations__.keys(), kind


def test_brief_and_recall_know_their_session(machine, monkeypatch):
    machine.remember("Never bump versions by hand.", cue="put out a release")
    monkeypatch.setenv("DREAMFOLD_SESSION", "first")
    memory = Memory(machine.root, project="shop")
    assert "--session first" in memory.brief()
    assert memory.recall("put out a release today") == []
    monkeypatch.setenv("DREAMFOLD_SESSION", "second")
    assert [entry["text"] for entry in memory.recall("put out a release today")] == [
        "Never bump versions by hand."
    ]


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


def test_hints_and_warnings_are_plain_strings(memory, machine):
    with pytest.raises(InputError) as raised:
        memory.answer("00000000", "same")
    memory.remember("Backups run nightly.")
    memory.dream()
    machine.write("projects/shop/memory/project_facts.md", "")
    assert {type(text) for text in (raised.value.hint, *memory.dream()["warnings"])} == {str}
