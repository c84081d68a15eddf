"""Finds the text above a list or table that governs its items, such as "Never do these:".

An item could mean the opposite without that text, so the text becomes a prefix of the item's statement.
"""

import re

from .. import word_lists
from ..statement import one_line
from .blocks import DELIMITER_ROW, RULE, Block, has_parts, heading_level, heading_text

_SHORT_PARAGRAPH = 160
"""A paragraph up to this many characters is not split: all of it becomes the lead-in."""
_ENDS_IN_A_COLON = re.compile(r"[:：][*_]*(?: \(.*\))?$")
_ALL_EMPHASISED = re.compile(r"(\*\*?|__?)([^*_]+)\1([:：]?)")
_PUNCTUATION = tuple(".!?:;,。！？：；")

_LABEL_WORDS = 5
"""Text of up to this many words that ends in a colon is a label, not an entry, even with no list below."""


def split_lead_in(paragraph: str) -> tuple[str, str]:
    """Split a paragraph above a list into its own statement and the lead-in for the items.

    A short paragraph is all lead-in. In a long one, the lead-in is normally the last sentence. It starts
    earlier if an earlier sentence matches `MAY_GOVERN`.
    """
    sentences = [sentence for sentence in re.split(word_lists.SENTENCE_END, paragraph) if sentence]
    if len(paragraph) <= _SHORT_PARAGRAPH or len(sentences) < 2:
        return "", paragraph
    start = len(sentences) - 1
    if not (ends_in_a_colon(paragraph) and re.search(word_lists.MAY_GOVERN, sentences[-1])):
        start = next(
            (number for number, one in enumerate(sentences) if re.search(word_lists.MAY_GOVERN, one)), start
        )
    return " ".join(sentences[:start]), " ".join(sentences[start:])


def as_prefix(lead_in: str) -> str:
    """The lead-in as a prefix for an item: without surrounding emphasis, and ending in punctuation."""
    if emphasised := _ALL_EMPHASISED.fullmatch(lead_in):
        lead_in = emphasised[2] + emphasised[3]
    return lead_in if lead_in.endswith(_PUNCTUATION) else f"{lead_in}:"


def ends_in_a_colon(text: str) -> bool:
    return bool(_ENDS_IN_A_COLON.search(text))


def may_govern(paragraph: str) -> bool:
    """Whether a paragraph in a curated file may refer to the list under it."""
    if (
        ends_in_a_colon(paragraph)
        or _only_introduces(paragraph)
        or re.search(word_lists.CURATED_POINTS_DOWN, paragraph)
    ):
        return True
    is_a_label = len(paragraph.split()) < 4 or not paragraph.endswith(_PUNCTUATION)
    return forbids(paragraph) and (
        is_a_label or bool(re.search(word_lists.CURATED_MAY_POINT_DOWN, paragraph))
    )


def forbids(words: str) -> bool:
    """Whether the words forbid or reject what is listed under them."""
    return bool(re.search(word_lists.FORBIDS, words))


def names_a_procedure(lead_in: str) -> bool:
    return bool(re.search(word_lists.PROCEDURE, lead_in)) and not forbids(lead_in)


def note_bans(blocks: list[Block]) -> None:
    """Set `ban` on each item and row that is under a forbidding heading or table header."""
    bans: dict[int, str] = {}
    table = 7  # A table's header counts as a heading of the deepest level.
    for position, block in enumerate(blocks):
        if block.shape not in ("row", "placeholder"):
            bans.pop(table, None)
        is_table_head = block.shape == "layout" and bool(DELIMITER_ROW.match(block.raw.partition("\n")[2]))
        if block.shape in ("heading", "section") or is_table_head:
            level = table if is_table_head else heading_level(block.raw)
            bans = {above: words for above, words in bans.items() if above < level}
            # Our file titles end in the project's name. Drop it, so that it cannot be read as a ban.
            words = heading_text(block.raw).partition(": " if level == 1 else "\n")[0].strip("| ")
            if block.shape != "section" and forbids(words):
                bans[level] = as_prefix(one_line(words))
        elif bans and block.shape in ("item", "row"):
            blocks[position] = block._replace(ban=" ".join(bans.values()))


def note_lead_ins(blocks: list[Block]) -> None:
    """Set `lead_in` on the items and rows under a lead-in. A pure lead-in gets the shape "lead-in"."""
    for position, block in enumerate(blocks):
        if block.shape != "paragraph" or block.id or has_parts(block) or not may_govern(block.body):
            continue
        listed = listed_after(blocks, position)
        if any(not blocks[one].id for one in listed):
            words = governing_words(block)
            for one in listed:
                blocks[one] = blocks[one]._replace(lead_in=words)
        elif not _is_bare_label(block, blocks[position + 1 : position + 2]):
            continue
        if _only_introduces(block.body):
            blocks[position] = block._replace(shape="lead-in")


def governing_words(paragraph: Block) -> str:
    """The prefix that `paragraph` gives to the items of the list under it."""
    return as_prefix(split_lead_in(one_line(paragraph.body))[1])


def governs(blocks: list[Block], position: int) -> bool:
    """Whether `blocks[position]` is the lead-in of the list under it."""
    return any(blocks[one].lead_in for one in listed_after(blocks, position))


def listed_after(blocks: list[Block], position: int) -> list[int]:
    """The positions of the items or rows that follow a block, skipping comments and a table's header."""
    listed: list[int] = []
    for later in range(position + 1, len(blocks)):
        block = blocks[later]
        if block.shape in ("item", "row") and (not listed or blocks[listed[0]].shape == block.shape):
            listed.append(later)
        elif block.shape not in ("layout", "placeholder") or RULE.match(block.raw):
            break
    return listed


def _only_introduces(paragraph: str) -> bool:
    """Whether a paragraph is a single phrase that has no meaning without the list under it."""
    if len(re.split(word_lists.SENTENCE_END, paragraph.rstrip("。！？"))) > 1:
        return False
    is_label = bool(_ALL_EMPHASISED.fullmatch(paragraph)) and as_prefix(paragraph).endswith(":")
    return is_label or ends_in_a_colon(paragraph)


def _is_bare_label(block: Block, following: list[Block]) -> bool:
    if any(one.shape == "paragraph" and not one.body.endswith(":") for one in following):
        return False
    return block.body.endswith(":") and len(block.body.split()) <= _LABEL_WORDS
