"""Repairs two kinds of accident in a saved file, so that capture does not record them as edits.

Deleting or moving an entry's first line leaves its steps behind, where they read as part of another entry.
A formatter can change the commands in an entry.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from ..lines import BULLET, body_of
from ..wording import shorten
from .blocks import OPENING_FENCE, Block
from .comparison import Comparison
from .document import Document
from .entry_blocks import head_and_steps, markdown_of, shows
from .inline_text import markup_free_key
from .reformatting import without_reformatting, wording_key

_EDITED_PERCENT = 65


class _Line(NamedTuple):
    is_indented: bool
    bullet: str
    text: str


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
        if not (left := strays.take(old, moved)):
            continue
        has_gap = left.start > 0 and not changes.file.after.plain[left.start - 1].strip()
        warning = (
            f'the lines under "{shorten(body_of(head), 60)}" were {"moved" if moved else "deleted"} with it'
        )
        yield _Fix(changes.file.name, left.start - has_gap, left.stop, "", warning)
        if moved:
            gap = "\n" if old.raw.startswith(f"{head}\n\n") else ""
            text = gap + "\n".join(changes.file.after.plain[left.start : left.stop])
            yield _Fix(target.file.name, moved.end, moved.end, text)


class _StrayLines:
    """The lines of a save that may have been left behind by another entry."""

    def __init__(self, changes: _Changes) -> None:
        self._changes, self._plain = changes, changes.file.after.plain
        self._above_old, self._above_new = map(_blocks_above, (changes.file.before, changes.file.after))
        self._below_new = {above.start: block for above, block in pairwise(changes.file.after.blocks)}
        self._old_starts = {_lines_of(block.raw)[0].text: block.start for block in changes.file.seen.values()}
        self._later_lines = {line for old in changes.old for line in _lines_of(old.raw)[1:]}
        self._later_texts = {line.text for line in self._later_lines}
        self._holders = {number: block for block in changes.new for number in self._strays_in(block)}

    def take(self, old: Block, moved: Block | None) -> range:
        """The place where the rest of `old` was left behind, edited or not. No line is returned twice."""
        lines = _lines_of(old.raw)[1:]
        for position, line in enumerate(lines):
            if OPENING_FENCE.match(line.text):
                continue
            for number, holder in reversed(self._holders.items()):
                if _closest(_line(self._plain[number]), [line]) and self._was_left_in(holder, old, moved):
                    return self._take_around(number, lines[:position], lines[position + 1 :])
        return range(0)

    def _take_around(self, number: int, above: list[_Line], below: list[_Line]) -> range:
        """Take that line, the strays below it, and those above it that are from the same entry."""
        taken = [number, *self._adjoining(range(number + 1, len(self._plain)))]
        unused = {line.text for line in below} - {_line(self._plain[one]).text for one in taken}
        for one in self._adjoining(range(number - 1, -1, -1)):
            line = _line(self._plain[one])
            # A step that was rewritten is recognised by its number.
            if replaced := next((old for old in above if old.bullet == line.bullet), None):
                above.remove(replaced)
            elif line.text not in unused:
                break
            taken.append(one)
        for one in taken:
            del self._holders[one]
        return range(min(taken), max(taken) + 1)

    def _adjoining(self, numbers: range) -> Iterator[int]:
        return takewhile(self._holders.__contains__, (one for one in numbers if self._plain[one].strip()))

    def _strays_in(self, block: Block) -> list[int]:
        numbers = [number for number in range(block.start, block.end) if self._plain[number].strip()]
        if origin := _find(block, self._changes.old_by_name):
            own, last_own = _lines_of(origin.raw)[1:], block.start
            for number in numbers[1:]:
                line = _line(self._plain[number])
                found = _closest(line, own)
                if found and (found.text == line.text or line.text not in self._later_texts):
                    own.remove(found)
                    last_own = number
            return [number for number in numbers if number > last_own]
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
            if moved:
                return self._above_old.get(old.start) == origin
            below = self._below_new.get(holder.start)
            next_start = self._old_starts.get(_line(below.raw.partition("\n")[0]).text, 0) if below else 0
            return origin.start < old.start and not origin.start < next_start < old.start
        return self._stands_alone(holder) or (
            moved is not None and self._above_new.get(holder.start) == moved
        )

    def _stands_alone(self, block: Block) -> bool:
        return block.raw[:1].isspace() and bool(_closest(_lines_of(block.raw)[0], self._later_lines))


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
    bullet = BULLET.match(line)
    return _Line(line[:1].isspace(), bullet[0].strip() if bullet else "", body_of(line))


def _closest(line: _Line, earlier: Iterable[_Line]) -> _Line | None:
    """The earlier line that became `line`: it may have been renumbered or edited, but not both."""
    from rapidfuzz import fuzz

    scores = {
        one: fuzz.ratio(one.text, line.text)
        for one in earlier
        if one.is_indented == line.is_indented and (one.text == line.text or one.bullet == line.bullet)
    }
    closest = max(scores, key=scores.__getitem__, default=None)
    return closest if closest and scores[closest] >= _EDITED_PERCENT else None


def _lines_of(text: str) -> list[_Line]:
    return [_line(line) for line in text.split("\n") if line.strip()]
