"""The fleet: agents, waiting messages, open reviews and the task board, one project at a time."""

from starlette.responses import Response

from ....fleet.overview import overview
from ..visit import Visit

_SHOWN = 8


def show(visit: Visit) -> Response:
    projects = {one.project: one for one in overview(visit.home)}
    fleet = projects.get(visit["project"]) or next(iter(projects.values()), None)
    waiting = [(name, message) for name, inbox in fleet.waiting.items() for message in inbox] if fleet else []
    return visit.show(
        "fleet.html",
        projects=list(projects),
        fleet=fleet,
        messages=sorted(waiting, key=lambda one: one[1].urgency()),
        most=None if visit["all"] else _SHOWN,
    )
