"""What a statement carries besides its words: where and how long it holds, and what brings it up."""

from typing import NamedTuple

from .clock import Time

BY_MODEL = "worded by a model"
"""The note with which such a wording is shown."""

_WILDCARDS = "*?[{"


class Attributes(NamedTuple):
    """One value that travels whole through event, record, entry, index and markdown."""

    until: Time = ""
    exception_to: str = ""
    """The id of the org entry that this one departs from."""
    paths: tuple[str, ...] = ()
    """Globs from the top of the repository. With none, it holds for every file."""
    machine: str = ""
    """The one machine on which it holds."""
    branch: str = ""
    """The branch on which it was learned, until that work is merged."""
    cues: tuple[str, ...] = ()
    """Words that a later prompt would use when it needs this."""
    steps: str = ""
    """The lines and code blocks of a procedure, as they were written."""
    pinned: bool = False
    by_model: bool = False
    """A language model wrote the wording, by combining recorded ones."""

    def has_ended(self, now: Time) -> bool:
        return bool(self.until) and self.until < now

    def given(self) -> dict[str, object]:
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
        """Whether this holds on every machine and for every path where the other does."""
        if self.machine not in ("", other.machine):
            return False
        return not self.paths or (bool(other.paths) and set(other.paths) <= set(self.paths))

    def joined(self, other: "Attributes") -> "Attributes":
        """The attributes of one belief that was stated with each of these. Its end is this one's."""
        if self == other:
            return self
        return self._replace(
            paths=tuple(dict.fromkeys(self.paths + other.paths)) if self.paths and other.paths else (),
            machine=self.machine if self.machine == other.machine else "",
            branch=self.branch if other.branch else "",
            cues=tuple(dict.fromkeys(self.cues + other.cues)),
            steps=other.steps if self.steps in other.steps else self.steps,
            pinned=self.pinned or other.pinned,
        )


NO_ATTRIBUTES = Attributes()


def _may_overlap(one: str, other: str) -> bool:
    """Two globs exclude each other if their literal starts differ, or their literal ends do."""
    (start, end), (other_start, other_end) = _literal_parts(one), _literal_parts(other)
    return (start.startswith(other_start) or other_start.startswith(start)) and (
        end.endswith(other_end) or other_end.endswith(end)
    )


def _literal_parts(glob: str) -> tuple[str, str]:
    """What every matching path starts with, and what it ends with."""
    glob = glob.removeprefix("./").lstrip("/")
    wild = [position for position, character in enumerate(glob) if character in _WILDCARDS + "]}"]
    if not wild:
        # It names a file or a folder, and a folder's files can end in anything.
        return glob.rstrip("/") + "/", ""
    return glob[: wild[0]] if "/" in glob else "", glob[wild[-1] + 1 :]
