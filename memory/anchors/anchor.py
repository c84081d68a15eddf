"""An anchor, the string that the ledger stores for it, and the list of kinds.

Hooks import this module, so it names the classes in `kinds/` without importing them.
"""

from collections.abc import Iterable
from typing import NamedTuple

# The results of checking a statement.
HOLDS, STALE, UNKNOWN = "holds", "stale", "unknown"
NO_ANCHORS = "it names nothing that is found in the code"

_BROKEN = "broken"


class Listed(NamedTuple):
    class_path: str
    """The kind's module and class in `kinds/`."""
    is_about_file: bool = True
    """Whether an entry with such an anchor is recalled when an agent works on the anchor's file."""


# In the order in which anchors are found: a kind can build on the anchors of the kinds above it.
KINDS = {
    "script": Listed("packages.Script"),
    "dependency": Listed("packages.Dependency", is_about_file=False),
    "manager": Listed("packages.Manager", is_about_file=False),
    "path": Listed("paths.FilePath"),
    "symbol": Listed("symbols.Symbol"),
    "placed": Listed("symbols.Placed"),
    "parameter": Listed("parameters.Parameter"),
    "setting": Listed("settings.Setting"),
    "count": Listed("paths.Count"),
}


class Anchor(NamedTuple):
    kind: str
    name: str
    file: str
    """Where it was last found. A folder ends in a slash."""
    detail: str = ""
    """Extra data, whose meaning depends on the kind."""
    broken: bool = False

    def encode(self) -> str:
        fields = (self.kind, self.name, self.file, self.detail, _BROKEN if self.broken else "")
        return "\t".join(fields).rstrip("\t")


def decode(stored: str) -> Anchor:
    kind, name, file, detail, state, *_ = [*stored.split("\t"), "", "", "", ""]
    return Anchor(kind, name, file, detail, state == _BROKEN)


def files_of(anchors: Iterable[str]) -> list[str]:
    """The files and folders that an entry is about: those it names, and those that define its names."""
    found = (one for one in map(decode, anchors) if one.kind not in KINDS or KINDS[one.kind].is_about_file)
    return list(dict.fromkeys(anchor.file for anchor in found if anchor.file))


def confirm_command(entry_id: str = "ID") -> str:
    """The command that marks a stale entry as still true."""
    return f"dreamfold check --confirm {entry_id}"
