"""Which statements an earlier import has brought in, on this machine or another."""

import re
from collections.abc import Iterable

from ...memory.events.event import IMPORT, Event
from ...memory.layout import Layer
from ...memory.ledger.entries import LIVE, Entry
from ..change import Change

# Format 1 had no `paths`, and wrote a statement's scope into its text.
_SCOPE_IN_TEXT = re.compile(r"^In \S*[*/.]\S*(?:, \S+)*: | \(in [^()]*[*/.][^()]*\)(?=: )")


def not_yet_imported(change: Change, events: Iterable[Event]) -> list[Event]:
    """The new events. One that was imported with its scope in its text takes the place of that entry."""
    waiting = {event.id for event in change.scan().events}
    with_scope: dict[tuple[Layer, str], Entry] = {
        (entry.project, _SCOPE_IN_TEXT.sub("", entry.text, count=1)): entry
        for entry in change.state.entries.values()
        if _SCOPE_IN_TEXT.search(entry.text) and {item.agent for item in entry.backing()} == {IMPORT}
    }
    new = []
    for event in events:
        if event.id in waiting or event.id in change.state.consumed:
            continue
        earlier = with_scope.get((event.project, event.text)) if event.attributes.paths else None
        if earlier is None:
            new.append(event)
        elif earlier.status in LIVE:
            new.append(event._replace(supersedes=(earlier.id,)))
    return new
