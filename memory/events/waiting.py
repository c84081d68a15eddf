"""Finds a home's event files, and stores the verdicts that wait for the next dream."""

import json
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import clock, ids, local_layout
from ..errors import InputError
from ..files import list_folder, list_names, read_cache, read_existing, write_cache, write_file
from ..freshness import are_unchanged, file_times
from ..home import Home
from ..layout import Layer
from ..projects.names import Names
from ..ranks import AGENT
from .event import Event, id_in_name, read_event

VERDICTS = ("same", "update", "distinct")


class Malformed(NamedTuple):
    path: str
    cause: str

    def __str__(self) -> str:
        return f"{self.path} was skipped and left in place: {self.cause}"


class Scan(NamedTuple):
    events: list[Event]
    """The events that no dream has consumed, oldest first."""
    malformed: list[Malformed]
    consumed: dict[Path, list[str]]
    """By folder, the names of the files that a dream has consumed."""


def event_folders(home: Home) -> Iterator[tuple[Layer, Path]]:
    yield None, home.root / "org-memory" / "events"
    for project, folders in home.project_folders().items():
        for folder in folders:
            yield project, folder / "events"


def scan_events(
    home: Home,
    names: Names,
    is_consumed: Callable[[str], bool],
    layers: list[Layer] | None = None,
    settled: Callable[[Path], set[str]] = lambda folder: set(),
    skipped: Container[Path] = (),
) -> Scan:
    """Read the waiting events.

    To save time, `settled` returns the names in a folder that are known to be consumed, and `skipped` lists
    folders that are known to have no waiting event.
    """
    scan = Scan([], [], {})
    waiting: dict[str, Event] = {}
    for layer, folder in event_folders(home):
        if layers is not None and names.layer(layer) not in layers:
            continue
        consumed = scan.consumed.setdefault(folder, [])
        names_here = [] if folder in skipped else list_names(folder)
        for name in _event_names(set(names_here) - settled(folder) if names_here else ()):
            if is_consumed(id_in_name(name)):
                consumed.append(name)
                continue
            try:
                event = read_event(folder / name, layer)
            except FileNotFoundError:
                continue  # A dream archived it just now.
            except (InputError, OSError) as error:
                cause = error.message if isinstance(error, InputError) else error.strerror or str(error)
                scan.malformed.append(Malformed(str((folder / name).relative_to(home.root)), cause))
                continue
            if is_consumed(event.id):
                consumed.append(name)
            else:
                waiting.setdefault(event.id, event._replace(project=names.layer(layer)))
    scan.events.extend(sorted(waiting.values(), key=lambda event: event.order))
    return scan


def stored_events(home: Home, wanted: Callable[[str], bool]) -> Iterator[Event]:
    """The readable events, archived ones included, whose file names pass the `wanted` test."""
    for layer, top in event_folders(home):
        for folder in (top, top / "archive"):
            for name in filter(wanted, _event_names(list_names(folder))):
                try:
                    yield read_event(folder / name, layer)
                except (InputError, OSError):
                    continue


def find_events(home: Home, event_ids: set[str]) -> list[Event]:
    """This machine's events with those ids."""
    found = list(stored_events(home, lambda name: id_in_name(name) in event_ids))
    if missing := event_ids - {event.id for event in found}:
        # Another tool's event has no id in its name, so the files have to be read.
        found += [
            event for event in stored_events(home, lambda name: not id_in_name(name)) if event.id in missing
        ]
    return found


def _is_event_name(name: str) -> bool:
    return name[-3:].lower() == ".md" and name[0] != "." and name != "README.md"


def _event_names(names: Iterable[str]) -> list[str]:
    return sorted(filter(_is_event_name, names))


def note_quiet_folders(home: Home, consumed: dict[Path, list[str]]) -> bool:
    """Cache which event folders are "quiet": all their events are in `consumed`. True if all of them are.

    Readers skip a quiet folder instead of listing its thousands of files.
    """
    quiet = {}
    for folder, names in consumed.items():
        path = str(folder.relative_to(home.root))
        times = file_times(str(home.root), [path])
        if times and not any(map(_is_event_name, set(list_names(folder)).difference(names))):
            quiet[path] = times
    if quiet != _read_quiet(home):
        write_cache(home.local / local_layout.QUIET, json.dumps(quiet).encode())
    return len(quiet) == len(consumed)


def quiet_folders(home: Home) -> set[Path]:
    """The folders that had no pending event at the last `note_quiet_folders`, and are unchanged since."""
    noted = _read_quiet(home).items()
    return {home.root / path for path, times in noted if are_unchanged(str(home.root), times)}


def _read_quiet(home: Home) -> dict[str, str]:
    return dict(json.loads(read_cache(home.local / local_layout.QUIET) or b"{}"))


class Relation(NamedTuple):
    """A verdict on an event and an entry, given with `relate`. Each is stored in its own file."""

    event: str
    verdict: str
    target: str
    by: str = AGENT


def write_relation(home: Home, relation: Relation) -> None:
    name = f"{clock.now().replace(':', '')}-{ids.derive(*relation)}.json"
    write_file(home.local / local_layout.VERDICTS / name, json.dumps(relation._asdict()).encode())


def read_relations(home: Home, *, until: clock.Time = "") -> dict[Path, Relation]:
    """The waiting verdicts, oldest first. With `until`, only those that were given by then."""
    relations = {}
    for name in list_folder(home.local / local_layout.VERDICTS):
        if until and name.rpartition("-")[0] > until.replace(":", ""):
            break
        path = home.local / local_layout.VERDICTS / name
        try:
            relations[path] = Relation(**json.loads(read_existing(path)))
        except (OSError, ValueError, TypeError):
            continue
    return relations


def latest_relations(relations: dict[Path, Relation]) -> list[Relation]:
    """The latest verdict on each pair."""
    return list({(relation.event, relation.target): relation for relation in relations.values()}.values())
