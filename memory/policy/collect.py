"""Collect: the events that wait for this dream, with what is explicitly said about them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .. import ids, layout
from ..events.event import Event
from ..events.relations import Relation
from ..events.session_marks import briefed_with
from ..events.waiting import stored_events
from ..home import Home
from ..ledger.entries import Entry
from ..ledger.fold import State

_CITATION = re.compile(r"\bevents?/(?:archive/)?([\w.-]+\w)")
_EVENT_LINK = re.compile(r"(?:.*\bevents?/(?:archive/)?)?(\d{8}-\d{6}[\w.-]*?)(?:\.md)?")


class Batch:
    def __init__(
        self, home: Home, state: State, events: list[Event], relations: Iterable[Relation] = ()
    ) -> None:
        self._home, self._state = home, state
        self.events = {event.id: event for event in events}
        self._by_stem = {event.stem: event for event in events}
        self._by_entry_id = {event.id[: ids.ENTRY_LENGTH]: event for event in events}
        links = {
            _stem(link) for event in events for link in (*event.related, *event.supersedes, *event.closes)
        }
        if older := links - self._by_stem.keys() - {""}:
            self._by_stem |= {
                event.stem: event for event in stored_events(home, lambda name: name[:-3] in older)
            }
        self.verdicts: dict[str, list[Relation]] = defaultdict(list)
        for relation in relations:
            self.verdicts[relation.event].append(relation)
        self.cited = citations(state) if events else {}
        self._briefed: dict[str, set[str]] = {}

    def entry(self, link: str) -> Entry | None:
        """The entry that an id or an event's file name leads to."""
        entry = self.named(link)
        return self._state.holder(entry) if entry else None

    def named(self, link: str) -> Entry | None:
        """As `entry`, without following merges."""
        event = self.linked(link)
        return self._state.find(event.id if event else link)

    def linked(self, link: str) -> Event | None:
        if link in self._state.entries:
            return None
        return self.events.get(link) or self._by_entry_id.get(link) or self._by_stem.get(_stem(link))

    def related(self, event: Event) -> list[Event]:
        """The events that this one names as related, and those that they name."""
        found, waiting = {event.id: event}, [event]
        while waiting:
            for other in filter(None, map(self.linked, waiting.pop().related)):
                if other.id not in found:
                    found[other.id] = other
                    waiting.append(other)
        return list(found.values())[1:]

    def briefed(self, event: Event) -> set[Entry]:
        """The entries that the event's session had been told."""
        if event.session not in self._briefed:
            self._briefed[event.session] = briefed_with(self._home, event.session)
        return set(filter(None, map(self.entry, self._briefed[event.session])))

    def in_order(self) -> Iterator[Event]:
        """Oldest first, except that an event waits for those of the batch that it refers to."""
        met: set[str] = set()
        for oldest in self.events.values():
            stack = [] if oldest.id in met else [oldest]
            while stack:
                met.add(stack[-1].id)
                needed = (event for event in self._referred_to(stack[-1]) if event.id not in met)
                if first := next(needed, None):
                    stack.append(first)
                else:
                    yield stack.pop()

    def _referred_to(self, event: Event) -> list[Event]:
        targets = (relation.target for relation in self.verdicts.get(event.id, ()))
        named = filter(None, map(self.linked, (*event.supersedes, *event.closes, *targets)))
        return [other for other in named if other.id in self.events]


def citations(state: State) -> dict[str, Entry]:
    """The event files that hand-written entries cite, by name. A summary in recent.md yields to any other."""
    citing = [entry for entry in state.entries.values() if entry.may_cite_events]
    return {
        name.removesuffix(".md"): entry
        for entry in sorted(citing, key=lambda entry: entry.file != layout.RECENT)
        for name in _CITATION.findall(entry.raw)
    }


def _stem(link: str) -> str:
    found = _EVENT_LINK.fullmatch(link)
    return found[1] if found else ""
