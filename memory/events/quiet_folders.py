"""Remembers the event folders in which nothing waits, so that a reader need not list thousands of files."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from .. import local_files
from ..files import disk_tick, list_names, read_file, write_file
from ..home import Home
from .waiting import is_event_name


def note_quiet_folders(home: Home, consumed: dict[Path, list[str]]) -> bool:
    """Note each folder that holds only these consumed events, and say whether all of them do."""
    quiet = {}
    for folder, names in consumed.items():
        changed = _changed(folder)
        # A file that arrives within the same tick of the disk's clock would leave the time as it is.
        is_settled = time.time_ns() - changed > disk_tick(changed)
        if is_settled and not any(map(is_event_name, set(list_names(folder)).difference(names))):
            quiet[str(folder.relative_to(home.root))] = changed
    if quiet != _noted(home):
        write_file(home.local / local_files.QUIET, json.dumps(quiet).encode(), durable=False)
    return len(quiet) == len(consumed)


def quiet_folders(home: Home) -> set[Path]:
    """The noted folders that nothing has entered since."""
    folders = ((home.root / name, changed) for name, changed in _noted(home).items())
    return {folder for folder, changed in folders if _changed(folder) == changed}


def _noted(home: Home) -> dict[str, int]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(read_file(home.local / local_files.QUIET) or b"{}"))
    return {}


def _changed(folder: Path) -> int:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return 0
