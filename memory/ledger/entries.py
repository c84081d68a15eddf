"""Entries and questions, as computed by the fold of the ledger."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .. import guards, ids, layout, lines
from ..attributes import NAME_OF_KEY, Attributes
from ..clock import Time
from ..layout import Layer
from ..ranks import AGENT, JUDGE, PERSON
from ..remedies import command
from .records import (
    CLEARED,
    CONFIRMED,
    Add,
    Check,
    EntryRecord,
    Evidence,
    Reword,
    Ruling,
    Run,
    ScopeMove,
    Shadow,
)

LIVE = ("active", "candidate")
IN_A_FILE = (*LIVE, "closed")

# The types of question, and what `Question.entries` contains for each.
PAIR = "pair"  # two statements, the earlier first
PROMOTION = "promotion"  # two rules in different layers that may be one
REVIVE = "revive"  # a forgotten entry, and a candidate that repeats it
LOSS = "loss"  # the entries that one save of a file dropped
RETIRE = "retire"  # pairs of loser and winner, from replacements that the loss guard stopped
EVERYWHERE = "everywhere"  # an entry that an agent recorded for every project
CLOSE = "close"  # a person's entry that an agent says has ended
DROPPED = "dropped"  # imported entries whose lines were deleted from the source file
BRANCH = "branch"  # the entries of a branch that is gone or idle, and is not seen to be merged
JUNK = "junk"  # entries that a language model found useless
GUARD = "guard"  # a rule that a person has had to repeat, and that has no guard
CONFIRM = "confirm"  # an agent's wording of what the user said

LAPSED = "lapsed"
"""The answer to a question that nobody settled in time."""

SCOPE = ("paths", "machine")
USER_FIELDS = ("text", "why", *NAME_OF_KEY.values())
"""The fields that a user can set. Each has the rank of whoever set it."""


class Wording(NamedTuple):
    """An entry's content, as a value that can be compared and changed field by field."""

    text: str
    why: str
    attributes: Attributes
    raw: str = ""
    by_hand: bool = False

    def fields(self) -> dict[str, Any]:
        """The values by name, with each attribute as a field of its own."""
        own = {"raw": self.raw, "by_hand": self.by_hand}
        return {"text": self.text, "why": self.why, **self.attributes._asdict(), **own}

    def with_fields(self, changes: Mapping[str, Any]) -> "Wording":
        values = {**self.fields(), **changes}
        attributes = Attributes._make(values[name] for name in Attributes._fields)
        return Wording(values["text"], values["why"], attributes, values["raw"], values["by_hand"])

    def has_content_of(self, other: "Wording") -> bool:
        """Whether the two differ in nothing but their markdown."""
        return (self.text, self.why, self.attributes) == (other.text, other.why, other.attributes)

    def differences(self, other: "Wording") -> list[str]:
        """The names of the fields whose values differ."""
        theirs = other.fields()
        return [name for name, value in self.fields().items() if value != theirs[name]]


class Step(NamedTuple):
    run: Run
    record: EntryRecord


