"""Tells, from file times alone, whether anything that a search reads has changed."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from ... import local_files
from ...events.waiting import event_folders
from ...files import disk_tick, list_folder
from ...home import Home
from ..index import index_path

Signature = list[tuple[Path, int, int, int]]


def signature(home: Home) -> Signature | None:
    """None just after a change: a second one within the same tick of the disk's clock would not show."""
    found: Signature = []
    for path in _watched(home):
        try:
            status = os.stat(path)
        except OSError:
            continue
        if abs(time.time_ns() - status.st_ctime_ns) < disk_tick(status.st_ctime_ns):
            return None
        found.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
    return found


def _watched(home: Home) -> Iterator[Path]:
    yield index_path(home)
    yield from (home.local / name for name in (local_files.SETTINGS, local_files.NAMES, local_files.VERDICTS))
    yield from (home.root / "ledger" / month for month in list_folder(home.root / "ledger")[-2:])
    yield from (folder for _, folder in event_folders(home))
    yield from map(home.path, home.curated_files())
