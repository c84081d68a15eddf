"""Settles events: decides what each one changes, and adds the records to a draft.

An event becomes evidence for an existing entry, or a new entry. That entry may then close or replace others,
or raise a question. `_settle` only plans records; its caller adds them to the draft.
"""

from typing import NamedTuple

from .. import clock, ids, layout
from ..clock import Time
from ..events.event import IMPORT, VERBATIM, Event
from ..ledger.draft import Draft
from ..ledger.entries import CLOSE, CONFIRM, LIVE, PAIR, REVIVE, SCOPE, USER_FIELDS, Entry, entry_from
from ..ledger.fold import State
from ..ledger.records import Add, Answer, Ask, Evidence, Move, Record, Replace, Reword, Skip
from ..matching.text import normalise
from ..ranks import JUDGE, PERSON
from ..sessions import session_hash
from ..statement import noise_reason
from ..wording import Progress, ProgressCounter, quiet
from .batch import Batch, EventContext, gather
from .combinations import release
from .details import can_cover, can_take, enriching, repeats_corrected_text, says_all_of
from .match import Match, Matcher
from .verdicts import (
    UNLIKELY_REPEAT,
    activating,
    adds_unmerged_detail,
    as_rule,
    asking,
    awaits_promotion,
    departing,
    is_future,
    merging,
    outdating,
    replacing,
    reverting,
)

CLOSABLE_KINDS = ("thread", "debt")
_SAYS_MORE = "it says more"

_PREFERENCE = ("active", "candidate", "closed", "forgotten", "replaced")
"""If an event matches several entries, it goes to the one whose status is first in this list."""


class Settlement(NamedTuple):
    records: list[Record]
    absorbed: str
    """Why the event did not become a new entry; empty if it did."""
    notes: list[str]
    doubt: Ask | None = None
    """A question to ask, because the judge was unsure about a pair."""


class _Place(NamedTuple):
    entry: Entry
    """The event's entry, as it will be once these records are applied."""
    records: list[Record]
    absorbed: str = ""
    may_outdate: bool = True
    """False if the event adds nothing new, in which case verdicts on other entries are not applied."""


def file_batch(
    draft: Draft, batch: Batch, matcher: Matcher, private: frozenset[str], progress: Progress = quiet
) -> None:
    """Settle each event in turn, so that later ones see the entries of earlier ones."""
    state, events = draft.state, list(batch.in_order())
    # A timeline event that a rule lists as related becomes evidence for that rule, not a new entry.
    rules = (event for event in events if event.kind == "rule" and event.related)
    incidents = {other.id for rule in rules for other in batch.related(rule) if other.kind == "event"}
    pace = ProgressCounter(progress, len(events))
    for event in events:
        if event.id not in incidents or event.stem in batch.cited:
            _file(draft, batch, matcher, private, event)
        pace.step()
    for event in events:
        if event.id in incidents and event.id not in state.consumed:
            _file(draft, batch, matcher, private, event)
    for event in events:
        if event.kind == "event" and event.project not in private:
            for rule in filter(None, map(batch.entry, event.related)):
                if rule.kind == "rule" and rule.status in LIVE:
                    add_evidence(draft, rule, event)


def _file(draft: Draft, batch: Batch, matcher: Matcher, private: frozenset[str], event: Event) -> None:
    if event.project is None and event.proposed_in in private:
        # Keep a proposed org rule in its project if that project has become private since.
        event = event._replace(project=event.proposed_in)
    # Ending or updating one source of a combination must not retire the others.
    updated = (
        relation.target for relation in batch.verdicts.get(event.id, ()) if relation.verdict == "update"
    )
    for named in filter(None, map(batch.named, (*event.supersedes, *event.closes, *updated))):
        release(draft, named)
    known = gather(draft.state, batch, matcher, private, event)
    if sum(release(draft, match.entry) for match in known.matches):
        known = gather(draft.state, batch, matcher, private, event)
    settlement = _settle(draft.state, known, draft.run.at)
    for record in settlement.records:
        if draft.add(record) and isinstance(record, Add | Reword):
            matcher.add(draft.state.entries[record.id])
    if settlement.doubt and draft.add(settlement.doubt):
        draft.doubts.append(settlement.doubt)
    draft.notes += settlement.notes
    if settlement.absorbed:
        draft.absorbed[event.id] = (event.text, settlement.absorbed)
    if event.kind == "rule":
        draft.absorbed |= {other.id: (other.text, "a rule names it as related") for other in known.related}


