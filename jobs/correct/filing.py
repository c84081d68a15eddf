"""Turns pending events into entries without waiting for a dream."""

from contextlib import closing

from ...memory.events.event import Event
from ...memory.events.waiting import latest_relations, read_relations
from ...memory.ledger.draft import Draft
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import Topic
from ...memory.policy.batch import Batch
from ...memory.policy.late_verdicts import split_off
from ...memory.policy.match import Matcher
from ...memory.policy.settle import add_evidence, file_batch, new_entry
from ..change import Change


def file_event(draft: Draft, event: Event) -> Entry:
    """Make a new entry from an event. No other entry changes."""
    entry = new_entry(draft, event._replace(project=draft.state.names.layer(event.project)))
    add_evidence(draft, entry, event)
    if event.topic:
        draft.add(Topic(entry.id, event.topic, event.rank))
    return entry


def settle_now(change: Change, draft: Draft, events: list[Event]) -> None:
    """File events as a dream would, so that they also repeat, replace or close other entries."""
    from ...memory.matching.tiers import Tiers

    batch = Batch(change.home, change.state, events, latest_relations(read_relations(change.home)))
    with closing(Tiers(change.home, download=False)) as tiers:
        matcher = Matcher(change.state, tiers, change.state.entries.values())
        file_batch(draft, batch, matcher, change.private)
    for event in events:
        if event.topic and (entry := change.state.find(event.id)) and not entry.topic:
            draft.add(Topic(entry.id, event.topic, event.rank))


def file_with_links(change: Change, draft: Draft, event: Event) -> Entry:
    """Make a new entry from an event, and replace or close what the event names, which may be pending too."""
    waiting = Batch(change.home, change.state, [e for e in change.scan().events if not e.is_from_transcript])
    settle_now(change, draft, waiting.needed_for([event.id]))
    entry = change.state.find(event.id)
    if entry is None:
        return file_event(draft, event)
    return entry if event.id.startswith(entry.id) else split_off(draft, entry, event)
