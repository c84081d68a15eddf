"""Projects: switch one off on this computer, rename or merge one, pin a folder to one, and export them."""

from os.path import realpath
from pathlib import Path
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs import project as projects
from ....memory.errors import ConflictError, DreamfoldError, InputError
from ....memory.wording import count
from ...setup.catalog import short_path
from ..export import export
from ..notices import DREAM, Button, Notice, advised, failure
from ..request import Handler, PageRequest

_USUAL_EXPORT = "~/dreamfold-export"


def show(request: PageRequest, problem: Notice | None = None) -> Response:
    return request.show(
        "projects.html",
        400 if problem else 200,
        projects=projects.list_projects(request.home),
        sizes=request.snapshot.sizes,
        pins=[(path, short_path(Path(path)), name) for path, name in projects.pins(request.home).items()],
        folder=request["folder"] or _USUAL_EXPORT,
        problem=problem,
    )


def switch(request: PageRequest) -> Response:
    is_off = bool(request["off"])
    name = projects.switch(request.home, Path.home(), request["project"], off=is_off)
    told = "off: agents on this computer are told nothing there, and record nothing" if is_off else "on"
    undo = _undo("/projects/switch", project=name or "", off="" if is_off else "on")
    return request.redirect("/projects", Notice(f"“{name}” is switched {told}.", buttons=[undo]))


def switch_sync(request: PageRequest) -> Response:
    """Let a project sync, or keep it on this computer."""
    warnings: list[str] = []
    if request["off"]:
        name = projects.make_private(request.home, request["project"], warnings)
        text = f"“{name}” stays on this computer."
    else:
        name = projects.share(request.home, request["project"])
        text = f"“{name}” is synced from now on."
    undo = _undo("/projects/sync", project=name, off="" if request["off"] else "on")
    return request.redirect(request.back("/projects"), advised(text, "good", warnings, [undo]))


def pin(request: PageRequest) -> Response:
    """Pin a folder, or unpin it if no project is given. `seen`, if given, is the pin that was shown."""
    warnings: list[str] = []
    try:
        folder = Path(realpath(_whole_path(request["path"], "~/code/shop")))
        before = projects.pins(request.home).get(str(folder), "")
        if (request["seen"] or not request["pin"]) and (not before or before != request["seen"]):
            raise ConflictError("that folder's project has changed meanwhile, so nothing was done")
        if request["pin"]:
            here = projects.pin(request.home, folder, request["pin"], warnings)
        else:
            here = projects.unpin(request.home, folder)
    except (DreamfoldError, OSError) as error:
        return show(request, failure(error))
    after = (here.project or "") if request["pin"] else ""
    belongs = f"belongs to “{here.project}”" if here.project else "has no project"
    text = f"{'Pinned' if after else 'Unpinned'} `{short_path(folder)}`. It now {belongs}."
    undo = _undo("/projects/pin", path=str(folder), pin=before, seen=after)
    return request.redirect("/projects", advised(text, "good", warnings, [undo] if after != before else []))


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
        exported = export(request.home, _whole_path(request["folder"], _USUAL_EXPORT), request["only"])
    except (DreamfoldError, OSError) as error:
        return show(request, failure(error))
    text = f"Exported {count(exported.entries, 'entry')} to `{short_path(Path(exported.path))}`."
    details = [f"Left out as private: {', '.join(exported.left_out)}."] if exported.left_out else []
    if not exported.waiting:
        return request.redirect("/projects", Notice(text, "good", details))
    details.append(f"Left out until a dream has filed them: {count(exported.waiting, 'new note')}.")
    return request.redirect("/projects", Notice(text, "warning", details, [DREAM]))


def _whole_path(typed: str, example: str) -> Path:
    if not typed.startswith(("/", "~/")):
        raise InputError("name the folder by its whole path", f"such as {example}")
    return Path(typed).expanduser()


def _undo(address: str, **fields: str) -> Button:
    return Button("Undo", f"{address}?{urlencode(fields)}", posts=True)


ROUTES: dict[str, Handler] = {
    "GET /projects": show,
    "POST /projects/switch": switch,
    "POST /projects/sync": switch_sync,
    "POST /projects/rename": rename,
    "POST /projects/pin": pin,
    "POST /export": write_export,
}
