"""Files a batch of events: for each in turn, gather what is known, settle it, and add the records."""

from ..events.event import Event
from ..ledger.draft import Draft
from ..ledger.entries import LIVE
from ..ledger.records import Add, Reword
from ..progress import Pace, Progress, quiet
from .collect import Batch
from .combinations import release
from .gather import gather
from .match import Matcher
from .settle import back, settle


def file_batch(
    draft: Draft, batch: Batch, matcher: Matcher, private: frozenset[str], progress: Progress = quiet
) -> None:
    state, events = draft.state, list(batch.in_order())
    # What happened, once a rule names it, is that rule's evidence rather than an entry of its own.
    rules = (event for event in events if event.kind == "rule" and event.related)
    incidents = {other.id for rule in rules for other in batch.related(rule) if other.kind == "event"}
    pace = Pace(progress, len(events))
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
                    back(draft, rule, event)


def _file(draft: Draft, batch: Batch, matcher: Matcher, private: frozenset[str], event: Event) -> None:
    if event.project is None and event.proposed_in in private:
        # Its project has become private since it was recorded.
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
    settlement = settle(draft.state, known, draft.run.at)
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
