"""Which matches of a prompt are more than chance. Some entry always ranks first, so rank proves nothing."""

from math import log, sqrt

from ..small_talk import is_remark
from .order import Match
from .words import WordMatch

_LEAST_CUE_RARITY = 0.4
_LEAST_SCORE = 1.3
_LEAST_COVERAGE_OF_ONE_WORD = 0.2
_SPREAD_OF_NEARNESS = 0.06
_NEARNESS_MARGIN = 0.03
# An entry must score this share of the best one's score. A question has one answer, a task many sides.
_SHARE_OF_THE_BEST = 0.72
_SHARE_FOR_A_TASK_OR_CUE = 0.55
_SUBJECTS_OF_A_TASK = 6


class Floor:
    def __init__(self, prompt: str, words: WordMatch, entries: int) -> None:
        self._words = words
        self.is_remark = is_remark(prompt)
        # By meaning alone, an entry must be nearer than the nearest of so many unrelated ones would be.
        self._least_nearness = _SPREAD_OF_NEARNESS * sqrt(2 * log(entries + 2)) + _NEARNESS_MARGIN

    def reason(self, match: Match, best: float) -> str:
        """Why an entry concerns the prompt, in words that quote nothing from it. Nothing if it does not.

        `best` is the score of the best entry that does.
        """
        words, number = self._words, match.number
        is_cued = words.cued.get(number, 0) >= _LEAST_CUE_RARITY
        is_named = words.shares_a_name(number)
        is_wide = is_cued or is_named or words.subjects >= _SUBJECTS_OF_A_TASK
        if match.score < best * (_SHARE_FOR_A_TASK_OR_CUE if is_wide else _SHARE_OF_THE_BEST):
            return ""
        if is_cued:
            return "the prompt holds one of its cues"
        if is_named:
            return "it holds a name from the prompt"
        shared, coverage = words.shared_words(number), words.coverage(number)
        is_one_enough = not self.is_remark and coverage >= _LEAST_COVERAGE_OF_ONE_WORD
        # Words that many entries share score little, and yet they may be all that the prompt says.
        is_strong = match.score >= _LEAST_SCORE or shared == words.subjects > 1
        if is_strong and (shared > 1 or (shared and is_one_enough)):
            return "it shares words with the prompt"
        if not self.is_remark and words.subjects > 1 and (match.nearness or 0) >= self._least_nearness:
            return "it is near the prompt in meaning"
        return ""
