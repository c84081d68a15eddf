"""The few statements worth judging against a new one, found in bounded time however many are held."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import log
from typing import TYPE_CHECKING

from .text import normalise, terms

if TYPE_CHECKING:
    from .models.embedder import Embedder

# A term in more texts than this is common: its texts are narrowed down, not read through.
_RARE = 48
_RARE_TERMS_READ = 6
_RESCORED = 8
_LEAST_BY_WORDS = 0.2
_LEAST_BY_MEANING = 0.3
_SHARE_OF_WORDS = 0.3


class Shortlist:
    def __init__(self, embedder: "Embedder | None" = None) -> None:
        self._numbers: dict[str, int] = {}
        self._keys: list[list[str]] = []
        self._terms: list[tuple[str, ...]] = []
        self._rare: dict[str, list[int]] = {}
        self._common: dict[str, int] = {}
        """For each common term, one bit for each text."""
        self._counts: Counter[str] = Counter()
        self.uses_meaning = embedder is not None
        self._meanings = None
        if embedder:
            from .models.shortlist_vectors import ShortlistVectors

            self._meanings = ShortlistVectors(embedder)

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
            self._post(word, number)
        if self._meanings:
            self._meanings.add(text)

    def near(self, text: str, limit: int = 3) -> list[tuple[str, float]]:
        """The keys of up to `limit` texts, best first, each with a closeness from 0 to 1."""
        if not self._keys:
            return []
        words = tuple(dict.fromkeys(terms(text)))
        found = self._candidates(words, max(limit, _RESCORED))
        cosines = self._meanings.cosines(text, found, max(limit, _RESCORED)) if self._meanings else {}
        weights = {word: self._weight(word) for word in words}
        scores = {}
        for number in cosines or found:
            by_words = _overlap(weights, self._terms[number])
            if by_words >= _LEAST_BY_WORDS or cosines.get(number, 0) >= _LEAST_BY_MEANING:
                scores[number] = _SHARE_OF_WORDS * by_words + (1 - _SHARE_OF_WORDS) * cosines.get(
                    number, by_words
                )
        if (identical := self._numbers.get(normalise(text))) is not None:
            scores[identical] = 2.0
        best = sorted(scores, key=lambda number: (scores[number], number), reverse=True)[:limit]
        return [(key, min(scores[number], 1.0)) for number in best for key in reversed(self._keys[number])]

    def _post(self, word: str, number: int) -> None:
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
            # A statement opens with its subject; a rewording keeps the rarest words, though not the value.
            by_rarity = sorted(
                (word for word in words if not word[0].isdigit()), key=self._counts.__getitem__
            )
            for order in (words, by_rarity):
                found.update(_latest(self._narrowed(order), most // 2))
        return found

    def _narrowed(self, words: Iterable[str]) -> int:
        """The texts that have the first of these terms, and as many of the next as any of them has."""
        texts = 0
        for word in words:
            bits = self._common.get(word) or sum(1 << number for number in self._rare.get(word, ()))
            texts = (texts & bits or texts) if texts else bits
            if texts and texts.bit_count() == 1:
                break
        return texts

    def _weight(self, word: str) -> float:
        rarity = log(2 + len(self._keys) / (1 + self._counts[word]))
        # The value is what changes, and a term that no text has tells none from another.
        return min(rarity, 1.5) if word[0].isdigit() or word not in self._counts else rarity


def _overlap(weights: dict[str, float], other: tuple[str, ...]) -> float:
    """How much of a statement another has, with a little more for opening alike."""
    shared = [weights[word] for word in other if word in weights]
    if not shared:
        return 0.0
    opening = 0
    for word, other_word in zip(weights, other, strict=False):
        if word != other_word:
            break
        opening += 1
    return 0.65 * sum(shared) / sum(weights.values()) + (0.2 * len(shared) + 0.15 * opening) / len(other)


def _latest(bits: int, most: int) -> Iterator[int]:
    while bits and most:
        number = bits.bit_length() - 1
        yield number
        bits, most = bits ^ (1 << number), most - 1
