"""The curated files on disk, and the copies of them that were last seen."""

import errno
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from .. import clock, layout, limits
from ..clock import Time
from ..files import decode, read_existing, read_file, temporary_beside, write_file
from ..home import Home
from ..layout import chosen_spelling, copied_from, is_same_file
from ..secrets import find_secret
from .capture import Edit
from .document import Document
from .entry_blocks import size_fault
from .revisions import note_revision, read_revisions

_SAVE_SECONDS = 0.05
_BUFFER_BYTES = 4096
_NEIGHBOURS = 3


class FileFault(NamedTuple):
    """Why a curated file is not captured, patched or pushed, and what the user can do about it."""

    cause: str
    remedy: str = "make it a regular file that you can read"


_TOO_LARGE = FileFault(
    f"is larger than the limit of {limits.CURATED_BYTES:,} bytes", "split it into smaller files"
)


class WorkingCopy:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.seen: dict[str, bytes] = {}
        self._seen_paths: dict[str, Path] = {}
        for path in sorted(home.seen.rglob("*.md")):
            file = chosen_spelling([path.relative_to(home.seen).as_posix()])
            if layout.is_curated(file) and (data := read_file(path)) is not None:
                self.seen[file], self._seen_paths[file] = data, path
        self.files: dict[str, bytes] = {}
        """The bytes on disk. For a file in `held`, the bytes last seen."""
        self.held: dict[str, FileFault] = {}
        """The files that are not captured, patched or pushed, each with the reason."""
        self._modified: dict[str, int] = {}
        """Each file's modification time when we last read or wrote it."""
        self._other_spellings: dict[str, list[Path]] = {}
        """For each file, the paths that differ from it only in case. Their content is read as part of it."""
        self._replaced: dict[str, tuple[bytes | None, Path]] = {}
        """For each file just written: its earlier bytes, and a hard link to the file that was replaced."""
        for file in sorted({file.lower(): file for file in reversed(home.curated_files())}.values()):
            self._read(file)
        if unfinished := [
            file for file in self.seen if self._may_be_half_saved(file) and not copied_from(file)
        ]:
            time.sleep(_SAVE_SECONDS)
            for file in unfinished:
                self._read(file)

    def _may_be_half_saved(self, file: str) -> bool:
        """Whether an editor may still be writing `file`: it has shrunk to a multiple of the buffer size."""
        size = len(self.files.get(file, b""))
        return size < len(self.seen[file]) and size % _BUFFER_BYTES == 0

    def _read(self, file: str) -> None:
        path, data, fault = self._home.path(file), None, None
        try:
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode):
                fault = FileFault("is a link or a folder, not a regular file")
            else:
                data, self._modified[file] = self._with_other_spellings(file, path), status.st_mtime_ns
                if data != self.seen.get(file):
                    fault = _fault_on_disk(file, data, self.seen.get(file))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            fault = (
                _TOO_LARGE if error.errno == errno.EFBIG else FileFault(f"cannot be read ({error.strerror})")
            )
        if fault:
            self.held[file] = fault
            data = self.seen.get(file)
        if data is not None:
            self.files[file] = data

    def _with_other_spellings(self, file: str, path: Path) -> bytes:
        data = read_existing(path, limits.CURATED_BYTES)
        for other in self._home.spellings(path):
            if other.is_file() and not other.is_symlink() and not other.samefile(path):
                data = _joined(data, read_existing(other, limits.CURATED_BYTES))
                self._other_spellings.setdefault(file, []).append(other)
        return data

    def edits(self, now: Time) -> dict[str, Edit]:
        changed = {file for file in {*self.files, *self.seen} if self.files.get(file) != self.seen.get(file)}
        return {file: self._edit(file, now) for file in changed | (self._other_spellings.keys() - self.held)}

    def _edit(self, file: str, now: Time) -> Edit:
        modified, is_older = self._modified.get(file), False
        with suppress(OSError, KeyError):
            is_older = modified is not None and modified < self._seen_paths[file].stat().st_mtime_ns
        saved = now if modified is None else min(now, clock.from_epoch(modified / 1e9))
        before, after = self.seen.get(file), self.files.get(file)
        revisions = read_revisions(self._home, file, saved, before, after)
        return Edit(before, after, saved, revisions, is_older, self._home.settings.machine)

    def note_seen(self, files: Iterable[str]) -> None:
        """Record these files as seen, once their edits have been captured."""
        for file in files:
            if others := self._other_spellings.pop(file, None):
                write_file(self._home.path(file), self.files[file])
                for other in others:
                    other.unlink(missing_ok=True)
            self._keep_copy(file, by_hand=True)

    def _keep_copy(self, file: str, *, by_hand: bool) -> None:
        path, data = self._home.seen / file, self.files.get(file)
        note_revision(self._home, file, self.seen.pop(file, None), data, by_hand=by_hand)
        earlier = self._seen_paths.pop(file, path)
        if data is None or earlier != path:
            earlier.unlink(missing_ok=True)
        if data is not None:
            write_file(path, data)
            # Give the copy the original's mtime, so that a later overwrite with an older file is detected.
            os.utime(path, ns=(time.time_ns(), min(self._modified.get(file, 0), time.time_ns())))
            self.seen[file], self._seen_paths[file] = data, path

    def write(self, file: str, data: bytes | None) -> bool:
        """Write or delete a file. Returns False if it is in `held` or has changed since it was read."""
        if copied_from(file):
            return True
        if other := next((one for one in self.files if one != file and is_same_file(one, file)), ""):
            if data is None:
                return True
            if other in self.held:
                return False
            self._change_spelling(other, file)
        path = self._home.path(file)

        def is_unchanged() -> bool:
            return read_file(path) == self.files.get(file)

        if file in self.held or not is_unchanged():
            return False
        hard_link = temporary_beside(path)
        with suppress(OSError):
            os.link(path, hard_link)
        if data is None:
            path.unlink(missing_ok=True)
        elif not write_file(path, data, only_if=is_unchanged):
            hard_link.unlink(missing_ok=True)
            return False
        self._replaced[file] = (self.files.get(file), hard_link)
        with suppress(OSError):
            self._modified[file] = path.stat().st_mtime_ns
        self._update(file, data)
        return True

    def _change_spelling(self, old: str, new: str) -> None:
        """Track a file under the spelling that other machines use. Its name on disk does not change."""
        self.files[new] = self.files.pop(old)
        if old in self.seen:
            self.seen[new], self._seen_paths[new] = self.seen.pop(old), self._seen_paths.pop(old)

    def overtaken(self) -> list[str]:
        """Return the files that someone saved while we wrote them, and reset their copies last seen.

        The save cannot contain our new lines. Without the reset, it would look as if the person deleted them.
        """
        replaced, self._replaced = self._replaced, {}
        found = []
        for file, (before, hard_link) in replaced.items():
            path, late_write = self._home.path(file), read_file(hard_link)
            has_our_bytes = read_file(path) == self.files.get(file)
            if has_our_bytes and late_write in (None, before):
                hard_link.unlink(missing_ok=True)
                continue
            found.append(file)
            self._modified.pop(file, None)
            self._update(file, before)
            # A program that opened the file before our rename wrote to the replaced file. Recover that.
            if has_our_bytes:
                os.replace(hard_link, path)
            elif late_write and before and late_write != before and late_write.startswith(before):
                with open(path, "ab") as current:
                    current.write(late_write.removeprefix(before))
            hard_link.unlink(missing_ok=True)
        return found

    def _update(self, file: str, data: bytes | None) -> None:
        if data is None:
            self.files.pop(file, None)
        else:
            self.files[file] = data
        self._keep_copy(file, by_hand=False)


