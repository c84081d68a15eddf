"""Reads, decodes and writes files. Writes are atomic: a crash leaves either the old bytes or the new."""

import codecs
import errno
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import BinaryIO, Literal, NamedTuple

from . import local_layout
from .errors import InputError
from .freshness import TRAILER_BYTES, add_checksum, is_intact
from .ids import blake2b
from .limits import FILE_BYTES

TEMPORARY_PREFIX = ".dreamfold-tmp-"

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# Encodings that Windows and old Mac editors use. A longer list would make guesses less accurate.
_LEGACY_ENCODINGS = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8_r", "mac_roman"),
    *("gb18030", "big5", "cp932", "euc_jp", "cp949", "utf_16_be", "utf_16_le"),
)
# Python escapes a byte that is not valid UTF-8 as a lone surrogate. This table reads it as cp1252.
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_VALID_PER_STRAY_BYTE = 3
_BYTES_PER_NUL = 20


class Decoded(NamedTuple):
    """The text of a file, and what is needed to write the same bytes back."""

    exact: str
    """The text with its own line ends, and with invalid bytes as lone surrogates."""
    codec: str = "utf-8"
    mark: bytes = b""
    """The byte order mark, if the file has one."""
    legacy: str = ""
    """The encoding that was guessed or assumed. Empty for Unicode."""

    @property
    def text(self) -> str:
        """The text with LF line ends and no lone surrogates."""
        return printable(self.exact).replace("\r\n", "\n").replace("\r", "\n")

    def encode(self, text: str) -> bytes:
        errors = "surrogateescape" if self.codec == "utf-8" else "surrogatepass"
        return self.mark + text.encode(self.codec, errors)

    def warnings(self, name: str) -> list[str]:
        """A warning that the file `name` was read in a legacy encoding; an empty list if it was Unicode."""
        return [f"{name} is not UTF-8, and was read in the encoding {self.legacy}"] if self.legacy else []


def write_file(
    path: Path,
    data: bytes,
    *,
    replace: bool = True,
    durable: bool = True,
    checksum: bool = False,
    only_if: Callable[[], bool] = lambda: True,
) -> bool:
    """Write a whole file atomically, keeping the permissions of the file that it replaces.

    With `replace=False`, an existing file raises `FileExistsError`, even in a race. `durable=False` skips the
    flush to disk, for files that can be rebuilt. `only_if` is called just before the rename: if it returns
    False, nothing is written and this returns False.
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
        if checksum:
            add_checksum(temporary)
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
    if not durable:
        return True
    # Flush the file's folder, and the parent of each folder that was just created.
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return True


def write_cache(path: Path, data: bytes) -> None:
    """Write a cache file with a checksum. Ignore write errors: the home may be read-only."""
    with suppress(OSError):
        write_file(path, data, durable=False, checksum=True)


def read_cache(path: Path) -> bytes:
    """What `write_cache` stored; empty if the file is missing or damaged."""
    with suppress(OSError):
        if is_intact(path, thorough=True):
            return path.read_bytes()[:-TRAILER_BYTES]
    return b""


def delete_damaged_caches(local: Path) -> bool:
    """Verify the caches that can be too large for readers to verify. True if any file was deleted."""
    caches = [local / name for name in (local_layout.INDEX, local_layout.FORECAST, *local_layout.SLOW_CACHES)]
    has_deleted = False
    for file in (file for cache in caches for file in (cache, *cache.rglob("[!.]*"))):
        with suppress(OSError):
            if file.is_file() and not is_intact(file, thorough=True):
                file.unlink()
                has_deleted = True
    return has_deleted


def temporary_beside(path: Path) -> Path:
    return path.with_name(TEMPORARY_PREFIX + os.urandom(6).hex())


def read_file(path: Path, limit: int = FILE_BYTES) -> bytes | None:
    """Like `read_existing`, but None if the file does not exist."""
    try:
        return read_existing(path, limit)
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_existing(path: Path, limit: int = FILE_BYTES) -> bytes:
    """The file's bytes. A file of more than `limit` bytes is not read, and raises `OSError`."""
    status = path.stat()
    if status.st_size > limit:
        raise OSError(errno.EFBIG, f"it is larger than the limit of {limit:,} bytes", str(path))
    # Treat a pipe or a device as empty: reading it might never end.
    return path.read_bytes() if S_ISREG(status.st_mode) or S_ISDIR(status.st_mode) else b""


