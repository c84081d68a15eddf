"""Clears the temporary files that a killed run left behind."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ..memory import layout, local_files
from ..memory.events.waiting import event_folders
from ..memory.files import TEMPORARY_PREFIX, list_folder
from ..memory.home import Home

_ABANDONED_SECONDS = 3600


def clear_leftovers(home: Home) -> None:
    """The caller holds the lock. Recorders and hooks take none, so their files must also be old."""
    curated = [home.path(layout.curated_folder(layer)) for layer in home.layers()]
    under_lock = [
        *curated,
        *(folder / "archive" for folder in curated),
        *(folder.parent / "ledger" for folder in curated),
        *_inside(home.root / "ledger"),
        *(Path(folder) for folder, _, _ in os.walk(home.local / local_files.SEEN)),
        *(home.local / name for name in (local_files.UNDO, local_files.REPORTS)),
    ]
    for folder in under_lock:
        _clear(folder, float("inf"))
    for folder in (home.local, *_inside(home.local), *(folder for _, folder in event_folders(home))):
        _clear(folder, time.time() - _ABANDONED_SECONDS)


def _inside(folder: Path) -> list[Path]:
    return [folder / name for name in list_folder(folder)]


def _clear(folder: Path, written_before: float) -> None:
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(TEMPORARY_PREFIX) and (folder / name).lstat().st_mtime < written_before:
                (folder / name).unlink()
