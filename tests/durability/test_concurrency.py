"""Recorders, a dream, an editor and other machines all at once lose nothing."""

import os
import subprocess
import threading
import time
from itertools import count
from pathlib import Path

import pytest
from dreamfold.jobs.change import Change
from support import DREAMFOLD, Machine, git
from sync.remotes import FACTS, history, learn, settle

REDIS, PDF = "Billing reads from Redis.", "Invoices are stored as PDF files."


def start(machine, *arguments):
    command = [DREAMFOLD, "--home", machine.root, *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(processes):
    for process in processes:
        said = process.communicate()[1]
        assert process.returncode == 0, said


def test_twenty_recorders_a_dream_and_an_editor(machine):
    learn(machine, REDIS)
    recorded = [f"The queue of Service{letter * 3} is drained nightly." for letter in "ABCDEFGHIJKLMNOPQRST"]
    recorders = [start(machine, "remember", text, "--project", "shop") for text in recorded]
    dreamer, typed, done = start(machine, "dream"), [], threading.Event()

    def type_lines():
        for number in count():
            typed.append(f"Checked by hand, item {number}.")
            with open(machine.root / FACTS, "a") as file:
                file.write(f"- {typed[-1]}\n")
            if done.wait(0.05):
                return

    editor = threading.Thread(target=type_lines)
    editor.start()
    try:
        while any(recorder.poll() is None for recorder in recorders):
            machine.dream()
        finish([*recorders, dreamer])
    finally:
        done.set()
        editor.join()
    machine.dream()
    assert machine.texts() == sorted([REDIS, *recorded, *typed])
    assert all(machine.read(FACTS).count(text) == 1 for text in recorded + typed)


@pytest.mark.parametrize("moment", ["before our write", "during our rename", "after our write"])
@pytest.mark.parametrize("job", ["dream", "sync"])
def test_a_save_in_the_middle_of_a_run_loses_neither_side(laptop, mini, monkeypatch, job, moment):
    learn(laptop, REDIS)
    settle(laptop, mini)
    if job == "dream":
        laptop.remember(PDF)
    else:
        learn(mini, PDF)
        mini.sync()
    path, rename, index = laptop.root / FACTS, os.replace, Change.index
    unsaved = [path.read_text() + "- Use make.\n"]

    def save():
        if unsaved:
            path.write_text(unsaved.pop())

    def rename_and_save(source, target):
        if (moment == "before our write" and "ledger" in Path(target).parts) or (
            moment == "during our rename" and target == path
        ):
            save()
        rename(source, target)

    def index_and_save(*arguments, **options):
        if PDF in path.read_text():
            save()
        index(*arguments, **options)

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", rename_and_save)
        patched.setattr(Change, "index", index_and_save)
        laptop.json(job)
    assert not unsaved
    settle(laptop, mini)
    assert mini.texts() == [REDIS, PDF, "Use make."]
    assert all(mini.read(FACTS).count(text) == 1 for text in mini.texts())


def test_a_file_caught_in_the_middle_of_a_save_is_not_a_loss(machine, monkeypatch):
    learn(machine, REDIS)
    text = machine.read(FACTS) + "- Use make.\n"
    machine.write(FACTS, "")
    monkeypatch.setattr(time, "sleep", lambda seconds: machine.write(FACTS, text))
    machine.dream()
    assert (machine.read(FACTS), machine.json("review")) == (text, [])


def test_syncs_that_race_all_get_through(tmp_path, remote):
    machines = [Machine(tmp_path / name).init("--remote", remote) for name in ("ada", "bob", "cy")]
    texts = [REDIS, PDF, "Search runs on its own host."]
    for machine, text in zip(machines, texts, strict=True):
        learn(machine, text)
    finish([start(machine, "sync") for machine in (*machines, machines[0])])
    for machine in machines:
        machine.sync()
        assert machine.texts() == texts
        assert machine.curated() == machines[0].curated()


def test_a_sync_waits_for_the_git_command_that_a_killed_one_left_running(laptop, remote, tmp_path):
    learn(laptop, REDIS)
    hook = remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\necho began >> '{tmp_path}/pushes'\nsleep 0.5\n")
    hook.chmod(0o755)
    with start(laptop, "sync") as killed:
        while not (tmp_path / "pushes").exists():
            assert killed.poll() is None
            time.sleep(0.01)
        killed.kill()
    laptop.sync()
    assert git(remote, "rev-list", "--all", "--count") == "1\n"
    assert REDIS in history(remote)


def test_lines_that_a_stale_editor_dropped_are_put_back(machine):
    learn(machine, REDIS)
    loaded = machine.read(FACTS)
    learn(machine, PDF)
    machine.write(FACTS, loaded + "- Use make.\n")
    machine.dream()
    assert machine.texts() == [REDIS, PDF, "Use make."]
