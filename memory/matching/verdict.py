"""What a judge is asked, and what it answers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

Verdict = Literal["same", "update", "distinct", "unsure"]


class Pair(NamedTuple):
    """Two statements, the earlier one first."""

    old: str
    new: str


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    """A few words for a report, such as "the same words" or "7100 became 7200"."""
    confidence: float
    """From 0 to 1: how likely it is that the two statements concern one belief."""


class Judge(Protocol):
    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]: ...


class Odds(NamedTuple):
    same: float
    distinct: float
    update: float

    @classmethod
    def of(cls, same: float, distinct: float, update: float) -> "Odds":
        """The odds in these proportions."""
        total = same + distinct + update
        return cls(same / total, distinct / total, update / total)

    def pooled(self, other: "Odds", share: float) -> "Odds":
        """A geometric mean, with that share for the other: either opinion alone can rule a verdict out."""
        return Odds.of(*(own ** (1 - share) * theirs**share for own, theirs in zip(self, other, strict=True)))
