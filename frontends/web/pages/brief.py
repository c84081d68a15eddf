"""The pages that show what agents are given: the brief, recall for a trial prompt, and past sessions."""

from starlette.responses import Response

from ....fleet.waiting import waiting_lines
from ....memory.index.view import View
from ....memory.projects.known_folders import known_checkouts
from ....memory.projects.off import projects_off
from ....memory.recall.brief import Brief, brief, start_brief
from ....memory.recall.reader import Reader, reader_in
from ....memory.recall.recall import recall
from ....memory.recall.receipts import latest_sessions
from ...hooks.call import TEXT_BYTES
from ...hooks.installed import has_later_hooks
from ...runtimes.typed import request_text
from ...setup.catalog import known_runtimes
from ...setup.checks import connections
from ..notices import advised
from ..request import Handler, NotFoundError, PageRequest

_WITH_HOOKS = [runtime for runtime in known_runtimes() if not runtime.is_chat]


def show(request: PageRequest) -> Response:
    reader, task = _reader(request), request["task"]
    mail = waiting_lines(request.home, reader.project, reader.agent) if reader.project else []
    if task:
        told = brief(request.home, reader, task=task, extra=mail, preview=True)
    else:
        told = _at_the_start(request, reader, mail)
    budget = request.snapshot.change.settings.brief_budget
    return request.show("brief.html", brief=told, mail=mail, budget=budget, **_choices(request, reader))


def try_a_prompt(request: PageRequest) -> Response:
    reader, prompt, file, error = _reader(request), request["prompt"], request["file"], request["error"]
    recalled, silence, briefed = None, None, set()
    if prompt or file or error:
        files, prompt = [file] if file else [], request_text(prompt)
        recalled = recall(
            request.home, reader, prompt=prompt, files=files, error=error, max_bytes=TEXT_BYTES, preview=True
        )
        silence = advised("", "good", [recalled.silence])
        briefed = {view.id for view in _at_the_start(request, reader, []).entries}
    return request.show(
        "try.html", recalled=recalled, silence=silence, briefed=briefed, **_choices(request, reader)
    )


def show_sessions(request: PageRequest) -> Response:
    page, snapshot = request.page(latest_sessions(request.home), size=10), request.snapshot
    views: dict[str, View | None] = {
        key: snapshot.find(key) for receipts in page.items for one in receipts for key in one.reasons
    }
    return request.show("sessions.html", page=page, views=views)


def _at_the_start(request: PageRequest, reader: Reader, mail: list[str]) -> Brief:
    """The brief that the start hook would give."""
    later_hooks = has_later_hooks(reader.runtime)
    return start_brief(
        request.home, reader, later_hooks=later_hooks, extra=mail, max_bytes=TEXT_BYTES, preview=True
    )


def _reader(request: PageRequest) -> Reader:
    """Simulate a new session of the chosen agent, in the project's main checkout if one is known."""
    home, sizes = request.home, request.snapshot.sizes
    largest = max(filter(None, sizes), key=sizes.__getitem__, default=None)
    project = request.layer if request["project"] else largest
    if project not in sizes:
        raise NotFoundError("there is no such project")
    names = [runtime.name for runtime in _WITH_HOOKS]
    connected = (one.name for one, is_on in connections(home).items() if is_on and one in _WITH_HOOKS)
    agent = request["agent"] if request["agent"] in names else next(connected, names[0])
    for folder in known_checkouts(home).get(project or "", []):
        if (reader := reader_in(home, folder, runtime=agent)).project == project:
            return reader
    return Reader(project, home.settings.machine, agent=agent, runtime=agent)


def _choices(request: PageRequest, reader: Reader) -> dict[str, object]:
    return {
        "reader": reader,
        "sizes": request.snapshot.sizes,
        "runtimes": _WITH_HOOKS,
        "is_off": reader.project in projects_off(request.home),
    }


ROUTES: dict[str, Handler] = {
    "GET /brief": show,
    "GET /brief/try": try_a_prompt,
    "GET /brief/sessions": show_sessions,
}
