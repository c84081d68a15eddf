"""Carries out a purge: blanks the entries in the ledger, and deletes local copies of their text.

This is the only operation that rewrites ledger files.
"""

import json
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .. import lines, local_layout
from ..attributes import NO_ATTRIBUTES
from ..errors import DreamfoldError
from ..events.event import IMPORT, Event
from ..events.waiting import find_events, scan_events
from ..files import decode, list_folder, read_file, write_file
from ..home import Home
from ..ids import fingerprint
from ..layout import Layer
from ..prompts import open_store
from . import phrases
from .entries import Entry, wording_of
from .fold import State
from .former_lines import rival_id
from .records import (
    Add,
    Ask,
    Check,
    Cues,
    Evidence,
    Merge,
    Move,
    Record,
    Replace,
    Reword,
    Ruling,
    Run,
    ScopeMove,
    Sentence,
    Shadow,
    Topic,
    Unknown,
)

ERASED = "erased"
"""The `reason` of the `Skip` record for a purged event."""

# Purged text can also be in the undo data, and in a temporary index left by a killed process.
_DELETED_BY_A_PURGE = (*local_layout.CACHES, local_layout.UNDO, "index.*")
_WORD = re.compile(r"[^\W_]+")
_LEAST_CHARACTERS = 6


def fingerprints_in(purged: Iterable[Entry]) -> set[str]:
    """The `fingerprint` of each purged text, along with the line digests in the same `former_lines`."""
    return {digest for entry in purged for _, digest in entry.former_lines}


class PurgedText:
    """Recognises the text of purged entries by their digests."""

    def __init__(self, purged: Iterable[Entry]) -> None:
        self.statements: set[str] = set()
        self._steps: dict[Layer, set[str]] = {}
        for entry in purged:
            digests = fingerprints_in([entry])
            steps = {digest for digest in digests if phrases.step_mark(digest) in digests}
            self.statements |= digests - steps
            self._steps.setdefault(entry.project, set()).update(steps)

    def is_in(self, text: str) -> bool:
        return bool(self.statements) and phrases.contains(text, self.statements)

    def is_a_sentence_of(self, text: str) -> bool:
        """Finds less than `is_in`, but is fast enough for a whole history of prompts."""
        sentences = phrases.claims(text) if self.statements else ()
        return not self.statements.isdisjoint(map(phrases.digest, sentences))

    def steps_for(self, layer: Layer, text: str, steps: str) -> set[str]:
        """The digests of the purged steps that this statement must not repeat.

        Unrelated procedures share steps, so another layer's count only for a version of the same procedure.
        """
        if steps and phrases.title_mark(text) in self.statements:
            own = set(map(phrases.digest, phrases.claims(steps)))
            for purged in self._steps.values():
                if len(own & purged) > len(own - purged):
                    return purged | self._steps.get(layer, set())
        return self._steps.get(layer, set())

    def is_repeated_by(self, statement: Event | Add | Reword, layer: Layer, *, is_imported: bool) -> bool:
        """Whether the statement has a purged wording. An imported one may have it inside any field."""
        is_same = fingerprint(statement.text) in self.statements
        if is_same or not is_imported:
            return is_same
        fields = (statement.text, statement.why, statement.attributes.steps, *statement.attributes.cues)
        return self.is_line_of(statement, layer) or any(map(self.is_in, fields))

    def is_line_of(self, statement: Event | Add | Reword, layer: Layer) -> bool:
        """Whether the statement, without its headings, is a purged one."""
        text, steps = statement.text, statement.attributes.steps
        purged = self.statements | self.steps_for(layer, text, steps)
        return any(phrases.digest(rest) in purged for _, rest in phrases.endings(text, steps))


def versions_of(entry: Entry) -> list[Entry | Add | Reword]:
    """The entry, and the records that gave it a text, reason or steps."""
    records = (record for _, record in entry.history if isinstance(record, Add | Reword))
    return [] if entry.purged else [entry, *records]


def wordings_of(entry: Entry) -> list[str]:
    """Every text that the entry has had."""
    return list(dict.fromkeys(version.text for version in versions_of(entry) if version.text))


def purged_entries(state: State) -> dict[str, Entry]:
    return {entry.id: entry for entry in state.entries.values() if entry.purged}


def without_purged_text(run: Run, purged: Mapping[str, Entry]) -> Run:
    """The run with all text of the purged entries removed."""
    return run._replace(records=[_blanked(record, purged) for record in run.records]) if purged else run


def _blanked(record: Record, purged: Mapping[str, Entry]) -> Record:
    match record:
        case Add() if record.id in purged:
            return record._replace(text="", why="", attributes=NO_ATTRIBUTES, raw="", section="", reason="")
        case Reword() if record.id in purged:
            if record.text:
                # Keep what derives from the text: a machine that has not synced the purge may still use it.
                entry = purged[record.id]
                record = record._replace(
                    was=entry.digest_with(wording_of(record)), rival=rival_id(entry, record)
                )
            return record._replace(text="", why="", attributes=NO_ATTRIBUTES, raw="", reason="")
        case Evidence() if record.id in purged:
            return record._replace(ref="", uncommitted="")
        case Check() | ScopeMove() | Ruling() | Topic() | Cues() | Unknown() if record.id in purged:
            return Check(record.id)
        case Sentence() if purged.keys() & record.entries:
            return record._replace(text="")
        case Move() if record.id in purged:
            return record._replace(section="", reason="")
        # The record's reason may quote either entry, so blank it if either was purged.
        case Replace() | Merge() | Shadow() if purged.keys() & {record.id, record.winner}:
            return record._replace(reason="")
        case Reword() if record.attributes.exception_to in purged:
            return record._replace(reason="")
        case Ask() if purged.keys() & record.entries:
            return record._replace(reason="")
    return record


