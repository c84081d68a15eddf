"""How the memory has grown, and when each machine and agent was last heard from."""

from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from ..memory import clock
from ..memory.clock import Time
from ..memory.ledger.records import Evidence, Run, Skip
from .change import Change
from .report import stored_runs


class Growth(NamedTuple):
    """Running totals at the end of a day."""

    day: str
    events: int
    entries: int


def growth(change: Change) -> list[Growth]:
    """Events recorded and entries active, by the statements' own times, for each day that changed either."""
    state, today = change.state, clock.to_day(change.now)
    times = {event.id: event.at for event in change.scan().events}
    for run in change.runs:
        for record in run.records:
            if isinstance(record, Evidence | Skip):
                times[record.event] = record.at if isinstance(record, Evidence) else run.at
    events = Counter(min(clock.to_day(time), today) for time in times.values())
    entries: Counter[str] = Counter()
    for entry in state.entries.values():
        if entry.status in ("candidate", "merged"):
            continue
        entries[min(clock.to_day(entry.at), today)] += 1
        if entry.status != "active":
            end = state.entries[entry.winner].at if entry.winner else entry.history[-1].run.at
            entries[min(clock.to_day(max(end, entry.at)), today)] -= 1
    days = sorted({*events, *entries})
    return list(map(Growth, days, accumulate(events[d] for d in days), accumulate(entries[d] for d in days)))


def last_runs(change: Change) -> dict[str, Run]:
    """Each machine's latest run, which is all that one machine knows of another's health."""
    return {run.machine: run for run in sorted(stored_runs(change), key=lambda run: run.at)}


def last_heard(change: Change) -> dict[str, Time]:
    """When each agent last recorded something."""
    said = [(item.at, item.agent) for entry in change.state.entries.values() for item in entry.evidence]
    said += [(event.at, event.agent) for event in change.scan().events]
    return {agent: at for at, agent in sorted(said)}
