"""The fleet: agents, waiting messages, open reviews and the task board, one project at a time."""

from starlette.responses import Response

from ....fleet import reviews
from ....fleet.fleet import Fleet
from ....fleet.overview import project_overview
from ....fleet.storage import fleet_projects
from ....memory.runtimes import HUMAN
from ..notices import Notice
from ..request import Handler, NotFoundError, PageRequest

_SHOWN = 8


def show(request: PageRequest) -> Response:
    projects, most = fleet_projects(request.home), None if request["all"] else _SHOWN
    if not projects:
        return request.show("fleet.html", fleet=None, most=most)
    project = request["project"] if request["project"] in projects else projects[0]
    fleet = project_overview(Fleet(request.home, project), most_ended=most)
    waiting = [(name, message) for name, inbox in fleet.waiting.items() for message in inbox]
    messages = sorted(waiting, key=lambda one: one[1].urgency())
    return request.show("fleet.html", projects=projects, fleet=fleet, messages=messages, most=most)


def close_review(request: PageRequest) -> Response:
    if request["project"] not in fleet_projects(request.home):
        raise NotFoundError("there is no such project")
    review = reviews.close(Fleet(request.home, request["project"], HUMAN), request["id"], request["text"])
    return request.redirect(
        request.back("/fleet"), Notice(f"Closed “{review.subject}”. Both agents are told.")
    )


ROUTES: dict[str, Handler] = {
    "GET /fleet": show,
    "POST /fleet/reviews/{id}/close": close_review,
}
