"""Publish and subscribe. Agents post short typed updates (deltas) to topics, and read each one once.

Every delta is also copied to the publisher's supervisor, who reads it in a digest. A digest keeps only each
agent's latest status for a topic and task.
"""

import heapq
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..memory.errors import InputError
from . import agents, task_state
from .blockers import PREFIX, Blocker, reports_log
from .fleet import Fleet, Record, atomic
from .names import one_of
from .storage.store import Line
from .text import PAGE, checked_text, most_tokens, one_line, plain

TYPES = ("blocker", "question", "decision", "finding", "result", "status")
"""The types of delta, in the order in which a digest lists them."""
DELTA_TOKENS = 200

_TOPIC = re.compile(r"[a-z0-9][a-z0-9_-]*(?:\.[a-z0-9_-]+)*")
_TOPICS = "fleet/topics"


class Delta(NamedTuple):
    at: str
    topic: str
    type: str
    agent: str
    text: str
    task: str = ""
    payload: Any = None
    """A small JSON value for a program to read."""
    id: str = ""
    """Set only for a blocker: the id to pass to `topic take`."""

    def line(self) -> str:
        task = f" ({self.task})" if self.task else ""
        payload = "" if self.payload is None else f" {json.dumps(self.payload, ensure_ascii=False)}"
        source = f"{self.id or self.type} from {self.agent} on {self.topic}{task}"
        return f"{self.at[5:16]} {source}: {self.text}{payload}"

    def as_blocker(self, reporter: str, **escalation: Any) -> Blocker:
        stored = json.dumps(self._asdict(), ensure_ascii=False)
        about: dict[str, Any] = {"at": self.at, "topic": self.topic, "text": self.text, "task": self.task}
        return Blocker(name=self.id, reporter=reporter, delta=stored, **about, **escalation)


_TEXTS = [name for name in Delta._fields if name != "payload"]


class Reading(NamedTuple):
    deltas: list[Delta]
    covered: int
    """How many deltas were consumed, including statuses that a later one replaced."""
    more: bool


@dataclass(kw_only=True)
class Subscriber(Record):
    folder = "fleet/subscribers"
    patterns: list[str] = field(default_factory=list)


@atomic
def publish(fleet: Fleet, topic: str, type: str, text: str, *, task: str = "", payload: str = "") -> Delta:
    topic, type = _checked_name(topic), one_of(type, TYPES, "a delta's type")
    text = one_line(checked_text(text, "the delta", DELTA_TOKENS))
    task = task and task_state.get(fleet, task).name
    id = _blocker_id(fleet) if type == "blocker" else ""
    delta = Delta(fleet.now(), topic, type, fleet.agent, text, task, _payload(payload), id)
    stored = json.dumps(delta._asdict(), ensure_ascii=False)
    if fleet.store.read(_TOPICS, topic) is None:
        fleet.store.write(_TOPICS, topic, "")
    fleet.store.append(_log(topic), stored)
    if lead := agents.profile(fleet, fleet.agent).supervisor:
        fleet.store.append(reports_log(lead), stored)
    if id:
        fleet.save(delta.as_blocker(fleet.party, told=[lead] if lead else []))
    fleet.audit("publish", topic, type)
    return delta


@atomic
def subscribe(fleet: Fleet, patterns: Sequence[str], *, stop: bool = False) -> list[str]:
    """Add patterns, or with `stop` remove them. `*` matches one part of a name, and `**` any number."""
    subscriber = _subscriber(fleet)
    named = {_checked_name(pattern, wildcards=True) for pattern in patterns}
    if stop and (unknown := named - set(subscriber.patterns)):
        raise InputError(f"{fleet.agent} is not subscribed to {min(unknown)}")
    subscriber.patterns = sorted(set(subscriber.patterns) - named if stop else {*subscriber.patterns, *named})
    fleet.save(subscriber)
    fleet.audit("unsubscribe" if stop else "subscribe", " ".join(sorted(named)))
    return subscriber.patterns


def names(fleet: Fleet) -> list[str]:
    return fleet.store.names(_TOPICS)


