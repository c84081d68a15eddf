"""The review pages: one question at a time, and the list of stale entries."""

from typing import NamedTuple

from starlette.responses import Response

from ....jobs.answer import answer
from ....jobs.check import check_known
from ....jobs.correct import forget, version_of
from ....jobs.review import Asked
from ....memory.anchors.anchor import HOLDS, STALE, UNKNOWN
from ....memory.errors import ConflictError
from ....memory.events.event import TRANSCRIPT
from ....memory.home import Home
from ....memory.index.view import View
from ....memory.ledger.entries import LOSS, RETIRE
from ....memory.shown import note_shown
from ....memory.wording import count, shorten
from ..notices import Button, Notice
from ..questions import KEEP_FIRST, question_text
from ..request import Handler, PageRequest
from ..site import Snapshot


class Waiting(NamedTuple):
    """The review's three lists."""

    questions: list[Asked]
    candidates: list[Asked]
    stale: list[View]


def waiting_in(snapshot: Snapshot) -> Waiting:
    def split() -> Waiting:
        candidates = [one for one in snapshot.questions if one.type == TRANSCRIPT]
        return Waiting(
            [one for one in snapshot.questions if one.type != TRANSCRIPT], candidates, snapshot.stale
        )

    return snapshot.kept("review", split)


def show(request: PageRequest) -> Response:
    """Show a question. Without a page number, open on the first list that is not empty."""
    lists = waiting_in(request.snapshot)
    if not (lists.questions or request["page"]) and (lists.candidates or lists.stale):
        return request.redirect("/review/candidates" if lists.candidates else "/review/stale")
    page = request.page(lists.questions, size=1)
    if not page.items:
        return request.show("review.html", asked=None, page=page, lists=lists)
    asked = page.items[0]
    note_shown(request.home.local, [asked.id])
    width = len(question_text(asked).sides)
    rows = [asked.entries[start : start + width] for start in range(0, len(asked.entries), width)]
    is_bulk = asked.type in (LOSS, RETIRE)
    return request.show("review.html", asked=asked, page=page, rows=rows, is_bulk=is_bulk, lists=lists)


def show_stale(request: PageRequest) -> Response:
    lists = waiting_in(request.snapshot)
    return request.show("stale.html", page=request.page(lists.stale), lists=lists)


def settle(request: PageRequest) -> Response:
    asked = next((one for one in request.snapshot.questions if one.id == request["id"]), None)
    if request["seen"] and not asked:
        return request.redirect(
            request.back("/review"), Notice("That question is already settled.", "warning")
        )
    # `answer` checks the version too, but the button that keeps the first entry does not call it.
    if asked and request["seen"] not in ("", asked.version):
        raise ConflictError(
            "an entry of this question has changed since it was shown, so nothing was changed",
            "read the question again",
        )
    if asked and request["answer"] == KEEP_FIRST and KEEP_FIRST in question_text(asked).answers:
        second = asked.entries[-1]
        forgotten = forget(request.home, second.id, expected=version_of(second), caller=request.caller)
        return request.redirect_after(
            f"Forgot “{shorten(second.text, 70)}”", forgotten, request.back("/review")
        )
    corrected = answer(
        request.home, request["id"], request["answer"], caller=request.caller, expected=request["seen"]
    )
    return request.redirect_after("Answered.", corrected, request.back("/review"))


def check_code(request: PageRequest) -> Response:
    request.site.start("Checking against the code", lambda progress: [_checked(request.home)])
    return request.redirect(request.back("/review/stale"))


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


ROUTES: dict[str, Handler] = {
    "GET /review": show,
    "GET /review/stale": show_stale,
    "POST /check-code": check_code,
    "POST /review/{id}": settle,
}
