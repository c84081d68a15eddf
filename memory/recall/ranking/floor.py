"""Whether a match is more than chance. Some entry always ranks first, so rank alone never justifies one."""

from .order import Match
from .words import WordMatch

_LEAST_CUE_RARITY = 0.4
_LEAST_COVERAGE = 0.3
_LEAST_COVERAGE_OF_ONE_WORD = 0.4
_LEAST_STRENGTH = 1.8
_NEAR = 0.2
_VERY_NEAR = 0.3


def why_it_concerns(words: WordMatch, match: Match) -> str:
    """A reason that quotes nothing from the prompt, or nothing if the match may well be chance."""
    number, nearness = match.number, match.nearness or 0
    if words.cued.get(number, 0) >= _LEAST_CUE_RARITY:
        return "the prompt holds one of its cues"
    if words.shares_a_name(number):
        return "it holds a name from the prompt"
    shared, coverage = words.shared_words(number), words.coverage(number)
    if shared > 1 and (coverage >= _LEAST_COVERAGE or words.strength.get(number, 0) >= _LEAST_STRENGTH):
        return "it shares words with the prompt"
    if shared and coverage >= _LEAST_COVERAGE_OF_ONE_WORD:
        return "it shares words with the prompt"
    if nearness >= (_NEAR if shared else _VERY_NEAR):
        return "it is near the prompt in meaning"
    return ""
