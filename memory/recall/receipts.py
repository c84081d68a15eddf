"""Receipts: which entries each session was given, when and why. They stay on this machine.

A receipt contains ids and file paths, but no text of a prompt, an error or an entry, so a purge has
nothing to erase here.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from .. import clock, ids, sessions
from ..clock import Time
from ..home import Home
from ..index.view import View
from ..layout import Layer
from ..shown import note_shown
from .reader import Reader

# The moments at which a session is given entries.
START, BRIEF, PROMPT, FILE, ERROR = "start", "brief", "prompt", "file", "error"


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
    """Why each entry was given, by its id."""


class Given(NamedTuple):
    """One time that an entry was given."""

    at: Time
    session: str
    agent: str
    moment: str
    reason: str


def add_receipt(home: Home, reader: Reader, moment: str, tokens: int, reasons: dict[str, str]) -> None:
    """Append a receipt. `reasons` maps each entry's id to why it was given."""
    if reader.session and reasons:
        who = {name: getattr(reader, name) for name in ("session", "context", "agent", "project")}
        receipt = who | {"at": clock.now(), "moment": moment, "tokens": tokens, "reasons": reasons}
        path = sessions.session_file(home.root, reader.session, sessions.RECEIPTS)
        sessions.append_text(path, json.dumps(receipt) + "\n")
        sessions.note_briefed(home.root, reader.session, list(reasons))


def note_doubts(home: Home, reader: Reader, given: Iterable[View]) -> None:
    """An entry is given with its doubts, so those questions have now been shown."""
    if reader.session and not isinstance(reader.session, sessions.Trial):
        note_shown(home.local, {doubt.question for view in given for doubt in view.doubts})


def receipts_of(home: Home, session: str) -> list[Receipt]:
    return list(_parsed(sessions.read_text(sessions.session_file(home.root, session, sessions.RECEIPTS))))


def latest_sessions(home: Home) -> list[list[Receipt]]:
    """Return each session's receipts, starting with the session that has the latest one."""
    by_session = (list(_parsed(text)) for text in _files(home))
    return sorted(filter(None, by_session), key=lambda receipts: receipts[-1].at, reverse=True)


def times_given(home: Home, entry_ids: Collection[str]) -> list[Given]:
    """Return the times that an entry was given, latest first. The ids may include those of its events."""
    wanted = {one[: ids.ENTRY_LENGTH] for one in entry_ids}
    found = [
        Given(receipt.at, receipt.session, receipt.agent, receipt.moment, reason)
        for text in _files(home)
        if any(one in text for one in wanted)
        for receipt in _parsed(text)
        for given, reason in receipt.reasons.items()
        if given[: ids.ENTRY_LENGTH] in wanted
    ]
    return sorted(found, reverse=True)


def _files(home: Home) -> Iterator[str]:
    return map(sessions.read_text, sessions.session_files(home.root, sessions.RECEIPTS))


def _parsed(text: str) -> Iterator[Receipt]:
    for line in text.splitlines():
        try:
            values = json.loads(line)
            receipt = Receipt._make(values[field] for field in Receipt._fields)
        except (ValueError, KeyError, TypeError):
            continue  # A full disk can truncate a line.
        if isinstance(receipt.reasons, dict) and isinstance(receipt.at, str):
            yield receipt
