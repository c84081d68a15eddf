"""Keeps forgotten and purged statements out of an import, whatever file, heading or layer they come with."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from ...memory.events.event import IMPORT, Event
from ...memory.events.waiting import find_events
from ...memory.layout import Layer
from ...memory.ledger import phrases
from ...memory.ledger.entries import DROPPED, Entry
from ...memory.ledger.erase import PurgedText, versions_of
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
        forgotten, rejected = _skipped_by(change, "forget"), _skipped_by(change, "answer")
        self._skipped = forgotten | rejected
        found = find_events(change.home, self._skipped) if self._skipped else []
        stored = [event for event in found if event.id in forgotten or event.agent == IMPORT]
        purged = [entry for entry in state.entries.values() if entry.purged]
        self._erased = PurgedText(purged)
        self._older = OlderPurges(change, purged, forgotten - {event.id for event in stored})
        # By digest, the headings above each forgotten statement, and above each part of one.
        self._statements: dict[str, list[str]] = defaultdict(list)
        self._parts: dict[str, list[str]] = defaultdict(list)
        self._steps: dict[tuple[Layer, str], list[str]] = defaultdict(list)
        for event in stored:
            self._index(state.names.layer(event.project), event.text, event.attributes.steps)
        for entry in filter(self._is_rejected, state.entries.values()):
            for version in versions_of(entry):
                self._index(entry.project, version.text, version.attributes.steps)

    def has_id(self, event: Event) -> bool:
        entry = self._state.find(event.id)
        return self._is_rejected(entry) if entry else event.id in self._skipped

    def has_older_purge(self, event: Event) -> bool:
        return self._older.has(event)

    def without_purged_notes(self, event: Event) -> Event:
        """The event without the cues and the detail that contain purged text. It keeps its id."""
        cues = tuple(cue for cue in event.attributes.cues if not self._is_purged_note(cue))
        detail = "" if self._is_purged_note(event.detail) else event.detail
        return event._replace(detail=detail, attributes=event.attributes._replace(cues=cues))

    def _is_purged_note(self, text: str) -> bool:
        return bool(text) and (self._erased.is_in(text) or self._older.has_part({""}, text))

    def without(self, event: Event, source: str) -> Event | None:
        """The event without its forgotten parts, or None if nothing is left. `source` is its markdown."""
        if not (self._statements or self._erased.statements or self._skipped):
            return event
        purged_steps = self._erased.steps_for(event.project, event.text, event.attributes.steps)
        if self._has_whole(event, source, purged_steps):
            return None
        headings = headings_in(event.text)
        has_purged_words = any(map(self._erased.is_in, (event.text, event.why, event.attributes.steps)))

        def is_purged(before: str, span: str) -> bool:
            digest = phrases.digest(span)
            if digest in self._erased.statements or digest in purged_steps:
                return True
            # The whole sentence goes, since the words around purged text make no sense without it.
            is_inside = has_purged_words and len(phrases.parts(span)) == 1 and self._erased.is_in(span)
            return is_inside or self._older.has_part(headings, span)

        def is_forgotten(before: str, span: str) -> bool:
            earlier = self._statements.get(phrases.digest(span), [])
            return _says_the_same(earlier, _headings_of(before), span, source) or is_purged(before, span)

        # A forgotten statement may still be a necessary step, so only purged text is cut from steps.
        text, why = _cut(event.text, is_forgotten), _cut(event.why, is_forgotten)
        steps = _cut(event.attributes.steps, is_purged)
        if has_purged_words:
            # Any that are left run across several lines or labels.
            text, why, steps = (_OMITTED if self._erased.is_in(one) else one for one in (text, why, steps))
        if (text, why, steps) == (event.text, event.why, event.attributes.steps):
            return event
        if not (_has_content(text) or (_has_content(steps) and _OMITTED not in text)):
            return None
        attributes = event.attributes._replace(steps=steps if _has_content(steps) else "")
        return event._replace(text=text, why=why if _has_content(why) else "", attributes=attributes)

    def _has_whole(self, event: Event, source: str, purged_steps: set[str]) -> bool:
        for headings, rest in phrases.endings(event.text, event.attributes.steps):
            digest = phrases.digest(rest)
            earlier = self._statements.get(digest, []) + self._parts_like(event, digest)
            is_purged = digest in self._erased.statements or digest in purged_steps
            if is_purged or _says_the_same(earlier, headings, rest, source):
                return True
        # Another release may have divided the same sentences differently between text and steps.
        claims = phrases.claims(event.text)
        is_regrouped = len(claims) > 1 and all(self._has_part(event, claim, source) for claim in claims)
        return is_regrouped or self._older.has(event)

    def _has_part(self, event: Event, claim: str, source: str) -> bool:
        earlier = self._parts_like(event, phrases.digest(claim))
        return _says_the_same(earlier, _headings_of(event.text.partition(claim)[0]), claim, source)

    def _parts_like(self, event: Event, digest: str) -> list[str]:
        return self._parts.get(digest, []) + self._steps.get((event.project, digest), [])

    def _index(self, layer: Layer, text: str, steps: str) -> None:
        for headings, rest in phrases.endings(text, steps):
            self._statements[phrases.digest(rest)].append(headings)
        whole = f"{text}\n{steps}"
        for claim in phrases.claims(whole):
            digest = phrases.digest(claim)
            found = self._parts[digest] if claim in text else self._steps[layer, digest]
            found.append(_headings_of(whole.partition(claim)[0]))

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


def _skipped_by(change: Change, command: str) -> set[str]:
    """The ids of the events that this command discarded before a dream filed them."""
    records = (record for run in change.runs if run.command == command for record in run.records)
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
