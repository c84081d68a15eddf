"""The records of the ledger. Each is one change, and `fold.py` says what it does."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ..attributes import NO_ATTRIBUTES, Attributes
from ..clock import Time
from ..ranks import AGENT, JUDGE, PERSON

FORMAT = 2
WORKSHEET = "worksheet"
"""The command of a run that applies a language model's answer."""


class Add(NamedTuple):
    """A new entry. Its file gives its layer and its status."""

    id: str
    file: str
    kind: str
    text: str
    at: Time
    why: str = ""
    attributes: Attributes = NO_ATTRIBUTES
    raw: str = ""
    """The markdown of a hand-written entry, from which a file can be given it back."""
    section: str = ""
    by_hand: bool = False
    promoted: bool = False
    reason: str = ""
    by: str = JUDGE
    """Who promoted it, if anyone did."""
    sources: tuple[str, ...] = ()
    """The entries whose words a language model combined into this one."""
    source_versions: tuple[str, ...] = ()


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
    by: str = AGENT
    together: str = ""
    """Shared by the statements of one wrap-up with one time, or of one version of one imported file."""
    commit: str = ""
    """The commit that the checkout was on."""
    proposed_in: str = ""
    """The project in which it was recorded for every project. It holds there until a person agrees."""


class Retract(NamedTuple):
    """An event no longer backs an entry. It stays consumed."""

    id: str
    event: str


class Reword(NamedTuple):
    """An entry gets a new text, reason or attributes. The record holds all three, changed or not."""

    id: str
    text: str
    was: str
    """The digest of the wording that the writer saw, which reveals two edits made apart."""
    why: str = ""
    attributes: Attributes = NO_ATTRIBUTES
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
    out_of: str = ""
    """The combination that it leaves. The record is skipped unless the entry is merged into that one."""


class Replace(NamedTuple):
    id: str
    winner: str
    by: str = JUDGE
    reason: str = ""
    was: str = ""
    """The version of the entry that a language model read. The record is skipped for any other."""
    winner_was: str = ""


class Shadow(NamedTuple):
    """An entry is outdated on the winner's branch alone. It is replaced once that work is merged."""

    id: str
    winner: str
    by: str = JUDGE
    reason: str = ""


class Merge(NamedTuple):
    id: str
    winner: str
    by: str = JUDGE
    reason: str = ""
    was: str = ""
    """As in `Replace`. With it, the winner also gets the entry's cues, steps and pin."""
    winner_was: str = ""
    keeps_why: bool = False
    """The entry's reason is appended to the winner's."""


class Forget(NamedTuple):
    id: str
    was: str
    reason: str = ""
    by: str = PERSON


class Purge(NamedTuple):
    """Every machine blanks the entry's texts."""

    id: str
    traces: tuple[str, ...] = ()
    """`digest file` for each wording, by which its lines are still found once the texts are gone."""


class Check(NamedTuple):
    """What the code said about an entry's present wording."""

    id: str
    anchors: tuple[str, ...] = ()
    """The names in the statement that were really there in the code."""
    commit: str = ""
    stale: str = ""
    """What changed in the code; empty while the entry holds."""
    by: str = JUDGE


class Topic(NamedTuple):
    """An entry gets a topic, or loses it. The headings of the curated files follow from these."""

    id: str
    topic: str = ""
    by: str = JUDGE
    has_heading: bool = False
    """The file had this heading already, so the record does not make it ours."""


class Cues(NamedTuple):
    """A language model's cues for an entry, in place of its earlier ones. The entry's own cues stay."""

    id: str
    words: tuple[str, ...] = ()
    by: str = JUDGE


class Read(NamedTuple):
    """A worksheet was answered. The id derives from the worksheet and the answer."""

    id: str
    entries: tuple[str, ...]
    """All the entries of its layer that it showed, the unread ones first."""
    versions: tuple[str, ...] = ()
    """The version of each unread one."""
    questions: tuple[str, ...] = ()


class Unread(NamedTuple):
    """An entry goes into a worksheet again."""

    id: str


class Sentence(NamedTuple):
    """A sentence of a project's overview. Without a text, it removes the sentence with that id."""

    id: str
    entries: tuple[str, ...]
    text: str = ""
    wordings: tuple[str, ...] = ()
    """A digest of the text that each cited entry had."""


class Skip(NamedTuple):
    """An event is consumed and backs no entry."""

    event: str
    reason: str = ""


class Reopen(NamedTuple):
    """An event waits again, as if no run had taken it."""

    event: str


class Ask(NamedTuple):
    id: str
    type: str
    entries: tuple[str, ...]
    reason: str = ""
    for_a_person: bool = False
    """Only a person may answer it, whatever its type and entries."""


class Answer(NamedTuple):
    """A question is settled. An empty answer opens it again."""

    id: str
    answer: str = ""
    by: str = PERSON


class Link(NamedTuple):
    """A repository, known by an opaque key, belongs to a project."""

    key: str
    project: str
    moved: bool = False
    """It takes the place of an earlier link, as when a merge is undone."""


class Rename(NamedTuple):
    """A project's entries go to another, new or not. Renaming a name to itself frees it again."""

    project: str
    to: str


class Unknown(NamedTuple):
    """A record of a later version. It changes nothing here, and is stored and synced as it came."""

    id: str
    """The entry that it concerns, if any, so that it shares that entry's privacy and its purge."""
    line: str


Description = Topic | Cues
EntryRecord = (
    Add | Evidence | Retract | Reword | Move | Replace | Merge | Forget | Purge | Check | Shadow | Description
)
KnownRecord = EntryRecord | Read | Unread | Sentence | Skip | Reopen | Ask | Answer | Link | Rename
Record = KnownRecord | Unknown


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
    agent: str = ""
    """The agent that ran the command, if one did."""
    format: int = FORMAT
    needs: tuple[str, ...] = ()
    """Features that a reader must have, besides those that the records themselves call for."""
    unknown_fields: Mapping[Record | None, Mapping[str, Any]] = MappingProxyType({})
    """What a later version added to each record, and under None to the first line."""

    @property
    def order(self) -> tuple[int, str, bool]:
        return int(self.id.partition("-")[0]), self.id, not self.path.startswith("ledger/")
