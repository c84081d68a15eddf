"""The judge of the dream: the cheapest tier that can settle a pair does."""

from collections.abc import Callable, Iterable, Sequence

from ..home import Home
from .shortlist import Shortlist
from .verdict import Judgement, Pair
from .words import WordJudge


class Tiers:
    def __init__(
        self, home: Home, progress: Callable[[str], None] = lambda message: None, *, download: bool = True
    ) -> None:
        self.notes: list[str] = []

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        return WordJudge().judge(pairs)

    def shortlist(self) -> Shortlist:
        return Shortlist(None)

    def prepare(self, texts: Iterable[str]) -> None:
        """Embed a batch ahead."""

    def close(self) -> None:
        """Save the caches."""
