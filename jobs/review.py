"""The review: the questions that the dream would not decide alone, the most useful first."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..memory import ids
from ..memory.events.event import TRANSCRIPT, Event
from ..memory.events.waiting import VERDICTS
from ..memory.guards import is_on_edit, new_guard, target_of
from ..memory.home import Home
from ..memory.index.current import forecast
from ..memory.index.questions import early_doubts, needs_a_person
from ..memory.index.store import Index
from ..memory.index.view import View, view_of, view_of_event
from ..memory.layout import Layer
from ..memory.ledger.entries import (
    BRANCH,
    CLOSE,
    CONFIRM,
    DROPPED,
    EVERYWHERE,
    GUARD,
    JUNK,
    LOSS,
    PAIR,
    PROMOTION,
    RETIRE,
    REVIVE,
    Entry,
    Question,
)
from ..memory.ledger.fold import State
from ..memory.limits import LABEL_CHARACTERS
from ..memory.lines import CODE_SPAN
from ..memory.prompts import Support, support_of
from .change import Change, looking

_CONSENT = ("accept", "reject")
# For each type, the question's text and its answers. The review lists types in this order.
_TYPES = {
    LOSS: ("They were restored. Accept to delete them after all, or reject to keep them.", _CONSENT),
    RETIRE: ("They were kept. Accept to replace them, or reject to keep old and new.", _CONSENT),
    EVERYWHERE: ("Should this apply to every project? Reject to keep its current scope.", _CONSENT),
    CONFIRM: ("Is this what you told your agent? Accept to make it yours, or reject to drop it.", _CONSENT),
    CLOSE: ("An agent says that this has ended. Accept to archive it, or reject to keep it.", _CONSENT),
    DROPPED: ("Accept to forget these entries, or reject to keep them.", _CONSENT),
    BRANCH: (
        "Was the branch merged? If so, these entries apply everywhere. If it was dropped, they are archived.",
        ("merged", "dropped"),
    ),
    PROMOTION: ("Are these the same rule? If so, it may become an org rule.", ("same", "distinct")),
    PAIR: ("Do these say the same, does the last update the first, or are they distinct?", VERDICTS),
    REVIVE: ("This was forgotten, and has been recorded again. Accept to restore it.", _CONSENT),
    JUNK: ("A model found these of no lasting use. Accept to forget them, or reject to keep them.", _CONSENT),
    GUARD: ("You have had to repeat this rule. A guard would stop an agent before it breaks it.", _CONSENT),
    TRANSCRIPT: ("This was found in what the user typed. Accept to remember it.", _CONSENT),
}
_UNPLACED = "This was imported, and may be about a private project. Accept to remember and sync it."
_SAID_ONCE = Support()
_STARTS_WITH_REASON = (LOSS, RETIRE, DROPPED, BRANCH)
KINDS_BY_IMPORTANCE = ("rule", "decision", "fact", "thread", "debt", "event")


class Asked(NamedTuple):
    id: str
    type: str
    question: str
    answers: tuple[str, ...]
    entries: list[View]
    reason: str = ""
    needs_a_person: bool = True
    quote: str = ""
    """For a candidate, the person's own words."""
    support: Support = _SAID_ONCE

    @property
    def is_editable(self) -> bool:
        """Whether it is a candidate that can be reworded. A held import is filed as it was imported."""
        return self.type == TRANSCRIPT and bool(self.quote or self.reason)

    @property
    def version(self) -> str:
        """A digest of the entries as shown, to detect a change before an answer is applied."""
        place = [self.entries[0].project] if self.quote else []
        return ids.derive(*(f"{view.id} {view.status} {view.digest}" for view in self.entries), *place)

    def as_json(self) -> dict[str, object]:
        entries, support = [view.as_json() for view in self.entries], self.support
        value = {name: field for name, field in self._asdict().items() if name not in ("quote", "support")}
        value |= {"answers": list(self.answers), "entries": entries, "version": self.version}
        said = {"quote": self.quote, "count": support.conversations, "projects": list(support.projects)}
        return value | said if self.quote else value


def review(home: Home) -> list[Asked]:
    return open_questions(looking(home))


def open_questions(change: Change) -> list[Asked]:
    """What the review lists, and what `status` and the page count."""
    asked = recorded_questions(change)
    has_pending = not all(event.is_from_transcript for event in change.scan().events)
    return asked + early_questions(change) if has_pending else asked


