"""Remembers every line under which an entry may still appear in some machine's file.

A machine patches its files before it receives other machines' records. An unrecognised line would be taken
for a new hand-written entry, so each earlier line is remembered by its file and digest.
"""

from .. import ids, lines
from ..attributes import NO_ATTRIBUTES
from .entries import Entry, wording_of
from .records import Add, EntryRecord, Move, Reword, Run


def note_line(entry: Entry, file: str, digest: str) -> None:
    if (file, digest) not in ((entry.file, entry.digest), *entry.former_lines):
        entry.former_lines += ((file, digest),)


def note_wording(entry: Entry, record: Reword) -> None:
    """Remember the line that `record` gave its writer, which a merge with other changes can make obsolete."""
    note_line(entry, entry.file, entry.digest_with(wording := wording_of(record)))
    if wording != wording_of(entry):
        entry.other_wordings += (wording,)


def note_overruled(entry: Entry, record: EntryRecord) -> None:
    """Remember the line that a skipped `record` produced in the files of the machine that wrote it."""
    if isinstance(record, Move):
        note_line(entry, record.file, entry.digest)
    elif isinstance(record, Reword) and record.raw:
        note_line(entry, entry.file, lines.digest_of(lines.body_of(record.raw)))


def rival_id(entry: Entry, record: Reword) -> str:
    content = lines.body_for("fact", record.text, record.why, "", record.attributes)
    return ids.derive(entry.id, content if record.sets else record.text)


def rival_edit(entry: Entry, record: Reword, run: Run) -> Add:
    """The new entry that a change becomes if it conflicts with an earlier change of the same entry."""
    return Add(
        id=rival_id(entry, record),
        file=entry.file,
        kind=entry.kind,
        text=record.text,
        at=run.at,
        why=record.why,
        # Format 1 gave a rival edit no attributes, and lines that were written then must still match.
        attributes=record.attributes if run.format > 1 else NO_ATTRIBUTES,
        raw=raw_of_rival(record),
        section=entry.section,
        by_hand=record.by_hand or not record.sets,
    )


def raw_of_rival(record: Reword) -> str:
    """The markdown for a rival edit: `record.raw`, or empty if that contains the original entry's id."""
    return "" if lines.ID_MARK.search(record.raw) else record.raw


def intended_rival(entry: Entry, was: str) -> Entry | None:
    """The rival edit of `entry` that has, or once had, the digest `was`. None if `entry` itself has it."""
    if not entry.rival_edits or was == entry.digest:
        return None
    had_it = (
        one for one in entry.rival_edits if was in (one.digest, *(digest for _, digest in one.former_lines))
    )
    return next(had_it, None)
