"""Converts between an entry and its markdown block, in both directions."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from textwrap import dedent
from typing import NamedTuple

from .. import clock, ids, layout, limits, lines, word_lists
from ..attributes import ATTRIBUTES, MARKDOWN, Attributes
from ..clock import Time
from ..errors import InputError
from ..ledger.entries import Entry, Wording
from ..ledger.records import Add, Reword
from ..statement import as_lines, one_line
from . import lead_ins
from .blocks import HEADING, Block, heading_text, is_numbered, starts_a_list
from .document import Document
from .inline_text import code_of, same_text, same_words, unescaped

_DATE = re.compile(r"(?<!until )(?<!until: )\b\d{4}-\d\d-\d\d\b", re.IGNORECASE)

_TOKEN = re.compile(r"\S+")
_ROW_TOKEN = re.compile(r"[^\s|]+|\|")


class Written(NamedTuple):
    text: str
    why: str
    attributes: Attributes


def markdown_of(entry: Entry, bullet: str = "- ") -> str:
    """The entry's hand-written markdown if it has any, or else a generated list item."""
    if entry.raw:
        return dedent(entry.raw)
    line = lines.compose(entry.text, entry.why, lines.file_notes(entry.kind, entry.at, entry.attributes))
    return lines.item(
        line, entry.id, bullet, entry.attributes.steps and lines.written_steps(entry.attributes.steps)
    )


def as_item(entry: Entry, bullet: str = "- ") -> str:
    """The entry as a list item with an id. The id keeps any lead-in above it from changing its meaning."""
    if not entry.raw:
        return markdown_of(entry, bullet)
    first, _, rest = lines.ID_MARK.sub("", dedent(entry.raw)).partition("\n")
    line, steps = (
        (lines.body_of(first), dedent(rest).strip("\n")) if entry.attributes.steps else (entry.body, "")
    )
    return lines.item(f"{governing_of(entry)} {line}".lstrip(), entry.id, bullet, steps)


def shape_of(markdown: str) -> str:
    if lines.BULLET.match(markdown):
        return "item"
    return {"#": "section", "|": "row"}.get(markdown.lstrip()[:1], "paragraph")


def block_of(entry: Entry) -> Block:
    """The entry's markdown as a block that belongs to no file."""
    return _block(markdown_of(entry))


def earlier_versions(entry: Entry) -> list[Entry]:
    """Copies of the entry with each of its earlier wordings, latest first.

    Then come the wordings that one machine's file had before its edit met another machine's.
    """
    records = [record for _, record in entry.history if isinstance(record, Add | Reword)]
    wordings: list[Add | Reword | Wording] = [*reversed(records), *entry.other_wordings]
    versions = (
        replace(entry, text=one.text, why=one.why, attributes=one.attributes, raw=one.raw) for one in wordings
    )
    return [version for version in versions if version.raw != entry.raw or version.body != entry.body]


def governing_of(entry: Entry) -> str:
    """The start of `entry.text` that came from a lead-in or forbidding heading above its line, or ""."""
    if not entry.raw or entry.raw.endswith(entry.text) or shape_of(entry.raw) not in ("item", "row"):
        return ""
    return _words_before(entry.raw, entry.text)


def shows(block: Block, entry: Entry | None) -> bool:
    """Whether the block has the same content as the entry, ignoring differences in markup."""
    if entry is None:
        return False
    governing = governing_of(entry)
    if governing and not same_words(governing, block.governing):
        return bool(block.id) and same_words(block.raw, as_item(entry))
    if block.digest == entry.digest:
        # A digest ignores white space, which matters in code, so compare the code too.
        return not entry.attributes.steps or code_of(block.raw) == code_of(markdown_of(entry))
    return same_words(block.raw, markdown_of(entry))


