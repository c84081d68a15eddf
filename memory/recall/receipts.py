"""Receipts: what each session was told, when and why. They stay on this machine.

A receipt holds ids and the paths of files. It holds no word of a prompt, an error or an entry, so erasing
an entry leaves nothing here.
"""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .. import clock, ids, local_layout
from ..clock import Time
from ..files import list_folder, read_file
from ..home import Home
from ..home.session_files import note_briefed, session_hash
from ..layout import Layer
from ..session_context import append_line
from .reader import Reader

# The moments at which a session is told something.
START, BRIEF, PROMPT, FILE, ERROR = "start", "brief", "prompt", "file", "error"
_SUFFIX = ".told"


class Receipt(NamedTuple):
    at: Time
    session: str
    context: str
    """A subagent's id."""
    agent: str
    project: Layer
    moment: str
    tokens: int
    reasons: dict[str, str]
    """By id, why each entry was given."""


class Given(NamedTuple):
    """One time that an entry was given."""

    at: Time
    session: str
    agent: str
    moment: str
    reason: str


def latest_sessions(home: Home) -> list[list[Receipt]]:
    """The receipts of each session, starting with the session that was last told something."""
    sessions = (list(_parsed(data)) for data in _files(home))
    return sorted(filter(None, sessions), key=lambda receipts: receipts[-1].at, reverse=True)


def times_given(home: Home, entry_ids: Collection[str]) -> list[Given]:
    """When an entry was given under any of these ids, which may be those of its events; latest first."""
    wanted = {one[: ids.ENTRY_LENGTH] for one in entry_ids}
    found = [
        Given(receipt.at, receipt.session, receipt.agent, receipt.moment, reason)
        for data in _files(home)
        if any(one.encode() in data for one in wanted)
        for receipt in _parsed(data)
        for given, reason in receipt.reasons.items()
        if given[: ids.ENTRY_LENGTH] in wanted
    ]
    return sorted(found, reverse=True)


def _files(home: Home) -> Iterator[bytes]:
    folder = home.local / local_layout.SESSIONS
    return (read_file(folder / name) or b"" for name in list_folder(folder) if name.endswith(_SUFFIX))


def _parsed(data: bytes) -> Iterator[Receipt]:
    for line in data.splitlines():
        try:
            values = json.loads(line)
            receipt = Receipt._make(values[field] for field in Receipt._fields)
        except (ValueError, KeyError, TypeError):
            continue  # A line that a full disk cut short.
        if isinstance(receipt.reasons, dict) and isinstance(receipt.at, str):
            yield receipt


# Writes a receipt. `receipts.py` reads them, which no hook needs to do.


def note_told(home: Home, reader: Reader, moment: str, tokens: int, reasons: dict[str, str]) -> None:
    """`reasons` says by id why each entry was given."""
    if reader.session and reasons:
        who = {name: getattr(reader, name) for name in ("session", "context", "agent", "project")}
        receipt = who | {"at": clock.now(), "moment": moment, "tokens": tokens, "reasons": reasons}
        append_line(f"{home.local}/sessions/{session_hash(reader.session)}{_SUFFIX}", json.dumps(receipt))
        note_briefed(home, reader.session, reasons)
