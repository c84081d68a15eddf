"""Carries out the set-up form, step by step.

Nothing is synced until the user has been asked, for each project, whether it is private.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

from ....jobs.importing import MemorySource, import_path
from ....jobs.importing.parsing.statement import Skipped
from ....jobs.init import Initialised, SyncFailedWarning, init
from ....jobs.project import NoSuchProjectWarning, make_private, share
from ....memory.errors import DreamfoldError
from ....memory.home import Home
from ....memory.secrets import mask
from ....memory.wording import Progress, count
from ...setup import GET_MODELS, set_up, set_up_without_runtimes
from ...setup.catalog import short_path
from ...setup.checks import connections
from ...setup.plan import LAUNCHER
from ..notices import CHANGE_ADDRESS, Button, Notice, about, advised, failure
from ..site import Site
from .daily_job import reschedule, turn_off, turn_on
from .dreams import run_dream, run_sync

LEFT_OUT: WeakKeyDictionary[Site, list[Skipped]] = WeakKeyDictionary()
"""What the page's last import left out. It is never stored, since it quotes files outside the memory."""


class SetupForm(NamedTuple):
    """Only what the user changed in the form, so that submitting an old tab reverts no other setting."""

    is_first: bool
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
    buttons = [button for one in notices if one.tone == "good" for button in one.buttons]
    if form.is_first:
        # Offer no undo for each step: "Disconnect everything" reverses the first set-up.
        buttons = [button for button in buttons if not button.posts]
    others = [one for tone in ("bad", "warning") for one in notices if one.tone == tone]
    if not (good or others):
        return [Notice("Nothing was changed.")]
    if not any(one.tone == "bad" for one in others):
        return [Notice("Your set-up is saved.", "good", good, buttons), *others]
    return [*others, Notice("This part worked:", "good", good, buttons)] if good else others


def _steps(site: Site, form: SetupForm, progress: Progress) -> Iterator[Notice]:
    home = site.home
    yield advised("", "good", init(home, progress=progress).warnings)
    if form.daily is False:
        # Before anything that can fail, since an agent's hooks would start the job once it is connected.
        yield turn_off(home)
    earlier = home.settings.remote
    go_back = [_with_address("Use the earlier address", earlier)] if earlier else []
    if form.remote == "":
        home.configure(remote="")
        yield Notice("This computer no longer syncs.", buttons=go_back)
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
            undo = _switching_sync(f"Sync “{name}” again", project=name)
            yield advised(f"“{name}” stays on this computer.", "good", warnings, [undo])
    for project in sorted(form.to_share):
        undo = _switching_sync(f"Keep “{project}” here again", project=project, off="on")
        yield Notice(f"“{share(home, project)}” is synced from now on.", buttons=[undo])

    unasked: set[str] = set()
    if form.remote and form.asked is not None:
        unasked = {*home.projects(), *imported} - home.private_projects()
        # A name that matches nothing may be meant for any of the projects, so ask about all of them again.
        unasked -= set() if unmatched else form.asked
    joined = _join(home, form.remote, progress) if form.remote and not unasked else None
    if isinstance(joined, Notice):
        yield joined
    yield from connect(home, form.runtimes, progress, launcher=form.is_first)
    if form.sources:
        yield from _import(site, form.sources, progress)
        yield run_dream(site, progress)
    if unasked:
        choose = _with_address("Choose, and start syncing", form.remote or "")
        found = f"First say whether these stay on this computer: {', '.join(sorted(unasked))}."
        yield Notice("Nothing has been synced yet.", "warning", [found], [choose])
    elif isinstance(joined, Initialised):
        progress("Syncing...")
        yield advised("", "good", joined.warnings, go_back)
        yield run_sync(site, progress, on_joining=joined.received)
    # The daily job comes last, since a scheduler may start it at once.
    if form.daily_at:
        yield reschedule(home, form.daily_at)
    if form.daily:
        yield turn_on(home)


def _switching_sync(label: str, **fields: str) -> Button:
    return Button(label, f"/projects/sync?{urlencode(fields)}", posts=True)


def _with_address(label: str, remote: str) -> Button:
    """A link to the form with `remote` filled in, unless that would put a secret in the browser's history."""
    return Button(label, f"/setup?{urlencode({'remote': remote if mask(remote) == remote else ''})}#sync")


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
        kept = " The earlier one is still in use." if home.settings.remote else ""
        retry = _with_address(CHANGE_ADDRESS.label, remote)
        return Notice(f"The sync address was not taken.{kept}", "bad", [failure(error).text], [retry])
    if any(isinstance(warning, SyncFailedWarning) for warning in joined.warnings):
        # Leave out the cause: the overview page shows it until a sync succeeds.
        return Notice("The sync address does not work yet.", "bad", buttons=[CHANGE_ADDRESS])
    return joined


def connect(
    home: Home,
    runtimes: Sequence[str],
    progress: Progress,
    *,
    launcher: bool,
    fleet_tools: bool | None = None,
) -> Iterator[Notice]:
    """Connect or update the runtimes, and get any missing models. A runtime brings the launcher with it."""
    was_connected = connections(home)
    if runtimes:
        progress("Connecting your agents...")
        outcome = set_up(home, only=runtimes, daily_job=False, fleet_tools=fleet_tools, progress=progress)
    else:
        outcome = set_up_without_runtimes(home, launcher=launcher, progress=progress)
    connected = connections(home)
    if names := [runtime.label for runtime in outcome.runtimes if connected.get(runtime)]:
        has_hooks = not all(runtime.is_chat for runtime in outcome.runtimes)
        briefed = " New sessions start with what is remembered here." if has_hooks else ""
        undo = [
            Button(f"Disconnect {runtime.label}", f"/setup/disconnect/{runtime.name}", posts=True)
            for runtime in outcome.runtimes
            if connected.get(runtime) and not was_connected.get(runtime)
        ]
        yield Notice(f"Connected: {', '.join(names)}.{briefed}", buttons=undo)
    if any(change.what == LAUNCHER for change in outcome.changes):
        yield Notice("Dreamfold is among your applications, and opens this page.")
    if GET_MODELS in outcome.other_changes:
        yield Notice("The small models that dreams use are downloaded.")
    if outcome.your_steps:
        yield advised("Left for you to do:", "warning", outcome.your_steps)
    yield from map(about, outcome.problems)


def _import(site: Site, sources: Sequence[MemorySource], progress: Progress) -> Iterator[Notice]:
    added = 0
    warnings: list[str] = []
    skipped: list[Skipped] = []
    for source in sources:
        progress(f"Importing {short_path(source.path)}...")
        try:
            imported = import_path(site.home, source.path, source.project)
        except DreamfoldError as error:
            yield failure(error)
        else:
            added += len(imported.added)
            skipped += [*imported.skipped, *(Skipped(file, 0, "", why) for file, why in imported.passed_over)]
            warnings += imported.warnings
    LEFT_OUT[site] = skipped
    text = f"Imported {count(added, 'note')}." if added else "Nothing new was imported."
    yield advised(text, "good", warnings)
    if skipped:
        see = Button("See what was left out", "/setup/skipped")
        yield Notice(f"Left out: {count(len(skipped), 'passage')}.", buttons=[see])
