"""Decides which of the statements that an import has read become events."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ...memory import clock, ids
from ...memory.events.event import IMPORT, Event
from ...memory.files import printable
from ...memory.layout import UNKNOWN_PROJECT, Layer
from ...memory.ledger import phrases
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.privacy import as_held
from ..change import Change
from .dropped import ImportedLines
from .events import import_id
from .forgotten import Forgotten

ORG = "org"

# Matches the scope, such as "In src/**: ", that format 1 wrote into the text because it had no `paths`.
_SCOPE_IN_TEXT = re.compile(r"^In \S*[*/.]\S*(?:, \S+)*: | \(in [^()]*[*/.][^()]*\)(?=: )")


class Candidate(NamedTuple):
    """A statement as it was read from a file."""

    event: Event
    file: Path
    line: int
    source: str
    """The markdown that it was read from."""
    head: str
    """The commit that its checkout is on, if it has one."""
    is_placed: bool
    """False if the import cannot tell which project it is about."""


class Selection:
    def __init__(self, change: Change, imported: ImportedLines, assign: str) -> None:
        """`assign` is the project, or `ORG`, for statements whose project is unknown."""
        self._state, self._imported, self._forgotten = change.state, imported, Forgotten(change)
        self._assign, self._has_private = assign, bool(change.private)
        entries = change.state.entries.values()
        pending = [event for event in change.scan().events if not event.is_from_transcript]
        self._in_review = {event.id: event for event in change.scan().events if event.is_from_transcript}
        self._seen = change.state.consumed.keys() | {event.id for event in pending}
        stated: list[Entry | Event] = [*entries, *pending]
        live = (entry for entry in entries if change.state.holder(entry).status in LIVE)
        current: list[Entry | Event] = [*live, *pending]
        self._current = {(one.project, _wording(one)) for one in current}
        self._in_any_layer = set(map(_wording, stated))
        self._replaced = {(one.project, _wording(one)): one for one in entries if one.status == "replaced"}
        self._with_scope = {
            (entry.project, _SCOPE_IN_TEXT.sub("", entry.text, count=1)): entry
            for entry in entries
            if _SCOPE_IN_TEXT.search(entry.text) and {item.agent for item in entry.backing()} == {IMPORT}
        }
        self.added: list[Event] = []
        self.known = 0
        self.forgotten: list[Candidate] = []
        """The statements that were left out, in whole or in part, because they were forgotten or purged."""
        self.incomplete: list[Candidate] = []
        """The procedures that lost a part of their steps."""
        self.unplaced: list[Candidate] = []
        self.held: list[Event] = []
        """The events to write for the unplaced statements. They wait in the review, and are not synced."""
        self.ids = set(imported.events)
        """The id of every event that the files still back."""

    def select(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            if not (event := self._unforgotten(candidate)):
                continue
            held_id = as_held(event).id
            # A statement that was held once still needs an answer after its project is shared.
            was_held = held_id in self._seen or held_id in self._in_review
            needs_answer = self._has_private or was_held or self._assign
            self.ids.add(held_id)
            if candidate.is_placed or event.id in self._seen:
                self._add(event, candidate.head)
            elif not needs_answer:
                self._add(event._replace(recorded_in=UNKNOWN_PROJECT), candidate.head)
            elif _wording(event) in self._in_any_layer:
                self.known += 1
            elif self._assign:
                layer = None if self._assign == ORG else self._assign
                self._add(event._replace(project=layer, id=_id_in(layer, event, candidate)), candidate.head)
            else:
                self.unplaced.append(candidate)
                self.held.append(as_held(event))

    def answered(self) -> list[Event]:
        """The held events of earlier imports whose statements this one has placed."""
        placed = set(map(_wording, self.added))
        return [one for one in self._in_review.values() if one.agent == IMPORT and _wording(one) in placed]

    def _unforgotten(self, candidate: Candidate) -> Event | None:
        event = self._forgotten.without_purged_notes(candidate.event)
        if (event.project, _wording(event)) in self._current:
            return event
        if self._forgotten.has_id(event) or self._forgotten.has_id(as_held(event)):
            kept = None
        elif event.id in self._seen or (kept := self._forgotten.without(event, candidate.source)) is event:
            return event
        self.forgotten.append(candidate)
        if kept and kept.attributes.steps != event.attributes.steps:
            self.incomplete.append(candidate)
        return kept._replace(id=_id_in(kept.project, kept, candidate)) if kept else None

    def _add(self, event: Event, head: str) -> None:
        # Each time that a value returns to its file, it gets the next id in a chain.
        while (next_id := ids.derive("again", event.id, length=ids.EVENT_LENGTH)) in self._seen:
            event = event._replace(id=next_id)
            self.ids.add(next_id)
        earlier = self._with_scope.get((event.project, event.text)) if event.attributes.paths else None
        if outdated := self._outdated_by(event, head):
            at = event.at if event.at > outdated.stated() else clock.now()
            event = event._replace(id=next_id, at=at, supersedes=(outdated.id,))
        elif earlier and earlier.status in LIVE:
            event = event._replace(supersedes=(earlier.id,))
        self.ids.add(event.id)
        if event.id in self._seen or (earlier and earlier.status not in LIVE):
            self.known += 1
        else:
            self.added.append(event)

    def _outdated_by(self, event: Event, head: str) -> Entry | None:
        """If the event returns to a replaced value, the entry that its file has stated in the meantime."""
        key = (event.project, _wording(event))
        if key in self._current or not (old := self._replaced.get(key)):
            return None
        current, imported = self._state.successor(old), self._imported
        lines = [item for item in current.backing() if item.agent == IMPORT and item.at >= old.stated()]
        is_gone = all(item.event not in imported.events for item in lines) and any(
            (event.project, item.ref) in imported.words or imported.has_lost(event.project, item.ref)
            for item in lines
        )
        # An old checkout is not news. A line that was changed and restored between two commits is.
        is_later = event.at >= current.stated() or any(head and item.commit == head for item in lines)
        return current if current.status in LIVE and is_gone and is_later else None


def _wording(one: Entry | Event) -> str:
    return phrases.bare(f"{one.text}\n{one.why}\n{one.attributes.steps}")


def _id_in(layer: Layer, event: Event, candidate: Candidate) -> str:
    return import_id(event, layer, printable(candidate.file.name))
