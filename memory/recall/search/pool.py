"""Everything that some layers believe at one moment, held ready to be searched."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING

from ... import clock
from ...home import Home
from ...layout import Layer
from ...matching.models.embedder import Embedder
from ...matching.text import terms
from ..beliefs import Recall
from ..forecast import without_outdated
from ..index import searchable
from ..view import View
from .words import Query, Words, WordScores, comparable

if TYPE_CHECKING:
    from .meaning import Meanings

_SPARE = 20
"""Candidates beyond the limit, among which a waiting event can meet the entry that it outdates."""
_WORDS_WEIGHT = 0.3
_NAMED = 100.0
_REF = 1.0
_LEAST_NEARNESS = 0.1
_LEAST_NEARNESS_OF_A_WORD = 0.3


class Pool:
    def __init__(self, home: Home, layers: Sequence[Layer] | None) -> None:
        self._recall = recall = Recall(home, layers)
        numbered = recall.index.numbered(recall.layers)
        numbered = {number: view for number, view in numbered.items() if view.id not in recall.hidden}
        self._positions = {number: position for position, number in enumerate(numbered)}
        self._views = [*numbered.values(), *recall.unindexed]
        self._unindexed: dict[str, list[int]] = defaultdict(list)
        for position, view in enumerate(recall.unindexed, len(numbered)):
            for term in set(terms(searchable(view))):
                self._unindexed[term].append(position)
        self._words = Words([comparable(searchable(view)) for view in self._views], self._holding)
        self._meanings: Meanings | None = None

    def close(self) -> None:
        self._recall.index.close()

    def word_scores(self, query: Query) -> WordScores:
        scores = self._words.scores(query)
        if query.is_one_word:
            named = self._recall.resolve(query.literal.strip("[]").removeprefix("id:"))
            for position, view in enumerate(self._views):
                if view.id == named or query.literal in view.refs:
                    boost = _NAMED if view.id == named else _REF
                    scores.exactness[position] = scores.exactness.get(position, 0) + boost
        return scores

    def wordings(self) -> list[list[str]]:
        repeats = self._recall.index.repeats()
        return [
            list(dict.fromkeys((view.text, searchable(view), *repeats.get(view.id, ()))))
            for view in self._views
        ]

    def best(self, query: Query, words: WordScores, embedder: Embedder | None, limit: int) -> list[View]:
        if not self._views:
            return []
        wanted = limit + _SPARE
        by_words = nlargest(5 * wanted, words.coverage, key=words.coverage.__getitem__)
        exact = nlargest(5 * wanted, words.exactness, key=words.exactness.__getitem__)
        if embedder:
            scores = self._with_meaning(query, words, embedder, [*exact, *by_words], wanted)
        else:
            scores = {position: words.coverage.get(position, 0) for position in (*exact, *by_words)}

        def order(position: int) -> tuple[float, bool, float, str]:
            view, score = self._views[position], scores[position] + words.exactness.get(position, 0)
            # Of two that match alike, the shorter is more about the query.
            return (
                -round(score / (1 + len(view.text) / 20_000), 3),
                view.project is None,
                -view.weight,
                view.id,
            )

        now = clock.now()
        views = [self._views[position] for position in sorted(scores, key=order)]
        views = [view for view in views if not view.attributes.has_ended(now)][:wanted]
        kept = {view.id for view in self._current(views)}
        if len(only := [position for position in exact if words.exactness[position] >= 1]) == 1:
            kept.add(self._views[only[0]].id)
        return [view for view in views if view.id in kept][:limit]

    def _current(self, views: list[View]) -> list[View]:
        return without_outdated(sorted(views, key=lambda view: view.last_seen), self._recall.distinct)

    def _with_meaning(
        self, query: Query, words: WordScores, embedder: Embedder, by_words: list[int], wanted: int
    ) -> dict[int, float]:
        from .meaning import Meanings, nearest

        self._meanings = meanings = self._meanings or Meanings(embedder, self.wordings())
        if not meanings.is_complete:
            meanings.catch_up([*by_words, *reversed(range(len(self._views)))])
        nearness = meanings.nearness(query.text)
        least = _LEAST_NEARNESS_OF_A_WORD if query.is_one_word else _LEAST_NEARNESS
        near = [position for position in nearest(nearness, wanted) if nearness[position] >= least]
        # Squared, so that one shared word in a long question adds next to nothing.
        return {
            position: float(nearness[position]) + _WORDS_WEIGHT * words.coverage.get(position, 0) ** 2
            for position in (*by_words, *near)
        }

    def _holding(self, term: str) -> list[int]:
        positions = self._positions
        indexed = [positions[number] for number in self._recall.index.holding(term) if number in positions]
        return indexed + self._unindexed.get(term, [])
