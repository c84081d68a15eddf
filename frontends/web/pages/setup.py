"""The set-up page: connects agents, imports their memory, and sets the remote and the daily job.

Nothing is synced until the user has been asked, for each project, whether it is private.
"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.background import job_command
from ....jobs.importing import MemorySource, discover, import_path
from ....jobs.init import Initialised, SyncFailedWarning, init, remote_url
from ....jobs.project import NoSuchProjectWarning, make_private, share
from ....memory.errors import DreamfoldError, InputError
from ....memory.home import Home
from ....memory.layout import project_name
from ....memory.remedies import stored_hint
from ....memory.secrets import mask
from ....memory.wording import Progress, count
from ...setup import set_up, take_down
from ...setup.catalog import known_runtimes, short_path
from ...setup.checks import connections
from .. import wording
from ..notices import CHANGE_ADDRESS, Button, Notice, about, advised, failure
from ..rendering import render
from ..request import Handler, PageRequest
from ..site import Site
from ..wording import ago, time_of_day
from .dreams import run_dream, run_sync

# State: (tone, label).
_STATES = {
    "on": ("good", "On"),
    "off": ("idle", "Off"),
    "missing": ("idle", "Not scheduled"),
    "broken": ("bad", "Not running"),
    "overdue": ("bad", "Overdue"),
    "failed": ("bad", "Failed"),
    "offline": ("warning", "Offline"),
}


class SetupForm(NamedTuple):
    """Only what the user changed in the form, so that submitting an old tab reverts no other setting."""

    runtimes: Sequence[str]
    sources: Sequence[MemorySource]
    remote: str | None
    """A new address; empty to stop syncing."""
    to_keep_here: set[str]
    to_share: set[str]
    asked: set[str] | None
    """The projects for which the form offered a "private" box; None if it had no such boxes."""
    daily: bool | None
    daily_at: str


def apply_setup_form(site: Site, form: SetupForm, progress: Progress) -> list[Notice]:
    notices: list[Notice] = []
    try:
        notices.extend(_steps(site, form, progress))
    except (DreamfoldError, OSError) as error:
        notices.append(failure(error))
    good = [line for one in notices if one.tone == "good" for line in (one.text, *one.details) if line]
    good = list(dict.fromkeys(good))
    others = [one for tone in ("bad", "warning") for one in notices if one.tone == tone]
    if not any(one.tone == "bad" for one in others):
        return [Notice("Your set-up is saved.", "good", good), *others]
    return [*others, Notice("This part worked:", "good", good)] if good else others


def _steps(site: Site, form: SetupForm, progress: Progress) -> Iterator[Notice]:
    home = site.home
    yield advised("", "good", init(home, progress=progress).warnings)
    if form.remote == "":
        home.configure(remote="")
        yield Notice("This computer no longer syncs.")
    imported = _projects_to_import(home, form.sources) if form.remote or form.to_keep_here else set()
    unmatched: list[str] = []
    for project in sorted(form.to_keep_here):
        warnings: list[str] = []
        name = make_private(home, project, warnings)
        if name in imported or name in (form.asked or ()):
            warnings = [one for one in warnings if not isinstance(one, NoSuchProjectWarning)]
        if any(isinstance(one, NoSuchProjectWarning) for one in warnings):
            unmatched.append(name)
            yield advised(f"Check the name “{name}”.", "warning", warnings)
        else:
            yield advised(f"“{name}” stays on this computer.", "good", warnings)
    for project in sorted(form.to_share):
        yield Notice(f"“{share(home, project)}” is synced from now on.")

    unasked: set[str] = set()
    if form.remote and form.asked is not None:
        unasked = {*home.projects(), *imported} - home.private_projects()
        # A name that matches nothing may be meant for any of the projects, so ask about all of them again.
        unasked -= set() if unmatched else form.asked
    joined = _join(home, form.remote, progress) if form.remote and not unasked else None
    if isinstance(joined, Notice):
        yield joined
    if form.runtimes:
        yield from _connect(home, form.runtimes, progress)
    if form.sources:
        yield from _import(home, form.sources, progress)
        yield run_dream(site, progress)
    if unasked:
        choose = Button("Choose, and start syncing", f"/setup?{urlencode({'remote': form.remote})}#sync")
        found = f"First say whether these stay on this computer: {', '.join(sorted(unasked))}."
        yield Notice("Nothing has been synced yet.", "warning", [found], [choose])
    elif isinstance(joined, Initialised):
        progress("Syncing...")
        yield advised("", "good", joined.warnings)
        yield run_sync(site, progress, on_joining=joined.received)
    # The daily job comes last, since a scheduler may start it at once.
    if form.daily_at:
        yield _reschedule(home, form.daily_at)
    if form.daily is not None:
        yield _turn_on(home) if form.daily else _turn_off(home)


def _projects_to_import(home: Home, sources: Sequence[MemorySource]) -> set[str]:
    projects: set[str] = set()
    for source in sources:
        # Ignore errors in this dry run: the real import reports them.
        with suppress(DreamfoldError):
            added = import_path(home, source.path, source.project, dry_run=True).added
            projects.update(event.project for event in added if event.project)
    return projects


def _join(home: Home, remote: str, progress: Progress) -> Initialised | Notice:
    try:
        joined = init(home, remote, progress=progress)
    except DreamfoldError as error:
        return advised("The sync address was not taken.", "bad", [error.message], [CHANGE_ADDRESS])
    if any(isinstance(warning, SyncFailedWarning) for warning in joined.warnings):
        # Leave out the cause: the overview page shows it until a sync succeeds.
        return Notice("The sync address does not work yet.", "bad", buttons=[CHANGE_ADDRESS])
    return joined


def _connect(home: Home, runtimes: Sequence[str], progress: Progress) -> Iterator[Notice]:
    progress("Connecting your agents...")
    outcome = set_up(home, only=runtimes, daily_job=False, progress=progress)
    connected = connections(home)
    if names := [runtime.label for runtime in outcome.runtimes if connected.get(runtime)]:
        yield Notice(f"Connected: {', '.join(names)}. New sessions start with what is remembered here.")
    if outcome.your_steps:
        yield advised("Left for you to do:", "warning", outcome.your_steps)
    yield from map(about, outcome.problems)


def _import(home: Home, sources: Sequence[MemorySource], progress: Progress) -> Iterator[Notice]:
    added = skipped = 0
    warnings: list[str] = []
    for source in sources:
        progress(f"Importing {short_path(source.path)}...")
        try:
            imported = import_path(home, source.path, source.project)
        except DreamfoldError as error:
            yield failure(error)
        else:
            added, skipped = added + len(imported.added), skipped + len(imported.skipped)
            warnings += imported.warnings
    if skipped:
        warnings.append(f"Left out, as saying nothing to remember: {count(skipped, 'passage')}.")
    text = f"Imported {count(added, 'note')}." if added else "Nothing new was imported."
    yield advised(text, "good", warnings)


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
        sources=[(short_path(source.path), source) for source in sources],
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


def switch_daily_job(request: PageRequest) -> Response:
    switch = _turn_off if request["off"] else _turn_on
    return request.redirect(request.back("/"), switch(request.home))


def run_daily_job(request: PageRequest) -> Response:
    request.site.start("Running the daily job", lambda progress: [_run_job(request.home)])
    return request.redirect(request.back("/"))


def disconnect(request: PageRequest) -> Response:
    """Disconnect the named runtime. Without a name, disconnect all of them and remove the daily job."""
    name = request["name"]
    outcome = take_down(request.home, only=[name] if name else [])
    if outcome.failed:
        return request.redirect("/setup", *map(about, outcome.problems))
    if not (outcome.changes or outcome.other_changes):
        notice = Notice("There was nothing to disconnect.", "warning")
    else:
        notice = Notice(f"{wording.agent(name) or 'Everything'} is disconnected. Your memory stays.")
    return request.redirect("/setup", notice, *map(about, outcome.problems))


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
    return SetupForm(
        runtimes=request.chosen("runtime"),
        sources=sources,
        remote=None
        if request["remote"] == request["was_remote"]
        else request["remote"] and _remote(request["remote"]),
        to_keep_here=private - was_private,
        to_share=was_private - private,
        asked=set(request.chosen("asked")) if request.has("new_private") else None,
        daily=None if is_daily == was_daily else is_daily,
        daily_at=time_of_day(request["daily_at"]) if is_moved else "",
    )


def _existing(typed: str) -> Path:
    path = Path.home() / typed.removeprefix("~/")
    if not path.exists():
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


class DailyJobState(NamedTuple):
    tone: str
    label: str
    detail: str


def daily_job_state(status: schedule.ScheduleStatus) -> DailyJobState:
    if status.state == "off":
        detail = "Dreams and syncs happen only when you start them"
    elif status.state == "missing":
        detail = "It runs only while agents work"
    else:
        last = f"last run {ago(status.last_run)}" if status.last_run else "not run yet"
        detail = f"Every day at {status.at}, {last}"
    return DailyJobState(*_STATES[status.state], detail)


def _turn_on(home: Home) -> Notice:
    try:
        schedule.turn_on(home)
    except DreamfoldError as error:
        return advised("The daily job runs only while agents work.", "warning", [error.message, error.hint])
    status = schedule.status(home)
    if status.installed and status.state != "broken":
        return Notice(f"The daily job is set for {status.at}.")
    cause = status.problem or "DREAMFOLD_SCHEDULER is off where this page was started"
    return advised("The daily job runs only while agents work.", "warning", [cause])


def _turn_off(home: Home) -> Notice:
    schedule.turn_off(home)
    return Notice("The daily job is off.")


def _reschedule(home: Home, at: str) -> Notice:
    schedule.move(home, at)
    return Notice(f"The daily job’s time is {at}.")


def _run_job(home: Home) -> Notice:
    """Run the daily job in a subprocess, since its time limits work only on a main thread."""
    done = subprocess.run(
        [*job_command(home), "--once", "--json"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    try:
        result = json.loads(done.stdout)
        steps = result["steps"]
    except (ValueError, KeyError, TypeError):
        return advised("The daily job could not be run.", "bad", done.stderr.splitlines()[-2:])
    if result.get("skipped"):
        return advised("The daily job did not run.", "warning", [str(result["skipped"])])
    if failed := [step for step in steps if step["error"]]:
        names = wording.listing(list(dict.fromkeys(step["name"] for step in failed)))
        causes = dict.fromkeys(line for step in failed for line in (step["error"], stored_hint(step["hint"])))
        return advised(f"The daily job failed at {names}.", "bad", causes)
    return Notice("The daily job has run.")


ROUTES: dict[str, Handler] = {
    "GET /setup": show,
    "POST /setup": apply,
    "POST /setup/disconnect/{name}": disconnect,
    "POST /setup/disconnect": disconnect,
    "POST /setup/daily": switch_daily_job,
    "POST /setup/daily/run": run_daily_job,
    "POST /stop": stop,
}
