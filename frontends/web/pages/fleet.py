"""The fleet: agents, waiting messages, open reviews and the task board, one project at a time."""

from starlette.responses import Response

from ....fleet import review_loop
from ....fleet.fleet import Fleet
from ....fleet.overview import project_overview
from ....fleet.storage import fleet_projects
from ....memory.runtimes import HUMAN
from ..notices import Notice
from ..request import NotFoundError, PageRequest

_SHOWN = 8


def show(visit: PageRequest) -> Response:
    projects, most = fleet_projects(visit.home), None if visit["all"] else _SHOWN
    if not projects:
        return visit.show("fleet.html", fleet=None, most=most)
    project = visit["project"] if visit["project"] in projects else projects[0]
    fleet = project_overview(Fleet(visit.home, project), most_ended=most)
    waiting = [(name, message) for name, inbox in fleet.waiting.items() for message in inbox]
    messages = sorted(waiting, key=lambda one: one[1].urgency())
    return visit.show("fleet.html", projects=projects, fleet=fleet, messages=messages, most=most)


def close_review(visit: PageRequest) -> Response:
    if visit["project"] not in fleet_projects(visit.home):
        raise NotFoundError("there is no such project")
    review = review_loop.close(Fleet(visit.home, visit["project"], HUMAN), visit["id"], visit["text"])
    return visit.go(visit.back("/fleet"), Notice(f"Closed “{review.subject}”. Both agents are told."))
