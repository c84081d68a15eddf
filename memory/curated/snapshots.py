"""The bytes of the files that this machine's latest runs changed, so that an undo restores them exactly."""

import json
from collections.abc import Mapping
from pathlib import Path

from .. import local_files
from ..files import file_digest, list_folder, read_file, write_file
from ..home import Home

_KEPT_RUNS = 20

Versions = Mapping[str, bytes | None]
"""Curated files and their bytes. None is a file that does not exist."""


def save_snapshot(home: Home, run_id: str, before: Versions, after: Versions) -> None:
    snapshot = {
        file: (None if (old := before.get(file)) is None else old.decode("latin-1"), file_digest(new or b""))
        for file, new in after.items()
    }
    write_file(_path(home, run_id), json.dumps(snapshot).encode(), durable=False)
    for name in list_folder(home.local / local_files.UNDO)[:-_KEPT_RUNS]:
        (home.local / local_files.UNDO / name).unlink()


def before_run(home: Home, run_id: str, now: Versions) -> dict[str, bytes | None]:
    """The earlier bytes of each file that is still as that run left it."""
    try:
        snapshot = json.loads(read_file(_path(home, run_id)) or b"{}")
    except ValueError:
        return {}
    return {
        file: None if old is None else old.encode("latin-1")
        for file, (old, digest) in snapshot.items()
        if digest == file_digest(now.get(file) or b"")
    }


def _path(home: Home, run_id: str) -> Path:
    return home.local / local_files.UNDO / f"{run_id:0>21}.json"
