"""The purge: lists every copy of a statement, erases them, and then checks what is left."""

from pathlib import Path
from typing import NamedTuple

from ...memory import layout, local_files
from ...memory.errors import ConflictError
from ...memory.events.caller import Caller
from ...memory.events.event import Event
from ...memory.events.waiting import find_events
from ...memory.home import Home
from ...memory.ledger.entries import Entry
from ...memory.ledger.erase import ERASED, delete_caches
from ...memory.ledger.records import Add, Reword, Skip
from ..change import Change, changing, looking
from ..lookup import lookup_to_change
from .copies import Copies, Copy, purge_of, version_of
from .outcome import Corrected, begin, conclude
from .remains import Remnant, find_remains

__all__ = ["Copy", "Purged", "copies_of", "purge", "version_of"]


class Purged(NamedTuple):
    corrected: Corrected
    copies: list[Copy]
    """What was erased; nothing if it had been erased before."""
    remains: list[Remnant]
    """Where the words still stand in this home."""
    may_be_in_history: bool
    """Whether earlier commits of the remote, and other machines, may hold it."""

    def as_json(self) -> dict[str, object]:
        # A script's log must not become one more copy of the words.
        erased = [{"id": copy.id, "role": copy.role, "project": copy.project} for copy in self.copies]
        remains = [remnant._asdict() for remnant in self.remains]
        found = {"erased": erased, "remains": remains, "may_be_in_history": self.may_be_in_history}
        return self.corrected.as_json() | found


def copies_of(home: Home, any_id: str) -> list[Copy]:
    """What a purge would erase."""
    change = looking(home)
    return Copies(change, lookup_to_change(change, any_id)).listed()


def purge(home: Home, any_id: str, *, expected: str = "", caller: Caller | None = None) -> Purged:
    """With `expected`, the version of the copies that were shown, refuse if there are others by now."""
    with changing(home) as change:
        draft, named = begin(change, "forget", caller), lookup_to_change(change, any_id)
        copies = Copies(change, named)
        listed = copies.listed()
        if expected and listed and expected != version_of(listed):
            raise ConflictError("the copies have changed since they were shown, so nothing was erased")
        statements, details = _words(change, copies)
        may_be_in_history = _may_have_synced(change, list(copies.entries))
        look_alikes = _in_doubt_with(change, copies)
        # Each record is made before any is applied, since a purge takes the merged entries' words along.
        for record in [purge_of(one, copies.marks_of(one)) for one in copies.entries if not one.purged]:
            draft.add(record)
        for event in copies.events:
            # Its id stays consumed, so that the same import or batch does not bring it again.
            draft.add(Skip(event.id, ERASED))
            Path(event.path).unlink(missing_ok=True)
        change.rescan()
        corrected = conclude(change, draft, named if isinstance(named, Entry) else None)
        if copies.events or not listed:
            delete_caches(home, {event.id for event in copies.events})
            change.scan()
            change.index(afresh=True)
        remains = {one.place: one for one in (*look_alikes, *find_remains(change, statements, details))}
        return Purged(corrected, listed, list(remains.values()), may_be_in_history)


def _in_doubt_with(change: Change, copies: Copies) -> list[Remnant]:
    """Each may be another value of the same thing, or a belief of its own. Only a person can tell."""
    questions = (question for entry in copies.entries for question in change.state.doubts_about(entry))
    return [
        Remnant(other.id, f"it may be another value of it; `dreamfold forget {other.id} --purge` erases it")
        for question in questions
        for other in question.entries
        if other not in copies.entries
    ]


def _words(change: Change, copies: Copies) -> tuple[list[str], list[str]]:
    """Every wording that is about to go, and all the other texts that came with them."""
    backing = [item for entry in copies.entries for item in entry.evidence]
    events = [*copies.events, *find_events(change.home, {item.event for item in backing})]
    steps = (step.record for entry in copies.entries for step in entry.history)
    said: list[Add | Reword | Event] = [*events, *(one for one in steps if isinstance(one, Add | Reword))]
    details = [text for one in said for text in (one.why, one.attributes.steps)]
    details += [item.ref for item in backing] + [text for one in events for text in (one.detail, one.ref)]
    return [one.text for one in said], details


def _may_have_synced(change: Change, entries: list[Entry]) -> bool:
    has_remote = bool(change.settings.remote) or (change.home.local / local_files.GIT).exists()
    return has_remote and any(layout.is_ledger(entry.history[0].run.path) for entry in entries)
