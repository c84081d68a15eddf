"""Turns a verdict on two entries into records, whoever gave it: a person, an agent or a judge."""

from .. import ids, layout
from ..ledger.draft import Draft
from ..ledger.entries import LIVE, PAIR, Entry
from ..ledger.records import Answer, Ask, Merge, Move, Replace, Reword
from ..matching.text import adds_detail
from ..ranks import JUDGE


def ask(draft: Draft, one: Entry, other: Entry, reason: str, question_type: str = PAIR) -> bool:
    """Put a pair to the review, oldest first, unless it was ever asked or answered."""
    first, last = oldest_first(one, other)
    return draft.add(Ask(ids.pair_id(first.id, last.id), question_type, (first.id, last.id), reason))


def oldest_first(one: Entry, other: Entry) -> tuple[Entry, Entry]:
    return (one, other) if one.stated() <= other.stated() else (other, one)


def decide(draft: Draft, first: Entry, last: Entry, verdict: str, by: str, reason: str) -> bool:
    """Apply a verdict, if it may be applied. `update` means that the last entry replaces the first."""
    if first is last or first.status not in LIVE or last.status not in LIVE:
        return False
    if verdict == "same":
        return _merge(draft, first, last, by, reason)
    if verdict == "update":
        return _replace(draft, first, last, by, reason)
    return True


def answer_pair(draft: Draft, first: Entry, last: Entry, verdict: str, by: str, reason: str) -> bool:
    """Apply a verdict and record it as the answer on that pair, so that the pair is not asked again."""
    was_held_back = last.status == "candidate" and not awaits_promotion(last)
    if not decide(draft, first, last, verdict, by, reason):
        return False
    if was_held_back and verdict == "distinct":
        activate(draft, last, by, reason)
    draft.add(Answer(ids.pair_id(first.id, last.id), verdict, by))
    return True


def awaits_promotion(entry: Entry) -> bool:
    return entry.status == "candidate" and entry.project is None and entry.kind == "rule"


def activate(draft: Draft, entry: Entry, by: str, reason: str) -> None:
    """Move a candidate to the file of its kind."""
    file = layout.file_for(entry.project, entry.kind)
    draft.add(Move(entry.id, file, entry.kind, promoted=awaits_promotion(entry), by=by, reason=reason))


def enrich(draft: Draft, entry: Entry, text: str, why: str, until: str | None = None) -> None:
    """Give an entry what another wording of it has more: detail, a reason or an end."""
    if entry.by_hand or entry.status not in LIVE:
        return
    text = text if text != entry.text and adds_detail(entry.text, text) else entry.text
    wording = (text, entry.why or why, entry.attributes.until if until is None else until)
    if wording != (entry.text, entry.why, entry.attributes.until):
        reason = "a later wording says more"
        draft.add(
            Reword(
                entry.id,
                text,
                entry.digest,
                wording[1],
                entry.attributes._replace(until=wording[2]),
                reason=reason,
            )
        )


def mark_exception(draft: Draft, entry: Entry, org_entry_id: str, by: str, reason: str) -> None:
    """Note which org entry a project's entry departs from, or with no id, that it departs from none."""
    if entry.attributes.exception_to != org_entry_id:
        wording = (
            entry.why,
            entry.attributes._replace(exception_to=org_entry_id),
            entry.raw if entry.by_hand else "",
            entry.by_hand,
        )
        draft.add(Reword(entry.id, entry.text, entry.digest, *wording, by, reason))


def _merge(draft: Draft, first: Entry, last: Entry, by: str, reason: str) -> bool:
    def claim(entry: Entry) -> tuple[bool, bool, bool]:
        return entry.status == "active", entry.project is None, entry.by_hand

    winner, loser = (last, first) if claim(last) > claim(first) else (first, last)
    if winner.project not in (None, loser.project):
        return True  # Each layer keeps its own entry. Promotion counts them as one.
    if not draft.add(Merge(loser.id, winner.id, by, reason)):
        return False
    # A project may be private, so its words reach the org only by promotion.
    if winner.project == loser.project:
        enrich(draft, winner, loser.text, loser.why)
    if loser.kind == "rule" and winner.kind == "fact" and winner.project and not winner.by_hand:
        draft.add(Move(winner.id, layout.file_for(winner.project, "rule"), "rule", reason="stated as a rule"))
    for question in list(loser.questions):
        if question.type == PAIR and question.id not in draft.state.answers:
            other = next(entry for entry in question.entries if entry is not loser)
            if other is not winner and other.status in LIVE:
                ask(draft, winner, other, question.reason)
    return True


def _replace(draft: Draft, first: Entry, last: Entry, by: str, reason: str) -> bool:
    if first.project != last.project:
        org, other = (first, last) if first.project is None else (last, first)
        if org.project is None:
            mark_exception(draft, other, org.id, by, reason)
        return True
    if by == JUDGE and (first.by_hand or (first.status, last.status) == ("active", "candidate")):
        return False
    if (first.status, last.status) == ("active", "candidate"):
        activate(draft, last, by, reason)
    return draft.add(Replace(first.id, last.id, by, reason))
