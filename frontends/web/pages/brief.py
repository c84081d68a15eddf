"""The pages that show what agents are given: at the start, for a trial prompt, and in past sessions."""

from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from ....fleet.waiting import waiting_lines
from ....memory.index.view import View
from ....memory.layout import Layer
from ....memory.projects.detect import locate
from ....memory.projects.known_folders import Folders, known_checkouts
from ....memory.projects.off import is_folder_off
from ....memory.recall.brief import OVERVIEW_LABEL
from ....memory.recall.reader import reader_in
from ....memory.recall.recall import recall
from ....memory.recall.receipts import latest_sessions
from ....memory.wording import count_tokens
from ...hooks.trial import Told, trial_session
from ...setup.catalog import known_runtimes
from ...setup.checks import connections
from ..request import Handler, NotFoundError, PageRequest

_WITH_HOOKS = [runtime for runtime in known_runtimes() if not runtime.is_chat]


class _Choice(NamedTuple):
    """The session to simulate."""

    project: Layer
    runtime: str
    folder: Path


def show(request: PageRequest) -> Response:
    choice, task = _choice(request), request["task"]
    with trial_session(request.home, choice.runtime, choice.folder) as session:
        start, later = session.start(), [session.prompt(task)] if task else []
    has_mail = choice.project and waiting_lines(request.home, choice.project, choice.runtime)
    tokens = count_tokens(start.text)
    overview = start.text.partition(f"\n{OVERVIEW_LABEL}")[2].partition("\n")[0]
    return _show(
        request, "brief.html", choice, start, later, tokens=tokens, overview=overview, has_mail=has_mail
    )


def try_a_prompt(request: PageRequest) -> Response:
    choice, prompt, file, error = _choice(request), request["prompt"], request["file"], request["error"]
    with trial_session(request.home, choice.runtime, choice.folder) as session:
        start = session.start()
        steps = ((session.prompt, prompt), (session.open_file, file), (session.fail, error))
        later = [step(typed) for step, typed in steps if typed]
    # The hooks never repeat an entry, so also show which of those in the brief are relevant.
    reader, files = reader_in(request.home, choice.folder), [file] if file else []
    relevant = recall(request.home, reader, prompt=prompt, files=files, error=error, preview=True).entries
    briefed = [view for view in relevant if view.id in start.reasons]
    return _show(request, "try.html", choice, start, later, briefed=briefed)


def show_sessions(request: PageRequest) -> Response:
    page, snapshot = request.page(latest_sessions(request.home), size=10), request.snapshot
    views: dict[str, View | None] = {
        key: snapshot.find(key) for receipts in page.items for one in receipts for key in one.reasons
    }
    return request.show("sessions.html", page=page, views=views, names=snapshot.change.state.names)


def _choice(request: PageRequest) -> _Choice:
    home, sizes = request.home, request.snapshot.sizes
    largest = max(filter(None, sizes), key=sizes.__getitem__, default=None)
    project = request.current_layer if request["project"] else largest
    if project not in sizes:
        raise NotFoundError("there is no such project")
    names = [runtime.name for runtime in _WITH_HOOKS]
    connected = (one.name for one, is_on in connections(home).items() if is_on and one in _WITH_HOOKS)
    runtime = request["agent"] if request["agent"] in names else next(connected, names[0])
    noted = (Path(note.path) for note in Folders(home).all())
    folders = [*known_checkouts(home).get(project, []), *noted] if project else []
    known = (folder for folder in folders if folder.is_dir() and locate(home, folder).project == project)
    # A session in the home's own folder for a layer belongs to that layer.
    return _Choice(project, runtime, next(known, home.path(f"projects/{project}") if project else home.root))


def _show(
    request: PageRequest, template: str, choice: _Choice, start: Told, later: list[Told], **values: object
) -> Response:
    snapshot = request.snapshot
    given = (key for told in (start, *later) for key in told.reasons)
    return request.show(
        template,
        choice=choice,
        start=start,
        later=later,
        views={key: snapshot.shown.get(key) or snapshot.find(key) for key in given},
        settings=snapshot.change.settings,
        sizes=snapshot.sizes,
        runtimes=_WITH_HOOKS,
        is_off=is_folder_off(request.home, choice.folder),
        has_folder=not choice.folder.is_relative_to(request.home.root),
        **values,
    )


ROUTES: dict[str, Handler] = {
    "GET /brief": show,
    "GET /brief/try": try_a_prompt,
    "GET /brief/sessions": show_sessions,
}
