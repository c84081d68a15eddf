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
BY_HOOK = "hook"
CONFIRMED, CLEARED = "confirmed", "cleared"
"""The answers to a mark: the entry is out of date, or it is still true."""


class Add(NamedTuple):
    """A new entry. Its file determines its layer and its status."""

    id: str
    file: str
    kind: str
    text: str
    at: Time
    why: str = ""
    attributes: Attributes = NO_ATTRIBUTES
    raw: str = ""
    """The original markdown of a hand-written entry, used to write it back to a file unchanged."""
    section: str = ""
    by_hand: bool = False
    promoted: bool = False
    reason: str = ""
    by: str = JUDGE
    """The rank of whoever promoted it, if it was promoted."""
    sources: tuple[str, ...] = ()
    """The ids of the entries that a language model combined into this one."""
    source_versions: tuple[str, ...] = ()


class Evidence(NamedTuple):
    """An event is evidence for an entry. The record contains none of the event's text."""

    id: str
    event: str
    at: Time
    agent: str
    session: str
    ref: str = ""
    echo: bool = False
    """True if the session had been shown the entry, so that the event is not independent evidence."""
    by: str = AGENT
    together: str = ""
    """An id shared by statements recorded at once: in one wrap-up, or from one version of an imported file.
    """
    commit: str = ""
    """The commit that the checkout was on."""
    proposed_in: str = ""
    """For a proposed org rule, the project in which it was recorded. It applies there until promotion."""
    base: str = ""
    """On a branch, the commits whose history was not its own work, separated by spaces."""
    uncommitted: str = ""
    """Digests of the statement's names that the working tree had added or removed."""
    quoted: bool = False
    """True if the event has a verified quote of the user, which protects the entry."""
    verbatim: str = ""
    """If its text says no more than that quote, a digest of the text. That text has a person's rank."""


class Retract(NamedTuple):
    """An event is no longer evidence for an entry. It still counts as processed."""

    id: str
    event: str


class Reword(NamedTuple):
    """An entry gets a new text, reason or attributes. It contains all of them, as its writer left them."""

    id: str
    text: str
    was: str
    """The digest of the wording that the writer saw, used to detect concurrent edits."""
    why: str = ""
    attributes: Attributes = NO_ATTRIBUTES
    raw: str = ""
    by_hand: bool = False
    by: str = JUDGE
    reason: str = ""
    sets: tuple[str, ...] = ()
    """A "FIELD DIGEST" string for each field that the writer set, with a digest of the value that it saw.

    Earlier releases wrote none, and their records set every field.
    """
    persons: tuple[str, ...] = ()
    """Those of the fields that get a person's rank."""
    at: Time = ""
    """For a hand edit, when the file was saved. That can be long before the run."""
    rival: str = ""
    """Once a purge has blanked the record, the id of the rival edit that it may have become."""


class Move(NamedTuple):
    """An entry moves to another file, which can change its layer, kind or status."""

    id: str
    file: str
    kind: str
    section: str = ""
    promoted: bool = False
    by: str = JUDGE
    reason: str = ""
    out_of: str = ""
    """The id of a combination to take the entry out of. If the entry is not in it, the record is skipped."""


class Replace(NamedTuple):
    id: str
    winner: str
    by: str = JUDGE
    reason: str = ""
    was: str = ""
    """The `Entry.version` that a language model read. The fold skips the record if the version differs."""
    winner_was: str = ""


class Shadow(NamedTuple):
    """An entry is outdated only on the winner's branch. It is replaced when that branch is merged."""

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
    """As in `Replace`. If it is set, the winner also gets the entry's cues, steps and pin."""
    winner_was: str = ""
    keeps_why: bool = False
    """Whether to append the entry's reason to the winner's."""


class Forget(NamedTuple):
    id: str
    was: str
    reason: str = ""
    by: str = PERSON


class Purge(NamedTuple):
    """An entry is erased: every machine removes its text from the ledger."""

    id: str
    traces: tuple[str, ...] = ()
    """A "DIGEST FILE" string for each wording, to find the entry's lines after its text is erased."""


