"""What a block is, given what stands above it: a procedure, a list of names, or several statements."""

import re
from typing import NamedTuple

from ....memory.clock import Time
from ....memory.matching.text import terms
from . import classification
from .block_text import COMFORTABLE, flatten, has_code_block, join, menu_of
from .classification import is_general
from .decisions import (
    split_label,
)
from .outline import CODE, COLONS, LISTS, NUMBERED, PROSE, OutlineBlock

_POINTS_DOWN = re.compile(r"\b(?:following|below)\b|以下|下記|下列", re.IGNORECASE)
CHECKBOX = re.compile(r"\[([ xX])\] ")
_SHORT_ITEM = 70


class BlockContext(NamedTuple):
    """What the headings and lead-ins above a block say about it."""

    subjects: tuple[str, ...] = ()
    kind: str = ""
    at: Time = ""
    lead: str = ""
    heading: str = ""
    """The nearest heading, even if it is too general to be a subject."""

    lines: frozenset[int] = frozenset()
    """Those of the block that is being read."""

    def at_block(self, block: OutlineBlock) -> "BlockContext":
        return self._replace(lines=frozenset(block.all_lines()) or self.lines)

    def under_lead(self, lead: str) -> "BlockContext":
        return self._replace(lead=join(self.lead, "" if is_general(lead) else lead, introduces=True))


def introduces_sections(block: OutlineBlock) -> bool:
    if block.shape != PROSE:
        return False
    return block.text.endswith(COLONS) or (
        classification.may_forbid(block.text) and bool(_POINTS_DOWN.search(block.text))
    )


def should_split(block: OutlineBlock, place: BlockContext, *, listed: bool) -> bool:
    """Whether the things under this text are statements of their own, each opened by it."""
    under = place.under_lead(block.text)
    if not block.parts or split_label(block.text).role:
        return False
    if not block.text or (
        len(block.parts) == 1 and len(menu_of(block.parts[0])) > 2 and is_menu(block.parts[0], under)
    ):
        return True
    if block.parts[0].shape == PROSE and block.parts[0].parts:
        return True
    lists = [part for part in block.parts if part.shape in LISTS]
    if not lists or any(is_procedure(part, under) for part in lists):
        return False
    items = [item for part in lists for item in part.parts]
    if len(flatten([block])) > COMFORTABLE or any(map(has_code_block, lists)):
        return True
    if any(item.link.endswith((".md", ".mdc")) or CHECKBOX.match(item.text) for item in items):
        return True
    if listed or lists[0].shape == NUMBERED:
        return False
    if block.text.endswith(COLONS) or block.is_bold:
        return sum(len(item.text) for item in items) > _SHORT_ITEM * len(items)
    return not all(is_enumeration(part, under) for part in lists)


def is_procedure(block: OutlineBlock, place: BlockContext) -> bool:
    """Whether a numbered list is steps in an order, and not rules or tasks that happen to be counted."""
    if block.shape != NUMBERED or len(block.parts) < 2 or place.kind in ("thread", "debt", "event"):
        return False
    title = " ".join((*place.subjects[-1:], place.lead))
    if any(item.link.endswith((".md", ".mdc")) or CHECKBOX.match(item.text) for item in block.parts):
        return False
    if classification.announces_procedure(title) and not classification.may_forbid(title):
        return True
    orders = sum(classification.is_order(item.text) for item in block.parts)
    if classification.may_forbid(title) or 2 * orders >= len(block.parts):
        return False
    if place.kind in ("rule", "decision") and not place.lead:
        return False
    has_code = any(part.shape == CODE for part in block.walk())
    return has_code or (bool(place.lead) and is_short_sequence(block, place))


def is_short_sequence(block: OutlineBlock, place: BlockContext) -> bool:
    """A few short numbered lines stay together, since their order may matter."""
    if block.shape != NUMBERED or place.kind not in ("", "fact") or has_code_block(block):
        return False
    if any(
        item.link or CHECKBOX.match(item.text) or classification.is_order(item.text) for item in block.parts
    ):
        return False
    return len(flatten([block])) <= min(_SHORT_ITEM * len(block.parts), COMFORTABLE)


def is_enumeration(block: OutlineBlock, place: BlockContext) -> bool:
    """Whether a list's items are names, which mean nothing one by one."""
    if len(flatten([block])) > 2 * COMFORTABLE or place.kind in ("thread", "debt"):
        return False
    return all(
        len(terms(item.text)) <= 3
        and not (item.parts or item.link or CHECKBOX.match(item.text))
        and not classification.states_something(item.text)
        and ": " not in item.text
        for item in block.parts
    )


def is_menu(block: OutlineBlock, place: BlockContext) -> bool:
    title = place.lead or " ".join(place.subjects[-1:])
    return bool(menu_of(block)) and not classification.announces_procedure(title)


def is_example(block: OutlineBlock) -> bool:
    """Code alone, or under a label such as "Good:", that shows what the statement before it means."""
    if block.shape == CODE:
        return not menu_of(block)
    is_label = block.shape == PROSE and len(block.text.split()) < 4 and len(block.text) < 24
    return (
        is_label
        and bool(block.parts)
        and all(part.shape == CODE for part in block.parts)
        and has_code_block(block)
    )


def is_bare_label(block: OutlineBlock) -> bool:
    is_label = block.text.endswith(COLONS) and len(block.text.split()) < 4 and len(block.text.encode()) < 30
    return is_label and not block.parts and not classification.states_something(block.text)


def is_fragment(text: str) -> bool:
    """A few words that name a thing and claim nothing need a heading, however general."""
    if text.startswith("(1) "):
        return True
    is_short = 0 < len(text.split()) < 5 and text.isascii() and ":" not in text
    return is_short and not text.endswith((".", "!")) and not classification.states_something(text)
