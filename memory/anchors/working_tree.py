"""How the working tree differs from its commit, in the names that a statement uses.

Agents record before they commit, so the commit alone would give anchors that the agent had just removed, and
lack files that it had just made. The differences are stored with the event as short digests, which quote
neither the statement nor the code.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from .. import ids
from .anchor import Anchor
from .git import LARGEST_FILE, Repository, Unreadable
from .manifests import Declared, declared_in, families_of
from .names import words_to_check

_MOST_FILES_READ = 300
_MOST_DIGESTS = 60
_WORD = re.compile(r"\w+")


class WorkingTree:
    """Reads nothing until a statement has a name. If git fails or is slow, it finds no differences."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def differences(self, text: str) -> str:
        """A digest for each name that the working tree adds, and for each that it takes out of a file."""
        names = words_to_check(text)
        found = [_digest(name) for name in sorted(names) if self.adds(name)]
        words = set(_words(" ".join(names)))
        for path, removed in self._removed.items() if words else ():
            found += [_digest(word, path) for word in sorted(words & removed)]
            found += [
                _digest("", place)
                for place in self._deleted(path)
                if words.intersection(_words(PurePosixPath(place).name))
            ]
        return " ".join(list(dict.fromkeys(found))[:_MOST_DIGESTS])

    def adds(self, name: str) -> bool:
        """Whether a name is a path or a script that is not committed yet."""
        part = f"/{name.removeprefix('./').strip('/')}/"
        return any(part in path for path in self._new_paths) or any(
            name in declared for declared in self._new_declarations
        )

    @cached_property
    def _changes(self) -> dict[str, str]:
        with suppress(Unreadable):
            return self._repository.uncommitted()
        return {}

    @cached_property
    def _new_paths(self) -> list[str]:
        return [f"/{path.rstrip('/')}/" for path, blob in self._changes.items() if not blob]

    @cached_property
    def _new_declarations(self) -> list[Declared]:
        return [
            declared_in(path, self._read(path), family) or {}
            for path in self._changes
            for family in families_of(path)
        ]

    @cached_property
    def _removed(self) -> dict[str, set[str]]:
        """By file, the words that its code has lost."""
        removed: dict[str, set[str]] = {}
        changed = [(path, blob) for path, blob in self._changes.items() if blob]
        with suppress(Unreadable):
            for path, blob in changed[:_MOST_FILES_READ]:
                before = self._repository.read(blob) or b""
                removed[path] = _code_words(path, before) - _code_words(path, self._read(path))
        return removed

    def _deleted(self, path: str) -> Iterator[str]:
        """Those of a file and its folders that are not on the disk."""
        for place in (path, *(f"{folder}/" for folder in PurePosixPath(path).parents)):
            if not os.path.lexists(self._repository.folder / place):
                yield place

    def _read(self, path: str) -> bytes:
        file = self._repository.folder / path
        with suppress(OSError):
            if file.is_file() and not file.is_symlink() and file.stat().st_size < LARGEST_FILE:
                return file.read_bytes()
        return b""


def was_added(anchor: Anchor, differences: str) -> bool:
    """Whether the working tree had the path or script that its commit lacked."""
    return _digest(anchor.name.rpartition(" ")[2]) in differences.split()


def was_removed(anchor: Anchor, differences: str) -> bool:
    """Whether the working tree had already lost what the anchor found in its file."""
    if not differences:
        return False
    words = [] if anchor.kind == "path" else _words(f"{anchor.name} {anchor.detail}")
    return any(_digest(word, anchor.file) in differences.split() for word in ("", *words))


def _digest(name: str, path: str = "") -> str:
    return ids.derive(name, path, length=6)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _code_words(path: str, data: bytes) -> set[str]:
    # Imported late: recording in a clean working tree needs no parser.
    from .source import UNREAD, SourceFile, role_of

    return set() if role_of(path) == UNREAD else set(_words(os.fsdecode(SourceFile(path, data).code)))
