"""What is believed right now in some layers: the index, and the forecast of what has changed since.

Recalling takes no lock and never folds the ledger while the forecast holds.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import merge

from .. import clock, ids
from ..home import Home
from ..layout import KINDS, Layer
from ..projects.names import read_names
from . import postings
from .forecast import Forecast, read_forecast
from .postings import Posting
from .store import Index
from .view import View, brief_priority


class CurrentEntries:
    def __init__(
        self,
        home: Home,
        layers: Sequence[Layer] | None = None,
        *,
        keep: bool = False,
        unjudged_will_do: bool = False,
        also: Sequence[View] = (),
    ) -> None:
        """Recall some layers, or all. Nothing is written unless `keep` stores a new forecast.

        `also` holds entries that are not believed, for a search that is to find them too.
        """
        names, index = read_names(home), Index.open(home)
        self.layers = list(dict.fromkeys(map(names.layer, home.layers() if layers is None else layers)))
        self.now = clock.now()
        self.index = index or Index.empty()
        changes = forecast(home, index, keep=keep, unjudged_will_do=unjudged_will_do)
        if layers is None:
            self.layers = list(dict.fromkeys([*self.layers, *(view.project for view in changes.views)]))
        self.hidden = changes.hidden
        """The ids of indexed entries, in any layer, that have changed or gone."""
        self.unindexed = [
            view
            for view in changes.views
            if view.project in self.layers and not view.attributes.has_ended(self.now)
        ]
        """The changed and the new entries."""
        self.waiting = changes.events
        """The ids of the events that await a dream."""
        self._terms = changes.terms
        if also:
            from .terms import terms_of

            others = [view for view in also if view.project in self.layers and not self._has_current(view.id)]
            self._terms = self._terms | {view.id: " ".join(terms_of(view)) for view in others}
            self.unindexed += others

    @cached_property
    def size(self) -> int:
        hidden = sum(layer in self.layers for layer in self.index.layers_of(self.hidden))
        return sum(map(self.index.count, self.layers)) - hidden + len(self.unindexed)

    def views(self, kinds: Sequence[str] = KINDS) -> list[View]:
        indexed = (view for layer in self.layers for kind in kinds for view in self.index.best(layer, kind))
        return [*filter(self._is_current, indexed), *(view for view in self.unindexed if view.kind in kinds)]

    def best(self, kind: str, priority: int, layers: Sequence[Layer] = ()) -> Iterator[View]:
        """The entries of one kind and priority, the weightiest first, read as they are asked for."""
        layers = layers or self.layers
        own = [view for view in self._by_priority.get((kind, priority), ()) if view.project in layers]
        own.sort(key=lambda view: -view.weight)
        indexed = (filter(self._is_current, self.index.best(layer, kind, priority)) for layer in layers)
        return merge(own, *indexed, key=lambda view: -view.weight)

    def view(self, entry_id: str) -> View | None:
        """The entry as it is believed now. It may have been waiting as an event of that id."""
        key = entry_id[: ids.ENTRY_LENGTH]
        if view := self._unindexed_by_id.get(key):
            return view
        view = self.index.view(key)
        return view if view and view.project in self.layers and self._is_current(view) else None

    def resolve(self, any_id: str) -> str | None:
        """The id by which an entry or event is known now; None if nothing here has that id."""
        if (entry := self.index.resolve(any_id)) is not None:
            return entry or any_id
        waiting = [*self.waiting, *(view.id for view in self.unindexed)]
        return next((key for key in waiting if any_id in (key, key[: ids.ENTRY_LENGTH])), None)

    def lookup(self, terms: Iterable[str]) -> dict[str, Posting]:
        """Who holds each term. Entries go by their numbers in the index, and the others by negative ones."""
        found = {term: postings.lookup(self.index.connection, term, self.layers) for term in terms}
        wanted = set(found)
        for position, own in enumerate(self._unindexed_terms):
            for term in wanted.intersection(own):
                found[term][~position] = postings.impact(own.count(term), len(own))
        return found

    def terms_from(self, start: str) -> set[str]:
        """The terms and keys that start so."""
        unindexed = self._unindexed_vocabulary.split(f" {start}")[1:]
        found = {start + rest.partition(" ")[0] for rest in unindexed}
        return found | postings.terms_from(self.index.connection, start, self.layers)

    def ids_at(self, numbers: Iterable[int]) -> dict[int, str]:
        """The id of each entry that is still believed, by the number that `holders` gives it."""
        numbers = list(numbers)
        indexed = self.index.ids_at(number for number in numbers if number >= 0)
        found = {number: key for number, key in indexed.items() if key not in self.hidden}
        return found | {number: self.unindexed[~number].id for number in numbers if number < 0}

    def by_words(self, text: str, limit: int) -> list[View]:
        """Up to `limit` indexed entries that share words with the text, best first, then as many others."""
        from .terms import text_terms

        wanted = set(text_terms(text))
        indexed = self.index.by_words(sorted(wanted), self.layers, limit + min(len(self.hidden), limit))
        shared = [len(wanted.intersection(own)) for own in self._unindexed_terms]
        order = sorted((at for at in reversed(range(len(shared))) if shared[at]), key=lambda at: -shared[at])
        return list(filter(self._is_current, indexed))[:limit] + [self.unindexed[at] for at in order[:limit]]

    @cached_property
    def _by_priority(self) -> dict[tuple[str, int], list[View]]:
        groups: dict[tuple[str, int], list[View]] = {}
        for view in self.unindexed:
            groups.setdefault((view.kind, brief_priority(view)), []).append(view)
        return groups

    @cached_property
    def _unindexed_by_id(self) -> dict[str, View]:
        return {view.id[: ids.ENTRY_LENGTH]: view for view in self.unindexed}

    @cached_property
    def _unindexed_terms(self) -> list[list[str]]:
        return [self._terms[view.id].split() for view in self.unindexed]

    @cached_property
    def _unindexed_vocabulary(self) -> str:
        return "".join(f" {self._terms[view.id]}" for view in self.unindexed)

    def _is_current(self, view: View) -> bool:
        return view.id not in self.hidden and not view.attributes.has_ended(self.now)

    def _has_current(self, entry_id: str) -> bool:
        indexed = self.index.view(entry_id)
        return bool(indexed and self._is_current(indexed)) or entry_id in self._terms


# What is believed right now: the index, with what hand edits and waiting events will make of it.
# Wrap-ups and hooks keep the forecast current, so a reader nearly always needs just a look at some file
# times.


def forecast(
    home: Home, index: Index | None, *, keep: bool = False, unjudged_will_do: bool = False
) -> Forecast:
    """`index` is the home's; without one, the forecast holds every entry.

    `keep` stores a new forecast for later readers. It is for callers that write to the home anyway.
    `unjudged_will_do` is for one that only looks for similar statements, and has no time to load the judge.
    """
    if stored := read_forecast(home, index):
        return stored
    from .forecast_builder import make_forecast, unjudged

    if not keep and (plain := unjudged(home, index, only_if_idle=not unjudged_will_do)):
        return plain
    return make_forecast(home, index, keep=keep)
