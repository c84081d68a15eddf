"""The pending events of one dream, and the links and matches that `settle.py` needs for each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .. import ids, layout, lines
from ..events.event import IMPORT, VERBATIM, Event
from ..events.waiting import Relation, stored_events
from ..home import Home
from ..ledger.entries import Entry
from ..ledger.fold import State
from ..matching.text import normalise
from ..ranks import PERSON
from ..sessions import briefed_with
from ..statement import noise_reason
from .details import quote_may_retire
from .match import Match, Matcher, pool_for
from .verdicts import in_scope, is_unlikely_repeat

_CITATION = re.compile(r"\bevents?/(?:archive/)?([\w.-]+\w)")
_EVENT_LINK = re.compile(r"(?:.*\bevents?/(?:archive/)?)?(\d{8}-\d{6}[\w.-]*?)(?:\.md)?")

_ID_IN_BRIEF = re.compile(rf" \[[0-9a-z]{{{ids.ENTRY_LENGTH},{ids.EVENT_LENGTH}}}\]$")
_NEAREST_OF_THE_ORG = 2


class Batch:
    def __init__(
        self, home: Home, state: State, events: list[Event], relations: Iterable[Relation] = ()
    ) -> None:
        self._home, self._state = home, state
        # An imported event that was held for the review is filed as an import once it is accepted.
        events = [one._replace(origin=IMPORT) if one.is_held_import else one for one in events]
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
        """The entry that an id or an event's file name refers to, after following merges."""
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
        """The entries that the event's session had been shown."""
        if event.session not in self._briefed:
            self._briefed[event.session] = briefed_with(self._home.root, event.session)
        return set(filter(None, map(self.entry, self._briefed[event.session])))

    def in_order(self) -> Iterator[Event]:
        """The events, oldest first. An event that refers to another in this batch is moved after it."""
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

    def needed_for(self, event_ids: Iterable[str]) -> list[Event]:
        """Those of these events that are in the batch, and all that they refer to, oldest first."""
        needed: set[str] = set()
        waiting = [self.events[key] for key in event_ids if key in self.events]
        while waiting:
            needed.add((event := waiting.pop()).id)
            waiting += [other for other in self._referred_to(event) if other.id not in needed]
        return [event for event in self.events.values() if event.id in needed]

    def _referred_to(self, event: Event) -> list[Event]:
        targets = (relation.target for relation in self.verdicts.get(event.id, ()))
        named = filter(None, map(self.linked, (*event.supersedes, *event.closes, *targets)))
        return [other for other in named if other.id in self.events]


def citations(state: State) -> dict[str, Entry]:
    """By event file name, the hand-written entry that cites it. One outside recent.md is preferred."""
    citing = [entry for entry in state.entries.values() if entry.may_cite_events]
    return {
        name.removesuffix(".md"): entry
        for entry in sorted(citing, key=lambda entry: entry.file != layout.RECENT)
        for name in _CITATION.findall(entry.raw)
    }


def _stem(link: str) -> str:
    found = _EVENT_LINK.fullmatch(link)
    return found[1] if found else ""


class AuthorVerdict(NamedTuple):
    """A verdict that the event's author gave, with `supersedes` or `relate`."""

    verdict: str
    by: str


class EventContext(NamedTuple):
    event: Event
    claim: str
    """The event's text. If it is a line copied from a brief, the reason, notes and id are stripped."""
    closes: list[Entry]
    cited_by: Entry | None
    stated: dict[Entry, AuthorVerdict]
    matches: list[Match]
    """The judge's verdicts on the nearest entries, most confident first."""
    told: set[Entry]
    """The entries that its session had been shown. Repeating one is not independent evidence."""
    related: list[Event]
    dead_links: list[str]


