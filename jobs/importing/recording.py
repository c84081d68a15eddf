"""A file's statements as events."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...memory import clock, limits
from ...memory.events.caller import Caller
from ...memory.events.event import IMPORT, Event
from ...memory.events.item import Item
from ...memory.events.writing import new_event
from ...memory.layout import Layer
from .history import History
from .origin import Origin
from .parsing.statement import Statement

_ROOM = limits.STATEMENT_CHARACTERS - 1000
_ROOM_FOR_STEPS = limits.STEPS_CHARACTERS - 1000
_PIECE = re.compile(rf"(?=\S)(?:.{{1,{_ROOM}}}$|.{{1,{_ROOM}}}[.。](?= )|.{{1,{_ROOM}}})")
_PIECE_OF_STEPS = re.compile(rf".{{1,{_ROOM_FOR_STEPS}}}(?:\Z|\n)|.{{1,{_ROOM_FOR_STEPS}}}", re.DOTALL)


class FileFacts(NamedTuple):
    """What all the statements of a file share."""

    name: str
    origin: Origin
    project: Layer
    history: History
    paths: tuple[str, ...]
    """Those that start with `!` are exceptions."""
    cues: tuple[str, ...]


def events_of(statement: Statement, file: FileFacts) -> Iterator[Event]:
    """One event, unless the statement or its steps are longer than an event's may be.

    The id depends on the file's name and not on its path, so that a moved file adds nothing.
    """
    # Without a date of its own it is as old as its lines, so that it cannot outdate what was learned since.
    written, commit = file.history.written(statement.lines)
    at = min(statement.at or written, clock.now())
    paths = [path for path in file.paths if not path.startswith("!")]
    excepted = ", ".join(path[1:] for path in file.paths if path.startswith("!"))
    said = f"{statement.text} (not in {excepted})" if excepted else statement.text
    why, overflow = statement.why[:_ROOM], statement.why[_ROOM:]
    detail = f"{overflow}\n\n{statement.detail}".strip()[: limits.EVENT_BYTES // 5]
    texts, steps = _PIECE.findall(said), _PIECE_OF_STEPS.findall(statement.steps) or [""]
    pieces = [*((text, "") for text in texts[:-1]), (texts[-1], steps[0])]
    pieces += ((f"{texts[-1]} (part {number})", more) for number, more in enumerate(steps[1:], 2))
    caller = Caller(file.project, IMPORT, IMPORT, commit=commit if file.origin.top else "")
    for text, own_steps in pieces:
        item = Item(text, statement.kind, why, paths=paths, steps=own_steps, ref=file.name, detail=detail)
        event = new_event(item, caller, origin=IMPORT)
        attributes = event.attributes._replace(cues=file.cues)
        yield event._replace(at=at, ref=file.origin.ref, attributes=attributes)
