"""Reads a curated file as blocks of lines, and gives back exactly the bytes that it was given.

A general markdown parser keeps neither bytes nor line ends, and is too slow to import in a hook.
"""

import re
from collections.abc import Container, Iterator
from itertools import takewhile
from typing import NamedTuple

from ..files import printable, split_encoding
from ..lines import BULLET, ID_MARK, body_of, digest_of

RECENT_START = "<!-- dreamfold:recent"
RECENT_END = "<!-- /dreamfold:recent -->"
ENTRY_SHAPES = ("item", "row", "paragraph", "section")

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{3,})[ \t]*$")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*$")
_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+$")
_HEADER_FIELD = re.compile(r"[\w-]+:(\s|$)")
_NONE_YET = re.compile(
    r"\W*_*(?:(?:none|nothing|no \w+( \w+){0,2})( \w+)? yet|none|empty)[\W_]*", re.IGNORECASE
)
_FILLER = re.compile(
    r"(?:[^:：]{1,60}[:：])?[\W_]*?(?:<[\w ,/'-]+ [\w ,/'.-]+>|<name>|YYYY-MM-DD|TBD|TODO|\.\.\.)[\W_]*"
    r"|(?:\*\*[^:：]{1,60}[:：]\*\* ?)?\[[^\[\]\d]+\]|(?:n/a)?[\W_]*",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(
    r"\W*_*(?:status|date|context|decision|decided|why|rationale|reason|reasoning|source|consequences?|impact"
    r"|alternatives?|options?|trade-?offs?|owner|promoted|enforcement|implementation"
    r"|背景|推理|理由|决策|決定|影响|状态)",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"\*\*[^*]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|[\w -]{1,24}[:：] ")
_FOLLOW_UP = re.compile(r"\*\*(?:why|how to apply)(?::\*\*|\*\*:)|etc\.?$", re.IGNORECASE)
_PREAMBLE = re.compile(
    r"This (?:file|document) (?:records|tracks|documents|provides)(?:(?!never|always|must)[^.:;`\d])*\."
    r"(?:[\d :-]+Log of updates made\.)?|本文[档件]记录[^。：；`\d]*。"
)
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Block(NamedTuple):
    shape: str
    """One of `ENTRY_SHAPES`, or heading, placeholder, recent (our own block), or layout."""
    start: int
    end: int
    raw: str
    section: str = ""
    """The heading line that it stands under, unless that is the file's title."""
    id: str = ""
    body: str = ""
    digest: str = ""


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
        self.blocks = list(self._with_sections(list(self._with_sequels(list(self._atoms()), known)), known))
        self.entries = [block for block in self.blocks if block.shape in ENTRY_SHAPES]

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
        if not body or (not mark and _is_placeholder(shape, body)):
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
                end = position = self._closed_by(fence[1], position + 1) or position + 1
            elif position == start or (position == end and not _opens_block(line)):
                end = position = position + 1
            else:
                break
        return end

    @staticmethod
    def _is_marked_item(line: str) -> bool:
        return "id:" in line and bool(BULLET.match(line) and ID_MARK.search(line))

    def _with_sequels(self, atoms: list[Block], known: Container[str]) -> Iterator[Block]:
        """A paragraph takes in what says nothing without it: its reason, or the bare names that it lists."""
        position = 0
        while position < len(atoms):
            atom, position = atoms[position], position + 1
            if atom.shape == "paragraph" and not atom.id:
                sequels = list(takewhile(_may_follow, atoms[position : position + 24]))
                size = self._known_size(atom, sequels, known) or _sequel_count(atom, sequels, known)
                position += size
                atom = (
                    self._block("paragraph", atom.start, atoms[position - 1].end, atom.section)
                    if size
                    else atom
                )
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
                self._section_parts(atom, atoms[position : position + 24], known)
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


def says_none_yet(block: Block) -> bool:
    return block.shape == "placeholder" and bool(_NONE_YET.fullmatch(block.body))


def plain_text(block: Block) -> str:
    """What a hand-written block says, as one line without the marks of its shape."""
    if block.shape == "row":
        return block.body.strip("| ")
    if block.shape != "section":
        return block.body
    title, _, rest = block.raw.partition("\n")
    lines = (f"{heading_text(line)}:" if _HEADING.match(line) else line for line in rest.split("\n"))
    return " ".join(f"{heading_text(title)} — {' '.join(lines)}".split())


def _is_subheading(block: Block) -> bool:
    return block.shape == "heading" and heading_level(block.raw) > 1


def _is_under(heading: str, other: str) -> bool:
    """Some decision logs put `Rationale` and the like at the level of their `Decision`."""
    depth = heading_level(other) - heading_level(heading)
    opens = [heading_text(raw).lower() == "decision" for raw in (heading, other)]
    return depth > 0 or (depth == 0 and opens == [True, False])


def _may_follow(block: Block) -> bool:
    return not block.id and (
        block.shape == "item" or (block.shape == "paragraph" and bool(_FOLLOW_UP.match(block.body)))
    )


def _sequel_count(lead: Block, following: list[Block], known: Container[str]) -> int:
    items = list(takewhile(lambda block: block.shape == "item", following))
    words = [len(re.findall(r"\w+", item.body)) + len(_CJK.findall(item.body)) // 2 for item in items]
    are_names = sum(words) <= 2 * len(items) and not any(
        item.body.endswith(".") or ": " in item.body for item in items
    )
    if items and not (are_names and lead.body.endswith(":") and len(lead.body.split()) > 3):
        return 0
    sequels = items + list(takewhile(lambda block: block.shape == "paragraph", following[len(items) :]))
    return 0 if any(block.digest in known for block in sequels) else len(sequels)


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


def _is_placeholder(shape: str, body: str) -> bool:
    if shape == "paragraph" and _PREAMBLE.fullmatch(body):
        return True
    cells = [cell.strip() for cell in body.split("|")] if shape == "row" else [body]
    return len(body) < 200 and all(_NONE_YET.fullmatch(cell) or _FILLER.fullmatch(cell) for cell in cells)


def _opens_block(line: str) -> bool:
    starts = line.lstrip().startswith(("|", "<!--")) and not ID_MARK.fullmatch(line.strip())
    return starts or any(pattern.match(line) for pattern in (BULLET, _HEADING, _RULE, _FENCE))


def _indent(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())
