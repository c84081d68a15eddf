"""Guards: the list of all, and the form that changes an entry's. Both can try a command or a file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from ....jobs import correct
from ....jobs.correct.guard_list import TypedGuard, with_guard_replaced
from ....memory.errors import DreamfoldError, InputError
from ....memory.index.guard_cache import CachedGuard, cached_guard
from ....memory.index.view import View
from ....memory.layout import Layer
from ....memory.projects.detect import FOLDER, Location
from ....memory.projects.known_folders import known_checkouts
from ....memory.projects.off import projects_off
from ....memory.recall.guarding import applicable, refusal_text, refusal_times
from ....memory.recall.reader import Reader, reader_in
from ...hooks.before_tool import guard_matches
from ...hooks.call import TEXT_BYTES
from ...runtimes.tool_use import ToolUse
from ...setup.checks import check_guards
from ..notices import Notice, about, failure
from ..request import Handler, PageRequest
from .entry import EDITABLE, address_of, explained

_NO_FOLDER = Path("/no-such-folder")
"""The place of a trial in a project that has no folder on this machine."""


class Trial(NamedTuple):
    typed: str
    is_edit: bool
    has_match: bool
    stopped_by: list[tuple[View, str]]
    """The guards that match, and whose entries apply there."""
    told: str


def show_all(request: PageRequest) -> Response:
    snapshot = request.snapshot
    views = snapshot.kept(
        "guarded", lambda: [one for one in snapshot.shown.values() if one.attributes.guards]
    )
    guards = snapshot.kept(
        "guards", lambda: [cached_guard(view.id, one) for view in views for one in view.attributes.guards]
    )
    first = next((view.project for view in views if view.project), None)
    project = request.current_layer if request["project"] else first
    page = request.page(views)
    return request.show(
        "guards.html",
        page=page,
        refusals={view.id: _refusals(request, view) for view in page.items},
        sizes=snapshot.sizes,
        **_trials(request, project, guards),
    )


def show(request: PageRequest, problem: Notice | None = None) -> Response:
    """Show an entry's guards and the form. A trial counts the guard in the form as if it were saved."""
    view, warnings = explained(request).entry, list[str]()
    if view.status not in EDITABLE:
        return request.redirect(f"/entry/{view.id}", Notice("This entry is no longer in use.", "warning"))
    guards = view.attributes.guards
    if request["target"]:
        try:
            guards = with_guard_replaced(request.home, view, request["old"], _typed(request), warnings.append)
        except InputError as error:
            problem = problem or failure(error)
    project = view.project or next(iter(view.proposed_in or ()), None)
    return request.show(
        "guard.html",
        400 if problem else 200,
        entry=request.snapshot.as_shown(view),
        refusals=_refusals(request, view),
        problem=problem,
        warnings=warnings,
        **_trials(request, project, [cached_guard(view.id, one) for one in guards]),
    )


def save(request: PageRequest) -> Response:
    try:
        return _replace(request, _typed(request), "The guard is saved.")
    except (DreamfoldError, OSError) as error:
        del request.snapshot
        return show(request, failure(error))


def remove(request: PageRequest) -> Response:
    return _replace(request, None, "The guard is removed.")


def _replace(request: PageRequest, new: TypedGuard | None, text: str) -> Response:
    view, warnings = explained(request).entry, list[str]()
    guards = with_guard_replaced(request.home, view, request["old"], new, warnings.append)
    seen = request["seen"] or correct.version_of(view)
    corrected = correct.edit(request.home, view.id, all_guards=guards, expected=seen, caller=request.caller)
    corrected.warnings.extend(warnings)
    return request.redirect_after(text, corrected, f"{address_of(request, corrected)}/guards")


def _typed(request: PageRequest) -> TypedGuard:
    return TypedGuard(request["target"], on_edit=request["on"] == "edit", blocks=request["stop"] == "always")


def _refusals(request: PageRequest, view: View) -> dict[str, list[str]]:
    entry = request.snapshot.change.state.find(view.id)
    events = [item.event for item in entry.backing()] if entry else []
    return refusal_times(request.home, [view.id, *events], view.attributes.guards)


def _trials(request: PageRequest, project: Layer, guards: Sequence[CachedGuard]) -> dict[str, object]:
    """Put the typed command and file to the hook's matcher, as calls in the project's top folder."""
    home, trials = request.home, []
    folders = known_checkouts(home).get(project or "", [])
    real = next((one for one in (reader_in(home, top) for top in folders) if one.project == project), None)
    place = Location(project, _NO_FOLDER, FOLDER)
    reader = real or Reader(project, home.settings.machine, folder=str(_NO_FOLDER), location=place)
    is_off = project in projects_off(home)
    for field, tool, key in (("command", "Bash", "command"), ("file", "Edit", "file_path")):
        if typed := request[field]:
            use = ToolUse(tool, {key: os.path.expanduser(typed)}, reader.folder, tool == "Bash")
            matches = guard_matches(use, list(guards))
            fired = [] if is_off else applicable(home, reader, matches, is_on_disk=real is not None)
            told = refusal_text(fired, reader, TEXT_BYTES) if fired else ""
            trials.append(Trial(typed, field == "file", bool(matches), fired, told))
    ignored = [about(finding) for finding in check_guards(home)]
    return {"trials": trials, "project": project, "is_off": is_off, "ignored": ignored}


ROUTES: dict[str, Handler] = {
    "GET /guards": show_all,
    "POST /guards": show_all,
    "GET /entry/{id}/guards": show,
    "POST /entry/{id}/guards": show,
    "POST /entry/{id}/guards/save": save,
    "POST /entry/{id}/guards/remove": remove,
}
