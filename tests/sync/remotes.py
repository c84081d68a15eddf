"""What the tests of sync share: a look inside the remote, and a person's clone of it."""

import os

import pytest
from support import Machine, git

FACTS = "projects/shop/memory/project_facts.md"
DECISIONS = "projects/shop/memory/decision_log.md"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(isolated, monkeypatch):
    """Skip fsync for speed: it matters only in a power cut, which no test simulates."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setenv("GIT_TEST_FSYNC", "0")


def learn(machine, *texts, **options):
    """Record and dream, and return the last statement's entry."""
    for text in texts:
        event = machine.remember(text, **options)
    machine.dream()
    return event[:8]


def settle(*machines):
    """Sync until every machine has everything, and check that their files are then identical."""
    for machine in (*machines, *machines[:-1]):
        machine.sync()
    for machine in machines[1:]:
        assert machine.curated() == machines[0].curated()


def replace(machine, file, old, new):
    assert old in machine.read(file)
    machine.write(file, machine.read(file).replace(old, new))


def delete_line(machine, file, word):
    lines = machine.read(file).splitlines(keepends=True)
    assert any(word in line for line in lines)
    machine.write(file, "".join(line for line in lines if word not in line))


def head(remote):
    return git(remote, "for-each-ref")


def paths(remote):
    return git(remote, "ls-tree", "-r", "--name-only", "HEAD").splitlines()


def history(repository):
    """The content of every commit in the remote."""
    return git(repository, "log", "--all", "--patch", "--text")


def files_holding(folder, word):
    found = (path for path in folder.rglob("*") if path.is_file())
    return [str(path) for path in found if word.lower().encode() in path.read_bytes().lower()]


class Clone(Machine):
    """The remote's files as a person edits them, on the git host or in a clone."""

    def __init__(self, remote):
        git(remote.parent, "clone", "--quiet", remote, "clone")
        super().__init__(remote.parent / "clone")

    def push(self):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--quiet", "--message", "Edit by hand")
        git(self.root, "push", "--quiet", "origin", "HEAD")
