"""Turns a file's statements into dated events."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from ...memory import clock, limits
from ...memory.anchors.git import Commit, Repository, Unreadable
from ...memory.clock import Time
from ...memory.events.caller import Caller
from ...memory.events.event import IMPORT, Event
from ...memory.events.item import Item
from ...memory.events.writing import new_event
from ...memory.layout import Layer
from ...memory.projects.checkout import find_checkout
from .applicability import Applicability
from .parsing.statement import Statement
from .sources import Origin

_TEXT_LIMIT = limits.STATEMENT_CHARACTERS - 1000
_STEPS_LIMIT = limits.STEPS_CHARACTERS - 1000
_PIECE = re.compile(rf"(?=\S)(?:.{{1,{_TEXT_LIMIT}}}$|.{{1,{_TEXT_LIMIT}}}[.。](?= )|.{{1,{_TEXT_LIMIT}}})")
_PIECE_OF_STEPS = re.compile(rf".{{1,{_STEPS_LIMIT}}}(?:\Z|\n)|.{{1,{_STEPS_LIMIT}}}", re.DOTALL)


class LineDates:
    """When each line of a file was written, by git blame.

    The file's own time is not enough: in a fresh clone, old lines would look newer than every entry.
    """

    def __init__(self, file: Path, data: bytes) -> None:
        file = Path(os.path.realpath(file))
        self._saved = clock.from_epoch(file.stat().st_mtime)
        self.head = ""
        self._commits: dict[int, Commit] = {}
        if checkout := find_checkout(file.parent):
            with suppress(Unreadable), Repository(checkout.top) as repository:
                self.head = repository.head().id
                self._commits = _blame(repository, self.head, file.relative_to(checkout.top).as_posix(), data)

    def written(self, lines: Iterable[int]) -> tuple[Time, str]:
        """The time and commit of the newest of these lines. Uncommitted lines get the file's time."""
        found = [self._commits.get(number) for number in lines or self._commits]
        commits = [commit for commit in found if commit]
        if not commits or len(commits) < len(found):
            return self._saved, self.head
        newest = max(commits, key=lambda commit: commit.time)
        return clock.from_epoch(newest.time), newest.id


class FileFacts(NamedTuple):
    """What all the statements of a file share."""

    name: str
    origin: Origin
    project: Layer
    dates: LineDates
    applies: Applicability
    cues: tuple[str, ...]


def events_of(statement: Statement, file: FileFacts) -> Iterator[Event]:
    """Yield one event, or several if the statement or its steps exceed an event's limits.

    The id depends on the file's name and not on its path, so importing a moved file adds nothing.
    """
    # Use git blame's date if the text has none, so that an old line cannot replace a newer entry.
    written, commit = file.dates.written(statement.lines)
    at = min(statement.at or written, clock.now())
    paths = [path for path in file.applies.paths if not path.startswith("!")]
    excepted = ", ".join(path[1:] for path in file.applies.paths if path.startswith("!"))
    whole = f"{statement.text} (not in {excepted})" if excepted else statement.text
    why, overflow = statement.why[:_TEXT_LIMIT], statement.why[_TEXT_LIMIT:]
    detail = f"{overflow}\n\n{statement.detail}".strip()[: limits.EVENT_BYTES // 5]
    texts, steps = _PIECE.findall(whole), _PIECE_OF_STEPS.findall(statement.steps) or [""]
    pieces = [*((text, "") for text in texts[:-1]), (texts[-1], steps[0])]
    pieces += ((f"{texts[-1]} (part {number})", more) for number, more in enumerate(steps[1:], 2))
    caller = Caller(file.project, IMPORT, IMPORT, commit=commit if file.origin.top else "")
    for text, own_steps in pieces:
        text = file.applies.condition + text
        item = Item(text, statement.kind, why, paths=paths, steps=own_steps, ref=file.name, detail=detail)
        event = new_event(item, caller, origin=IMPORT)
        attributes = event.attributes._replace(cues=file.cues)
        yield event._replace(at=at, ref=file.origin.ref, attributes=attributes)


def import_id(event: Event, layer: Layer, file_name: str) -> str:
    """The id that the event gets when it is imported into `layer` from a file of this name."""
    paths, steps = event.attributes.paths, event.attributes.steps
    item = Item(
        event.text, event.kind, event.why, paths=paths, steps=steps, ref=file_name, detail=event.detail
    )
    return new_event(item, Caller(layer, IMPORT, IMPORT), origin=IMPORT).id


def _blame(repository: Repository, head: str, path: str, data: bytes) -> dict[int, Commit]:
    """The commit of each line that is the same on disk as in `head`."""
    blamed = repository.blame(head, path)
    commits = repository.commits(blamed)
    committed = os.fsencode(repository.run("cat-file", "blob", f"{head}:{path}"))
    old, new = ([line.strip() for line in text.split(b"\n")] for text in (committed, data))
    same = [(0, 0, len(new))] if old == new else SequenceMatcher(None, old, new, False).get_matching_blocks()
    return {
        start_new + offset: commits[commit]
        for start_old, start_new, size in same
        for offset, commit in enumerate(blamed[start_old : start_old + size])
        if commit in commits
    }