@dataclass(slots=True, eq=False)
class Entry:
    id: str
    file: str
    kind: str
    text: str
    at: Time
    why: str
    attributes: Attributes
    raw: str
    section: str
    by_hand: bool
    status: str
    winner: str = ""
    """The entry that replaced it, or that it was merged into."""
    retired_by: str = ""
    """The rank of whoever merged or replaced it."""
    kept: bool = False
    """True if a person restored it from the archive, so that it does not expire again."""
    endorsed: bool = False
    """True if a person promoted it."""
    purged: bool = False
    confirmed: bool = False
    """True if a person confirmed that its text is what they said."""
    check: Check | None = None
    """The last check of its current wording against the code."""
    scope_moves: tuple[ScopeMove, ...] = ()
    """The latest for each glob that it has had."""
    rulings: tuple[Ruling, ...] = ()
    """The latest for each mark that it has had."""
    evidence: list[Evidence] = field(default_factory=list)
    last_backed: Time = ""
    """When a run last added to its evidence."""
    absorbed: list["Entry"] = field(default_factory=list)
    rival_edits: list["Entry"] = field(default_factory=list)
    """The entries that split off when two machines changed one field of this one."""
    shadows: tuple[Shadow, ...] = ()
    """Each says that another entry replaces this one, but only on that entry's branch."""
    questions: list["Question"] = field(default_factory=list)
    former_lines: tuple[tuple[str, str], ...] = ()
    """(file, digest) of the wordings and places that it had before."""
    other_wordings: tuple["Wording", ...] = ()
    """Those that it had only on a machine that had not yet received another's change."""
    history: list[Step] = field(default_factory=list)
    topic: str = ""
    topic_by: str = JUDGE
    topic_history: tuple[Step, ...] = ()
    headings: tuple[str, ...] = ()
    """The topic headings that Dreamfold, not a person, has added to the entry's file for it."""
    model_cues: tuple[str, ...] = ()
    cues_by: str = JUDGE
    """`PERSON` once a person has edited its cues. After that a model may not add any."""
    is_read: bool = False
    """True if a language model has read its current version."""
    sources: tuple[str, ...] = ()
    """The ids of the entries that it combines."""
    source_versions: tuple[str, ...] = ()
    combinations: list["Entry"] = field(default_factory=list)
    """The entries that have it among their sources."""
    set_by: Mapping[str, str] = field(default_factory=dict)
    """For each of the `USER_FIELDS` that was changed after the entry was added, the rank of that change."""
    corrected_at: Time = ""
    """When a person last changed its text."""
    corrected_from: tuple[str, ...] = ()
    """The texts that a person has changed."""

    @property
    def project(self) -> Layer:
        return layout.layer_of(self.file)

    @property
    def author_rank(self) -> str:
        """`PERSON` if a person wrote, recorded or promoted it. Its fields have this rank by default."""
        is_personal = self.by_hand or self.endorsed or any(item.by == PERSON for item in self.backing())
        return PERSON if is_personal else AGENT

    @property
    def rank(self) -> str:
        """`author_rank`, or `PERSON` if its text is what a person said in a session."""
        digests = [item.verbatim for item in self.backing() if item.verbatim]
        # An erased text matches any digest, so that erasing does not change the fold.
        is_verbatim = digests and (not self.text or ids.derive(self.text) in digests)
        return PERSON if is_verbatim or self.confirmed else self.author_rank

    @property
    def is_quoted(self) -> bool:
        """Whether an agent recorded it with a verified quote of the user."""
        return any(item.quoted for item in self.backing())

    @property
    def is_protected(self) -> bool:
        """Whether only a person may retire it or change its text."""
        return self.is_quoted or self.author_rank == PERSON

    def persons_fields(self) -> dict[str, Any]:
        """The values that only a person may change, by field. Empty values are left out."""
        is_protected = self.is_protected
        if not (is_protected or self.set_by or self.attributes.guards):
            return {}
        values, default = wording_of(self).fields(), self.author_rank
        ranks = {**self.set_by, "text": PERSON} if is_protected else self.set_by
        if self.has_persons_guards:
            ranks = {**ranks, **dict.fromkeys(("guards", *SCOPE), PERSON)}
        return {
            name: values[name] for name in USER_FIELDS if values[name] and ranks.get(name, default) == PERSON
        }

    @property
    def has_persons_fields(self) -> bool:
        """Whether a person has set or cleared any of its fields."""
        return self.is_protected or PERSON in self.set_by.values() or self.has_persons_guards

    @property
    def has_persons_guards(self) -> bool:
        """Whether a person set its guards, which is true of any block. Its scope is then theirs too."""
        has = self.attributes.guards
        return bool(has) and (
            self.set_by.get("guards", self.author_rank) == PERSON or any(map(guards.is_block, has))
        )

    @property
    def may_need_a_guard(self) -> bool:
        """Whether it is an active rule with no guard, and no person has removed one."""
        is_decided = self.attributes.guards or self.set_by.get("guards") == PERSON
        return self.kind == "rule" and self.status == "active" and not is_decided

    @property
    def is_persons_exception(self) -> bool:
        """Whether a person made it an exception to an org entry."""
        for _, record in self.history if self.attributes.exception_to else ():
            if isinstance(record, Add | Reword) and record.attributes.exception_to:
                return record.by == PERSON or (isinstance(record, Add) and record.by_hand)
        return False

    def is_persons(self, name: str) -> bool:
        """Whether only a person may change this field. That includes a field which a person has cleared."""
        persons = self.persons_fields()
        # An end date retires the entry, along with everything that a person set in it.
        would_end_it = name == "until" and bool(persons) and not self.attributes.until
        limits_guards = name in SCOPE and "guards" in persons
        return name in persons or self.set_by.get(name) == PERSON or would_end_it or limits_guards

    @property
    def has_agents_end_date(self) -> bool:
        """Whether an agent added an end date, although a person has set some of its fields."""
        if not self.attributes.until:
            return False
        first = self.history[0].record
        # An undo ranks the date that it restores, but the entry's first date was not added by anyone.
        is_first = isinstance(first, Add) and first.attributes.until == self.attributes.until
        by = self.set_by.get("until", self.author_rank)
        is_added = self.is_quoted or ("until" in self.set_by and not is_first)
        return is_added and by == AGENT and bool(self.persons_fields())

    @property
    def anchors(self) -> tuple[str, ...]:
        return self.check.anchors if self.check else ()

    @property
    def checked(self) -> str:
        """The commit of the last check."""
        return self.check.commit if self.check else ""

    @property
    def stale(self) -> str:
        """Why the last check suspected its text, even if that suspicion has been cleared."""
        return self.check.stale if self.check else ""

    @property
    def suspicion(self) -> str:
        """The key of the mark on its text, or "". It changes with the text and with the check's reason."""
        return self.stale and ids.derive(self.text, self.attributes.steps, self.stale)

    @property
    def is_confirmed_stale(self) -> bool:
        """Whether a model has read the suspicion, and agrees that the entry is out of date."""
        ruling = self.ruling_on(self.suspicion)
        return ruling is not None and ruling.answer == CONFIRMED

    @property
    def moves(self) -> list[ScopeMove]:
        """The moves of the globs that its scope has now."""
        return [move for move in self.scope_moves if move.commit and move.glob in self.attributes.paths]

    def ruling_on(self, mark: str) -> Ruling | None:
        return next((ruling for ruling in self.rulings if ruling.mark == mark), None)

    def marks(self) -> dict[str, Check | ScopeMove]:
        """By key, the marks on its text and its scope that nobody has cleared."""
        found: dict[str, Check | ScopeMove] = (
            {self.suspicion: self.check} if self.check and self.stale else {}
        )
        found |= {ids.derive(move.glob, move.commit): move for move in self.moves}
        cleared = {ruling.mark for ruling in self.rulings if ruling.answer == CLEARED}
        return {key: mark for key, mark in found.items() if key not in cleared}

    @property
    def label(self) -> str:
        """What readers are told about its marks. Empty if it has none."""
        if not (self.stale or self.scope_moves):
            return ""
        marks = self.marks().values()
        parts = [mark.stale if isinstance(mark, Check) else describe_move(mark) for mark in marks]
        if any(isinstance(mark, ScopeMove) for mark in marks):
            new = {move.glob: move.new_globs for move in self.moves}
            globs = dict.fromkeys(one for glob in self.attributes.paths for one in new.get(glob, (glob,)))
            # Without any glob it would apply to every file, so suggest no edit then.
            fix = command("edit {}" + " --path={}" * len(globs), self.id, *globs)
            parts.append(
                f"{fix} updates the scope" if globs else f"{command('forget {}', self.id)} retires it"
            )
        return "; ".join(parts)

    @property
    def body(self) -> str:
        return self._body_with(self)

    @property
    def digest(self) -> str:
        return lines.digest_of(self.body)

    def digest_with(self, wording: Wording) -> str:
        """The digest that its line would have with another wording."""
        return lines.digest_of(self._body_with(wording))

    def _body_with(self, wording: "Wording | Entry") -> str:
        if wording.raw:
            return lines.body_of(wording.raw)
        return lines.body_for(self.kind, wording.text, wording.why, self.at, wording.attributes)

    @property
    def version(self) -> str:
        """A digest of its text, reason, steps and scope. Cues, pin and markup are left out."""
        has = self.attributes
        return ids.derive(self.text, self.why, has.steps, has.machine, *has.paths)

    def has_version(self, version: str) -> bool:
        """An erased entry matches any version, so that erasing its records does not change the fold."""
        return not self.text or self.version == version

    @property
    def is_comparable(self) -> bool:
        """Whether it can repeat or outdate other entries. Timeline entries (kind `event`) cannot."""
        return self.status == "active" and self.kind != "event"

    @property
    def is_unread(self) -> bool:
        """Whether it waits for a worksheet."""
        return self.is_comparable and not self.is_read

    @property
    def is_withdrawn(self) -> bool:
        """Whether it is a dissolved combination: its sources were restored, and it was merged into one."""
        holds_a_source = any(entry.id in self.sources for entry in self.absorbed)
        return bool(self.sources) and self.status == "merged" and not holds_a_source

    @property
    def is_by_model(self) -> bool:
        """Whether its wording is a language model's. A person's edit makes it theirs."""
        return self.attributes.by_model and not self.by_hand

    @property
    def has_persons_cues(self) -> bool:
        return self.cues_by == PERSON or (bool(self.attributes.cues) and self.author_rank == PERSON)

    @property
    def may_cite_events(self) -> bool:
        return self.status in LIVE and "event" in self.raw

    def family(self) -> Iterator["Entry"]:
        """This entry and every entry that was merged into it."""
        waiting = [self]
        while waiting:
            entry = waiting.pop()
            waiting += entry.absorbed
            yield entry

    def backing(self) -> list[Evidence]:
        if not self.absorbed:
            return self.evidence
        return list({item.event: item for entry in self.family() for item in entry.evidence}.values())

    def sessions(self) -> set[str]:
        """The sessions that recorded it independently, without having been shown it."""
        return {item.session for item in self.backing() if not item.echo}

    def occasions(self) -> set[str]:
        """The `together` ids of its evidence: the batches in which it was recorded with other statements."""
        return {item.together for item in self.backing() if item.together}

    def backed_by(self, item: Evidence) -> "Entry":
        """A copy with one more piece of evidence, for planning before the record is applied."""
        return replace(self, evidence=[*self.evidence, item])

    def stated(self) -> Time:
        """When it was last recorded by a session that had not been shown it, or corrected by a person."""
        return max([self.at, self.corrected_at, *(item.at for item in self.backing() if not item.echo)])


