"""The curated files on disk, and the copies of them that were last seen."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .. import clock, layout, limits
from ..clock import Time
from ..files import decode, read_file, temporary_beside, write_file
from ..home import Home
from ..secrets import find_secret
from .capture import Edit

_SAVE_SECONDS = 0.05
_BUFFER_BYTES = 4096


class WorkingCopy:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.local / "seen"
        paths = (path.relative_to(self._folder).as_posix() for path in self._folder.rglob("*.md"))
        copies = {file: read_file(self._folder / file) for file in filter(layout.is_curated, paths)}
        self.seen = {file: data for file, data in copies.items() if data is not None}
        self.files: dict[str, bytes] = {}
        """What is on disk. A held file has its bytes as last seen."""
        self.held: dict[str, str] = {}
        """The files that are neither captured, patched nor pushed, and why."""
        self._replaced: dict[str, tuple[bytes | None, Path]] = {}
        """Of each file just written, its earlier bytes and a second name for the file that held them."""
        for file in home.curated_files():
            self._read(file)
        if unfinished := list(filter(self._may_be_half_saved, self.seen)):
            time.sleep(_SAVE_SECONDS)
            for file in unfinished:
                self._read(file)

    def _may_be_half_saved(self, file: str) -> bool:
        """Editors move a file away or empty it, and then write it a buffer at a time."""
        size = len(self.files.get(file, b""))
        return size < len(self.seen[file]) and size % _BUFFER_BYTES == 0

    def _read(self, file: str) -> None:
        path, data = self._home.path(file), None
        try:
            if not stat.S_ISREG(path.lstat().st_mode):
                fault = "is a link or a folder, not a regular file"
            else:
                data = path.read_bytes()
                fault = "" if data == self.seen.get(file) else fault_in(data, self.seen.get(file))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        if fault:
            self.held[file] = fault
            data = self.seen.get(file)
        if data is not None:
            self.files[file] = data

    def edits(self, now: Time) -> dict[str, Edit]:
        changed = (file for file in {*self.files, *self.seen} if self.files.get(file) != self.seen.get(file))
        return {
            file: Edit(self.seen.get(file), self.files.get(file), self._saved(file, now)) for file in changed
        }

    def _saved(self, file: str, now: Time) -> Time:
        try:
            return min(now, clock.from_epoch(self._home.path(file).stat().st_mtime))
        except OSError:
            return now

    def note_seen(self, files: Iterable[str]) -> None:
        for file in files:
            if file in self.files:
                write_file(self._folder / file, self.files[file])
                self.seen[file] = self.files[file]
            else:
                (self._folder / file).unlink(missing_ok=True)
                self.seen.pop(file, None)

    def write(self, file: str, data: bytes | None) -> bool:
        """Write or delete a file, unless it is held or has changed since it was read."""
        path = self._home.path(file)

        def is_unchanged() -> bool:
            return read_file(path) == self.files.get(file)

        if file in self.held or not is_unchanged():
            return False
        former = temporary_beside(path)
        with suppress(OSError):
            os.link(path, former)
        if data is None:
            path.unlink(missing_ok=True)
        elif not write_file(path, data, only_if=is_unchanged):
            former.unlink(missing_ok=True)
            return False
        self._replaced[file] = (self.files.get(file), former)
        self._take(file, data)
        return True

    def overtaken(self) -> list[str]:
        """The files that somebody saved while we wrote them. They count as not written.

        That person cannot have read our lines yet, so a save without them deletes nothing.
        """
        replaced, self._replaced = self._replaced, {}
        found = []
        for file, (before, former) in replaced.items():
            path, late = self._home.path(file), read_file(former)
            is_ours = read_file(path) == self.files.get(file)
            if is_ours and late in (None, before):
                former.unlink(missing_ok=True)
                continue
            found.append(file)
            self._take(file, before)
            # A program that had opened the file before our rename wrote to the one that we replaced.
            if is_ours:
                os.replace(former, path)
            elif late and before and late != before and late.startswith(before):
                with open(path, "ab") as current:
                    current.write(late.removeprefix(before))
            former.unlink(missing_ok=True)
        return found

    def _take(self, file: str, data: bytes | None) -> None:
        if data is None:
            self.files.pop(file, None)
        else:
            self.files[file] = data
        self.note_seen([file])


def fault_in(data: bytes, trusted: bytes | None) -> str:
    """Why these bytes may not be taken into memory, if there is a reason. `trusted` passed before."""
    if len(data) > limits.CURATED_BYTES:
        return f"is larger than the limit of {limits.CURATED_BYTES:,} bytes"
    old = set(decode(trusted or b"").split("\n"))
    secret = find_secret("\n".join("" if line in old else line for line in decode(data).split("\n")))
    return f"holds a secret ({secret.kind}, line {secret.line})" if secret else ""
