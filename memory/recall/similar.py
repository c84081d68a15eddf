"""Finds the entries that are similar to newly recorded statements, for the recording agent to judge."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..errors import DreamfoldError
from ..events.event import Event
from ..home import Home
from ..index.current import CurrentEntries
from ..index.terms import searchable
from ..index.view import View, view_of_event
from ..layout import Layer
from ..matching.shortlist import Shortlist
from ..matching.text import terms

if TYPE_CHECKING:
    from ..matching.models.embedder import Embedder

SHOWN = 3
# The least scores to show. Below them, most entries are only about the same part of the project.
_LEAST_BY_MEANING, _LEAST_BY_WORDS = 0.58, 0.42
_SHARE_OF_TERMS = 0.6
_FEWEST_SHARED_TERMS = 2
_CANDIDATES = 24
_MOST_EMBEDDED = 1000


def similar_by_words(entries: CurrentEntries, event: Event) -> list[View]:
    return _nearest(Shortlist(None), entries.by_words(_wording(event), _CANDIDATES), [event])[event.id]


def similar_by_meaning(
    home: Home, events: Sequence[Event], by_layer: Mapping[Layer, CurrentEntries]
) -> dict[str, list[View]]:
    """By event id, the similar entries. It compares words if the embedding model is not on disk."""
    from ..matching.models.embedder import load_embedder

    batches = [(entries, [e for e in events if e.project == layer]) for layer, entries in by_layer.items()]
    batches = [(entries, batch) for entries, batch in batches if entries.size]
    found: dict[str, list[View]] = {}
    with suppress(DreamfoldError):
        if batches and (embedder := load_embedder(home, download=False)):
            for entries, batch in batches:
                found |= _nearest(Shortlist(embedder), _candidates(embedder, entries, batch), batch)
            embedder.save()
            return found
    for entries, batch in batches:
        found |= _nearest(Shortlist(None), entries.views(), batch)
    return found


def _candidates(embedder: "Embedder", entries: CurrentEntries, events: Sequence[Event]) -> list[View]:
    """The entries nearest to each event. To stay quick, at most `_MOST_EMBEDDED` get a new vector."""
    views = entries.views()
    uncached = [view.id for view in views if not embedder.knows(searchable(view))]
    skipped = set(uncached[:-_MOST_EMBEDDED])
    views = [view for view in views if view.id not in skipped]
    event_vectors = embedder.vectors(list(map(_wording, events)))
    nearness = event_vectors @ embedder.vectors(list(map(searchable, views))).T
    nearest = {number for row in (-nearness).argsort()[:, :_CANDIDATES].tolist() for number in row}
    # Add matches by words if entries were skipped, or for text that may not be English.
    by_words = (event for event in events if skipped or not event.text.isascii())
    return [
        *(views[number] for number in sorted(nearest)),
        *(view for event in by_words for view in entries.by_words(event.text, 2 * SHOWN)),
    ]


def _nearest(shortlist: Shortlist, views: list[View], events: Sequence[Event]) -> dict[str, list[View]]:
    own = {event.id for event in events}
    known = {view.id: view for view in views if view.id not in own}
    for view in known.values():
        shortlist.add(view.id, searchable(view))
    least = _LEAST_BY_MEANING if shortlist.uses_meaning else _LEAST_BY_WORDS
    found = {}
    for event in events:
        wording = _wording(event)
        near = ((known[key], score) for key, score in shortlist.near(wording, SHOWN))
        close = [view for view, score in near if score >= least or _has_most_of(wording, searchable(view))]
        found[event.id] = close[:SHOWN]
    return found


def _has_most_of(one: str, other: str) -> bool:
    """Whether the longer text has most terms of the shorter. Such a pair is related despite a low score."""
    shorter, longer = sorted((set(terms(one)), set(terms(other))), key=len)
    return len(shorter & longer) >= max(_FEWEST_SHARED_TERMS, _SHARE_OF_TERMS * len(shorter))


def _wording(event: Event) -> str:
    return searchable(view_of_event(event))
