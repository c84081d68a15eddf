"""The few statements worth judging against a new one, found in bounded time however many are held."""

from collections import Counter
from math import log
from typing import TYPE_CHECKING

from .text import normalise, terms

if TYPE_CHECKING:
    from .embedder import Embedder

_POSTINGS_READ = 160
_RESCORED = 12
_LEAST_OVERLAP = 0.25


class Shortlist:
    def __init__(self, embedder: "Embedder | None" = None) -> None:
        self._embedder = embedder
        self._numbers: dict[str, int] = {}
        self._keys: list[list[str]] = []
        self._terms: list[tuple[str, ...]] = []
        self._postings: dict[str, list[int]] = {}
        self._frames: dict[int, list[int]] = {}

    def add(self, key: str, text: str) -> None:
        number = self._numbers.setdefault(normalise(text), len(self._keys))
        if number < len(self._keys):
            self._keys[number].append(key)
            return
        self._keys.append([key])
        words = tuple(set(terms(text)))
        self._terms.append(words)
        for word in words:
            self._postings.setdefault(word, []).append(number)
        self._frames.setdefault(_frame(words), []).append(number)

    def near(self, text: str, limit: int = 3) -> list[tuple[str, float]]:
        """The keys of up to `limit` texts, best first, each with a closeness from 0 to 1."""
        scores = self._by_words(tuple(set(terms(text))))
        identical = self._numbers.get(normalise(text))
        if identical is not None:
            scores[identical] = 2.0
        best = sorted(scores, key=lambda number: (scores[number], number), reverse=True)[:limit]
        return [(key, min(scores[number], 1.0)) for number in best for key in reversed(self._keys[number])]

    def _by_words(self, words: tuple[str, ...]) -> dict[int, float]:
        hits: Counter[int] = Counter()
        known = sorted((self._postings[word] for word in words if word in self._postings), key=len)
        for postings in known[:8]:
            hits.update(postings[-_POSTINGS_READ // 4 :])
        found = [number for number, _ in hits.most_common(_RESCORED)]
        found += self._frames.get(_frame(words), [])[-_RESCORED:]
        weights = {word: log(2 + len(self._keys) / (1 + len(self._postings.get(word, ())))) for word in words}
        total = sum(weights.values()) or 1.0
        scores = {n: sum(weights.get(word, 0.0) for word in self._terms[n]) / total for n in found}
        return {number: score for number, score in scores.items() if score >= _LEAST_OVERLAP}


def _frame(words: tuple[str, ...]) -> int:
    return hash(frozenset(word for word in words if not word[0].isdigit()))
