"""Reads old conversations: first a preview of what they contain, then the import and its candidates."""

from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from starlette.responses import Response

from ....jobs.candidates.fallback import propose_from_history
from ....jobs.change import looking
from ....jobs.dream import dream
from ....jobs.importing.history import ImportedHistory, import_history
from ....jobs.review import candidates
from ....memory.errors import ConflictError, InputError
from ....memory.home import Home
from ....memory.wording import Progress, count
from ...runtimes.history import find_history
from .. import wording
from ..notices import Button, Notice, advised
from ..request import Handler, PageRequest
from ..site import Site

_ADDRESS = "/conversations"
_previews: WeakKeyDictionary[Site, ImportedHistory] = WeakKeyDictionary()
"""Each server's last preview. Making one reads every file, which is too slow for a request."""


def show(request: PageRequest) -> Response:
    judge = request.home.settings.judge
    return request.show(
        "conversations.html",
        agents=list(dict.fromkeys(wording.agent(file.runtime) for file in find_history())),
        preview=_preview(request),
        private=request.snapshot.change.private,
        judge=urlsplit(judge).hostname or wording.agent(judge),
    )


def look(request: PageRequest) -> Response:
    def job(progress: Progress) -> list[Notice]:
        found = _previews[request.site] = _import(request.home, [], progress, dry_run=True)
        return [advised("Some files could not be read.", "warning", found.warnings)] if found.warnings else []

    request.site.start("Looking through your conversations", job)
    return request.redirect(_ADDRESS)


def read(request: PageRequest) -> Response:
    home, projects = request.home, request.chosen("projects")
    if not projects:
        raise InputError("no project is ticked, so nothing was read")
    if request["seen"] != home.settings.judge:
        raise ConflictError("the judge has changed since this page was shown, so nothing was read")
    if not _preview(request):
        raise ConflictError("that list of projects is out of date, so nothing was read")

    def job(progress: Progress) -> list[Notice]:
        imported = _import(home, projects, progress, dry_run=False)
        _previews.pop(request.site, None)
        progress("Looking for rules and decisions")
        propose_from_history(home)
        warnings = dream(home, progress=progress).warnings if home.settings.judge else []
        waiting = len(candidates(looking(home)))
        found = f"Proposed for you to review: {waiting:,}." if waiting else "No rule or decision was found."
        text = f"Read {count(imported.added.total(), 'prompt')}. {found}"
        buttons = [Button("Review them", "/review/candidates")] if waiting else []
        return [advised(text, "warning" if warnings else "good", [*imported.warnings, *warnings], buttons)]

    request.site.start("Reading your conversations", job)
    return request.redirect(_ADDRESS)


def _preview(request: PageRequest) -> ImportedHistory | None:
    """The last preview, unless one of its projects has been renamed or merged: the ticks would not match."""
    preview, names = _previews.get(request.site), request.snapshot.change.state.names
    return preview if preview and all(names.current(name) == name for name in preview.added) else None


def _import(home: Home, projects: list[str], progress: Progress, *, dry_run: bool) -> ImportedHistory:
    files, done = find_history(), 0
    total = max(sum(file.size for file in files), 1)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(f"{done / total:.0%} of {count(len(files), 'file')}")

    return import_history(home, files, projects=projects, dry_run=dry_run, advance=advance)


ROUTES: dict[str, Handler] = {
    f"GET {_ADDRESS}": show,
    f"POST {_ADDRESS}/look": look,
    f"POST {_ADDRESS}/read": read,
}
