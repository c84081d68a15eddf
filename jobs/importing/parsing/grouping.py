"""Puts together the blocks that markdown keeps apart and a reader takes as one."""

import re
from dataclasses import replace

from .block_text import flatten, markdown_of
from .classification import is_order, may_forbid
from .outline import CODE, COLONS, LISTS, NUMBERED, PROSE, OutlineBlock

_POINTS_UP = re.compile(r"\b(?:above|these|those|them)\b|上記|以上|上述|これら", re.IGNORECASE)
_LONGEST_REMARK = 200
_MOST_BETWEEN_STEPS = 3


def grouped_blocks(blocks: list[OutlineBlock]) -> list[OutlineBlock]:
    """The blocks, with each paragraph holding as its parts what it introduces."""
    blocks = [replace(block, parts=_regrouped_parts(block)) for block in _with_whole_lists(blocks)]
    waiting: list[OutlineBlock] = []
    # From the end, so that a label takes a paragraph together with the list that this has taken.
    for block in reversed(blocks):
        if block.shape == PROSE and not block.parts:
            block.parts = _take_introduced(block, waiting)
        elif block.shape in LISTS and waiting and _forbids_what_is_above(waiting[-1]):
            block = OutlineBlock(PROSE, waiting[-1].text, [block], waiting[-1].lines, waiting.pop().source)
        waiting.append(block)
    return waiting[::-1]


def _regrouped_parts(block: OutlineBlock) -> list[OutlineBlock]:
    if block.shape not in LISTS:
        return block.parts
    # `- Never:` and the items after it, where the author did not indent those.
    items: list[OutlineBlock] = []
    adopted: OutlineBlock | None = None
    author_indents = any(item.parts for item in block.parts)
    for item in block.parts:
        if item.text.endswith(COLONS) or item.parts:
            adopts = not item.parts and (may_forbid(item.text) or not author_indents)
            adopted = OutlineBlock(block.shape) if adopts else None
            items.append(replace(item, parts=[adopted] if adopted else item.parts))
        elif adopted:
            adopted.parts.append(item)
            adopted.source += f"- {item.source}\n"
        else:
            items.append(item)
    for item in items:
        item.parts = [part for part in item.parts if part.parts or part.shape not in LISTS]
    return items


def _take_introduced(paragraph: OutlineBlock, waiting: list[OutlineBlock]) -> list[OutlineBlock]:
    """Takes from the end of `waiting`, which holds the following blocks with the nearest last."""
    if not waiting:
        return []
    if waiting[-1].shape != PROSE:
        taken = [waiting.pop()]
        is_code = taken[0].shape == CODE
        if taken[0].shape == NUMBERED and not may_forbid(paragraph.text):
            # Steps end where their numbers do.
            return taken
        while waiting and (waiting[-1].shape == CODE if is_code else waiting[-1].shape in LISTS):
            taken.append(waiting.pop())
        return taken
    is_label = paragraph.is_bold and not waiting[-1].is_bold and not _is_whole_order(paragraph.text)
    if not (paragraph.text.endswith(COLONS) or is_label):
        return []
    taken = [waiting.pop()]
    # A list of bans whose items are short paragraphs.
    while (
        may_forbid(paragraph.text) and waiting and _is_short_line(taken[-1]) and _is_short_line(waiting[-1])
    ):
        taken.append(waiting.pop())
    return taken


def _is_whole_order(text: str) -> bool:
    return is_order(text) and len(text.split()) > 2 and not _POINTS_UP.search(text)


def _is_short_line(block: OutlineBlock) -> bool:
    is_plain = block.shape == PROSE and not (block.parts or block.is_bold or block.text.endswith(COLONS))
    return is_plain and len(block.text) < _LONGEST_REMARK


def _forbids_what_is_above(block: OutlineBlock) -> bool:
    """Such as "None of these is allowed." under a list."""
    if not _is_short_line(block):
        return False
    return bool(_POINTS_UP.search(block.text)) and (may_forbid(block.text) or "none" in block.text.lower())


def _with_whole_lists(blocks: list[OutlineBlock]) -> list[OutlineBlock]:
    """Code that was not indented under its item ends a list. Here the list goes on."""
    whole: list[OutlineBlock] = []
    for block in blocks:
        start = _numbered_before(whole, block)
        if start is not None:
            earlier, *between = whole[start:]
            whole[start:] = [_continued(earlier, between, block)]
        elif block.shape == CODE and whole and _awaits_code(whole[-1]):
            whole[-1] = _continued(whole[-1], [block], OutlineBlock(NUMBERED))
        else:
            whole.append(block)
    return whole


def _numbered_before(blocks: list[OutlineBlock], block: OutlineBlock) -> int | None:
    """The place of the numbered list that this block goes on counting."""
    if block.shape != NUMBERED or block.first_number < 2:
        return None
    for place in range(len(blocks) - 1, max(len(blocks) - _MOST_BETWEEN_STEPS - 2, -1), -1):
        earlier = blocks[place]
        if earlier.shape == NUMBERED:
            return place if earlier.first_number + len(earlier.parts) == block.first_number else None
        if earlier.shape == PROSE and (earlier.is_bold or may_forbid(flatten([earlier]))):
            return None
    return None


def _awaits_code(block: OutlineBlock) -> bool:
    if block.shape not in LISTS or not block.parts or block.parts[-1].parts:
        return False
    has_code = any(part.shape == CODE for item in block.parts for part in item.parts)
    return block.parts[-1].text.endswith(COLONS) or (block.shape == NUMBERED and has_code)


def _continued(earlier: OutlineBlock, between: list[OutlineBlock], later: OutlineBlock) -> OutlineBlock:
    *items, last = earlier.parts
    return replace(
        earlier,
        parts=[*items, replace(last, parts=last.parts + between), *later.parts],
        source=markdown_of([earlier, *between, later]),
    )
