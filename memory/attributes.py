"""A statement's attributes: where and until when it applies, what recalls it, and what it refuses.

`ATTRIBUTES` describes each one. Recording, editing, event files, curated lines and JSON all read that table.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import guards
from .clock import Time

BY_MODEL = "worded by a model"
"""The note on a curated line whose text a language model wrote."""

# The types of value. Each has its own validation and its own form in markdown.
TIME = "time"
ENTRY_ID = "entry id"
LABEL = "label"  # one short line
LABELS = "labels"
GLOBS = "globs"
GUARDS = "guards"
MARKDOWN = "markdown"
FLAG = "flag"

_WILDCARDS = "*?[{"


class Attribute(NamedTuple):
    type: str
    merge: Callable[[Any, Any], Any]
    """Combines the values of two entries that are merged: `merge(kept, other)`."""
    key: str = ""
    """Its key in the input for recording or editing a statement. Empty if a user cannot set it."""
    help: str = ""
    singular: str = ""
    """For a list, the name of one value, which is also its option on the command line."""
    note: str = ""
    """How a curated line writes it, with `{}` for the value."""
    note_prefix: str = ""
    """A regex for the text before the value in `note`, including variants that a person may type."""
    is_in_brief: bool = True
    is_in_events: bool = True
    """False if only the dream may set it, so that an event file cannot forge it."""
    is_inherited: bool = False
    """True if a value that a person set passes to the entry that replaces this one."""


def _first(kept: Any, other: Any) -> Any:
    return kept


def _union(kept: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kept + other))


# An empty `paths`, `machine` or `branch` means "everywhere", so it wins in a merge.
ATTRIBUTES = {
    "until": Attribute(
        TIME,
        _first,
        key="until",
        help="the date after which it no longer applies",
        note="until {}",
        note_prefix="until:? ",
    ),
    "exception_to": Attribute(
        ENTRY_ID,
        _first,
        note="exception to org entry {}",
        note_prefix="exception to org entry ",
        is_in_events=False,
    ),
    "paths": Attribute(
        GLOBS,
        lambda kept, other: _union(kept, other) if kept and other else (),
        key="paths",
        help="a glob of the files that it concerns",
        singular="path",
        note="paths: {}",
        note_prefix="paths ?: ?",
    ),
    "machine": Attribute(
        LABEL,
        lambda kept, other: kept if kept == other else "",
        key="this_machine",
        help="it applies only to this machine",
        note="machine: {}",
        note_prefix="machine ?: ?",
    ),
    "branch": Attribute(
        LABEL, lambda kept, other: kept if other else "", note="branch: {}", note_prefix="branch ?: ?"
    ),
    "cues": Attribute(
        LABELS,
        _union,
        key="cues",
        help="words that a later prompt would use",
        singular="cue",
        note="cues: {}",
        note_prefix="cues? ?: ?",
        is_in_brief=False,
        is_inherited=True,
    ),
    "steps": Attribute(
        MARKDOWN,
        lambda kept, other: other if kept in other else kept,
        key="steps",
        help="a procedure, in markdown",
    ),
    "pinned": Attribute(
        FLAG,
        lambda kept, other: kept or other,
        key="pin",
        help="every session must start with it",
        note="pinned: {}",
        note_prefix="pin(?:ned)? ?: ?",
        is_in_brief=False,
        is_inherited=True,
    ),
    "by_model": Attribute(FLAG, _first, note=BY_MODEL, note_prefix=BY_MODEL, is_in_events=False),
    "guards": Attribute(
        GUARDS,
        guards.union,
        key="guards",
        help="a command that an agent is stopped from running, once",
        singular="guard",
        note="guards: {}",
        note_prefix="guards? ?: ?",
        is_in_brief=False,
    ),
}
NAME_OF_KEY = {attribute.key: name for name, attribute in ATTRIBUTES.items() if attribute.key}
"""Maps the `key` of each attribute that a user can set to the attribute's name."""
GUARD_KEYS = ("guards", "guard_edits", "block")
"""The keys that together give the attribute `guards`."""
EDITABLE_KEYS = tuple(dict.fromkeys([*NAME_OF_KEY, *GUARD_KEYS]))


class Attributes(NamedTuple):
    """The values for one statement. Events, records, entries and views all carry this one type."""

    until: Time = ""
    exception_to: str = ""
    """The id of the org entry to which this one is an exception."""
    paths: tuple[str, ...] = ()
    """Globs relative to the repository's root. With none, the statement applies to every file."""
    machine: str = ""
    """The only machine on which it applies."""
    branch: str = ""
    """The branch on which it was learned. Cleared when that branch is merged."""
    cues: tuple[str, ...] = ()
    steps: str = ""
    pinned: bool = False
    by_model: bool = False
    """True if a language model wrote the text by combining other entries."""
    guards: tuple[str, ...] = ()
    """The commands and edits that it refuses, in the form that `guards.py` describes."""

    def has_ended(self, now: Time) -> bool:
        return bool(self.until) and self.until < now

    def given(self) -> dict[str, Any]:
        """The attributes that are set, by name."""
        return {name: value for name, value in zip(self._fields, self, strict=True) if value}

    def may_apply_with(self, other: "Attributes") -> bool:
        """Whether some file on some machine can be in both scopes."""
        if self.machine and other.machine and self.machine != other.machine:
            return False
        if not (self.paths and other.paths):
            return True
        return any(_may_overlap(one, two) for one in self.paths for two in other.paths)

    def covers(self, other: "Attributes") -> bool:
        """Whether this scope includes every machine and path of the other."""
        if self.machine not in ("", other.machine):
            return False
        return not self.paths or (bool(other.paths) and set(other.paths) <= set(self.paths))

    def has_details_of(self, other: "Attributes") -> bool:
        """Whether these include the other's steps and guards."""
        return other.steps in self.steps and guards.includes(self.guards, other.guards)

    def joined(self, other: "Attributes") -> "Attributes":
        """Combine these attributes, of the entry that is kept in a merge, with those of the `other` entry."""
        if self == other:
            return self
        pairs = zip(self._fields, self, other, strict=True)
        return Attributes._make(ATTRIBUTES[name].merge(kept, value) for name, kept, value in pairs)


NO_ATTRIBUTES = Attributes()


def _may_overlap(one: str, other: str) -> bool:
    """False if no path can match both globs, because their literal prefixes or suffixes differ."""
    (start, end), (other_start, other_end) = _literal_parts(one), _literal_parts(other)
    return (start.startswith(other_start) or other_start.startswith(start)) and (
        end.endswith(other_end) or other_end.endswith(end)
    )


def _literal_parts(glob: str) -> tuple[str, str]:
    """The literal prefix and suffix that every matching path has."""
    glob = glob.removeprefix("./").lstrip("/")
    wild = [position for position, character in enumerate(glob) if character in _WILDCARDS + "]}"]
    if not wild:
        # With no wildcard, the glob may name a folder, so no suffix is certain.
        return glob.rstrip("/") + "/", ""
    return glob[: wild[0]] if "/" in glob else "", glob[wild[-1] + 1 :]
