"""The page's routes, which each module lists in `ROUTES`.

A handler takes a `PageRequest`, calls a job and renders the result.
"""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....memory.errors import DreamfoldError
from ..notices import CHECK, SET_UP, SYNC, failure
from ..request import Handler, NotFoundError, PageRequest
from ..site import Site
from . import (
    brief,
    candidates,
    conversations,
    document,
    dreams,
    editor,
    entry,
    fleet,
    guards,
    judge,
    memory,
    overview,
    projects,
    publish,
    review,
    setup,
)


def _not_found(request: PageRequest) -> Response:
    # Browsers request icons in the background. Such a request must not consume the pending notices.
    request.news = (None, [])
    raise NotFoundError("there is no such page")


_PAGES = (
    brief,
    candidates,
    conversations,
    document,
    dreams,
    editor,
    entry,
    fleet,
    guards,
    judge,
    memory,
    overview,
    projects,
    publish,
    review,
    setup,
)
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
    handlers = {address: handler for page in _PAGES for address, handler in page.ROUTES.items()}
    handlers["GET /{anything:path}"] = _not_found
    return [_route(site, *address.split(), handler=handler) for address, handler in handlers.items()]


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
