"""A person's changes to topics: move an entry, or rename or merge a whole topic. Each is one run."""

from collections.abc import Iterable
from typing import NamedTuple

from ..memory import ids
from ..memory.curated.headings import topic_key
from ..memory.errors import ConflictError
from ..memory.events.event import clean_topic
from ..memory.home import Home
from ..memory.index.view import View, topic_of
from ..memory.layout import Layer
from ..memory.ledger.entries import Entry
from ..memory.ranks import PERSON
from .change import Change, changing
from .correct import Corrected, conclude
from .plan.topics import Topics


class Selection(NamedTuple):
    """All the entries of a topic, or with `entry_id` one of them."""

    layer: Layer
    topic: str
    entry_id: str = ""


class Members(NamedTuple):
    movable: list[Entry]
    fixed: list[Entry]
    """The lines that a person wrote under a heading or a lead-in."""
    version: str


def is_same_topic(one: str, other: str) -> bool:
    return topic_key(one) == topic_key(other)


def group_by_topic(views: Iterable[View]) -> dict[str, list[View]]:
    """The entries that belong under one heading, by a key that all spellings of their topic share."""
    groups: dict[str, list[View]] = {}
    for view in views:
        groups.setdefault(topic_key(view.topic), []).append(view)
    return groups


def members_of(change: Change, selection: Selection) -> Members:
    """The selected entries. Pending events and the timeline have no headings, so they are left out."""
    key, topics = topic_key(selection.topic), Topics(change, change.draft("edit"))
    entries = [
        entry
        for entry in change.state.entries.values()
        if selection.entry_id in ("", entry.id) and entry.project == selection.layer
        if entry.status == "active" and entry.kind != "event" and topic_key(topic_of(entry)) == key
    ]
    return Members(
        [entry for entry in entries if not topics.is_fixed(entry)],
        [entry for entry in entries if topics.is_fixed(entry)],
        ids.derive(*(f"{entry.id} {entry.digest} {topic_of(entry)}" for entry in entries)),
    )


def set_topic(home: Home, selection: Selection, to: str, *, expected: str, must_exist: bool) -> Corrected:
    """Give the movable entries the topic `to`. Raises unless `expected` is the version of their `Members`."""
    to = clean_topic(to)
    with changing(home) as change:
        members = members_of(change, selection)
        if members.version != expected:
            what = "entry" if selection.entry_id else "topic"
            raise ConflictError(f"this {what} has changed since you opened it, so nothing was moved")
        target = members_of(change, Selection(selection.layer, to))
        if must_exist and not (target.movable or target.fixed):
            raise ConflictError(f'the topic "{to}" no longer exists, so nothing was moved')
        draft = change.draft("edit")
        topics = Topics(change, draft)
        if not selection.entry_id and is_same_topic(to, selection.topic):
            topics.respell(selection.layer, to)
        for entry in members.movable:
            topics.assign(entry, to, PERSON)
        return conclude(change, draft)