class Check(NamedTuple):
    """The result of checking an entry's current wording against the project's code."""

    id: str
    anchors: tuple[str, ...] = ()
    """The paths, symbols and other names in the statement that were found in the code."""
    commit: str = ""
    stale: str = ""
    """What changed in the code; empty if the entry still matches it."""
    by: str = JUDGE
    rules: str = ""
    """The version of the checking rules that gave this result. Earlier releases store none."""


class ScopeMove(NamedTuple):
    """The files that a glob of the entry's scope matched have moved, or were deleted."""

    id: str
    glob: str
    commit: str = ""
    """The commit that last moved or deleted them. Empty if the glob matches files again."""
    at: Time = ""
    """The time of that commit."""
    new_globs: tuple[str, ...] = ()
    """The globs that match the files now. Empty if they were deleted."""


class Ruling(NamedTuple):
    """An answer to one mark on an entry. It applies only while the entry has that very mark."""

    id: str
    mark: str
    """A key of `Entry.marks`."""
    answer: str = ""
    """`CONFIRMED`, `CLEARED`, or empty if the mark was read and left open."""
    by: str = JUDGE


class Topic(NamedTuple):
    """An entry gets a topic, or loses it. Headings in the curated files are derived from these records."""

    id: str
    topic: str = ""
    by: str = JUDGE
    has_heading: bool = False
    """True if a person had already written this heading, so that we never remove it."""


class Cues(NamedTuple):
    """A language model's cues for an entry, replacing its earlier ones. Recorded cues are not affected."""

    id: str
    words: tuple[str, ...] = ()
    by: str = JUDGE


class Read(NamedTuple):
    """A worksheet was answered. The id derives from the worksheet and the answer."""

    id: str
    entries: tuple[str, ...]
    """The entries of its layer that the worksheet showed, the unread ones first."""
    versions: tuple[str, ...] = ()
    """The `Entry.version` of each unread entry. An entry is marked read only if it still has that version."""
    questions: tuple[str, ...] = ()


class Unread(NamedTuple):
    """An entry is marked unread, so that a worksheet shows it again."""

    id: str


class Sentence(NamedTuple):
    """A sentence of a project's overview. Without a text, it removes the sentence with that id."""

    id: str
    entries: tuple[str, ...]
    text: str = ""
    wordings: tuple[str, ...] = ()
    """A digest of each cited entry's text. The sentence is hidden if one of those texts changes."""


class Skip(NamedTuple):
    """An event is processed without becoming evidence for any entry."""

    event: str
    reason: str = ""


class Reopen(NamedTuple):
    """An event becomes pending again, as if no run had processed it."""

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
    """The repository that `key` identifies belongs to `project`."""

    key: str
    project: str
    moved: bool = False
    """True if it overrides an earlier link, as when the merge of two projects is undone."""


class Rename(NamedTuple):
    """A project's entries move to another, new or existing.

    A rename to itself makes an old name usable again.
    """

    project: str
    to: str


class Unknown(NamedTuple):
    """A record type from a later release. The fold ignores it, and it is stored and synced unchanged."""

    id: str
    """The entry that it concerns, if any, so that it is kept private and purged along with that entry."""
    line: str


Description = Topic | Cues
Marking = Check | ScopeMove | Ruling
EntryRecord = (
    Add
    | Evidence
    | Retract
    | Reword
    | Move
    | Replace
    | Merge
    | Forget
    | Purge
    | Shadow
    | Marking
    | Description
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
    """A random id of the home that made the run, since machine names need not be unique."""
    undoes: str = ""
    path: str = ""
    agent: str = ""
    """The agent that ran the command, if one did."""
    format: int = FORMAT
    needs: tuple[str, ...] = ()
    """Features that a reader must have, besides those that the records themselves call for."""
    unknown_fields: Mapping[Record | None, Mapping[str, Any]] = MappingProxyType({})
    """Fields from a later release, by record. The key None is for the run's header."""
    trigger: str = ""
    """`BY_HOOK` for a dream or sync that a hook started. There can be many in a day."""

    @property
    def order(self) -> tuple[int, str, bool]:
        return int(self.id.partition("-")[0]), self.id, not self.path.startswith("ledger/")