def gather(
    state: State, batch: Batch, matcher: Matcher, private: frozenset[str], event: Event
) -> EventContext:
    """Look up an event's links and judge its nearest entries. Nothing is changed."""
    verdicts = {link: AuthorVerdict("update", event.rank) for link in event.supersedes}
    verdicts |= {one.target: AuthorVerdict(one.verdict, one.by) for one in batch.verdicts.get(event.id, ())}
    linked = {link: batch.entry(link) for link in (*event.closes, *verdicts)}
    stated = {entry: verdict for link, verdict in verdicts.items() if (entry := linked[link])}
    claim = lines.decompose(_ID_IN_BRIEF.sub("", event.text), ours=True)[0] or event.text
    for entry, (verdict, by) in stated.items():
        if verdict == "same" and by != PERSON and is_unlikely_repeat(entry, claim, event.attributes):
            stated[entry] = AuthorVerdict("unsure", by)
        elif verdict == "update" and event.quoted == VERBATIM and _is_users_update(event, entry):
            stated[entry] = AuthorVerdict(verdict, PERSON)
    cited_by = batch.cited.get(event.stem)
    is_placed = cited_by or noise_reason(event.text) or any(one.verdict == "same" for one in stated.values())
    return EventContext(
        event=event,
        claim=claim,
        closes=[state.successor(entry) for link in event.closes if (entry := linked[link])],
        cited_by=cited_by,
        stated=stated,
        matches=[] if is_placed else _matches(state, matcher, event, claim, stated, event.project in private),
        # A session may be shown what it has just recorded. That does not make the event an echo.
        told={entry for entry in batch.briefed(event) if entry.id != event.id[: ids.ENTRY_LENGTH]},
        related=[
            other
            for other in batch.related(event)
            if other.project not in private or other.project == event.project
        ],
        dead_links=[link for link, entry in linked.items() if entry is None],
    )


def _is_users_update(event: Event, old: Entry) -> bool:
    """Whether the user's quoted words replace `old`, and nothing that the agent added decides the outcome."""
    from ..matching.words.quoting import takes_place_of

    is_later = event.at >= old.stated()
    return is_later and quote_may_retire(old, event.attributes) and takes_place_of(old.text, event.text)


def _matches(
    state: State,
    matcher: Matcher,
    event: Event,
    claim: str,
    stated: dict[Entry, AuthorVerdict],
    is_private: bool,
) -> list[Match]:
    near = matcher.near(claim, pool_for(event.project, event.kind))
    near += [state.successor(entry) for entry in stated if entry.winner]
    if event.project is not None:
        org = matcher.near(claim, pool_for(None, event.kind), _NEAREST_OF_THE_ORG)
        near += [entry for entry in org if state.holder(entry).status == "active"]
    near = [entry for entry in dict.fromkeys(near) if state.holder(entry) not in stated]
    siblings = {entry for entry in near if event.together and event.together in entry.occasions()}
    if event.origin == IMPORT:
        # Treat two lines of one imported file as distinct, unless their text is equal.
        near = [entry for entry in near if entry not in siblings or normalise(entry.text) == normalise(claim)]

    def counts(match: Match) -> bool:
        if match.verdict == "same":
            # A private event must not become evidence for an org entry, since that record would sync.
            return not (is_private and match.entry.project is None)
        # A timeline event outdates nothing, and statements recorded together do not outdate each other.
        return event.kind != "event" and match.entry not in siblings

    matches = matcher.judge(claim, event.at, event.attributes, near)
    if event.origin == IMPORT:
        matches = [_ignoring_headings(match, claim, event) for match in matches]
    return list(filter(counts, matches))


def _ignoring_headings(match: Match, claim: str, event: Event) -> Match:
    """Settle an unsure match if the two imported lines differ only in the headings above them."""
    from ..matching.words.import_prefixes import by_headings

    if match.verdict != "unsure" or not (verdict := by_headings(match.entry.text, claim)):
        return match
    verdict_in_scope = in_scope(verdict, match.entry, claim, event.attributes)
    if verdict_in_scope == "unsure":
        return match
    return match._replace(verdict=verdict_in_scope, reason="the same words under other headings")
