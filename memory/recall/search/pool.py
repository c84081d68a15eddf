"""Everything that some layers believe at one moment, held ready to be searched.

The order is recall's, with two things that a hook has no time for: the model reads the whole query, and an
entry that holds the query word for word comes first.
"""

from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING, NamedTuple

from ... import clock
from ...home import Home
from ...layout import Layer
from ...matching.models.embedder import Embedder
from ..beliefs import Recall
from ..keys.of_entries import searchable
from ..ranking.order import score
from ..ranking.words import WordMatch
from ..reader import Reader
from ..view import View
from .verbatim import Query, Verbatim, comparable

if TYPE_CHECKING:
    from .meaning import Meanings

_SPARE = 20
"""Candidates beyond the limit, since some will not hold for the reader."""
_EXACTNESS_WEIGHT = 30.0
_MODEL_WEIGHT = 4.0
"""How much more the model's reading of a whole query tells than the sum of its words does."""
_NAMED = 100.0
_REF = 1.0
_LEAST_NEARNESS = 0.1
_LEAST_NEARNESS_OF_A_WORD = 0.3
_LEAST_NEARNESS_TO_COUNT = 0.25


class ByWords(NamedTuple):
    match: WordMatch
    best: list[int]
    """The positions of the entries that share words with the query, best first."""
    exactness: dict[int, float]


class Pool:
    def __init__(self, home: Home, layers: Sequence[Layer] | None, also: Sequence[View] = ()) -> None:
        self._recall = recall = Recall(home, layers, also=also)
        self._also = {view.id: view for view in also}
        indexed = recall.index.numbered(recall.layers).items()
        numbered = {
            number: view
            for number, view in indexed
            if view.id not in recall.hidden and not view.attributes.has_ended(recall.now)
        }
        numbered |= {~position: view for position, view in enumerate(recall.unindexed)}
        self._numbers, self.views = list(numbered), list(numbered.values())
        self._positions = {number: position for position, number in enumerate(numbered)}
        self._verbatim = Verbatim([comparable(searchable(view)) for view in self.views])
        self._meanings: Meanings | None = None

    def close(self) -> None:
        self._recall.index.close()

    def by_words(self, query: Query, limit: int | None) -> ByWords:
        match = WordMatch(self._recall, query.text, is_exhaustive=limit is None)
        wanted = len(self.views) if limit is None else 5 * (limit + _SPARE)
        numbers = nlargest(
            wanted, filter(self._positions.__contains__, match.strength), key=match.strength.__getitem__
        )
        best = [self._positions[number] for number in numbers]
        exactness = self._verbatim.exactness(query, best)
        if query.is_one_word:
            named = self._recall.resolve(query.literal.strip("[]").removeprefix("id:"))
            for position, view in enumerate(self.views):
                if view.id == named or query.literal in view.refs:
                    exactness[position] = exactness.get(position, 0) + (_NAMED if view.id == named else _REF)
        return ByWords(
            match,
            best,
            {
                position: exactness[position]
                for position in nlargest(wanted, exactness, key=exactness.__getitem__)
            },
        )

    def wordings(self) -> list[list[str]]:
        repeats = self._recall.index.repeats()
        return [
            list(dict.fromkeys((view.text, searchable(view), *repeats.get(view.id, ()))))
            for view in self.views
        ]

    def best(
        self,
        query: Query,
        words: ByWords,
        embedder: Embedder | None,
        limit: int | None,
        reader: Reader | None,
    ) -> list[View]:
        nearness: dict[int, float | None] = dict.fromkeys([*words.exactness, *words.best])
        if embedder and self.views:
            nearness |= self._nearness(query, embedder, list(nearness), limit)

        def order(position: int) -> tuple[float, bool, float, str]:
            view = self.views[position]
            total = score(words.match, self._numbers[position], nearness[position])
            total += _EXACTNESS_WEIGHT * words.exactness.get(position, 0)
            return -round(total, 2), view.project is None, -view.weight, view.id

        now = clock.now()
        views = (self.views[position] for position in sorted(nearness, key=order))
        views = (view for view in views if view.id in self._also or not view.attributes.has_ended(now))
        return [
            view
            for view in views
            if not reader or view.applies(reader.project, reader.machine, reader.branch)
        ][:limit]

    def _nearness(
        self, query: Query, embedder: Embedder, by_words: list[int], limit: int | None
    ) -> dict[int, float]:
        from .meaning import Meanings, nearest

        self._meanings = meanings = self._meanings or Meanings(embedder, self.wordings())
        if not meanings.is_complete:
            meanings.catch_up([*by_words, *reversed(range(len(self.views)))])
        nearness = meanings.nearness(query.text)
        least = (
            _LEAST_NEARNESS_OF_A_WORD
            if query.is_one_word
            else _LEAST_NEARNESS
            if limit
            else _LEAST_NEARNESS_TO_COUNT
        )
        near = [
            position for position in nearest(nearness, (limit or 0) + _SPARE) if nearness[position] >= least
        ]
        return {position: _MODEL_WEIGHT * float(nearness[position]) for position in (*by_words, *near)}
