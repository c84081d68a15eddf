"""Answers questions of the review, with the rank of whoever made the decision."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import NamedTuple

from ..memory import ids
from ..memory.errors import ConflictError, InputError
from ..memory.events.caller import Caller
from ..memory.events.event import TRANSCRIPT, Event, check_kind
from ..memory.events.waiting import latest_relations, read_relations
from ..memory.home import Home
from ..memory.index.forecast_builder import WordTier
from ..memory.layout import Layer, archive_file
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
    PAIR,
    PROMOTION,
    RETIRE,
    REVIVE,
    Entry,
    Question,
)
from ..memory.ledger.fold import State
from ..memory.ledger.records import Answer, Ask, Forget, Move, Skip
from ..memory.matching.tiers import Tiers
from ..memory.policy import verdicts
from ..memory.policy.batch import Batch
from ..memory.policy.match import Matcher
from ..memory.policy.settle import file_batch
from ..memory.ranks import PERSON
from ..memory.remedies import DREAM, REVIEW, Hint
from ..memory.secrets import mask
from ..memory.statement import noise_reason, one_line, require_own_words, require_statement, within_limit
from ..memory.wording import shorten
from .change import Change, changing
from .correct import raise_to_org, reword, take_back
from .correct.outcome import Corrected, begin, conclude
from .dream.questions import offer_guards
from .dream.steps import settle
from .plan.neighbours import Neighbours
from .plan.promote import Promoter, touched_by
from .plan.topics import assign_topics
from .review import (
    Asked,
    as_asked,
    candidates,
    early_questions,
    places_for,
    proposed_guard,
    recorded_questions,
)
from .undo.inverse import redo_acceptance, redo_answer

ALL = "all"
"""In place of ids, every candidate that came from a prompt."""
FILING = "filing"
"""The command of the run that files pending events, so that a question about them can be answered."""
_HAS_CHANGED = "an entry of this question has changed since it was shown, so nothing was changed"
_REASON = "answered in the review"
_SEE_THE_REVIEW = Hint(REVIEW, " lists the open ones")


class Correction(NamedTuple):
    """What a person changed a candidate to before accepting it."""

    text: str
    kind: str
    project: Layer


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


def accept_corrected(home: Home, candidate: str, correction: Correction, *, expected: str = "") -> Corrected:
    """Accept a candidate as a person has corrected it, as one run. Its first wording is never synced."""
    text = require_statement(one_line(mask(require_own_words(within_limit(correction.text)))))
    if reason := noise_reason(text):
        raise InputError(f"this cannot be remembered: {reason}")
    correction = correction._replace(text=text, kind=check_kind(correction.kind))
    return _settle(home, [candidate], "accept", None, PERSON, expected, correction)


def _settle(
    home: Home,
    keys: list[str],
    choice: str,
    caller: Caller | None,
    by: str,
    expected: str,
    correction: Correction | None = None,
) -> Corrected:
    with changing(home) as change, closing(Tiers(home, download=False)) as tiers:
        waiting, state = {asked.id: asked for asked in recorded_questions(change)}, change.state
        if keys == [ALL]:
            chosen = _all_candidates(waiting.values(), caller)
        else:
            early = [] if waiting.keys() >= set(keys) else early_questions(change)
            known = {asked.id: asked for asked in early} | waiting
            chosen = [_find(state, known, key) for key in dict.fromkeys(keys or [""])]
        for asked in chosen:
            _check(asked, choice, by, expected)
            if correction and not (asked.is_editable and correction.project in places_for(change, asked)):
                raise InputError("this cannot be kept in that way, so nothing was changed")
            # Answering it again after an undo repeats the whole run, which must then have no other answer.
            if asked.type == PROMOTION and len(chosen) > 1:
                raise InputError(f"question {asked.id} must be answered alone, so nothing was changed")
        if early := [one for one in chosen if one.type == PAIR and one.id not in state.questions]:
            _record_early(change, tiers, early, caller)
            chosen = [as_asked(state, state.questions[one.id]) if one in early else one for one in chosen]
        draft = begin(change, "answer", caller)
        _settle_candidates(change, draft, tiers, {asked.id for asked in chosen}, choice, correction)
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


def _record_early(change: Change, tiers: Tiers, early: list[Asked], caller: Caller | None) -> None:
    """File the pending events that these questions are about, and ask the questions.

    This is a run of its own, so that undoing the answer reopens the question and keeps what was recorded.
    """
    home, state, draft = change.home, change.state, begin(change, FILING, caller)
    relations = latest_relations(read_relations(home))
    pending = Batch(
        home, state, [one for one in change.scan().events if not one.is_from_transcript], relations
    )
    batch = Batch(
        home, state, pending.needed_for(view.id for one in early for view in one.entries), relations
    )
    # Judge as the forecast did, or a local model could settle the pair before the answer does.
    file_batch(draft, batch, Matcher(state, WordTier(), state.entries.values()), change.private)
    assign_topics(change, draft, Neighbours(state, tiers), batch.events)
    for asked in early:
        pair = tuple(entry.id for view in asked.entries if (entry := state.find(view.id)))
        if len(set(pair)) < len(asked.entries):
            raise ConflictError(_HAS_CHANGED, Hint("run ", DREAM, " first"))
        draft.add(Ask(asked.id, PAIR, pair))
    conclude(change, draft)
    change.rescan()


def _all_candidates(waiting: Iterable[Asked], caller: Caller | None) -> list[Asked]:
    """The candidates from prompts: those of the project that the caller names, or else of every project."""
    project = caller.project if caller and caller.names_project else None
    return [one for one in waiting if one.quote and (project is None or one.entries[0].project == project)]


def _corrected(event: Event, correction: Correction) -> Event:
    by_model = event.attributes.by_model and correction.text == event.text
    return event._replace(**correction._asdict(), attributes=event.attributes._replace(by_model=by_model))


def _settle_candidates(
    change: Change, draft: Draft, tiers: Tiers, keys: set[str], choice: str, correction: Correction | None
) -> None:
    events = [event for key, (event, _) in candidates(change).items() if key in keys]
    events = [_corrected(event, correction) for event in events] if correction else events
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
        raise ConflictError(_HAS_CHANGED, "read the question again")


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
