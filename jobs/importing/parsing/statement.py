"""A statement on its way from a file to an event."""

import re
from typing import NamedTuple

from ....memory import clock
from ....memory.clock import Time
from ....memory.errors import InputError

_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d?:\d\d(?::\d\d)?Z?)?"
_STAMP = re.compile(rf"[\[(]?({_DATE})[\])]?(?:\s*[-–—:：]\s+|\s*$|(?<=\])\s*)")


class Statement(NamedTuple):
    text: str
    kind: str = "fact"
    why: str = ""
    detail: str = ""
    at: Time = ""
    """The date that the file gives it, if any."""
    steps: str = ""
    """The procedure or the code that belongs to it, as markdown."""
    lines: frozenset[int] = frozenset()
    """Those of the file that it was read from."""


def date_in(text: str) -> Time:
    found = re.search(_DATE, text)
    try:
        return clock.parse(found[0]) if found else ""
    except InputError:
        return ""


def split_stamp(text: str) -> tuple[Time, str]:
    """The date that opens a log line or a heading, and the rest."""
    found = _STAMP.match(text)
    at = date_in(found[1]) if found else ""
    return (at, text[found.end() :]) if found and at else ("", text)