def erase_local_copies(home: Home, state: State, purged: Mapping[str, Entry]) -> bool:
    """Delete the events and caches that contain purged text. Returns false if that was already done."""
    events = {item.event for entry in purged.values() for item in entry.evidence}
    # Include events whose evidence was undone: their files still contain the text.
    events |= {event for event, entry_id in state.consumed.items() if entry_id in purged}
    mark = home.local / local_layout.ERASED
    done = set(decode(read_file(mark) or b"").split())
    if purged.keys() | events <= done:
        return False
    # Delete events that repeat a purged text only the first time. Any recorded later are deliberate.
    new = [purged[entry_id] for entry_id in purged.keys() - done]
    skipped = {event for event, entry_id in state.consumed.items() if not entry_id}
    waiting = scan_events(home, state.names, state.consumed.__contains__).events
    erased = PurgedText(new)
    repeats = [
        one
        for one in (*waiting, *find_events(home, skipped))
        if erased.is_repeated_by(one, one.project, is_imported=one.agent == IMPORT)
    ]
    # Before the purge arrived, a repeat may have been filed under the entry that this one was merged into.
    filed = find_events(home, state.consumed.keys() - skipped - events) if erased.statements else []
    repeats += [one for one in filed if _is_misfiled_repeat(one, state, erased)]
    delete_caches(home, events | erase_events(home, state, [*find_events(home, events), *repeats], erased))
    # While a purged line is still in its file, the caches must be deleted again later.
    seen = {file: read_file(home.local / local_layout.SEEN / file) for file in {one.file for one in new}}
    unpatched = {file for file, data in seen.items() if has_purged_line(state, file, data)}
    unfinished = {entry.id for entry in new if entry.file in unpatched}
    write_file(mark, "\n".join(sorted((purged.keys() | events) - unfinished)).encode())
    return True


def _is_misfiled_repeat(event: Event, state: State, erased: PurgedText) -> bool:
    """Whether the event has a purged wording that the entry which it supports never had."""
    mark, entry = fingerprint(event.text), state.entries.get(state.consumed[event.id])
    return mark in erased.statements and not (entry and mark in map(fingerprint, wordings_of(entry)))


def erase_events(
    home: Home, state: State, events: Collection[Event], erased: PurgedText, wordings: Iterable[str] = ()
) -> set[str]:
    """Delete the events, and the prompts and dismissed candidates that have their words or the `wordings`.

    Returns the ids of the deleted events. A damaged prompt store is left for the search for remnants.
    """
    texts = [*wordings, *(text for one in events for text in (one.text, one.typed, one.quote))]
    wanted = searchable(texts)

    def is_erased(text: str) -> bool:
        return any(map(bare_words(text).__contains__, wanted)) or erased.is_a_sentence_of(text)

    skipped = find_events(home, {event for event, entry_id in state.consumed.items() if not entry_id})
    deleted = [*events, *(one for one in skipped if one.typed and is_erased(one.typed))]
    with suppress(DreamfoldError), open_store(home) as store:
        store.erase([one.id for one in deleted], is_erased)
    for event in deleted:
        Path(event.path).unlink(missing_ok=True)
    return {one.id for one in deleted}


def bare_words(text: str) -> str:
    """The text as lower-case words, so that case, markup and a file name's hyphens cannot hide a match."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def searchable(texts: Iterable[str]) -> set[str]:
    """The `bare_words` of each text that is too long to match by chance."""
    return {words for words in map(bare_words, texts) if len(words.strip()) >= _LEAST_CHARACTERS}


def delete_caches(home: Home, events: Collection[str]) -> None:
    """Delete the caches, and quotations in the stored reports."""
    delete_local(home, _DELETED_BY_A_PURGE)
    for name in list_folder(home.local / local_layout.REPORTS):
        # Any report may quote the text. `report` can rebuild most of it from the ledger.
        path = home.local / local_layout.REPORTS / name
        try:
            folded = json.loads(path.read_bytes())["folded"]
        except (ValueError, KeyError, TypeError):
            path.unlink()
            continue
        # Keep the texts of events that were not erased. Drop reasons and notes: they may quote purged text.
        kept = {event: (text, "") for event, (text, _) in folded.items() if event not in events}
        write_file(path, json.dumps({"folded": kept}).encode(), durable=False)


def delete_local(home: Home, patterns: Iterable[str]) -> None:
    """Delete the files and folders in `.dreamfold/` that match these globs."""
    for path in (path for pattern in patterns for path in home.local.glob(pattern)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def has_purged_line(state: State, file: str, data: bytes | None) -> bool:
    """Whether this version of a curated file has a purged entry's line, which may have been moved there."""
    purged = purged_entries(state)
    if not purged or not data:
        return False
    text = decode(data)
    neighbours = (one for one in state.entries.values() if one.file == file and not one.purged)
    digests = fingerprints_in(purged.values()) - {one.digest for one in neighbours}
    return not purged.keys().isdisjoint(lines.ID_MARK.findall(text)) or any(
        line and lines.digest_of(lines.body_of(line)) in digests for line in text.splitlines()
    )
