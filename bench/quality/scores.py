"""Judges scored on labelled pairs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dreamfold.memory.matching.shortlist import Shortlist
from dreamfold.memory.matching.text import normalise
from dreamfold.memory.matching.verdict import Judge, Judgement, Pair
from rapidfuzz import fuzz, utils

from .labelled import Labelled

_FUZZY_THRESHOLD = 90
_SIMILAR_SHOWN = 3


class Share(NamedTuple):
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part / self.whole:.1%}" if self.whole else "-"


class Score(NamedTuple):
    folded: Share
    """Of the `same` pairs, those that end as one entry."""
    replaced: Share
    """Of the `update` pairs, those in which the new statement wins."""
    or_asked: Share
    """Of the `update` pairs, those that are replaced or become a question."""
    wrong: Share
    """Of the pairs that are not `same`, those merged, plus the `distinct` ones that are replaced."""
    asked: Share


class Threshold:
    """A baseline judge: "same" if a predicate is true, and otherwise "distinct"."""

    def __init__(self, alike: Callable[[str, str], bool]) -> None:
        self._alike = alike

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        return [Judgement("same" if self._alike(*pair) else "distinct", "", 0.0) for pair in pairs]


BASELINES: dict[str, Judge] = {
    "exact match": Threshold(lambda old, new: normalise(old) == normalise(new)),
    "plain rapidfuzz": Threshold(
        lambda old, new: fuzz.token_set_ratio(old, new, processor=utils.default_process) >= _FUZZY_THRESHOLD
    ),
}

Judged = list[tuple[Labelled, Judgement]]


def is_wrong(pair: Labelled, judgement: Judgement) -> bool:
    return pair.label != "same" and judgement.verdict in {"same", "update"} - {pair.label}


def score(judged: Judged) -> Score:
    def right(label: str) -> Share:
        verdicts = [judgement.verdict for pair, judgement in judged if pair.label == label]
        return Share(sum(verdict == label for verdict in verdicts), len(verdicts))

    wrong = Share(sum(is_wrong(*one) for one in judged), sum(pair.label != "same" for pair, _ in judged))
    asked = Share(sum(judgement.verdict == "unsure" for _, judgement in judged), len(judged))
    updates = [judgement.verdict for pair, judgement in judged if pair.label == "update"]
    or_asked = Share(sum(verdict in ("update", "unsure") for verdict in updates), len(updates))
    return Score(right("same"), right("update"), or_asked, wrong, asked)


def by_trap(judged: Judged) -> dict[str, Score]:
    groups: dict[str, Judged] = defaultdict(list)
    for pair, judgement in judged:
        groups[f"{pair.label}: {pair.trap}"].append((pair, judgement))
    return {name: score(groups[name]) for name in sorted(groups)}


def similar_recall(pairs: Sequence[Labelled], shortlist: Shortlist) -> Share:
    """How often the old statement is shown as similar to the new, with every old statement in one layer."""
    for old in dict.fromkeys(pair.old for pair in pairs):
        shortlist.add(old, old)
    related = [pair for pair in pairs if pair.label != "distinct"]
    found = sum(pair.old in dict(shortlist.near(pair.new, _SIMILAR_SHOWN)) for pair in related)
    return Share(found, len(related))