def _settle(state: State, known: EventContext, now: Time) -> Settlement:
    event = known.event
    notes = [f"event {event.id} refers to {link}, which is not in this memory" for link in known.dead_links]
    records = [record for entry in known.closes for record in _closing(event, entry, notes)]

    if known.cited_by:
        return Settlement([*records, evidence(known.cited_by.id, event)], "a curated file cites it", notes)
    for ended in known.closes:
        only_closes = noise_reason(event.text) or normalise(event.text) == normalise(ended.text)
        if only_closes and ended.project == event.project and ended.kind in CLOSABLE_KINDS:
            return Settlement([*records, evidence(ended.id, event)], "it closes that entry", notes)
    if reason := noise_reason(event.text):
        return Settlement([*records, Skip(event.id, reason)], reason, notes)

    matches = [match for match in known.matches if match.entry not in known.closes]
    if not (event.supersedes or known.stated) and _was_corrected_since(known, matches):
        reason = "a person has corrected that wording since"
        return Settlement([*records, Skip(event.id, reason)], reason, notes)
    place = _place(state, known, matches, now)
    records += place.records + _asking_to_confirm(event, place.entry)
    if place.absorbed and event.rank != PERSON:
        records += _ending_a_persons_entry(event, place.entry, now, notes)
    judged, doubt = (
        _apply_judged_verdicts(state, known, place, matches, now) if place.may_outdate else ([], None)
    )
    records += judged
    records += _apply_author_verdicts(state, known, place.entry, notes)
    if place.entry.kind == "rule":
        records += [evidence(place.entry.id, other) for other in known.related]
    return Settlement(records, place.absorbed, notes, doubt)


def evidence(entry_id: str, event: Event, *, was_told: bool = False, states: str = "") -> Evidence:
    """Pass the entry's text as `states` if the event says the same. Only then does its quote count."""
    is_verbatim = event.quoted == VERBATIM and normalise(states) == normalise(event.text)
    return Evidence(
        entry_id,
        event.id,
        event.at,
        event.agent,
        session_hash(event.session),
        event.ref,
        echo=was_told,
        by=event.rank,
        together=event.together,
        commit=event.commit,
        uncommitted=event.uncommitted,
        base=event.base,
        proposed_in=event.proposed_in,
        quoted=bool(event.quoted and states),
        verbatim=ids.derive(states) if is_verbatim else "",
    )


def addition(state: State, event: Event, file: str = "") -> Add:
    """The record that adds an event as a new entry. An agent's org rule starts as a candidate."""
    usual = layout.candidates_file(None) if event.is_proposal else layout.file_for(event.project, event.kind)
    entry_id = state.free_id(event.id[: ids.ENTRY_LENGTH])
    return Add(entry_id, file or usual, event.kind, event.text, event.at, event.why, event.attributes)


def new_entry(draft: Draft, event: Event, file: str = "") -> Entry:
    draft.add(added := addition(draft.state, event, file))
    return draft.state.entries[added.id]


def add_evidence(draft: Draft, entry: Entry, event: Event) -> None:
    draft.add(evidence(entry.id, event, states=entry.text if entry.text == event.text else ""))


def _asking_to_confirm(event: Event, entry: Entry) -> list[Record]:
    # The question whether it applies to every project covers the wording too.
    is_proposed = awaits_promotion(entry) or (event.proposed_in and entry.project)
    if not event.quoted or is_proposed or entry.rank == PERSON:
        return []
    return [Ask(ids.derive(CONFIRM, entry.id), CONFIRM, (entry.id,))]


