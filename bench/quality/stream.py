"""A labelled stream of events, recorded and dreamed week by week through the installed command."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from dreamfold.memory.errors import InputError

from .home import new_home
from .labelled import read_rows

Event = dict[str, Any]

_LABELS = ("truth", "replaces")
_ORG_PREFIX = "org-"


class Outcome(NamedTuple):
    """Every list except the questions contains beliefs, identified by their `truth` label."""

    lost: list[str]
    """Current beliefs that no active entry states."""
    duplicates: list[str]
    outdated: list[str]
    """Replaced beliefs that an active entry still states."""
    outdated_and_unmarked: list[str]
    """The outdated beliefs that have no open question."""
    questions: list[str]
    promoted: list[str]
    not_promoted: list[str]
    wrongly_promoted: list[str]


def read_stream(path: Path) -> list[Event]:
    """The events in time order, each with a unique `ref` by which its entry is found later."""
    timed = []
    for place, event in read_rows(path, "text", "at", "truth"):
        try:
            timed.append((_time(event), {**event, "ref": f"line-{place.rpartition(':')[2]}"}))
        except ValueError:
            raise InputError(f'{place}: "{event["at"]}" is not a time') from None
    return [event for _, event in sorted(timed, key=lambda one: one[0])]


def run_stream(events: list[Event], *, models: bool) -> Outcome:
    with new_home(models=models) as home:
        for _, group in groupby(events, lambda event: _time(event).isocalendar()[:2]):
            week = list(group)
            items = [{key: value for key, value in event.items() if key not in _LABELS} for event in week]
            home.run("wrap-up", stdin=json.dumps(items))
            home.run("dream", "--now", (_time(week[-1]) + timedelta(hours=1)).isoformat())
        return _measure(events, home.run("list"), home.run("review"))


def _measure(events: list[Event], entries: list[dict[str, Any]], review: list[dict[str, Any]]) -> Outcome:
    by_ref = {event["ref"]: event for event in events}
    current: set[str] = set()
    for event in events:
        current = (current | {event["truth"]}) - {event.get("replaces")}

    def stated(entry: dict[str, Any]) -> str:
        """The belief of the event whose wording the entry has, ignoring others merged into it."""
        behind = [by_ref[ref] for ref in entry["refs"]]
        return str(next((event for event in behind if event["text"] == entry["text"]), behind[0])["truth"])

    active = [entry for entry in entries if entry["status"] == "active" and entry["refs"]]
    doubted = {entry["id"] for question in review for entry in question["entries"]}
    held = Counter(map(stated, active))
    promoted = {stated(entry) for entry in active if entry["project"] is None and entry["kind"] == "rule"}
    due = {truth for truth in current if truth.startswith(_ORG_PREFIX)}
    return Outcome(
        lost=sorted(current - held.keys()),
        duplicates=sorted(truth for truth in (held - Counter(held.keys())).elements() if truth in current),
        outdated=sorted(held.keys() - current),
        outdated_and_unmarked=sorted({stated(one) for one in active if one["id"] not in doubted} - current),
        questions=[" / ".join(entry["text"] for entry in question["entries"]) for question in review],
        promoted=sorted(promoted & due),
        not_promoted=sorted(due - promoted),
        wrongly_promoted=sorted(promoted - due),
    )


def _time(event: Event) -> datetime:
    time = datetime.fromisoformat(event["at"])
    return time if time.tzinfo else time.replace(tzinfo=UTC)
