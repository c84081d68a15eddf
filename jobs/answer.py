"""Answers questions of the review, with the rank of whoever made the decision."""

from collections.abc import Iterable, Mapping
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
    GUARD,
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
from ..memory.ledger.fold import State
from ..memory.ledger.records import Answer, Forget, Move, Skip
from ..memory.matching.tiers import Tiers
from ..memory.policy import verdicts
from ..memory.policy.batch import Batch
from ..memory.ranks import PERSON
from ..memory.remedies import REVIEW, Hint
from ..memory.wording import shorten
from .change import Change, changing
from .correct import raise_to_org, reword, take_back
from .correct.outcome import Corrected, begin, conclude
from .dream.questions import offer_guards
from .dream.steps import settle
from .plan.promote import Promoter, touched_by
from .record import answer_before_dream
from .review import Asked, as_asked, candidates, proposed_guard, recorded_questions
from .undo.inverse import redo_acceptance, redo_answer

ALL = "all"
"""In place of ids, every candidate that came from a prompt."""
_REASON = "answered in the review"
_SEE_THE_REVIEW = Hint(REVIEW, " lists the open ones")


def answer(
    home: Home, question_ids: str, choice: str, *, caller: Caller | None = None, expected: str = ""
) -> Corrected:
    """Give one answer to each of the questions, with the caller's rank, as one run.

    `question_ids` is ids separated by spaces, or `ALL`. Raises if any cannot take the answer, or if
    `expected` is given and a question's version differs.
    """
    return _settle(home, question_ids.split(), choice, caller, caller.rank if caller else PERSON, expected)


def decide(
    home: Home, question_ids: str, choice: str, *, caller: Caller | None = None, expected: str = ""
) -> Corrected:
    """Answer with a person's rank. An agent may use this only to pass on its user's decision."""
    return _settle(home, question_ids.split(), choice, caller, PERSON, expected)


def _settle(
    home: Home, keys: list[str], choice: str, caller: Caller | None, by: str, expected: str
) -> Corrected:
    with changing(home) as change, closing(Tiers(home, download=False)) as tiers:
        waiting = {asked.id: asked for asked in recorded_questions(change)}
        draft, state = begin(change, "answer", caller), change.state
        if keys == [ALL]:
            chosen = _all_candidates(waiting.values(), caller)
        elif len(keys) == 1 and not (keys[0] in waiting or _lapsed(state, keys[0])):
            # Readers see a forecast's doubts before any dream records them, so try the id as one of those.
            if not answer_before_dream(home, (caller or in_person(home))._replace(rank=by), keys[0], choice):
                raise _no_question(keys[0])
            return conclude(change, draft, message=f"Noted: {choice}. The next dream applies it.")
        else:
            chosen = [_find(state, waiting, key) for key in dict.fromkeys(keys or [""])]
        for asked in chosen:
            _check(asked, choice, by, expected)
            # Answering it again after an undo repeats the whole run, which must then have no other answer.
            if asked.type == PROMOTION and len(chosen) > 1:
                raise InputError(f"question {asked.id} must be answered alone, so nothing was changed")
        _settle_candidates(change, draft, tiers, {asked.id for asked in chosen}, choice)
        for asked in chosen:
            given = state.answers.get(asked.id)
            if asked.type == PROMOTION and by == PERSON:
                redo_answer(change, draft, asked.id, choice)
                if state.answers.get(asked.id) != given:
                    return conclude(change, draft)
            # An earlier answer in this run may have settled it.
            if asked.type != TRANSCRIPT and state.questions[asked.id].still_matters():
                _apply(draft, state.questions[asked.id], choice, by)
        same = (view.id for asked in chosen for view in asked.entries if choice == "same")
        Promoter(draft, tiers, change.settings, change.private).promote([*touched_by([draft.run]), *same])
        # Offer only what takes one answer, or accepting many candidates would refill the review.
        recurring = (asked for asked in chosen if asked.support.conversations > 1)
        offer_guards(draft, {asked.id for asked in recurring if proposed_guard(asked.entries[0].text)})
        return conclude(change, draft)


def _all_candidates(waiting: Iterable[Asked], caller: Caller | None) -> list[Asked]:
    """The candidates from prompts: those of the project that the caller names, or else of every project."""
    project = caller.project if caller and caller.names_project else None
    return [one for one in waiting if one.quote and (project is None or one.entries[0].project == project)]


def _settle_candidates(change: Change, draft: Draft, tiers: Tiers, keys: set[str], choice: str) -> None:
    events = [event for key, (event, _) in candidates(change).items() if key in keys]
    if choice == "reject":
        for event in events:
            draft.add(Skip(event.id, "rejected in the review"))
            draft.absorbed[event.id] = (event.text, "")
        return
    # An imported line keeps an import's rank, and so would not revive the entry that an undo forgot.
    redo_acceptance(change, draft, {event.id for event in events if event.is_held_import})
    waiting = sorted((one for one in events if one.id not in draft.state.consumed), key=lambda one: one.order)
    accepted = [one if one.is_held_import else one._replace(rank=PERSON) for one in waiting]
    settle(change, draft, tiers, Batch(change.home, change.state, accepted))


def _find(state: State, waiting: Mapping[str, Asked], key: str) -> Asked:
    if asked := waiting.get(key) or _lapsed(state, key):
        return asked
    raise _no_question(key)


def _lapsed(state: State, key: str) -> Asked | None:
    """A question that expired can still be answered. Raises if it is settled in any other way."""
    question, given = state.questions.get(key), state.answers.get(key)
    if question and given and given.answer == LAPSED and question.still_matters():
        return as_asked(state, question)
    if question or key in state.consumed:
        how = f', with "{given.answer}"' if given else ""
        raise InputError(f"question {key} is already settled{how}", _SEE_THE_REVIEW)
    return None


def _no_question(key: str) -> InputError:
    return InputError(f'there is no question "{shorten(key, 40)}"', _SEE_THE_REVIEW)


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
    elif question.type in (LOSS, DROPPED, JUNK, CLOSE, EVERYWHERE, GUARD):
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
    elif question_type == GUARD:
        guarded = entry.attributes._replace(guards=(proposed_guard(entry.text),))
        reword(draft, entry, entry.text, entry.why, guarded, by_hand=entry.by_hand, reason=_REASON)
