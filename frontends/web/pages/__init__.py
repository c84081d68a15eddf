"""Every address of the page. A handler takes a `Visit`, calls a job and shows what came of it."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....memory.errors import DreamfoldError
from ..site import Site, failure
from ..visit import NotFoundError, Visit
from . import brief, dreams, entry, fleet, memory, overview, review, setup

Handler = Callable[[Visit], Response]


def _nowhere(visit: Visit) -> Response:
    # Browsers ask for icons unseen, and that must not use up a notice.
    visit.news = (None, [])
    raise NotFoundError("there is no such page")


_HANDLERS: dict[str, Handler] = {
    "GET /": overview.show,
    "POST /check": overview.check,
    "GET /memory": memory.show,
    "GET /memory/new": memory.show_new,
    "POST /memory/new": memory.add,
    "GET /entry/{id}": entry.show,
    "GET /entry/{id}/edit": entry.show_editor,
    "POST /entry/{id}/edit": entry.save,
    "POST /entry/{id}/keep-both": entry.keep_both,
    "POST /entry/{id}/promote": entry.promote,
    "POST /entry/{id}/forget": entry.forget,
    "POST /entry/{id}/erase": entry.erase,
    "POST /entry/{id}/restore": entry.restore,
    "GET /review": review.show,
    "POST /review/{id}": review.settle,
    "GET /dreams": dreams.show,
    "GET /dreams/{id}": dreams.show_one,
    "POST /dreams/{id}/undo": dreams.take_back,
    "POST /dream": dreams.dream_now,
    "POST /sync": dreams.sync_now,
    "GET /progress": dreams.progress,
    "GET /brief": brief.show,
    "GET /fleet": fleet.show,
    "GET /setup": setup.show,
    "POST /setup": setup.apply,
    "POST /setup/disconnect/{name}": setup.disconnect,
    "GET /{anything:path}": _nowhere,
}
_WITHOUT_A_HOME = (setup.apply, setup.disconnect, dreams.progress, _nowhere)


def routes(site: Site) -> list[Route]:
    return [_route(site, *address.split(), handler=handler) for address, handler in _HANDLERS.items()]


def _route(site: Site, method: str, path: str, *, handler: Handler) -> Route:
    def answer(visit: Visit) -> Response:
        try:
            return handler(visit) if site.has_home or handler in _WITHOUT_A_HOME else setup.show(visit)
        except Exception as error:
            if method == "POST":
                return visit.go(visit.back("/"), failure(error))
            code = error.exit_code if isinstance(error, DreamfoldError) else 1
            status = 404 if isinstance(error, NotFoundError) else 400 if code == 2 else 500
            return visit.show("failure.html", status, problem=failure(error), waiting=0)

    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=0) as form:
            return await run_in_threadpool(answer, Visit(site, request, form))

    return Route(path, endpoint, methods=[method])
