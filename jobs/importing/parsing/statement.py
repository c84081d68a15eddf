"""The results of parsing a file: its statements, and the skipped lines with their reasons."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ....memory import clock
from ....memory.clock import Time
from ....memory.errors import InputError

_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d?:\d\d(?::\d\d)?Z?)?"
_STAMP = re.compile(rf"[\[(]?({_DATE})[\])]?(?:\s*[-–—:：]\s+|\s*$|(?<=\])\s*)")

WORD = re.compile(r"[^\W\d_]+")


class Statement(NamedTuple):
    text: str
    kind: str = "fact"
    why: str = ""
    detail: str = ""
    at: Time = ""
    """The date written beside the statement or in a heading above it, if any."""
    steps: str = ""
    """The procedure or the code that belongs to it, as markdown."""
    lines: frozenset[int] = frozenset()
    """The numbers of the lines that it was read from."""


class Skipped(NamedTuple):
    file: Path
    line: int
    """Counts from 1."""
    text: str
    reason: str


class SkippedLines:
    """Collects the lines of a file that became no statement. Line numbers start at 0, as in markdown-it."""

    def __init__(self, file: Path, text: str) -> None:
        self._file, self._lines = file, text.split("\n")
        self._skipped: dict[int, tuple[str, str]] = {}
        self._structure: set[int] = set()
        self._labels: list[str] = []

    @property
    def size(self) -> int:
        """How many lines have a letter or a digit. The others are blank, rules or fences."""
        return sum(map(_says_something, self._lines))

    def skip(self, lines: Iterable[int], reason: str, part: str = "") -> None:
        """List these lines as skipped. If only some of their text was skipped, pass that text as `part`."""
        for number in lines:
            if number < len(self._lines) and _says_something(self._lines[number]):
                self._skipped.setdefault(number, (part or self._lines[number].strip(), reason))
                if part:
                    return

    def note_structure(self, lines: Iterable[int]) -> None:
        """Mark lines as headings or labels, so that `close` does not list them as unread."""
        self._structure.update(lines)

    def note_labels(self, words: Iterable[str]) -> None:
        """Mark words such as "Rationale" or "Accepted" as read, although no statement contains them."""
        self._labels += words

    def close(self, statements: list[Statement]) -> list[Skipped]:
        """Return the skipped lines, adding any line whose words are mostly missing from `statements`."""
        said = " ".join([*self._labels, *(f"{one.text} {one.why} {one.steps}" for one in statements)])
        words = set(WORD.findall(said.lower()))
        as_written = {line.strip() for one in statements for line in one.steps.split("\n")}
        for number, line in enumerate(self._lines):
            if line.strip() in as_written:
                self._skipped.pop(number, None)
            elif number not in self._structure and not line.lstrip(" \t>").startswith(("```", "~~~")):
                own = set(WORD.findall(line.lower()))
                if 2 * len(own & words) < len(own):
                    self.skip([number], "it could not be read as a statement")
        return [Skipped(self._file, number + 1, *rest) for number, rest in sorted(self._skipped.items())]


def date_in(text: str) -> Time:
    found = re.search(_DATE, text)
    try:
        return clock.parse(found[0]) if found else ""
    except InputError:
        return ""


def split_stamp(text: str) -> tuple[Time, str]:
    """Split a log line or a heading into its leading date, if any, and the rest."""
    found = _STAMP.match(text)
    at = date_in(found[1]) if found else ""
    return (at, text[found.end() :]) if found and at else ("", text)


def _says_something(line: str) -> bool:
    return any(character.isalnum() for character in line)
