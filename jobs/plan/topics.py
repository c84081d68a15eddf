"""Gives entries their topics, without disturbing what a person has laid out."""

from collections.abc import Mapping
from functools import cached_property

from ...memory.curated.headings import DAY_HEADING, Headings, heading_for, topic_key
from ...memory.curated.locate import Places
from ...memory.events.event import Event
from ...memory.layout import Layer
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import Add, Evidence, Replace, Topic
from ...memory.ranks import JUDGE, PERSON
from ..change import Change
from .neighbours import Neighbours, comparable

_CLOSE_ENOUGH = {True: 0.45, False: 0.35}
"""To share a topic: by meaning and words, and by words alone."""


class Topics:
    def __init__(self, change: Change, draft: Draft) -> None:
        self._files, self._draft = change.copy.files, draft
        self._layouts: dict[str, tuple[Headings, dict[Entry, str]]] = {}

    def assign(self, entry: Entry, topic: str, by: str) -> bool:
        """Whether the entry's topic changed."""
        if by != PERSON and self.is_placed_by_a_person(entry):
            return False
        topic = self._spellings.setdefault((entry.project, topic_key(topic)), topic)
        has_heading = self._layout(entry.file)[0].is_a_persons(heading_for(topic))
        return self._draft.add(Topic(entry.id, topic, by, has_heading))

    def is_placed_by_a_person(self, entry: Entry) -> bool:
        """Whether they chose its topic, or its line is under a heading of theirs that is not a date."""
        for one in entry.family():
            headings, sections = self._layout(one.file)
            section = sections.get(one, "")
            if headings.is_a_persons(section) and not DAY_HEADING.fullmatch(section):
                return True
        return entry.topic_by == PERSON

    def _layout(self, file: str) -> tuple[Headings, dict[Entry, str]]:
        """A file's headings, and the one that each entry is under."""
        if file not in self._layouts:
            reading = self._places.read(file, self._files.get(file, b""))
            headings = Headings(file, reading.document, self._places.made_headings(file))
            self._layouts[file] = headings, {entry: block.section for block, entry in reading.found if entry}
        return self._layouts[file]

    @cached_property
    def _places(self) -> Places:
        return Places(self._draft.state)

    @cached_property
    def _spellings(self) -> dict[tuple[Layer, str], str]:
        named = (one for one in self._draft.state.entries.values() if one.topic and one.status == "active")
        return {(entry.project, topic_key(entry.topic)): entry.topic for entry in named}


def give_topics(change: Change, draft: Draft, neighbours: Neighbours, events: Mapping[str, Event]) -> None:
    """What a dream filed gets the topic that it was recorded with, or else that of a close neighbour."""
    state, topics, records = draft.state, Topics(change, draft), list(draft.run.records)
    added = dict.fromkeys(state.entries[record.id] for record in records if isinstance(record, Add))
    for record in records:
        if isinstance(record, Evidence) and (event := events.get(record.event)) and event.topic:
            entry = state.holder(state.entries[record.id])
            may_set = entry in added or not entry.topic or event.rank == PERSON
            if may_set and entry.project == event.project:
                topics.assign(entry, event.topic, event.rank)
    # A replacement stays where the old line was.
    winners = {record.winner for record in records if isinstance(record, Replace)}
    sorted_layers = {layer for layer, own in neighbours.layers.items() if any(one.topic for one in own)}
    for entry in comparable(added):
        if entry.project in sorted_layers and not entry.topic and entry.id not in winners:
            least = _CLOSE_ENOUGH[neighbours.uses_meaning(entry.project)]
            close = (one.entry for one in neighbours.of(entry) if one.closeness >= least)
            if topic := next((other.topic for other in close if other.topic), ""):
                topics.assign(entry, topic, JUDGE)
