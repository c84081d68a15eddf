"""Recording: checks and masks a statement, then creates its event file. It takes no lock."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .. import clock, ids, layout, limits
from ..clock import Time
from ..errors import InputError
from ..files import list_folder, write_file
from ..home import Home
from ..layout import Layer
from ..secrets import mask
from ..statement import checked, one_line, require_statement, split_statement
from .event import TRANSCRIPT, Event, check_kind, default_session, file_name, render_event
from .session_marks import has_recorded, note_recorded

__all__ = ["has_recorded", "new_event", "record_event", "write_events"]

# Past this many files, one flush of the whole disk is quicker than one for each.
_FLUSH_EACH = 100


def new_event(
    text: str,
    *,
    kind: str = "fact",
    project: Layer = None,
    agent: str,
    session: str = "",
    why: str = "",
    ref: str = "",
    detail: str = "",
    at: Time = "",
    until: Time = "",
    supersedes: Sequence[str] = (),
    closes: Sequence[str] = (),
    origin: str = "",
    key: str = "",
) -> Event:
    """An event that is ready to write. Its id depends on the arguments and not on the clock.

    `key` tells apart events whose other arguments are equal.
    """
    # Masking comes first: a private key can span the line breaks that the next step removes.
    statement, rest = split_statement(mask(checked(text, "the text", limits.EVENT_BYTES)))
    now = clock.now()
    agent = _label(agent, "the agent") or "unknown"
    event = Event(
        id="",
        project=None if project is None else layout.project_name(project),
        kind=check_kind(kind),
        text=require_statement(statement),
        at=at or now,
        agent=agent,
        session=_label(session, "the session") or default_session(agent, at or now),
        why=one_line(mask(checked(why, "the why"))),
        detail="\n\n".join(filter(None, (rest, mask(checked(detail, "the detail", limits.EVENT_BYTES))))),
        ref=_label(ref, "the ref"),
        supersedes=tuple(supersedes),
        closes=tuple(closes),
        until=until,
        origin=origin,
        recorded=now,
    )
    if event.detail and len(render_event(event)) > limits.EVENT_BYTES - 100:
        raise InputError(f"the event is larger than the limit of {limits.EVENT_BYTES:,} bytes")
    identity = (event.project, event.kind, event.text, event.why, event.detail, event.agent, event.session)
    links = (" ".join(supersedes), " ".join(closes))
    return event._replace(
        id=ids.derive(*identity, event.ref, *links, at, until, key, length=ids.EVENT_LENGTH)
    )


def write_events(home: Home, events: Sequence[Event], *, are_new: bool = False) -> list[Event]:
    """Write the events that the home does not hold yet, and return all of them with their paths.

    `are_new` spares the look at years of file names.
    """
    folders = {layer: home.path(layout.events_folder(layer)) for layer in {event.project for event in events}}
    held = {layer: {} if are_new else _held_events(folder) for layer, folder in folders.items()}
    flush_each = len(events) <= _FLUSH_EACH
    written = []
    for event in events:
        paths = held[event.project]
        if event.id not in paths:
            path = folders[event.project] / file_name(event)
            with suppress(FileExistsError):
                write_file(path, render_event(event), replace=False, durable=flush_each)
            paths[event.id] = str(path)
        written.append(event._replace(path=paths[event.id]))
    if not flush_each:
        os.sync()
    for session in {event.session for event in events if event.origin != TRANSCRIPT}:
        note_recorded(home, session)
    return written


def record_event(
    home: Home,
    text: str,
    *,
    kind: str = "fact",
    project: Layer = None,
    agent: str,
    session: str = "",
    why: str = "",
    ref: str = "",
    detail: str = "",
    origin: str = "",
    key: str = "",
) -> Event:
    """Record one statement. The same arguments twice add nothing."""
    event = new_event(
        text,
        kind=kind,
        project=project,
        agent=agent,
        session=session,
        why=why,
        ref=ref,
        detail=detail,
        origin=origin,
        key=key,
    )
    return write_events(home, [event])[0]


def _label(value: str, what: str) -> str:
    return mask(one_line(checked(value, what, limits.LABEL_CHARACTERS)))


def _held_events(folder: Path) -> dict[str, str]:
    places = (str(folder), str(folder / "archive"))
    ending = slice(-ids.EVENT_LENGTH - len(".md"), -len(".md"))
    return {name[ending]: f"{place}/{name}" for place in places for name in list_folder(Path(place))}
