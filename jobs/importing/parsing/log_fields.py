"""Removes the bookkeeping fields, such as `Priority: high`, from the records of a log.

A record is a section with an id or a date, and with some text besides its fields.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from .classification import may_forbid
from .outline import LIST, PROSE, OutlineBlock, Section
from .statement import SkippedLines, Statement, date_in, split_stamp

_ID = re.compile(r"\[[A-Z]+-\d[\w-]*\]|[A-Z]+-\d{8}\b")
# A short label, and a list of values that have at most two words each.
_VALUE = r"[^\s,`]{1,120}(?: [^\s,`]{1,30})?"
_FIELD = re.compile(rf"([\w -]{{1,24}})[:：] ?({_VALUE}(?:, ?{_VALUE})*)(?<![.!。])")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[\d TZ:.+-]*(?:[A-Z]{3})?")
_PLAIN_WORDS = re.compile(r"[^\W\d]+(?:[ ,-]+[^\W\d]+)*")


class _Field(NamedTuple):
    label: str
    value: str
    lines: range


def without_log_fields(root: Section, statements: list[Statement], skips: SkippedLines) -> list[Statement]:
    """The statements that are more than such fields. One in a record gets that record's date."""
    records = list(_records(root))
    uses = Counter(label for _, fields in records for label in {field.label for field in fields})
    bookkeeping: set[int] = set()
    dates: dict[int, str] = {}
    for section, fields in records:
        times = [field for field in fields if _TIME.fullmatch(field.value)]
        dates |= dict.fromkeys(section.all_lines(), date_in(times[0].value)) if times else {}
        for field in fields:
            # Without an id, the section may describe a server, whose `Port: 5433` is worth keeping.
            is_routine = uses[field.label] > 1 and _PLAIN_WORDS.fullmatch(field.value)
            if (_ID.match(section.title) or field in times or is_routine) and not may_forbid(field.value):
                bookkeeping.update(field.lines)
    kept = []
    for one in statements:
        if one.lines and one.lines <= bookkeeping and not (one.why or one.steps):
            skips.skip(one.lines, "a bookkeeping field of a log")
        else:
            kept.append(one._replace(at=one.at or dates.get(min(one.lines, default=-1), "")))
    return kept


def _records(section: Section) -> Iterator[tuple[Section, list[_Field]]]:
    """Each record, with the fields that open it or one of its subsections."""
    own = _opening_fields(section)
    is_dated = split_stamp(section.title)[0] or any(_TIME.fullmatch(field.value) for field in own[:2])
    if _ID.match(section.title):
        own += (field for part in section.sections for field in _opening_fields(part, may_mix=True))
    if _ID.match(section.title) or is_dated:
        blocks = (block for part in (section, *section.sections) for block in _flat(part))
        if any(not _field(block) for block in blocks):
            yield section, own
    for part in section.sections:
        yield from _records(part)


def _opening_fields(section: Section, *, may_mix: bool = False) -> list[_Field]:
    """The fields that the section starts with. With `may_mix`, longer labelled lines may be among them."""
    run = takewhile(lambda block: _field(block) or (may_mix and ": " in block.text[:26]), _flat(section))
    return list(filter(None, map(_field, run)))


def _flat(section: Section) -> Iterator[OutlineBlock]:
    for block in section.blocks:
        yield from block.parts if block.shape == LIST else [block]


def _field(block: OutlineBlock) -> _Field | None:
    found = _FIELD.fullmatch(block.text) if block.shape == PROSE and not block.parts else None
    return _Field(found[1].lower(), found[2], block.lines) if found else None
