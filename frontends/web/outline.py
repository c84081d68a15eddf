"""Arranges each layer's entries as a document, for the page and for the export."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...jobs.topics import group_by_topic, is_same_topic
from ...memory import ids
from ...memory.index.view import View
from ...memory.layout import Layer
from ...memory.ledger.fold import State
from ...memory.ledger.overview import overviews
from .wording import KINDS

_KIND_ORDER = list(KINDS)


class Section(NamedTuple):
    title: str
    topic: str
    """Empty for the section of a kind, which has the entries without a topic."""
    anchor: str
    start: int
    """The position of its first entry in the document."""
    views: list[View]


class Outline:
    def __init__(self, layer: Layer, views: list[View], sentences: list[tuple[str, list[View]]]) -> None:
        """`sentences` is a model's overview: each sentence with the entries that it cites."""
        self.layer, self.sentences = layer, sentences
        self.sections = list(_sections(views))
        self.topics = [section for section in self.sections if section.topic]
        self.views = [view for section in self.sections for view in section.views]
        self.positions = {view.id: position for position, view in enumerate(self.views)}
        self.kinds = Counter(view.kind for view in views)
        latest = sorted(views, key=lambda view: view.last_seen, reverse=True)
        self.pinned = [view for view in latest if view.attributes.pinned]
        self.open_work = [view for view in latest if view.kind == "thread"]

    def section_of(self, topic: str) -> Section | None:
        return next((section for section in self.topics if is_same_topic(section.topic, topic)), None)

    def between(self, start: int, stop: int) -> list[tuple[Section, list[View]]]:
        """The sections that have entries in this range of positions, each with those entries."""
        return [
            (section, section.views[max(start - section.start, 0) : stop - section.start])
            for section in self.sections
            if start - len(section.views) < section.start < stop
        ]


def outlines(layers: Iterable[Layer], views: Mapping[str, View], state: State) -> dict[Layer, Outline]:
    """An outline for each layer. A sentence is left out unless `views` has all that it cites, unchanged."""
    own: dict[Layer, list[View]] = {layer: [] for layer in layers}
    for view in views.values():
        own.setdefault(view.project, []).append(view)
    written = overviews(state)

    def sentences(layer: Layer) -> Iterator[tuple[str, list[View]]]:
        for sentence in written.get(layer or "", ()):
            if all(entry.id in views and views[entry.id].text == entry.text for entry in sentence.entries):
                yield sentence.text, [views[entry.id] for entry in sentence.entries]

    return {layer: Outline(layer, listed, list(sentences(layer))) for layer, listed in own.items()}


def _sections(views: list[View]) -> Iterator[Section]:
    """The topics in alphabetical order, and then each kind's entries that have no topic."""
    with_topic, by_kind = list[View](), dict[str, list[View]]()
    for view in sorted(views, key=lambda view: (_KIND_ORDER.index(view.kind), view.first_seen)):
        if view.topic and view.kind != "event":
            with_topic.append(view)
        else:
            by_kind.setdefault(view.kind, []).append(view)
    by_topic, start = group_by_topic(with_topic), 0
    for key, listed in sorted(by_topic.items()):
        topic = Counter(view.topic for view in listed).most_common()[0][0]
        yield Section(topic, topic, f"topic-{ids.derive(key)}", start, listed)
        start += len(listed)
    for kind, listed in by_kind.items():
        name = KINDS[kind][1]
        title = f"Other {name.lower()}" if by_topic and kind != "event" else name
        yield Section(title, "", f"kind-{kind}", start, listed)
        start += len(listed)
