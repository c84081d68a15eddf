"""Joins the blocks that state one thing together: a paragraph and its steps, a heading and its explanation.

An entry that is known keeps the bounds that it has, whatever these rules would say of it today.
"""

import re
from collections.abc import Container, Iterator
from itertools import takewhile

from ..lines import body_of, digest_of
from . import lead_in
from .blocks import (
    ENTRY_SHAPES,
    Block,
    has_parts,
    heading_level,
    heading_text,
    is_code,
    is_numbered,
    make_block,
)

_MOST_PARTS = 24
"""One entry is made of no more blocks than this."""
_ATTRIBUTE = re.compile(
    r"\W*_*(?:status|date|context|decision|decided|why|rationale|reason|reasoning|source|consequences?|impact"
    r"|alternatives?|options?|trade-?offs?|owner|promoted|enforcement|implementation"
    r"|背景|推理|理由|决策|決定|影响|状态)",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"\*\*[^*]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|[\w -]{1,24}[:：] ")
_FOLLOW_UP = re.compile(r"\*\*(?:why|how to apply)(?::\*\*|\*\*:)|etc\.?$", re.IGNORECASE)
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def grouped(plain: list[str], atoms: list[Block], known: Container[str]) -> list[Block]:
    """The blocks of a file's lines, with those joined that form one entry. `known` holds entries' digests."""
    return list(_with_sections(plain, list(_with_sequels(plain, atoms, known)), known))


def _with_sequels(plain: list[str], atoms: list[Block], known: Container[str]) -> Iterator[Block]:
    """A block takes in what says nothing without it: its reason, its steps, or a list of names."""
    position = 0
    while position < len(atoms):
        atom, position = atoms[position], position + 1
        following = atoms[position : position + _MOST_PARTS] if _may_lead(atom) else []
        sequels = list(takewhile(_may_follow if atom.shape == "paragraph" else is_code, following))
        # A formatter puts blank lines round a code block, which must not cut a known entry in two.
        has_code = bool(following) and (has_parts(atom) or is_code(following[0]))
        parts = list(takewhile(_is_text, following)) if has_code else sequels
        if parts and (size := _known_size(plain, atom, parts, known) or _sequel_count(atom, sequels, known)):
            position += size
            atom = make_block(plain, atom.shape, atom.start, atoms[position - 1].end, atom.section)
        yield atom


def _known_size(plain: list[str], first: Block, parts: list[Block], known: Container[str]) -> int:
    """How many of the parts form a known entry with the first block."""
    for size in range(len(parts), 0, -1):
        if digest_of(body_of("\n".join(plain[first.start : parts[size - 1].end]))) in known:
            return size
    return 0


def _with_sections(plain: list[str], atoms: list[Block], known: Container[str]) -> Iterator[Block]:
    position = 0
    while position < len(atoms):
        atom, position = atoms[position], position + 1
        parts = (
            _section_parts(plain, atom, atoms[position : position + _MOST_PARTS], known)
            if _is_subheading(atom)
            else 0
        )
        if parts:
            position += parts
            atom = make_block(plain, "section", atom.start, atoms[position - 1].end, "")
        yield atom


def _section_parts(plain: list[str], heading: Block, following: list[Block], known: Container[str]) -> int:
    """How many blocks form one entry with this heading: none, if it merely groups entries."""
    parts: list[Block] = []
    for block in following:
        is_inner = block.shape == "heading" and _is_under(heading.raw, block.raw)
        if block.id or not (block.shape in ENTRY_SHAPES or (is_inner and _ATTRIBUTE.match(block.raw))):
            break
        parts.append(block)
    if size := _known_size(plain, heading, parts, known):
        return size
    while parts and parts[-1].shape == "heading":
        parts.pop()
    is_new = parts and not any(part.digest in known for part in parts)
    return len(parts) if is_new and _is_one_statement(heading_text(heading.raw), parts) else 0


def _is_subheading(block: Block) -> bool:
    return block.shape == "heading" and heading_level(block.raw) > 1


def _is_under(heading: str, other: str) -> bool:
    """Some decision logs put `Rationale` and the like at the level of their `Decision`."""
    depth = heading_level(other) - heading_level(heading)
    opens = [heading_text(raw).lower() == "decision" for raw in (heading, other)]
    return depth > 0 or (depth == 0 and opens == [True, False])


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
