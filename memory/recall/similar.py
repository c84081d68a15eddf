"""The entries that look related to statements just recorded, for the recording agent to judge."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..errors import DreamfoldError
from ..events.event import Event
from ..home import Home
from ..layout import Layer
from ..matching.shortlist import Shortlist
from .beliefs import Recall
from .view import View

if TYPE_CHECKING:
    from ..matching.models.embedder import Embedder

SHOWN = 3
_CANDIDATES = 24
_MOST_EMBEDDED = 1000


def similar_by_words(recall: Recall, event: Event) -> list[View]:
    return _nearest(Shortlist(None), recall.by_words(event.text, _CANDIDATES), [event])[event.id]


def similar_by_meaning(
    home: Home, events: Sequence[Event], recalls: Mapping[Layer, Recall]
) -> dict[str, list[View]]:
    """By event id. Without the embedding model on disk, words decide."""
    from ..matching.models.embedder import load_embedder

    batches = [(recall, [e for e in events if e.project == layer]) for layer, recall in recalls.items()]
    batches = [(recall, batch) for recall, batch in batches if recall.count()]
    found: dict[str, list[View]] = {}
    with suppress(DreamfoldError):
        if batches and (embedder := load_embedder(home, download=False)):
            for recall, batch in batches:
                found |= _nearest(Shortlist(embedder), _candidates(embedder, recall, batch), batch)
            embedder.save()
            return found
    for recall, batch in batches:
        found |= _nearest(Shortlist(None), recall.views(), batch)
    return found


def _candidates(embedder: "Embedder", recall: Recall, events: Sequence[Event]) -> list[View]:
    """The entries nearest to each event. An agent is waiting, so only so many are embedded for it."""
    views = recall.views()
    unread = [view for view in views if not embedder.knows(view.text)][:-_MOST_EMBEDDED]
    left_out = {view.id for view in unread}
    views = [view for view in views if view.id not in left_out]
    nearness = (
        embedder.vectors([event.text for event in events]) @ embedder.vectors([v.text for v in views]).T
    )
    nearest = {number for row in (-nearness).argsort()[:, :_CANDIDATES].tolist() for number in row}
    # The default model reads only English.
    by_words = (event for event in events if unread or not event.text.isascii())
    return [
        *(views[number] for number in sorted(nearest)),
        *(view for event in by_words for view in recall.by_words(event.text, 2 * SHOWN)),
    ]


def _nearest(shortlist: Shortlist, views: list[View], events: Sequence[Event]) -> dict[str, list[View]]:
    own = {event.id for event in events}
    known = {view.id: view for view in views if view.id not in own}
    for view in known.values():
        shortlist.add(view.id, view.text)
    return {
        event.id: [known[key] for key, _ in shortlist.near(event.text, SHOWN)][:SHOWN] for event in events
    }