def _closing(event: Event, entry: Entry, notes: list[str]) -> list[Record]:
    if entry.status not in LIVE:
        return []
    if entry.persons_fields() and event.rank != PERSON:
        return [_asking_to_close(event, entry)]
    if entry.kind not in CLOSABLE_KINDS or entry.project != event.project:
        notes.append(f"event {event.id} cannot close {entry.id}, which is not a thread or debt in its layer")
        return []
    reason = f"closed by event {event.id}"
    return [Move(entry.id, layout.archive_file(entry.file), entry.kind, by=event.rank, reason=reason)]


def _asking_to_close(event: Event, entry: Entry) -> Ask:
    return Ask(ids.derive(CLOSE, entry.id, event.id), CLOSE, (entry.id,), f"{event.agent} says it has ended")


def _ending_a_persons_entry(event: Event, entry: Entry, now: Time, notes: list[str]) -> list[Record]:
    """Ask about, or report, an end date that an agent's repeat may not give to a person's entry."""
    until = event.attributes.until
    if until in ("", entry.attributes.until) or entry.status not in LIVE or not entry.is_persons("until"):
        return []
    if event.attributes.has_ended(now):
        return [_asking_to_close(event, entry)]
    notes.append(f"event {event.id} would end a person's entry {entry.id} on {clock.to_day(until)}; ignored")
    return []


def _was_corrected_since(known: EventContext, matches: list[Match]) -> bool:
    """Whether the event only repeats a text that a person changed after the event was recorded."""
    event = known.event
    if any(match.verdict == "same" for match in matches):
        return False
    return any(
        repeats_corrected_text(entry, known.claim, event.attributes)
        for entry in (*known.told, *(match.entry for match in matches))
        if entry.project == event.project and entry.status in LIVE and event.at <= entry.corrected_at
    )


def _place(state: State, known: EventContext, matches: list[Match], now: Time) -> _Place:
    said_same = [entry for entry, stated in known.stated.items() if stated.verdict == "same"]
    same = [Match(entry, "same", "its agent said so") for entry in said_same]
    same = same or [match for match in matches if match.verdict == "same"]
    same.sort(key=lambda match: _PREFERENCE.index(match.entry.status))
    if not same:
        return _as_new(state, known)
    first = same[0].entry
    if first.status not in LIVE:
        is_deliberate = any(stated.verdict == "update" for stated in known.stated.values())
        return _as_new(state, known) if is_deliberate else _as_return(state, known, same, now)
    event = known.event
    if first.project == event.project and adds_unmerged_detail(first, known.claim, event.attributes):
        place = _as_new(state, known)
        return place._replace(records=place.records + outdating(state, first, place.entry, _SAYS_MORE, now))
    if event.quoted == VERBATIM and first.rank != PERSON and not _has_words_of(first, event):
        return _as_users_wording(state, known, first)
    if said_same or _can_absorb(first, known):
        place = _as_repeat(known, same[0], now)
        if event.attributes.branch and first.project == event.project:
            place.records.extend(reverting(state, first, event.attributes.branch, place.entry.evidence[-1]))
        return place
    # The event adds detail, but the matching entry may not be reworded. Keep both.
    place = _as_new(state, known)
    if first.project == known.event.project:
        place.records.append(asking(first, place.entry, "the later says more, and the earlier is a person's"))
    return place


def _has_words_of(entry: Entry, event: Event) -> bool:
    return entry.status == "active" and normalise(entry.text) == normalise(event.text)


def _as_users_wording(state: State, known: EventContext, agents: Entry) -> _Place:
    """Make the user's own words a new entry, which takes over an agent's wording of the same statement."""
    place = _as_new(state, known)
    if agents.project == place.entry.project:
        merged = merging(state, agents, place.entry, JUDGE, "the user said it in other words")
        place.records.extend(merged or [asking(agents, place.entry, "the user said less than the earlier")])
    return place


