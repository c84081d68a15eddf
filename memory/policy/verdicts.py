"""Turns a verdict on two entries into records, whether a person, an agent or a judge gave it.

Functions whose names end in -ing (`merging`, `replacing`) only return records, or None if the verdict is not
permitted. Those that take a draft add the records to it.
"""

from .. import clock, ids, layout
from ..attributes import Attributes
from ..clock import Time
from ..guards import includes
from ..ledger.draft import Draft
from ..ledger.entries import LIVE, PAIR, Entry, Question
from ..ledger.fold import State
from ..ledger.records import Answer, Ask, Evidence, Merge, Move, Record, Replace, Shadow
from ..matching.text import normalise
from ..ranks import JUDGE, PERSON
from ..statement import condition_of
from .details import (
    can_cover,
    can_take,
    enriching,
    excepting,
    inheriting,
    quote_may_retire,
    rewording,
    says_all_of,
)

UNLIKELY_REPEAT = "an agent says that they are the same, but they have few words in common"

_BOTH_MERGED = "a merged branch changed a value that other work has changed too"
_CLOCK_SKEW_MINUTES = 10


def oldest_first(one: Entry, other: Entry) -> tuple[Entry, Entry]:
    return (one, other) if one.stated() <= other.stated() else (other, one)


def is_future(time: Time, now: Time) -> bool:
    return time > now and time > clock.shift(now, minutes=_CLOCK_SKEW_MINUTES)


def awaits_promotion(entry: Entry) -> bool:
    return entry.status == "candidate" and entry.project is None and entry.kind == "rule"


def were_made_together(one: Entry, other: Entry) -> bool:
    return not one.occasions().isdisjoint(other.occasions())


