"""Carries an edit made through a command into hand-written markdown, whose shape stays as it is."""

import re
from difflib import SequenceMatcher

from .. import lines
from ..attributes import Attributes
from ..ledger.entries import Entry
from .blocks import Block
from .handwriting import as_one_line, split_steps
from .markdown import Document
from .showing import block_of, governing_of

_WORD = re.compile(r"\S+")
_ROW_WORD = re.compile(r"[^\s|]+|\|")


def markdown_after_edit(entry: Entry, text: str, why: str, attributes: Attributes) -> str:
    """The `raw` of the record that rewords an entry. It is empty where a line of ours serves."""
    if not entry.raw or (text, why, attributes) == (entry.text, entry.why, entry.attributes):
        return entry.raw
    block, governing = block_of(entry), governing_of(entry)
    head, steps = split_steps(block, ours=True) if entry.attributes.steps else (block.raw, "")
    old = as_one_line(block.shape, head)
    new = _line(entry, block, old, text.removeprefix(f"{governing} "), why, attributes)
    edited = _with_words_changed(block.shape, head, old, new)
    if _words(block.shape, as_one_line(block.shape, edited)) != _words(block.shape, new):
        return ""
    if governing and not text.startswith(f"{governing} "):
        if block.shape != "item":
            return ""
        # With an id, the words above its list no longer govern it.
        first, newline, rest = edited.partition("\n")
        edited = f"{first} <!-- id:{entry.id} -->{newline}{rest}"
    if attributes.steps == entry.attributes.steps:
        edited += block.raw.removeprefix(head) if steps else ""
    elif attributes.steps:
        bullet = lines.BULLET.match(edited)
        gap = "\n" if steps and not block.raw.startswith(f"{head}\n\n") else "\n\n"
        margins = [len(line) - len(line.lstrip()) for line in steps.split("\n") if line.strip()]
        margin = min(margins, default=bullet.end() if bullet else 0)
        edited += gap + lines.indented(lines.written_steps(attributes.steps), margin)
    return edited if _reads_back(edited, block.shape, has_steps=bool(attributes.steps)) else ""


def _line(entry: Entry, block: Block, old: str, text: str, why: str, attributes: Attributes) -> str:
    """What the markdown above the steps is to say, as one line."""
    notes = lines.file_notes(entry.kind, entry.at if block.id else "", attributes)
    line = lines.compose(text, why, notes)
    return line.replace(" Why: ", " **Why:** ", 1) if why and " **Why:** " in old else line


def _words(shape: str, text: str) -> list[str]:
    return (_ROW_WORD if shape == "row" else _WORD).findall(text)


def _with_words_changed(shape: str, markdown: str, old: str, new: str) -> str:
    """Apply the difference between two lines to the markdown that the first was read from."""
    marks = lines.BULLET.match(markdown) or re.match(r"[ \t]*[|#]*", markdown)
    start = marks.end() if marks else 0
    visible = lines.ID_MARK.sub(lambda mark: " " * len(mark[0]), markdown)
    found = list((_ROW_WORD if shape == "row" else _WORD).finditer(visible, start))
    before, after = _words(shape, old), _words(shape, new)
    spans = {
        one + step: found[other + step].span()
        for one, other, size in _matcher(before, [word[0] for word in found]).get_matching_blocks()
        for step in range(size)
    }
    for change, first, last, new_first, new_last in reversed(_matcher(before, after).get_opcodes()):
        if change == "equal":
            continue
        words = " ".join(after[new_first:new_last])
        if replaced := [spans[number] for number in range(first, last) if number in spans]:
            left, right = replaced[0][0], replaced[-1][1]
            if not words:
                left, right = _with_one_gap(markdown, left, right)
        elif earlier := [spans[number][1] for number in range(first) if number in spans]:
            left = right = earlier[-1]
            words = words and f" {words}"
        else:
            left = right = found[0].start() if found else start
            words = words and f"{words} "
        markdown = markdown[:left] + words + markdown[right:]
    return markdown


def _with_one_gap(markdown: str, left: int, right: int) -> tuple[int, int]:
    """Widen a deletion by the white space on one side of it."""
    spaces_after = len(markdown) - right - len(markdown[right:].lstrip(" "))
    return (left, right + spaces_after) if spaces_after else (len(markdown[:left].rstrip()), right)


def _matcher(one: list[str], other: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, one, other, autojunk=False)


def _reads_back(markdown: str, shape: str, *, has_steps: bool) -> bool:
    """Whether a file would give this markdown back as one entry of that shape."""
    blocks = Document(markdown.encode(), {lines.digest_of(lines.body_of(markdown))}).blocks
    if [block.shape for block in blocks] != [shape]:
        return False
    return not has_steps or bool(split_steps(blocks[0])[1])
