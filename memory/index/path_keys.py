"""Keys: index terms such as `file=src/a.py` or `name=parse`, which find the entries about a file.

The hooks' gate imports this for every file that an agent reads, so it avoids importing `re` and `typing`.
"""

import os
from itertools import pairwise

FILE, NAME, GLOB, CUE, GUARD, EXCEPTION = "file=", "name=", "glob=", "cue=", "guard=", "exception="
QUOTE = "quote="
"""The prefix of each kind of key. Terms from text never contain `=`, so they cannot collide with keys."""

_MOST_PARTS = 8
_MOST_READ_BYTES = 200_000
_MOST_NAMES = 400
_SHORTEST_NAME = 5
_SHORTEST_START = 4
_LONGEST_ENDING = 4
_DEFINING = frozenset(
    b"def class func fn fun function const let var val type struct interface enum trait protocol "
    b"module object record static".split()
)
_NOT_IN_NAMES = bytes(byte for byte in range(256) if not (chr(byte).isalnum() or chr(byte) in "_\n"))
_TO_SPACES = bytes.maketrans(_NOT_IN_NAMES, b" " * len(_NOT_IN_NAMES))


def key(kind: str, value: str) -> str:
    """A key of this kind. Spaces become `?`, so that keys can be stored in a space-separated list."""
    return kind + "?".join(value.split())


def path_keys(path: str) -> list[str]:
    """The keys for every way to name a file or its folder: `c.py`, `b/c.py`, `a/b/c.py`, `b/` and `a/b/`."""
    parts = path.lower().strip("/").split("/")[-_MOST_PARTS:]
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    folders = [ending.rpartition("/")[0] + "/" for ending in endings[:-1]]
    return [key(FILE, name) for name in (*endings, *folders)]


def word_starts(path: str) -> list[str]:
    """The words in the file and folder name of `path`, shortened so that `caching` also finds `cached`."""
    names = " ".join(os.path.splitext(path)[0].split("/")[-2:])
    letters = (
        f" {one}" if one.isupper() and before.islower() else one if one.isalpha() else " "
        for before, one in pairwise(f" {names}")
    )
    words = "".join(letters).lower().split()
    return [word[: max(_SHORTEST_START, len(word) - _LONGEST_ENDING)] for word in words if len(word) > 2]


def definition_keys(path: str) -> list[str]:
    """The keys of the functions, types and constants that a source file seems to define."""
    try:
        if not os.path.isfile(path):
            return []
        with open(path, "rb") as file:
            source = file.read(_MOST_READ_BYTES)
    except (OSError, ValueError):
        return []
    if b"\0" in source:
        return []
    names = dict.fromkeys(map(_defined_in, source.split(b"\n")))
    keys = (key(NAME, name.decode("latin-1")) for name in names if len(name) >= _SHORTEST_NAME)
    return list(keys)[:_MOST_NAMES]


def _defined_in(line: bytes) -> bytes:
    """The name that a line of source code defines; empty if it defines none, or only a local variable."""
    words = line.split(None, 3)
    if len(words) < 2:
        return b""
    if words[0].isupper() and line[:1].isalpha() and words[1] == b"=":
        return words[0]
    if _DEFINING.isdisjoint(words[:3]) or not words[0][:1].isalpha():
        return b""
    if line.startswith(b"func ("):  # A Go method: skip the receiver, which precedes the name.
        line = b"func " + line.partition(b")")[2]
    words = line.translate(_TO_SPACES).split()
    is_local = line[:1].isspace() and words[0] in (b"const", b"let", b"var", b"val")
    after = (name for word, name in pairwise(words) if word in _DEFINING)
    return b"" if is_local else next((name for name in after if name not in _DEFINING), b"")
