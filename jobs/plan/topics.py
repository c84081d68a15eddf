"""Assigns topics to entries, except to those that a person has placed."""

from collections.abc import Mapping
from functools import cached_property

from ...memory.curated.headings import DAY_HEADING, Headings, heading_for, topic_key
from ...memory.curated.lead_ins import listed_after, may_govern
from ...memory.curated.locate import EntryLocator
from ...memory.events.event import Event
from ...memory.layout import Layer
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import Add, Evidence, Replace, Topic
from ...memory.lines import ID_MARK
from ...memory.ranks import JUDGE, PERSON
from ..change import Change
from .neighbours import Neighbours, latest_comparable

_CLOSE_ENOUGH = {True: 0.45, False: 0.35}
"""Similarity needed to inherit a neighbour's topic: with embeddings (True), and by words alone (False)."""


class Topics:
    def __init__(self, change: Change, draft: Draft) -> None:
        self._files, self._draft = change.copy.files, draft
        self._layouts: dict[str, tuple[Headings, set[Entry]]] = {}

    def assign(self, entry: Entry, topic: str, by: str) -> bool:
        """Set the entry's topic, unless a person's placement takes precedence. Returns whether it changed."""
        if by != PERSON and self.is_placed_by_a_person(entry):
            return False
        topic = self._spellings.setdefault((entry.project, topic_key(topic)), topic)
        has_heading = self._layout(entry.file)[0].is_a_persons(heading_for(topic))
        return self._draft.add(Topic(entry.id, topic, by, has_heading))

    def is_placed_by_a_person(self, entry: Entry) -> bool:
        """Whether a person chose the topic of `entry`, or wrote the heading or lead-in above its line."""
        return entry.topic_by == PERSON or any(one in self._layout(one.file)[1] for one in entry.family())

    def is_fixed(self, entry: Entry) -> bool:
        """Whether a person wrote the line under a heading or a lead-in. No patch moves such a line."""
        if not entry.raw or ID_MARK.search(entry.raw):
            return False
        is_under_a_topic = bool(entry.section) and not DAY_HEADING.fullmatch(entry.section)
        return is_under_a_topic or entry in self._layout(entry.file)[1]

    def respell(self, layer: Layer, topic: str) -> None:
        """Have `assign` use this spelling, instead of the one that the topic's entries have."""
        self._spellings[layer, topic_key(topic)] = topic

    def _layout(self, file: str) -> tuple[Headings, set[Entry]]:
        """A file's headings, and the entries under a lead-in or a hand-written, non-date heading."""
        if file not in self._layouts:
            reading = self._places.read(file, self._files.get(file, b""))
            headings = Headings(file, reading.document, self._places.made_headings(file))
            sections = {block.section for block, _ in reading.found}
            theirs = {
                one for one in sections if headings.is_a_persons(one) and not DAY_HEADING.fullmatch(one)
            }
            blocks = reading.document.blocks
            introduced = {
                blocks[listed].start
                for position, block in enumerate(blocks)
                if block.shape in ("lead-in", "paragraph") and may_govern(block.body)
                for listed in listed_after(blocks, position)
            }
            placed = (
                entry
                for block, entry in reading.found
                if block.section in theirs or block.start in introduced
            )
            self._layouts[file] = headings, set(filter(None, placed))
        return self._layouts[file]

    @cached_property
    def _places(self) -> EntryLocator:
        return EntryLocator(self._draft.state)

    @cached_property
    def _spellings(self) -> dict[tuple[Layer, str], str]:
        named = (one for one in self._draft.state.entries.values() if one.topic and one.status == "active")
        return {(entry.project, topic_key(entry.topic)): entry.topic for entry in named}


def assign_topics(change: Change, draft: Draft, neighbours: Neighbours, events: Mapping[str, Event]) -> None:
    """Give each newly filed entry the topic that it was recorded with, or else that of a close neighbour."""
    state, topics, records = draft.state, Topics(change, draft), list(draft.run.records)
    added = dict.fromkeys(state.entries[record.id] for record in records if isinstance(record, Add))
    for record in records:
        if isinstance(record, Evidence) and (event := events.get(record.event)) and event.topic:
            entry = state.holder(state.entries[record.id])
            may_set = entry in added or not entry.topic or event.rank == PERSON
            if may_set and entry.project == event.project:
                topics.assign(entry, event.topic, event.rank)
    # An entry that replaces another takes over its line, so it gets no topic from a neighbour.
    winners = {record.winner for record in records if isinstance(record, Replace)}
    sorted_layers = {layer for layer, own in neighbours.layers.items() if any(one.topic for one in own)}
    for entry in latest_comparable(added):
        if entry.project in sorted_layers and not entry.topic and entry.id not in winners:
            least = _CLOSE_ENOUGH[neighbours.uses_meaning(entry.project)]
            close = (one.entry for one in neighbours.of(entry) if one.closeness >= least)
            if topic := next((other.topic for other in close if other.topic), ""):
                topics.assign(entry, topic, JUDGE)
