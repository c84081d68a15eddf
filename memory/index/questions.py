"""The review's questions in the short form that the index and the forecast keep for the brief."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..clock import Time
from .view import View

if TYPE_CHECKING:
    from ..events.event import Event
    from ..ledger.fold import State

CANDIDATE = "transcript"
"""The type of a candidate's question, which is also its event's origin."""
REVIEW_FINDING = "finding"
_LONGEST_QUOTED = 400


class Waiting(NamedTuple):
    id: str
    type: str
    needs_a_person: bool
    projects: list[str]
    """Where its entry applies now; "" stands for the org."""
    text: str
    """The statement that it is about; empty if the brief may not quote it."""
    at: Time


def waiting_in(state: "State") -> list[Waiting]:
    rows = []
    for question in state.open_questions():
        first = question.entries[0]
        projects = list(state.proposed_in(first) or [first.project or ""])
        text = _quotable(first.text) if len(question.entries) == 1 else ""
        rows.append(Waiting(question.id, question.type, question.needs_a_person, projects, text, question.at))
    return rows


def waiting_candidates(events: Iterable["Event"]) -> list[Waiting]:
    # An imported line is held for the review because it may be about a private project.
    return [
        Waiting(
            event.id,
            REVIEW_FINDING if event.is_review_finding else CANDIDATE,
            True,
            [event.project or ""],
            "" if event.is_held_import else _quotable(event.text),
            event.recorded or event.at,
        )
        for event in events
        if event.is_from_transcript
    ]


def early_doubts(forecast_views: Iterable[View], asked: Container[str]) -> dict[str, list[View]]:
    """By id, the doubts about pending events that no dream has recorded yet, each with its two entries."""
    views = {view.id: view for view in forecast_views}
    return {
        doubt.question: [view, views[doubt.id]]
        for view in views.values()
        for doubt in view.doubts
        if doubt.is_later and doubt.question not in asked and doubt.id in views
    }


def needs_a_person(question: str, view: View) -> bool:
    return any(doubt.needs_a_person for doubt in view.doubts if doubt.question == question)


def _quotable(text: str) -> str:
    """Nobody should accept a statement of which they saw only the start."""
    return text if len(text) <= _LONGEST_QUOTED else ""
