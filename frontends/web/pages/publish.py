"""Shows what publishing would change in a project's AGENTS.md, writes it, and takes it back."""

from pathlib import Path
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs.project import existing_project
from ....jobs.publish import Publication, Rewrite, preview, publish, publishable_files, restore
from ....memory import ids
from ....memory.errors import ConflictError, InputError
from ....memory.files import read_file
from ....memory.lines import read_steps
from ....memory.wording import count
from ...setup.catalog import short_path
from ..notices import Button, Notice, failure
from ..request import Handler, PageRequest
from .document import document_address

# By the version that was published. Kept off the disk, where a copy would outlast a purge.
_rewrites: dict[str, Rewrite] = {}


def show(request: PageRequest) -> Response:
    project, files, file = _target(request)
    made = problem = None
    try:
        made = preview(request.snapshot.change, project, file) if file else None
    except (InputError, OSError) as error:
        problem = failure(error)
    return request.show(
        "publish.html",
        project=project,
        address=document_address(project),
        files={one: short_path(one) for one in files},
        file=file,
        made=made,
        version=made and _version(made),
        added=_readable(made.added if made else []),
        removed=_readable(made.removed if made else []),
        problem=problem,
    )


def write(request: PageRequest) -> Response:
    project, _, file = _target(request)
    if not file or _version(preview(request.snapshot.change, project, file)) != request["seen"]:
        raise ConflictError("the memory or the file has changed meanwhile, so nothing was written")
    address, before = f"{document_address(project)}/publish", read_file(file)
    query = urlencode({"file": file, "seen": request["seen"]})
    try:
        made = publish(request.home, project, file, budget=None, check=False, force=bool(request["force"]))
    except ConflictError:
        text = "Nothing was written, because it would remove lines that did not come from this memory."
        advice = "Somebody edited the published part by hand, or published from another memory."
        force = Button("Remove them and publish", f"{address}?{query}&force=on", posts=True)
        return request.redirect(request.back(address), Notice(text, "warning", [advice], [force]))
    _rewrites[request["seen"]] = Rewrite(file, before, read_file(file))
    text = f"Published {count(len(made.entries), 'entry')} to `{short_path(file)}`."
    advice = "Others get it with the next change that you share from that folder."
    undo = Button("Undo", f"{address}/undo?{query}", posts=True)
    return request.redirect(request.back(address), Notice(text, "good", [advice], [undo]))


def undo(request: PageRequest) -> Response:
    rewrite = _rewrites.pop(request["seen"], None)
    if not rewrite:
        raise InputError("there is nothing to undo")
    restore(rewrite)
    return request.redirect(request.back("/"), Notice(f"`{short_path(rewrite.file)}` is as it was before."))


def _target(request: PageRequest) -> tuple[str, list[Path], Path | None]:
    """The project, the files that it can be published to, and the chosen one."""
    change = request.snapshot.change
    project = existing_project(change, request["project"])
    files = publishable_files(change, project)
    chosen = [file for file in files if str(file) == request["file"]]
    return project, files, next(iter(chosen or files), None)


def _readable(parts: list[str]) -> list[str]:
    """A block's items with their reasons and steps, but without bullets or the headings between them."""
    items = (part.removeprefix("- ").replace("\n  ", "\n") for part in parts if not part.startswith("#"))
    return list(map(read_steps, items))


def _version(made: Publication) -> str:
    return ids.derive(str(made.block.path), made.block.inside, made.text)


ROUTES: dict[str, Handler] = {
    "GET /project/{project}/publish": show,
    "POST /project/{project}/publish": write,
    "POST /project/{project}/publish/undo": undo,
}
