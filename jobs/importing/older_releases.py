"""Recognises what earlier releases purged.

They stored only a digest of the exact wording, or only an event's id. So this module works out the wordings
and ids that a statement may have had then.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ...memory import lines
from ...memory.attributes import NO_ATTRIBUTES
from ...memory.events.event import IMPORT, Event
from ...memory.ledger import phrases
from ...memory.ledger.entries import Entry
from ...memory.ledger.erase import fingerprint, fingerprints_in
from ..change import Change
from ..outside_files import INSTRUCTION_NAMES
from .events import import_id
from .parsing.blocks import flatten, join
from .parsing.outline import read_outline
from .parsing.statement import SkippedLines

_UNDERSCORES = re.compile(r"\b_+|_+\b")


class OlderPurges:
    def __init__(self, change: Change, purged: list[Entry], event_ids: set[str]) -> None:
        """`event_ids` are those of forgotten events whose text is not on this machine."""
        self._names, self._layers = change.state.names, change.home.layers()
        self._event_ids, self._digests = event_ids, fingerprints_in(purged)
        self._dates = {(entry.kind, entry.at) for entry in purged if entry.history[0].run.format == 1}
        # A purged line probably had the same headings as another line of its file.
        files = {file for entry in purged for file in _files_of(entry)}
        siblings = (entry for entry in change.state.entries.values() if files & _files_of(entry))
        self._headings = {headings for entry in siblings for headings, _ in phrases.endings(entry.text)}

    def has(self, event: Event) -> bool:
        if self._event_ids and not self._event_ids.isdisjoint(self._ids(event)):
            return True
        for text in self._wordings(event) if self._digests else ():
            bodies = (lines.body_for(kind, text, event.why, at, NO_ATTRIBUTES) for kind, at in self._dates)
            if not self._digests.isdisjoint((fingerprint(text), *map(lines.digest_of, bodies))):
                return True
        return False

    def has_part(self, headings: set[str], text: str) -> bool:
        """Whether this sentence or list item was purged as an entry of its own, under one of the headings."""
        if not self._digests:
            return False
        plain = text.strip("-* ;\n")
        wordings = {plain, _UNDERSCORES.sub("", plain)}
        if len(phrases.parts(plain)) == 1:
            wordings |= {heading + plain for heading in headings}
        return not self._digests.isdisjoint((*map(fingerprint, wordings), lines.digest_of(plain)))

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
        flattened = join(event.text, flatten(blocks), introduces=True)
        every_heading = headings_in(event.text) | self._headings
        for headings, rest in {*phrases.endings(event.text), *phrases.endings(flattened)}:
            yield from (other + rest for other in every_heading)
            for one in scopes:
                yield f"{headings.rstrip(': ')} (in {one}): {rest}" if headings else f"In {one}: {rest}"


def headings_in(text: str) -> set[str]:
    """The prefixes that a release may have made of the text's headings: it may have left out outer ones."""
    paths = (headings.split(" / ") for headings, _ in phrases.endings(text))
    return {" / ".join(path[start:]) for path in paths for start in range(len(path))}


def _files_of(entry: Entry) -> set[str]:
    """An id for each file that the entry was imported from. Format 1 stored only the file's time."""
    return {item.together or item.at for item in entry.evidence if item.agent == IMPORT}
