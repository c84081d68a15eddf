"""The other words in which an entry was recorded. They stay on this machine, and help search to find it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..events.event import id_in_name
from ..events.waiting import stored_events
from ..home import Home
from ..ledger.records import Reword
from ..ranks import PERSON

if TYPE_CHECKING:
    from ..ledger.entries import Entry
    from ..ledger.fold import State

_MOST = 4

Repeats = dict[tuple[str, str], str]
"""By the id of an entry and of an event or entry behind it. An event of another machine has no words."""


def find_repeats(home: Home, state: "State", known: Mapping[tuple[str, str], str]) -> Repeats:
    """Reads only the events whose words are not `known`."""
    repeats: Repeats = {}
    unread: list[tuple[str, str]] = []
    for entry in state.entries.values():
        if entry.status == "active" and (entry.absorbed or len(entry.evidence) > 1) and not _is_edited(entry):
            repeats |= {(entry.id, other.id): other.text for other in entry.absorbed[-_MOST:]}
            keys = [(entry.id, item.event) for item in entry.backing() if not item.echo][-_MOST:]
            repeats |= {key: known[key] for key in keys if key in known}
            unread += (key for key in keys if key not in known)
    wanted = {event for _, event in unread}
    events = stored_events(home, lambda name: id_in_name(name) in wanted) if wanted else ()
    texts = {event.id: event.text for event in events}
    return repeats | {key: texts.get(key[1], "") for key in unread}


def _is_edited(entry: "Entry") -> bool:
    """A person may have changed what it says, so the words before that prove nothing."""
    return any(
        isinstance(record, Reword) and (record.by_hand or record.by == PERSON) for _, record in entry.history
    )
