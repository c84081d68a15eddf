"""The current entries of some layers: those in the index, corrected by the forecast of what changed since.

Reading takes no lock, and does not fold the ledger while the stored forecast is up to date.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import merge

from .. import clock, ids, local_layout
from ..freshness import is_intact
from ..home import Home
from ..layout import KINDS, Layer
from ..projects.names import read_names
from . import frequencies, postings
from .forecast import Forecast, read_forecast
from .path_keys import EXCEPTION, GUARD
from .postings import Posting
from .questions import Waiting, early_doubts, needs_a_person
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
        """Read `layers`, or all layers. `keep` and `unjudged_will_do` are passed to `forecast`.

        `also` adds entries that are not current, so that a search finds them too.
        """
        names, index = read_names(home), Index.open(home)
        self.layers = list(dict.fromkeys(map(names.layer, home.layers() if layers is None else layers)))
        self._home, self.now = home, clock.now()
        self.index = index or Index.empty()
        changes = self._changes = forecast(home, index, keep=keep, unjudged_will_do=unjudged_will_do)
        if layers is None:
            self.layers = list(dict.fromkeys([*self.layers, *(view.project for view in changes.views)]))
        self.hidden = changes.hidden
        """The ids of indexed entries, in any layer, that have changed or gone."""
        self.unindexed = [
            view
            for view in changes.views
            if view.project in self.layers and not view.attributes.has_ended(self.now)
        ]
        """The entries that changed or appeared since the index was written."""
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
        """The entries of one kind and `brief_priority`, highest weight first. They are loaded lazily."""
        layers = layers or self.layers
        own = [view for view in self._by_priority.get((kind, priority), ()) if view.project in layers]
        own.sort(key=lambda view: -view.weight)
        indexed = (filter(self._is_current, self.index.best(layer, kind, priority)) for layer in layers)
        return merge(own, *indexed, key=lambda view: -view.weight)

    def view(self, entry_id: str) -> View | None:
        """The current form of an entry, given its id or the id of the event that created it."""
        key = entry_id[: ids.ENTRY_LENGTH]
        if view := self._unindexed_by_id.get(key):
            return view
        view = self.index.view(key)
        return view if view and view.project in self.layers and self._is_current(view) else None

    def guarded(self) -> list[View]:
        """The entries that have guards."""
        return self._with_key(GUARD)

    def exceptions_to(self, entry_id: str) -> list[View]:
        return self._with_key(EXCEPTION + entry_id[: ids.ENTRY_LENGTH])

    def questions(self) -> list[Waiting]:
        """The questions that the review lists, in all layers and in no order."""
        changes = self._changes
        asked = self.index.questions() if changes.questions is None else changes.questions
        early = [
            Waiting(key, "pair", needs_a_person(key, old), [old.project or ""], "", new.last_seen)
            for key, (old, new) in early_doubts(changes.views, {one.id for one in asked}).items()
        ]
        return [*asked, *changes.candidates, *early]

    def resolve(self, any_id: str) -> str | None:
        """The current id for an entry's or event's id; None if the id is unknown."""
        if (entry := self.index.resolve(any_id)) is not None:
            return entry or any_id
        waiting = [*self.waiting, *(view.id for view in self.unindexed)]
        return next((key for key in waiting if any_id in (key, key[: ids.ENTRY_LENGTH])), None)

    def lookup(self, terms: Iterable[str]) -> dict[str, Posting]:
        """Each term's matches, by entry number. `unindexed[i]` has the negative number `~i`."""
        found = {term: postings.lookup(self.index.connection, term, self.layers) for term in terms}
        wanted = set(found)
        for position, own in enumerate(self._unindexed_terms):
            for term in wanted.intersection(own):
                length = postings.length_of(self._terms[self.unindexed[position].id])
                found[term][~position] = postings.impact(own.count(term), length)
        return found

    def surprise(self, terms: Iterable[str]) -> dict[str, float]:
        """`frequencies.surprise`, after rebuilding its cache if that is missing or damaged."""
        if not is_intact(self._home.local / local_layout.FREQUENCIES):
            from .languages import add_languages

            add_languages(self._home, [view.text for view in self.views()])
        return frequencies.surprise(self._home, terms)

    def terms_from(self, start: str) -> set[str]:
        """The search terms, and the keys from `path_keys.py`, that begin with `start`."""
        unindexed = self._unindexed_vocabulary.split(f" {start}")[1:]
        found = {start + rest.partition(" ")[0] for rest in unindexed}
        return found | postings.terms_from(self.index.connection, start, self.layers)

    def ids_at(self, numbers: Iterable[int]) -> dict[int, str]:
        """The ids for these numbers from `lookup`, without the entries that the forecast hides."""
        numbers = list(numbers)
        indexed = self.index.ids_at(number for number in numbers if number >= 0)
        found = {number: key for number, key in indexed.items() if key not in self.hidden}
        return found | {number: self.unindexed[~number].id for number in numbers if number < 0}

    def by_words(self, text: str, limit: int) -> list[View]:
        """The entries that share terms with the text: the best `limit` indexed ones, then unindexed ones."""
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

    def _with_key(self, key: str) -> list[View]:
        return list(filter(None, map(self.view, self.ids_at(self.lookup([key])[key]).values())))

    def _is_current(self, view: View) -> bool:
        return view.id not in self.hidden and not view.attributes.has_ended(self.now)

    def _has_current(self, entry_id: str) -> bool:
        indexed = self.index.view(entry_id)
        return bool(indexed and self._is_current(indexed)) or entry_id in self._terms


def forecast(
    home: Home, index: Index | None, *, keep: bool = False, unjudged_will_do: bool = False
) -> Forecast:
    """The stored forecast if it is up to date, else a new one. Without an index, it contains every entry.

    `keep` stores a new forecast for later readers. `unjudged_will_do` allows a quicker result, in which
    pending events are not compared with any entry.
    """
    if stored := read_forecast(home, index):
        return stored
    from .forecast_builder import make_forecast, unjudged

    if not keep and (plain := unjudged(home, index, only_if_idle=not unjudged_will_do)):
        return plain
    return make_forecast(home, index, keep=keep)
