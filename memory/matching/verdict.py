"""The types that all judges share: a pair of statements, and the verdict on it."""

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
    """The probability that the two statements are about the same thing."""


class Judge(Protocol):
    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]: ...


class Odds(NamedTuple):
    """The probability of each verdict."""

    same: float
    distinct: float
    update: float

    @classmethod
    def of(cls, same: float, distinct: float, update: float) -> "Odds":
        """Normalise three weights so that they sum to 1."""
        total = same + distinct + update
        return cls(same / total, distinct / total, update / total)

    def pooled(self, other: "Odds", share: float) -> "Odds":
        """The geometric mean, with weight `share` for `other`. A verdict near 0 in either stays near 0."""
        return Odds.of(*(own ** (1 - share) * theirs**share for own, theirs in zip(self, other, strict=True)))
