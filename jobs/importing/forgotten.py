"""Keeps forgotten and purged statements out of an import, whatever file, heading or layer they come with."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from ...memory.events.event import Event
from ...memory.events.waiting import find_events
from ...memory.ledger import phrases
from ...memory.ledger.entries import DROPPED, Entry
from ...memory.ledger.erase import fingerprints_in, versions_of
from ...memory.ledger.records import Forget, Skip
from ...memory.matching.words.parsing import parse
from ...memory.ranks import PERSON
from ..change import Change
from .older_releases import OlderPurges, headings_in
from .parsing.classification import may_forbid

_OMITTED = "[omitted]"
_MOST_PARTS = 12
"""The longest run of sentences or lines that is looked for inside a longer text."""


class Forgotten:
    def __init__(self, change: Change) -> None:
        state = self._state = change.state
        self._skipped = _forgotten_events(change)
        stored = find_events(change.home, self._skipped) if self._skipped else []
        purged = [entry for entry in state.entries.values() if entry.purged]
        self._erased = fingerprints_in(purged)
        self._older = OlderPurges(change, purged, self._skipped - {event.id for event in stored})
        # By digest, the headings above each forgotten statement, and above each part of one.
        self._statements: dict[str, list[str]] = defaultdict(list)
        self._parts: dict[str, list[str]] = defaultdict(list)
        for event in stored:
            self._index(event.text, event.attributes.steps)
        for entry in filter(self._is_rejected, state.entries.values()):
            for version in versions_of(entry):
                self._index(version.text, version.attributes.steps)

    def has_id(self, event: Event) -> bool:
        entry = self._state.find(event.id)
        return self._is_rejected(entry) if entry else event.id in self._skipped

    def without(self, event: Event, source: str) -> Event | None:
        """The event without its forgotten parts, or None if nothing is left. `source` is its markdown."""
        if not (self._statements or self._erased or self._skipped):
            return event
        if self._has_whole(event, source):
            return None
        headings = headings_in(event.text)

        def is_purged(before: str, span: str) -> bool:
            return phrases.digest(span) in self._erased or self._older.has_part(headings, span)

        def is_forgotten(before: str, span: str) -> bool:
            earlier = self._statements.get(phrases.digest(span), [])
            return _says_the_same(earlier, _headings_of(before), span, source) or is_purged(before, span)

        # A forgotten statement may still be a necessary step, so only purged text is cut from steps.
        text, why = _cut(event.text, is_forgotten), _cut(event.why, is_forgotten)
        steps = _cut(event.attributes.steps, is_purged)
        if (text, why, steps) == (event.text, event.why, event.attributes.steps):
            return event
        if not (_has_content(text) or (_has_content(steps) and _OMITTED not in text)):
            return None
        attributes = event.attributes._replace(steps=steps if _has_content(steps) else "")
        return event._replace(text=text, why=why if _has_content(why) else "", attributes=attributes)

    def _has_whole(self, event: Event, source: str) -> bool:
        for headings, rest in phrases.endings(event.text, event.attributes.steps):
            digest = phrases.digest(rest)
            earlier = self._statements.get(digest, []) + self._parts.get(digest, [])
            if digest in self._erased or _says_the_same(earlier, headings, rest, source):
                return True
        # Another release may have divided the same sentences differently between text and steps.
        claims = phrases.claims(event.text)
        is_regrouped = len(claims) > 1 and all(self._has_part(event.text, claim, source) for claim in claims)
        return is_regrouped or self._older.has(event)

    def _has_part(self, text: str, claim: str, source: str) -> bool:
        earlier = self._parts.get(phrases.digest(claim), [])
        return _says_the_same(earlier, _headings_of(text.partition(claim)[0]), claim, source)

    def _index(self, text: str, steps: str) -> None:
        for headings, rest in phrases.endings(text, steps):
            self._statements[phrases.digest(rest)].append(headings)
        whole = f"{text}\n{steps}"
        for claim in phrases.claims(whole):
            self._parts[phrases.digest(claim)].append(_headings_of(whole.partition(claim)[0]))

    def _is_rejected(self, entry: Entry) -> bool:
        """Whether a person forgot it, other than by an undo or because its line had left its file."""
        entry = self._state.holder(entry)
        if entry.status != "forgotten" or entry.purged:
            return entry.purged
        answers = (self._state.answers.get(one.id) for one in entry.questions if one.type == DROPPED)
        if any(answer and answer.answer == "accept" for answer in answers):
            return False
        for run, record in reversed(entry.history):
            if isinstance(record, Forget):
                return record.by == PERSON and run.command != "undo"
        return False


def _forgotten_events(change: Change) -> set[str]:
    """The ids of the events that were forgotten or purged before a dream filed them."""
    records = (record for run in change.runs if run.command == "forget" for record in run.records)
    skipped = {record.event for record in records if isinstance(record, Skip)}
    return {event for event in skipped if change.state.consumed.get(event) == ""}


def _headings_of(before: str) -> str:
    """The headings and labels in the text that precedes a sentence."""
    return before[: before.rfind(":") + 1]


def _cut(text: str, is_unwanted: Callable[[str, str], bool]) -> str:
    """Replace each run of sentences or lines for which `is_unwanted(text before it, run)` is true."""
    kept, position = "", 0
    for start, end in _spans(text):
        span = text[start:end]
        if start >= position and is_unwanted(text[:start], span) and phrases.is_distinctive(span):
            kept += text[position:start] + _OMITTED
            position = end
    return kept + text[position:]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each run of sentences or lines, from the left and the longest first."""
    parts = phrases.parts(text)
    for position, first in enumerate(parts):
        for last in reversed(parts[position : position + _MOST_PARTS]):
            yield first.start(), last.end()


def _has_content(text: str) -> bool:
    return not all(phrases.is_label(part[0]) for part in phrases.parts(text.replace(_OMITTED, "")))


def _says_the_same(earlier: list[str], headings: str, text: str, source: str) -> bool:
    """Whether the text means under `headings` what it meant under any of the `earlier` ones."""
    return any(not _differ(old, headings, text, source) for old in earlier)


def _differ(old: str, new: str, text: str, source: str) -> bool:
    """Whether the same text says something else under the `new` headings than under the `old` ones."""
    if phrases.bare(old) == phrases.bare(new):
        return False
    scopes = parse(old).scopes, parse(new).scopes
    if may_forbid(old) != may_forbid(new) or (all(scopes) and scopes[0] != scopes[1]):
        return True
    # A label on the text's own line is its subject, as in "lint: Run it before a commit".
    labels = [phrases.bare(part[0]) for part in phrases.parts(new)[-1:]]
    opening = "".join(labels) + phrases.bare(text)[:1]
    is_own = any(opening in phrases.bare(line) for line in source.split("\n"))
    return bool(old and labels) and is_own and labels[0] not in phrases.bare(old)
