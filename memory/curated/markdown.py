"""Reads a curated file as blocks of lines, and gives back exactly the bytes that it was given.

A general markdown parser keeps neither bytes nor line ends, and is too slow to import in a hook.
"""

import re
from collections.abc import Container, Iterator
from itertools import takewhile
from typing import NamedTuple

from ..files import printable, split_encoding
from ..lines import BULLET, FENCE, ID_MARK, body_of, digest_of
from ..statement import one_line
from . import lead_in
from .placeholders import is_placeholder

RECENT_START = "<!-- dreamfold:recent"
RECENT_END = "<!-- /dreamfold:recent -->"
ENTRY_SHAPES = ("item", "row", "paragraph", "section")

_MOST_PARTS = 24
"""One entry is made of no more blocks than this."""
_LABEL_WORDS = 5
"""Up to so many words and a colon are no statement, even with no list under them."""
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{3,})[ \t]*$")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*$")
_FENCE = re.compile(FENCE)
_DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+$")
_HEADER_FIELD = re.compile(r"[\w-]+:(\s|$)")
_ATTRIBUTE = re.compile(
    r"\W*_*(?:status|date|context|decision|decided|why|rationale|reason|reasoning|source|consequences?|impact"
    r"|alternatives?|options?|trade-?offs?|owner|promoted|enforcement|implementation"
    r"|背景|推理|理由|决策|決定|影响|状态)",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"\*\*[^*]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|[\w -]{1,24}[:：] ")
_FOLLOW_UP = re.compile(r"\*\*(?:why|how to apply)(?::\*\*|\*\*:)|etc\.?$", re.IGNORECASE)
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Block(NamedTuple):
    shape: str
    """One of `ENTRY_SHAPES`, or heading, lead-in, placeholder, recent (our own block), or layout."""
    start: int
    end: int
    raw: str
    section: str = ""
    """The heading line that it stands under, unless that is the file's title."""
    id: str = ""
    body: str = ""
    digest: str = ""
    ban: str = ""
    """The headings and table head above it that forbid what they list, such as "Never:"."""
    lead_in: str = ""
    """The words of the paragraph that governs its list or table."""

    @property
    def governing(self) -> str:
        """The words that its statement starts with. A line of ours says all by itself."""
        return "" if self.id else f"{self.ban} {self.lead_in}".strip()


