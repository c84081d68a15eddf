"""An entry or a waiting event as readers see it: in lists, briefs, searches and JSON."""

import json
from math import log2
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import clock
from ..attributes import ATTRIBUTES, NO_ATTRIBUTES, TIME, Attributes
from ..clock import Time
from ..layout import Layer
from ..ranks import AGENT, PERSON

if TYPE_CHECKING:
    from ..events.event import Event
    from ..ledger.entries import Entry
    from ..ledger.fold import State

_DAY = 86_400
_DAYS_FOR_TWICE_THE_SESSIONS = 14
_DAYS_FOR_A_PERSON = 30
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

PERSONS_PIN, PERSONS_RULE, AGENTS_PIN, RECORDED_RULE, ORDINARY, SCOPED, STALE = range(7)
IMPORTER = "import"
"""The agent that imported statements are recorded under. Their `ref` is the file that they came from."""


class Doubt(NamedTuple):
    """An open question on whether two entries are one, or one outdates the other."""

    question: str
    id: str
    """The id of the other entry. `text` and `at` are also that entry's."""
    text: str
    at: Time
    is_later: bool
    """True if the other entry is the later one, which the answer `update` would keep."""
    needs_a_person: bool


class View(NamedTuple):
    id: str
    text: str
    why: str
    kind: str
    project: Layer
    status: str
    seen: int
    first_seen: Time
    last_seen: Time
    refs: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    by_hand: bool = False
    attributes: Attributes = NO_ATTRIBUTES
    section: str = ""
    """The headings above a hand-written entry. If they have changed, the ledger has them as its topic."""
    file: str = ""
    digest: str = ""
    """A digest of the wording, with which an edit detects a concurrent change."""
    rank: str = AGENT
    anchors: tuple[str, ...] = ()
    stale: str = ""
    """What changed in the code that it names, or in the files of its scope."""
    doubts: tuple[Doubt, ...] = ()
    outdated_on: tuple[str, ...] = ()
    """The branches on which another entry replaces it."""
    proposed_in: tuple[str, ...] | None = None
    """For a rule that awaits promotion, the only projects in which it applies."""
    topic: str = ""
    model_cues: tuple[str, ...] = ()
    later: tuple[str, ...] = ()
    """The ids of later entries that may outdate it, according to questions that expired unanswered."""
    has_persons_pin: bool = False
    is_confirmed_stale: bool = False
    moved_to: tuple[str, ...] = ()
    """The globs to which files of its scope have moved."""
    has_persons_guards: bool = False
    is_persons_exception: bool = False

    @property
    def globs(self) -> tuple[str, ...]:
        """The files that it is given for: those of its scope, also after they have moved."""
        return self.attributes.paths + self.moved_to

    @property
    def is_set_aside(self) -> bool:
        """Whether it is given only on a specific match, because a model confirmed that it is out of date."""
        is_protected = self.kind in ("rule", "thread") or self.rank == PERSON or self.attributes.pinned
        return self.is_confirmed_stale and not is_protected

    @property
    def stale_label(self) -> str:
        return "confirmed stale" if self.is_confirmed_stale else "possibly stale"

    @property
    def cues(self) -> tuple[str, ...]:
        """Its own cues, and those that a language model added."""
        return tuple(dict.fromkeys(self.attributes.cues + self.model_cues))

    @property
    def is_by_model(self) -> bool:
        return self.attributes.by_model and not self.by_hand

    def as_json(self) -> dict[str, Any]:
        values = {
            "id": self.id,
            "text": self.text,
            "why": self.why or None,
            "kind": self.kind,
            "project": self.project,
            "status": self.status,
            "seen": self.seen,
            "first_seen": clock.to_second(self.first_seen),
            "last_seen": clock.to_second(self.last_seen),
            "refs": list(self.refs),
            "agents": list(self.agents),
            "by_hand": self.by_hand,
            "rank": self.rank,
        }
        attributes = self.attributes._replace(cues=self.cues, by_model=self.is_by_model)
        optional = {name: _json_value(name, value) for name, value in attributes.given().items()} | {
            "topic": self.topic,
            "stale": self.stale,
            "stale_confirmed": self.is_confirmed_stale,
            "moved_to": list(self.moved_to),
            "doubts": [{"question": doubt.question, "entry": doubt.id} for doubt in self.doubts],
        }
        return values | {key: value for key, value in optional.items() if value}

    def applies(self, project: Layer, machine: str, branch: str) -> bool:
        """Whether it applies to a reader in that project, on that machine and branch."""
        if self.proposed_in is not None and (project or "") not in self.proposed_in:
            return False
        return self.attributes.machine.lower() in ("", machine.lower()) and branch not in self.outdated_on

    @property
    def weight(self) -> float:
        """A sort key: when it was last recorded, plus a bonus for many sessions and for a person's rank."""
        days = _DAYS_FOR_TWICE_THE_SESSIONS * log2(max(self.seen, 1))
        days += _DAYS_FOR_A_PERSON if self.rank == PERSON else 0
        return clock.to_epoch(self.last_seen) + days * _DAY

    def line(self, *notes: str) -> str:
        """The statement with its reason and its notes, as a curated file has it."""
        from .. import lines

        at = "" if self.by_hand else self.first_seen
        usual = lines.notes_for(self.kind, at, self.attributes)
        return lines.compose(self.text, self.why, [*usual, *filter(None, notes)])

    def pack(self) -> str:
        """The view as text for a cache."""
        return _encode(self)

    @staticmethod
    def unpack(packed: str) -> "View":
        return View.restore(json.loads(packed))

    @staticmethod
    def restore(values: list[Any]) -> "View":
        """A view from its fields as JSON gives them back, with lists in place of tuples."""
        values = _with_tuples(values)
        attributes = values[_ATTRIBUTES]
        values[_ATTRIBUTES] = Attributes._make(_with_tuples(attributes)) if any(attributes) else NO_ATTRIBUTES
        values[_DOUBTS] = tuple(map(Doubt._make, values[_DOUBTS]))
        return View._make(values)


