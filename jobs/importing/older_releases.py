"""Recognises what earlier releases purged.

They stored only a digest of the exact wording, or only an event's id. So this module works out the wordings
and ids that a statement may have had then.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...memory import lines
from ...memory.attributes import NO_ATTRIBUTES
from ...memory.events.event import IMPORT, Event
from ...memory.ids import fingerprint
from ...memory.ledger import phrases
from ...memory.ledger.entries import Entry
from ...memory.ledger.erase import fingerprints_in
from ..change import Change
from ..outside_files import INSTRUCTION_NAMES
from .events import import_id
from .parsing.blocks import flatten, join
from .parsing.outline import read_outline
from .parsing.statement import SkippedLines

_MOST_HEADINGS = 30
"""Each of these headings is tried with every imported statement, so their number is limited."""
_MARKER = re.compile(r"^(?:[-*+]|\(?\d+[.)]) ")
_UNDERSCORES = re.compile(r"\b_+|_+\b")


class OlderPurges:
    def __init__(self, change: Change, purged: list[Entry], event_ids: set[str]) -> None:
        """`event_ids` are those of forgotten events whose text is not on this machine."""
        purged = [entry for entry in purged if phrases.MARK not in fingerprints_in([entry])]
        self._names, self._layers = change.state.names, change.home.layers()
        self._event_ids, self._digests = event_ids, fingerprints_in(purged)
        self._dates = {(entry.kind, entry.at) for entry in purged if entry.history[0].run.format == 1}
        # A purged line probably had the same headings as another line of its file.
        files = {file for entry in purged for file in _files_of(entry)}
        siblings = (entry for entry in change.state.entries.values() if files & _files_of(entry))
        counts = Counter(headings for entry in siblings for headings, _ in phrases.endings(entry.text))
        self._headings = {headings for headings, _ in counts.most_common(_MOST_HEADINGS)}

    def has(self, event: Event) -> bool:
        if self._event_ids and not self._event_ids.isdisjoint(self._ids(event)):
            return True
        return bool(self._digests) and any(self._is_stored(text, event.why) for text in self._wordings(event))

    def has_part(self, headings: set[str], text: str) -> bool:
        """Whether this sentence or list item was purged as an entry of its own, under one of the headings."""
        if not self._digests:
            return False
        plain = _MARKER.sub("", text).strip("; \n")
        if len(phrases.parts(plain)) > 1:
            return fingerprint(plain) in self._digests
        wordings = {_UNDERSCORES.sub("", plain), *(heading + plain for heading in headings)}
        return any(self._is_stored(wording, "") for wording in wordings)

    def _is_stored(self, text: str, why: str) -> bool:
        # Format 1 stored only the digest of the entry's line, which can include its reason and date.
        bodies = (lines.body_for(kind, text, why, at, NO_ATTRIBUTES) for kind, at in self._dates)
        return not self._digests.isdisjoint((fingerprint(text), *map(lines.digest_of, (text, *bodies))))

    def _ids(self, event: Event) -> Iterator[str]:
        name = event.ref.rpartition("/")[2]
        yield from (import_id(event, layer, name) for layer in self._layers)
        for layer in (event.project, *self._names.former(event.project or "")):
            yield from (import_id(event, layer, other) for other in {name, *INSTRUCTION_NAMES})

    def _wordings(self, event: Event) -> Iterator[str]:
        # Format 1 wrote the steps and the scope into the text.
        steps = event.attributes.steps
        blocks = read_outline(steps, SkippedLines(Path(), steps)).blocks if steps else []
        scope = ", ".join(event.attributes.paths)
        scopes = {scope, scope.removesuffix("**")} - {""}
        texts = {event.text, *(join(event.text, flatten(blocks), introduces=one) for one in (True, False))}
        every_heading = headings_in(event.text) | self._headings
        yield from _without_outer_headings(event.text)
        for headings, rest in {ending for text in texts for ending in phrases.endings(text)}:
            yield from (other + rest for other in every_heading)
            for one in scopes:
                yield f"{headings.rstrip(': ')} (in {one}): {rest}" if headings else f"In {one}: {rest}"


def headings_in(text: str) -> set[str]:
    """The prefixes that a release may have made of the text's headings."""
    return {prefix for headings, _ in phrases.endings(text) for prefix in _without_outer_headings(headings)}


def _without_outer_headings(text: str) -> list[str]:
    path = text.split(" / ")
    return [" / ".join(path[start:]) for start in range(len(path))]


def _files_of(entry: Entry) -> set[str]:
    """An id for each file that the entry was imported from. Format 1 stored only the file's time."""
    return {item.together or item.at for item in entry.evidence if item.agent == IMPORT}