def read_block(block: Block, *, ours: bool = False, recorded: str = "") -> Written:
    """Parse a block's text, reason and attributes. `ours` means that Dreamfold first wrote the line."""
    ours = ours or bool(block.id)
    head, steps = head_and_steps(block, ours=ours)
    line = one_line(_as_one_line(block.shape, head))
    line = line if ours else unescaped(line)
    if block.shape == "item":
        text, why, attributes = lines.read_line(line, ours=ours, recorded=recorded)
    else:
        (text, attributes), why = lines.read_notes(line), ""
    if steps:
        attributes = attributes._replace(steps=as_lines(lines.read_steps(lines.ID_MARK.sub("", steps))))
    return Written(f"{block.governing} {text}".strip(), why, attributes)


def size_fault(block: Block) -> str:
    """How a block exceeds the limits for a recorded statement, or "" if it does not."""
    if len(block.raw) <= limits.LABEL_CHARACTERS and block.raw.count(",") < limits.LISTED_VALUES:
        return ""
    text, why, attributes = read_block(block)
    sizes = [
        ("a statement of {:,} characters", len(text), limits.STATEMENT_CHARACTERS),
        ("a reason of {:,} characters", len(why), limits.STATEMENT_CHARACTERS),
    ]
    for name, value in attributes.given().items():
        if isinstance(value, tuple):
            sizes.append(("{:,} " + name, len(value), limits.LISTED_VALUES))
            sizes.append(("a value of {:,} characters", max(map(len, value)), limits.LABEL_CHARACTERS))
        elif ATTRIBUTES[name].type == MARKDOWN:
            sizes.append((name + " of {:,} characters", len(value), limits.STEPS_CHARACTERS))
        elif isinstance(value, str):
            sizes.append(("a value of {:,} characters", len(value), limits.LABEL_CHARACTERS))
    for what, size, limit in sizes:
        if size > limit:
            return f"has {what.format(size)} at line {block.start + 1}, and the limit is {limit:,}"
    return ""


def hand_id(file: str, block: Block) -> str:
    """The id for a new hand-written entry."""
    return ids.derive(layout.layer_of(file), block.body)


def hand_kind(file: str, block: Block) -> str:
    """The kind for a new hand-written entry: the file's, or else one suggested by a heading or file name."""
    if kind := layout.kind_of(file):
        return kind
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", file.rpartition("/")[2])
    heading = block.raw.partition("\n")[0] if block.shape == "section" else block.section
    labels = (heading, name)
    return next(
        (kind for label in labels for kind, cue in word_lists.CURATED_KINDS.items() if re.search(cue, label)),
        "fact",
    )


def hand_time(block: Block, saved: Time) -> Time:
    """The time for a new hand-written entry: a past date in its heading or first line, or else `saved`."""
    date = _DATE.search(block.section) or _DATE.search(block.raw.partition("\n")[0])
    if not date or date[0] >= clock.to_day(saved):
        return saved
    try:
        return clock.parse(date[0])
    except InputError:
        return saved


def markdown_after_edit(entry: Entry, text: str, why: str, attributes: Attributes) -> str:
    """Apply an edit from a command to the entry's hand-written markdown, keeping its layout.

    Returns the `raw` for the reword record, or "" if the entry should become a generated list item.
    """
    if not entry.raw or (text, why, attributes) == (entry.text, entry.why, entry.attributes):
        return entry.raw
    block, governing = block_of(entry), governing_of(entry)
    head, steps = head_and_steps(block, ours=True) if entry.attributes.steps else (block.raw, "")
    old = _as_one_line(block.shape, head)
    new = _line(entry, block, old, text.removeprefix(f"{governing} "), why, attributes)
    edited = _with_words_changed(block.shape, head, old, new)
    if _tokens(block.shape, _as_one_line(block.shape, edited)) != _tokens(block.shape, new):
        return ""
    if governing and not text.startswith(f"{governing} "):
        if block.shape != "item":
            return ""
        # Add the id, so that the lead-in above the list no longer applies to this item.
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


def _block(raw: str) -> Block:
    mark = lines.ID_MARK.search(raw)
    return Block(shape_of(raw), 0, 0, raw, id=mark[1] if mark else "")


