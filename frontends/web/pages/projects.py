"""Projects: switch one off on this computer, rename or merge one, and export what is remembered."""

from pathlib import Path

from starlette.responses import Response

from ....jobs import project as projects
from ....memory.errors import DreamfoldError, InputError
from ....memory.wording import count
from ...setup.catalog import short_path
from ..export import export
from ..notices import DREAM, Notice, failure
from ..request import PageRequest

_USUAL_EXPORT = "~/dreamfold-export"


def show(visit: PageRequest, problem: Notice | None = None) -> Response:
    return visit.show(
        "projects.html",
        400 if problem else 200,
        projects=projects.list_projects(visit.home),
        sizes=visit.snapshot.sizes,
        folder=visit["folder"] or _USUAL_EXPORT,
        problem=problem,
    )


def switch(visit: PageRequest) -> Response:
    is_off = bool(visit["off"])
    name = projects.switch(visit.home, Path.home(), visit["project"], off=is_off)
    told = "off: agents on this computer are told nothing there, and record nothing" if is_off else "on"
    return visit.go("/projects", Notice(f"“{name}” is switched {told}."))


def rename(visit: PageRequest) -> Response:
    old, new, merges = visit["project"], visit["to"], bool(visit["merge"])
    try:
        corrected = projects.rename(visit.home, old, new, merge=merges)
    except DreamfoldError as error:
        return show(visit, failure(error))
    return visit.done(f"{'Merged' if merges else 'Renamed'} “{old}” to “{new}”.", corrected, "/projects")


def write_export(visit: PageRequest) -> Response:
    try:
        if not visit["folder"].startswith(("/", "~/")):
            raise InputError("name the folder by its whole path", f"such as {_USUAL_EXPORT}")
        exported = export(visit.home, Path(visit["folder"]))
    except (DreamfoldError, OSError) as error:
        return show(visit, failure(error))
    text = f"Exported {count(exported.entries, 'entry')} to `{short_path(Path(exported.path))}`."
    details = [f"Left out as private: {', '.join(exported.left_out)}."] if exported.left_out else []
    if not exported.waiting:
        return visit.go("/projects", Notice(text, "good", details))
    details.append(f"Left out until a dream has filed them: {count(exported.waiting, 'new note')}.")
    return visit.go("/projects", Notice(text, "warning", details, [DREAM]))
