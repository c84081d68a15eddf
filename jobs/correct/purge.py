"""The purge: lists every copy of a statement, erases them, and then checks what is left."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...memory import ids, layout, local_layout
from ...memory.curated.locate import purge_marks
from ...memory.errors import ConflictError
from ...memory.events.caller import Caller
from ...memory.events.event import IMPORT, Event
from ...memory.events.waiting import find_events
from ...memory.files import decode
from ...memory.home import Home
from ...memory.ids import fingerprint
from ...memory.layout import Layer
from ...memory.ledger import phrases
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import LIVE, REVIVE, Entry
from ...memory.ledger.erase import (
    ERASED,
    PurgedText,
    bare_words,
    delete_caches,
    erase_events,
    fingerprints_in,
    searchable,
    versions_of,
    wordings_of,
)
from ...memory.ledger.fold import State
from ...memory.ledger.records import Add, Evidence, Merge, Move, Purge, Replace, Reword, Run, Skip
from ...memory.matching.verdict import Pair
from ...memory.matching.words.judge import WordJudge
from ...memory.policy.verdicts import were_made_together
from ...memory.ranks import AGENT
from ...memory.recall.preloaded import PUBLISHED
from ...memory.remedies import Hint, Remedy
from ..change import Change, changing, looking
from ..lookup import lookup_to_change
from ..marked_block import BRIEF
from ..outside_files import outside_files
from .outcome import Corrected, begin, conclude

# A copy's role: how it relates to the entry or event that the user named.
NAMED = "the one that you named"
MERGED = "merged with it"
SAME_WORDS = "the same statement"
EARLIER_VALUE = "an earlier value"
WAITING = "a repeat that waits"
SKIPPED = "a repeat that was never filed"

_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_PHRASE_WORDS = 4
# Shorter text would match by chance, so the search for remnants ignores it.
_LEAST_PHRASE_CHARACTERS = 20


class Copy(NamedTuple):
    id: str
    role: str
    project: Layer
    status: str
    text: str
    earlier_wordings: tuple[str, ...] = ()
    events: int = 0
    """The number of events that are evidence for this entry."""


class Remnant(NamedTuple):
    """A place where the erased text, or something like it, remains after a purge."""

    place: str
    """A path within the home, an absolute path outside it, or the id of an entry or pending event."""
    note: str


class Purged(NamedTuple):
    corrected: Corrected
    copies: list[Copy]
    """What was erased; nothing if it had been erased before."""
    remains: list[Remnant]
    """Where the text still appears: in this home, in imported files and in written briefs."""
    may_be_in_history: bool
    """Whether earlier commits of the remote, or other machines, may still contain it."""

    def as_json(self) -> dict[str, object]:
        # Leave out the text, so that a script's log does not become another copy.
        erased = [{"id": copy.id, "role": copy.role, "project": copy.project} for copy in self.copies]
        remains = [remnant._asdict() for remnant in self.remains]
        found = {"erased": erased, "remains": remains, "may_be_in_history": self.may_be_in_history}
        return self.corrected.as_json() | found


class Copies:
    """Finds every entry and event that a purge of the named one must erase."""

    def __init__(self, change: Change, named: Entry | Event) -> None:
        self._change, self._state = change, change.state
        self.entries: dict[Entry, str] = {}
        self.events: dict[Event, str] = {}
        """The role of each event to erase that belongs to no entry. Other events go with their entries."""
        if isinstance(named, Entry):
            self._add([named], NAMED)
            # Add a combination's sources by id: another machine may have merged one into a different entry.
            self._add(filter(None, map(self._state.entries.get, named.sources)), MERGED)
            while named.status == "merged":
                named = self._state.entries[named.winner]
                self._add([named], MERGED)
        else:
            self.events[named] = NAMED
        own = list(self.entries)
        self._add_same_text(self._fingerprints(), is_wanted=lambda entry: True)
        self._add_under_other_headings()
        self._add(_replaced_by(self._state, own), EARLIER_VALUE)
        # Also find copies of the replaced entries just added, but only copies that are no longer live.
        self._add_same_text(self._fingerprints(), is_wanted=lambda entry: entry.status not in LIVE)
        in_use = (
            one for one in self._state.entries.values() if one.status in LIVE and one not in self.entries
        )
        self._live_fingerprints = _digests(in_use)
        self._add_events()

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

    def fingerprints_of(self, entry: Entry) -> set[str]:
        """Hashes of the entry's wordings, by which other machines and imports recognise its copies."""
        events = self.events if self.entries.get(entry, NAMED) == NAMED else ()
        return {phrases.MARK} | (_digests([*versions_of(entry), *events]) - self._live_fingerprints)

    def _texts(self) -> list[str]:
        return [text for entry in self.entries for text in wordings_of(entry)] + [e.text for e in self.events]

    def _fingerprints(self) -> set[str]:
        return set(map(fingerprint, self._texts())) | fingerprints_in(
            one for one in self.entries if one.purged
        )

    def _add(self, entries: Iterable[Entry], role: str) -> None:
        waiting = [(entry, role) for entry in entries]
        for entry, its_role in waiting:
            if entry not in self.entries:
                self.entries[entry] = its_role
                # Purging one source erases its combination too. The other sources are spared and restored.
                spared = entry.sources if any(one.id in entry.sources for one in self.entries) else ()
                merged = [other for other in entry.absorbed if other.id not in spared]
                waiting += [(other, MERGED if role == NAMED else role) for other in merged]
                waiting += [(other, SAME_WORDS) for other in _derived_entries(self._state, entry)]

    def _add_same_text(self, wanted: set[str], is_wanted: Callable[[Entry], bool]) -> None:
        for entry in self._state.entries.values():
            holder = self._state.holder(entry)
            if is_wanted(holder) and not wanted.isdisjoint(map(fingerprint, wordings_of(entry))):
                self._add([entry], SAME_WORDS)

    def _add_under_other_headings(self) -> None:
        """Add the entries that were imported into the same layer from the same line, under other headings.

        Two lines of one file are different statements, as in "lint: Run it first" and "test: Run it first".
        """
        for entry, lines in [(one, lines) for one in self.entries if (lines := _imported_lines(one))]:
            others = (one for one in self._state.entries.values() if one.project == entry.project)
            copies = (one for one in others if not lines.isdisjoint(_imported_lines(one)))
            self._add([one for one in copies if not were_made_together(entry, one)], SAME_WORDS)

    def _add_events(self) -> None:
        skipped = {event for event, holder in self._state.consumed.items() if not holder}
        loose = [(event, WAITING) for event in self._change.scan().events]
        loose += [(event, SKIPPED) for event in find_events(self._change.home, skipped)] if skipped else []
        fingerprints = self._fingerprints() - self._live_fingerprints
        texts = [text for text in dict.fromkeys(self._texts()) if fingerprint(text) in fingerprints]
        layers = {entry.project for entry in self.entries} | {event.project for event in self.events}
        named, judge = {event.id for event in self.events}, WordJudge()
        for event, role in loose:
            # Also match other wordings that the next dream would treat as the same statement.
            pairs = [Pair(text, event.text) for text in texts if None in layers or event.project in layers]
            is_repeat = fingerprint(event.text) in fingerprints or any(
                judgement.verdict == "same" for judgement in judge.judge(pairs)
            )
            if is_repeat and event.id not in named:
                self.events[event] = role


