"""The blocks of a curated file, and the markdown syntax that identifies each shape of block."""

import re
from typing import NamedTuple

from .. import word_lists
from ..lines import BULLET, FENCE, ID_MARK, body_of, digest_of

ENTRY_SHAPES = ("item", "row", "paragraph", "section")
_PLACEHOLDER_CHARACTERS = 200

HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
HEADING_PUNCTUATION = ".,;:!。，；：！"
"""What markdownlint removes from the end of a heading."""
RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*$")
OPENING_FENCE = re.compile(FENCE)
DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+$")


class Block(NamedTuple):
    shape: str
    """One of `ENTRY_SHAPES`, or heading, lead-in, placeholder, drawn (a generated block) or layout."""
    start: int
    end: int
    raw: str
    section: str = ""
    """The nearest heading line above the block. Empty if that is the file's title."""
    id: str = ""
    body: str = ""
    digest: str = ""
    ban: str = ""
    """The text of the forbidding headings and table header above the block, such as "Never:"."""
    lead_in: str = ""
    """The text of the paragraph that introduces the block's list or table."""
    path: str = ""
    """All the headings above the block as one heading line, such as "## Staging / Database"."""

    @property
    def governing(self) -> str:
        """The prefix for the block's statement: `ban`, then `lead_in`. Empty if the block has an id."""
        return "" if self.id else f"{self.ban} {self.lead_in}".strip()


def make_block(plain: list[str], shape: str, start: int, end: int, section: str) -> Block:
    """Build a block from a range of lines. Empty or template text gets the shape "placeholder"."""
    raw = "\n".join(plain[start:end])
    if shape not in ENTRY_SHAPES:
        return Block(shape, start, end, raw, section)
    mark, body = ID_MARK.search(raw), body_of(raw)
    if not body or (not mark and _is_placeholder(shape, body)):
        return Block("placeholder", start, end, raw, section, "", body)
    return Block(shape, start, end, raw, section, mark[1] if mark else "", body, digest_of(body))


def heading_level(raw: str) -> int:
    marks = HEADING.match(raw)
    return len(marks[1]) if marks else 1 if raw.rstrip().endswith("=") else 2


def is_subheading(block: Block) -> bool:
    return block.shape == "heading" and heading_level(block.raw) > 1


def heading_text(raw: str) -> str:
    return raw.partition("\n")[0].strip().strip("#").strip()


def is_code(block: Block) -> bool:
    return (
        block.shape == "paragraph"
        and not block.id
        and bool(OPENING_FENCE.match(block.raw.partition("\n")[0]))
    )


def is_numbered(markdown: str) -> bool:
    bullet = BULLET.match(markdown)
    return bool(bullet and bullet[2][0].isdigit())


def starts_a_list(line: str) -> bool:
    """Whether the line can start a list directly under text: it has a bullet, or the number 1."""
    bullet = BULLET.match(line)
    return bool(bullet and (not bullet[2][0].isdigit() or bullet[2][:-1] == "1"))


def has_parts(paragraph: Block) -> bool:
    """Whether a paragraph block includes a code fence or a list."""
    return any(OPENING_FENCE.match(line) or BULLET.match(line) for line in paragraph.raw.split("\n"))


def says_none_yet(body: str) -> bool:
    """Whether `body` is a placeholder such as "None yet", which the section's first entry replaces."""
    return bool(re.fullmatch(word_lists.CURATED_NONE_YET, body))


def _is_placeholder(shape: str, body: str) -> bool:
    """Whether the text is template filler, which stays in the file but does not become an entry."""
    if shape == "paragraph" and re.fullmatch(word_lists.CURATED_ABOUT_THE_FILE, body):
        return True
    cells = [cell.strip() for cell in body.split("|")] if shape == "row" else [body]
    return len(body) < _PLACEHOLDER_CHARACTERS and all(
        says_none_yet(cell) or re.fullmatch(word_lists.CURATED_PLACEHOLDER, cell) for cell in cells
    )
