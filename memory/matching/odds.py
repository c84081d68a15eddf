"""How likely each verdict is."""

from typing import NamedTuple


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