class Document:
    def __init__(self, data: bytes, known: Container[str] = ()) -> None:
        """`known` holds the digests of this file's entries, which keep their bounds whatever is around."""
        self._mark, self._encoding = split_encoding(data)
        try:
            text = data[len(self._mark) :].decode(self._encoding, self._errors)
        except UnicodeDecodeError:
            self._mark, self._encoding = b"", "utf-8"
            text = data.decode(self._encoding, self._errors)
        self.lines: list[str] = _LINE.findall(text)
        first = self.lines[0] if self.lines else ""
        self.newline = first[len(first.rstrip("\r\n")) :] or "\n"
        self.plain = [printable(line.rstrip("\r\n")) for line in self.lines]
        self.left_open: int | None = None
        """The first line that opens a fence or a comment which is never closed."""
        blocks = list(self._with_sequels(list(self._atoms()), known))
        self.blocks = list(self._with_sections(blocks, known))
        _note_bans(self.blocks)
        _note_lead_ins(self.blocks)

    @property
    def entries(self) -> list[Block]:
        return [block for block in self.blocks if block.shape in ENTRY_SHAPES]

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"

    def encode(self, lines: list[str]) -> bytes:
        """Lines as this file's bytes. A line without an end gets this file's, unless it is the last."""
        ended = [line if line.endswith(("\n", "\r")) else line + self.newline for line in lines[:-1]]
        return self._mark + "".join(ended + lines[-1:]).encode(self._encoding, self._errors)

    def new_lines(self, text: str) -> list[str]:
        return [line + self.newline for line in text.split("\n")]

    def _block(self, shape: str, start: int, end: int, section: str) -> Block:
        raw = "\n".join(self.plain[start:end])
        if shape not in ENTRY_SHAPES:
            return Block(shape, start, end, raw, section)
        mark, body = ID_MARK.search(raw), body_of(raw)
        if not body or (not mark and is_placeholder(shape, body)):
            return Block("placeholder", start, end, raw, section, "", body)
        return Block(shape, start, end, raw, section, mark[1] if mark else "", body, digest_of(body))

    def _atoms(self) -> Iterator[Block]:
        position, section = 0, ""
        while position < len(self.plain):
            if not self.plain[position].strip():
                position += 1
                continue
            shape, end = self._extent(position)
            block = self._block(shape, position, end, section)
            if shape == "heading":
                section = block.raw.strip() if heading_level(block.raw) > 1 else ""
            yield block
            position = end

    def _extent(self, start: int) -> tuple[str, int]:
        line, following = self.plain[start], "".join(self.plain[start + 1 : start + 2])
        opening = line.lstrip()
        if start == 0 and line.strip() == "---" and _HEADER_FIELD.match(following):
            return "layout", self._closed_by("---", 1) or 1
        if _RULE.match(line):
            return "layout", start + 1
        if BULLET.match(line):
            return "item", self._item_end(start)
        if _HEADING.match(line):
            return "heading", start + 1
        if opening.startswith(RECENT_START) and (end := self._closed_by(RECENT_END, start)):
            return "recent", end
        is_comment = opening.startswith("<!--") and (end := self._closed_by("-->", start))
        if is_comment and self.plain[end - 1].rstrip().endswith("-->"):
            return "layout", end
        if opening.startswith("<!--") and not is_comment:
            self._note_open(start)
        if "|" in line and _DELIMITER_ROW.match(following):
            return "layout", start + 2
        if opening.startswith("|"):
            return "row", start + 1
        if _UNDERLINE.match(following) and len(line) < 80 and line.rstrip()[-1] not in ".>`~":
            return "heading", start + 2
        return "paragraph", self._paragraph_end(start)

    def _closed_by(self, closer: str, start: int) -> int:
        """The end of a comment or fence. One left open gives 0, so that it cannot swallow our entries."""
        for position in range(start, len(self.plain)):
            line = self.plain[position]
            if self._is_marked_item(line):
                break
            if closer in line if closer.endswith(">") else line.lstrip().startswith(closer):
                return position + 1
        return 0

    def _note_open(self, line: int) -> None:
        self.left_open = line if self.left_open is None else self.left_open

    def _item_end(self, start: int) -> int:
        deeper = _indent(self.plain[start]) + 2
        end = position = start + 1
        while position < len(self.plain):
            line = self.plain[position]
            position += 1
            if not line.strip():
                continue
            if self._is_marked_item(line):
                break
            runs_on = (
                position == end + 1 and not _opens_block(line) and not ID_MARK.search(self.plain[end - 1])
            )
            if _indent(line) < deeper and not runs_on:
                break
            end = position
        return end

    def _paragraph_end(self, start: int) -> int:
        end = position = start
        while position < len(self.plain):
            line = self.plain[position]
            if not line.strip():
                position += 1
                if not self.plain[end - 1].rstrip().endswith((":", "：")):
                    break
            elif fence := _FENCE.match(line):
                if not (closed := self._closed_by(fence[1], position + 1)):
                    self._note_open(position)
                end = position = closed or position + 1
            elif position == start or (position == end and not _opens_block(line)):
                end = position = position + 1
            else:
                break
        return end

    @staticmethod
    def _is_marked_item(line: str) -> bool:
        return "id:" in line and bool(BULLET.match(line) and ID_MARK.search(line))

    def _with_sequels(self, atoms: list[Block], known: Container[str]) -> Iterator[Block]:
        """A block takes in what says nothing without it: its reason, its steps, or a list of names."""
        position = 0
        while position < len(atoms):
            atom, position = atoms[position], position + 1
            following = atoms[position : position + _MOST_PARTS] if _may_lead(atom) else []
            sequels = list(takewhile(_may_follow if atom.shape == "paragraph" else is_code, following))
            # A formatter puts blank lines round a code block, which must not cut a known entry in two.
            has_code = bool(following) and (_has_parts(atom) or is_code(following[0]))
            parts = list(takewhile(_is_text, following)) if has_code else sequels
            if parts and (
                size := self._known_size(atom, parts, known) or _sequel_count(atom, sequels, known)
            ):
                position += size
                atom = self._block(atom.shape, atom.start, atoms[position - 1].end, atom.section)
            yield atom

    def _known_size(self, first: Block, parts: list[Block], known: Container[str]) -> int:
        """How many of the parts form a known entry with the first block."""
        for size in range(len(parts), 0, -1):
            if digest_of(body_of("\n".join(self.plain[first.start : parts[size - 1].end]))) in known:
                return size
        return 0

    def _with_sections(self, atoms: list[Block], known: Container[str]) -> Iterator[Block]:
        position = 0
        while position < len(atoms):
            atom, position = atoms[position], position + 1
            parts = (
                self._section_parts(atom, atoms[position : position + _MOST_PARTS], known)
                if _is_subheading(atom)
                else 0
            )
            if parts:
                position += parts
                atom = self._block("section", atom.start, atoms[position - 1].end, "")
            yield atom

    def _section_parts(self, heading: Block, following: list[Block], known: Container[str]) -> int:
        """How many blocks form one entry with this heading: none, if it merely groups entries."""
        parts: list[Block] = []
        for block in following:
            is_inner = block.shape == "heading" and _is_under(heading.raw, block.raw)
            if block.id or not (block.shape in ENTRY_SHAPES or (is_inner and _ATTRIBUTE.match(block.raw))):
                break
            parts.append(block)
        if size := self._known_size(heading, parts, known):
            return size
        while parts and parts[-1].shape == "heading":
            parts.pop()
        is_new = parts and not any(part.digest in known for part in parts)
        return len(parts) if is_new and _is_one_statement(heading_text(heading.raw), parts) else 0


