"""Turns a verdict on two entries into records, whether a person, an agent or a judge gave it.

Functions whose names end in -ing (`merging`, `replacing`) only return records, or None if the verdict is not
permitted. Those that take a draft add the records to it.
"""

from collections.abc import Container

from .. import clock, ids, layout
from ..attributes import ATTRIBUTES, Attributes
from ..clock import Time
from ..ledger.draft import Draft
from ..ledger.entries import CLOSE, LIVE, PAIR, USER_FIELDS, Entry, Question, Wording, wording_of
from ..ledger.fields import reword_record
from ..ledger.fold import State
from ..ledger.records import Answer, Ask, Merge, Move, Record, Replace, Reword, Shadow
from ..matching.text import normalise
from ..ranks import JUDGE, PERSON

UNLIKELY_REPEAT = "an agent says that they are the same, but they have few words in common"

_CLOCK_SKEW_MINUTES = 10
_SCOPE = ("paths", "machine")


def oldest_first(one: Entry, other: Entry) -> tuple[Entry, Entry]:
    return (one, other) if one.stated() <= other.stated() else (other, one)


def is_future(time: Time, now: Time) -> bool:
    return time > now and time > clock.shift(now, minutes=_CLOCK_SKEW_MINUTES)


def awaits_promotion(entry: Entry) -> bool:
    return entry.status == "candidate" and entry.project is None and entry.kind == "rule"


def were_made_together(one: Entry, other: Entry) -> bool:
    return not one.occasions().isdisjoint(other.occasions())


