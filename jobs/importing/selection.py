"""Decides which of the statements that an import has read become events."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...memory import clock, ids
from ...memory.events.event import IMPORT, Event
from ...memory.files import printable
from ...memory.layout import UNKNOWN_PROJECT, Layer
from ...memory.ledger import phrases
from ...memory.ledger.entries import LIVE, Entry
from ...memory.ledger.erase import versions_of
from ...memory.ledger.privacy import as_held
from ...memory.statement import condition_of, without_condition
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
    def __init__(self, change: Change, assign: str) -> None:
        """`assign` is the project, or `ORG`, for statements whose project is unknown."""
        self._state, self._forgotten = change.state, Forgotten(change)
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
        self._by_unscoped_text: dict[tuple[Layer, str], list[Entry | Event]] = defaultdict(list)
        for one in stated:
            for version in versions_of(one) if isinstance(one, Entry) else [one]:
                self._by_unscoped_text[one.project, _unscoped(version.text)].append(one)
        self._superseded = {link[: ids.ENTRY_LENGTH] for event in pending for link in event.supersedes}
        self.added: list[Event] = []
        self.known = 0
        self.forgotten: list[Candidate] = []
        """The statements that were left out, in whole or in part, because they were forgotten or purged."""
        self.incomplete: list[Candidate] = []
        """The procedures that lost a part of their steps."""
        self.unplaced: list[Candidate] = []
        self.held: list[Event] = []
        """The events to write for the unplaced statements. They wait in the review, and are not synced."""
        self.ids: set[str] = set()
        """The id of every event that the files still back."""

    def may_know_otherwise(self, candidates: list[Candidate]) -> bool:
        """Whether memory may hold a file's lines in other words than these."""
        return bool(self._seen or self._in_review) and any(
            one.event.id not in self._seen for one in candidates
        )

    def knows_as(self, candidates: list[Candidate], instead_of: list[Candidate]) -> bool:
        """Whether memory has, or has erased, something that only this reading of a file gives."""
        shared = {one.event.id for one in instead_of}
        for one in (one for one in candidates if one.event.id not in shared):
            parts = (
                other for other in instead_of if other.source in one.source or one.source in other.source
            )
            if self._has_met(one) or (self._is_cut(one) and not any(map(self._is_cut, parts))):
                return True
        return False

    def _is_cut(self, candidate: Candidate) -> bool:
        return self._forgotten.without(candidate.event, candidate.source) is not candidate.event

    def _has_met(self, candidate: Candidate) -> bool:
        """Whether this wording was imported before, even if it was then changed, forgotten or purged."""
        return any(
            any(key in self._seen or key in self._in_review for key in (event.id, as_held(event).id))
            or _wording(event) in self._in_any_layer
            or self._forgotten.has_older_purge(event)
            for event in (candidate.event, _unconditional(candidate))
        )

    def select(self, candidates: Collection[Candidate], imported: ImportedLines) -> None:
        self._imported = imported
        self.ids |= imported.events
        self._stated = self._current | {(one.event.project, _wording(one.event)) for one in candidates}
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
        forgotten, plain = self._forgotten, _unconditional(candidate)
        has_id = any(map(forgotten.has_id, (event, as_held(event), plain)))
        if has_id or (plain.text != event.text and not forgotten.without(plain, candidate.source)):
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
        earlier = self._with_another_scope(event)
        if outdated := self._outdated_by(event, head):
            at = event.at if event.at > outdated.stated() else clock.now()
            event = event._replace(id=next_id, at=at, supersedes=(outdated.id,))
        elif isinstance(earlier, Entry) and not _is_only_imported(earlier):
            # What has since been retired, reworded or confirmed stays as it is.
            self.ids.update(item.event for item in earlier.backing())
            self.known += 1
            return
        elif earlier:
            event = event._replace(
                id=next_id if event.id in self._seen else event.id, supersedes=(earlier.id,)
            )
        self.ids.add(event.id)
        # A conditional rule adds nothing to the same rule without a condition.
        plain = event._replace(text=without_condition(event.text))
        is_implied = plain != event and not earlier and (event.project, _wording(plain)) in self._stated
        if event.id in self._seen or is_implied:
            self.known += 1
        else:
            self.added.append(event)

    def _with_another_scope(self, event: Event) -> Entry | Event | None:
        """What an earlier import made of the same line, if it had other globs or another condition then."""
        found: list[Entry | Event] = []
        for one in self._by_unscoped_text.get((event.project, _unscoped(event.text)), ()):
            if isinstance(one, Entry):
                one = self._state.holder(one)
                sources = [(item.event, item.ref) for item in one.backing() if item.agent == IMPORT]
            else:
                sources = [(one.id, one.ref)] if one.agent == IMPORT else []
            if sources and event.attributes.paths and _SCOPE_IN_TEXT.search(one.text):
                found.append(one)
            elif sources and not (isinstance(one, Entry) and one.status == "forgotten"):
                is_outdated = all(
                    key not in self.ids and (event.project, ref) in self._imported.words
                    for key, ref in sources
                )
                found += [one] if is_outdated and _scope(one) != _scope(event) else []
        current = (one for one in found if isinstance(one, Event) or one.status in LIVE)
        is_new = event.id not in self._seen
        earlier = next(current, found[0] if found and is_new else None)
        return None if earlier is None or earlier.id[: ids.ENTRY_LENGTH] in self._superseded else earlier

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


def _unscoped(text: str) -> str:
    return _SCOPE_IN_TEXT.sub("", without_condition(text), count=1)


def _scope(one: Entry | Event) -> tuple[set[str], str]:
    return set(one.attributes.paths), condition_of(one.text)


def _is_only_imported(entry: Entry) -> bool:
    return (
        entry.status in LIVE and not entry.by_hand and all(item.agent == IMPORT for item in entry.backing())
    )


def _unconditional(candidate: Candidate) -> Event:
    """The event without its file's condition, as earlier releases made it."""
    event = candidate.event
    plain = event._replace(text=without_condition(event.text))
    return event if plain == event else plain._replace(id=_id_in(plain.project, plain, candidate))


def _wording(one: Entry | Event) -> str:
    return phrases.bare(f"{one.text}\n{one.why}\n{one.attributes.steps}")


def _id_in(layer: Layer, event: Event, candidate: Candidate) -> str:
    return import_id(event, layer, printable(candidate.file.name))
