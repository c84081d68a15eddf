"""Records what other tools' memory files say as events, and changes none of those files.

An event's id depends on its words, its layer and its file's name, so importing again adds only what is new.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ...memory import clock, layout, limits
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.events.event import IMPORT, Event
from ...memory.events.item import Item
from ...memory.events.writing import new_event, write_events
from ...memory.files import decode, printable
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.checkout import find_checkout
from ...memory.projects.detect import detect_project
from ...memory.projects.names import read_names
from ...memory.recall.beliefs import Recall
from ...memory.secrets import mask
from .codex import task_groups
from .files import NOTE_SUFFIXES, is_inside, memory_files, subfolder_of
from .outline import read_outline
from .places import Places
from .reading import Reader
from .statement import Statement

_FILE_BYTES = 5_000_000


class Imported(NamedTuple):
    added: list[Event]
    known: int
    """How many statements an earlier import had brought in."""
    files: list[Path]
    warnings: list[str]


def import_path(
    home: Home,
    path: str | os.PathLike[str],
    project: str | None = None,
    *,
    org: bool = False,
    dry_run: bool = False,
) -> Imported:
    """Import a file or a folder. Without `project` or `org`, each file goes to the layer that it is about."""
    home.require()
    top = Path(os.path.abspath(os.path.expanduser(path)))
    if not (top.is_file() or top.is_dir()):
        raise InputError(f"there is no file or folder at {top}")
    if any(is_inside(top, home.root / part) for part in ("org-memory", "projects")) or top == home.root:
        raise InputError(f"{top} is part of the home", "its files count as they are; run `dreamfold dream`")
    if project is not None:
        project = read_names(home).current(layout.project_name(project))
    run = _Run(home, top, project, detect=project is None and not org, claim=not dry_run)
    events = {event.id: event for event in run.events()}
    recall = Recall(home)
    with closing(recall.index) as index:
        # The index also knows what another machine imported, and what was purged since.
        waiting = {event.id for event in recall.events}
        added = [event for key, event in events.items() if key not in waiting and index.resolve(key) is None]
    return Imported(
        added if dry_run else write_events(home, added), len(events) - len(added), run.files, run.warnings
    )


class _Run:
    def __init__(self, home: Home, top: Path, project: Layer, *, detect: bool, claim: bool) -> None:
        self._home, self._top, self._project, self._detect, self._claim = home, top, project, detect, claim
        self._places = Places()
        self._waiting: deque[tuple[Path, Layer]] = deque()
        self._missing: list[str] = []
        self.files: list[Path] = []
        self.warnings: list[str] = []

    def events(self) -> Iterator[Event]:
        self._waiting += ((file, self._layer_of(file)) for file in self._first_files())
        seen: set[tuple[str, Layer]] = set()
        while self._waiting:
            file, layer = self._waiting.popleft()
            if (key := (os.path.realpath(file), layer)) in seen:
                continue
            seen.add(key)
            try:
                yield from self._read(file, layer)
            except (InputError, OSError) as error:
                cause = error.message if isinstance(error, InputError) else error.strerror
                if file == self._top:
                    raise InputError(f"{file} cannot be imported: {cause}") from None
                self.warnings.append(f"{file} was skipped: {cause}")

    def _first_files(self) -> list[Path]:
        top, places = self._top, self._places
        if top.is_file():
            return [top]
        own = [place for place in (*places.personal(), *places.memories()) if place.is_relative_to(top)]
        files = [
            file
            for place in own or [top]
            for file in (memory_files(place) if place.is_dir() else [place])
            if file.is_file()
            and not any(is_inside(file, self._home.root / part) for part in ("org-memory", "projects"))
        ]
        if not files:
            raise InputError(
                f"found no memory files in {top}", "name a file to import it whatever it is called"
            )
        return files

    def _layer_of(self, file: Path) -> Layer:
        if not self._detect or self._places.is_personal(file):
            return self._project
        subject = self._places.subject_of(file) or (file.parent if find_checkout(file.parent) else Path.cwd())
        return detect_project(self._home, subject, claim=self._claim)

    def _read(self, file: Path, layer: Layer) -> Iterator[Event]:
        if file.stat().st_size > _FILE_BYTES:
            raise InputError(f"it is larger than the limit of {_FILE_BYTES:,} bytes")
        text = decode(file.read_bytes())
        if "\0" in text:
            raise InputError("it is not a text file")
        # Masking comes first: a secret can span the lines that become separate statements.
        header, root = read_outline(mask(text))
        self.files.append(file)
        self._missing = []
        for folder, part in list(task_groups(root)) or [(None, root)]:
            project = (
                detect_project(self._home, folder, claim=self._claim) if folder and self._detect else layer
            )
            reader = Reader(file, project, lambda link: self._follow(file, layer, link))
            for statement in reader.statements(header, part, subfolder_of(file)):
                yield from _events(statement, file, project)
        if self._missing:
            self.warnings.append(f"{file} links to files that are not there: {', '.join(self._missing)}")

    def _follow(self, file: Path, layer: Layer, link: str) -> bool | None:
        target = Path(os.path.abspath(file.parent / os.path.expanduser(unquote(link).replace("\0", ""))))
        if "://" in link or target.suffix.lower() not in NOTE_SUFFIXES:
            return None
        checkout = find_checkout(file.parent)
        bounds = [checkout.top if checkout else self._top if self._top.is_dir() else self._top.parent]
        if self._places.is_personal(file):
            bounds.append(Path.home())
        if not any(is_inside(target, bound) for bound in bounds):
            self.warnings.append(f"{file} links to {link}, which is outside {bounds[0]}; import it by name")
            return False
        if not os.path.isfile(target):
            self._missing.append(link)
            return False
        self._waiting.append((target, layer))
        return True


def _events(statement: Statement, file: Path, project: Layer) -> Iterator[Event]:
    # Without a date of its own it is as old as its file, so that it cannot outdate what was learned since.
    at = min(statement.at or clock.from_epoch(file.stat().st_mtime), clock.now())
    room = limits.STATEMENT_CHARACTERS - 1000
    why, overflow = statement.why[:room], statement.why[room:]
    for text in re.findall(
        rf"(?=\S)(?:.{{1,{room}}}$|.{{1,{room}}}[.。](?= )|.{{1,{room}}})", statement.text
    ):
        detail = f"{overflow}\n\n{statement.detail}".strip()[: limits.EVENT_BYTES // 5]
        item = Item(text, statement.kind, why, ref=printable(file.name), detail=detail)
        yield new_event(item, Caller(project, IMPORT, IMPORT), origin=IMPORT)._replace(at=at)