def _can_absorb(entry: Entry, known: EventContext) -> bool:
    event, given = known.event, known.event.attributes
    if entry.project != event.project:
        has_scope = entry in known.told or entry.attributes.covers(given)
        return has_scope and says_all_of(entry, known.claim, given)
    if entry.attributes.has_ended(event.at) and event.rank != PERSON and entry.is_persons("until"):
        return False
    has_scope = entry in known.told or can_cover(entry, given, event.rank)
    return has_scope and can_take(entry, known.claim, given, event.rank)


def _as_new(state: State, known: EventContext, file: str = "") -> _Place:
    event = known.event
    # A rule that a session copies from its brief into another project is not independent evidence.
    is_copy = event.kind == "rule" and any(
        other.status in LIVE and normalise(other.text) == normalise(event.text) for other in known.told
    )
    added = addition(state, event, file)
    backing = evidence(added.id, event, was_told=is_copy, states=event.text)
    return _Place(entry_from(added).backed_by(backing), [added, backing])


def _as_repeat(known: EventContext, match: Match, now: Time) -> _Place:
    event, entry = known.event, match.entry
    was_told = entry in known.told
    backing = evidence(entry.id, event, was_told=was_told, states=entry.text)
    records: list[Record] = [backing]
    if entry.project == event.project:
        own, given = entry.attributes, event.attributes
        if was_told or (event.rank == PERSON and entry.by_hand):
            # Do not widen the scope: the session copied this from its brief, or the line is hand-written.
            given = given._replace(paths=own.paths, machine=own.machine, branch=own.branch)
        attributes = own.joined(given)
        has_persons_scope = event.rank == PERSON or event.has_persons_guards
        if has_persons_scope and entry.author_rank != PERSON:
            # A person's scope replaces an agent's, even if it is narrower.
            stated = {name: value for name, value in given.given().items() if name in SCOPE}
            attributes = attributes._replace(
                **{name: stated[name] for name in stated if not entry.is_persons(name)}
            )
        is_agents_end = has_persons_scope and not entry.is_persons("until")
        if (
            not was_told
            and event.at >= entry.stated()
            and (given.until or own.has_ended(event.at) or is_agents_end)
        ):
            attributes = attributes._replace(until=given.until)
        by, persons = (PERSON, USER_FIELDS) if event.rank == PERSON else (JUDGE, ())
        why = "" if was_told else event.why
        records += enriching(entry, known.claim, why, attributes, by, persons=persons)
        records += [] if was_told else as_rule(entry, event.kind)
        if event.rank == PERSON and awaits_promotion(entry):
            records.append(activating(entry, PERSON, "a person said it too"))
    is_news = entry.status == "active" and not was_told and not is_future(event.at, now)
    return _Place(entry.backed_by(backing), records, match.reason, may_outdate=is_news)


def _as_return(state: State, known: EventContext, same: list[Match], now: Time) -> _Place:
    """Decide if an event that repeats a retired entry becomes its evidence, a candidate or a new entry."""
    event = known.event
    old = max((match.entry for match in same), key=lambda entry: entry.stated())
    was_told = any(match.entry in known.told for match in same)

    def as_history() -> _Place:
        backing = evidence(old.id, event, was_told=was_told)
        return _Place(old, [backing], f"that entry is {old.status}", may_outdate=False)

    def as_candidate(question_type: str, other: Entry, reason: str) -> _Place:
        place = _as_new(state, known, layout.candidates_file(event.project))
        pair = (other.id, place.entry.id)
        place.records.append(Ask(ids.pair_id(*pair), question_type, pair, reason))
        return place._replace(may_outdate=False)

    if event.origin == IMPORT:
        return as_history()
    if old.status == "forgotten":
        # Within one session, an agent may quote again what the user has just had forgotten.
        is_said_again = event.quoted == VERBATIM and session_hash(event.session) not in old.sessions()
        if event.rank == PERSON or is_said_again:
            return _as_new(state, known)
        questions = (question for match in same for question in match.entry.questions)
        was_refused = any(one.type == REVIVE and one.id in state.answers for one in questions)
        return as_history() if was_told or was_refused else as_candidate(REVIVE, old, same[0].reason)

    current = state.successor(old)
    ended = max(current.stated(), current.attributes.until if current.status == "closed" else "")
    if event.at <= ended or is_future(event.at, now) or (was_told and current.status not in LIVE):
        return as_history()
    if current.status not in LIVE or current.project != event.project:
        return _as_new(state, known)
    if was_told and current not in known.told:
        return as_candidate(PAIR, current, "the session had been told the old value and not the new")
    place = _as_new(state, known)
    # Replace the current entry, unless it was judged distinct from the old one.
    if state.verdict_on(old, current) != "distinct":
        place.records.extend(outdating(state, current, place.entry, "it returns to an earlier value", now))
    # If `current` belongs to another branch, this branch has an entry of its own to replace.
    return place._replace(may_outdate=current.attributes.branch != event.attributes.branch)


