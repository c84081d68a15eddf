"""Merges the layout of two versions of a curated file: headings, comments and the order of lines.

Our changes are replayed on the remote's version, and the remote wins where both changed the same thing. The
merge never fails: the ledger decides which entries a file shows, and the patch that follows enforces that.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ..lines import ID_MARK
from .blocks import ENTRY_SHAPES, heading_level
from .document import Document
from .generated_blocks import has_block, without_block
from .headings import heading_key, topic_key
from .locate import EntryLocator
from .patch import new_file

_HEADED = ("heading", "section")
_REWORDED_RATIO = 0.6


class _Piece(NamedTuple):
    """One markdown block of a file, with the blank lines, block and heading above it."""

    shape: str
    raw: str
    gap: list[str]
    """The blank lines above it."""
    lines: list[str]
    above: tuple[str, str]
    """The shape and text of the block that it followed."""
    section: str

    @property
    def continues_a_list(self) -> bool:
        return self.shape == "row" or self.shape == self.above[0] == "item"


_Pieces = dict[Hashable, _Piece]


def merge_layout(locator: EntryLocator, file: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    versions = [new_file(file) if base is None else base, ours, theirs]
    if has_block(file):
        versions = [without_block(data) for data in versions]
    (_, old), (_, own), (document, other) = (_pieces(locator, file, data) for data in versions)
    in_theirs = list(other.values())
    if made := set(map(topic_key, locator.made_headings(file))):
        own, other = _without_new_lines(own, old | other, made), _without_new_lines(other, old | own, made)
    result = _replay(
        old, _with_old_keys(old, own, other, made), _with_old_keys(old, other, own, made), document
    )
    if result == in_theirs:
        return theirs
    while True:
        data = document.encode(_joined(result, document))
        intact = {block.raw for block in locator.read(file, data).document.blocks}
        # Drop any entry that now parses as part of its neighbour. `patch` inserts it again later.
        kept = [piece for piece in result if piece.raw in intact or piece.shape not in ENTRY_SHAPES]
        if len(kept) == len(result):
            return data
        result = kept


def _pieces(locator: EntryLocator, file: str, data: bytes) -> tuple[Document, _Pieces]:
    """Parse a version, and key its blocks: an entry by its id, and any other block by its text."""
    located = locator.read(file, data)
    document, entries = located.document, {block.start: entry.id for block, entry in located.found if entry}
    pieces: _Pieces = {}
    seen: Counter[str] = Counter()
    position, above = 0, ("", "")
    for block in document.blocks:
        name = entries.get(block.start, block.raw.strip())
        if block.shape == "layout" and block.start == 0 and name.startswith("---\n"):
            name = "\nfrontmatter"
        elif block.shape == "heading" and heading_level(block.raw) == 1 and not seen["\ntitle"]:
            name = "\ntitle"
        seen[name] += 1
        gap, lines = document.lines[position : block.start], document.lines[block.start : block.end]
        pieces[name, seen[name]] = _Piece(block.shape, block.raw, gap, lines, above, block.section)
        position, above = block.end, (block.shape, block.raw)
    return document, pieces


def _without_new_lines(pieces: _Pieces, elsewhere: _Pieces, made: set[str]) -> _Pieces:
    """Drop the lines with an id that are new in this version, so that `patch` inserts them by topic."""
    return {
        key: piece
        for key, piece in pieces.items()
        if key in elsewhere or not ID_MARK.search(piece.raw) or heading_key(piece.section) not in {"", *made}
    }


def _differences(old: _Pieces, new: _Pieces) -> Iterator[tuple[list[Hashable], list[Hashable]]]:
    """Diff the order of two versions' blocks. Yields the removed and the added keys of each change."""
    before, after = list(old), list(new)
    for change, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if change != "equal":
            yield before[start:end], after[first:last]


def _with_old_keys(old: _Pieces, new: _Pieces, other_side: _Pieces, made: set[str]) -> _Pieces:
    """Return `new`, with each reworded heading, comment or lead-in under the key that it has in `old`.

    A heading in `made` (our topics) or in `other_side` (the other version) never counts as reworded.
    """
    renamed: dict[Hashable, Hashable] = {}
    old_parents, new_parents = _parents(old), _parents(new)
    shared = {(old_parents[key][0], new_parents[key][0]) for key in old.keys() & new.keys()}
    for removed_keys, added_keys in _differences(old, new):
        free = [
            key
            for key in removed_keys
            if key not in new and old[key].shape in ("heading", "layout", "lead-in")
        ]
        free = [key for key in free if old[key].shape != "heading" or heading_key(old[key].raw) not in made]
        for key in (key for key in added_keys if free and key not in old):
            if new[key].shape == "heading" and (key in other_side or heading_key(new[key].raw) in made):
                continue
            for former in free:
                if old[former].shape == new[key].shape and (
                    (former, key) in shared
                    or (new[key].shape != "heading" and _are_alike(old[former].raw, new[key].raw))
                ):
                    renamed[key] = former
                    free.remove(former)
                    break
    return {renamed.get(key, key): piece for key, piece in new.items()}


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one, other).ratio() >= _REWORDED_RATIO


