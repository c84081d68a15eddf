"""The subcommands of `fleet lock`, `fleet segment` and `fleet topic`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from ...fleet import blockers, locks, topics
from ...fleet.blockers import Blocker
from ...fleet.fleet import Fleet
from ...fleet.locks import Lock, Segment, retry_lease
from ...fleet.names import seconds
from ...memory import clock
from ...memory.wording import count
from ..actions import Result
from .action import LeaseId, Wait, fleet_action, lines, table

Name = Annotated[str, "a word or a relative path, such as deploy or src/app.py"]
Ttl = Annotated[str, "the time to live, such as 10m"]
Patterns = Annotated[Sequence[str], "topics; * matches one part of a name, and ** any number"]


@fleet_action("lock acquire", "deploy --ttl 15m", "src/app.py --wait 2m")
def acquire(fleet: Fleet, name: Name, *, ttl: Ttl = "10m", wait: Wait = "") -> Result:
    """Take a lock."""
    span = seconds(ttl)
    return _lock(retry_lease(seconds(wait or "0"), lambda: locks.acquire(fleet, name, span)))


@fleet_action("lock renew", "deploy")
def renew(fleet: Fleet, name: Name, *, ttl: Ttl = "", lease_id: LeaseId = 0) -> Result:
    """Extend a lock's lease."""
    return _lock(locks.renew(fleet, name, seconds(ttl) if ttl else None, token=lease_id or None))


@fleet_action("lock release", "deploy")
def release(fleet: Fleet, name: Name, *, lease_id: LeaseId = 0) -> Result:
    """Release a lock."""
    return _lock(locks.release(fleet, name, token=lease_id or None))


@fleet_action("lock list", "", paged=True)
def list_locks(fleet: Fleet) -> Result:
    """List the locks that are held."""
    results = [_lock(lock) for lock in locks.active_locks(fleet)]
    return Result([one.value for one in results], lines(*(one.text for one in results)) or "No lock is held.")


@fleet_action("segment read", "plan", paged=True)
def read_segment(fleet: Fleet, name: Name) -> Result:
    """Show a segment and its version."""
    segment = locks.read_segment(fleet, name)
    return Result(asdict(segment), lines(_version(segment), segment.text))


@fleet_action("segment write", "plan --version 3 --text 'Ship on Friday'")
def write_segment(
    fleet: Fleet,
    name: Name,
    *,
    text: Annotated[str, "the whole new text"],
    version: Annotated[int, "the version that you read; 0 for a new segment"],
    lease_id: LeaseId = 0,
) -> Result:
    """Replace a segment. While the lock of that name is held, only its holder can."""
    segment = locks.write_segment(fleet, name, text, version, token=lease_id or None)
    return Result(asdict(segment), _version(segment))


@fleet_action("segment list", "", paged=True)
def list_segments(fleet: Fleet) -> Result:
    """List the segments."""
    found = fleet.load_all(Segment)
    return Result([asdict(segment) for segment in found], lines(*map(_version, found)) or "No segments.")


@fleet_action("topic publish", "build.api 'The schema check fails' --type blocker")
def publish(
    fleet: Fleet,
    topic: Annotated[str, "words joined by dots, such as build.api"],
    text: Annotated[str, f"what changed, in up to {topics.DELTA_TOKENS} tokens"],
    *,
    type: Annotated[str, ", ".join(topics.TYPES)] = "status",
    task: Annotated[str, "the task that it is about"] = "",
    payload: Annotated[str, f"JSON of up to {topics.DELTA_TOKENS} tokens"] = "",
) -> Result:
    """Publish an update to subscribers and your supervisor's digest."""
    delta = topics.publish(fleet, topic, type, text, task=task, payload=payload)
    return Result(delta._asdict(), f"Published {delta.id or f'a {delta.type}'} on {delta.topic}.")


@fleet_action("topic subscribe", "'build.*' 'release.**'")
def subscribe(fleet: Fleet, patterns: Patterns) -> Result:
    """Follow topics."""
    return _following(topics.subscribe(fleet, patterns))


@fleet_action("topic unsubscribe", "'build.*'")
def unsubscribe(fleet: Fleet, patterns: Patterns) -> Result:
    """Stop following topics."""
    return _following(topics.subscribe(fleet, patterns, stop=True))


@fleet_action("topic read", "")
def read_topics(fleet: Fleet) -> Result:
    """Read what is new on the topics that you follow."""
    return _reading(topics.read(fleet))


@fleet_action("topic digest", "")
def digest(fleet: Fleet) -> Result:
    """As a supervisor, read your workers' updates: blockers first, and only the last status."""
    return _reading(topics.digest(fleet))


@fleet_action("topic blockers", "", paged=True, spans_projects=True)
def open_blockers(fleet: Fleet) -> Result:
    """List the blockers that nobody has taken."""
    found = blockers.open_blockers(fleet)
    rows = ((b.name, b.reporter, b.task, b.told[-1] if b.told else "-", b.text) for b in found)
    header = [("blocker", "from", "task", "with", "")] if found else []
    return Result(list(map(blocker_json, found)), table([*header, *rows], "Nobody is blocked."))


@fleet_action("topic take", "blocker-3")
def take(fleet: Fleet, id: Annotated[str, "the blocker, such as blocker-3"]) -> Result:
    """Take on a blocker, or withdraw your own. Until then it escalates to supervisors."""
    blocker = blockers.take(fleet, id)
    return Result(blocker_json(blocker), f"You have taken {blocker.name}: {blocker.text}")


@fleet_action("topic list", "", paged=True)
def list_topics(fleet: Fleet) -> Result:
    """List the topics."""
    patterns = topics.subscriptions(fleet)
    followed = {name: any(topics.matches(one, name) for one in patterns) for name in topics.names(fleet)}
    return Result(
        [{"topic": name, "subscribed": is_followed} for name, is_followed in followed.items()],
        table(
            ((name, "subscribed" if is_followed else "") for name, is_followed in followed.items()),
            "No topics.",
        ),
    )


def blocker_json(blocker: Blocker) -> dict[str, object]:
    values = asdict(blocker)
    del values["delta"]
    return {"id": values.pop("name"), **values}


def _lock(lock: Lock) -> Result:
    value = {
        "name": lock.name,
        "holder": lock.holder,
        "session": lock.session,
        "until": lock.until,
        "lease_id": lock.token,
    }
    text = f"{lock.party} holds {lock.name} until {clock.to_second(lock.until)} (lease {lock.token})."
    return Result(value, text if lock.holder else f"{lock.name} is free.")


def _version(segment: Segment) -> str:
    written = f"written by {segment.writer} at {segment.updated}" if segment.version else "never written"
    return f"{segment.name} is at version {segment.version}, {written}."


def _following(patterns: list[str]) -> Result:
    return Result(patterns, f"You follow {', '.join(patterns) or 'nothing'}.")


def _reading(reading: topics.Reading) -> Result:
    superseded = reading.covered - len(reading.deltas)
    text = lines(
        *(delta.line() for delta in reading.deltas),
        f"[{count(superseded, 'older status', 'older statuses')} left out]" if superseded else "",
        "[`fleet topic take ID` stops a blocker from escalating]"
        if any(d.id for d in reading.deltas)
        else "",
        "[there is more; read again]" if reading.more else "",
    )
    value = reading._asdict() | {"deltas": [delta._asdict() for delta in reading.deltas]}
    return Result(value, text or "Nothing new.")
