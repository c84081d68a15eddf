"""First use, and later changes to it: connect agents, import what they remember, set the remote."""

from pathlib import Path

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.importing import Source, discover
from ....jobs.init import remote_url
from ....memory.errors import DreamfoldError, InputError
from ....memory.layout import project_name
from ....memory.secrets import mask
from ...runtimes.catalog import known_runtimes, short_path
from ...runtimes.checks import connections
from ...runtimes.setup import take_down
from .. import daily_job, times, wording
from ..notices import Notice, about, failure
from ..rendering import render
from ..setting_up import Wishes, carry_out
from ..visit import Visit


def show(visit: Visit, problem: Notice | None = None) -> Response:
    home, connected = visit.home, connections(visit.home)
    sources, settings = discover(home), home.settings
    is_first = visit.is_empty and not (any(connected.values()) or settings.remote)
    private, daily = home.private_projects(), schedule.status(home)
    return visit.show(
        "setup.html",
        400 if problem else 200,
        is_first=is_first,
        runtimes=known_runtimes(),
        connected=connected,
        sources=[(short_path(source.path), source) for source in sources],
        remote=mask(settings.remote),
        projects=sorted({*home.projects(), *private, *(one.project for one in sources if one.project)}),
        private=private,
        daily=daily,
        daily_state=daily_job.standing(daily),
        folder=short_path(home.root),
        problem=problem,
    )


def apply(visit: Visit) -> Response:
    try:
        wishes = _wishes(visit)
        visit.site.start("Setting up", lambda progress: carry_out(visit.site, wishes, progress))
    except DreamfoldError as error:
        return show(visit, failure(error))
    return visit.go("/")


def switch_daily_job(visit: Visit) -> Response:
    switch = daily_job.turned_off if visit["off"] else daily_job.turned_on
    return visit.go(visit.back("/"), switch(visit.home))


def run_daily_job(visit: Visit) -> Response:
    visit.site.start("Running the daily job", lambda progress: [daily_job.ran(visit.home)])
    return visit.go(visit.back("/"))


def disconnect(visit: Visit) -> Response:
    """The named runtime; with none, all of them and the daily job."""
    name = visit["name"]
    outcome = take_down(visit.home, only=[name] if name else [])
    if outcome.failed:
        return visit.go("/setup", *map(about, outcome.problems))
    if not (outcome.changes or outcome.other_changes):
        notice = Notice("There was nothing to disconnect.", "warning")
    else:
        notice = Notice(f"{wording.agent(name) or 'Everything'} is disconnected. Your memory stays.")
    return visit.go("/setup", notice, *map(about, outcome.problems))


def stop(visit: Visit) -> Response:
    visit.site.stop()
    return Response(render("stopped.html"), media_type="text/html")


def _wishes(visit: Visit) -> Wishes:
    chosen = visit.chosen("source")
    sources = [source for source in discover(visit.home) if str(source.path) in chosen]
    if visit["path"]:
        sources.append(Source(_existing(visit["path"]), None, ""))
    private, was_private = set(visit.chosen("private")), set(visit.chosen("was_private"))
    if visit["new_private"]:
        private.add(project_name(visit["new_private"]))
    is_moved = visit["daily_at"] not in ("", visit["was_daily_at"])
    is_daily, was_daily = bool(visit["daily"]), bool(visit["was_daily"])
    return Wishes(
        runtimes=visit.chosen("runtime"),
        sources=sources,
        remote=None
        if visit["remote"] == visit["was_remote"]
        else visit["remote"] and _remote(visit["remote"]),
        to_keep_here=private - was_private,
        to_share=was_private - private,
        asked=set(visit.chosen("asked")) if visit.has("new_private") else None,
        daily=None if is_daily == was_daily else is_daily,
        daily_at=times.time_of_day(visit["daily_at"]) if is_moved else "",
    )


def _existing(typed: str) -> Path:
    path = Path.home() / typed.removeprefix("~/")
    if not path.exists():
        raise InputError(f"there is no file or folder at {path}")
    return path


def _remote(typed: str) -> str:
    """The page has no working directory, so a folder is named by its whole path."""
    if ":" not in typed.partition("/")[0] and not typed.startswith(("/", "~/")):
        raise InputError(
            f'"{mask(typed)}" is not a git URL or the whole path of a folder',
            "an address looks like git@github.com:you/memory.git",
        )
    return remote_url(typed)
