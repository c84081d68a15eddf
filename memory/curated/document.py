"""Parses a curated file into blocks of lines, and writes unchanged lines back byte for byte.

Blocks that form one entry are joined, such as a paragraph and its steps, or a heading and its explanation. A
general markdown parser is not used: it keeps neither bytes nor line ends, and is too slow to import in a
hook.
"""

import re
from collections.abc import Container, Iterator
from itertools import takewhile

from .. import word_lists
from ..files import Decoded, decode_text, printable
from ..lines import BULLET, ID_MARK, body_of, digest_of
from . import lead_ins
from .blocks import (
    DELIMITER_ROW,
    ENTRY_SHAPES,
    HEADING,
    OPENING_FENCE,
    RULE,
    Block,
    has_parts,
    heading_level,
    heading_text,
    is_code,
    is_numbered,
    is_subheading,
    make_block,
    starts_a_list,
)

# Overviews use the "recent" markers too: released versions would read a block with new markers as entries.
DRAWN_START = "<!-- dreamfold:recent"
DRAWN_END = "<!-- /dreamfold:recent -->"

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_UNDERLINE = re.compile(r" {0,3}(=+|-{3,})[ \t]*$")
_HEADER_FIELD = re.compile(r"[\w-]+:(\s|$)")

_TITLE_CHARACTERS = 80
_MOST_PARTS = 24
"""The most blocks that are joined into one entry."""
_LABELLED = re.compile(r"\*\*[^*]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|[\w -]{1,24}[:：] ")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Document:
    def __init__(self, data: bytes, known: Container[str] = ()) -> None:
        """A run of lines whose digest is in `known` is an existing entry, and is kept as one block."""
        # Never guess the encoding: an edit could change the guess, and so every entry's digest.
        self._decoded = decode_text(data, "never")
        if self._decoded.encode(self._decoded.exact) != data:
            # Truncated UTF-16 or UTF-32: keep the bytes, even though they cannot be read.
            self._decoded = Decoded(data.decode("utf-8", "surrogateescape"))
        self.lines: list[str] = _LINE.findall(self._decoded.exact)
        first = self.lines[0] if self.lines else ""
        self.newline = first[len(first.rstrip("\r\n")) :] or "\n"
        self.plain = [printable(line.rstrip("\r\n")) for line in self.lines]
        joined = list(_with_continuations(self.plain, list(self._single_blocks()), known))
        self.blocks = list(_with_sections(self.plain, joined, known))
        _note_paths(self.blocks)
        lead_ins.note_bans(self.blocks)
        lead_ins.note_lead_ins(self.blocks)

    @property
    def entries(self) -> list[Block]:
        return [block for block in self.blocks if block.shape in ENTRY_SHAPES]

    def encode(self, lines: list[str]) -> bytes:
        """Encode lines as this file is encoded. A missing line end is added, except on the last line."""
        ended = [line if line.endswith(("\n", "\r")) else line + self.newline for line in lines[:-1]]
        return self._decoded.encode("".join(ended + lines[-1:]))

    def new_lines(self, text: str) -> list[str]:
        return [line + self.newline for line in text.split("\n")]

    def start_with_gap(self, block: Block) -> int:
        """The block's first line, or the blank line above it if there is one."""
        has_gap = block.start > 0 and not self.plain[block.start - 1].strip()
        return block.start - 1 if has_gap else block.start

    def literal_ranges(self) -> Iterator[range]:
        """The line ranges of code fences and comments. An unclosed one extends past the last line."""
        # Ignore a fence or comment that opens inside a list item: it ends with that item.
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

    def _single_blocks(self) -> Iterator[Block]:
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
        """The shape of the block that starts at this line, and the line after its end."""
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
        if _UNDERLINE.match(following) and len(line) < _TITLE_CHARACTERS and line.rstrip()[-1] not in ".>`~":
            return "heading", start + 2
        return "paragraph", self._paragraph_end(start)

    def _closed_by(self, closer: str, start: int) -> int:
        """The line after the next `closer`. Returns 0 if there is none, or an item with an id comes first."""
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
        """Whether line `position` is the item's wrapped text, which happens to start with a number."""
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


def _note_paths(blocks: list[Block]) -> None:
    """Set `path` on each block. A heading's own path includes the heading. The file's title is left out."""
    titles = [block for block in blocks if block.shape == "heading" and heading_level(block.raw) == 1]
    # If there are several, they divide the file. Only the form that we write, "Facts: shop", is then a title.
    title = titles[0] if len(titles) == 1 or (titles and ": " in titles[0].raw) else None
    above: dict[int, str] = {}
    path = ""
    for position, block in enumerate(blocks):
        if block.shape in ("heading", "section") and block is not title:
            level = heading_level(block.raw)
            above = {outer: heading for outer, heading in above.items() if outer < level}
            if block.shape == "heading":
                above[level] = block.raw.strip()
            names = " / ".join(heading_text(heading).rstrip(":") for heading in above.values())
            path = f"{'#' * min(above)} {names}" if len(above) > 1 else "".join(above.values())
        elif block is title:
            above, path = {}, ""
        if path:
            blocks[position] = block._replace(path=path)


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


