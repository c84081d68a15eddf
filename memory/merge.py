"""Merges the layout of two versions of a curated file: headings, comments and the order of lines.

The ledger decides which entries a file shows, and the patch that follows enforces that. So this merge
cannot conflict: it replays our changes on the remote's version, and the remote wins a clash.
"""

from collections import Counter
from collections.abc import Hashable
from difflib import SequenceMatcher
from typing import NamedTuple

from . import layout
from .identify import Places
from .markdown import ENTRY_SHAPES, Document
from .patch import new_file
from .recent import without_block


class _Piece(NamedTuple):
    shape: str
    raw: str
    gap: list[str]
    """The blank lines above it."""
    lines: list[str]


_Pieces = dict[Hashable, _Piece]


def merge_layout(places: Places, file: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    versions = [new_file(file) if base is None else base, ours, theirs]
    if file == layout.RECENT:
        versions = [without_block(data) for data in versions]
    (_, old), (_, own), (document, merged) = (_pieces(places, file, data) for data in versions)
    result = _replay(old, own, merged, document)
    if result == list(merged.values()):
        return theirs
    return document.encode(_joined(result, document))


def _pieces(places: Places, file: str, data: bytes) -> tuple[Document, _Pieces]:
    """The blocks by what they are: an entry by its id, whatever its wording, and the rest by their text."""
    reading = places.read(file, data)
    document, entries = reading.document, {block.start: entry.id for block, entry in reading.found if entry}
    pieces: _Pieces = {}
    seen: Counter[str] = Counter()
    position = 0
    for block in document.blocks:
        name = entries.get(block.start, block.raw.strip())
        seen[name] += 1
        gap, lines = document.lines[position : block.start], document.lines[block.start : block.end]
        pieces[name, seen[name]], position = _Piece(block.shape, block.raw, gap, lines), block.end
    return document, pieces


def _replay(old: _Pieces, own: _Pieces, theirs: _Pieces, document: Document) -> list[_Piece]:
    removed, inserted = _our_changes(old, own, theirs)
    kept = [key for key in theirs if key not in removed]
    position = {key: number for number, key in enumerate(kept)}

    def ours(key: Hashable) -> _Piece:
        piece = own[key]
        return piece._replace(gap=[document.newline] * len(piece.gap), lines=document.new_lines(piece.raw))

    after: dict[int, list[_Piece]] = {}
    anchor = -1
    for key, piece in own.items():
        if key in position:
            anchor = position[key]
        elif key in inserted:
            # What the remote added at the same place comes first. An entry stays under its own heading.
            while anchor + 1 < len(kept) and kept[anchor + 1] not in old and kept[anchor + 1] not in own:
                is_new_section = theirs[kept[anchor + 1]].shape in ("heading", "section")
                if (is_new_section and piece.shape not in ("heading", "section")) or _has_heading(
                    after.get(anchor, [])
                ):
                    break
                anchor += 1
            after.setdefault(anchor, []).append(ours(key))

    result = after.get(-1, [])
    for number, key in enumerate(kept):
        is_ours = key in old and key in own and old[key].raw == theirs[key].raw != own[key].raw
        result += [ours(key) if is_ours else theirs[key], *after.get(number, [])]
    return result


def _our_changes(old: _Pieces, own: _Pieces, theirs: _Pieces) -> tuple[set[Hashable], set[Hashable]]:
    """What we took out and what we put in. A line that we moved is in both."""
    removed: set[Hashable] = set()
    inserted: set[Hashable] = set()
    before, after = list(old), list(own)
    for change, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        gone = before[start:end]
        # An entry that we removed is left for the patch, so that its replacement can take its place.
        removed.update(key for key in gone if key in own or old[key].shape not in ENTRY_SHAPES)
        clashes = Counter(
            old[key].shape for key in gone if key not in theirs and old[key].shape in ("heading", "layout")
        )
        for key in after[first:last]:
            if clashes[own[key].shape] > 0:
                clashes[own[key].shape] -= 1
            elif key in theirs or key not in old:
                inserted.add(key)
    return removed - (set(own) - inserted), inserted


def _has_heading(pieces: list[_Piece]) -> bool:
    return any(piece.shape == "heading" for piece in pieces[-1:])


def _joined(pieces: list[_Piece], document: Document) -> list[str]:
    """The lines, with a blank one wherever two blocks that are new neighbours would read as one."""
    neighbours = {
        (one.raw, other.raw) for one, other in zip(document.blocks, document.blocks[1:], strict=False)
    }
    lines: list[str] = []
    for above, piece in zip([None, *pieces], pieces, strict=False):
        if above is None:
            gap = []
        elif (above.raw, piece.raw) in neighbours:
            gap = piece.gap
        elif (
            piece.shape == "row" and above.shape in ("row", "layout")
        ) or piece.shape == above.shape == "item":
            gap = []
        else:
            gap = piece.gap or [document.newline]
        lines += gap + piece.lines
    return lines
