"""What a later version adds to the ledger is read, kept and synced, or asks for an upgrade."""

import json

import pytest

FIELD = {"mood": {"note": "said with a sigh"}}


def from_the_future(machine, entry, **header):
    """Add a run with a field and a record that this version does not know."""
    lines = [
        {"format": 2, "run": "90-abc", "command": "dream", "at": "2026-01-01T00:00:00.000000Z", **header},
        {"op": "reword", "id": entry, "text": "Backups run hourly.", "was": "", **FIELD},
        {"op": "annotate", "id": entry, "words": "hourly at last"},
    ]
    machine.write("ledger/2026-01/000090-abc.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines))
    return lines


def stored_lines(machine):
    return [
        json.loads(line) for path in machine.root.rglob("000090-*") for line in path.read_text().splitlines()
    ]


@pytest.fixture
def entry(laptop):
    laptop.remember("Backups run nightly.")
    laptop.dream()
    return laptop.entries()[0]["id"]


def test_unknown_fields_and_records_are_read_kept_and_synced(laptop, mini, entry):
    lines = from_the_future(laptop, entry, weather="fair")
    laptop.sync()
    mini.sync()
    assert mini.texts() == ["Backups run hourly."]
    assert stored_lines(mini) == lines


def test_they_survive_a_rewrite_and_share_their_entrys_privacy(laptop, mini, entry):
    lines = from_the_future(laptop, entry, weather="fair")
    laptop.json("project", "private", "shop")
    laptop.sync()
    mini.sync()
    assert (stored_lines(laptop), stored_lines(mini)) == (lines, [])


def test_a_purge_erases_them_with_their_entry(laptop, entry):
    from_the_future(laptop, entry)
    laptop.json("forget", entry, "--purge")
    assert stored_lines(laptop) and not any(word in str(stored_lines(laptop)) for word in ("sigh", "hourly"))


def test_a_run_that_needs_an_unknown_feature_asks_for_an_upgrade(laptop, entry):
    from_the_future(laptop, entry, needs=["telepathy"])
    result = laptop.run("dream")
    assert result.code == 1 and "telepathy" in result.err and "upgrade" in result.err
