"""Settles one question of the review."""

from contextlib import closing

from ..memory import ids, layout
from ..memory.errors import InputError
from ..memory.events.event import TRANSCRIPT
from ..memory.home import Home
from ..memory.ledger.draft import Draft
from ..memory.ledger.entries import IN_A_FILE, LOSS, RETIRE, REVIVE, Question
from ..memory.ledger.records import Answer, Forget, Skip
from ..memory.matching.tiers import Tiers
from ..memory.policy.collect import Batch
from ..memory.policy.verdicts import activate, answer_pair, decide
from ..memory.ranks import PERSON
from .change import Change, changing
from .correct import Corrected, conclude
from .dream.night import settle
from .plan.promote import Promoter, touched_by
from .review import Asked, open_questions

_REASON = "answered in the review"


def answer(home: Home, question_id: str, choice: str, *, by: str = PERSON) -> Corrected:
    with changing(home) as change, closing(Tiers(home, download=False)) as tiers:
        asked, draft = _find(change, question_id.strip(), choice), change.draft("answer")
        if asked.type != TRANSCRIPT:
            _apply(draft, change.state.questions[asked.id], choice, by)
        elif choice == "accept":
            events = [event for event in change.scan().events if event.id == asked.id]
            settle(change, draft, tiers, Batch(home, change.state, events))
        else:
            draft.add(Skip(asked.id, "rejected in the review"))
        touched = [*touched_by([draft.run]), *(view.id for view in asked.entries if choice == "same")]
        Promoter(draft, tiers, change.settings, change.private).promote(touched)
        return conclude(change, draft)


def _find(change: Change, question_id: str, choice: str) -> Asked:
    asked = next((one for one in open_questions(change) if one.id == question_id), None)
    if asked is None:
        is_known = question_id in change.state.questions
        message = (
            f"question {question_id} is already settled"
            if is_known
            else f'there is no question "{question_id}"'
        )
        raise InputError(message, "`dreamfold review` lists the open ones")
    if choice not in asked.answers:
        raise InputError(f'"{choice}" does not answer this question', f"answer {' or '.join(asked.answers)}")
    return asked


def _apply(draft: Draft, question: Question, choice: str, by: str) -> None:
    first, last = question.entries[0], question.entries[-1]
    if question.type == LOSS:
        for entry in question.entries if choice == "accept" else ():
            if entry.status in IN_A_FILE:
                draft.add(Forget(entry.id, entry.digest, "deleted by hand"))
    elif question.type == RETIRE:
        for old, new in question.pairs():
            if choice == "accept":
                decide(draft, old, draft.state.successor(new), "update", by, _REASON)
            else:
                draft.add(Answer(ids.pair_id(old.id, new.id), "distinct", by))
    elif question.type == REVIVE and choice == "reject":
        draft.add(Forget(last.id, last.digest, "rejected in the review"))
    elif question.type == REVIVE:
        if last.project or last.kind != "rule" or layout.status_of(first.file) == "active":
            activate(draft, last, by, _REASON)
    else:
        answer_pair(draft, first, last, choice, by, _REASON)
    draft.add(Answer(question.id, choice, by))
