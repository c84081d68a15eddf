"""Finds the few entries, active or not, that are nearest to a statement, and has a judge compare them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol

from ..attributes import Attributes
from ..clock import Time
from ..layout import Layer, group_of
from ..ledger.entries import Entry
from ..ledger.fold import State
from ..matching.shortlist import Shortlist
from ..matching.text import normalise
from ..matching.verdict import Judgement, Pair
from .combinations import is_combined
from .verdicts import in_scope

_NEAREST = 3
_MOST_ENTRIES = 12
"""A cap on one lookup. Many entries can share a text, as when a value has changed back and forth."""


class Judges(Protocol):
    """The dream's full judge, or the word rules alone for a forecast."""

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]: ...

    def shortlist(self) -> Shortlist: ...

    def prepare(self, texts: Iterable[str]) -> None: ...


class Match(NamedTuple):
    entry: Entry
    verdict: str
    reason: str
    confidence: float = 1.0


def pool_for(layer: Layer, kind: str) -> tuple[Layer, str]:
    """The pool for a statement: (layer, group of kinds). It is compared only with entries in that pool."""
    return layer, group_of(kind)


def pool_of(entry: Entry) -> Hashable:
    return pool_for(entry.project, entry.kind)


class Matcher:
    def __init__(
        self,
        state: State,
        judges: Judges,
        entries: Iterable[Entry],
        pool: Callable[[Entry], Hashable] = pool_of,
    ) -> None:
        """`pool` groups the entries. Each group is indexed when `near` first searches it."""
        self._state, self._judges, self._pool = state, judges, pool
        self._unindexed: dict[Hashable, list[Entry]] = defaultdict(list)
        self._shortlists: dict[Hashable, Shortlist] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        if entry.text:
            self._unindexed[self._pool(entry)].append(entry)

    def near(self, text: str, pool: Hashable, limit: int = _NEAREST) -> list[Entry]:
        """The nearest entries, each followed by its successor if it was merged or replaced."""
        if waiting := self._unindexed.pop(pool, None):
            if pool not in self._shortlists:
                self._shortlists[pool] = self._judges.shortlist()
            if len(waiting) > 1:
                self._judges.prepare(entry.text for entry in waiting)
            for entry in waiting:
                self._shortlists[pool].add(entry.id, entry.text)
        if pool not in self._shortlists:
            return []
        shortlist, entries = self._shortlists[pool], self._state.entries
        found = [entries[key] for key, _ in shortlist.near(text, limit)[:_MOST_ENTRIES]]
        if any(entry.attributes.branch for entry in found):
            # The entries of other branches must not crowd out the default branch's.
            wider = (entries[key] for key, _ in shortlist.near(text, _MOST_ENTRIES))
            found += [entry for entry in wider if not entry.attributes.branch][:limit]
        return list(dict.fromkeys(one for entry in found for one in (entry, self._state.successor(entry))))

    def judge(self, text: str, at: Time, attributes: Attributes, entries: Sequence[Entry]) -> list[Match]:
        """Judge `text`, stated at time `at`, against each entry. The most confident verdicts come first."""
        holders = dict.fromkeys(map(self._state.holder, entries))
        # Judge a combination's sources too. In the combined text, an update to one would be missed.
        sources = [one for one in entries if is_combined(self._state, one) and one.stated() < at]
        pairs = {
            entry: Pair(entry.text, text) if entry.stated() <= at else Pair(text, entry.text)
            for entry in (*holders, *sources)
            if entry.text and entry.attributes.may_apply_with(attributes)
        }
        if not pairs:
            return []
        judgements = dict(zip(pairs, self._judges.judge(list(pairs.values())), strict=True))
        # Repeating a merged entry counts as repeating the one it was merged into, but only if exact.
        # Otherwise a chain of near matches could join unrelated statements.
        for entry in entries:
            if entry.status == "merged" and normalise(entry.text) == normalise(text):
                judgements[self._state.holder(entry)] = Judgement("same", "the words of a merged entry", 1.0)
        matches = (
            Match(entry, in_scope(verdict, entry, text, attributes), reason, confidence)
            for entry, (verdict, reason, confidence) in judgements.items()
            if entry not in sources or verdict == "update"
        )
        return sorted(matches, key=lambda match: -match.confidence)
