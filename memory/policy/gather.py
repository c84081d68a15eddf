"""Gather: everything that is known about one event, read before anything is decided about it."""

import re
from typing import NamedTuple

from .. import ids, lines
from ..events.event import IMPORT, Event
from ..ledger.entries import Entry
from ..ledger.fold import State
from ..matching.text import normalise
from ..ranks import PERSON
from ..statement import noise
from .collect import Batch
from .match import Match, Matcher, pool_for
from .verdicts import in_scope, is_unlikely_repeat

_ID_IN_BRIEF = re.compile(rf" \[[0-9a-z]{{{ids.ENTRY_LENGTH},{ids.EVENT_LENGTH}}}\]$")
_NEAREST_OF_THE_ORG = 2


class Stated(NamedTuple):
    """A verdict that whoever recorded the event gave, with `supersedes` or `relate`."""

    verdict: str
    by: str


class Known(NamedTuple):
    event: Event
    claim: str
    """Its text, less the reason, notes and id of a line that was copied from a brief."""
    closes: list[Entry]
    cited_by: Entry | None
    stated: dict[Entry, Stated]
    matches: list[Match]
    """What the judge says of the nearest entries, surest first."""
    told: set[Entry]
    """What its session had been given. Saying one of these again is no independent support."""
    related: list[Event]
    dead_links: list[str]


def gather(state: State, batch: Batch, matcher: Matcher, private: frozenset[str], event: Event) -> Known:
    verdicts = {link: Stated("update", event.rank) for link in event.supersedes}
    verdicts |= {one.target: Stated(one.verdict, one.by) for one in batch.verdicts.get(event.id, ())}
    linked = {link: batch.entry(link) for link in (*event.closes, *verdicts)}
    stated = {entry: verdict for link, verdict in verdicts.items() if (entry := linked[link])}
    claim = lines.decompose(_ID_IN_BRIEF.sub("", event.text), ours=True)[0] or event.text
    for entry, (verdict, by) in stated.items():
        if verdict == "same" and by != PERSON and is_unlikely_repeat(entry, claim, event.attributes):
            stated[entry] = Stated("unsure", by)
    cited_by = batch.cited.get(event.stem)
    is_placed = cited_by or noise(event.text) or any(one.verdict == "same" for one in stated.values())
    return Known(
        event=event,
        claim=claim,
        closes=[state.successor(entry) for link in event.closes if (entry := linked[link])],
        cited_by=cited_by,
        stated=stated,
        matches=[] if is_placed else _matches(state, matcher, event, claim, stated, event.project in private),
        # A session is briefed again after compaction, and is then told what it recorded itself.
        told={entry for entry in batch.briefed(event) if entry.id != event.id[: ids.ENTRY_LENGTH]},
        related=[
            other
            for other in (batch.related(event) if event.related else ())
            if other.project not in private or other.project == event.project
        ],
        dead_links=[link for link, entry in linked.items() if entry is None],
    )


def _matches(
    state: State, matcher: Matcher, event: Event, claim: str, stated: dict[Entry, Stated], is_private: bool
) -> list[Match]:
    near = matcher.near(claim, pool_for(event.project, event.kind))
    near += [state.successor(entry) for entry in stated if entry.winner]
    if event.project is not None:
        org = matcher.near(claim, pool_for(None, event.kind), _NEAREST_OF_THE_ORG)
        near += [entry for entry in org if state.holder(entry).status == "active"]
    near = [entry for entry in dict.fromkeys(near) if state.holder(entry) not in stated]
    siblings = {entry for entry in near if event.together and event.together in entry.occasions()}
    if event.origin == IMPORT:
        # Whoever wrote two lines of one file meant two things, unless the words are the same.
        near = [entry for entry in near if entry not in siblings or normalise(entry.text) == normalise(claim)]

    def counts(match: Match) -> bool:
        if match.verdict == "same":
            # Evidence for the org's entry would leave the machine.
            return not (is_private and match.entry.project is None)
        # What happened stays true whatever happens next, and statements made together all hold.
        return event.kind != "event" and match.entry not in siblings

    matches = matcher.judge(claim, event.at, event.attributes, near)
    if event.origin == IMPORT:
        matches = [_ignoring_headings(match, claim, event) for match in matches]
    return list(filter(counts, matches))


def _ignoring_headings(match: Match, claim: str, event: Event) -> Match:
    """Two files often have one line under different headings, which is no reason for a question."""
    from ..matching.words.headings import by_headings

    if match.verdict != "unsure" or not (verdict := by_headings(match.entry.text, claim)):
        return match
    verdict_in_scope = in_scope(verdict, match.entry, claim, event.attributes)
    if verdict_in_scope == "unsure":
        return match
    return match._replace(verdict=verdict_in_scope, reason="the same words under other headings")
