"""The records of the ledger. Each is one change, and `fold.py` says what it does."""

from typing import NamedTuple

from ..clock import Time

# Who made a change. A person beats an agent, and an agent beats a judge.
PERSON, AGENT, JUDGE = "person", "agent", "judge"


class Add(NamedTuple):
    """A new entry. Its file gives its layer and its status."""

    id: str
    file: str
    kind: str
    text: str
    at: Time
    why: str = ""
    until: Time = ""
    exception_to: str = ""
    raw: str = ""
    """The markdown of a hand-written entry, from which a file can be given it back."""
    section: str = ""
    by_hand: bool = False
    promoted: bool = False
    reason: str = ""


class Evidence(NamedTuple):
    """An event backs an entry. It holds none of the event's words."""

    id: str
    event: str
    at: Time
    agent: str
    session: str
    ref: str = ""
    echo: bool = False
    """The session's brief had told it this, so the event is no independent support."""


class Retract(NamedTuple):
    """An event no longer backs an entry. It stays consumed."""

    id: str
    event: str


class Reword(NamedTuple):
    id: str
    text: str
    was: str
    """The digest of the wording that the writer saw, which reveals two edits made apart."""
    why: str = ""
    until: Time = ""
    exception_to: str = ""
    raw: str = ""
    by_hand: bool = False
    by: str = JUDGE
    reason: str = ""


class Move(NamedTuple):
    """An entry goes to another file: it is promoted, closed or refiled, or a person brings it back."""

    id: str
    file: str
    kind: str
    section: str = ""
    promoted: bool = False
    by: str = JUDGE
    reason: str = ""


class Replace(NamedTuple):
    id: str
    winner: str
    by: str = JUDGE
    reason: str = ""


class Merge(NamedTuple):
    id: str
    winner: str
    by: str = JUDGE
    reason: str = ""


class Forget(NamedTuple):
    id: str
    was: str
    reason: str = ""


class Purge(NamedTuple):
    """Every machine blanks the entry's texts."""

    id: str
    traces: tuple[str, ...] = ()
    """`digest file` for each wording, by which its lines are still found once the texts are gone."""


class Skip(NamedTuple):
    """An event is consumed and backs no entry."""

    event: str
    reason: str = ""


class Ask(NamedTuple):
    id: str
    type: str
    entries: tuple[str, ...]
    reason: str = ""


class Answer(NamedTuple):
    """A question is settled. An empty answer opens it again."""

    id: str
    answer: str = ""
    by: str = PERSON


class Link(NamedTuple):
    """A repository, known by an opaque key, belongs to a project."""

    key: str
    project: str


class Rename(NamedTuple):
    """A project's entries go to another, new or not. Renaming a name to itself frees it again."""

    project: str
    to: str


EntryRecord = Add | Evidence | Retract | Reword | Move | Replace | Merge | Forget | Purge
Record = EntryRecord | Skip | Ask | Answer | Link | Rename


class Run(NamedTuple):
    """One file of the ledger: what one command changed."""

    id: str
    command: str
    at: Time
    machine: str
    records: list[Record]
    home: str = ""
    """A random mark of the home that made the run. Machine names are only labels."""
    undoes: str = ""
    path: str = ""

    @property
    def order(self) -> tuple[int, str, bool]:
        return int(self.id.partition("-")[0]), self.id, not self.path.startswith("ledger/")
