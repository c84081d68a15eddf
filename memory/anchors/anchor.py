"""An anchor, the string that the ledger stores for it, and the list of kinds.

Hooks import this module, so it names the classes in `kinds/` without importing them.
"""

from collections.abc import Iterable
from typing import NamedTuple

# The results of checking a statement.
HOLDS, STALE, UNKNOWN = "holds", "stale", "unknown"
NO_ANCHORS = "it names nothing that is found in the code"

NOT_FOUND = "not found in the code: "
UNFOUND = "unfound"
"""The kind under which a name that the code lacks is stored. It has no file, and never breaks."""

_BROKEN, _NEVER = "broken", "never"

# Each kind's class in `kinds/`. Anchors are found in this order, so a kind can build on those above it.
KINDS = {
    "script": "packages.Script",
    "dependency": "packages.Dependency",
    "path": "paths.FilePath",
    "symbol": "symbols.Symbol",
    "setting": "settings.Setting",
}


class Anchor(NamedTuple):
    kind: str
    name: str
    file: str
    """Where it was last found. A folder ends in a slash."""
    detail: str = ""
    """Extra data, whose meaning depends on the kind."""
    broken: bool = False
    never_held: bool = False
    """Whether it was broken from the start: it is true of no commit."""

    def encode(self) -> str:
        state = (_BROKEN if self.broken else "", _NEVER if self.never_held else "")
        return "\t".join((self.kind, self.name, self.file, self.detail, *state)).rstrip("\t")


def decode(stored: str) -> Anchor:
    kind, name, file, detail, state, since, *_ = [*stored.split("\t"), "", "", "", "", ""]
    return Anchor(kind, name, file, detail, state == _BROKEN, since == _NEVER)


def in_code(anchors: Iterable[str]) -> list[Anchor]:
    """The stored anchors that are, or once were, in the code."""
    return [one for one in map(decode, anchors) if one.kind != UNFOUND and not one.never_held]


def files_of(anchors: Iterable[str]) -> list[str]:
    """The files and folders that an entry is about: those it names, and those that define its names."""
    found = (one for one in in_code(anchors) if one.kind != "dependency")
    return list(dict.fromkeys(anchor.file for anchor in found if anchor.file))


def confirm_command(entry_id: str = "ID") -> str:
    """The command that marks a stale entry as still true."""
    return f"dreamfold check --confirm {entry_id}"