_ATTRIBUTES, _DOUBTS = View._fields.index("attributes"), View._fields.index("doubts")


def _json_value(name: str, value: Any) -> object:
    if ATTRIBUTES[name].type == TIME:
        return clock.to_second(value)
    return list(value) if isinstance(value, tuple) else value


def _with_tuples(values: list[Any]) -> list[Any]:
    return [tuple(value) if type(value) is list else value for value in values]


def view_of(entry: "Entry", state: "State | None" = None) -> View:
    """The view of an entry.

    Its doubts, and the branches that outdate it, are filled in only if `state` is given.
    """
    backing = entry.backing()
    times = [item.at for item in backing] or [entry.at]
    return View(
        id=entry.id,
        text=entry.text,
        why=entry.why,
        kind=entry.kind,
        project=entry.project,
        status=entry.status,
        seen=len({item.session for item in backing}) or 1,
        first_seen=min(entry.at, *times),
        last_seen=max(*times, entry.corrected_at),
        refs=tuple(sorted({item.ref for item in backing if item.ref})),
        agents=tuple(sorted({item.agent for item in backing})),
        by_hand=entry.by_hand,
        attributes=entry.attributes,
        section=entry.topic if entry.by_hand and entry.topic_by == PERSON else section_title(entry.section),
        file=entry.file,
        digest=entry.digest,
        rank=entry.rank,
        anchors=entry.anchors,
        stale=entry.label,
        doubts=_doubts(entry, state) if state and entry.questions else (),
        outdated_on=state.branches_outdating(entry) if state else (),
        proposed_in=state.proposed_in(entry) if state else None,
        topic=topic_of(entry),
        model_cues=entry.model_cues,
        later=tuple(one.id for one in state.may_outdate(entry)) if state and entry.questions else (),
        has_persons_pin=entry.attributes.pinned and entry.is_persons("pinned"),
        is_confirmed_stale=entry.is_confirmed_stale,
        moved_to=tuple(glob for move in entry.moves for glob in move.new_globs),
        has_persons_guards=entry.has_persons_guards,
        is_persons_exception=entry.is_persons_exception,
    )


def shown_views(state: "State") -> list[View]:
    """The entries that readers are shown: the active ones, and proposed rules."""
    return [view_of(entry, state) for entry in state.entries.values() if state.is_shown(entry)]


def view_of_event(event: "Event") -> View:
    return View(
        id=event.id,
        text=event.text,
        why=event.why,
        kind=event.kind,
        project=event.project,
        status="candidate" if event.is_from_transcript else "pending",
        seen=1,
        first_seen=event.at,
        last_seen=event.at,
        refs=(event.ref,) if event.ref else (),
        agents=(event.agent,),
        attributes=event.attributes._replace(by_model=event.typed not in ("", event.text)),
        rank=event.text_rank,
        proposed_in=(event.proposed_in,) if event.is_proposal else None,
        topic=event.topic,
        has_persons_pin=event.attributes.pinned and event.rank == PERSON,
        has_persons_guards=event.has_persons_guards,
    )


def topic_of(entry: "Entry") -> str:
    """The entry's topic, or else the heading above it. A heading without letters (a date) is ignored."""
    if entry.topic or entry.topic_by == PERSON:
        return entry.topic
    title = section_title(entry.section)
    return title if any(map(str.isalpha, title)) else ""


def section_title(heading: str) -> str:
    return heading.partition("\n")[0].strip("# \t")


def _doubts(entry: "Entry", state: "State") -> tuple[Doubt, ...]:
    return tuple(
        Doubt(question.id, other.id, other.text, other.stated(), is_later, question.needs_a_person)
        for question in state.doubts_about(entry)
        for is_later, other in zip((False, True), question.entries, strict=True)
        if other is not entry
    )


def brief_priority(view: View) -> int:
    """An entry's priority for the start brief. Lower numbers are included first."""
    if view.attributes.pinned:
        is_persons_rule = view.kind == "rule" and view.rank == PERSON
        return PERSONS_PIN if view.has_persons_pin else PERSONS_RULE if is_persons_rule else AGENTS_PIN
    if view.is_set_aside:
        return STALE
    if view.attributes.paths:
        return SCOPED
    if view.kind != "rule":
        return ORDINARY
    if view.rank == PERSON:
        return PERSONS_RULE
    # An import adds hundreds of rules at once, so they rank below those that a session chose to record.
    return ORDINARY if view.agents == (IMPORTER,) else RECORDED_RULE