def _with_continuations(plain: list[str], singles: list[Block], known: Container[str]) -> Iterator[Block]:
    """Join each block with the following blocks that depend on it: its reason, steps or list of names."""
    position = 0
    while position < len(singles):
        block, position = singles[position], position + 1
        following = singles[position : position + _MOST_PARTS] if _may_lead(block) else []
        continuations = list(takewhile(_may_follow if block.shape == "paragraph" else is_code, following))
        # A formatter's blank lines around code can split an entry, so try any following text as its parts.
        has_code = bool(following) and (has_parts(block) or is_code(following[0]))
        parts = list(takewhile(_is_text, following)) if has_code else continuations
        if parts and (
            size := _known_size(plain, block, parts, known)
            or _continuation_count(block, continuations, known)
        ):
            position += size
            block = make_block(plain, block.shape, block.start, singles[position - 1].end, block.section)
        yield block


def _known_size(plain: list[str], first: Block, parts: list[Block], known: Container[str]) -> int:
    """How many of `parts` must be joined to `first` to get a digest in `known`; 0 if no number works."""
    for size in range(len(parts), 0, -1):
        if digest_of(body_of("\n".join(plain[first.start : parts[size - 1].end]))) in known:
            return size
    return 0


def _with_sections(plain: list[str], singles: list[Block], known: Container[str]) -> Iterator[Block]:
    """Join each subheading that is itself a statement with the blocks that explain it."""
    position = 0
    while position < len(singles):
        block, position = singles[position], position + 1
        following = singles[position : position + _MOST_PARTS]
        if is_subheading(block) and (parts := _section_parts(plain, block, following, known)):
            position += parts
            block = make_block(plain, "section", block.start, singles[position - 1].end, "")
        yield block


def _section_parts(plain: list[str], heading: Block, following: list[Block], known: Container[str]) -> int:
    """The number of blocks that form one entry with this heading; 0 if the heading only groups entries."""
    parts: list[Block] = []
    for block in following:
        is_inner = block.shape == "heading" and _is_under(heading.raw, block.raw)
        if block.id or not (
            block.shape in ENTRY_SHAPES or (is_inner and re.match(word_lists.CURATED_FIELD, block.raw))
        ):
            break
        parts.append(block)
    if size := _known_size(plain, heading, parts, known):
        return size
    while parts and parts[-1].shape == "heading":
        parts.pop()
    is_new = parts and not any(part.digest in known for part in parts)
    return len(parts) if is_new and _is_one_statement(heading_text(heading.raw), parts) else 0


def _is_under(heading: str, other: str) -> bool:
    """Whether `other` is deeper than `heading`, or is a sibling that follows a "Decision" heading."""
    depth = heading_level(other) - heading_level(heading)
    opens = [heading_text(raw).lower() == "decision" for raw in (heading, other)]
    return depth > 0 or (depth == 0 and opens == [True, False])


def _may_lead(block: Block) -> bool:
    is_open_item = block.shape == "item" and block.body.endswith((":", "：")) and not is_numbered(block.raw)
    return not block.id and (block.shape == "paragraph" or is_open_item)


def _is_text(block: Block) -> bool:
    return block.shape in ("item", "paragraph") and not block.id


def _may_follow(block: Block) -> bool:
    is_follow_up = block.shape == "paragraph" and bool(re.match(word_lists.CURATED_FOLLOW_UP, block.body))
    return not block.id and (block.shape == "item" or is_follow_up or is_code(block))


def _continuation_count(lead: Block, following: list[Block], known: Container[str]) -> int:
    if lead.shape == "item":
        continuations = following[:1]
    else:
        continuations = _numbered_steps(lead, following) or _names_and_reasons(lead, following)
    return 0 if any(block.digest in known for block in continuations) else len(continuations)


def _numbered_steps(lead: Block, following: list[Block]) -> list[Block]:
    steps = list(takewhile(lambda block: is_numbered(block.raw) or is_code(block), following))
    is_cut_off = len(steps) == _MOST_PARTS or any(one.shape == "item" for one in following[len(steps) :][:1])
    if is_cut_off or not lead_ins.ends_in_a_colon(lead.body) or lead_ins.forbids(lead.body):
        return []
    has_code = any("```" in step.raw or "~~~" in step.raw for step in steps)
    return steps if has_code or lead_ins.names_a_procedure(lead.body) else []


def _names_and_reasons(lead: Block, following: list[Block]) -> list[Block]:
    items = list(takewhile(lambda block: block.shape == "item", following))
    words = [len(re.findall(r"\w+", item.body)) + len(_CJK.findall(item.body)) // 2 for item in items]
    are_names = sum(words) <= 2 * len(items) and not any(
        item.body.endswith(".") or ": " in item.body for item in items
    )
    if items and not (are_names and lead.body.endswith(":") and len(lead.body.split()) > 3):
        return []
    return items + list(
        takewhile(lambda block: re.match(word_lists.CURATED_FOLLOW_UP, block.body), following[len(items) :])
    )


def _is_one_statement(title: str, parts: list[Block]) -> bool:
    """Whether the heading states something that the blocks under it explain."""
    if any(part.shape == "heading" for part in parts):
        return not re.fullmatch(r"[\d\W]*", title)
    words = len(re.findall(r"[^\W\d]\S*", title)) + len(_CJK.findall(title)) // 2
    listed = [part for part in parts if part.shape != "paragraph"]
    if not all(_LABELLED.match(part.body) for part in listed) or len(parts) - len(listed) > 4:
        return False
    attributes = sum(
        bool(_LABELLED.match(part.body) and re.match(word_lists.CURATED_FIELD, part.body)) for part in parts
    )
    return (words >= 2 and attributes >= 2) or (
        words >= 4 and parts[0].shape == "paragraph" and len(listed) < 5
    )
