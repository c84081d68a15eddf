"""Caches are ignored once their inputs or their layout have changed."""

import os
import subprocess
import sys
import time

import pytest
from dreamfold.jobs.dream import idle, steps
from dreamfold.memory import clock, freshness

BACKUPS, ASSETS = "Backups run nightly.", "Assets live in S3."

READ_WITH_A_NEW_FIELD = """
import sqlite3
import sys
from pathlib import Path
from dreamfold.memory.home import Home
from dreamfold.memory.index import view

if sys.argv[2]:
    getattr(view, sys.argv[2])._fields += ("added",)
from dreamfold.memory.index.forecast import read_forecast
from dreamfold.memory.index.store import Index

home = Home(Path(sys.argv[1]))
index = Index(sqlite3.connect(home.local / "index.sqlite"))
print(bool(Index.open(home)), bool(read_forecast(home, index)))
"""


@pytest.mark.parametrize("changed", ["", "View", "Doubt", "Attributes"])
def test_a_new_field_invalidates_the_index_and_the_forecast(machine, changed):
    machine.remember(BACKUPS)
    machine.dream()
    time.sleep(0.05)  # A forecast made within a clock tick of a change is not used.
    machine.json("brief", "--project", "shop", "--session", "s")
    command = [sys.executable, "-c", READ_WITH_A_NEW_FIELD, machine.root, changed]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == ("False False\n" if changed else "True True\n")


def test_file_times_are_unknown_within_a_clock_tick_of_a_change(tmp_path, monkeypatch):
    (tmp_path / "notes.md").touch()
    monkeypatch.setattr(time, "time_ns", lambda: (tmp_path / "notes.md").stat().st_ctime_ns)
    assert freshness.file_times(str(tmp_path), ["notes.md"]) == ""
    assert not freshness.are_unchanged(str(tmp_path), "")


@pytest.mark.parametrize("changed", ["notes.md", "missing.md"])
def test_file_times_show_an_edit_that_keeps_size_and_date_and_a_new_file(tmp_path, changed):
    root, paths = str(tmp_path), ["notes.md", str(tmp_path / "missing.md")]
    (tmp_path / "notes.md").write_text("old")
    os.utime(tmp_path / "notes.md", (0, 0))
    times = freshness.file_times(root, paths, wait=True)
    assert freshness.are_unchanged(root, times)
    (tmp_path / changed).write_text("new")
    os.utime(tmp_path / changed, (0, 0))
    assert not freshness.are_unchanged(root, times)


def test_the_dream_right_after_a_real_one_is_idle(machine):
    machine.remember(BACKUPS)
    machine.dream()
    assert idle.is_idle(machine.home, clock.now())


def test_an_edit_at_the_end_of_a_dream_is_left_for_the_next(machine, monkeypatch):
    def edit_then_note(change, **options):
        machine.write("org-memory/notes.md", f"- {ASSETS}\n")
        idle.note_idle(change, **options)

    monkeypatch.setattr(steps, "note_idle", edit_then_note)
    machine.remember(BACKUPS)
    machine.dream()
    assert not idle.is_idle(machine.home, clock.now())
