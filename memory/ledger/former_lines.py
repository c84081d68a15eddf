"""Remembers every line by which an entry may still appear in some machine's file.

Machines patch their own files before they hear of each other's records. A line that is not recognised would
be taken for something new that a person wrote, so each one is noted as a file and the digest of its wording.
"""

from .. import ids, lines
from ..attributes import NO_ATTRIBUTES
from .entries import Entry, entry_from
from .records import Add, EntryRecord, Move, Reword, Run


def note_line(entry: Entry, file: str, digest: str) -> None:
    if (file, digest) not in ((entry.file, entry.digest), *entry.former_lines):
        entry.former_lines += ((file, digest),)


def note_overruled(entry: Entry, record: EntryRecord) -> None:
    """The record has no effect, but the machine that wrote it has changed its own file."""
    if isinstance(record, Move):
        note_line(entry, record.file, entry.digest)
    elif isinstance(record, Reword) and record.raw:
        note_line(entry, entry.file, lines.digest_of(lines.body_of(record.raw)))


def note_edited_line(entry: Entry, rival: Entry, record: Reword) -> None:
    """Both are known by the line that the writer of this wording has in their file."""
    edited = Add(
        entry.id, entry.file, entry.kind, record.text, entry.at, record.why, record.attributes, record.raw
    )
    for one in (entry, rival):
        note_line(one, entry.file, entry_from(edited).digest)


def rival_edit(entry: Entry, record: Reword, run: Run) -> Add:
    """The entry of its own that a hand edit becomes if another hand edit of the same entry came first."""
    return Add(
        id=ids.derive(entry.id, record.text),
        file=entry.file,
        kind=entry.kind,
        text=record.text,
        at=run.at,
        why=record.why,
        # Format 1 gave it none, and its line in those files must still match.
        attributes=record.attributes if run.format > 1 else NO_ATTRIBUTES,
        raw=raw_of_rival(record),
        section=entry.section,
        by_hand=True,
    )


def raw_of_rival(record: Reword) -> str:
    """A rival edit keeps the shape of a row or a section, but not a line that has the first entry's id."""
    return "" if lines.ID_MARK.search(record.raw) else record.raw


def rival_meant(entry: Entry, was: str) -> Entry | None:
    """The rival edit whose wording a writer saw under the entry's id."""
    if not entry.rival_edits or was == entry.digest:
        return None
    had_it = (
        one for one in entry.rival_edits if was in (one.digest, *(digest for _, digest in one.former_lines))
    )
    return next(had_it, None)
