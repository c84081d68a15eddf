"""Finds what a user means by an id."""

from ..memory import ids
from ..memory.errors import InputError
from ..memory.events.event import Event
from ..memory.events.waiting import find_events
from ..memory.ledger.entries import Entry
from .change import Change


def lookup(change: Change, any_id: str) -> Entry | Event:
    """The entry that an entry's or an event's id leads to, else the event, which is pending or skipped."""
    key = any_id.strip().strip("[]").lower().removeprefix("id:")
    if entry := change.state.find(key):
        return entry
    events = find_events(change.home, {key}) if key in change.state.consumed else change.scan().events
    for event in events:
        if key in (event.id, event.id[: ids.ENTRY_LENGTH]):
            return event
    raise InputError(f'there is no entry or event "{any_id}"', "`dreamfold list --all` shows the ids")
