"""An in-memory index that finds the few statements most similar to a new one, in bounded time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import log
from typing import TYPE_CHECKING

from .text import normalise, terms

if TYPE_CHECKING:
    from .models.embedder import Embedder

# A term in more texts than this is common. Its texts are stored as a bit set, and intersected rather than
# scanned.
_RARE = 48
_RARE_TERMS_READ = 6
_RESCORED = 8
_LEAST_BY_WORDS = 0.2
_LEAST_BY_MEANING = 0.3
_SHARE_OF_WORDS = 0.3
_WEAK_TERM_WEIGHT = 1.5
_COVERAGE_WEIGHT, _SHARED_WEIGHT, _OPENING_WEIGHT = 0.65, 0.2, 0.15
_SEARCHED = 20_000
"""Only this many of the latest texts are searched by vector, to bound the cost of a search."""


class Shortlist:
    def __init__(self, embedder: "Embedder | None" = None) -> None:
        self._numbers: dict[str, int] = {}
        self._keys: list[list[str]] = []
        self._terms: list[tuple[str, ...]] = []
        self._rare: dict[str, list[int]] = {}
        self._common: dict[str, int] = {}
        """For each common term, a bit set of the texts that contain it."""
        self._counts: Counter[str] = Counter()
        self.uses_meaning = embedder is not None
        self._vectors = _Vectors(embedder) if embedder else None

    def add(self, key: str, text: str) -> None:
        number = self._numbers.setdefault(normalise(text), len(self._keys))
        if number < len(self._keys):
            self._keys[number].append(key)
            return
        words = tuple(dict.fromkeys(terms(text)))
        self._keys.append([key])
        self._terms.append(words)
        self._counts.update(words)
        for word in words:
            self._index_term(word, number)
        if self._vectors:
            self._vectors.add(text)

    def near(self, text: str, limit: int = 3) -> list[tuple[str, float]]:
        """The keys of up to `limit` texts, best first, each with a closeness from 0 to 1."""
        if not self._keys:
            return []
        words = tuple(dict.fromkeys(terms(text)))
        found = self._candidates(words, max(limit, _RESCORED))
        cosines = self._vectors.cosines(text, found, max(limit, _RESCORED)) if self._vectors else {}
        weights = {word: self._weight(word) for word in words}
        scores = {}
        for number in cosines or found:
            by_words = _overlap(weights, self._terms[number])
            if by_words >= _LEAST_BY_WORDS or cosines.get(number, 0) >= _LEAST_BY_MEANING:
                by_meaning = cosines.get(number, by_words)
                scores[number] = _SHARE_OF_WORDS * by_words + (1 - _SHARE_OF_WORDS) * by_meaning
        if (identical := self._numbers.get(normalise(text))) is not None:
            scores[identical] = 2.0
        best = sorted(scores, key=lambda number: (scores[number], number), reverse=True)[:limit]
        return [(key, min(scores[number], 1.0)) for number in best for key in reversed(self._keys[number])]

    def _index_term(self, word: str, number: int) -> None:
        if word in self._common:
            self._common[word] |= 1 << number
            return
        self._rare.setdefault(word, []).append(number)
        if self._counts[word] > _RARE:
            self._common[word] = sum(1 << each for each in self._rare.pop(word))

    def _candidates(self, words: tuple[str, ...], most: int) -> set[int]:
        hits: Counter[int] = Counter()
        for postings in sorted((self._rare[w] for w in words if w in self._rare), key=len)[:_RARE_TERMS_READ]:
            hits.update(postings)
        found = {number for number, _ in hits.most_common(most)}
        if any(word in self._common for word in words):
            # Intersect the terms in two orders. Text order finds the same subject, since that comes first.
            # Rarest first finds rewordings; it omits numbers, which may have changed.
            by_rarity = sorted(
                (word for word in words if not word[0].isdigit()), key=self._counts.__getitem__
            )
            for order in (words, by_rarity):
                found.update(_latest(self._narrowed(order), most // 2))
        return found

    def _narrowed(self, words: Iterable[str]) -> int:
        """Intersect the bit sets of these terms in order, skipping any term that would empty the result."""
        texts = 0
        for word in words:
            bits = self._common.get(word) or sum(1 << number for number in self._rare.get(word, ()))
            texts = (texts & bits or texts) if texts else bits
        return texts

    def _weight(self, word: str) -> float:
        rarity = log(2 + len(self._keys) / (1 + self._counts[word]))
        # Cap the weight of numbers, which change in updates, and of terms that no indexed text has.
        return min(rarity, _WEAK_TERM_WEIGHT) if word[0].isdigit() or word not in self._counts else rarity


class _Vectors:
    """The embeddings of a shortlist's texts, computed when a search first needs them."""

    def __init__(self, embedder: "Embedder") -> None:
        import numpy as np

        self._embedder = embedder
        self._texts: list[str] = []
        self._embedded = 0
        # A ring buffer: text `n` is in row `n % _SEARCHED`. Rows use memory only once they are written.
        self._rows = np.zeros((_SEARCHED, embedder.width), np.float32)

    def add(self, text: str) -> None:
        self._texts.append(text)

    def cosines(self, text: str, wanted: Iterable[int], most: int) -> dict[int, float]:
        """The cosine similarity to the `most` nearest texts and to the `wanted` ones, by text number."""
        count = len(self._texts)
        first = max(0, count - _SEARCHED)
        missing = range(max(first, self._embedded), count)
        self._rows[[number % _SEARCHED for number in missing]] = self._embedder.vectors(
            self._texts[missing.start :]
        )
        self._embedded = count
        query = self._embedder.vectors([text])[0]
        scores = self._rows[: count - first] @ query
        nearest = scores.argpartition(-min(most, len(scores)))[-most:].tolist()
        numbers = sorted({first + (row - first) % _SEARCHED for row in nearest}.union(wanted))
        exact = self._embedder.vectors([self._texts[number] for number in numbers]) @ query
        return dict(zip(numbers, exact.tolist(), strict=True))


def _overlap(weights: dict[str, float], other: tuple[str, ...]) -> float:
    """Score shared terms from 0 to 1, with a bonus if both statements start with the same terms."""
    shared = [weights[word] for word in other if word in weights]
    if not shared:
        return 0.0
    opening = 0
    for word, other_word in zip(weights, other, strict=False):
        if word != other_word:
            break
        opening += 1
    coverage = _COVERAGE_WEIGHT * sum(shared) / sum(weights.values())
    return coverage + (_SHARED_WEIGHT * len(shared) + _OPENING_WEIGHT * opening) / len(other)


def _latest(bits: int, most: int) -> Iterator[int]:
    """The positions of the `most` highest set bits, which are the most recently added texts."""
    while bits and most:
        number = bits.bit_length() - 1
        yield number
        bits, most = bits ^ (1 << number), most - 1