def _apply_judged_verdicts(
    state: State, known: EventContext, place: _Place, matches: list[Match], now: Time
) -> tuple[list[Record], Ask | None]:
    """The replacements and exceptions that the judge's verdicts imply, and a question if it was unsure."""
    event, entry = known.event, place.entry
    others = [match for match in matches if match.entry.id != entry.id and match.entry.status in LIVE]
    own = [match for match in others if match.entry.project == event.project]
    rivals = [match for match in own if match.verdict == "update"]
    records: list[Record] = []
    for rival in rivals:
        pair = ids.pair_id(entry.id, rival.entry.id)
        if pair in state.answers or pair in state.questions:
            continue
        if entry.project == rival.entry.project:
            records += outdating(state, rival.entry, entry, rival.reason, now)
        elif event.at >= rival.entry.stated():
            # The event repeats the org's entry, so the project's conflicting entry is outdated.
            records += _yielding_to_org(rival.entry, entry, JUDGE, rival.reason)
    if place.absorbed:
        return records, None
    if departed := next((one for one in others if one not in own and one.verdict == "update"), None):
        records += departing(state, entry, departed.entry, departed.reason)
    is_settled = rivals or any(stated.verdict == "update" for stated in known.stated.values())
    if not is_settled and (doubt := next((one for one in own if one.verdict == "unsure"), None)):
        return records, asking(doubt.entry, entry, doubt.reason)
    return records, None


def _apply_author_verdicts(state: State, known: EventContext, entry: Entry, notes: list[str]) -> list[Record]:
    """The records that follow from the author's own verdicts, given with `supersedes` or `relate`."""
    event, reason = known.event, f"event {known.event.id} supersedes it"
    records: list[Record] = []
    for old, (verdict, by) in known.stated.items():
        if verdict == "distinct":
            records.append(Answer(ids.pair_id(entry.id, old.id), verdict, by))
        if verdict == "unsure" and old.id != entry.id:
            records.append(asking(old, entry, UNLIKELY_REPEAT))
        if verdict != "update" or old.id == entry.id or entry.status not in LIVE:
            continue
        if old.project not in (None, entry.project):
            if entry.project is None and old.project == event.project:
                records += _yielding_to_org(old, entry, by, reason)
            else:
                notes.append(f"event {event.id} cannot replace {old.id}, which is in another layer")
        elif old.status in LIVE:
            replacement = replacing(state, old, entry, by, reason)
            refused = asking(old, entry, f"{event.agent} says that it replaces a person's entry")
            records += [refused._replace(entries=(old.id, entry.id))] if replacement is None else replacement
        elif (current := state.successor(old)).status in LIVE and current.id != entry.id:
            records.append(asking(current, entry, "both claim to replace one entry"))
    return records


def _yielding_to_org(own: Entry, org: Entry, by: str, reason: str) -> list[Record]:
    if own.persons_fields() and by != PERSON:
        return [Ask(ids.derive(CLOSE, own.id, org.id), CLOSE, (own.id,), "the project now follows the org")]
    return [Replace(own.id, org.id, by, reason)]
