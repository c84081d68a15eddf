"""What an agent will be told when it starts in a project, and how large that is."""

from starlette.responses import Response

from ....memory.recall.brief import Brief, brief
from ..visit import NotFoundError, Visit
from .memory import chosen_layer


def show(visit: Visit) -> Response:
    snapshot, task = visit.snapshot, visit["task"]
    largest = max(filter(None, snapshot.sizes), key=snapshot.sizes.__getitem__, default=None)
    project = chosen_layer(visit) if visit["project"] else largest
    if project not in snapshot.sizes:
        raise NotFoundError("there is no such project")

    def tell() -> Brief:
        return brief(visit.home, project, task=task, quick=False)

    return visit.show(
        "brief.html",
        brief=snapshot.kept(("brief", project, task), tell, seconds=60),
        budget=snapshot.change.settings.brief_budget,
        sizes=snapshot.sizes,
    )
