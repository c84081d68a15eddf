"""Projects: switch one off on this computer, rename or merge one, and export what is remembered."""

from pathlib import Path

from starlette.responses import Response

from ....jobs import project as projects
from ....memory.errors import DreamfoldError, InputError
from ....memory.wording import count
from ...setup.catalog import short_path
from ..export import export
from ..notices import DREAM, Notice, failure
from ..request import Handler, PageRequest

_USUAL_EXPORT = "~/dreamfold-export"


def show(request: PageRequest, problem: Notice | None = None) -> Response:
    return request.show(
        "projects.html",
        400 if problem else 200,
        projects=projects.list_projects(request.home),
        sizes=request.snapshot.sizes,
        folder=request["folder"] or _USUAL_EXPORT,
        problem=problem,
    )


def switch(request: PageRequest) -> Response:
    is_off = bool(request["off"])
    name = projects.switch(request.home, Path.home(), request["project"], off=is_off)
    told = "off: agents on this computer are told nothing there, and record nothing" if is_off else "on"
    return request.redirect("/projects", Notice(f"“{name}” is switched {told}."))


def rename(request: PageRequest) -> Response:
    old, new, merges = request["project"], request["to"], bool(request["merge"])
    try:
        corrected = projects.rename(request.home, old, new, merge=merges)
    except DreamfoldError as error:
        return show(request, failure(error))
    return request.redirect_after(
        f"{'Merged' if merges else 'Renamed'} “{old}” to “{new}”.", corrected, "/projects"
    )


def write_export(request: PageRequest) -> Response:
    try:
        if not request["folder"].startswith(("/", "~/")):
            raise InputError("name the folder by its whole path", f"such as {_USUAL_EXPORT}")
        exported = export(request.home, Path(request["folder"]))
    except (DreamfoldError, OSError) as error:
        return show(request, failure(error))
    text = f"Exported {count(exported.entries, 'entry')} to `{short_path(Path(exported.path))}`."
    details = [f"Left out as private: {', '.join(exported.left_out)}."] if exported.left_out else []
    if not exported.waiting:
        return request.redirect("/projects", Notice(text, "good", details))
    details.append(f"Left out until a dream has filed them: {count(exported.waiting, 'new note')}.")
    return request.redirect("/projects", Notice(text, "warning", details, [DREAM]))


ROUTES: dict[str, Handler] = {
    "GET /projects": show,
    "POST /projects/switch": switch,
    "POST /projects/rename": rename,
    "POST /export": write_export,
}
