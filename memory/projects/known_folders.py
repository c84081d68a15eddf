"""Remembers which folders on this machine belong to which project. Their paths are never synced.

Each folder's `Note` is stored under its path and also under its inode, so that it is found after a rename.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import ids, local_layout
from ..files import list_folder, list_names, read_file, write_file
from ..home import Home
from .checkout import checkout_at, find_checkout
from .names import read_names

_BY_PATH, _BY_INODE = "path-", "inode-"
_FIRST_NOTED = ".since"


class Note(NamedTuple):
    path: str
    project: str
    born: int = 0
    """The folder's creation time in nanoseconds, or 0. It distinguishes a rename from a reused inode."""
    is_checkout: bool = False
    is_pinned: bool = False
    is_founder: bool = False
    """Whether the project began in this folder. If so, other folders of the same name do not get it."""


class Folders:
    def __init__(self, home: Home) -> None:
        self._store = home.local / local_layout.FOLDERS
        self._names = frozenset(list_names(self._store))

    def at(self, folder: Path) -> Note | None:
        """The `Note` stored for `folder`, even if the folder has since been renamed or moved."""
        if not self._names:
            return None
        moved = self._read(_inode_name(folder))
        if moved and (moved.path == str(folder) or (moved.born and moved.born == birth_of(folder))):
            return moved
        return self._read(_path_name(folder))

    def all(self) -> list[Note]:
        notes = (self._read(name) for name in sorted(self._names) if name.startswith(_BY_PATH))
        return [note for note in notes if note]

    def is_new(self, folder: Path) -> bool:
        """Whether `folder` was created after this home stored its first `Note`."""
        since = read_file(self._store / _FIRST_NOTED) or b""
        return since.isdigit() and birth_of(folder) > int(since)

    def write(self, folder: Path, note: Note) -> None:
        """Store `note` for `folder`, if it differs from the stored one."""
        earlier = self.at(folder)
        note = note._replace(path=str(folder), born=earlier.born if earlier else 0)
        if note == earlier and _inode_name(folder) in self._names:
            return
        if _FIRST_NOTED not in self._names:
            import time

            write_file(self._store / _FIRST_NOTED, str(time.time_ns()).encode(), durable=False)
        self.remove(folder)
        data = json.dumps(note._replace(born=birth_of(folder))._asdict()).encode()
        for name in filter(None, (_path_name(folder), _inode_name(folder))):
            write_file(self._store / name, data, durable=note.is_pinned)

    def remove(self, folder: Path) -> None:
        if note := self.at(folder):
            for name in (_path_name(Path(note.path)), _inode_name(folder)):
                if self._read(name) == note:
                    (self._store / name).unlink(missing_ok=True)

    def _read(self, name: str) -> Note | None:
        if name in self._names:
            with suppress(OSError, ValueError, TypeError, AttributeError):
                fields = json.loads(read_file(self._store / name) or b"")
                return Note(**{key: value for key, value in fields.items() if key in Note._fields})
        return None


def known_checkouts(home: Home) -> dict[str, list[Path]]:
    """The top folders of each project's working trees on this machine, main trees before worktrees."""
    if not list_folder(home.local / local_layout.FOLDERS):
        return {}
    names, found = read_names(home), dict[str, list[Path]]()
    for note in Folders(home).all():
        folder = Path(note.path)
        checkout = find_checkout(folder) if note.is_pinned else checkout_at(folder)
        # Compare creation times: another repository may since have been cloned to the same path.
        if checkout and folder.is_dir() and note.born in (0, birth_of(folder)):
            found.setdefault(names.current(note.project), []).append(checkout.top)
    return {
        project: sorted(set(tops), key=lambda top: ((top / ".git").is_file(), top))
        for project, tops in found.items()
    }


def birth_of(folder: Path) -> int:
    """A folder's creation time in nanoseconds, or 0 if the file system does not record it."""
    try:
        if sys.platform == "linux":
            return _linux_birth(folder)
        return int(getattr(folder.stat(), "st_birthtime", 0) * 1e9)
    except (OSError, AttributeError):
        return 0


def _linux_birth(folder: Path) -> int:
    """Python's `stat` leaves the birth time out on Linux, so this calls statx(2)."""
    import ctypes
    import struct

    at_working_directory, wants_birth, birth_offset = -100, 0x800, 80
    result = ctypes.create_string_buffer(256)
    failed = ctypes.CDLL(None).statx(at_working_directory, os.fsencode(folder), 0, wants_birth, result)
    if failed or not struct.unpack_from("I", result)[0] & wants_birth:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", result, birth_offset)
    return int(seconds * 1_000_000_000 + nanoseconds)


def _path_name(folder: Path) -> str:
    return ids.folder_id(os.fsencode(folder))


def _inode_name(folder: Path) -> str:
    # The device number is left out, because macOS changes it at each boot.
    try:
        return f"{_BY_INODE}{folder.stat().st_ino}"
    except OSError:
        return ""
