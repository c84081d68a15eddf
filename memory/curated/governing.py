"""Finds the headings and paragraphs of a file that govern its lists and tables."""

from ..statement import one_line
from . import lead_in
from .blocks import DELIMITER_ROW, RULE, Block, has_parts, heading_level, heading_text

_LABEL_WORDS = 5
"""Up to so many words and a colon are no statement, even with no list under them."""


def note_bans(blocks: list[Block]) -> None:
    """Give each item and row the words of the headings and the table head above it that forbid."""
    bans: dict[int, str] = {}
    table = 7  # A table's head counts as a heading below all others.
    for position, block in enumerate(blocks):
        if block.shape not in ("row", "placeholder"):
            bans.pop(table, None)
        is_table_head = block.shape == "layout" and bool(DELIMITER_ROW.match(block.raw.partition("\n")[2]))
        if block.shape in ("heading", "section") or is_table_head:
            level = table if is_table_head else heading_level(block.raw)
            bans = {above: words for above, words in bans.items() if above < level}
            # The titles that we write end in the project's name, which forbids nothing.
            words = heading_text(block.raw).partition(": " if level == 1 else "\n")[0].strip("| ")
            if block.shape != "section" and lead_in.forbids(words):
                bans[level] = lead_in.as_prefix(one_line(words))
        elif bans and block.shape in ("item", "row"):
            blocks[position] = block._replace(ban=" ".join(bans.values()))


def note_lead_ins(blocks: list[Block]) -> None:
    """Give each item and row the words of the paragraph that governs it."""
    for position, block in enumerate(blocks):
        if block.shape != "paragraph" or block.id or has_parts(block) or not lead_in.may_govern(block.body):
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
        elif block.shape not in ("layout", "placeholder") or RULE.match(block.raw):
            break
    return listed