def is_unlikely_repeat(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether the two statements share few words, and also differ in their steps, a name or a number."""
    from ..matching.words.wording_checks import is_unrelated, missing_literal

    pairs = ((entry.text, text), (text, entry.text))
    has_more = entry.attributes.steps != attributes.steps or any(missing_literal(*pair) for pair in pairs)
    return has_more and all(is_unrelated(*pair) for pair in pairs)


def in_scope(verdict: str, entry: Entry, text: str, other: Attributes) -> str:
    """Adjust a judge's verdict on two texts for their scopes and steps, which the judge does not see."""
    one = entry.attributes
    if (
        verdict == "distinct"
        or not one.may_apply_with(other)
        or condition_of(entry.text) != condition_of(text)
    ):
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


def merging(state: State, first: Entry, last: Entry, by: str, reason: str) -> list[Record] | None:
    def claim_to_stay(entry: Entry) -> tuple[bool, ...]:
        is_personal = (entry.by_hand, entry.rank == PERSON, entry.has_persons_fields)
        return entry.status == "active", entry.project is None, *is_personal

    winner, loser = (last, first) if claim_to_stay(last) > claim_to_stay(first) else (first, last)
    if winner.project not in (None, loser.project):
        return []  # Each project keeps its own entry. Promotion counts them as one.
    if by != PERSON and winner.project == loser.project:
        for one, other in ((winner, loser), (loser, winner)):
            if adds_unmerged_detail(one, other.text, other.attributes):
                return None if one.persons_fields() else shadowing(one, other, by, reason)
    # Never copy a project's wording into an org entry here, since the project may be private.
    takes_words = winner.project == loser.project and can_take(winner, loser.text, loser.attributes, by)
    if by == JUDGE and not (takes_words or says_all_of(winner, loser.text, loser.attributes)):
        return None
    if by != PERSON and winner.author_rank != PERSON and not can_cover(winner, loser.attributes, by):
        return None
    inherited = inheriting(loser, winner, by, is_merge=True)
    if inherited is None or not _may_retire(state, loser, winner, by):
        return None
    if winner.project != loser.project and not includes(winner.attributes.guards, loser.attributes.guards):
        return []  # The project keeps its entry, since the org's lacks its guards.
    records: list[Record] = [Merge(loser.id, winner.id, by, reason)]
    if winner.project == loser.project and not winner.by_hand:
        attributes, persons = winner.attributes.joined(loser.attributes), loser.persons_fields()
        records += enriching(winner, loser.text, loser.why, attributes, by, persons=persons)
    elif winner.project == loser.project and by == PERSON and loser.attributes.guards:
        both = winner.attributes._replace(guards=winner.attributes.joined(loser.attributes).guards)
        records += enriching(winner, winner.text, "", both, by, persons=["guards"])
    records += inherited
    records += as_rule(winner, loser.kind)
    doubts = (question for question in state.doubts_about(loser) if winner not in question.entries)
    return [*records, *(carrying_over(question, loser, winner) for question in doubts)]


def carrying_over(question: Question, loser: Entry, winner: Entry) -> Ask:
    """A copy of `question` that asks about `winner` in place of `loser`."""
    other = next(entry for entry in question.entries if entry is not loser)
    # The old reason may quote `loser`, and a purge of that entry would not find the quotation here.
    reason = f"this was first asked about {loser.id}"
    return asking(winner, other, reason)._replace(for_a_person=question.for_a_person)


def as_rule(entry: Entry, stated_as: str) -> list[Record]:
    """The records that turn a project's fact into a rule, if `stated_as` is "rule"."""
    if (entry.kind, stated_as, entry.status) != ("fact", "rule", "active") or not entry.project:
        return []
    return [Move(entry.id, layout.file_for(entry.project, "rule"), "rule", reason="stated as a rule")]


def replacing(state: State, old: Entry, new: Entry, by: str, reason: str) -> list[Record] | None:
    if old.project != new.project:
        org, other = (old, new) if old.project is None else (new, old)
        if org.project is not None:
            return []
        # An exception overrides the org's entry in one project.
        is_refused = org.is_quoted and PERSON not in (by, other.rank if by == JUDGE else by)
        lifts_guards = org.has_persons_guards and by != PERSON
        return None if is_refused or lifts_guards else excepting(other, org.id, by, reason)
    takes_over = (old.status, new.status) == ("active", "candidate")
    inherited = inheriting(old, new, by)
    if (takes_over and by == JUDGE) or inherited is None or not _may_retire(state, old, new, by):
        return None
    is_across_branches = by != PERSON and old.attributes.branch != new.attributes.branch
    if is_across_branches and (new.attributes.branch or by == JUDGE):
        # Each may be true on its own branch, so retire neither.
        return [*shadowing(old, new, by, reason), *shadowing(new, old, JUDGE, reason)]
    activated = [activating(new, by, reason)] if takes_over else []
    return [*activated, Replace(old.id, new.id, by, reason), *inherited]


def departing(state: State, entry: Entry, org: Entry, reason: str) -> list[Record]:
    """The records that make a project's entry an exception to the org's, or a question if a judge may not."""
    records = replacing(state, org, entry, JUDGE, reason)
    return [asking(org, entry, reason)] if records is None else records


def outdating(state: State, one: Entry, other: Entry, reason: str, now: Time) -> list[Record]:
    """The records that replace the earlier entry with the later, or a question if a judge may not do so."""
    first, last = oldest_first(one, other)
    if is_future(last.stated(), now):
        return [asking(first, last, f"{reason}, but the later one is dated in the future")]
    if first.by_hand or last.by_hand:
        return [asking(first, last, f"{reason}, but one was written by hand")]
    records = replacing(state, first, last, JUDGE, reason)
    return [asking(first, last, reason)] if records is None else records


def adds_unmerged_detail(entry: Entry, text: str, attributes: Attributes) -> bool:
    """Whether a statement that was judged the same comes from another branch, and says more."""
    return attributes.branch not in ("", entry.attributes.branch) and not says_all_of(entry, text, attributes)


def shadowing(entry: Entry, on_branch: Entry, by: str, reason: str) -> list[Record]:
    """The record that outdates `entry` on the other's branch, if it has one."""
    is_known = any(shadow.winner == on_branch.id for shadow in entry.shadows)
    return (
        [Shadow(entry.id, on_branch.id, by, reason)] if on_branch.attributes.branch and not is_known else []
    )


def reverting(state: State, entry: Entry, branch: str, repeat: Evidence) -> list[Record]:
    """The records for an entry that is stated again on a branch where another had outdated it."""
    records: list[Record] = []
    for _, other in state.shadows_on(entry):
        if branch == other.attributes.branch != entry.attributes.branch and repeat.at > other.stated():
            reason = f"the branch {branch} returns to the earlier value"
            # A session that did not record the other value may only be repeating what it was told.
            is_informed = not repeat.echo or repeat.session in other.sessions()
            if is_informed and not other.has_persons_fields:
                records.append(Replace(other.id, entry.id, JUDGE, reason))
            else:
                records.append(asking(other, entry, reason)._replace(entries=(other.id, entry.id)))
    return records


def clear_branch(draft: Draft, entry: Entry, by: str, reason: str) -> None:
    """Make an entry of a merged branch apply everywhere."""
    # On a hand-written entry the mark means "until merged", so clear it with a person's rank.
    draft.add(rewording(entry, entry.attributes._replace(branch=""), PERSON if entry.by_hand else by, reason))


def replace_shadowed(draft: Draft) -> list[tuple[Entry, Entry]]:
    """Replace the entries that were outdated on a branch that is now merged. Returns each (old, new) pair."""
    state, pairs = draft.state, []
    shadowed = [entry for entry in state.entries.values() if entry.shadows and not entry.attributes.branch]
    for entry in shadowed:
        for shadow, winner in state.shadows_on(entry):
            if entry.status != "active" or winner.attributes.branch:
                continue
            # The reason may quote an entry that `winner` replaced, whose purge would not find it here.
            reason = shadow.reason if winner.id == shadow.winner else f"first outdated by {shadow.winner}"
            records = replacing(state, entry, winner, shadow.by, reason)
            if any(other is entry for _, other in state.shadows_on(winner)):
                ask(draft, entry, winner, _BOTH_MERGED)
            elif records is None:
                ask(draft, entry, winner, reason)
            elif draft.add_all(records):
                pairs.append((entry, winner))
    for entry in (entry for entry in shadowed if entry.status == "replaced"):
        current = state.successor(entry)
        for _, winner in state.shadows_on(entry) if current.status == "active" else ():
            if winner is not current and not (winner.attributes.branch or current.attributes.branch):
                ask(draft, current, winner, _BOTH_MERGED)
    return pairs


def _may_retire(state: State, entry: Entry, winner: Entry, by: str) -> bool:
    if by == JUDGE and state.verdict_on(entry, winner) == "distinct":
        return False
    # A judge, but not an agent, may retire what a person recorded in favour of a later statement of theirs.
    is_quoted_update = winner.rank == PERSON and quote_may_retire(entry, winner.attributes)
    is_theirs = winner.author_rank == PERSON or is_quoted_update
    is_their_own_update = by == JUDGE and not entry.by_hand and is_theirs
    return by == PERSON or not entry.is_protected or is_their_own_update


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
