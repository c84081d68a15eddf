"""Writes a receipt. `receipts.py` reads them, which no hook needs to do."""

import json

from ... import clock
from ...events.session_marks import note_briefed, session_hash
from ...home import Home
from ..context import append_line
from ..reader import Reader

# The moments at which a session is told something.
START, BRIEF, PROMPT, FILE, ERROR = "start", "brief", "prompt", "file", "error"
SUFFIX = ".told"


def note_told(home: Home, reader: Reader, moment: str, tokens: int, reasons: dict[str, str]) -> None:
    """`reasons` says by id why each entry was given."""
    if reader.session and reasons:
        who = {name: getattr(reader, name) for name in ("session", "context", "agent", "project")}
        receipt = who | {"at": clock.now(), "moment": moment, "tokens": tokens, "reasons": reasons}
        append_line(f"{home.local}/sessions/{session_hash(reader.session)}{SUFFIX}", json.dumps(receipt))
        note_briefed(home, reader.session, reasons)
