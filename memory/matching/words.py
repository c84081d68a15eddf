"""The judge that needs no model."""

import re
from collections.abc import Sequence

from .text import normalise, terms
from .verdict import Judgement, Pair


class WordJudge:
    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        return [_judge(*pair) for pair in pairs]


def _judge(old: str, new: str) -> Judgement:
    if normalise(old) == normalise(new):
        return Judgement("same", "the same words", 1.0)
    before, after = terms(old), terms(new)
    if before and before == after:
        return Judgement("same", "the same words", 0.95)
    changed = [(was, now) for was, now in zip(before, after, strict=False) if was != now]
    if len(before) == len(after) and len(changed) == 1:
        was, now = changed[0]
        if re.fullmatch(r"[\d.]+ [\d.]+", f"{was} {now}") and before.index(was) > 1:
            return Judgement("update", f"{was} became {now}", 0.9)
        if was == before[-1]:
            return Judgement("unsure", f"{now} may replace {was}", 0.5)
    return Judgement("distinct", "different words", 0.0)
