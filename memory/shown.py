"""A local log of when each question was put to someone who can answer it. It contains no text.

A question expires only some time after it was first shown, and a brief asks it only a few times.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from . import clock, local_layout
from .clock import Time
from .files import write_file
from .sessions import Trial, append_text, read_text, session_hash

_NO_SESSION = "-"


class Shown(NamedTuple):
    first: dict[str, Time]
    """By question, when it was first shown."""
    asked: dict[str, dict[str, Time]]
    """By question, each session (as a hash) whose brief asked it, and when."""


def note_shown(local: Path, questions: Iterable[str], asked_in: str = "") -> bool:
    """Add to the log. `asked_in` is the session whose brief asks them. False in a read-only home."""
    now, session = clock.now(), session_hash(asked_in) if asked_in else _NO_SESSION
    lines = "".join(f"{question} {now} {session}\n" for question in questions)
    return not lines or isinstance(asked_in, Trial) or append_text(str(local / local_layout.SHOWN), lines)


def read_shown(local: Path) -> Shown:
    shown = Shown({}, defaultdict(dict))
    for question, at, session in _lines(local):
        shown.first.setdefault(question, at)
        if session != _NO_SESSION:
            shown.asked[question].setdefault(session, at)
    return shown


def trim_shown(local: Path, waiting: Container[str]) -> None:
    """Drop repeated lines, and those of settled questions."""
    lines = _lines(local)
    kept: dict[tuple[str, str], Time] = {}
    for question, at, session in lines:
        if question in waiting:
            kept.setdefault((question, session), at)
    if len(kept) < len(lines):
        text = "".join(f"{question} {at} {session}\n" for (question, session), at in kept.items())
        write_file(local / local_layout.SHOWN, text.encode(), durable=False)


def _lines(local: Path) -> list[list[str]]:
    # A full disk can truncate a line.
    lines = map(str.split, read_text(str(local / local_layout.SHOWN)).splitlines())
    return [parts for parts in lines if len(parts) == 3 and parts[1].endswith("Z")]