def describe_move(move: ScopeMove) -> str:
    new = ", ".join(f"`{glob}`" for glob in move.new_globs)
    what = f"moved to {new}" if new else "were removed"
    return f"the files of its scope `{move.glob}` {what} in commit {move.commit[:7]} ({move.at[:10]})"


def wording_of(source: Entry | Add | Reword) -> Wording:
    return Wording(source.text, source.why, source.attributes, source.raw, source.by_hand)


def entry_from(record: Add) -> Entry:
    return Entry(
        id=record.id,
        file=record.file,
        kind=record.kind,
        text=record.text,
        at=record.at,
        why=record.why,
        attributes=record.attributes,
        raw=record.raw,
        section=record.section,
        by_hand=record.by_hand,
        status=layout.status_of(record.file),
        endorsed=record.by == PERSON,
        is_read=bool(record.sources),
        sources=record.sources,
        source_versions=record.source_versions,
    )


@dataclass(slots=True, eq=False)
class Question:
    id: str
    type: str
    entries: list[Entry]
    reason: str
    at: Time
    for_a_person: bool = False
    is_read: bool = False
    """True if a language model has seen it in a worksheet, or raised it."""

    def pairs(self) -> list[tuple[Entry, Entry]]:
        return list(zip(self.entries[::2], self.entries[1::2], strict=False))

    def branch_entries(self) -> list[Entry]:
        """Those of its entries that are active and still marked as a branch's."""
        return [entry for entry in self.entries if entry.status == "active" and entry.attributes.branch]

    @property
    def needs_a_person(self) -> bool:
        """Whether only a person may answer it."""
        if self.for_a_person or self.type not in (PAIR, PROMOTION, BRANCH):
            return True
        return any(entry.has_persons_fields for entry in self.entries)

    def still_matters(self) -> bool:
        if self.type == LOSS:
            return any(entry.status in IN_A_FILE for entry in self.entries)
        if self.type == BRANCH:
            return bool(self.branch_entries())
        if self.type == REVIVE:
            return self.entries[-1].status == "candidate"
        if self.type == EVERYWHERE:
            entry = self.entries[0]
            return entry.status == "candidate" or (entry.status == "active" and entry.project is not None)
        if self.type == CONFIRM:
            return any(one.status in LIVE and one.is_quoted and one.rank != PERSON for one in self.entries)
        if self.type == GUARD:
            return self.entries[0].may_need_a_guard
        if self.type in (CLOSE, JUNK):
            return any(entry.status in LIVE for entry in self.entries)
        if self.type == DROPPED:
            return any(
                entry.status in LIVE and all(one.last_backed <= self.at for one in entry.family())
                for entry in self.entries
            )
        return any(first.status in LIVE and last.status in LIVE for first, last in self.pairs())