def _imported_lines(entry: Entry) -> set[str]:
    """If the entry was imported, a digest of each of its wordings without the headings before it."""
    if not any(item.agent == IMPORT for item in entry.evidence):
        return set()
    lines = (phrases.endings(one.text, one.attributes.steps)[-1][1] for one in versions_of(entry) if one.text)
    return {phrases.digest(line) for line in lines}


def _digests(versions: Iterable[Entry | Add | Reword | Event]) -> set[str]:
    digests = set()
    for one in versions:
        if one.text:
            digests |= {fingerprint(one.text), *phrases.digests_of(one.text, one.why, one.attributes.steps)}
    return digests


def copies_of(home: Home, any_id: str) -> list[Copy]:
    """What a purge would erase."""
    change = looking(home)
    return Copies(change, lookup_to_change(change, any_id)).listed()


def version_of(copies: Iterable[Copy]) -> str:
    """A digest of the copies, so that a purge can refuse to erase more than was shown."""
    return ids.derive(*sorted(f"{copy.id} {copy.text}" for copy in copies))


def purge(home: Home, any_id: str, *, expected: str = "", caller: Caller | None = None) -> Purged:
    """Erase every copy. Raises if `expected` is set and is not the `version_of` the current copies."""
    with changing(home) as change:
        draft, named = begin(change, "forget", caller), lookup_to_change(change, any_id)
        copies = Copies(change, named)
        listed = copies.listed()
        if expected and listed and expected != version_of(listed):
            raise ConflictError("the copies have changed since they were shown, so nothing was erased")
        statements, details, sources = _texts_to_erase(change, copies)
        may_be_in_history = _may_have_synced(change, list(copies.entries))
        look_alikes = _in_doubt_with(change, copies)
        # Build all the records before applying any, since each also blanks the text of merged entries.
        for record in [
            _purge_of(one, copies.fingerprints_of(one)) for one in copies.entries if not one.purged
        ]:
            draft.add(record)
        if isinstance(named, Event) and NAMED not in copies.entries.values():
            # Only an entry can store the fingerprints, so add one that has no text.
            key = change.state.free_id(ids.derive(ERASED, named.id))
            draft.add(Add(key, layout.file_for(named.project, named.kind), named.kind, "", named.at))
            blank = change.state.entries[key]
            draft.add(_purge_of(blank, copies.fingerprints_of(blank)))
        for event in copies.events:
            # Keep its id consumed, so that repeating the import or batch does not bring it back.
            draft.add(Skip(event.id, ERASED))
        deleted = erase_events(home, change.state, copies.events, PurgedText(()), statements)
        change.rescan()
        corrected = conclude(change, draft, named if isinstance(named, Entry) else None)
        if deleted or not listed:
            delete_caches(home, deleted)
            change.scan()
            change.index(afresh=True)
        found = _find_remnants(change, statements, details, outside_files(home, sources))
        remains = {one.place: one for one in (*look_alikes, *found)}
        return Purged(corrected, listed, list(remains.values()), may_be_in_history)


