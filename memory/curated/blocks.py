"""The blocks that a curated file is made of, and the marks by which markdown tells them apart."""

import re
from typing import NamedTuple

from ..lines import BULLET, FENCE, ID_MARK, body_of, digest_of

ENTRY_SHAPES = ("item", "row", "paragraph", "section")

HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*$")
OPENING_FENCE = re.compile(FENCE)
DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+$")

# What a memory file itself is a list of. "No rate limiting yet" names something else, so it is a belief.
_OWN_CONTENT = (
    r"(?:(?:open|known|active|standing|recorded|technical|org|project) ){0,2}"
    r"(?:entry|entries|items?|facts?|decisions?|rules?|threads?|debts?|events?|notes?|candidates?)"
)
_NONE_YET = re.compile(
    rf"\W*_*(?:(?:none|nothing|no {_OWN_CONTENT})(?: (?:here|recorded|logged|added))? yet|none|empty)[\W_]*",
    re.IGNORECASE,
)
_BLANK_TO_FILL = re.compile(
    r"(?:[^:：]{1,60}[:：])?[\W_]*?(?:<[\w ,/'-]+ [\w ,/'.-]+>|<name>|YYYY-MM-DD|TBD|TODO|\.\.\.)[\W_]*"
    r"|(?:\*\*[^:：]{1,60}[:：]\*\* ?)?\[[^\[\]\d]+\]|(?:n/a)?[\W_]*",
    re.IGNORECASE,
)
_ABOUT_THE_FILE = re.compile(
    r"This (?:file|document) (?:records|tracks|documents|provides)(?:(?!never|always|must)[^.:;`\d])*\."
    r"|本文[档件]记录[^。：；`\d]*。"
)


class Block(NamedTuple):
    shape: str
    """One of `ENTRY_SHAPES`, or heading, lead-in, placeholder, drawn (our own block), or layout."""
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


def make_block(plain: list[str], shape: str, start: int, end: int, section: str) -> Block:
    """The block of these lines. One that only holds a place is no entry, whatever its shape."""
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
    """Whether the line starts a list even directly under text. "7100." there is the end of a sentence."""
    bullet = BULLET.match(line)
    return bool(bullet and (not bullet[2][0].isdigit() or bullet[2][:-1] == "1"))


def has_parts(paragraph: Block) -> bool:
    """Whether a paragraph has taken in code or a list."""
    return any(OPENING_FENCE.match(line) or BULLET.match(line) for line in paragraph.raw.split("\n"))


# Tells the blanks of a template from statements. In doubt, it is a statement.


def _is_placeholder(shape: str, body: str) -> bool:
    """Whether a block is no entry. It stays in its file all the same."""
    if shape == "paragraph" and _ABOUT_THE_FILE.fullmatch(body):
        return True
    cells = [cell.strip() for cell in body.split("|")] if shape == "row" else [body]
    return len(body) < 200 and all(says_none_yet(cell) or _BLANK_TO_FILL.fullmatch(cell) for cell in cells)


def says_none_yet(body: str) -> bool:
    """Whether it says only that its section is empty, so that the first entry takes its place."""
    return bool(_NONE_YET.fullmatch(body))