def heading_level(raw: str) -> int:
    marks = _HEADING.match(raw)
    return len(marks[1]) if marks else 1 if raw.rstrip().endswith("=") else 2


def heading_text(raw: str) -> str:
    return raw.partition("\n")[0].strip().strip("#").strip()


def _is_subheading(block: Block) -> bool:
    return block.shape == "heading" and heading_level(block.raw) > 1


def _is_under(heading: str, other: str) -> bool:
    """Some decision logs put `Rationale` and the like at the level of their `Decision`."""
    depth = heading_level(other) - heading_level(heading)
    opens = [heading_text(raw).lower() == "decision" for raw in (heading, other)]
    return depth > 0 or (depth == 0 and opens == [True, False])


def is_code(block: Block) -> bool:
    return block.shape == "paragraph" and not block.id and bool(_FENCE.match(block.raw.partition("\n")[0]))


def is_numbered(markdown: str) -> bool:
    bullet = BULLET.match(markdown)
    return bool(bullet and bullet[2][0].isdigit())


def _may_lead(block: Block) -> bool:
    is_open_item = block.shape == "item" and block.body.endswith((":", "：")) and not is_numbered(block.raw)
    return not block.id and (block.shape == "paragraph" or is_open_item)


def _is_text(block: Block) -> bool:
    return block.shape in ("item", "paragraph") and not block.id


def _may_follow(block: Block) -> bool:
    is_follow_up = block.shape == "paragraph" and bool(_FOLLOW_UP.match(block.body))
    return not block.id and (block.shape == "item" or is_follow_up or is_code(block))


def _sequel_count(lead: Block, following: list[Block], known: Container[str]) -> int:
    if lead.shape == "item":
        sequels = following[:1]
    else:
        sequels = _numbered_steps(lead, following) or _names_and_reasons(lead, following)
    return 0 if any(block.digest in known for block in sequels) else len(sequels)


def _numbered_steps(lead: Block, following: list[Block]) -> list[Block]:
    steps = list(takewhile(lambda block: is_numbered(block.raw) or is_code(block), following))
    is_cut_off = len(steps) == _MOST_PARTS or any(one.shape == "item" for one in following[len(steps) :][:1])
    if is_cut_off or not lead_in.ends_in_a_colon(lead.body) or lead_in.forbids(lead.body):
        return []
    has_code = any("```" in step.raw or "~~~" in step.raw for step in steps)
    return steps if has_code or lead_in.names_a_procedure(lead.body) else []