def purge_late_copies(draft: Draft, purging: Sequence[Run], adding: Sequence[Run]) -> None:
    """Erase the entries that the runs in `adding` gave a text that the runs in `purging` erased.

    The two sets of runs were made without a sync between them, so nobody re-added the text on purpose.
    """
    entries = draft.state.entries
    purges = (record for run in purging for record in run.records if isinstance(record, Purge))
    erased = PurgedText(entries[record.id] for record in purges if record.id in entries)
    if not erased.statements:
        return
    for record in (one for run in adding for one in run.records if isinstance(one, Add | Reword)):
        entry = entries.get(record.id)
        if not entry or entry.purged:
            continue
        is_imported = any(item.agent == IMPORT for item in entry.backing())
        # An import that a person has edited goes if it is the purged line, but not if it only contains it.
        is_copy = erased.is_repeated_by(record, entry.project, is_imported=is_imported and not entry.by_hand)
        if is_copy or (is_imported and erased.is_line_of(record, entry.project)):
            draft.add(_purge_of(entry, map(fingerprint, wordings_of(entry))))
            _restore_replaced(draft, entry, adding)


def record_implied_purges(draft: Draft) -> None:
    """Give a Purge record to each entry that was erased only with another, such as a combination.

    Without its digests, a machine that receives the blanked ledger cannot recognise the entry's lines.
    """
    for entry in [one for one in draft.state.entries.values() if one.purged]:
        records = [step.record for step in entry.history]
        has_text = any(isinstance(one, Add | Reword) and one.text for one in records)
        if has_text and not any(isinstance(one, Purge) for one in records):
            draft.add(_purge_of(entry, ()))


def _restore_replaced(draft: Draft, copy: Entry, runs: Sequence[Run]) -> None:
    """Bring back what an erased copy replaced in these runs, which the user had not seen when purging."""
    for record in (one for run in runs for one in run.records if isinstance(one, Replace)):
        loser = draft.state.entries.get(record.id)
        if loser and loser.winner == copy.id and not loser.purged:
            reason = "the entry that replaced it was erased"
            draft.add(Move(loser.id, loser.file, loser.kind, loser.section, by=AGENT, reason=reason))


def _in_doubt_with(change: Change, copies: Copies) -> list[Remnant]:
    """The entries in an open doubt with a copy. They are reported, not erased, so that a person decides."""
    questions = (question for entry in copies.entries for question in change.state.doubts_about(entry))
    return [
        Remnant(other.id, _erase_too(other.id, "it may be another version of the erased entry"))
        for question in questions
        for other in question.entries
        if other not in copies.entries
    ]


def _texts_to_erase(change: Change, copies: Copies) -> tuple[list[str], list[str], list[str]]:
    """Every wording to be erased, its details (reasons, steps, references), and the files it came from."""
    backing = [item for entry in copies.entries for item in entry.evidence]
    events = [*copies.events, *find_events(change.home, {item.event for item in backing})]
    steps = (step.record for entry in copies.entries for step in entry.history)
    versions: list[Add | Reword | Event] = [*events, *(one for one in steps if isinstance(one, Add | Reword))]
    details = [text for one in versions for text in (one.why, one.attributes.steps)]
    details += [item.ref for item in backing] + [text for one in events for text in (one.detail, one.ref)]
    origins: list[Evidence | Event] = [*backing, *events]
    sources = [one.ref for one in origins if one.agent == IMPORT]
    statements = [one.text for one in versions] + [one.typed for one in events if one.typed]
    if sources:
        # In its file, an imported statement does not start with its headings.
        statements += [rest for text in statements for _, rest in phrases.endings(text)[-1:]]
    return statements, [text for text in details if text not in sources], sources


def _may_have_synced(change: Change, entries: list[Entry]) -> bool:
    has_remote = bool(change.settings.remote) or (change.home.local / local_layout.GIT).exists()
    return has_remote and any(layout.is_ledger(entry.history[0].run.path) for entry in entries)


