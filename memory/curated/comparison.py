"""Compares a saved curated file with the copy last seen, entry by entry."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import layout
from ..clock import Time
from ..layout import is_same_file
from ..ledger.entries import IN_A_FILE, Entry
from .blocks import Block
from .document import Document
from .entry_blocks import governing_of, read_block, shows
from .inline_text import same_words
from .locate import EntryLocator
from .revisions import Revision

_REWORDED_PERCENT = 65


class Edit(NamedTuple):
    """One file as it was last seen and as it is now. None means that the file does not exist."""

    before: bytes | None
    after: bytes | None
    saved: Time
    revisions: tuple[Revision, ...] = ()
    """The recent changes that led to `before`, oldest first."""
    is_older: bool = False
    """Whether the file's time is earlier than that of the copy last seen, as after restoring a backup."""
    machine: str = ""
    """The name of the machine on which the file was saved."""


@dataclass
class Comparison:
    """How one file differs from the copy last seen, entry by entry."""

    name: str
    edit: Edit
    before: Document
    after: Document
    seen: dict[Entry, Block] = field(default_factory=dict)
    """The entries in the copy last seen."""
    found: dict[Entry, Block] = field(default_factory=dict)
    """The known entries in the file as it was saved, in their order."""
    size: int = 0
    """How many entries the file had before the edit."""
    gone: dict[Entry, Block | None] = field(default_factory=dict)
    """Entries that the file no longer shows, and each one's block as last seen."""
    added: list[Block] = field(default_factory=list)
    changed: list[tuple[Block, Entry, Block | None]] = field(default_factory=list)
    """Each edited block, its entry, and the block before the edit."""
    returned: list[tuple[Block, Entry]] = field(default_factory=list)
    """The blocks of entries that had been removed from this file and are back."""
    unchanged: list[Block] = field(default_factory=list)

    def private_layer(self, private: frozenset[str]) -> str | None:
        """The file's layer, if it is private. Lines move only between files for which this is the same."""
        layer = layout.layer_of(self.name)
        return layer if layer in private else None

    def reverted(self) -> list[Entry]:
        """The entries whose lines went back to an earlier wording."""
        return [
            entry
            for block, entry, _ in self.changed
            if block.digest != entry.digest and once_had(entry, self.name, block.digest)
        ]


def compare_files(
    locator: EntryLocator, edits: Mapping[str, Edit], private: frozenset[str]
) -> list[Comparison]:
    files = [_compare(locator, name, edit) for name, edit in sorted(edits.items())]
    _follow_moves(files, private)
    return files


def once_had(entry: Entry, file: str, digest: str) -> bool:
    """Whether the entry's line in `file` once had this `digest`."""
    return any(digest == former and is_same_file(file, place) for place, former in entry.former_lines)


def _compare(locator: EntryLocator, name: str, edit: Edit) -> Comparison:
    old, new = (locator.read(name, data or b"") for data in (edit.before, edit.after))
    file = Comparison(name, edit, old.document, new.document)
    file.seen = {entry: block for block, entry in old.found if entry}
    expected = locator.standing(name)
    file.gone = {
        entry: file.seen.get(entry) for entry in expected if edit.before is None or entry in file.seen
    }
    file.size = len(file.gone)
    for block, entry in new.found:
        if entry is None:
            file.added.append(block)
            continue
        file.found[entry] = block
        belongs_here = entry.status in IN_A_FILE and is_same_file(entry.file, name)
        before = file.seen.get(entry)
        file.gone.pop(entry, None)
        # Without a copy to compare with, an earlier wording means that the file is old, not edited.
        is_old = edit.before is None and (
            block.digest == entry.digest or shows(block, entry) or once_had(entry, name, block.digest)
        )
        if is_old or (before and say_the_same(before, block)):
            file.unchanged.append(block)
        elif before or belongs_here:
            file.changed.append((block, entry, before))
        else:
            file.returned.append((block, entry))
    return file


def say_the_same(one: Block, other: Block) -> bool:
    return same_words(one.governing, other.governing) and same_words(one.raw, other.raw)


def _follow_moves(files: list[Comparison], private: frozenset[str]) -> None:
    """Treat a line that left one file and appeared in another as a move of its entry."""

    left: dict[tuple[str | None, str], tuple[Comparison, Entry]] = {}
    for file in files:
        for entry, before in file.gone.items():
            if before:
                left[file.private_layer(private), entry.id] = left[
                    file.private_layer(private), before.digest
                ] = (file, entry)

    def follow(file: Comparison, block: Block, key: str) -> bool:
        source, entry = left.get((file.private_layer(private), key), (file, None))
        if entry is None or entry not in source.gone:
            return False
        file.changed.append((block, entry, source.gone.pop(entry)))
        return True

    for file in files:
        file.added = [b for b in file.added if not (follow(file, b, b.id) or follow(file, b, b.digest))]
        file.returned = [
            (block, entry) for block, entry in file.returned if not follow(file, block, entry.id)
        ]


def follow_rewordings(file: Comparison, skipped: Container[Entry]) -> None:
    """Treat an added line that resembles a removed entry as its rewording, unless that entry is `skipped`."""
    gone = [entry for entry in file.gone if entry not in skipped]
    if not (gone and file.added):
        return
    from rapidfuzz import fuzz, process

    # Leave out the lead-in, or all items of one list would match each other closely.
    wordings = [
        f"{entry.text.removeprefix(governing_of(entry))} {entry.why} {entry.attributes.steps}".strip()
        for entry in gone
    ]
    procedures = {entry.text: position for position, entry in enumerate(gone) if entry.attributes.steps}
    matches = []
    for block in file.added:
        text, why, attributes = read_block(block._replace(ban="", lead_in=""), ours=True)
        wording = f"{text} {why} {attributes.steps}".strip()
        close = process.extract(wording, wordings, scorer=fuzz.ratio, score_cutoff=_REWORDED_PERCENT)
        matches += [(-score, block.start, position, block) for _, score, position in close]
        if text in procedures:
            # A procedure with the same text is the same entry, however much its steps have changed.
            matches.append((-_REWORDED_PERCENT, block.start, procedures[text], block))
    unmatched = {block.start: block for block in file.added}
    for _, start, position, block in sorted(matches):
        if start in unmatched and gone[position] in file.gone:
            del unmatched[start]
            file.changed.append((block, gone[position], file.gone.pop(gone[position])))
    file.added = list(unmatched.values())