def says_all_of(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether the entry already contains all the detail and steps of a statement that was judged the same."""
    has_the_steps = attributes.steps in entry.attributes.steps
    return has_the_steps and (not _adds_detail(entry, text))


def repeats_corrected_text(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether a statement says no more than the entry did before a person changed its text."""
    from ..matching.words.judge import by_words
    from ..matching.words.merging import adds_detail

    return attributes.steps in entry.attributes.steps and any(
        by_words(earlier, text).judgement.verdict == "same" and not adds_detail(earlier, text)
        for earlier in entry.corrected_from
    )


def is_unlikely_repeat(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether the two statements share few words, and also differ in their steps, a name or a number."""
    from ..matching.words.wording_checks import is_unrelated, missing_literal

    pairs = ((entry.text, text), (text, entry.text))
    has_more = entry.attributes.steps != attributes.steps or any(missing_literal(*pair) for pair in pairs)
    return has_more and all(is_unrelated(*pair) for pair in pairs)


def in_scope(verdict: str, entry: Entry, text: str, other: Attributes) -> str:
    """Adjust a judge's verdict on two texts for their scopes and steps, which the judge does not see."""
    one = entry.attributes
    if verdict == "distinct" or not one.may_apply_with(other):
        return "distinct"
    if one.steps != other.steps and verdict != "update" and normalise(entry.text) != normalise(text):
        # A procedure's text is often just a title, so similar texts with different steps are not a repeat.
        return "distinct"
    if verdict == "same":
        are_alike = one.steps in other.steps or other.steps in one.steps
        return "same" if are_alike else "unsure"
    has_one_scope = one.covers(other) and other.covers(one)
    # If the scopes or the steps differ, ask instead of replacing.
    return verdict if has_one_scope and one.steps == other.steps else "unsure"


def asking(one: Entry, other: Entry, reason: str, question_type: str = PAIR) -> Ask:
    """The question on a pair, oldest first. The fold ignores it if it was ever asked or answered."""
    first, last = oldest_first(one, other)
    return Ask(ids.pair_id(first.id, last.id), question_type, (first.id, last.id), reason)


def activating(entry: Entry, by: str, reason: str) -> Move:
    """The record that makes a candidate active, by moving it to the file for its kind."""
    file = layout.file_for(entry.project, entry.kind)
    return Move(entry.id, file, entry.kind, promoted=awaits_promotion(entry), by=by, reason=reason)


def rewording(
    entry: Entry,
    attributes: Attributes,
    by: str,
    reason: str,
    *,
    why: str = "",
    persons: Container[str] = (),
) -> Reword:
    """The record that changes an entry's attributes, and keeps its text. It gets `why` if it has none.

    The `persons` fields get a person's rank, whether or not they change.
    """
    raw, why = "", entry.why or why
    if entry.raw and (entry.by_hand or (why, attributes) == (entry.why, entry.attributes)):
        from ..curated.entry_blocks import markdown_after_edit

        raw = markdown_after_edit(entry, entry.text, why, attributes)
    wanted = Wording(entry.text, why, attributes, raw, entry.by_hand)
    return reword_record(entry, wanted, by, reason, confirmed=persons, persons=persons)


def enriching(
    entry: Entry,
    text: str,
    why: str,
    attributes: Attributes,
    by: str = JUDGE,
    *,
    persons: Container[str] = (),
) -> list[Record]:
    """The records that give `entry` these attributes, `text` if it adds detail, and `why` if it has none.

    `persons` names the fields whose new values are a person's.
    """
    if entry.status not in LIVE or (entry.by_hand and by != PERSON):
        return []
    reason = "a later wording says more"
    if not entry.by_hand and _may_set(entry, "text", by) and _adds_detail(entry, text):
        wanted = Wording(text, entry.why or why, attributes._replace(by_model=False))
        return [reword_record(entry, wanted, by, reason, persons=persons)]
    changed = Wording(entry.text, entry.why or why, attributes).differences(wording_of(entry))
    persons = [name for name in changed if name in persons and name in USER_FIELDS]
    record = rewording(entry, attributes, by, reason, why=why, persons=persons)
    return [record] if record.sets else []


def can_take(entry: Entry, text: str, attributes: Attributes, by: str) -> bool:
    """Whether `entry` has all the detail of a statement that was judged the same, or `by` may add it."""
    if entry.by_hand or not _may_set(entry, "text", by):
        return says_all_of(entry, text, attributes)
    return attributes.steps in entry.attributes.steps or _may_set(entry, "steps", by)


def can_cover(entry: Entry, attributes: Attributes, by: str) -> bool:
    """Whether `entry` covers the scope of a statement that was judged the same, or `by` may widen it."""
    if entry.attributes.covers(attributes):
        return True
    # A statement that names no scope does not contradict the scope that a person has since given the entry.
    if not (attributes.paths or attributes.machine) and PERSON in map(entry.set_by.get, _SCOPE):
        return True
    return not entry.by_hand and all(_may_set(entry, name, by) for name in _SCOPE)


def inheriting(old: Entry, new: Entry, by: str, *, has_its_text: bool = False) -> list[Record] | None:
    """The records that give `new` what a person set in `old`, which it replaces or absorbs.

    Returns None if some of it would be lost, unless a person decided that or stated the `new` entry.
    """
    is_persons_choice = by == PERSON or new.rank == PERSON
    gains_an_end = new.attributes.until and not old.attributes.until
    if gains_an_end and old.is_persons("until") and not is_persons_choice:
        return None
    values, kept = wording_of(new).fields(), {}
    for name, value in old.persons_fields().items():
        attribute = ATTRIBUTES.get(name)
        may_inherit = old.project == new.project and (by == PERSON or not new.is_persons(name))
        if name in _SCOPE and may_inherit and not (values[name] or is_persons_choice):
            kept[name] = value
        elif attribute and attribute.is_inherited and may_inherit:
            kept[name] = attribute.merge(values[name], value)
        elif values[name] == value or (name == "text" and has_its_text):
            kept[name] = values[name]
        elif not is_persons_choice:
            return None
    attributes = wording_of(new).with_fields(kept).attributes
    persons = [name for name in kept if kept[name] != values[name] or not new.is_persons(name)]
    reason = "a person set it in the entry that this one takes over from"
    return [rewording(new, attributes, by, reason, persons=persons)] if persons else []


def keeping_open(entry: Entry, reason: str) -> list[Record]:
    """The records that ask a person whether their entry has ended. They remove an agent's end date."""
    records: list[Record] = []
    if entry.has_agents_end_date:
        # Only a person's rank can change a hand-written line.
        by = PERSON if entry.by_hand else JUDGE
        records.append(rewording(entry, entry.attributes._replace(until=""), by, reason))
    key = ids.derive(CLOSE, entry.id, entry.digest, reason)
    return [*records, Ask(key, CLOSE, (entry.id,), reason)]


def excepting(entry: Entry, org_entry_id: str, by: str, reason: str) -> list[Record]:
    """The records that mark an entry as an exception to an org entry. An empty id removes the mark."""
    if entry.attributes.exception_to == org_entry_id:
        return []
    return [rewording(entry, entry.attributes._replace(exception_to=org_entry_id), by, reason)]


def merging(state: State, first: Entry, last: Entry, by: str, reason: str) -> list[Record] | None:
    def claim_to_stay(entry: Entry) -> tuple[bool, ...]:
        is_personal = (entry.by_hand, entry.rank == PERSON, bool(entry.persons_fields()))
        return entry.status == "active", entry.project is None, *is_personal

    winner, loser = (last, first) if claim_to_stay(last) > claim_to_stay(first) else (first, last)
    if winner.project not in (None, loser.project):
        return []  # Each project keeps its own entry. Promotion counts them as one.
    # Never copy a project's wording into an org entry here, since the project may be private.
    takes_words = winner.project == loser.project and can_take(winner, loser.text, loser.attributes, by)
    if by == JUDGE and not (takes_words or says_all_of(winner, loser.text, loser.attributes)):
        return None
    if by != PERSON and winner.rank != PERSON and not can_cover(winner, loser.attributes, by):
        return None
    inherited = inheriting(loser, winner, by, has_its_text=True)
    if inherited is None or not _may_retire(state, loser, winner, by):
        return None
    records: list[Record] = [Merge(loser.id, winner.id, by, reason)]
    if winner.project == loser.project and not winner.by_hand:
        attributes, persons = winner.attributes.joined(loser.attributes), loser.persons_fields()
        records += enriching(winner, loser.text, loser.why, attributes, by, persons=persons)
    records += inherited
    records += as_rule(winner, loser.kind)
    doubts = (question for question in state.doubts_about(loser) if winner not in question.entries)
    return [*records, *(carrying_over(question, loser, winner) for question in doubts)]


def carrying_over(question: Question, loser: Entry, winner: Entry) -> Ask:
    """A copy of `question` that asks about `winner` in place of `loser`."""
    other = next(entry for entry in question.entries if entry is not loser)
    return asking(winner, other, question.reason)._replace(for_a_person=question.for_a_person)


def as_rule(entry: Entry, stated_as: str) -> list[Record]:
    """The records that turn a project's fact into a rule, if `stated_as` is "rule"."""
    if (entry.kind, stated_as, entry.status) != ("fact", "rule", "active") or not entry.project:
        return []
    return [Move(entry.id, layout.file_for(entry.project, "rule"), "rule", reason="stated as a rule")]


def replacing(state: State, old: Entry, new: Entry, by: str, reason: str) -> list[Record] | None:
    if old.project != new.project:
        org, other = (old, new) if old.project is None else (new, old)
        return excepting(other, org.id, by, reason) if org.project is None else []
    takes_over = (old.status, new.status) == ("active", "candidate")
    inherited = inheriting(old, new, by)
    if (takes_over and by == JUDGE) or inherited is None or not _may_retire(state, old, new, by):
        return None
    if by != PERSON and old.attributes.branch != new.attributes.branch:
        if new.attributes.branch and not old.attributes.branch:
            return _shadowing(old, new, by, reason)
        if by == JUDGE:
            # The entries are from different branches and may both be true, so retire neither.
            return [] if new.attributes.branch else _shadowing(new, old, by, reason)
    activated = [activating(new, by, reason)] if takes_over else []
    return [*activated, Replace(old.id, new.id, by, reason), *inherited]


def outdating(state: State, one: Entry, other: Entry, reason: str, now: Time) -> list[Record]:
    """The records that replace the earlier entry with the later, or a question if a judge may not do so."""
    first, last = oldest_first(one, other)
    if is_future(last.stated(), now):
        return [asking(first, last, f"{reason}, but the later one is dated in the future")]
    if first.by_hand or last.by_hand:
        return [asking(first, last, f"{reason}, but one was written by hand")]
    records = replacing(state, first, last, JUDGE, reason)
    return [asking(first, last, reason)] if records is None else records


def _shadowing(entry: Entry, on_branch: Entry, by: str, reason: str) -> list[Record]:
    is_known = any(shadow.winner == on_branch.id for shadow in entry.shadows)
    return [] if is_known else [Shadow(entry.id, on_branch.id, by, reason)]


def _adds_detail(entry: Entry, text: str) -> bool:
    if text == entry.text:
        return False
    from ..matching.words.merging import adds_detail

    return adds_detail(entry.text, text)


def _may_set(entry: Entry, name: str, by: str) -> bool:
    return by == PERSON or not entry.is_persons(name)


def _may_retire(state: State, entry: Entry, winner: Entry, by: str) -> bool:
    if by == JUDGE and state.verdict_on(entry, winner) == "distinct":
        return False
    # A judge, but not an agent, may retire what a person recorded in favour of a later statement of theirs.
    is_their_own_update = by == JUDGE and not entry.by_hand and winner.rank == PERSON
    return by == PERSON or entry.rank != PERSON or is_their_own_update


def ask(draft: Draft, one: Entry, other: Entry, reason: str, question_type: str = PAIR) -> bool:
    return draft.add(asking(one, other, reason, question_type))


def activate(draft: Draft, entry: Entry, by: str, reason: str) -> None:
    draft.add(activating(entry, by, reason))


def decide(draft: Draft, first: Entry, last: Entry, verdict: str, by: str, reason: str) -> bool:
    """Apply a verdict, if it may be applied. `update` means that the last entry replaces the first."""
    if first is last or first.status not in LIVE or last.status not in LIVE:
        return False
    if verdict not in ("same", "update"):
        return True
    records = (merging if verdict == "same" else replacing)(draft.state, first, last, by, reason)
    return records is not None and (draft.add_all(records) or not records)


def answer_pair(draft: Draft, first: Entry, last: Entry, verdict: str, by: str, reason: str) -> bool:
    """Apply a verdict and record it as the answer on that pair, so that the pair is not asked again."""
    was_held_back = last.status == "candidate" and not awaits_promotion(last)
    if not decide(draft, first, last, verdict, by, reason):
        return False
    if was_held_back and last.status == "candidate" and verdict == "distinct":
        activate(draft, last, by, reason)
    draft.add(Answer(ids.pair_id(first.id, last.id), verdict, by))
    return True
