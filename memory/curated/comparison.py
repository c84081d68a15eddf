"""Compares curated files with the copies last seen, entry by entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import layout
from ..clock import Time
from ..files import decode
from ..layout import is_same_file
from ..ledger.entries import IN_A_FILE, Entry
from .blocks import Block
from .entry_blocks import governing_of, read_block, shows
from .inline_text import same_words
from .locate import EntryLocator
from .revisions import Revision, line_digests

_CLOSE_MATCH = 65


class Edit(NamedTuple):
    """One file as it was last seen and as it is. None is a file that does not exist."""

    before: bytes | None
    after: bytes | None
    saved: Time
    revisions: tuple[Revision, ...] = ()
    """The recent changes that led to `before`, oldest first."""
    is_older: bool = False
    """The file was written before the copy last seen, as one from a backup is."""


@dataclass
class Comparison:
    name: str
    edit: Edit
    seen: dict[Entry, Block] = field(default_factory=dict)
    found: dict[Entry, Block] = field(default_factory=dict)
    """The known entries in the file as it was saved, in their order."""
    size: int = 0
    """How many standing entries the file had."""
    gone: dict[Entry, Block | None] = field(default_factory=dict)
    """Entries that the file no longer shows, and each one's block as last seen."""
    fresh: list[Block] = field(default_factory=list)
    changed: list[tuple[Block, Entry, Block | None]] = field(default_factory=list)
    """A block, its entry, and the block that the writer started from."""
    returned: list[tuple[Block, Entry]] = field(default_factory=list)
    """The blocks of entries that had left this file."""
    unchanged: list[Block] = field(default_factory=list)

    def reverted(self) -> list[Entry]:
        """The entries whose lines went back to an earlier wording."""
        return [
            entry
            for block, entry, _ in self.changed
            if block.digest != entry.digest and has_had(entry, self.name, block.digest)
        ]


def compare_files(
    places: EntryLocator, edits: Mapping[str, Edit], private: frozenset[str]
) -> list[Comparison]:
    files = [_compare(places, name, edit) for name, edit in sorted(edits.items())]
    _follow_moves(files, private)
    return files


def has_had(entry: Entry, file: str, digest: str) -> bool:
    """Whether the entry once stood in that file with that wording."""
    return any(digest == former and is_same_file(file, place) for place, former in entry.former_lines)


def _compare(places: EntryLocator, name: str, edit: Edit) -> Comparison:
    file = Comparison(name, edit)
    if edit.before is not None:
        file.seen = {entry: block for block, entry in places.read(name, edit.before).found if entry}
    standing = places.standing(name)
    file.gone = {
        entry: file.seen.get(entry) for entry in standing if edit.before is None or entry in file.seen
    }
    file.size = len(file.gone)
    for block, entry in places.read(name, edit.after or b"").found:
        if entry is None:
            file.fresh.append(block)
            continue
        file.found[entry] = block
        stands_here = entry.status in IN_A_FILE and is_same_file(entry.file, name)
        before = file.seen.get(entry)
        file.gone.pop(entry, None)
        # With no last copy, a wording that the entry once had shows only that the file is old.
        is_old = edit.before is None and (
            block.digest == entry.digest or shows(block, entry) or has_had(entry, name, block.digest)
        )
        if is_old or (before and say_the_same(before, block)):
            file.unchanged.append(block)
        elif before or stands_here:
            file.changed.append((block, entry, before))
        else:
            file.returned.append((block, entry))
    return file


def say_the_same(one: Block, other: Block) -> bool:
    return same_words(one.governing, other.governing) and same_words(one.raw, other.raw)