def _names_and_reasons(lead: Block, following: list[Block]) -> list[Block]:
    items = list(takewhile(lambda block: block.shape == "item", following))
    words = [len(re.findall(r"\w+", item.body)) + len(_CJK.findall(item.body)) // 2 for item in items]
    are_names = sum(words) <= 2 * len(items) and not any(
        item.body.endswith(".") or ": " in item.body for item in items
    )
    if items and not (are_names and lead.body.endswith(":") and len(lead.body.split()) > 3):
        return []
    return items + list(takewhile(lambda block: _FOLLOW_UP.match(block.body), following[len(items) :]))


def _note_bans(blocks: list[Block]) -> None:
    """Give each item and row the words of the headings and the table head above it that forbid."""
    bans: dict[int, str] = {}
    table = 7  # A table's head counts as a heading below all others.
    for position, block in enumerate(blocks):
        if block.shape not in ("row", "placeholder"):
            bans.pop(table, None)
        is_table_head = block.shape == "layout" and bool(_DELIMITER_ROW.match(block.raw.partition("\n")[2]))
        if block.shape in ("heading", "section") or is_table_head:
            level = table if is_table_head else heading_level(block.raw)
            bans = {above: words for above, words in bans.items() if above < level}
            # The titles that we write end in the project's name, which forbids nothing.
            words = heading_text(block.raw).partition(": " if level == 1 else "\n")[0].strip("| ")
            if block.shape != "section" and lead_in.forbids(words):
                bans[level] = lead_in.as_prefix(one_line(words))
        elif bans and block.shape in ("item", "row"):
            blocks[position] = block._replace(ban=" ".join(bans.values()))


def _note_lead_ins(blocks: list[Block]) -> None:
    """Give each item and row the words of the paragraph that governs it."""
    for position, block in enumerate(blocks):
        if block.shape != "paragraph" or block.id or _has_parts(block) or not lead_in.may_govern(block.body):
            continue
        listed = listed_after(blocks, position)
        if any(not blocks[one].id for one in listed):
            words = governing_words(block)
            for one in listed:
                blocks[one] = blocks[one]._replace(lead_in=words)
        elif not _is_bare_label(block, blocks[position + 1 : position + 2]):
            continue
        if lead_in.only_introduces(block.body):
            blocks[position] = block._replace(shape="lead-in")


def governing_words(paragraph: Block) -> str:
    """What the items under this paragraph start with, if it governs them."""
    return lead_in.as_prefix(lead_in.split_lead_in(one_line(paragraph.body))[1])


def _is_bare_label(block: Block, following: list[Block]) -> bool:
    if any(one.shape == "paragraph" and not one.body.endswith(":") for one in following):
        return False
    return block.body.endswith(":") and len(block.body.split()) <= _LABEL_WORDS


def governs(blocks: list[Block], position: int) -> bool:
    """Whether the paragraph at this position governs a list."""
    return any(blocks[one].lead_in for one in listed_after(blocks, position))


def listed_after(blocks: list[Block], position: int) -> list[int]:
    """The positions of the items or rows that follow a block, past comments and the head of a table."""
    listed: list[int] = []
    for later in range(position + 1, len(blocks)):
        block = blocks[later]
        if block.shape in ("item", "row") and (not listed or blocks[listed[0]].shape == block.shape):
            listed.append(later)
        elif block.shape not in ("layout", "placeholder") or _RULE.match(block.raw):
            break
    return listed


def _has_parts(paragraph: Block) -> bool:
    return any(_FENCE.match(line) or BULLET.match(line) for line in paragraph.raw.split("\n"))


def _is_one_statement(title: str, parts: list[Block]) -> bool:
    """Whether the heading states something that the blocks under it explain."""
    if any(part.shape == "heading" for part in parts):
        return not re.fullmatch(r"[\d\W]*", title)
    words = len(re.findall(r"[^\W\d]\S*", title)) + len(_CJK.findall(title)) // 2
    listed = [part for part in parts if part.shape != "paragraph"]
    if not all(_LABELLED.match(part.body) for part in listed) or len(parts) - len(listed) > 4:
        return False
    attributes = sum(bool(_LABELLED.match(part.body) and _ATTRIBUTE.match(part.body)) for part in parts)
    return (words >= 2 and attributes >= 2) or (
        words >= 4 and parts[0].shape == "paragraph" and len(listed) < 5
    )


def _opens_block(line: str) -> bool:
    starts = line.lstrip().startswith(("|", "<!--")) and not ID_MARK.fullmatch(line.strip())
    return starts or any(pattern.match(line) for pattern in (BULLET, _HEADING, _RULE, _FENCE))


def _indent(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())
