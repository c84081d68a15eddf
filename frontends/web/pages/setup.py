"""First use, and later changes to it: connect agents, import what they remember, set the remote."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.importing import Source, discover, import_path
from ....jobs.init import init, remote_url
from ....jobs.project import make_private, share
from ....memory.errors import DreamfoldError, InputError
from ....memory.home import Home, health
from ....memory.progress import Progress
from ....memory.secrets import mask
from ....memory.wording import count
from ...runtimes.catalog import known_runtimes, short_path
from ...runtimes.checks import connections
from ...runtimes.setup import Outcome, set_up, take_down
from .. import wording
from ..site import Notice, cautions, failure
from ..visit import Visit
from .dreams import dreamed, synced


def show(visit: Visit, problem: Notice | None = None) -> Response:
    home, connected = visit.home, connections(visit.home)
    is_empty = not (visit.site.has_home and visit.snapshot.views())
    return visit.show(
        "setup.html",
        400 if problem else 200,
        is_first=is_empty and not any(connected.values()),
        runtimes=known_runtimes(),
        connected=connected,
        sources=[(short_path(source.path), source) for source in discover(home)],
        remote=mask(home.settings.remote),
        projects=[] if is_empty else list(filter(None, visit.snapshot.sizes)),
        private=home.private_projects(),
        daily=schedule.status(home),
        folder=short_path(home.root),
        problem=problem,
    )


def apply(visit: Visit) -> Response:
    home, runtimes, is_daily = visit.home, visit.chosen("runtime"), bool(visit["daily"])
    sources = [source for source in discover(home) if str(source.path) in visit.chosen("source")]
    sources += [Source(Path(visit["path"]), None, "")] if visit["path"] else []
    try:
        is_kept = visit["remote"] in ("", visit["was_remote"])
        remote = None if is_kept else remote_url(visit["remote"])
    except InputError as error:
        return show(visit, failure(error))

    # Only what was changed in the form counts, so that an old page cannot share a project by accident.
    private, was_private = set(visit.chosen("private")), set(visit.chosen("was_private"))
    stops_syncing = bool(visit["was_remote"]) and not visit["remote"]

    def job(progress: Progress) -> list[Notice]:
        for project in private - was_private:
            make_private(home, project)
        for project in was_private - private:
            share(home, project)
        if stops_syncing:
            home.configure(remote="")
        notices = list(_connect(home, runtimes, remote, is_daily, progress))
        # Joining has tried the remote. The overview tells why it failed, for as long as it does.
        cause = health.last_outcome(home, "sync").error[1:] if remote else ""
        if cause:
            notices = [one for one in notices if cause not in one.text]
            notices.append(
                Notice("The sync address does not work yet.", "bad", link=("Change it", "/setup#sync"))
            )
        try:
            if sources:
                notices += [*_import(home, sources, progress), dreamed(home, progress)]
            if remote and not cause:
                progress("Syncing...")
                notices.append(synced(home, progress))
        except DreamfoldError as error:
            notices.append(failure(error))
        return _gathered(notices)

    visit.site.start("Setting up", job)
    return visit.go("/")


def disconnect(visit: Visit) -> Response:
    outcome = take_down(visit.home, only=[visit["name"]])
    done = (
        []
        if outcome.failed
        else [Notice(f"{wording.agent(visit['name'])} is disconnected. Your memory stays.")]
    )
    return visit.go("/setup", *done, *_problems(outcome))


def _connect(
    home: Home, runtimes: Sequence[str], remote: str | None, is_daily: bool, progress: Progress
) -> Iterator[Notice]:
    if not runtimes:
        # To `set_up`, naming no runtime means all of them.
        for warning in init(home, remote, progress=progress).warnings:
            yield Notice(wording.sentence(warning), "warning")
        try:
            if is_daily:
                schedule.install(home)
        except DreamfoldError as error:
            yield failure(error)
        return
    progress("Connecting your agents...")
    outcome = set_up(home, remote=remote, only=runtimes, daily_job=is_daily, progress=progress)
    connected = connections(home)
    if names := [runtime.label for runtime in outcome.runtimes if connected.get(runtime)]:
        yield Notice(f"Connected: {', '.join(names)}. New sessions start with what is remembered here.")
    if outcome.your_steps:
        yield Notice("Left for you to do:", "warning", list(map(wording.sentence, outcome.your_steps)))
    yield from _problems(outcome)


def _import(home: Home, sources: Sequence[Source], progress: Progress) -> Iterator[Notice]:
    added = 0
    warnings: list[str] = []
    for source in sources:
        progress(f"Importing {short_path(source.path)}...")
        try:
            imported = import_path(home, source.path, source.project)
        except DreamfoldError as error:
            yield failure(error)
        else:
            added, warnings = added + len(imported.added), warnings + imported.warnings
    yield Notice(
        f"Imported {count(added, 'note')}." if added else "Nothing new was imported.",
        "good",
        cautions(warnings),
    )


def _gathered(notices: Sequence[Notice]) -> list[Notice]:
    """All the good news as one notice, and then the rest."""
    good = [line for one in notices if one.tone == "good" for line in (one.text, *one.details)]
    return [Notice("Your set-up is saved.", "good", good), *(one for one in notices if one.tone != "good")]


def _problems(outcome: Outcome) -> Iterator[Notice]:
    for problem in outcome.problems:
        tone = "bad" if problem.level == "fault" else "warning"
        yield Notice(
            wording.sentence(problem.message), tone, list(filter(None, [wording.sentence(problem.remedy)]))
        )