def subscriptions(fleet: Fleet) -> list[str]:
    return _subscriber(fleet).patterns


def matches(pattern: str, topic: str) -> bool:
    parts = topic.split(".")
    reached = {0}
    for wanted in pattern.split("."):
        if wanted == "**":
            reached = set(range(min(reached), len(parts) + 1)) if reached else reached
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], wanted)}
    return len(parts) in reached


@atomic
def read(fleet: Fleet) -> Reading:
    """What others have published on the acting agent's topics since it last read, oldest first."""
    patterns = subscriptions(fleet)
    if not patterns:
        raise InputError(f"{fleet.agent} has no subscriptions", "run `dreamfold fleet topic subscribe '**'`")
    logs = [_log(topic) for topic in names(fleet) if any(matches(pattern, topic) for pattern in patterns)]
    return _consume(fleet, logs, condense=False)


@atomic
def digest(fleet: Fleet) -> Reading:
    """What the acting agent's own workers have published since its last digest, blockers first."""
    reading = _consume(fleet, [reports_log(fleet.agent)], condense=True)
    return reading._replace(deltas=sorted(reading.deltas, key=lambda delta: TYPES.index(delta.type)))


def _consume(fleet: Fleet, logs: list[str], *, condense: bool) -> Reading:
    """Read as many unread deltas as fit on one page, and mark only those as read."""
    kept: dict[object, Delta] = {}
    passed: dict[str, list[Line]] = {}
    covered, used, more = 0, 0, False
    for delta, log, line in heapq.merge(*(_unread(fleet, log) for log in logs), key=lambda item: item[0].at):
        if delta.agent not in ("", fleet.agent):
            key = (delta.agent, delta.topic, delta.task) if condense and delta.type == "status" else covered
            used += _cost(delta) - (_cost(kept[key]) if key in kept else 0)
            if more := used > PAGE:
                break
            kept[key], covered = delta, covered + 1
        passed.setdefault(log, []).append(line)
    for log, lines in passed.items():
        fleet.store.mark_read(log, fleet.agent, lines)
    fleet.mark_present()
    return Reading(list(kept.values()), covered, more)


def _unread(fleet: Fleet, log: str) -> Iterator[tuple[Delta, str, Line]]:
    for line in fleet.store.unread(log, fleet.agent):
        try:
            values = json.loads(line.text)
            delta = Delta(**{key: one_line(str(values[key])) for key in _TEXTS if key in values})
            delta = delta._replace(payload=values.get("payload"))
            if delta.type not in TYPES or _cost(delta) > PAGE:
                raise ValueError(line)
        except (ValueError, TypeError, KeyError):
            fleet.warn(f"a damaged line of {log} was skipped")
            delta = Delta("", "", "", "", "")
        yield delta, log, line


def _cost(delta: Delta) -> int:
    """A delta's size in tokens. It is measured as JSON, the longer of its two output formats."""
    return most_tokens(json.dumps(delta._asdict(), ensure_ascii=False)) + 1


def _blocker_id(fleet: Fleet) -> str:
    return f"{PREFIX}{fleet.store.draw('blockers', first=fleet.store.lowest_number())}"


def _payload(typed: str) -> Any:
    try:
        text = checked_text(typed, "the payload", DELTA_TOKENS, required=False)
        if not text:
            return None
        return json.loads(plain(json.dumps(json.loads(text), ensure_ascii=False, allow_nan=False)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the payload is not JSON: {error}", 'write it as {"passed": 41}') from None


def _subscriber(fleet: Fleet) -> Subscriber:
    return fleet.load(Subscriber, fleet.agent) or Subscriber(name=fleet.agent)


def _checked_name(typed: str, *, wildcards: bool = False) -> str:
    shape = typed.replace("*", "x") if wildcards else typed
    if len(shape) > 100 or not _TOPIC.fullmatch(shape.lower()):
        raise InputError(
            f"{typed!r} cannot name a topic",
            "use words joined by dots, such as build.api, up to 100 characters",
        )
    return typed.lower()


def _log(topic: str) -> str:
    return f"topic.{topic}"
