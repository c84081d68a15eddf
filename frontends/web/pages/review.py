"""The review: one question at a time, and the entries that the code may have left behind."""

from starlette.responses import Response

from ....jobs.answer import answer
from ....jobs.check import check_known
from ....jobs.correct import forget, version_of
from ....memory.anchors.anchor import HOLDS, STALE, UNKNOWN
from ....memory.errors import ConflictError
from ....memory.home import Home
from ....memory.ledger.entries import LOSS, RETIRE
from ....memory.wording import count, shorten
from .. import questions
from ..notices import Button, Notice
from ..request import PageRequest


def show(visit: PageRequest) -> Response:
    page, stale = visit.page(visit.snapshot.questions, size=1), visit.snapshot.stale
    if not page.items:
        return visit.show("review.html", asked=None, page=page, stale=stale)
    asked = page.items[0]
    width = len(questions.question_text(asked).sides)
    rows = [asked.entries[start : start + width] for start in range(0, len(asked.entries), width)]
    is_bulk = asked.type in (LOSS, RETIRE)
    return visit.show("review.html", asked=asked, page=page, rows=rows, is_bulk=is_bulk, stale=stale)


def show_stale(visit: PageRequest) -> Response:
    return visit.show("stale.html", page=visit.page(visit.snapshot.stale))


def settle(visit: PageRequest) -> Response:
    asked = next((one for one in visit.snapshot.questions if one.id == visit["id"]), None)
    if visit["seen"] and not asked:
        return visit.go(visit.back("/review"), Notice("That question is already settled.", "warning"))
    # The job compares versions too, but only for a question that a dream has asked.
    if asked and visit["seen"] not in ("", asked.version):
        raise ConflictError(
            "an entry of this question has changed since it was shown, so nothing was changed",
            "read the question again",
        )
    if asked and visit["answer"] == "first" and questions.question_text(asked).keep_first:
        second = asked.entries[-1]
        forgotten = forget(visit.home, second.id, expected=version_of(second), caller=visit.caller)
        return visit.done(f"Forgot “{shorten(second.text, 70)}”", forgotten, visit.back("/review"))
    corrected = answer(visit.home, visit["id"], visit["answer"], caller=visit.caller, expected=visit["seen"])
    if corrected.message and not corrected.report.run:
        return visit.go(visit.back("/review"), Notice("Answered. The next dream files your answer."))
    return visit.done("Answered.", corrected, visit.back("/review"))


def check_code(visit: PageRequest) -> Response:
    visit.site.start("Checking against the code", lambda progress: [_checked(visit.home)])
    return visit.go(visit.back("/review/stale"))


def _checked(home: Home) -> Notice:
    results = check_known(home)
    if not results:
        reason = "A project's code is found once an agent has recorded something while working in it."
        return Notice("No project's code is known on this computer.", "warning", [reason])
    states = [checked.state for project in results.values() for checked in project]
    holding, stale, unknown = map(states.count, (HOLDS, STALE, UNKNOWN))
    return Notice(
        f"Checked {count(len(states), 'entry')} against the code of {', '.join(results)}.",
        "warning" if stale else "good",
        [f"Still matching: {holding:,}. Possibly out of date: {stale:,}. No way to tell: {unknown:,}."],
        [Button("See them", "/review/stale")] if stale else [],
    )