def early_questions(change: Change) -> list[Asked]:
    """The doubts that readers see in the forecast, and that no dream has recorded yet."""
    pending = forecast(change.home, Index.open(change.home)).views
    early = early_doubts(pending, change.state.questions)
    return [
        Asked(key, PAIR, *_TYPES[PAIR], views, needs_a_person=needs_a_person(key, views[0]))
        for key, views in early.items()
    ]


def recorded_questions(change: Change) -> list[Asked]:
    """The candidates that recur, the ledger's questions, and then the other candidates, latest first."""
    waiting = [_candidate(*one) for one in reversed(candidates(change).values())]
    asked = [as_asked(change.state, question) for question in by_usefulness(change.state.open_questions())]
    return sorted([*asked, *waiting], key=lambda question: -question.support.conversations)


def candidates(change: Change) -> dict[str, tuple[Event, Support]]:
    """By id, each candidate's event as it is filed if a person accepts it, and what supports it."""
    events = {event.id: event for event in change.scan().events if event.is_from_transcript}
    supports, found = support_of(change.home, events) if events else {}, {}
    for key, event in events.items():
        support = supports.get(key, Support(projects=(event.project,) if event.project else ()))
        is_shared = support.is_for_every_project and change.private.isdisjoint(support.projects)
        project = None if is_shared else event.project
        found[key] = (event._replace(project=project, at=max(event.at, support.latest)), support)
    return found


def places_for(change: Change, candidate: Asked) -> list[Layer]:
    """The layers in which a person may keep a candidate, the proposed one first."""
    said_in = candidate.support.projects
    org = [None] if change.private.isdisjoint(said_in) else []
    return list(dict.fromkeys([candidate.entries[0].project, *said_in, *org]))


def by_usefulness(questions: Iterable[Question]) -> list[Question]:
    """Sort questions by type, then the org's before projects', then rules before facts."""

    def key(question: Question) -> tuple[int, bool, int, int]:
        entries = question.entries
        return (
            list(_TYPES).index(question.type),
            all(entry.project or entry.status != "active" for entry in entries),
            min(KINDS_BY_IMPORTANCE.index(entry.kind) for entry in entries),
            -sum(len(entry.sessions()) for entry in entries),
        )

    known = [question for question in questions if question.type in _TYPES]
    return sorted(sorted(known, key=lambda question: (question.at, question.id), reverse=True), key=key)


def as_asked(state: State, question: Question) -> Asked:
    text, answers = _TYPES[question.type]
    if question.type in _STARTS_WITH_REASON and question.reason:
        text = f"{question.reason}. {text}"
    if question.type == GUARD:
        text, answers = _offer(text, question.entries[0])
    entries = question.branch_entries() if question.type == BRANCH else question.entries
    views = [view_of(entry, state) for entry in entries]
    return Asked(question.id, question.type, text, answers, views, question.reason, question.needs_a_person)


def proposed_guard(rule: str) -> str:
    """A guard on the rule's code span. Empty if it has several, since one may be what to use instead."""
    spans = {span[2].strip() for span in re.finditer(CODE_SPAN, rule)}
    target = spans.pop() if len(spans) == 1 else ""
    is_path = " " not in target and any(mark in target for mark in "/.*") and not target.startswith("./")
    guard = new_guard(target, on_edit=is_path)
    return guard if target == target_of(guard) and len(guard) <= LABEL_CHARACTERS else ""


def guarded_by(guard: str) -> str:
    return f"{'edits of' if is_on_edit(guard) else 'the command'} `{target_of(guard)}`"


def _offer(opening: str, rule: Entry) -> tuple[str, tuple[str, ...]]:
    how = f"run `dreamfold edit {rule.id} --guard COMMAND` (or `--guard-edit GLOB`)"
    if not (guard := proposed_guard(rule.text)):
        return f"{opening} To set one, {how}. Reject to go without.", ("reject",)
    return f"{opening} Accept to guard {guarded_by(guard)}. To guard something else, {how}.", _CONSENT


def _candidate(event: Event, support: Support) -> Asked:
    (text, answers), view = _TYPES[TRANSCRIPT], view_of_event(event)
    if event.is_held_import:
        return Asked(event.id, TRANSCRIPT, _UNPLACED, answers, [view])
    if event.is_review_finding:
        reason = f"{event.agent} asked for this in a code review ({event.ref})"
        return Asked(event.id, TRANSCRIPT, f"{reason}. Accept to make it a rule.", answers, [view], reason)
    return Asked(
        event.id,
        TRANSCRIPT,
        text if event.project else f"{text.removesuffix('.')} for every project.",
        answers,
        [view._replace(seen=support.conversations)],
        quote=event.typed,
        support=support,
    )
