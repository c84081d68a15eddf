"""Archives expired entries and old events. Rules and decisions never expire by age alone."""

import os
import re
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from ...memory import clock, layout
from ...memory.clock import Time
from ...memory.events.event import time_in_name
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.records import Move
from ...memory.limits import TIMELINE_LENGTH
from ...memory.policy.details import excepting, keeping_open
from ...memory.ranks import AGENT, JUDGE, PERSON

_FLEET_ACTIVITY = re.compile(
    r'task-\d+ (Completed|Could not do) "|msg-\S+ (\S+ handed off|\S+ took over|Nobody took over from \S+): '
)
"""The ref and text of the events that earlier releases recorded for the fleet, with no end date."""


def archive_expired(draft: Draft, cutoff: Time) -> None:
    """Archive expired entries, and timeline entries that are past both `TIMELINE_LENGTH` and `cutoff`.

    Also restores entries archived too early, and updates `exception_to` if its org entry has changed.
    """
    state, timelines = draft.state, defaultdict(list)
    for entry in state.entries.values():
        if entry.status == "closed" and _ended_early(entry, draft.run.at):
            reason = "a dream whose clock was ahead had ended it"
            draft.add(
                Move(
                    entry.id, layout.file_for(entry.project, entry.kind), entry.kind, by=AGENT, reason=reason
                )
            )
        if entry.status not in LIVE or entry.kept:
            continue
        if entry.attributes.has_ended(draft.run.at) and entry.has_agents_end_date:
            draft.add_all(
                keeping_open(entry, f"an agent says it ended on {clock.to_day(entry.attributes.until)}")
            )
        elif entry.attributes.has_ended(draft.run.at):
            # The end date was set on purpose, so archive the entry even if it was edited by hand.
            _archive(
                draft,
                entry,
                PERSON if entry.is_protected else JUDGE,
                f"it held until {clock.to_day(entry.attributes.until)}",
            )
        elif entry.kind == "event" and not entry.by_hand and PERSON not in entry.set_by.values():
            if any(_FLEET_ACTIVITY.match(f"{item.ref} {entry.text}") for item in entry.evidence):
                _archive(draft, entry, JUDGE, "it is fleet activity that is over")
            else:
                timelines[entry.file].append(entry)
        elif entry.attributes.exception_to:
            org = state.entries.get(entry.attributes.exception_to)
            current = state.holder(org) if org else None
            org_id = current.id if current and current.status == "active" else ""
            draft.add_all(excepting(entry, org_id, JUDGE, "the org's entry has changed"))
    for timeline in timelines.values():
        for entry in sorted(timeline, key=lambda entry: (entry.at, entry.id))[:-TIMELINE_LENGTH]:
            if entry.at < cutoff:
                _archive(draft, entry, JUDGE, f"the timeline keeps its latest {TIMELINE_LENGTH}")


def archive_events(consumed: dict[Path, list[str]], cutoff: Time, cited: Container[str]) -> None:
    """Move old consumed events to the archive, except those that a curated file cites."""
    for folder, names in consumed.items():
        stay = []
        for name in names:
            with suppress(FileNotFoundError):
                at = time_in_name(name) or clock.from_epoch((folder / name).stat().st_mtime)
                if at >= cutoff or name[:-3] in cited or os.path.lexists(f"{folder}/archive/{name}"):
                    stay.append(name)
                    continue
                os.makedirs(f"{folder}/archive", exist_ok=True)
                os.rename(f"{folder}/{name}", f"{folder}/archive/{name}")
        names[:] = stay


def _ended_early(entry: Entry, now: Time) -> bool:
    """Whether a dream with a wrong clock archived `entry` before its end date, which is still to come."""
    run, last = entry.history[-1]
    return run.command == "dream" and isinstance(last, Move) and now <= entry.attributes.until < run.at


def _archive(draft: Draft, entry: Entry, by: str, reason: str) -> None:
    file = layout.archive_file(layout.file_for(entry.project, entry.kind))
    draft.add(Move(entry.id, file, entry.kind, by=by, reason=reason))
