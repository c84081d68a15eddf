"""What has happened in a home since its index was written: edited files, and events that wait."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..events.event import Event
from ..events.quiet_folders import quiet_folders
from ..events.relations import read_relations
from ..events.waiting import scan_events
from ..files import file_digest, read_file
from ..home import Home
from ..ledger.stamp import ledger_paths, stamp_of
from ..projects.names import read_names
from .forecast_file import Forecast
from .index import Index
from .keys.of_entries import terms_of
from .view import view_of_event


def is_current(home: Home, index: Index | None) -> bool:
    """Whether the index has every run of the ledger."""
    return index is not None and index.note("ledger") == stamp_of(ledger_paths(home))


def edited_files(home: Home, index: Index | None) -> list[str]:
    """The name and digest of each curated file that is not as the last run left it."""
    query = "SELECT substr(name, 6), value FROM notes WHERE name LIKE 'file %'"
    noted = dict(index.connection.execute(query)) if index else {}
    edited = []
    for file in sorted({*home.curated_files(), *noted}):
        path, digest = home.path(file), ""
        with suppress(OSError):
            digest = file_digest(read_file(path) or b"") if path.is_file() else ""
        if digest != noted.get(file):
            edited.append(f"{file} {digest}")
    return edited


def waiting_events(home: Home, index: Index | None, is_taken: Callable[[str], bool]) -> list[Event]:
    """The events that are not taken. A current index spares the look at those that a dream has consumed."""

    def consumed_in(folder: Path) -> set[str]:
        return set(index.note(f"events {folder.relative_to(home.root)}").split("/")) if index else set()

    return scan_events(home, read_names(home), is_taken, None, consumed_in, quiet_folders(home)).events


def unjudged(home: Home, index: Index | None, *, only_if_idle: bool) -> Forecast | None:
    """The waiting events as they were recorded, if nothing else has changed. It loads no judge.

    With `only_if_idle` it gives up unless nothing waits, so what it returns is exact.
    """
    if index is None or not is_current(home, index) or edited_files(home, index):
        return None
    events = waiting_events(home, index, lambda event_id: index.resolve(event_id) is not None)
    if only_if_idle and (events or read_relations(home)):
        return None
    views = [view_of_event(event) for event in events if not event.is_from_transcript]
    terms = {view.id: " ".join(terms_of(view)) for view in views}
    return Forecast(frozenset(), views, terms, [event.id for event in events])
