"""The entries that look related to statements just recorded, for the recording agent to judge."""

from collections.abc import Mapping, Sequence

from .events import Event
from .home import Home
from .layout import Layer
from .matching.shortlist import Shortlist
from .recall import Recall
from .view import View

SHOWN = 3
_CANDIDATES = 24


def similar_by_words(recall: Recall, event: Event) -> list[View]:
    return _nearest(Shortlist(None), recall.by_words(event.text, _CANDIDATES), [event])[event.id]


def similar_by_meaning(
    home: Home, events: Sequence[Event], recalls: Mapping[Layer, Recall]
) -> dict[str, list[View]]:
    """By event id. Without the embedding model on disk, words decide."""
    from .matching.tiers import Tiers

    tiers = Tiers(home, download=False)
    found: dict[str, list[View]] = {}
    try:
        for layer, recall in recalls.items():
            batch = [event for event in events if event.project == layer]
            if views := recall.views():
                tiers.prepare([*(view.text for view in views), *(event.text for event in batch)])
                found |= _nearest(tiers.shortlist(), views, batch)
    finally:
        tiers.close()
    return found


def _nearest(shortlist: Shortlist, views: list[View], events: Sequence[Event]) -> dict[str, list[View]]:
    own = {event.id for event in events}
    known = {view.id: view for view in views if view.id not in own}
    for view in known.values():
        shortlist.add(view.id, view.text)
    return {
        event.id: [known[key] for key, _ in shortlist.near(event.text, SHOWN)][:SHOWN] for event in events
    }
