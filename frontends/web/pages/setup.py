"""The set-up page: its form, connecting and disconnecting agents, and what an import left out."""

import os
from pathlib import Path
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.importing import MemorySource, discover
from ....jobs.init import remote_url
from ....memory.errors import DreamfoldError, InputError
from ....memory.layout import project_name
from ....memory.secrets import mask
from ....memory.wording import Progress
from ...setup import take_down
from ...setup.catalog import known_runtimes, short_path
from ...setup.checks import connections, outdated_connections, plugin_connections
from ...setup.plan import LAUNCHER
from ...setup.receipt import read_receipt
from .. import wording
from ..notices import Button, Notice, about, advised, failure
from ..rendering import render
from ..request import Handler, PageRequest
from ..wording import time_of_day
from .daily_job import daily_job_state, run_daily_job, switch_daily_job, turn_on
from .setup_steps import LEFT_OUT, SetupForm, apply_setup_form, connect


def show(request: PageRequest, problem: Notice | None = None) -> Response:
    home, connected = request.home, connections(request.home)
    sources, settings = discover(home), home.settings
    is_first = request.is_empty and not (any(connected.values()) or settings.remote)
    private, daily = home.private_projects(), schedule.status(home)
    return request.show(
        "setup.html",
        400 if problem else 200,
        is_first=is_first,
        runtimes=known_runtimes(),
        connected=connected,
        outdated=outdated_connections(home),
        by_plugin=plugin_connections(home),
        has_judge=bool(settings.judge),
        sources=[(short_path(source.path), source) for source in sources],
        has_left_out=bool(LEFT_OUT.get(request.site)),
        remote=mask(settings.remote),
        projects=sorted({*home.projects(), *private, *(one.project for one in sources if one.project)}),
        private=private,
        daily=daily,
        daily_state=daily_job_state(daily),
        folder=short_path(home.root),
        problem=problem,
    )


def apply(request: PageRequest) -> Response:
    try:
        form = _read_form(request)
        request.site.start("Setting up", lambda progress: apply_setup_form(request.site, form, progress))
    except DreamfoldError as error:
        return show(request, failure(error))
    return request.redirect("/")


def show_skipped(request: PageRequest) -> Response:
    page = request.page(LEFT_OUT.get(request.site, []), 50)
    lines = [(short_path(one.file), one._replace(text=mask(one.text))) for one in page.items]
    return request.show("skipped.html", page=page, lines=lines)


def disconnect(request: PageRequest) -> Response:
    """Disconnect the named runtime. Without a name, remove all of them, the daily job and the launcher."""
    home, name = request.home, request["name"]
    was_connected, had_fleet_tools = connections(home), read_receipt().fleet_tools
    outcome = take_down(home, only=[name] if name else [])
    others = [*map(about, outcome.problems)]
    if outcome.your_steps:
        others.append(advised("Left for you to do:", "warning", outcome.your_steps))
    if not (outcome.changes or outcome.other_changes):
        return request.redirect(
            "/setup", *(others or [Notice("There was nothing to disconnect.", "warning")])
        )
    removed = {
        "runtimes": " ".join(runtime.name for runtime in outcome.runtimes if was_connected.get(runtime)),
        "launcher": any(change.what == LAUNCHER for change in outcome.changes),
        "daily": bool(outcome.other_changes),
        "fleet_tools": had_fleet_tools,
    }
    query = urlencode({key: value for key, value in removed.items() if value})
    details = ["The daily job is removed."] if removed["daily"] else []
    if removed["launcher"]:
        details.append("The Dreamfold application, which opens this page, is removed.")
    extent = "partly disconnected" if outcome.failed or outcome.your_steps else "disconnected"
    text = f"{wording.agent(name) or 'Everything'} is {extent}. Your memory stays."
    undo = Button("Undo", f"/setup/reconnect?{query}", posts=True)
    return request.redirect("/setup", Notice(text, "good", details, [undo]), *others)


def reconnect(request: PageRequest) -> Response:
    """Undo `disconnect`."""
    home, runtimes = request.home, request["runtimes"].split()
    launcher, fleet_tools = bool(request["launcher"]), bool(request["fleet_tools"]) or None

    def job(progress: Progress) -> list[Notice]:
        notices = list(connect(home, runtimes, progress, launcher=launcher, fleet_tools=fleet_tools))
        return [*notices, turn_on(home)] if request["daily"] else notices

    request.site.start("Connecting again", job)
    return request.redirect("/setup")


def stop(request: PageRequest) -> Response:
    request.site.stop()
    return Response(render("stopped.html"), media_type="text/html")


def _read_form(request: PageRequest) -> SetupForm:
    chosen = request.chosen("source")
    sources = [source for source in discover(request.home) if str(source.path) in chosen]
    if request["path"]:
        sources.append(MemorySource(_existing(request["path"]), None, ""))
    private, was_private = set(request.chosen("private")), set(request.chosen("was_private"))
    private.update(project_name(name) for name in request["new_private"].split(",") if name.strip())
    is_moved = request["daily_at"] not in ("", request["was_daily_at"])
    is_daily, was_daily = bool(request["daily"]), bool(request["was_daily"])
    is_first = bool(request["first"])
    return SetupForm(
        is_first=is_first,
        runtimes=request.chosen("runtime"),
        sources=sources,
        remote=None
        if request["remote"] == request["was_remote"]
        else request["remote"] and _remote(request["remote"]),
        to_keep_here=private - was_private,
        to_share=was_private - private,
        asked=set(request.chosen("asked")) if request.has("new_private") else None,
        daily=is_daily if is_first or is_daily != was_daily else None,
        daily_at=time_of_day(request["daily_at"]) if is_moved else "",
    )


def _existing(typed: str) -> Path:
    path = Path.home() / os.path.expanduser(typed)
    if not os.path.exists(path):
        raise InputError(f"there is no file or folder at {path}")
    return path


def _remote(typed: str) -> str:
    """Validate a remote. A folder needs an absolute path, since the page has no working directory."""
    if ":" not in typed.partition("/")[0] and not typed.startswith(("/", "~/")):
        raise InputError(
            f'"{mask(typed)}" is not a git URL or the whole path of a folder',
            "an address looks like git@github.com:you/memory.git",
        )
    return remote_url(typed)


ROUTES: dict[str, Handler] = {
    "GET /setup": show,
    "POST /setup": apply,
    "GET /setup/skipped": show_skipped,
    "POST /setup/reconnect": reconnect,
    "POST /setup/disconnect/{name}": disconnect,
    "POST /setup/disconnect": disconnect,
    "POST /setup/daily": switch_daily_job,
    "POST /setup/daily/run": run_daily_job,
    "POST /stop": stop,
}
