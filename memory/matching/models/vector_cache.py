"""A cache of vectors on disk, keyed by a digest of the text. It contains no text and may be deleted.

Each save adds one immutable file, so processes need no lock. Damaged files are ignored. Each model has its
own folder, and its first save deletes the folders of other models.
"""

import os
import shutil
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...files import list_folder, read_cache, write_file

Vectors = NDArray[np.float32]

_DIGEST_BYTES = 16
_MOST_FILES = 24


def digest(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "replace"), digest_size=_DIGEST_BYTES).digest()


class VectorCache:
    def __init__(self, folder: Path, width: int) -> None:
        self._folder = folder
        self._width = width
        self._unsaved: list[bytes] = []
        self._files: list[Path] = []
        with suppress(OSError):
            self._files = [folder / name for name in list_folder(folder)]
        self._rows = self._read_files()

    def __contains__(self, key: bytes) -> bool:
        return key in self._rows

    def get(self, keys: list[bytes]) -> Vectors:
        halves = np.frombuffer(b"".join([self._rows[key] for key in keys]), "<f2")
        return halves.reshape(len(keys), self._width).astype(np.float32)

    def put(self, key: bytes, vector: Vectors) -> None:
        self._rows[key] = vector.astype("<f2").tobytes()
        self._unsaved.append(key)

    def save(self) -> None:
        """Write the new vectors as one file. If there are too many files, merge them all into that one."""
        if not self._unsaved:
            return
        merging = len(self._files) >= _MOST_FILES
        # Merge what is on disk, not what is in memory: a purge may have deleted files since they were read.
        rows = self._read_files() if merging else {}
        rows |= {key: self._rows[key] for key in self._unsaved}
        file = self._folder / f"{os.urandom(8).hex()}.bin"
        with suppress(OSError):
            write_file(file, b"".join([key + row for key, row in rows.items()]), durable=False, checksum=True)
            if not self._files:
                self._delete_other_folders()
            while merging and self._files:
                self._files.pop().unlink(missing_ok=True)
            self._files.append(file)
            self._unsaved = []

    def _delete_other_folders(self) -> None:
        for name in list_folder(self._folder.parent):
            if name != self._folder.name:
                shutil.rmtree(self._folder.parent / name, ignore_errors=True)

    def _read_files(self) -> dict[bytes, bytes]:
        rows, size = {}, _DIGEST_BYTES + 2 * self._width
        for file in self._files:
            data = read_cache(file)
            for start in range(0, len(data), size):
                rows[data[start : start + _DIGEST_BYTES]] = data[start + _DIGEST_BYTES : start + size]
        return rows