def _parents(pieces: _Pieces) -> dict[Hashable, tuple[Hashable, Hashable]]:
    """Map each block's key to two keys: its heading's, and its table header's or lead-in's."""
    parents: dict[Hashable, tuple[Hashable, Hashable]] = {}
    heading = head = None
    for key, piece in pieces.items():
        is_listed = piece.shape == "row" or (
            piece.shape == "item" and head and pieces[head].shape == "lead-in"
        )
        parents[key] = (None if piece.shape in _HEADED else heading, head if is_listed else None)
        if piece.shape == "heading":
            heading = key
        if not is_listed and piece.shape != "placeholder":
            head = key if piece.shape in ("layout", "lead-in") else None
    return parents


def _needed(old: _Pieces, new: _Pieces) -> set[Hashable]:
    """The keys of the headings, table headers and lead-ins above the entries that `new` adds to `old`."""
    parents = _parents(new)
    return {parent for key in new.keys() - old if new[key].shape in ENTRY_SHAPES for parent in parents[key]}


def _replay(old: _Pieces, own: _Pieces, theirs: _Pieces, document: Document) -> list[_Piece]:
    """Apply the changes from `old` to `own` to `theirs`, the remote's version."""
    removed, inserted = _our_changes(old, own, theirs)
    followers = _followers(old, own, theirs, removed & inserted)
    removed.update(*followers.values())
    kept = [key for key in theirs if key not in removed]
    position = {key: number for number, key in enumerate(kept)}

    def ours(key: Hashable) -> _Piece:
        piece = own[key]
        return piece._replace(gap=[document.newline] * len(piece.gap), lines=document.new_lines(piece.raw))

    def goes_first(key: Hashable, piece: _Piece) -> bool:
        """Whether the remote added block `key`, and it can precede `piece` without splitting a list."""
        if key in old or key in own:
            return False
        if piece.continues_a_list:
            return theirs[key].shape == piece.shape
        return piece.shape in _HEADED or theirs[key].shape not in _HEADED

    after: dict[int, list[_Piece]] = {}
    anchor = -1
    for key, piece in own.items():
        if key in position:
            anchor = position[key]
        elif key in inserted:
            while anchor + 1 < len(kept) and goes_first(kept[anchor + 1], piece):
                anchor += 1
            after.setdefault(anchor, []).extend([ours(key), *map(theirs.__getitem__, followers.get(key, ()))])

    result = after.get(-1, [])
    for number, key in enumerate(kept):
        is_ours = key in old and key in own and old[key].raw == theirs[key].raw != own[key].raw
        result += [ours(key) if is_ours else theirs[key], *after.get(number, [])]
    return result


def _followers(
    old: _Pieces, own: _Pieces, theirs: _Pieces, moved: set[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """The blocks that `theirs` added to a section that we moved, grouped by the moved block above them."""
    followers: dict[Hashable, list[Hashable]] = {}
    parents = _parents(theirs)
    leader = None
    for key, piece in theirs.items():
        if key in moved and (piece.shape == "heading" or parents[key][0] in moved):
            leader = key
        elif piece.shape in _HEADED:
            leader = None
        elif leader and key not in old and key not in own:
            followers.setdefault(leader, []).append(key)
    return followers


def _our_changes(old: _Pieces, own: _Pieces, theirs: _Pieces) -> tuple[set[Hashable], set[Hashable]]:
    """The keys of the blocks to remove from `theirs`, and of those to insert. A moved block is in both."""
    removed: set[Hashable] = set()
    inserted = _needed(old, own) - theirs.keys()
    for removed_keys, added_keys in _differences(old, own):
        # Keep the line of a removed entry, so that the patch can put its replacement in the same place.
        removed.update(key for key in removed_keys if key in own or old[key].shape not in ENTRY_SHAPES)
        inserted.update(key for key in added_keys if key in theirs or key not in old)
    return removed - (own.keys() - inserted) - (_needed(old, theirs) - own.keys()), inserted


def _joined(pieces: list[_Piece], document: Document) -> list[str]:
    """Join the blocks into lines. Adds a blank line between new neighbours that would parse as one block."""
    lines: list[str] = []
    for above, piece in zip([None, *pieces], pieces, strict=False):
        if above is None:
            gap = []
        elif piece.above[1] == above.raw or piece.above[0] == above.shape == piece.shape == "item":
            gap = piece.gap
        elif (
            piece.shape == "row" and above.shape in ("row", "layout")
        ) or piece.shape == above.shape == "item":
            gap = []
        else:
            gap = piece.gap or [document.newline]
        lines += gap + piece.lines
    return lines
