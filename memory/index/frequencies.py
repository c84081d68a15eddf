"""How frequent a term is in ordinary language, so that common words count for little in any language.

Frequencies are on the Zipf scale: log10 of the uses in a billion words. `languages.py` writes them.
"""

from collections.abc import Iterable

from .. import local_layout
from ..home import Home
from .tables import read_table

LANGUAGE = "@"
"""With a language's code after it, the name that marks that language as stored."""

RARE = 3.5
"""Rarer terms are not stored, and count as this frequent."""

UNCOMMON = 0.36
"""The least surprise of a term that can name a subject. "Change" and "thanks" have less."""

_COMMONEST = 7.0
_LEAST_SURPRISE = 0.05  # so that a search finds even the commonest terms
_ALL_WORDS = 8.5  # less than 9, because some characters often follow each other


def surprise(home: Home, terms: Iterable[str]) -> dict[str, float]:
    """For each term, from nearly 0 if it is as frequent as "with" to 1 if it is rare."""
    listed = set(terms)
    pairs = [term for term in listed if len(term) == 2 and term > "\u3040"]
    stored = read_table(home.local / local_layout.FREQUENCIES, listed.union(*pairs))
    # A pair of Chinese or Japanese characters may span two words, so it is at least as frequent as chance
    # would make it. If it is in no known word, it is also as frequent as the pairs on both its sides.
    words = sorted((stored[pair], pair) for pair in pairs if pair in stored)
    starting, ending = ({pair[side]: zipf for zipf, pair in words} for side in (0, 1))
    for pair in pairs:
        by_chance = stored.get(pair[0], 0) + stored.get(pair[1], 0) - _ALL_WORDS
        beside = min(ending.get(pair[0], 0), starting.get(pair[1], 0))
        stored[pair] = max(RARE, by_chance, stored.get(pair, beside))
    # Small numbers and single letters pick options or count things.
    stored.update((term, _COMMONEST) for term in listed if len(term) <= 1 + term.isdigit() and term.isascii())
    scale = _COMMONEST - RARE
    return {term: max(_LEAST_SURPRISE, (_COMMONEST - stored.get(term, RARE)) / scale) for term in listed}
