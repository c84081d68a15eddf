"""The one order of entries for a text: by its words, by their cues, and by nearness in meaning."""

from ...home import Home
from ..beliefs import Recall
from .nearness import nearness_to
from .words import WordMatch

_CUE_WEIGHT = 1.0
_NEARNESS_WEIGHT = 7.0
_USUAL_NEARNESS = 0.07
"""For each unit of strength in words. It stands in where an entry has no vector yet."""
_MOST_USUAL_NEARNESS = 0.2
_CANDIDATES = 100
_SMALL_MEMORY = 300
"""Up to so many entries, those that share no word with the text are weighed by meaning too."""


class Match:
    def __init__(self, entry_id: str, number: int, score: float, nearness: float | None) -> None:
        self.id, self.number, self.score, self.nearness = entry_id, number, score, nearness


def score(words: WordMatch, number: int, nearness: float | None) -> float:
    strength = words.strength.get(number, 0)
    if nearness is None:
        nearness = min(_USUAL_NEARNESS * strength, _MOST_USUAL_NEARNESS)
    return strength + _CUE_WEIGHT * words.cued.get(number, 0) + _NEARNESS_WEIGHT * nearness


def ranked(home: Home, recall: Recall, text: str, words: WordMatch | None = None) -> list[Match]:
    """The entries that may concern a text, best first."""
    words = words or WordMatch(recall, text)
    numbers = sorted(words.strength, key=words.strength.__getitem__, reverse=True)[:_CANDIDATES]
    numbers += list(words.cued)[:_CANDIDATES]
    if recall.count() <= _SMALL_MEMORY:
        numbers += (number for layer in recall.layers for number in recall.index.numbers(layer))
    ids = recall.ids_at(set(numbers))
    near = nearness_to(home, text, ids.values())
    matches = (
        Match(key, number, score(words, number, near.get(key)), near.get(key)) for number, key in ids.items()
    )
    return sorted((match for match in matches if match.score > 0), key=lambda match: (-match.score, match.id))
