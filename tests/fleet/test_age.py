"""A fleet with a long history: its cost, its pruning, and data stored by the released version."""

import base64
import fcntl
import json
import os
from pathlib import Path

import pytest
import redis
from dreamfold.fleet import fleet, inbox
from dreamfold.fleet.storage.file_store import FileStore
from dreamfold.fleet.storage.redis_store import RedisStore


def spy(monkeypatch, method):
    """The arguments of every call of a method, on either store."""
    calls = []

    def noting(real):
        return lambda store, *arguments: calls.append(arguments) or real(store, *arguments)

    for store in (FileStore, RedisStore):
        monkeypatch.setattr(store, method, noting(getattr(store, method)))
    return calls


def make_a_past(crew):
    crew.do("codex", "review request", "--to", "claude", "--summary", "Old")
    crew.do("claude", "review lgtm")
    crew.do("codex", "ack", crew.do("codex", "inbox")[0]["id"])
    crew.do("codex", "task cancel", crew.do("codex", "task submit", "Old")["id"])


def test_everyday_commands_read_nothing_that_has_ended(crew, monkeypatch):
    make_a_past(crew)
    letters, records = spy(monkeypatch, "letters"), spy(monkeypatch, "read")
    crew.do("codex", "review request", "--to", "claude", "--summary", "New")
    inbox.check(crew.fleet("claude", hours_later=1))
    crew.do("claude", "review lgtm")
    assert crew.json("fleet", "status")[0]["tasks"]["canceled"] == 1
    assert {folder for _, folder, *_ in letters} == {"inbox", "directed", "dead_letter"}
    assert records and not [folder for folder, _ in records if "ended" in folder]


def test_idle_wait_does_not_keep_reading_its_inbox(files, monkeypatch):
    files.do("claude", "inbox")
    pauses = spy(monkeypatch, "pause")
    assert inbox.wait(files.fleet("claude"), 1) == []
    assert len(pauses) <= 2


def test_settled_mail_is_pruned_only_by_the_setting(crew):
    make_a_past(crew)
    crew.send("codex", "claude", "Still waiting")
    crew.sweep(24 * 40)
    assert len(crew.do("codex", "inbox", "--sent")) == 2
    crew.home.configure(fleet_keep_days=30)
    assert crew.sweep(24 * 20) == []
    assert "deleted 5 handled messages" in crew.sweep(24 * 40)[-1]
    assert crew.do("codex", "inbox", "--sent") == crew.do("codex", "review list", "--all") == []
    assert crew.subjects("claude") == ["Still waiting"]


def test_pruning_spares_what_is_marked_to_be_retained(files):
    make_a_past(files)
    [kept] = files.root.glob("projects/shop/agents/claude/outbox/*.yaml")
    Path(f"{kept}.retain").touch()
    files.home.configure(fleet_keep_days=1)
    files.sweep(48)
    assert list(files.root.glob("projects/shop/agents/**/*.yaml")) == [kept]


def test_sent_message_and_its_folder_are_flushed(files, monkeypatch):
    flushed = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    files.send("codex", "claude")
    [letter] = files.root.glob("projects/shop/agents/claude/inbox/*.yaml")
    assert {letter.stat().st_ino, letter.parent.stat().st_ino} <= flushed


def test_held_lock_stops_no_reader_and_a_writer_is_told(files, monkeypatch):
    files.send("codex", "claude")
    monkeypatch.setattr(fleet, "_TIMEOUT_SECONDS", 0.1)
    with open(files.home.local / "fleet/shop.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in (["inbox"], ["wait", "--timeout", "1s"]):
            result = files.attempt("claude", *command)
            assert "Hello" in result.out and "shop.lock" in result.err
        assert "another command has held" in files.refusal("claude", "lock acquire", "deploy")


def is_within(old, new):
    """Whether the new result contains everything in the old one. Added keys are allowed."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return all(any(is_within(item, other) for other in new) for item in old)
    return old == new


@pytest.mark.parametrize("kind", ["files", "streams"])
def test_fleet_of_the_released_version_opens_whole_and_goes_on(request, kind):
    """`released/` has what 0.1.0 (format 1) stored, as files or Redis dumps, and what it showed."""
    crew = request.getfixturevalue(kind)
    released = json.loads((Path(__file__).parent / "released" / f"{kind}.json").read_text())
    for name, content in released["stored"].items():
        if kind == "files":
            crew.write(name, content)
        else:
            redis.Redis.from_url(crew.home.settings.fleet_url).restore(name, 0, base64.b64decode(content))
    # Check twice: on the data as stored (read-only commands first), and again after a sweep.
    for _ in range(2):
        assert crew.json("fleet", "status")[0]["tasks"]["failed"] == 1
        for command, shown in reversed(released["shown"].items()):
            agent, _, action = command.partition(" ")
            assert is_within(shown, crew.do(agent, action)), command
        crew.sweep(0)
    assert [delta["text"] for delta in crew.do("claude", "topic read")["deltas"]] == ["Unread"]
    assert crew.do("codex:new", "review addressed", 2, "--summary", "Closed")["round"] == 2
    assert "open subtasks: task-5" in crew.refusal("codex:new", "task complete", 2, "--report", "Done")
    assert crew.do("claude", "task claim")["id"] == "task-3"
    assert crew.do("lead", "task submit", "Next")["id"] == "task-6"
    assert crew.do("claude", "lock acquire", "plan")["lease_id"] == 2
    crew.do("codex:new", "lock release", "deploy")
    [handoff] = crew.do("gemini", "inbox")
    assert "none" not in crew.attempt("gemini", "show", handoff["id"]).out
    crew.do("gemini", "ack", handoff["id"])