def _joined(data: bytes, other: bytes) -> bytes:
    """Return `data` with the blocks appended that only `other` has."""
    document = Document(data)
    present = {block.raw for block in document.blocks}
    added = [block.raw for block in Document(other).blocks if block.raw not in present]
    return document.encode(document.lines + document.new_lines("\n" + "\n\n".join(added))) if added else data


def _fault_on_disk(file: str, data: bytes, trusted: bytes | None) -> FileFault | None:
    if secret := find_secret(file.replace("/", " ")):
        return FileFault(f"has a secret in its name ({secret.kind})", "rename it; it has not been pushed")
    if fault := content_fault(data, trusted):
        return fault
    too_long = {block.raw: cause for block in Document(data).entries if (cause := size_fault(block))}
    if too_long:
        for block in Document(trusted or b"").entries:
            too_long.pop(block.raw, None)
    return next((FileFault(cause, "shorten that entry, or split it") for cause in too_long.values()), None)


def content_fault(data: bytes, trusted: bytes | None) -> FileFault | None:
    """The reason to reject these bytes: their size, or a secret that is not also in `trusted`."""
    if len(data) > limits.CURATED_BYTES:
        return _TOO_LARGE
    old = decode(trusted or b"")
    if secret := find_secret(_around_changes(decode(data), old), apart_from=old):
        cause = f"contains a secret ({secret.kind}, line {secret.line})"
        return FileFault(cause, "remove the secret from that line; it has not been pushed")
    return None


def _around_changes(text: str, old: str) -> str:
    """Blank the one-line list items that are far from any change. Other lines may label a new secret."""
    lines, old_lines = text.split("\n"), old.split("\n")
    old_pairs = set(pairwise(["", *old_lines]))
    changed = (number for number, pair in enumerate(pairwise(["", *lines])) if pair not in old_pairs)
    kept = {near for number in changed for near in range(number - _NEIGHBOURS, number + _NEIGHBOURS + 1)}
    for number, pair in enumerate(pairwise([*lines, ""])):
        if not all(line.startswith("- ") for line in pair):
            kept.add(number)
    return "\n".join(line if number in kept else "" for number, line in enumerate(lines))
