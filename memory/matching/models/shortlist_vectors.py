"""The vectors behind a shortlist. A text is embedded only once a search needs it."""

from collections.abc import Iterable

import numpy as np

from .embedder import Embedder

# Older texts than the latest so many are found by their words alone, which bounds the work of a search.
_SEARCHED = 20_000


class ShortlistVectors:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._texts: list[str] = []
        self._embedded = 0
        # A ring: the row of a text is its number modulo the size. Rows take memory once they are written.
        self._rows = np.zeros((_SEARCHED, embedder.width), np.float32)

    def add(self, text: str) -> None:
        self._texts.append(text)

    def cosines(self, text: str, wanted: Iterable[int], most: int) -> dict[int, float]:
        """By number, the cosine of the `most` nearest texts and of those that are `wanted`."""
        count = len(self._texts)
        first = max(0, count - _SEARCHED)
        missing = range(max(first, self._embedded), count)
        self._rows[[number % _SEARCHED for number in missing]] = self._embedder.vectors(
            self._texts[missing.start :]
        )
        self._embedded = count
        query = self._embedder.vectors([text])[0]
        scores = self._rows[: count - first] @ query
        nearest = np.argpartition(scores, -min(most, len(scores)))[-most:].tolist()
        numbers = sorted({first + (row - first) % _SEARCHED for row in nearest}.union(wanted))
        exact = self._embedder.vectors([self._texts[number] for number in numbers]) @ query
        return dict(zip(numbers, exact.tolist(), strict=True))
