"""Decides which entries are relevant to a prompt. Rank cannot: some entry always ranks first.

The measure is one number, the *evidence*. Its weights were chosen on real prompts, with `bench/recall`.
"""

from collections.abc import Iterator
from math import log, sqrt

from .ranking import RankedEntry, WordMatch

_WEIGHT_OF_ANY_WORD = 0.2
_LEAST_PROMPT_WEIGHT = 0.3
_NEARNESS_WEIGHT = 5.6
_GAIN_WITHOUT_A_VECTOR = 1.45
"""What nearness adds on average, so that one floor serves entries with and without vectors."""

_FLOOR = 0.82
_SMALL_MEMORY_DISCOUNT, _SMALL_MEMORY = 0.2, 45
"""Few entries give few chances of a coincidence, so the floor is lower. At this size, by half as much."""
_SHARE_OF_THE_BEST = 0.8
_LEAST_CONTENT = 0.6
"""A prompt that says less, as one everyday word does, matches only cues."""


def relevant(matches: list[RankedEntry], words: WordMatch, size: int) -> Iterator[tuple[str, str]]:
    """The ids of the relevant entries, best first, each with a reason that does not quote the prompt."""
    weighed = [(_evidence(match, words, size), match) for match in matches]
    if words.content < _LEAST_CONTENT:
        weighed = [(evidence, match) for evidence, match in weighed if match.number in words.cued]
    weighed.sort(key=lambda pair: -pair[0])
    floor = _FLOOR * (1 - _SMALL_MEMORY_DISCOUNT * _SMALL_MEMORY / (_SMALL_MEMORY + size))
    for evidence, match in weighed:
        if evidence < max(floor, _SHARE_OF_THE_BEST * weighed[0][0]):
            return
        if match.number in words.cued:
            yield match.id, "the prompt contains one of its cues"
        elif words.uncommon_strength(match.number):
            yield match.id, "it shares words with the prompt"
        else:
            yield match.id, "it is similar to the prompt in meaning"


def _evidence(match: RankedEntry, words: WordMatch, size: int) -> float:
    # Common words do not count: they come in set phrases, so several of them match together by chance.
    shared = words.uncommon_strength(match.number) + words.cued.get(match.number, 0)
    # The more a prompt says, above all in the memory's own terms, the more an entry shares with it by chance.
    by_words = shared / sqrt(_LEAST_PROMPT_WEIGHT + words.known_weight + _WEIGHT_OF_ANY_WORD * words.count)
    if match.nearness is None:
        return _GAIN_WITHOUT_A_VECTOR * by_words
    # The best cosine among unrelated entries grows with their number.
    by_meaning = _NEARNESS_WEIGHT * match.nearness / sqrt(log(size + 2))
    # A cosine ignores length, so it would make much of one common word.
    return by_words + by_meaning * min(1, words.content)
