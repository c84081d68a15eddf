"""Answers one question of the review, with the rank of whoever made the decision."""

from contextlib import closing

from ..memory import ids
from ..memory.errors import ConflictError, InputError
from ..memory.events.caller import Caller, in_person
from ..memory.events.event import TRANSCRIPT
from ..memory.home import Home
from ..memory.layout import archive_file
from ..memory.ledger.draft import Draft
from ..memory.ledger.entries import (
    BRANCH,
    CLOSE,
    CONFIRM,
    DROPPED,
    EVERYWHERE,
    IN_A_FILE,
    JUNK,
    LAPSED,
    LIVE,
    LOSS,
    PROMOTION,
    RETIRE,
    REVIVE,
    Entry,
    Question,
)
from ..memory.ledger.records import Answer, Forget, Move, Skip
from ..memory.matching.tiers import Tiers
from ..memory.policy import verdicts
from ..memory.policy.batch import Batch
from ..memory.ranks import PERSON
from ..memory.remedies import REVIEW, Hint
from .change import Change, changing
from .correct import raise_to_org, take_back
from .correct.outcome import Corrected, begin, conclude
from .dream.steps import settle
from .plan.promote import Promoter, touched_by
from .record import answer_before_dream
from .review import Asked, as_asked, open_questions
from .undo.inverse import redo_answer

_REASON = "answered in the review"
_SEE_THE_REVIEW = Hint(REVIEW, " lists the open ones")


def answer(
    home: Home, question_id: str, choice: str, *, caller: Caller | None = None, expected: str = ""
) -> Corrected:
    """Answer with the caller's rank. Raises if `expected` is given and the question's version differs."""
    return _settle(home, question_id.strip(), choice, caller, caller.rank if caller else PERSON, expected)


def decide(
    home: Home, question_id: str, choice: str, *, caller: Caller | None = None, expected: str = ""
) -> Corrected:
    """Answer with a person's rank. An agent may use this only to pass on its user's decision."""
    return _settle(home, question_id.strip(), choice, caller, PERSON, expected)


def _settle(
    home: Home, question_id: str, choice: str, caller: Caller | None, by: str, expected: str
) -> Corrected:
    with changing(home) as change, closing(Tiers(home, download=False)) as tiers:
        asked, draft = _find(change, question_id), begin(change, "answer", caller)
        if asked is None:
            # Readers see a forecast's doubts before any dream records them, so try the id as one of those.
            if not answer_before_dream(
                home, (caller or in_person(home))._replace(rank=by), question_id, choice
            ):
                raise InputError(f'there is no question "{question_id}"', _SEE_THE_REVIEW)
            return conclude(change, draft, message=f"Noted: {choice}. The next dream applies it.")
        _check(asked, choice, by, expected)
        answered = set(change.state.answers)
        if by == PERSON and asked.type in (PROMOTION, TRANSCRIPT):
            redo_answer(change, draft, asked.id, choice)
            if asked.id in change.state.consumed or asked.id in change.state.answers.keys() - answered:
                return conclude(change, draft)
        if asked.type != TRANSCRIPT:
            _apply(draft, change.state.questions[asked.id], choice, by)
        elif choice == "accept":
            events = [event for event in change.scan().events if event.id == asked.id]
            settle(change, draft, tiers, Batch(home, change.state, events))
        else:
            draft.add(Skip(asked.id, "rejected in the review"))
            draft.absorbed[asked.id] = (asked.entries[0].text, "")
        touched = [*touched_by([draft.run]), *(view.id for view in asked.entries if choice == "same")]
        Promoter(draft, tiers, change.settings, change.private).promote(touched)
        return conclude(change, draft)


def _find(change: Change, question_id: str) -> Asked | None:
    for asked in open_questions(change):
        if asked.id == question_id:
            return asked
    state = change.state
    question, given = state.questions.get(question_id), state.answers.get(question_id)
    if question and given and given.answer == LAPSED and question.still_matters():
        return as_asked(state, question)
    if question or question_id in state.consumed:
        how = f', with "{given.answer}"' if given else ""
        raise InputError(f"question {question_id} is already settled{how}", _SEE_THE_REVIEW)
    return None


def _check(asked: Asked, choice: str, by: str, expected: str) -> None:
    if choice not in asked.answers:
        raise InputError(f'"{choice}" does not answer this question', f"answer {' or '.join(asked.answers)}")
    if asked.needs_a_person and by != PERSON:
        raise InputError(
            f"question {asked.id} is for a person to decide, so nothing was changed",
            f"ask your user, then run `dreamfold decide {asked.id} {'|'.join(asked.answers)}`",
        )
    if expected and expected != asked.version:
        raise ConflictError(
            "an entry of this question has changed since it was shown, so nothing was changed",
            "read the question again",
        )


def _apply(draft: Draft, question: Question, choice: str, by: str) -> None:
    first, last = question.entries[0], question.entries[-1]
    is_accepted = choice == "accept"
    if question.type == RETIRE:
        for old, new in question.pairs():
            if is_accepted:
                verdicts.decide(draft, old, draft.state.successor(new), "update", by, _REASON)
            else:
                draft.add(Answer(ids.pair_id(old.id, new.id), "distinct", by))
    elif question.type == BRANCH:
        _settle_branch(draft, question, choice, by)
    elif question.type == CONFIRM:
        for item in [item for item in first.evidence if item.quoted and not is_accepted]:
            take_back(draft, first, item.event, "rejected in the review")
    elif question.type == REVIVE and not is_accepted:
        draft.add(Forget(last.id, last.digest, "rejected in the review", by))
    elif question.type == REVIVE:
        verdicts.activate(draft, last, by, _REASON)
    elif question.type in (LOSS, DROPPED, JUNK, CLOSE, EVERYWHERE):
        if is_accepted:
            for entry in question.entries:
                _accept(draft, question.type, entry, by)
    elif not verdicts.answer_pair(draft, first, last, choice, by, _REASON):
        raise InputError(
            f'"{choice}" cannot be applied to these two entries, so nothing was changed',
            'answer "distinct" to keep both, or `dreamfold forget` one of them',
        )
    draft.add(Answer(question.id, choice, by))


def _settle_branch(draft: Draft, question: Question, choice: str, by: str) -> None:
    for entry in question.branch_entries():
        reason = f"the branch {entry.attributes.branch} was {choice}, as {_REASON}"
        if choice == "merged":
            verdicts.clear_branch(draft, entry, by, reason)
        else:
            draft.add(Move(entry.id, archive_file(entry.file), entry.kind, by=by, reason=reason))
    # With an answer for each pair, an undo reopens the pair instead of marking it as distinct.
    for old, new in verdicts.replace_shadowed(draft):
        draft.add(Answer(ids.pair_id(old.id, new.id), "update", by))


def _accept(draft: Draft, question_type: str, entry: Entry, by: str) -> None:
    if question_type == LOSS and entry.status in IN_A_FILE:
        draft.add(Forget(entry.id, entry.digest, "deleted by hand", by))
    elif question_type == DROPPED and entry.status in LIVE:
        draft.add(Forget(entry.id, entry.digest, "its line left the imported file", by))
    elif question_type == JUNK and entry.status in LIVE:
        draft.add(Forget(entry.id, entry.digest, "of no use to a later session", by))
    elif question_type == CLOSE and entry.status in LIVE:
        draft.add(Move(entry.id, archive_file(entry.file), entry.kind, by=by, reason=_REASON))
    elif question_type == EVERYWHERE:
        raise_to_org(draft, entry, _REASON)
