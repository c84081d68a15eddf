"""Ranks entries for a text by words, cues and vectors."""

from itertools import takewhile

from ..home import Home
from ..index import postings
from ..index.current import CurrentEntries
from ..index.frequencies import UNCOMMON
from ..index.path_keys import CUE
from ..index.postings import FULL_IMPACT, Posting
from ..index.terms import text_terms
from ..index.vectors import nearness_to

_MOST_WORDS = 120
_LONGEST_WORD = 200
_PARTS_WEIGHT = 0.7
"""The weight of all the parts of an identifier together. The whole has 1."""
_LEAST_SURPRISE_FOR_FORMS = 0.5
_OTHER_FORM_SHARE = 0.6
_MOST_FORMS = 12
_LONGEST_ENDING = 6
_MOST_IMPACT_OF_A_FORM = 2 * FULL_IMPACT
_SHORTEST_ASCII_STEM, _SHORTEST_KOREAN_STEM, _SHORTEST_OTHER_STEM = 5, 2, 3
_LONG_WORD = 7  # from this length, two of its last letters may differ from another form's

_NEARNESS_WEIGHT = 5.0
_USUAL_NEARNESS = 0.1
"""For an entry with no vector yet, the cosine is estimated as this times its `WordMatch.strength`."""
_MOST_USUAL_NEARNESS = 0.2
_CANDIDATES = 100
_SMALL_MEMORY = 300
"""In a memory of up to this size, entries that share no word with the text are also ranked by meaning."""


class WordMatch:
    """How well entries match a text's terms, other forms of those terms, and cues.

    A term's weight is how rare it is in ordinary language, times how rare it is in the memory.
    Entries are identified by their numbers from `CurrentEntries.lookup`.
    """

    def __init__(self, entries: CurrentEntries, text: str, *, is_exhaustive: bool = False) -> None:
        words, size = _words_of(text), entries.size
        shares = {part: _PARTS_WEIGHT / (len(word) - 1) for word in words for part in word[1:]}
        shares |= {word[0]: 1 for word in words}
        surprise = entries.surprise(shares)
        self._entries, found = entries, entries.lookup(shares)
        for term in shares:
            has_forms = term.isalpha() and surprise[term] > _LEAST_SURPRISE_FOR_FORMS
            if has_forms and not (term.isascii() and found[term]):
                found[term] = self._other_forms(term) | found[term]
        weights = {
            term: share * surprise[term] * postings.rarity(len(found[term]), size)
            for term, share in shares.items()
            if found[term]
        }
        self._uncommon = [(weights[term], found[term]) for term in weights if surprise[term] >= UNCOMMON]
        self.count = len(words)
        self.content = sum(share * surprise[term] for term, share in shares.items())
        """How much the text says: 1 for each rare word, and less for common ones."""
        self.known_weight = sum(weights.values())
        """The weight of the terms that any entry has."""
        weighted = ((weight, found[term]) for term, weight in weights.items())
        self.strength = postings.sum_scores(weighted, is_exhaustive=is_exhaustive)
        """By entry: about 1 for each rare word that only this entry has; less for common words."""
        self.cued = self._cued(weights, set(shares))
        """For each entry with a cue that the text fully contains, the weight of that cue's terms."""

    def uncommon_strength(self, number: int) -> float:
        """An entry's `strength` without the words that are common in ordinary language."""
        return sum(weight * posting.get(number, 0) for weight, posting in self._uncommon) / FULL_IMPACT

    def _cued(self, weights: dict[str, float], terms: set[str]) -> dict[int, float]:
        keys = {key for term in weights for key in self._entries.terms_from(CUE + term)}
        cues = {key: key.removeprefix(CUE).split("&") for key in keys}
        cued: dict[int, float] = {}
        for key, posting in self._entries.lookup(key for key in keys if terms.issuperset(cues[key])).items():
            weight = sum(weights.get(term, 0) for term in cues[key])
            cued.update((number, max(weight, cued.get(number, 0))) for number in posting)
        return cued

    def _other_forms(self, term: str) -> Posting:
        """The entries with a word that differs from the term only in its ending.

        This covers other languages, since the stemmer handles only English.
        """
        shortest = _shortest_stem(term)
        if len(term) < shortest:
            return {}
        forms = [
            form
            for form in sorted(self._entries.terms_from(term[: max(shortest, len(term) - _LONGEST_ENDING)]))
            if form.isalpha() and _share_a_stem(term, form)
        ]
        found = self._entries.lookup(forms[:_MOST_FORMS]).values()
        return {
            number: round(min(weight, _MOST_IMPACT_OF_A_FORM) * _OTHER_FORM_SHARE)
            for one in found
            for number, weight in one.items()
        }


class RankedEntry:
    def __init__(self, entry_id: str, number: int, score: float, nearness: float | None) -> None:
        self.id, self.number, self.score, self.nearness = entry_id, number, score, nearness


def score(words: WordMatch, number: int, nearness: float | None) -> float:
    strength = words.strength.get(number, 0)
    if nearness is None:
        nearness = min(_USUAL_NEARNESS * strength, _MOST_USUAL_NEARNESS)
    return strength + words.cued.get(number, 0) + _NEARNESS_WEIGHT * nearness


def ranked(
    home: Home, entries: CurrentEntries, text: str, words: WordMatch | None = None
) -> list[RankedEntry]:
    """The entries that may be relevant to a text, best first."""
    words = words or WordMatch(entries, text)
    numbers = sorted(words.strength, key=words.strength.__getitem__, reverse=True)[:_CANDIDATES]
    numbers += list(words.cued)[:_CANDIDATES]
    if entries.size <= _SMALL_MEMORY:
        numbers += (number for layer in entries.layers for number in entries.index.numbers(layer))
    ids = entries.ids_at(set(numbers))
    near = nearness_to(home, text, ids.values())
    matches = (
        RankedEntry(key, number, score(words, number, near.get(key)), near.get(key))
        for number, key in ids.items()
    )
    return sorted((match for match in matches if match.score > 0), key=lambda match: (-match.score, match.id))


def _words_of(text: str) -> list[tuple[str, ...]]:
    """The terms of each distinct word: one, or an identifier and then its parts."""
    words: list[tuple[str, ...]] = []
    for word in dict.fromkeys(text.split()):
        terms = text_terms(word[:_LONGEST_WORD])
        # Chinese and Japanese have no spaces, so treat each term (a pair of characters) as a word.
        words += zip(terms) if max(word) > "\u3000" else [tuple(terms)] if terms else []
        if len(words) >= _MOST_WORDS:
            break
    return list(dict.fromkeys(words))


def _shortest_stem(term: str) -> int:
    if term.isascii():
        return _SHORTEST_ASCII_STEM
    return _SHORTEST_KOREAN_STEM if "\uac00" <= term[0] <= "\ud7a3" else _SHORTEST_OTHER_STEM


def _share_a_stem(one: str, other: str) -> bool:
    common = sum(takewhile(bool, map(str.__eq__, one, other)))
    shorter, longer = sorted((len(one), len(other)))
    may_differ = 1 if shorter < _LONG_WORD else 2
    return shorter - common <= may_differ and longer - common <= min(_LONGEST_ENDING, common)