def _purge_of(entry: Entry, fingerprints: Iterable[str]) -> Purge:
    """The entry's Purge record, with digests that identify its lines and repeats after erasure."""
    known = {
        *entry.former_lines,
        *((one.file, one.digest) for one in (entry, *entry.rival_edits)),
        *purge_marks(entry),
    }
    known |= {(entry.file, mark) for mark in fingerprints}
    return Purge(entry.id, tuple(sorted(f"{digest} {file}" for file, digest in known)))


def _derived_entries(state: State, entry: Entry) -> Iterator[Entry]:
    """The entries whose text was derived from `entry`, or from which its text was derived."""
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
    # Skip a combination's sources: they were not replaced, and any to erase are already in `entries`.
    for entry in entries:
        losers[entry.id] = [one for one in losers.get(entry.id, ()) if one.id not in entry.sources]
    found = dict.fromkeys(entries)
    waiting = list(entries)
    for entry in waiting:
        waiting += [loser for loser in losers.get(entry.id, ()) if loser not in found]
        found |= dict.fromkeys(losers.get(entry.id, ()))
    return waiting[len(entries) :]


def _find_remnants(
    change: Change, statements: Iterable[str], details: Iterable[str], outside: Iterable[Path]
) -> list[Remnant]:
    """Search every file of the home, and the files in `outside`, for the erased text.

    Whole `statements` always match. A phrase from them or from `details` matches only if no kept text has it.
    """
    whole = searchable(statements)
    others = _other_statements(change)
    quoting = {key: text for key, text in others.items() if any(words in text for words in whole)}
    remains = [
        Remnant(key, _erase_too(key, "another statement contains the erased text"))
        for key in dict.fromkeys(key for key, _ in quoting)
    ]
    parts = {phrase for words in (*whole, *map(bare_words, details)) for phrase in _phrases(words)}
    other_text = "\n".join(others.values())
    wanted = whole | {phrase for phrase in parts if phrase not in other_text}
    inside = (path.relative_to(change.home.root) for path in _files(change.home.root))
    for path in (*inside, *outside):
        place = path.as_posix()
        try:
            content = decode((change.home.root / path).read_bytes())
        except FileNotFoundError:
            continue
        except OSError as error:
            remains.append(Remnant(place, f"it could not be searched ({error.strerror})"))
            continue
        name = path.name if path.is_absolute() else place
        text = bare_words(name) + bare_words(_JSON_ESCAPE.sub(_unescaped, content))
        for quotation in () if path.is_absolute() else quoting.values():
            text = text.replace(quotation, " ")
        if any(words in text for words in wanted):
            remains.append(Remnant(place, _advice(change, place, content)))
    if (change.home.root / ".git").exists():
        remains.append(
            Remnant(".git", "the home's own repository was not searched, and keeps what was committed")
        )
    return remains


def _erase_too(key: str, reason: str) -> Hint:
    return Hint(reason, "; ", Remedy("purge", f"forget {key} --purge", key), " erases it")


def _other_statements(change: Change) -> dict[tuple[str, int], str]:
    """The normalised texts of all entries and pending events, by (id, position among that id's texts)."""
    kept: dict[str, list[str]] = {}
    for entry in change.state.entries.values():
        refs = [item.ref for item in entry.evidence]
        kept[entry.id] = [*wordings_of(entry), entry.why, entry.attributes.steps, *refs]
    for event in change.scan().events:
        kept[event.id] = [event.text, event.why, event.attributes.steps, event.ref]
    return {
        (key, number): bare_words(text)
        for key, texts in kept.items()
        for number, text in enumerate(texts)
        if text
    }


def _advice(change: Change, place: str, content: str) -> str:
    if os.path.isabs(place) and PUBLISHED in content:
        return "`dreamfold publish` on this file redraws its block; commits of the file keep the text"
    if os.path.isabs(place) and BRIEF in content:
        return "`dreamfold brief --write` on this file redraws its brief; edit any other line yourself"
    if fault := change.copy.held.get(place.removeprefix(".dreamfold/seen/")):
        return f"the file {fault.cause}, so it is held back; fix that, and the entry's line will be removed"
    if place == f"{local_layout.FOLDER}/{local_layout.PROMPTS}":
        return "another prompt has some of its words; deleting this file drops every unread prompt"
    return "Dreamfold does not rewrite this; edit or delete it yourself"


def _files(root: Path) -> Iterator[Path]:
    """Every file except those in git's folders, which are compressed and are reported separately."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name != ".git" and Path(folder, name) != root / ".dreamfold" / "git"
        )
        yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())


def _phrases(words: str) -> Iterator[str]:
    parts = words.split()
    yield from searchable([words])
    for start in range(len(parts) - _PHRASE_WORDS + 1):
        if len(phrase := " ".join(parts[start : start + _PHRASE_WORDS])) >= _LEAST_PHRASE_CHARACTERS:
            yield f" {phrase} "


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
