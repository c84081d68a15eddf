"""Each entry's nearest entries in its layer."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...memory.index.terms import searchable
from ...memory.layout import Layer
from ...memory.ledger.entries import Entry
from ...memory.ledger.fold import State
from ...memory.matching.shortlist import Shortlist
from ...memory.matching.tiers import Tiers
from ...memory.statement import condition_of

NEAREST = 10
MOST_COMPARED = 300
"""A run compares at most this many new entries, the latest ones, to bound its time."""


class Neighbour(NamedTuple):
    entry: Entry
    closeness: float


class Neighbours:
    """Finds similar active entries, except those of kind event. Each layer is indexed on first use."""

    def __init__(self, state: State, tiers: Tiers) -> None:
        self._state, self._tiers = state, tiers
        self.layers: dict[Layer, list[Entry]] = defaultdict(list)
        for entry in state.entries.values():
            if entry.is_comparable:
                self.layers[entry.project].append(entry)
        self._shortlists: dict[Layer, Shortlist] = {}
        self._found: dict[Entry, list[Neighbour]] = {}

    def of(self, entry: Entry) -> list[Neighbour]:
        """The entry's `NEAREST` most similar entries, closest first."""
        if entry not in self._found:
            near = self._shortlist(entry.project).near(_compared_text(entry), NEAREST + 1)
            others = [Neighbour(self._state.entries[key], score) for key, score in near if key != entry.id]
            self._found[entry] = others[:NEAREST]
        return self._found[entry]

    def uses_meaning(self, layer: Layer) -> bool:
        return self._shortlist(layer).uses_meaning

    def _shortlist(self, layer: Layer) -> Shortlist:
        if layer not in self._shortlists:
            self._shortlists[layer] = self._tiers.shortlist()
            for entry in self.layers[layer]:
                self._shortlists[layer].add(entry.id, _compared_text(entry))
        return self._shortlists[layer]


def latest_comparable(entries: Iterable[Entry]) -> list[Entry]:
    """The latest `MOST_COMPARED` of these entries that are active and not of kind event."""
    return [entry for entry in entries if entry.is_comparable][-MOST_COMPARED:]


def _compared_text(entry: Entry) -> str:
    """Without its condition, which all the rules of an imported file share."""
    return searchable(entry).replace(condition_of(entry.text), "", 1)
