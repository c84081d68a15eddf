"""The judge that reads, with the entailment model, the pairs that words alone cannot settle."""

from collections.abc import Sequence

from ..odds import Odds
from ..verdict import Judgement, Pair
from ..words.contrast import contrast
from ..words.deciding import Bars, decide
from ..words.features import word_odds
from ..words.judge import by_words
from .entailment import Entailment

_BARS = Bars(same=0.7, update=0.8, distinct=0.6, same_if_alike=0.88, despite_order=0.93)
_PLAINLY_DISTINCT = 0.9
_SHARE_OF_REVERSE = 0.4
# Without the adapter, a model takes any two look-alikes for a contradiction, so the words have most say.
_UNADAPTED_BARS = Bars(same=0.85, update=0.85, distinct=0.5, same_if_alike=0.85)
_UNADAPTED_SHARE_OF_WORDS = 0.8


class ModelJudge:
    def __init__(self, model: Entailment) -> None:
        self._model = model

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        legible = [pair for pair in pairs if all(map(self._model.can_read, pair))]
        odds = dict(zip(legible, self._model.odds(legible), strict=True))
        # Whatever might change an entry is read a second time, the other way round.
        serious = [pair for pair in odds if odds[pair].distinct < _PLAINLY_DISTINCT]
        for pair, reverse in zip(
            serious, self._model.odds([Pair(new, old) for old, new in serious]), strict=True
        ):
            odds[pair] = odds[pair].pooled(reverse, _SHARE_OF_REVERSE)
        return [
            self._decide(pair, odds[pair]) if pair in odds else by_words(*pair).judgement for pair in pairs
        ]

    def _decide(self, pair: Pair, odds: Odds) -> Judgement:
        difference = contrast(*pair)
        if self._model.adapted:
            return decide(difference, odds, _BARS)
        return decide(
            difference, odds.pooled(word_odds(difference), _UNADAPTED_SHARE_OF_WORDS), _UNADAPTED_BARS
        )