@lru_cache(maxsize=2**16)
def _words_before(raw: str, text: str) -> str:
    own, words = read_block(_block(raw)).text, text.split()
    size = len(words) - len(own.split())
    return " ".join(words[:size]) if size > 0 and same_text(" ".join(words[size:]), own) else ""


def head_and_steps(block: Block, *, ours: bool = False) -> tuple[str, str]:
    """Split a block's markdown into the statement and its steps, which may be empty."""
    if "\n" not in block.raw:
        return block.raw, ""
    parts = list(lines.code_parts(block.raw))
    code = next(
        (n for n, (line, part) in enumerate(parts) if part != "prose" or lines.KEEP_FORMAT in line), None
    )
    below = next((n for n, (line, _) in enumerate(parts) if n and _ends_a_paragraph(line)), len(parts))
    start = code if block.shape == "section" else min(below, len(parts) if code is None else code)
    raw = [line for line, _ in parts]
    head, rest = "\n".join(raw[:start]).rstrip(), "\n".join(raw[start:]).strip("\n")
    if not (start and rest.strip() and lines.body_of(head)):
        return block.raw, ""
    is_list = bool(lines.BULLET.match(rest))
    is_procedure = is_list and (
        lead_ins.names_a_procedure(lines.body_of(head)) or (is_numbered(rest) and not lead_ins.forbids(head))
    )
    return (head, rest) if ours or code is not None or is_procedure else (block.raw, "")


def _ends_a_paragraph(line: str) -> bool:
    return not line.strip() or starts_a_list(line)


def _as_one_line(shape: str, markdown: str) -> str:
    """The block's text on one line, without bullet, heading marks or outer table bars."""
    if shape == "row":
        return lines.body_of(markdown).strip("| ")
    if shape != "section":
        return lines.body_of(markdown)
    title, *rest = markdown.split("\n")
    below = " ".join(f"{heading_text(line)}:" if HEADING.match(line) else line for line in rest)
    return f"{heading_text(title)} — {below}" if below.strip() else heading_text(title)


def _line(entry: Entry, block: Block, old: str, text: str, why: str, attributes: Attributes) -> str:
    """The edited statement, reason and notes as one line, without the steps."""
    notes = lines.file_notes(entry.kind, entry.at if block.id else "", attributes)
    line = lines.compose(text, why, notes)
    return line.replace(" Why: ", " **Why:** ", 1) if why and " **Why:** " in old else line


def _tokens(shape: str, text: str) -> list[str]:
    return (_ROW_TOKEN if shape == "row" else _TOKEN).findall(text)


def _with_words_changed(shape: str, markdown: str, old: str, new: str) -> str:
    """Apply the word changes from `old` to `new` to the markdown that `old` was read from."""
    marks = lines.BULLET.match(markdown) or re.match(r"[ \t]*[|#]*", markdown)
    start = marks.end() if marks else 0
    visible = lines.ID_MARK.sub(lambda mark: " " * len(mark[0]), markdown)
    found = list((_ROW_TOKEN if shape == "row" else _TOKEN).finditer(visible, start))
    before, after = _tokens(shape, old), _tokens(shape, new)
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
    """Extend the range to delete over the spaces after it, or else before it, to leave no double space."""
    spaces_after = len(markdown) - right - len(markdown[right:].lstrip(" "))
    return (left, right + spaces_after) if spaces_after else (len(markdown[:left].rstrip()), right)


def _matcher(one: list[str], other: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, one, other, autojunk=False)


def _reads_back(markdown: str, shape: str, *, has_steps: bool) -> bool:
    """Whether this markdown parses as exactly one entry of that shape."""
    blocks = Document(markdown.encode(), {lines.digest_of(lines.body_of(markdown))}).blocks
    if [block.shape for block in blocks] != [shape]:
        return False
    return not has_steps or bool(head_and_steps(blocks[0])[1])
