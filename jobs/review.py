"""The review: the questions that the dream would not decide alone, the most useful first."""

from collections.abc import Iterable
from typing import NamedTuple

from ..memory import ids
from ..memory.events.event import IMPORT, TRANSCRIPT, Event
from ..memory.events.waiting import VERDICTS
from ..memory.home import Home
from ..memory.index.view import View, view_of, view_of_event
from ..memory.ledger.entries import (
    BRANCH,
    CLOSE,
    CONFIRM,
    DROPPED,
    EVERYWHERE,
    JUNK,
    LOSS,
    PAIR,
    PROMOTION,
    RETIRE,
    REVIVE,
    Question,
)
from ..memory.ledger.fold import State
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
    TRANSCRIPT: ("This was taken from a session's transcript. Accept to remember it.", _CONSENT),
}
_UNPLACED = "This was imported, and may be about a private project. Accept to remember and sync it."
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

    @property
    def version(self) -> str:
        """A digest of the entries as shown, to detect a change before an answer is applied."""
        return ids.derive(*(f"{view.id} {view.status} {view.digest}" for view in self.entries))

    def as_json(self) -> dict[str, object]:
        entries = [view.as_json() for view in self.entries]
        return self._asdict() | {"answers": list(self.answers), "entries": entries, "version": self.version}


def review(home: Home) -> list[Asked]:
    return open_questions(looking(home))


def open_questions(change: Change) -> list[Asked]:
    candidates = [event for event in change.scan().events if event.is_from_transcript]
    return [
        *(as_asked(change.state, question) for question in by_usefulness(change.state.open_questions())),
        *map(_candidate, reversed(candidates)),
    ]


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
    entries = question.branch_entries() if question.type == BRANCH else question.entries
    views = [view_of(entry, state) for entry in entries]
    return Asked(question.id, question.type, text, answers, views, question.reason, question.needs_a_person)


def _candidate(event: Event) -> Asked:
    text, answers = _TYPES[TRANSCRIPT]
    return Asked(
        event.id, TRANSCRIPT, _UNPLACED if event.agent == IMPORT else text, answers, [view_of_event(event)]
    )
