"""The review, one question at a time."""

from starlette.responses import Response

from ....jobs.answer import answer
from ....memory.ledger.entries import LOSS, RETIRE
from ..visit import Visit


def show(visit: Visit) -> Response:
    page = visit.page(visit.snapshot.questions, size=1)
    if not page.items:
        return visit.show("review.html", asked=None)
    asked = page.items[0]
    width = 1 if asked.type == LOSS else 2
    rows = [asked.entries[start : start + width] for start in range(0, len(asked.entries), width)]
    return visit.show("review.html", asked=asked, page=page, rows=rows, is_bulk=asked.type in (LOSS, RETIRE))


def settle(visit: Visit) -> Response:
    corrected = answer(visit.home, visit["id"], visit["answer"])
    # An event that was turned down is consumed, which no undo takes back.
    can_undo = any(line.action != "skipped" for line in corrected.report.lines)
    return visit.done("Answered.", corrected, visit.back("/review"), can_undo=can_undo)
