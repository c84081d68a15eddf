"""A failing or overdue job is trouble; a new home, or one with no remote, is not."""

import pytest
from dreamfold.memory import clock
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home import health


def in_days(days):
    return clock.shift(clock.now(), days=days)


def test_new_home_is_never_in_trouble(home):
    home.configure(remote="remote.git")
    assert health.trouble(home, in_days(100)) == []


def test_failure_is_one_line_with_its_remedy_until_a_success(home):
    health.note_failure(home, "dream", DreamfoldError("the disk\nis full", "free some space"))
    [trouble] = health.trouble(home, clock.now())
    assert trouble.message.endswith(": the disk is full")
    assert trouble.remedy == "free some space"
    health.note_success(home, "dream")
    assert health.trouble(home, clock.now()) == []


def test_job_is_overdue_after_a_long_weekend(home):
    home.configure(remote="remote.git")
    for job in health.JOBS:
        health.note_success(home, job)
    assert health.trouble(home, in_days(2.9)) == []
    found = health.trouble(home, in_days(3.1))
    assert [trouble.message.partition(":")[0] for trouble in found] == ["dream is overdue", "sync is overdue"]


def test_sync_is_no_trouble_once_the_remote_is_gone(home):
    health.note_failure(home, "sync", DreamfoldError("could not reach the remote"))
    assert health.trouble(home, in_days(10)) == []


def test_events_that_no_dream_ever_took_are_trouble(home):
    folder = home.root / "projects/shop/events"
    folder.mkdir(parents=True)
    (folder / "20200101-000000-back-dated.md").write_text("Billing reads from Redis\n")
    assert health.trouble(home, clock.now()) == []
    assert "never run" in health.trouble(home, in_days(4))[0].message


@pytest.mark.parametrize("damage", [b"", b"[1]", b"7", b'{"succeeded": "soon"}', b"\xff"])
def test_damaged_note_counts_as_none(home, damage):
    health.note_success(home, "dream")
    (home.local / "health/dream.json").write_bytes(damage)
    assert health.trouble(home, clock.now()) == []


def test_note_that_cannot_be_written_raises_nothing(home):
    (home.local / "health").write_text("a file in the folder's place")
    health.note_failure(home, "dream", DreamfoldError("the disk is full"))
    assert health.last_outcome(home, "dream") == health.Outcome()
