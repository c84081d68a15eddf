"""Repairs two kinds of accident in a saved file, so that capture does not record them as edits.

Deleting or moving an entry's first line leaves its steps behind, where they read as part of another entry.
A formatter can change the commands in an entry.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ..lines import body_of
from ..wording import shorten
from .blocks import Block
from .comparison import Comparison
from .document import Document
from .entry_blocks import head_and_steps, markdown_of, shows
from .inline_text import markup_free_key
from .reformatting import without_reformatting, wording_key

_Line = tuple[bool, str]
"""Whether a line is indented, and its text without a bullet: a formatter may have renumbered it."""


class _Fix(NamedTuple):
    """Replaces the lines from `start` to `end` of a saved file with `text`."""

    file: str
    start: int
    end: int
    text: str
    warning: str = ""


class _Changes:
    """The entry blocks of one file that only the copy last seen has, and those that only the save has."""

    def __init__(self, file: Comparison) -> None:
        self.file = file
        old, new = _unshared(file.before.entries, file.after.entries, str)
        self.old, self.new = _unshared(old, new, markup_free_key)
        self.old_by_name, self.new_by_name = _by_name(self.old), _by_name(self.new)


def repair(files: list[Comparison], private: frozenset[str], warnings: list[str]) -> dict[str, bytes]:
    """The new bytes of each saved file that needs a repair."""
    if not any(file.seen for file in files):
        return {}
    changes = [_Changes(file) for file in files]
    fixes: list[_Fix] = []
    for one in changes:
        layer = one.file.private_layer(private)
        fixes += _rejoin_steps(
            one, [other for other in changes if other.file.private_layer(private) == layer]
        )
    steps_fixes = list(fixes)
    for one in changes:
        taken = [fix.start for fix in steps_fixes if fix.file == one.file.name]
        fixes += [
            fix for fix in _undo_formatter(one) if not any(fix.start <= line < fix.end for line in taken)
        ]
    warnings += dict.fromkeys(f"{fix.file}: {fix.warning}" for fix in fixes if fix.warning)
    documents = {file.name: file.after for file in files}
    lines = {name: list(documents[name].lines) for name in {fix.file for fix in fixes}}
    for name, start, end, text, _ in sorted(fixes, reverse=True):
        lines[name][start:end] = documents[name].new_lines(text) if text else []
    return {name: documents[name].encode(lines[name]) for name in lines}


def _undo_formatter(changes: _Changes) -> Iterator[_Fix]:
    entries = {block.start: entry for entry, block in changes.file.seen.items()}
    by_wording = {wording_key(block.raw): block for block in changes.old}
    by_place = {block.start: block for block in changes.old}
    for block in changes.new:
        old = _find(block, changes.old_by_name)
        old = old or by_wording.get(wording_key(block.raw)) or by_place.get(block.start)
        if old is None or old.id != block.id:
            continue
        # The line may have had harmless changes before, so take the spelling from its entry.
        entry = entries.get(old.start)
        spelling = markdown_of(entry) if entry and shows(old, entry) else old.raw
        if (text := without_reformatting(old.raw, block.raw, spelling)) != block.raw:
            warning = "text that a formatter had changed was restored; if it was you, use `dreamfold edit`"
            yield _Fix(changes.file.name, block.start, block.end, text, warning)


def _rejoin_steps(changes: _Changes, targets: list[_Changes]) -> Iterator[_Fix]:
    """Remove steps that lost their first line. Put them under that line if it is in one of `targets`."""
    strays = _StrayLines(changes)
    for old in reversed(changes.old):
        head, steps = head_and_steps(old, ours=True)
        places = ((one, _find(old, one.new_by_name)) for one in (changes, *targets))
        target, moved = next(((one, block) for one, block in places if block), (changes, None))
        if moved and (not steps or head_and_steps(moved, ours=True)[1]):
            continue
        # If the statement was wrapped, more than the steps may be left.
        _, _, below_first_line = old.raw.partition("\n")
        left = strays.take(old, below_first_line, moved) or strays.take(old, steps, moved)
        if not left:
            continue
        has_gap = left.start > 0 and not changes.file.after.plain[left.start - 1].strip()
        warning = (
            f'the lines under "{shorten(body_of(head), 60)}" were {"moved" if moved else "deleted"} with it'
        )
        yield _Fix(changes.file.name, left.start - has_gap, left.stop, "", warning)
        if moved:
            yield _Fix(target.file.name, moved.end, moved.end, old.raw.removeprefix(head + "\n"))


class _StrayLines:
    """The lines of a save that may have been left behind by another entry."""

    def __init__(self, changes: _Changes) -> None:
        self._changes, self._plain = changes, changes.file.after.plain
        self._above_old, self._above_new = map(_blocks_above, (changes.file.before, changes.file.after))
        self._later_lines = {line for old in changes.old for line in _lines_of(old.raw)[1:]}
        self._places = [(number, block) for block in changes.new for number in self._strays_in(block)]
        self._lines = [_line(self._plain[number]) for number, _ in self._places]

    def take(self, old: Block, text: str, moved: Block | None) -> range:
        """The place where `text`, the end of `old`, was left behind. No line is returned twice."""
        lines = _lines_of(text)
        for first in reversed(range(len(self._lines) - len(lines) + 1) if lines else ()):
            end = first + len(lines)
            if self._lines[first:end] != lines:
                continue
            (start, holder), (last, _) = self._places[first], self._places[end - 1]
            is_unbroken = _lines_of("\n".join(self._plain[start : last + 1])) == lines
            if is_unbroken and self._was_left_in(holder, old, moved):
                del self._lines[first:end], self._places[first:end]
                return range(start, last + 1)
        return range(0)

    def _strays_in(self, block: Block) -> list[int]:
        numbers = [number for number in range(block.start, block.end) if self._plain[number].strip()]
        if origin := _find(block, self._changes.old_by_name):
            own, strays = Counter(_lines_of(origin.raw)), []
            for number in numbers:
                line = _line(self._plain[number])
                own[line] -= 1
                if own[line] < 0 and line in self._later_lines:
                    strays.append(number)
            return strays
        above = self._above_new.get(block.start)
        if self._stands_alone(block):
            is_under_a_new_heading = (
                above and above.shape == "heading" and above.raw not in self._changes.file.before.plain
            )
            return [] if is_under_a_new_heading else numbers
        # The block's first line is new. Unless it was typed just under another entry's, it replaces that one.
        return numbers[1:] if above and _find(above, self._changes.old_by_name) else []

    def _was_left_in(self, holder: Block, old: Block, moved: Block | None) -> bool:
        """False if lines from `old` were put into `holder` on purpose."""
        if origin := _find(holder, self._changes.old_by_name):
            return self._above_old.get(old.start) == origin if moved else origin.start < old.start
        return self._stands_alone(holder) or (
            moved is not None and self._above_new.get(holder.start) == moved
        )

    def _stands_alone(self, block: Block) -> bool:
        return block.raw[:1].isspace() and _lines_of(block.raw)[0] in self._later_lines


def _unshared(
    old: list[Block], new: list[Block], key: Callable[[str], str]
) -> tuple[list[Block], list[Block]]:
    """Both lists without the blocks whose markdown has the same `key` in the other list."""
    if not (old and new):
        return old, new
    keys = {block.raw: key(block.raw) for block in (*old, *new)}
    shared = {keys[block.raw] for block in old} & {keys[block.raw] for block in new}
    return [one for one in old if keys[one.raw] not in shared], [
        one for one in new if keys[one.raw] not in shared
    ]


def _blocks_above(document: Document) -> dict[int, Block]:
    return {block.start: above for above, block in pairwise(document.blocks)}


def _names(block: Block) -> tuple[str, str]:
    """What identifies a block whose other lines have changed: its first line, or else its id."""
    return markup_free_key(block.raw.partition("\n")[0]), block.id


def _by_name(blocks: list[Block]) -> dict[str, Block]:
    return {name: block for block in blocks for name in _names(block) if name}


def _find(block: Block, by_name: dict[str, Block]) -> Block | None:
    found = (by_name[name] for name in _names(block) if name in by_name)
    return next((one for one in found if one.id == block.id or not (one.id and block.id)), None)


def _line(line: str) -> _Line:
    return line[:1].isspace(), body_of(line)


def _lines_of(text: str) -> list[_Line]:
    return [_line(line) for line in text.split("\n") if line.strip()]
