"""Our one marked block in `recent.md`: the latest entries of every layer, newest first."""

from heapq import nlargest

from ... import templates
from .. import clock, lines
from ..ledger.fold import State
from ..wording import shorten
from .markdown import RECENT_END, RECENT_START, Document

MOST_LINES = 149
_MOST_ENTRIES = 20


def without_block(data: bytes) -> bytes:
    document = Document(data)
    above, below = _around_block(document)
    return document.encode(above + below)


def redraw(state: State, data: bytes, private: frozenset[str]) -> bytes:
    """The file with the block drawn anew, as long as the file's own lines leave room."""
    document = Document(data)
    above, below = _around_block(document)
    room = MOST_LINES - len(above) - len(below) - len(_block([]).split("\n")) - 1
    shown = (
        entry
        for entry in state.entries.values()
        if entry.status == "active" and not entry.by_hand and entry.project not in private
    )
    rows = [
        (
            clock.to_day(entry.at),
            entry.project or "org",
            entry.kind,
            lines.compose(shorten(entry.text, 200), "", []),
        )
        for entry in nlargest(min(room, _MOST_ENTRIES), shown, key=lambda entry: (entry.at, entry.id))
    ]
    return document.encode(above + (document.new_lines("\n" + _block(rows)) if rows else []) + below)


def _block(rows: list[tuple[str, str, str, str]]) -> str:
    return templates.render("recent.md.j2", start=RECENT_START, end=RECENT_END, rows=rows).rstrip("\n")


def _around_block(document: Document) -> tuple[list[str], list[str]]:
    block = next((block for block in document.blocks if block.shape == "recent"), None)
    if block is None:
        return document.lines, []
    has_gap = block.start > 0 and not document.plain[block.start - 1].strip()
    return document.lines[: block.start - has_gap], document.lines[block.end :]
