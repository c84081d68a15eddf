"""Finds what a user means by an id."""

from ..memory import ids
from ..memory.errors import InputError
from ..memory.events.event import Event
from ..memory.events.waiting import find_events
from ..memory.ledger.entries import Entry
from ..memory.remedies import LIST_ALL, Hint
from .change import Change


def lookup(change: Change, any_id: str) -> Entry | Event:
    """The entry for an entry id or an event id. For a pending or skipped event, the event itself."""
    key = bare_id(any_id)
    if entry := change.state.find(key):
        return entry
    events = find_events(change.home, {key}) if key in change.state.consumed else change.scan().events
    for event in events:
        if key in (event.id, event.id[: ids.ENTRY_LENGTH]):
            return event
    raise InputError(f'there is no entry or event "{any_id}"', Hint(LIST_ALL, " shows the ids"))


def lookup_to_change(change: Change, any_id: str) -> Entry | Event:
    """Like `lookup`, but raises for an undone combination: a change would reach only one of its sources."""
    found = lookup(change, any_id)
    if isinstance(found, Entry) and found.is_withdrawn:
        raise InputError(
            f"entry {found.id} was a combination, and has been undone",
            f"name one of its sources: {', '.join(found.sources)}; a purge of either erases it too",
        )
    return found


def bare_id(any_id: str) -> str:
    """The id without the brackets or `id:` prefix that it has in a brief or a file."""
    return any_id.strip().strip("[]").lower().removeprefix("id:")
