"""The page's routes. A handler takes a `PageRequest`, calls a job and renders the result."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....memory.errors import DreamfoldError
from ..notices import CHECK, SET_UP, SYNC, failure
from ..request import NotFoundError, PageRequest
from ..site import Site
from . import brief, dreams, editor, entry, fleet, memory, overview, projects, review, setup

Handler = Callable[[PageRequest], Response]


def _not_found(request: PageRequest) -> Response:
    # Browsers request icons in the background. Such a request must not consume the pending notices.
    request.news = (None, [])
    raise NotFoundError("there is no such page")


_HANDLERS: dict[str, Handler] = {
    "GET /": overview.show,
    "POST /check": overview.check,
    "GET /memory": memory.show,
    "GET /memory/new": editor.show_new,
    "POST /memory/new": editor.add,
    "GET /entry/{id}": entry.show,
    "GET /entry/{id}/edit": editor.show_editor,
    "POST /entry/{id}/edit": editor.save,
    "POST /entry/{id}/keep-both": editor.keep_both,
    "POST /entry/{id}/promote": entry.promote,
    "POST /entry/{id}/forget": entry.forget,
    "POST /entry/{id}/confirm": entry.still_true,
    "GET /entry/{id}/erase": entry.show_erasing,
    "POST /entry/{id}/erase": entry.erase,
    "POST /entry/{id}/restore": entry.restore,
    "GET /review": review.show,
    "GET /review/stale": review.show_stale,
    "POST /check-code": review.check_code,
    "POST /review/{id}": review.settle,
    "GET /dreams": dreams.show,
    "GET /dreams/{id}": dreams.show_one,
    "GET /dreams/{id}/drop": dreams.show_dropping,
    "POST /dreams/{id}/undo": dreams.undo_run,
    "POST /dream": dreams.dream_now,
    "POST /sync": dreams.sync_now,
    "GET /progress": dreams.progress,
    "GET /brief": brief.show,
    "GET /brief/try": brief.try_a_prompt,
    "GET /brief/sessions": brief.show_sessions,
    "GET /fleet": fleet.show,
    "POST /fleet/reviews/{id}/close": fleet.close_review,
    "GET /projects": projects.show,
    "POST /projects/switch": projects.switch,
    "POST /projects/rename": projects.rename,
    "POST /export": projects.write_export,
    "GET /setup": setup.show,
    "POST /setup": setup.apply,
    "POST /setup/disconnect/{name}": setup.disconnect,
    "POST /setup/disconnect": setup.disconnect,
    "POST /setup/daily": setup.switch_daily_job,
    "POST /setup/daily/run": setup.run_daily_job,
    "POST /stop": setup.stop,
    "GET /{anything:path}": _not_found,
}
_WITHOUT_A_HOME = (setup.apply, setup.disconnect, setup.stop, dreams.progress, _not_found)


def _failed(request: PageRequest, error: Exception) -> Response:
    """Show the error. If the home cannot be read, add the buttons that may repair it."""
    is_home_unreadable = not isinstance(error, NotFoundError) and not request.can_read_home
    code = error.exit_code if isinstance(error, DreamfoldError) else 1
    status = 404 if isinstance(error, NotFoundError) else 400 if code == 2 else 500
    problem = failure(error)
    if is_home_unreadable:
        remedies = [*([SYNC] if _has_remote(request) else []), *problem.buttons, CHECK, SET_UP]
        problem = problem._replace(buttons=list(dict.fromkeys(remedies)))
    return request.show("failure.html", status, problem=problem, waiting=0)


def _has_remote(request: PageRequest) -> bool:
    try:
        return bool(request.home.settings.remote)
    except DreamfoldError:
        return False


def routes(site: Site) -> list[Route]:
    return [_route(site, *address.split(), handler=handler) for address, handler in _HANDLERS.items()]


def _route(site: Site, method: str, path: str, *, handler: Handler) -> Route:
    def answer(request: PageRequest) -> Response:
        try:
            return handler(request) if site.has_home or handler in _WITHOUT_A_HOME else setup.show(request)
        except Exception as error:
            # Redirect only if the form has no text, which a redirect would lose.
            if method == "POST" and not request["text"]:
                return request.redirect(request.back("/"), failure(error))
            return _failed(request, error)

    async def endpoint(http: Request) -> Response:
        async with http.form(max_files=0) as form:
            return await run_in_threadpool(answer, PageRequest(site, http, form))

    return Route(path, endpoint, methods=[method])
