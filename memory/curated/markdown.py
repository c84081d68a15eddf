"""Reads a curated file as blocks of lines, and gives back exactly the bytes that it was given.

A general markdown parser keeps neither bytes nor line ends, and is too slow to import in a hook.
"""

import re
from collections.abc import Container, Iterator

from ..files import printable, split_encoding
from ..lines import BULLET, ID_MARK
from .blocks import (
    DELIMITER_ROW,
    ENTRY_SHAPES,
    HEADING,
    OPENING_FENCE,
    RULE,
    Block,
    heading_level,
    make_block,
    starts_a_list,
)
from .governing import note_bans, note_lead_ins
from .grouping import grouped

# Every drawn block has these marks, since released versions would read any other block as entries.
DRAWN_START = "<!-- dreamfold:recent"
DRAWN_END = "<!-- /dreamfold:recent -->"

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_UNDERLINE = re.compile(r" {0,3}(=+|-{3,})[ \t]*$")
_HEADER_FIELD = re.compile(r"[\w-]+:(\s|$)")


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
        self.blocks = grouped(self.plain, list(self._atoms()), known)
        note_bans(self.blocks)
        note_lead_ins(self.blocks)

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

    def literal_ranges(self) -> Iterator[range]:
        """The lines that a viewer takes as code or as a comment. One left open runs past the last line."""
        # What an indented line of a list item opens ends with that item.
        items = (block for block in self.blocks if block.shape == "item" and block.end > block.start + 1)
        in_items = {n for item in items for n in range(item.start, item.end) if _indent(self.plain[n]) > 1}
        start, closer = 0, ""
        for number, line in enumerate(self.plain):
            if closer and _closes(line, closer):
                yield range(start, number + 1)
                closer = ""
            elif not closer:
                fence = OPENING_FENCE.match(line)
                is_comment = line.lstrip().startswith("<!--") and "-->" not in line
                if (fence or is_comment) and number not in in_items:
                    start, closer = number, fence[1] if fence else "-->"
        if closer:
            yield range(start, len(self.plain) + 1)

    def _atoms(self) -> Iterator[Block]:
        position, section = 0, ""
        while position < len(self.plain):
            if not self.plain[position].strip():
                position += 1
                continue
            shape, end = self._extent(position)
            block = make_block(self.plain, shape, position, end, section)
            if shape == "heading":
                section = block.raw.strip() if heading_level(block.raw) > 1 else ""
            yield block
            position = end

    def _extent(self, start: int) -> tuple[str, int]:
        line, following = self.plain[start], "".join(self.plain[start + 1 : start + 2])
        opening = line.lstrip()
        if start == 0 and line.strip() == "---" and _HEADER_FIELD.match(following):
            return "layout", self._closed_by("---", 1) or 1
        if RULE.match(line):
            return "layout", start + 1
        if BULLET.match(line):
            return "item", self._item_end(start)
        if HEADING.match(line):
            return "heading", start + 1
        if opening.startswith(DRAWN_START) and (end := self._closed_by(DRAWN_END, start)):
            return "drawn", end
        is_comment = opening.startswith("<!--") and (end := self._closed_by("-->", start))
        if is_comment and self.plain[end - 1].rstrip().endswith("-->"):
            return "layout", end
        if "|" in line and DELIMITER_ROW.match(following):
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
            if self._is_marked_item(line) and not self._is_wrapped_number(start, position - 1, end):
                break
            runs_on = (
                position == end + 1 and not _opens_block(line) and not ID_MARK.search(self.plain[end - 1])
            )
            if _indent(line) < deeper and not runs_on:
                break
            end = position
        return end

    def _is_wrapped_number(self, start: int, position: int, end: int) -> bool:
        """Whether a line of ours was wrapped before a number, which then looks like the start of a list."""
        line = self.plain[position]
        is_inside = position == end and _indent(line) >= _indent(self.plain[start]) + 2
        has_id = any(map(ID_MARK.search, self.plain[start:end]))
        return is_inside and not has_id and not starts_a_list(line)

    def _paragraph_end(self, start: int) -> int:
        end = position = start
        while position < len(self.plain):
            line = self.plain[position]
            if not line.strip():
                position += 1
                if not self.plain[end - 1].rstrip().endswith((":", "：")):
                    break
            elif fence := OPENING_FENCE.match(line):
                end = position = self._closed_by(fence[1], position + 1) or position + 1
            elif position == start or (position == end and not _opens_block(line)):
                end = position = position + 1
            else:
                break
        return end

    @staticmethod
    def _is_marked_item(line: str) -> bool:
        return "id:" in line and bool(BULLET.match(line) and ID_MARK.search(line))


def _closes(line: str, closer: str) -> bool:
    if closer == "-->":
        return closer in line
    return line.lstrip().startswith(closer) and not line.strip().strip(closer[0])


def _opens_block(line: str) -> bool:
    starts = line.lstrip().startswith(("|", "<!--")) and not ID_MARK.fullmatch(line.strip())
    return starts or any(pattern.match(line) for pattern in (BULLET, HEADING, RULE, OPENING_FENCE))


def _indent(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())
