"""Adds review questions about imported entries whose lines were removed from their source file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz

from ...memory import ids
from ...memory.events.event import IMPORT, Event
from ...memory.layout import Layer
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import DROPPED, LIVE, Entry
from ...memory.ledger.records import Answer, Ask, Evidence
from ...memory.policy.combinations import is_combined, release
from ...memory.policy.settle import add_evidence, new_entry
from ...memory.ranks import JUDGE
from ..change import Change

_MOST_ASKED_SINGLY = 10
_ALIKE_PERCENT = 70
_WORDS_PER_MISSING = 5
# Matches the folder that format 1 wrote into a nested file's statements. Their ref has only the name.
_FOLDER_IN_TEXT = re.compile(r"^In \S+/: |\(in \S+/\): ")


class Dropped(NamedTuple):
    question: str
    entry: str
    text: str
    ref: str


class ImportedLines(NamedTuple):
    """What one import found."""

    words: dict[tuple[Layer, str], frozenset[str]]
    """The words of each file that was read, by layer and ref."""
    folders: dict[Layer, tuple[Path, Path]]
    """For each project whose folder was searched: its root, and the folder that was searched."""
    events: frozenset[str]
    replaced: frozenset[str]
    """The ids of the entries that a pending event supersedes."""

    def has_lost(self, layer: Layer, ref: str) -> bool:
        """Whether the file at `ref` is inside the folder that was searched, but no longer exists."""
        top, searched = self.folders.get(layer, (None, None))
        if top is None or searched is None or ref.startswith(("~/", "file:")):
            return False
        return (top / ref).is_relative_to(searched) and not (top / ref).exists()


def lowercase_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def ask_about_dropped(change: Change, draft: Draft, imported: ImportedLines) -> list[Dropped]:
    """Add review questions about entries that their source files no longer contain. Retires no entry."""
    for event in change.scan().events:
        is_read = (event.project, event.ref) in imported.words or imported.has_lost(event.project, event.ref)
        if event.origin == IMPORT and is_read and event.id not in imported.events:
            # A question needs an entry, so create this event's entry now and not in the dream.
            add_evidence(draft, new_entry(draft, event), event)
    _close_if_line_returned(draft, imported)
    for entry in [entry for entry in draft.state.entries.values() if is_combined(draft.state, entry)]:
        if not _was_asked(draft, entry) and _reason_to_ask(entry, imported):
            release(draft, entry)
    by_reason: dict[tuple[Layer, str, str], list[Entry]] = defaultdict(list)
    for entry in draft.state.entries.values():
        is_candidate = entry.status in LIVE and not entry.by_hand and entry.id not in imported.replaced
        if is_candidate and not _was_asked(draft, entry) and (found := _reason_to_ask(entry, imported)):
            by_reason[entry.project, *found].append(entry)
    dropped: list[Dropped] = []
    for (_, ref, reason), entries in by_reason.items():
        for group in _groups(entries):
            entry_ids = tuple(entry.id for entry in group)
            earlier = str(sum(question.type == DROPPED for question in group[0].questions))
            question = ids.derive(DROPPED, earlier, *entry_ids)
            draft.add(Ask(question, DROPPED, entry_ids, reason))
            dropped += (Dropped(question, entry.id, entry.text, ref) for entry in group)
    return dropped


def ungroup_if_reworded(event: Event, dropped: list[Dropped]) -> Event:
    """Take the event out of its file's `together` group if it resembles a removed line.

    Statements in one group cannot replace each other. Outside the group, the dream can replace the old
    wording with this one.
    """
    removed = (entry.text for entry in dropped if entry.ref == event.ref)
    if any(fuzz.ratio(event.text, text, score_cutoff=_ALIKE_PERCENT) for text in removed):
        return event._replace(together=ids.derive("reworded", event.ref, event.at))
    return event


def _reason_to_ask(entry: Entry, imported: ImportedLines) -> tuple[str, str] | None:
    """The source file and the reason to ask, if the entry came only from imports and no file has it now."""
    backing = entry.backing()
    if not backing or any(item.agent != IMPORT or item.event in imported.events for item in backing):
        return None
    reasons = [_reason_for_source(entry, item, imported) for item in backing]
    return reasons[-1] if all(reasons) else None


def _reason_for_source(entry: Entry, item: Evidence, imported: ImportedLines) -> tuple[str, str] | None:
    """The source file and the reason to ask, if `item`'s file is gone or no longer has the statement."""
    has_name_only = not (item.together or "/" in item.ref)
    if has_name_only:
        own = lowercase_words(entry.text)
        for (layer, ref), words in imported.words.items():
            has_same_name = layer == entry.project and ref.rpartition("/")[2] == item.ref
            if has_same_name and ref != item.ref and len(own - words) * _WORDS_PER_MISSING <= len(own):
                return ref, f"{ref} was imported again, and gave this in other words or not at all"
        if _FOLDER_IN_TEXT.search(entry.text):
            return None
    if (entry.project, item.ref) in imported.words:
        return item.ref, f"{item.ref} no longer says this in these words"
    if not has_name_only and imported.has_lost(entry.project, item.ref):
        return item.ref, f"{item.ref}, which said this, is gone"
    return None


def _was_asked(draft: Draft, entry: Entry) -> bool:
    answers = (
        draft.state.answers.get(question.id) for question in entry.questions if question.type == DROPPED
    )
    return any(answer is None or answer.by != JUDGE for answer in answers)


def _close_if_line_returned(draft: Draft, imported: ImportedLines) -> None:
    """Close a question if one of its lines is back in the file. Its other entries get a new question."""
    for question in list(draft.state.open_questions()):
        backing = (item for entry in question.entries for item in entry.backing())
        if question.type == DROPPED and any(item.event in imported.events for item in backing):
            draft.add(Answer(question.id, "reject", JUDGE))


def _groups(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Group entries into questions: one each if there are few, or else one for the whole file."""
    if len(entries) > _MOST_ASKED_SINGLY:
        yield entries
    else:
        yield from ([entry] for entry in entries)
