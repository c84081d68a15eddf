"""Finds every copy of a statement that a purge must erase."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ...memory import ids
from ...memory.curated.locate import purge_marks
from ...memory.events.event import Event
from ...memory.events.waiting import find_events
from ...memory.layout import Layer
from ...memory.ledger.entries import LIVE, REVIVE, Entry
from ...memory.ledger.erase import fingerprint, fingerprints_in, wordings_of
from ...memory.ledger.fold import State
from ...memory.ledger.records import Merge, Purge
from ...memory.matching.verdict import Pair
from ...memory.matching.words.judge import WordJudge
from ..change import Change

# How a copy stands to what was named.
NAMED = "the one that you named"
MERGED = "merged with it"
SAME_WORDS = "the same statement"
EARLIER_VALUE = "an earlier value"
WAITING = "a repeat that waits"
SKIPPED = "a repeat that was never filed"


class Copy(NamedTuple):
    id: str
    role: str
    project: Layer
    status: str
    text: str
    earlier_wordings: tuple[str, ...] = ()
    events: int = 0
    """How many recorded events stand behind it."""


class Copies:
    def __init__(self, change: Change, named: Entry | Event) -> None:
        self._change, self._state = change, change.state
        self.entries: dict[Entry, str] = {}
        self.events: dict[Event, str] = {}
        """Those that back no entry. The others go with their entries."""
        if isinstance(named, Entry):
            self._take([named], NAMED)
            # Another machine's combination may hold one of its sources.
            self._take(filter(None, map(self._state.entries.get, named.sources)), MERGED)
            while named.status == "merged":
                named = self._state.entries[named.winner]
                self._take([named], MERGED)
        else:
            self.events[named] = NAMED
        own = list(self.entries)
        self._take_same_words(self._fingerprints(), is_wanted=lambda entry: True)
        self._take(_replaced_by(self._state, own), EARLIER_VALUE)
        # An entry in use does not go merely because it equals a value that the named one once had.
        self._take_same_words(self._fingerprints(), is_wanted=lambda entry: entry.status not in LIVE)
        in_use = (
            one for one in self._state.entries.values() if one.status in LIVE and one not in self.entries
        )
        self._still_said = {fingerprint(entry.text) for entry in in_use}
        self._take_events()

    def listed(self) -> list[Copy]:
        entries = [
            Copy(
                entry.id,
                role,
                entry.project,
                entry.status,
                entry.text,
                tuple(text for text in wordings_of(entry) if text != entry.text),
                len(entry.evidence),
            )
            for entry, role in self.entries.items()
            if not entry.purged
        ]
        events = [
            Copy(
                one.id,
                role,
                one.project,
                "forgotten" if one.id in self._state.consumed else "pending",
                one.text,
            )
            for one, role in self.events.items()
        ]
        return sorted([*entries, *events], key=lambda copy: copy.role != NAMED)

    def marks_of(self, entry: Entry) -> set[str]:
        """The fingerprints by which another machine knows its own copies of the entry."""
        texts = wordings_of(entry)
        if self.entries[entry] == NAMED:
            texts += [event.text for event in self.events]
        return set(map(fingerprint, texts)) - self._still_said

    def _texts(self) -> list[str]:
        return [text for entry in self.entries for text in wordings_of(entry)] + [e.text for e in self.events]

    def _fingerprints(self) -> set[str]:
        return set(map(fingerprint, self._texts())) | fingerprints_in(
            one for one in self.entries if one.purged
        )

    def _take(self, entries: Iterable[Entry], role: str) -> None:
        waiting = [(entry, role) for entry in entries]
        for entry, its_role in waiting:
            if entry not in self.entries:
                self.entries[entry] = its_role
                # A combination goes with any of its sources, and the other sources then come back.
                spared = entry.sources if any(one.id in entry.sources for one in self.entries) else ()
                merged = [other for other in entry.absorbed if other.id not in spared]
                waiting += [(other, MERGED if role == NAMED else role) for other in merged]
                waiting += [(other, SAME_WORDS) for other in _offshoots(self._state, entry)]

    def _take_same_words(self, wanted: set[str], is_wanted: Callable[[Entry], bool]) -> None:
        for entry in self._state.entries.values():
            holder = self._state.holder(entry)
            if is_wanted(holder) and not wanted.isdisjoint(map(fingerprint, wordings_of(entry))):
                self._take([entry], SAME_WORDS)

    def _take_events(self) -> None:
        skipped = {event for event, holder in self._state.consumed.items() if not holder}
        loose = [(event, WAITING) for event in self._change.scan().events]
        loose += [(event, SKIPPED) for event in find_events(self._change.home, skipped)] if skipped else []
        marks = self._fingerprints() - self._still_said
        texts = [text for text in dict.fromkeys(self._texts()) if fingerprint(text) in marks]
        layers = {entry.project for entry in self.entries} | {event.project for event in self.events}
        named, judge = {event.id for event in self.events}, WordJudge()
        for event, role in loose:
            # The next dream would take these for one statement, whatever their wording.
            pairs = [Pair(text, event.text) for text in texts if None in layers or event.project in layers]
            is_repeat = fingerprint(event.text) in marks or any(
                judgement.verdict == "same" for judgement in judge.judge(pairs)
            )
            if is_repeat and event.id not in named:
                self.events[event] = role


def purge_of(entry: Entry, fingerprints: Iterable[str]) -> Purge:
    """With the digests by which its lines and its repeats are still known once the words are gone."""
    known = {
        *entry.former_lines,
        *((one.file, one.digest) for one in (entry, *entry.rival_edits)),
        *purge_marks(entry),
    }
    known |= {(entry.file, mark) for mark in fingerprints}
    return Purge(entry.id, tuple(sorted(f"{digest} {file}" for file, digest in known)))


def version_of(copies: Iterable[Copy]) -> str:
    """Names a list of copies, so that a purge can refuse to erase more than was shown."""
    return ids.derive(*sorted(f"{copy.id} {copy.text}" for copy in copies))


def _offshoots(state: State, entry: Entry) -> Iterator[Entry]:
    """The entries that were made from this one's words, or from which it was made."""
    yield from entry.rival_edits
    yield from entry.combinations
    for question in entry.questions:
        if question.type == REVIVE:
            yield from question.entries
    for _, record in entry.history:
        # An undone promotion leaves its org copy behind.
        copy = state.entries[record.winner] if isinstance(record, Merge) else None
        if copy and copy.status == "forgotten" and copy.project is None and not copy.evidence:
            yield copy


def _replaced_by(state: State, entries: list[Entry]) -> list[Entry]:
    losers: dict[str, list[Entry]] = {}
    for entry in state.entries.values():
        losers.setdefault(entry.winner, []).append(entry)
    # A combination is no later value of its sources. Those that go with it are among the entries already.
    for entry in entries:
        losers[entry.id] = [one for one in losers.get(entry.id, ()) if one.id not in entry.sources]
    found = dict.fromkeys(entries)
    waiting = list(entries)
    for entry in waiting:
        waiting += [loser for loser in losers.get(entry.id, ()) if loser not in found]
        found |= dict.fromkeys(losers.get(entry.id, ()))
    return waiting[len(entries) :]