def read_input(stream: BinaryIO, limit: int, what: str) -> bytes:
    """All of a stream, such as standard input. Stops reading and raises after `limit` bytes."""
    if len(data := stream.read(limit + 1)) > limit:
        raise InputError(f"{what} is larger than the limit of {limit:,} bytes")
    return data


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


def decode_text(data: bytes, guess: Literal["never", "unless cp1252", "best"] = "unless cp1252") -> Decoded:
    """Decode a file. `guess` says when charset-normalizer chooses the encoding of one that is not Unicode.

    Without a guess, each byte that is not valid UTF-8 is read as cp1252. "best" misreads about one cp1252
    file in five, so use it only where the user can override the encoding.
    """
    mark = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
    is_unmarked_utf16 = len(data) % 2 == 0 and data[1:8:2] == b"\0\0\0\0" and data[0]
    codec = _BYTE_ORDER_MARKS.get(mark, "utf-16-le" if is_unmarked_utf16 else "utf-8")
    try:
        text = data[len(mark) :].decode(codec, "surrogateescape" if codec == "utf-8" else "surrogatepass")
    except UnicodeDecodeError:
        text = data[len(mark) :].decode(codec, "replace")
    if mark or is_unmarked_utf16 or _is_mostly_utf8(data):
        return Decoded(text, codec, mark)
    # Western text hardly ever has five non-ASCII bytes in a row, and text in other scripts nearly always has.
    if guess == "never" or (guess == "unless cp1252" and not re.search(rb"[\x80-\xff]{5}|\0", data)):
        return Decoded(text, legacy="cp1252")

    from charset_normalizer import from_bytes

    # Guess from the non-ASCII lines only: ASCII reads the same in every candidate encoding.
    sample = data if b"\0" in data else b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    # Try mac_roman only for "best": nearly any cp1252 file is plausible as mac_roman too.
    candidates = [name for name in _LEGACY_ENCODINGS if name != "mac_roman" or guess == "best"]
    matches = list(from_bytes(sample, cp_isolation=candidates))
    western = next((match for match in matches if "cp1252" in match.could_be_from_charset), None)
    if not matches:
        return Decoded(text, legacy="cp1252")
    is_tie = western and western.chaos <= matches[0].chaos and not matches[0] < western
    codec = "cp1252" if is_tie else matches[0].encoding
    return Decoded(data.decode(codec, "replace"), codec, legacy=codec)


def decode(data: bytes) -> str:
    """The text with LF line ends. It never guesses, so the same bytes read the same on every machine."""
    return decode_text(data, "never").text


def printable(text: str) -> str:
    """The text with no lone surrogates, so that it can be stored as UTF-8."""
    if text.isascii():
        return text
    return text.translate(_STRAY_BYTES).encode("utf-8", "replace").decode()


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether the data is UTF-8, apart from a few bytes that were pasted in from another encoding."""
    text = data.decode("utf-8", "replace")
    stray = text.count("\ufffd") - data.count("\ufffd".encode())
    valid = len(text) - len(text.encode("ascii", "ignore")) - stray
    return stray * _VALID_PER_STRAY_BYTE <= valid and data.count(0) * _BYTES_PER_NUL <= len(data)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # On macOS, fsync leaves the data in the drive's own cache, so flush that too.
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
        # The file system has no hard links. Reserve the name with an empty file, then replace that.
        target.touch(exist_ok=False)
        os.replace(source, target)
