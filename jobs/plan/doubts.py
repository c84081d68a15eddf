"""Chooses which doubtful pairs become review questions when no language model has read them.

Similarity predicts a duplicate or a contradiction better than the local judge's doubt does, and nobody reads
a long review. So the closest pairs are asked first, and the threshold rises once a layer has several open
questions.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...memory.layout import group_of
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import Ask
from ...memory.matching.words.import_prefixes import by_headings
from ...memory.matching.words.judge import by_words
from ...memory.policy.verdicts import asking, in_scope, oldest_first, were_made_together
from .neighbours import Neighbours, latest_comparable

# Similarity thresholds: with embeddings (True), and by words alone (False).
_VERY_CLOSE = {True: 0.85, False: 0.8}
_CLOSE = {True: 0.68, False: 0.52}
# A layer's quota of open questions is the larger of this number and this share of its entries.
_FEW_QUESTIONS, _QUESTIONS_PER_ENTRY = 3, 0.03


class _Doubt(NamedTuple):
    closeness: float
    question: Ask
    is_from_judge: bool


def ask_about_doubts(
    draft: Draft, neighbours: Neighbours, new: Iterable[Entry], among: Collection[Entry] | None = None
) -> None:
    """Ask about `new` entries that resemble another (one of `among`, if given) or that a judge doubted."""
    state, entries = draft.state, latest_comparable(new)
    doubts = list(_close_pairs(draft, neighbours, entries, among))
    for question in draft.doubts:
        first, last = map(state.entries.__getitem__, question.entries)
        is_ranked = last in entries and first.is_comparable
        asked_as = state.questions.get(question.id)
        if is_ranked and asked_as and state.is_open(asked_as) and not asked_as.needs_a_person:
            draft.take_back(question)
            closeness = next((one.closeness for one in neighbours.of(last) if one.entry is first), 0)
            doubts.append(_Doubt(closeness, question, True))
    if not doubts:
        return
    asked = Counter(question.entries[-1].project for question in state.open_questions())
    for closeness, question, is_from_judge in sorted(doubts, key=lambda doubt: -doubt.closeness):
        layer = state.entries[question.entries[-1]].project
        uses_meaning = neighbours.uses_meaning(layer)
        is_under_quota = asked[layer] < max(
            _FEW_QUESTIONS, _QUESTIONS_PER_ENTRY * len(neighbours.layers[layer])
        )
        if is_from_judge:
            least = 0 if is_under_quota else _CLOSE[uses_meaning]
        else:
            least = _CLOSE[uses_meaning] if is_under_quota else _VERY_CLOSE[uses_meaning]
        if closeness >= least:
            asked[layer] += draft.add(question)


def _close_pairs(
    draft: Draft, neighbours: Neighbours, entries: list[Entry], among: Collection[Entry] | None
) -> Iterator[_Doubt]:
    layers = neighbours.layers if among is None else {entry.project for entry in among}
    for entry in entries:
        if entry.project not in layers:
            continue
        for other, closeness in neighbours.of(entry)[:1]:
            first, last = oldest_first(entry, other)
            is_close = closeness >= _CLOSE[neighbours.uses_meaning(entry.project)]
            is_asked = any(map(draft.state.is_open, last.questions))
            if (
                is_close
                and not is_asked
                and (among is None or other in among)
                and _may_be_the_same(first, last)
            ):
                yield _Doubt(closeness, asking(first, last, "they are very similar"), False)


def _may_be_the_same(first: Entry, last: Entry) -> bool:
    if (
        group_of(first.kind) != group_of(last.kind)
        or in_scope("unsure", first, last.text, last.attributes) == "distinct"
    ):
        return False
    # Entries that were recorded together, or both written by hand, are meant to be separate.
    if were_made_together(first, last) or (first.by_hand and last.by_hand) or first.shadows or last.shadows:
        return False
    if by_headings(first.text, last.text):
        return False
    # Do not ask if the word rules find a changed value or another subject: the dream handles those.
    return not by_words(first.text, last.text).rules_out_a_merge
