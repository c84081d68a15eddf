"""The review: the questions that the dream would not decide alone, the most useful first."""

from collections.abc import Iterable
from typing import NamedTuple

from ..memory.events.event import TRANSCRIPT, Event
from ..memory.events.relations import VERDICTS
from ..memory.home import Home
from ..memory.ledger.entries import LOSS, PAIR, PROMOTION, RETIRE, REVIVE, Question
from ..memory.recall.view import View, view_of, view_of_event
from .change import Change, looking

_CONSENT = ("accept", "reject")
# Type: (what is asked, the answers), in the order of the queue.
_TYPES = {
    LOSS: ("They were put back. Accept to delete them after all, or reject to keep them.", _CONSENT),
    RETIRE: ("They were kept. Accept to replace them, or reject to keep old and new.", _CONSENT),
    PROMOTION: ("Are these one rule? If so, it may become an org rule.", ("same", "distinct")),
    PAIR: ("Do these say the same, does the last update the first, or are they distinct?", VERDICTS),
    REVIVE: ("This was forgotten, and has been recorded again. Accept to believe it again.", _CONSENT),
    TRANSCRIPT: ("This was taken from a session's transcript. Accept to remember it.", _CONSENT),
}
_KIND_ORDER = ("rule", "decision", "fact", "thread", "debt", "event")


class Asked(NamedTuple):
    id: str
    type: str
    question: str
    answers: tuple[str, ...]
    entries: list[View]
    reason: str = ""

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {
            "answers": list(self.answers),
            "entries": [v.as_json() for v in self.entries],
        }


def review(home: Home) -> list[Asked]:
    return open_questions(looking(home))


def open_questions(change: Change) -> list[Asked]:
    candidates = [event for event in change.scan().events if event.origin == TRANSCRIPT]
    return [
        *map(_asked, by_usefulness(change.state.open_questions())),
        *map(_candidate, reversed(candidates)),
    ]


def by_usefulness(questions: Iterable[Question]) -> list[Question]:
    """Losses first, then what more agents are told: the org before projects, rules before facts."""

    def key(question: Question) -> tuple[int, bool, int, int]:
        entries = question.entries
        return (
            list(_TYPES).index(question.type),
            all(entry.project or entry.status != "active" for entry in entries),
            min(_KIND_ORDER.index(entry.kind) for entry in entries),
            -sum(len(entry.sessions()) for entry in entries),
        )

    known = [question for question in questions if question.type in _TYPES]
    return sorted(sorted(known, key=lambda question: (question.at, question.id), reverse=True), key=key)


def _asked(question: Question) -> Asked:
    text, answers = _TYPES[question.type]
    if question.type in (LOSS, RETIRE):
        text = f"{question.reason}. {text}"
    views = [view_of(entry) for entry in question.entries]
    return Asked(question.id, question.type, text, answers, views, question.reason)


def _candidate(event: Event) -> Asked:
    return Asked(event.id, TRANSCRIPT, *_TYPES[TRANSCRIPT], [view_of_event(event)])
