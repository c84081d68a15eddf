"""The dream's steps for the review: asks about proposals, settles doubts, and expires old questions."""

from collections.abc import Container
from itertools import dropwhile

from ...memory import clock, ids
from ...memory.events.waiting import find_events
from ...memory.home import Home
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import EVERYWHERE, GUARD, LAPSED, PAIR, PROMOTION, Question
from ...memory.ledger.records import Add, Answer, Ask, Run, Skip
from ...memory.policy.verdicts import answer_pair, is_future, were_made_together
from ...memory.ranks import JUDGE, PERSON
from ...memory.shown import read_shown
from ..change import Change
from ..plan.promote import is_vetoed

CANDIDATE_LAPSED = "nobody accepted it; `dreamfold bring-back` returns it to the review"


def ask_about_proposals(draft: Draft) -> None:
    """Ask a person to approve each entry that was proposed for every project."""
    state = draft.state
    for entry in state.entries.values():
        if entry.project is None:
            is_proposed = state.proposed_in(entry) is not None and not is_vetoed(entry)
        else:
            is_proposed = entry.status == "active" and any(item.proposed_in for item in entry.evidence)
        if is_proposed and not state.doubts_about(entry):
            draft.add(
                Ask(ids.derive(EVERYWHERE, entry.id), EVERYWHERE, (entry.id,), "recorded for every project")
            )


def offer_guards(draft: Draft, recurring: Container[str] = ()) -> None:
    """Offer once to guard each rule that a person has stated in several sessions.

    `recurring` are the ids of accepted candidates that each stand for several conversations.
    """
    for entry in draft.state.entries.values():
        if not entry.may_need_a_guard:
            continue
        said = [item for item in entry.backing() if item.by == PERSON or item.quoted]
        first = entry.history[0].record
        is_written = isinstance(first, Add) and first.by_hand and not first.promoted
        times = len({item.session for item in said}) + is_written
        was_offered = any(asked.type == GUARD for one in entry.family() for asked in one.questions)
        if (times > 1 or any(item.event in recurring for item in said)) and not was_offered:
            draft.add(Ask(ids.derive(GUARD, entry.id), GUARD, (entry.id,)))


def settle_by_the_code(home: Home, draft: Draft) -> None:
    """Answer a doubt with `update` if the code has the new entry's anchors and no longer the old one's."""
    doubts: dict[str, list[Question]] = {}
    for question in draft.state.open_questions():
        if question.type != PAIR or question.needs_a_person:
            continue
        old, new = question.entries
        if were_made_together(old, new) or is_future(new.stated(), draft.run.at):
            continue
        if old.project and old.project == new.project:
            doubts.setdefault(old.project, []).append(question)
    for project, questions in doubts.items():
        from ...memory.anchors.checking import confirmed_pairs

        pairs = [(question.entries[0].text, question.entries[1].text) for question in questions]
        reasons = confirmed_pairs(home, project, pairs)
        for question, pair in zip(questions, pairs, strict=True):
            if pair in reasons and draft.state.is_open(question):
                old, new = question.entries
                answer_pair(draft, old, new, "update", JUDGE, reasons[pair])


def let_lapse(change: Change, draft: Draft) -> None:
    """Close what is unanswered `question_days` after it was shown. Both entries of a doubt stay active."""
    cutoff = clock.shift(draft.run.at, days=-change.settings.question_days)
    overdue = {key for key, at in read_shown(change.home.local).first.items() if at < cutoff}
    for question in draft.state.open_questions():
        if question.id in overdue and _can_lapse(question):
            draft.add(Answer(question.id, LAPSED, JUDGE))
    # A brief never asks about a code review's finding, so its time runs from when it was recorded.
    overdue |= {one.id for one in change.scan().events if one.is_review_finding and one.at < cutoff}
    for event in change.scan().events:
        if event.id in overdue and event.is_from_transcript and draft.add(Skip(event.id, CANDIDATE_LAPSED)):
            draft.absorbed[event.id] = (event.text, "")


def reopen_lapsed_early(change: Change, draft: Draft) -> None:
    """Reopen the questions and candidates that a dream closed too soon, because its clock was ahead."""
    tomorrow, state = clock.shift(change.now, days=1), draft.state

    def is_ahead(run: Run) -> bool:
        return run.command == "dream" and run.at > tomorrow

    closed_ahead: dict[str, bool] = {}
    for run in dropwhile(lambda run: not is_ahead(run), change.runs):
        for record in run.records:
            if isinstance(record, Answer | Skip):
                closed_ahead[record.id if isinstance(record, Answer) else record.event] = is_ahead(run)
    closed = [key for key, was_ahead in closed_ahead.items() if was_ahead]
    asked_since = clock.shift(change.now, days=-change.settings.question_days)
    for question in filter(None, map(state.questions.get, closed)):
        given = state.answers.get(question.id)
        if given and given.answer == LAPSED and question.at >= asked_since:
            draft.add(Answer(question.id, by=JUDGE))
    if skipped := {key for key in closed if state.consumed.get(key) == ""}:
        from ..undo.inverse import reopen

        candidates = (event for event in find_events(change.home, skipped) if event.is_from_transcript)
        reopen(change, draft, {one.id for one in candidates if (one.recorded or one.at) >= asked_since})


def _can_lapse(question: Question) -> bool:
    """False if the question needs a person's decision, or if closing it would leave an entry inactive."""
    if question.type == GUARD:
        return True
    if question.type not in (PAIR, PROMOTION) or question.needs_a_person:
        return False
    return question.type == PROMOTION or all(entry.status == "active" for entry in question.entries)
