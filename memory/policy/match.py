"""Match: finds the few entries that a statement may concern, inactive ones included, and has them judged."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from ..clock import Time
from ..layout import Layer, group_of
from ..ledger.entries import Entry
from ..ledger.fold import State
from ..matching.shortlist import Shortlist
from ..matching.tiers import Tiers
from ..matching.verdict import Pair

_NEAREST = 3
_MOST_TWINS = 12


class Match(NamedTuple):
    entry: Entry
    verdict: str
    reason: str
    confidence: float = 1.0


def shelf_for(layer: Layer, kind: str) -> Hashable:
    return layer, group_of(kind)


def shelf_of(entry: Entry) -> Hashable:
    return shelf_for(entry.project, entry.kind)


class Matcher:
    def __init__(
        self,
        state: State,
        tiers: Tiers,
        entries: Iterable[Entry],
        shelf: Callable[[Entry], Hashable] = shelf_of,
    ) -> None:
        """Statements are matched within one shelf, which is indexed when it is first asked for."""
        self._state, self._tiers, self._shelf = state, tiers, shelf
        self._unindexed: dict[Hashable, list[Entry]] = defaultdict(list)
        self._shortlists: dict[Hashable, Shortlist] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        if entry.text:
            self._unindexed[self._shelf(entry)].append(entry)

    def near(self, text: str, shelf: Hashable, limit: int = _NEAREST) -> list[Entry]:
        """The nearest entries, each followed by whatever has taken its place."""
        if waiting := self._unindexed.pop(shelf, None):
            if shelf not in self._shortlists:
                self._shortlists[shelf] = self._tiers.shortlist()
            if len(waiting) > 1:
                self._tiers.prepare(entry.text for entry in waiting)
            for entry in waiting:
                self._shortlists[shelf].add(entry.id, entry.text)
        if shelf not in self._shortlists:
            return []
        found = (
            self._state.entries[key] for key, _ in self._shortlists[shelf].near(text, limit)[:_MOST_TWINS]
        )
        return list(dict.fromkeys(one for entry in found for one in (entry, self._state.successor(entry))))

    def judge(self, text: str, at: Time, entries: Sequence[Entry]) -> list[Match]:
        """How a statement made at that time stands to each entry, surest first.

        An entry that was merged is judged by its own words, and then stands for the one that holds it.
        """
        entries = [entry for entry in entries if entry.text]
        if not entries:
            return []
        pairs = [
            Pair(entry.text, text) if entry.stated() <= at else Pair(text, entry.text) for entry in entries
        ]
        distinct = list(dict.fromkeys(pairs))
        judgements = dict(zip(distinct, self._tiers.judge(distinct), strict=True))
        matches: dict[Entry, Match] = {}
        # The verdict on a holder's own words stands, unless a merged wording is recognised as the same.
        for entry, pair in sorted(
            zip(entries, pairs, strict=True), key=lambda one: one[0].status == "merged"
        ):
            match = Match(self._state.holder(entry), *judgements[pair])
            known = matches.get(match.entry)
            if known is None or (match.verdict == "same" and known.verdict != "update"):
                matches[match.entry] = match
        return sorted(matches.values(), key=lambda match: -match.confidence)
