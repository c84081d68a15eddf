"""An anchor, and the one string that the ledger keeps for it. Readers import this, so it stays light."""

from collections.abc import Iterable
from typing import NamedTuple

# The kinds of anchor, and what `detail` holds for those that use it.
PATH = "path"  # a file, folder or glob; EXACT if it was written from the top of the repository
SYMBOL = "symbol"  # a name or literal in the code; how firmly it stood there (see `source.py`)
PLACED = "placed"  # a symbol in the file that the statement names beside it
PARAMETER = "parameter"  # one that the statement lists in a call; the function
SCRIPT = "script"  # a make target or package script; the family of programs that runs it
DEPENDENCY = "dependency"  # a package or toolchain; the version, if the statement gives one
MANAGER = "manager"  # a package manager; its file is the lock file
COUNT = "count"  # so many things in a folder, such as "4 migrations"; that number
SETTING = "setting"  # a name that is given a value; that value

# What a check says of a statement.
HOLDS, STALE, UNKNOWN = "holds", "stale", "unknown"
NO_ANCHORS = "it names nothing that is found in the code"

EXACT = "exact"
_BROKEN = "broken"


class Anchor(NamedTuple):
    kind: str
    name: str
    file: str
    """Where it was last found. A folder ends in a slash."""
    detail: str = ""
    broken: bool = False

    @property
    def key(self) -> tuple[str, str, str]:
        """Tells the anchors of one statement apart, wherever each was found."""
        return self.kind, self.name, "" if self.kind in (PATH, SYMBOL) else self.detail

    def encode(self) -> str:
        fields = (self.kind, self.name, self.file, self.detail, _BROKEN if self.broken else "")
        return "\t".join(fields).rstrip("\t")


def decode(stored: str) -> Anchor:
    kind, name, file, detail, state, *_ = [*stored.split("\t"), "", "", "", ""]
    return Anchor(kind, name, file, detail, state == _BROKEN)


def files_of(anchors: Iterable[str]) -> list[str]:
    """The files and folders that an entry is about: those it names, and those that define its names."""
    found = (anchor for anchor in map(decode, anchors) if anchor.kind not in (DEPENDENCY, MANAGER))
    return list(dict.fromkeys(anchor.file for anchor in found if anchor.file))


def confirm_command(entry_id: str = "ID") -> str:
    """What to run when a stale entry is still true."""
    return f"dreamfold check --confirm {entry_id}"
