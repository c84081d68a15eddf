"""Purge, the one rewrite: blanks purged entries in the ledger, and deletes local copies of their words."""

import shutil
from pathlib import Path

from .. import ids, lines
from ..attributes import NO_ATTRIBUTES
from ..events.waiting import find_events
from ..files import list_folder, read_file, write_file
from ..home import Home
from .fold import State
from .records import Add, Ask, Check, Merge, Move, Record, Replace, Reword, Run, Shadow, Unknown


def purged_ids(state: State) -> set[str]:
    return {entry.id for entry in state.entries.values() if entry.purged}


def blanked(run: Run, purged: set[str]) -> Run:
    return run._replace(records=[_blanked(record, purged) for record in run.records]) if purged else run


def _blanked(record: Record, purged: set[str]) -> Record:
    match record:
        case Add() if record.id in purged:
            return record._replace(text="", why="", attributes=NO_ATTRIBUTES, raw="", section="", reason="")
        case Reword() if record.id in purged:
            # The digest stays, since a machine that has not heard of the purge may still show that line.
            was = lines.digest_of(lines.body_of(record.raw)) if record.raw else record.was
            return record._replace(text="", was=was, why="", attributes=NO_ATTRIBUTES, raw="", reason="")
        case Check() | Unknown() if record.id in purged:
            return Check(record.id)
        case Move() if record.id in purged:
            return record._replace(section="", reason="")
        # A reason can quote either statement.
        case Replace() | Merge() | Shadow() if purged & {record.id, record.winner}:
            return record._replace(reason="")
        case Ask() if purged.intersection(record.entries):
            return record._replace(reason="")
    return record


def erase_local_copies(home: Home, state: State, purged: set[str]) -> None:
    """Delete the events, reports, undo copies and index that hold purged words, once for each purge."""
    events = {item.event for entry_id in purged for item in state.entries[entry_id].evidence}
    # An undo takes evidence back, but the event's file still holds the words.
    events |= {event for event, holder in state.consumed.items() if holder in purged}
    done, mark = ids.derive(*sorted(purged | events), length=16).encode(), home.local / "erased"
    if not purged or read_file(mark) == done:
        return
    for event in find_events(home, events):
        Path(event.path).unlink(missing_ok=True)
    for name in list_folder(home.local / "reports"):
        # Any report may quote the entry beside another. `report` draws it again from the ledger.
        path = home.local / "reports" / name
        if name.endswith(".md") or _mentions(path, purged | events):
            path.unlink()
    shutil.rmtree(home.local / "undo", ignore_errors=True)
    for index in home.local.glob("index.*"):
        index.unlink()
    write_file(mark, done)


def _mentions(path: Path, keys: set[str]) -> bool:
    text = path.read_text(errors="replace")
    return any(key in text for key in keys)
