"""Applies a `relate` verdict on an event that a dream has already processed, overriding the judge."""

from .. import ids
from ..events.event import Event
from ..events.waiting import Relation, find_events
from ..home import Home
from ..ledger.draft import Draft
from ..ledger.entries import LIVE, PAIR, Entry, wording_of
from ..ledger.fields import reword_record
from ..ledger.records import Add, Ask, Move, Retract, Reword
from ..ranks import AGENT, JUDGE, PERSON
from .combinations import release
from .settle import add_evidence, new_entry
from .verdicts import UNLIKELY_REPEAT, answer_pair, ask, is_unlikely_repeat

_REASON = "the recording agent said so"


def apply_relation(home: Home, draft: Draft, relation: Relation) -> None:
    state = draft.state
    own, other = state.find(relation.event), state.find(relation.target)
    if own is None or other is None:
        return
    if relation.verdict == "distinct" and relation.by != PERSON and _awaits_a_person(draft, own, other):
        return
    earlier = state.answers.get(ids.pair_id(own.id, other.id))
    if earlier and (earlier.by == PERSON or earlier.answer == relation.verdict):
        return
    if own is other and relation.verdict != "same":
        events = find_events(home, {relation.event})
        if not events or len(own.evidence) < 2:
            return
        own = split_off(draft, own, events[0])
    if relation.verdict == "update":
        release(draft, other)
    for loser, winner in ((own, other), (other, own)):
        is_as_said = (loser.status, relation.verdict) == ("merged", "same") or (
            loser is other and (loser.status, relation.verdict) == ("replaced", "update")
        )
        if loser.winner == winner.id and not is_as_said and loser.retired_by == JUDGE:
            draft.add(Move(loser.id, loser.file, loser.kind, loser.section, by=AGENT, reason=_REASON))
    first, last = state.holder(other), state.holder(own)
    is_agents_repeat = relation.verdict == "same" and relation.by != PERSON and first is not last
    is_asked = ids.pair_id(first.id, last.id) in state.questions
    if is_agents_repeat and not is_asked and is_unlikely_repeat(first, last.text, last.attributes):
        ask(draft, first, last, UNLIKELY_REPEAT)
        return
    is_applied = answer_pair(draft, first, last, relation.verdict, relation.by, _REASON)
    if not is_applied and first is not last and first.status in LIVE and last.status in LIVE:
        reason = f'an agent says "{relation.verdict}" of a person\'s entry'
        draft.add(Ask(ids.pair_id(first.id, last.id), PAIR, (first.id, last.id), reason))


def split_off(draft: Draft, entry: Entry, event: Event) -> Entry:
    """Make a new entry from an event that had been taken as evidence for `entry`."""
    draft.add(Retract(entry.id, event.id))
    own = new_entry(draft, event)
    add_evidence(draft, own, event)
    _restore_wording(draft, entry, event)
    return own


def _restore_wording(draft: Draft, entry: Entry, event: Event) -> None:
    """Restore the entry's previous wording, if the event had reworded it."""
    wordings = [step.record for step in entry.history if isinstance(step.record, Add | Reword)]
    if len(wordings) > 1 and not entry.by_hand and (entry.text == event.text or "" != entry.why == event.why):
        old, changed = wording_of(wordings[-2]), wording_of(wordings[-1])
        restored = {name: old.fields()[name] for name in old.differences(changed) if name != "exception_to"}
        wanted = wording_of(entry).with_fields(restored)._replace(raw="")
        draft.add(reword_record(entry, wanted, JUDGE, "the event that reworded it was split off"))


def _awaits_a_person(draft: Draft, one: Entry, other: Entry) -> bool:
    question = draft.state.questions.get(ids.pair_id(one.id, other.id))
    return question is not None and question.needs_a_person
