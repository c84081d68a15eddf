"""Reading and writing files so that a crash leaves the old bytes or the new, never a part."""

import codecs
import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .ids import blake2b

TEMPORARY_PREFIX = ".dreamfold-tmp-"

_SECOND = 1_000_000_000
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Python escapes a byte that is not UTF-8 as a lone surrogate; such bytes are nearly always Windows-1252.
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def write_file(
    path: Path,
    data: bytes,
    *,
    replace: bool = True,
    durable: bool = True,
    only_if: Callable[[], bool] = lambda: True,
) -> bool:
    """Write a whole file by rename, keeping the permissions of the one it replaces.

    With `replace=False`, an existing file raises `FileExistsError`, even in a race.
    `durable=False` skips the flush to disk, for files that can be made again.
    `only_if` is asked at the last moment before the rename, and its answer is returned.
    """
    folders = [path.parent]
    while not folders[-1].is_dir():
        folders.append(folders[-1].parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_beside(path)
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
            if durable:
                _flush(file.fileno())
        if not only_if():
            return False
        if replace:
            os.replace(temporary, path)
        else:
            _link(temporary, path)
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise
    finally:
        temporary.unlink(missing_ok=True)
    # A folder that was just made must itself be flushed into the one above it.
    for folder in folders if durable else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return True


def temporary_beside(path: Path) -> Path:
    return path.with_name(TEMPORARY_PREFIX + os.urandom(6).hex())


def read_file(path: Path) -> bytes | None:
    """The file's bytes, or None if it does not exist."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def file_digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def list_folder(path: Path) -> list[str]:
    """The sorted names in a folder, without hidden ones; none if it does not exist."""
    return sorted(name for name in list_names(path) if name[0] != ".")


def list_names(path: Path) -> list[str]:
    """Every name in a folder, in no order; none if it does not exist."""
    try:
        return os.listdir(path)
    except (FileNotFoundError, NotADirectoryError):
        return []


def disk_tick(time_ns: int) -> int:
    """The nanoseconds within which a second change may leave a file's time as it is."""
    return 2 * _SECOND if time_ns % _SECOND == 0 else _SECOND // 50


def split_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that the data starts with, if any, and its encoding."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    if len(data) % 2 == 0 and data[1:8:2] == b"\0\0\0\0" and data[0]:
        return b"", "utf-16-le"
    return b"", "utf-8"


def decode(data: bytes) -> str:
    """Text as people save it (UTF-8 or UTF-16, with or without a mark), with LF line ends."""
    mark, encoding = split_encoding(data)
    text = data[len(mark) :].decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace")
    return printable(text).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text with no lone surrogates, so that it can be stored as UTF-8."""
    if text.isascii():
        return text
    return text.translate(_STRAY_BYTES).encode("utf-8", "replace").decode()


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # On macOS, fsync leaves the data in the drive's own cache.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
            raise
        # A file system without hard links: claim the name first.
        target.touch(exist_ok=False)
        os.replace(source, target)
