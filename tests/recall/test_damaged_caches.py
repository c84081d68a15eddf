"""A damaged cache changes no answer, on any surface, and the next dream replaces it."""

import json
import os
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from dreamfold.jobs.check.last_check import Checked, LastCheck, read_last_check, write_last_check
from dreamfold.memory import freshness, local_layout
from dreamfold.memory.index import vectors
from dreamfold.memory.index.store import Index, index_path
from dreamfold.memory.index.tables import read_table, write_table
from dreamfold.memory.matching.models.vector_cache import VectorCache, digest
from runtimes.agent import Agent
from runtimes.transcripts import Read
from runtimes.user import fill

PURE, WAITING = "Keep this module pure.", "The voucher service rounds discounts down."


def zeroed(data):
    third = len(data) // 3
    return data[:third] + bytes(third) + data[2 * third :]


DAMAGES = {
    "zeroed": zeroed,
    "truncated": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "other JSON": lambda data: b'{"views": 1, "a": [null]}',
    "one letter": lambda data: data.replace(b"o", b"0"),
}


def damage(path, change):
    """Change a file's bytes but not its modification time, as a failing disk does."""
    before = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", DAMAGES.values(), ids=DAMAGES)
@pytest.mark.parametrize("names", [["INDEX"], ["FORECAST", "QUIET", "IDLE"]], ids=["index", "others"])
def test_hooks_and_commands_answer_as_before(machine, tmp_path, names, change):
    agent = Agent(machine, tmp_path)
    machine.remember(PURE, "--path", "cart.py")
    fill(machine)
    machine.remember(WAITING, "--path", "voucher.py")
    time.sleep(0.05)  # A forecast made within a clock tick of a change is not used.
    agent.brief()  # Only the first brief of the day mentions unread entries.
    brief, texts = agent.brief(), machine.texts()
    for name in names:
        damage(machine.home.local / getattr(local_layout, name), change)

    assert WAITING in agent.take("claude", Read("voucher.py"), session="s2")
    assert PURE in agent.take("claude", Read("cart.py"), session="s2")
    assert agent.brief() == brief
    assert machine.texts() == texts
    assert PURE in json.dumps(machine.json("search", "module pure", "--project", "shop"))
    machine.remember("Invoices are numbered per year.")
    machine.dream()
    assert Index.open(machine.home, thorough=True).count("shop") == len(texts) + 1


def test_an_index_that_lost_a_table_is_rebuilt_by_an_otherwise_idle_dream(machine):
    machine.remember(PURE)
    machine.dream()
    with closing(sqlite3.connect(index_path(machine.home))) as db:
        db.execute("DROP TABLE entries")
    assert machine.texts() == [PURE]
    machine.dream()
    assert Index.open(machine.home).count("shop") == 1


@pytest.mark.parametrize("command", [["dream"], ["forget"]])
def test_damage_in_a_large_index_is_not_copied_to_the_next(machine, monkeypatch, command):
    monkeypatch.setattr(freshness, "_ALWAYS_VERIFIED_BYTES", 0)
    machine.remember(PURE)
    other = machine.remember(WAITING)
    machine.dream()
    damage(index_path(machine.home), lambda data: data.replace(b"module", b"nodule"))
    machine.json(*command, *([other] if command == ["forget"] else []))
    assert b"nodule" not in index_path(machine.home).read_bytes()
    assert PURE in machine.texts()


@pytest.fixture
def large_index(machine):
    """An index too large for readers to verify, whose pages after the first few are zeroed."""
    machine.remember(PURE, "--pin")
    machine.dream()
    path = index_path(machine.home)
    content = path.read_bytes()[: -freshness.TRAILER_BYTES]
    path.write_bytes(content.ljust(2 * freshness._ALWAYS_VERIFIED_BYTES, b"\0"))
    freshness.add_checksum(path)
    damage(path, lambda data: data[:4096] + bytes(len(content) - 4096) + data[len(content) :])


def test_a_command_that_fails_on_a_large_index_says_so_and_then_works(machine, large_index):
    assert "a cache was damaged" in machine.run("brief", "--project", "shop").err
    assert PURE in machine.run("brief", "--project", "shop").out


def test_a_hook_that_fails_on_a_large_index_works_the_next_time(machine, tmp_path, large_index):
    agent = Agent(machine, tmp_path)
    assert agent.hook("session-start", "claude") is None
    assert PURE in json.dumps(agent.hook("session-start", "claude"))


@pytest.mark.parametrize("change", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_record_of_the_last_check_is_not_used(machine, change):
    last = LastCheck("commit", results=(Checked("id", "holds", "", PURE),))
    write_last_check(machine.home, "shop", last)
    assert read_last_check(machine.home, "shop") == last
    damage(machine.home.local / local_layout.CHECKED / "shop.json", change)
    assert read_last_check(machine.home, "shop") == LastCheck()


def test_damaged_vectors_are_not_used_and_a_dream_deletes_them(machine):
    folder, key = machine.home.local / local_layout.VECTORS / "model", digest(PURE)
    cache = VectorCache(folder, 64)
    cache.put(key, np.ones(64, np.float32))
    cache.save()
    nearness = vectors.vectors_file(machine.home, vectors.ENTRIES)
    write_table(nearness, [("entry", b"1234")])
    machine.dream()
    assert key in VectorCache(folder, 64)
    assert read_table(nearness, ["entry"])

    [stored] = folder.iterdir()
    damage(stored, zeroed)
    damage(nearness, lambda data: data.replace(b"1234", bytes(4)))
    assert key not in VectorCache(folder, 64)
    assert not read_table(nearness, ["entry"])
    machine.dream()
    assert not stored.exists()
    assert not nearness.exists()
