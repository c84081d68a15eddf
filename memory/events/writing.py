"""Recording: checks and masks a statement, then creates its event file. It takes no lock."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import clock, guards, ids, layout, limits
from ..attributes import (
    ATTRIBUTES,
    EDITABLE_KEYS,
    FLAG,
    GLOBS,
    GUARD_KEYS,
    LABELS,
    MARKDOWN,
    NAME_OF_KEY,
    TIME,
    Attributes,
)
from ..clock import Time
from ..errors import InputError
from ..files import list_folder, write_file
from ..home import Home
from ..ranks import AGENT, PERSON
from ..remedies import INIT, Hint
from ..secrets import mask
from ..sessions import has_recorded, note_recorded
from ..statement import (
    as_lines,
    join_title,
    one_line,
    require_statement,
    split_statement,
    split_steps,
    within_limit,
)
from .caller import Caller
from .event import (
    TRANSCRIPT,
    Event,
    check_kind,
    clean_topic,
    default_session,
    file_name,
    masked_statement,
    render_event,
)
from .item import Item

__all__ = [
    "checked_attributes",
    "has_recorded",
    "mark_as_one_batch",
    "new_event",
    "record_event",
    "write_events",
]

# Above this many files, one sync of the whole disk is quicker than an fsync of each.
_FLUSH_EACH = 100


def new_event(item: Item, caller: Caller, *, origin: str = "", key: str = "") -> Event:
    """Build an event in the caller's project. Its id depends on the arguments, not on the clock.

    `key` distinguishes events whose other arguments are equal.
    """
    # Masking comes first: a private key can span the line breaks that the next steps remove.
    text = mask(within_limit(item.text, "the text", limits.EVENT_BYTES))
    text, steps = (text, item.steps) if item.steps else split_steps(text)
    statement, rest = split_statement(join_title(text))
    kind, project = check_kind(item.kind), None if item.org else caller.project
    agent = _label(item.agent or caller.agent, "the agent") or "unknown"
    now, at = clock.now(), clock.parse(item.at) if item.at else ""
    detail = within_limit(item.detail, "the detail", limits.EVENT_BYTES)
    may_block = caller.rank == PERSON and item.agent in ("", caller.agent)
    given = {key: getattr(item, key) for key in EDITABLE_KEYS}
    given |= {"steps": steps, "block": item.block and may_block}
    # A rule applies on every branch.
    branch = _label(caller.branch, "the branch") if project and kind != "rule" else ""
    attributes = Attributes(**checked_attributes(given, caller.machine), branch=branch)
    event = Event(
        id="",
        project=None if project is None else layout.project_name(project),
        kind=kind,
        text=require_statement(statement),
        at=at or now,
        agent=agent,
        session=_label(item.session or caller.session, "the session") or default_session(agent, at or now),
        why=one_line(mask(within_limit(item.why, "the why"))),
        detail="\n\n".join(filter(None, (rest, detail))),
        ref=_label(item.ref, "the ref"),
        supersedes=tuple(item.supersedes),
        closes=tuple(item.closes),
        attributes=attributes,
        topic=clean_topic(item.topic),
        quote=one_line(mask(within_limit(item.quote, "the quote"))),
        origin=origin,
        recorded=now,
        rank=caller.author_rank if item.agent in ("", caller.agent) else AGENT,
        # A back-dated statement was not learned at the current commit.
        commit="" if at or not project else caller.commit,
        base=caller.base if branch else "",
        worktree=caller.worktree if branch else "",
    )
    event = masked_statement(event)
    if event.detail and len(render_event(event)) > limits.EVENT_BYTES - 300:
        raise InputError(f"the event is larger than the limit of {limits.EVENT_BYTES:,} bytes")
    return event._replace(id=_id_of(event, at, key))


def checked_attributes(given: Mapping[str, Any], machine: str, present: guards.Guards = ()) -> dict[str, Any]:
    """Validate and mask the values that an item gives for attributes, and return them by attribute name.

    `present` are the entry's guards. The keys that are not given leave their part of them unchanged.
    """
    if given.get("this_machine"):
        if not machine:
            raise InputError("this machine has no name yet", Hint(INIT, " gives it one"))
        given = {**given, "this_machine": machine}
    names = {NAME_OF_KEY[key]: value for key, value in given.items() if key not in GUARD_KEYS}
    values = {name: _checked_value(name, value) for name, value in names.items()}
    return values if given.keys().isdisjoint(GUARD_KEYS) else values | {"guards": _guards(given, present)}


def _guards(given: Mapping[str, Any], present: guards.Guards) -> guards.Guards:
    commands = _labels(given["guards"] or (), "a guard") if "guards" in given else None
    globs = _globs(given["guard_edits"] or (), "a guard") if "guard_edits" in given else None
    for command in commands or ():
        if command != guards.target_of(command):
            raise InputError(
                f'"{command}" is not a command', "use --guard-edit for files, and --block to block"
            )
    wanted = guards.changed(present, commands, globs, given.get("block"))
    if given.get("block") and not wanted:
        raise InputError("there is no guard to make a block", "add --guard COMMAND or --guard-edit GLOB")
    return _labels(wanted, "a guard")


def _checked_value(name: str, value: Any) -> object:
    attribute = ATTRIBUTES[name]
    if not value:
        return Attributes._field_defaults[name]
    if attribute.type == TIME:
        return clock.parse(value, end_of_day=True)
    if attribute.type == GLOBS:
        return _globs(value, f"a {attribute.singular}")
    if attribute.type == LABELS:
        return _labels(value, f"a {attribute.singular}")
    if attribute.type == MARKDOWN:
        return as_lines(mask(within_limit(value, f"the text of the {name}", limits.STEPS_CHARACTERS)))
    # Do not mask or clean the machine's name: it must equal the one in the settings.
    return value if attribute.type == FLAG or name == "machine" else _label(value, f"the {name}")


def _id_of(event: Event, stated_time: Time, key: str) -> str:
    statement = (event.project, event.kind, event.text, event.why, event.detail)
    links = (event.ref, " ".join(event.supersedes), " ".join(event.closes))
    parts = [*statement, event.agent, event.session, *links, stated_time, event.attributes.until, key]
    # Hash only the attributes that are set, so that a statement keeps the id that it had in format 1.
    parts += map(str, event.attributes._replace(until="", branch="").given().items())
    return ids.derive(*parts, length=ids.EVENT_LENGTH)


def mark_as_one_batch(events: Sequence[Event], mark: str) -> list[Event]:
    """Give the events a shared `together` id, so that none of them can outdate another."""
    together = ids.derive("together", mark) if len(events) > 1 else ""
    return [event._replace(together=together) for event in events]


def write_events(home: Home, events: Sequence[Event], *, are_new: bool = False) -> list[Event]:
    """Write the events that do not exist yet, and return all of them with their paths.

    Pass `are_new` if none can exist, to skip listing the event folders.
    """
    folders = {layer: home.path(layout.events_folder(layer)) for layer in {event.project for event in events}}
    held = {layer: {} if are_new else _existing_events(folder) for layer, folder in folders.items()}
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
        note_recorded(home.root, session)
    return written


def record_event(home: Home, item: Item, caller: Caller, *, origin: str = "", key: str = "") -> Event:
    """Record one statement. Idempotent: the same arguments again add nothing."""
    return write_events(home, [new_event(item, caller, origin=origin, key=key)])[0]


def _labels(values: Sequence[str], what: str) -> tuple[str, ...]:
    if len(values) > limits.LISTED_VALUES:
        raise InputError(f"{what} is given {len(values):,} times, and the limit is {limits.LISTED_VALUES}")
    return tuple(dict.fromkeys(filter(None, (_label(value, what) for value in values))))


def _globs(values: Sequence[str], what: str) -> tuple[str, ...]:
    return _labels([glob.strip().removeprefix("./") for glob in values], what)


def _label(value: str, what: str) -> str:
    return mask(one_line(within_limit(value, what, limits.LABEL_CHARACTERS))) if value else ""


def _existing_events(folder: Path) -> dict[str, str]:
    places = (str(folder), str(folder / "archive"))
    ending = slice(-ids.EVENT_LENGTH - len(".md"), -len(".md"))
    return {name[ending]: f"{place}/{name}" for place in places for name in list_folder(Path(place))}
