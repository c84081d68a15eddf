"""Repairs two kinds of accident in a saved file, so that capture does not record them as edits.

Deleting or moving an entry's first line leaves its steps behind, where they read as part of another entry.
A formatter can change the commands in an entry.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ..lines import body_of
from .blocks import Block
from .comparison import Comparison
from .document import Document
from .entry_blocks import head_and_steps, markdown_of, shows
from .inline_text import markup_free_key, same_words
from .reformatting import without_reformatting, wording_key


class _Fix(NamedTuple):
    """Replaces the lines from `start` to `end` of a saved file with `text`."""

    file: str
    start: int
    end: int
    text: str
    warning: str = ""


def repair(files: list[Comparison], private: frozenset[str], warnings: list[str]) -> dict[str, bytes]:
    """The new bytes of each saved file that needs a repair."""
    changes = [_ChangedBlocks(file) for file in files]
    fixes: list[_Fix] = []
    for one in changes:
        layer = one.file.private_layer(private)
        fixes += one.rejoin_steps([other for other in changes if other.file.private_layer(private) == layer])
    for one in changes:
        taken = [fix for fix in fixes if fix.file == one.file.name]
        for fix in one.undo_formatter():
            if not any(fix.start <= other.start < fix.end for other in taken):
                fixes.append(fix)
    warnings += dict.fromkeys(f"{fix.file}: {fix.warning}" for fix in fixes if fix.warning)
    documents = {file.name: file.after for file in files}
    lines = {name: list(documents[name].lines) for name in {fix.file for fix in fixes}}
    for name, start, end, text, _ in sorted(fixes, reverse=True):
        lines[name][start:end] = documents[name].new_lines(text) if text else []
    return {name: documents[name].encode(lines[name]) for name in lines}


class _ChangedBlocks:
    """The entry blocks of one file that only the copy last seen has, and those that only the save has."""

    def __init__(self, file: Comparison) -> None:
        self.file = file
        self._old, self._new = _only_in(file.before, file.after), _only_in(file.after, file.before)
        self._old_by_name, self._new_by_name = _by_name(self._old), _by_name(self._new)
        # Each line of the new blocks that is not blank and has not been removed, with its block.
        self._lines = [
            (number, block)
            for block in self._new
            for number in range(block.start, block.end)
            if file.after.plain[number].strip()
        ]
        self._keys = [_line_key(file.after.plain[number]) for number, _ in self._lines]

    def undo_formatter(self) -> Iterator[_Fix]:
        entries = {block.start: entry for entry, block in self.file.seen.items()}
        by_wording = {wording_key(block.raw): block for block in self._old}
        by_place = {block.start: block for block in self._old}
        for block in self._new:
            old = by_wording.get(wording_key(block.raw)) if not block.id else None
            old = old or _find(block, self._old_by_name) or by_place.get(block.start)
            if old is None or old.id != block.id or same_words(old.raw, block.raw):
                continue
            # The line may have had harmless changes before, so take the spelling from its entry.
            entry = entries.get(old.start)
            spelling = markdown_of(entry) if entry and shows(old, entry) else old.raw
            if (text := without_reformatting(old.raw, block.raw, spelling)) != block.raw:
                warning = (
                    "text that a formatter had changed was restored; if it was you, use `dreamfold edit`"
                )
                yield _Fix(self.file.name, block.start, block.end, text, warning)

    def rejoin_steps(self, files: list["_ChangedBlocks"]) -> Iterator[_Fix]:
        """Remove steps that lost their first line. Put them under that line if it is in one of `files`."""
        for old in reversed(self._old):
            head, steps = head_and_steps(old, ours=True)
            places = ((one, _find(old, one._new_by_name)) for one in (self, *files))
            target, moved = next(((one, block) for one, block in places if block), (self, None))
            if moved and (not steps or head_and_steps(moved, ours=True)[1]):
                continue
            # If the statement was wrapped, more than the steps may be left.
            left = self._take_lines(old, old.raw.partition("\n")[2], moved) or self._take_lines(
                old, steps, moved
            )
            if not left:
                continue
            start = left.start - (not self.file.after.plain[left.start - 1].strip()) if left.start else 0
            outcome = "moved with it" if moved else "deleted with it"
            warning = f"the lines under {body_of(head)[:60]!r} were {outcome}"
            yield _Fix(self.file.name, start, left.stop, "", warning)
            if moved:
                rest = old.raw.removeprefix(head).removeprefix("\n")
                yield _Fix(target.file.name, moved.end, moved.end, rest)

    def _take_lines(self, old: Block, text: str, moved: Block | None) -> range:
        """The place where `text`, the end of `old`, was left behind in the save. Each is returned once."""
        keys = _line_keys(text)
        for first in reversed(range(len(self._keys) - len(keys) + 1) if keys else ()):
            end = first + len(keys)
            if self._keys[first:end] == keys and self._is_left_behind(old, first, keys, moved):
                place = range(self._lines[first][0], self._lines[end - 1][0] + 1)
                # Only changed blocks are searched, so check that no other block lies in between.
                if _line_keys("\n".join(self.file.after.plain[place.start : place.stop])) == keys:
                    del self._keys[first:end], self._lines[first:end]
                    return place
        return range(0)

    def _is_left_behind(
        self, old: Block, first: int, keys: list[tuple[bool, str]], moved: Block | None
    ) -> bool:
        """False if the lines at `first` are another entry's own, or were put there on purpose."""
        number, holder = self._lines[first]
        if holder == moved:
            return False
        if origin := _find(holder, self._old_by_name):
            held = Counter(
                key for key, (_, block) in zip(self._keys, self._lines, strict=True) if block == holder
            )
            is_extra = Counter(keys) <= held - Counter(_line_keys(origin.raw))
            is_in_place = _above(self.file.before, old) == origin if moved else origin.start < old.start
            return is_extra and is_in_place
        above = _above(self.file.after, holder)
        if holder.raw[:1].isspace():
            # They stand alone. That is deliberate if their first line was turned into a heading.
            return not (above and above.shape == "heading" and above.raw not in self.file.before.plain)
        # A new line is above them. It either replaces their first line, or was typed just under it.
        return moved is not None and above == moved and holder.start != number


def _only_in(document: Document, other: Document) -> list[Block]:
    shared = {block.raw for block in other.entries}
    return [block for block in document.entries if block.raw not in shared]


def _above(document: Document, block: Block) -> Block | None:
    return next((one for one, following in pairwise(document.blocks) if following.start == block.start), None)


def _names(block: Block) -> tuple[str, str]:
    """What identifies a block whose other lines have changed: its first line, or else its id."""
    return markup_free_key(block.raw.partition("\n")[0]), block.id


def _by_name(blocks: list[Block]) -> dict[str, Block]:
    return {name: block for block in blocks for name in _names(block) if name}


def _find(block: Block, by_name: dict[str, Block]) -> Block | None:
    found = (by_name[name] for name in _names(block) if name in by_name)
    return next((one for one in found if one.id == block.id or not (one.id and block.id)), None)


def _line_key(line: str) -> tuple[bool, str]:
    """Whether the line is indented, and its text. A formatter may have renumbered it."""
    return line[:1].isspace(), body_of(line)


def _line_keys(text: str) -> list[tuple[bool, str]]:
    return [_line_key(line) for line in text.split("\n") if line.strip()]
