"""Carries out the set-up form. Nothing leaves the computer before the user was asked about each project."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlencode

from ...jobs.change import looking
from ...jobs.importing import Source, import_path
from ...jobs.init import Initialised, init
from ...jobs.project import make_private, share
from ...memory.errors import DreamfoldError
from ...memory.home import Home, health
from ...memory.progress import Progress
from ...memory.wording import count
from ..runtimes.catalog import short_path
from ..runtimes.checks import connections
from ..runtimes.setup import set_up
from . import daily_job
from .notices import CHANGE_ADDRESS, Button, Notice, about, advised, failure
from .outcomes import dreamed, synced
from .site import Site


class Wishes(NamedTuple):
    """What was changed in the form. The rest is left alone, so an old tab undoes nothing."""

    runtimes: Sequence[str]
    sources: Sequence[Source]
    remote: str | None
    """A new address; empty to stop syncing."""
    to_keep_here: set[str]
    to_share: set[str]
    asked: set[str] | None
    """The projects that the form offered to keep here; None if it made no such offer."""
    daily: bool | None
    daily_at: str


def carry_out(site: Site, wishes: Wishes, progress: Progress) -> list[Notice]:
    notices: list[Notice] = []
    try:
        notices.extend(_steps(site, wishes, progress))
    except (DreamfoldError, OSError) as error:
        notices.append(failure(error))
    good = [line for one in notices if one.tone == "good" for line in (one.text, *one.details) if line]
    good = list(dict.fromkeys(good))
    others = [one for tone in ("bad", "warning") for one in notices if one.tone == tone]
    if not any(one.tone == "bad" for one in others):
        return [Notice("Your set-up is saved.", "good", good), *others]
    return [*others, Notice("This part worked:", "good", good)] if good else others


def _steps(site: Site, wishes: Wishes, progress: Progress) -> Iterator[Notice]:
    home = site.home
    yield advised("", "good", init(home, progress=progress).warnings)
    if wishes.remote == "":
        home.configure(remote="")
        yield Notice("This computer no longer syncs.")
    for project in sorted(wishes.to_keep_here):
        yield Notice(f"“{make_private(home, project)}” stays on this computer.")
    for project in sorted(wishes.to_share):
        yield Notice(f"“{share(home, project)}” is synced from now on.")

    unasked = _unasked_projects(home, wishes)
    joined = _join(home, wishes.remote, progress) if wishes.remote and not unasked else None
    if isinstance(joined, Notice):
        yield joined
    if wishes.runtimes:
        yield from _connect(home, wishes.runtimes, progress)
    if wishes.sources:
        yield from _import(home, wishes.sources, progress)
        yield dreamed(site, progress)
    if unasked:
        choose = Button("Choose, and start syncing", f"/setup?{urlencode({'remote': wishes.remote})}#sync")
        found = f"First say whether these stay on this computer: {', '.join(sorted(unasked))}."
        yield Notice("Nothing has been synced yet.", "warning", [found], [choose])
    elif isinstance(joined, Initialised):
        progress("Syncing...")
        yield advised("", "good", joined.warnings)
        yield synced(site, progress, on_joining=joined.received)
    # The daily job comes last, since a scheduler may start it at once.
    if wishes.daily_at:
        yield daily_job.moved(home, wishes.daily_at)
    if wishes.daily is not None:
        yield daily_job.turned_on(home) if wishes.daily else daily_job.turned_off(home)


def _unasked_projects(home: Home, wishes: Wishes) -> set[str]:
    """The projects that a new sync address would get, although the form did not list them."""
    if not wishes.remote or wishes.asked is None:
        return set()
    projects = set(home.projects())
    for source in wishes.sources:
        # The real import reports what is wrong with a source.
        with suppress(DreamfoldError):
            added = import_path(home, source.path, source.project, dry_run=True).added
            projects.update(event.project for event in added if event.project)
    return projects - wishes.asked - home.private_projects()


def _join(home: Home, remote: str, progress: Progress) -> Initialised | Notice:
    try:
        joined = init(home, remote, progress=progress)
    except DreamfoldError as error:
        return advised("The sync address was not taken.", "bad", [error.message], [CHANGE_ADDRESS])
    # A file that is held back also counts as a failed sync, although the address works.
    cause, held = health.last_outcome(home, "sync").error, looking(home).copy.held
    if cause and not cause.startswith(tuple(held)):
        # The overview tells why, for as long as it fails.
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


def _import(home: Home, sources: Sequence[Source], progress: Progress) -> Iterator[Notice]:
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