def _follow_moves(files: list[Comparison], private: frozenset[str]) -> None:
    """Pair the lines that left one file with those that appeared in another."""

    def side(file: Comparison) -> str | None:
        layer = layout.layer_of(file.name)
        return layer if layer in private else None

    left: dict[tuple[str | None, str], tuple[Comparison, Entry]] = {}
    for file in files:
        for entry, before in file.gone.items():
            if before:
                left[side(file), entry.id] = left[side(file), before.digest] = (file, entry)

    def follow(file: Comparison, block: Block, key: str) -> bool:
        source, entry = left.get((side(file), key), (file, None))
        if entry is None or entry not in source.gone:
            return False
        file.changed.append((block, entry, source.gone.pop(entry)))
        return True

    for file in files:
        file.fresh = [b for b in file.fresh if not (follow(file, b, b.id) or follow(file, b, b.digest))]
        file.returned = [
            (block, entry) for block, entry in file.returned if not follow(file, block, entry.id)
        ]


def follow_rewordings(file: Comparison, unseen: set[Entry]) -> None:
    """Pair lines that lost their id, or never had one, with the entries that they closely match.

    The writer cannot have reworded an entry that they had not seen.
    """
    gone = [entry for entry in file.gone if entry not in unseen]
    if not (gone and file.fresh):
        return
    from rapidfuzz import fuzz, process

    # The words above a list are left out, or all of its items would be close matches.
    wordings = [
        f"{entry.text.removeprefix(governing_of(entry))} {entry.why} {entry.attributes.steps}".strip()
        for entry in gone
    ]
    procedures = {entry.text: position for position, entry in enumerate(gone) if entry.attributes.steps}
    matches = []
    for block in file.fresh:
        text, why, attributes = read_block(block._replace(ban="", lead_in=""), ours=True)
        wording = f"{text} {why} {attributes.steps}".strip()
        close = process.extract(wording, wordings, scorer=fuzz.ratio, score_cutoff=_CLOSE_MATCH)
        matches += [(-score, block.start, position, block) for _, score, position in close]
        if text in procedures:
            # A procedure under the same words is the same entry, however much its steps have changed.
            matches.append((-_CLOSE_MATCH, block.start, procedures[text], block))
    unmatched = {block.start: block for block in file.fresh}
    for _, start, position, block in sorted(matches):
        if start in unmatched and gone[position] in file.gone:
            del unmatched[start]
            file.changed.append((block, gone[position], file.gone.pop(gone[position])))
    file.fresh = list(unmatched.values())


# Recognises a save from an editor that had the file open while we wrote to it.
# Such a save is an earlier version of the file plus an edit. A save that is exactly an earlier version is
# taken
# at its word: that is what deleting the newest line looks like.


def unseen_by_the_writer(file: Comparison) -> set[Entry]:
    """The entries whose latest lines a stale save lacks; none if the save is not stale."""
    lacking = {*file.gone, *file.reverted()}
    if not (lacking and file.edit.revisions):
        return set()
    saved_lines = decode(file.edit.after or b"").split("\n")
    saved = line_digests(saved_lines)
    owners = {
        digest: entry for entry, block in file.seen.items() for digest in line_digests(block.raw.split("\n"))
    }
    newer: set[Entry] = set()
    unseen: set[Entry] = set()
    removed: frozenset[str] = frozenset()
    restored: frozenset[str] = frozenset()
    is_ours = False
    # Step back through the versions for as long as the save lacks all that came since.
    for revision in reversed(file.edit.revisions):
        brought = {owners[digest] for digest in revision.added if digest in owners}
        if not brought <= lacking:
            break
        newer |= brought
        is_ours = is_ours or (bool(brought) and not revision.by_hand)
        removed = (removed - revision.added) | revision.removed
        if is_ours and (not removed or removed & saved):
            unseen, restored = set(newer), removed
    if not unseen:
        return set()
    unchanged = {number for block in file.unchanged for number in range(block.start, block.end)}
    typed = line_digests(line for number, line in enumerate(saved_lines) if number not in unchanged)
    typed -= restored | line_digests(decode(file.edit.before or b"").split("\n"))
    return unseen if typed or lacking - unseen else set()
