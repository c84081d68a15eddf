"""Detects whether a cache can be used: its own bytes are intact, and its inputs have not changed.

Take `file_times` before reading the inputs, and store it with the cache. The hooks' gate imports this
module, so it imports only modules that are already loaded.
"""

import io
import os
import time

from .ids import blake2b

TRAILER_BYTES = 36
"""Each cache file ends in a checksum of 16 bytes and its modification time, as 20 digits."""
_TIME_DIGITS = 20
_ALWAYS_VERIFIED_BYTES = 2_000_000
_CHUNK_BYTES = 1 << 18
_SECOND = 1_000_000_000
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND  # the time resolution of a file system that stores whole seconds


def file_times(root: str, paths: list[str], *, wait: bool = False) -> str:
    """One line with the times and sizes of `paths`, which are absolute or relative to `root`.

    Returns "" (unknown) if a path changed within the last tick of the file system's clock: a second change in
    that tick would go unnoticed. With `wait`, it sleeps through a short tick and returns the line.
    """
    line, change_times = _stat_all(root, paths)
    now = time.time_ns()
    ticks = {_tick(changed) for changed in change_times if abs(now - changed) <= _tick(changed)}
    if not ticks:
        return line
    if wait and _COARSE_TICK not in ticks:
        time.sleep(_FINE_TICK / _SECOND)
        return line
    return ""


def are_unchanged(root: str, line: str) -> bool:
    """Whether the paths in a result of `file_times` still have the same times and sizes."""
    return bool(line) and line == _stat_all(root, line.split("\t")[::2])[0]


def add_checksum(path: str | os.PathLike[str]) -> None:
    """Append the trailer that `is_intact` requires. Call it before the file is renamed into place."""
    status = os.stat(path)
    with open(path, "r+b") as file:
        file.write(_checksum(file, status.st_size) + b"%0*d" % (_TIME_DIGITS, status.st_mtime_ns))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def is_intact(path: str | os.PathLike[str], *, thorough: bool = False) -> bool:
    """Whether a cache file exists and matches its checksum.

    Reading a large file would slow hooks down. Unless `thorough` is set, it passes if its time is unchanged.
    """
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            size = file.seek(-TRAILER_BYTES, os.SEEK_END)
            checksum, written = file.read(TRAILER_BYTES - _TIME_DIGITS), int(file.read(_TIME_DIGITS))
            is_trusted = size > _ALWAYS_VERIFIED_BYTES and written == os.fstat(file.fileno()).st_mtime_ns
            return (is_trusted and not thorough) or checksum == _checksum(file, size)
    except (OSError, ValueError):
        return False


def _checksum(file: io.BufferedIOBase, size: int) -> bytes:
    """The checksum of the file's first `size` bytes. Leaves the file's position after them."""
    digest = blake2b(digest_size=TRAILER_BYTES - _TIME_DIGITS)
    file.seek(0)
    for start in range(0, size, _CHUNK_BYTES):
        digest.update(file.read(min(_CHUNK_BYTES, size - start)))
    return digest.digest()


def _stat_all(root: str, paths: list[str]) -> tuple[str, list[int]]:
    """The line for `file_times`, and the time at which each existing path last changed."""
    fields, change_times = [], []
    for path in paths:
        try:
            status = os.stat(path if path.startswith("/") else f"{root}/{path}")
        except OSError:
            fields += [path, "0"]
        else:
            fields += [path, f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size}"]
            change_times.append(status.st_ctime_ns)
    return "\t".join(fields), change_times


def _tick(time_ns: int) -> int:
    return _COARSE_TICK if time_ns % _SECOND == 0 else _FINE_TICK
