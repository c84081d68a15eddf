"""The curated files on disk, and the copies of them that were last seen."""

from collections.abc import Iterable
from pathlib import Path

from . import clock, layout, limits
from .capture import Edit
from .clock import Time
from .files import decode, read_file, write_file
from .home import Home
from .secrets import find_secret


class WorkingCopy:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.local / "seen"
        paths = (path.relative_to(self._folder).as_posix() for path in self._folder.rglob("*.md"))
        self.seen = {file: (self._folder / file).read_bytes() for file in filter(layout.is_curated, paths)}
        self.files: dict[str, bytes] = {}
        """What is on disk. A held file has its bytes as last seen."""
        self.held: dict[str, str] = {}
        """The files that are neither captured, patched nor pushed, and why."""
        for file in home.curated_files():
            self._read(file, home.path(file))

    def _read(self, file: str, path: Path) -> None:
        data = None
        try:
            if path.is_symlink() or not path.is_file():
                fault = "is a link or a folder, not a regular file"
            else:
                data = path.read_bytes()
                fault = "" if data == self.seen.get(file) else fault_in(data, self.seen.get(file))
        except FileNotFoundError:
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
        if data is None:
            path.unlink(missing_ok=True)
            self.files.pop(file, None)
        elif write_file(path, data, only_if=is_unchanged):
            self.files[file] = data
        else:
            return False
        self.note_seen([file])
        return True


def fault_in(data: bytes, trusted: bytes | None) -> str:
    """Why these bytes may not be taken into memory, if there is a reason. `trusted` passed before."""
    if len(data) > limits.CURATED_BYTES:
        return f"is larger than the limit of {limits.CURATED_BYTES:,} bytes"
    old = set(decode(trusted or b"").split("\n"))
    secret = find_secret("\n".join("" if line in old else line for line in decode(data).split("\n")))
    return f"holds a secret ({secret.kind}, line {secret.line})" if secret else ""
