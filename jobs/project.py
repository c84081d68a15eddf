"""Commands on whole projects: list, rename, merge, make private, share, pin to a folder and switch off."""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..memory import layout, local_layout
from ..memory.errors import DreamfoldError, InputError
from ..memory.events.waiting import stored_events
from ..memory.events.writing import write_events
from ..memory.home import Home
from ..memory.ledger.draft import Draft
from ..memory.ledger.privacy import as_held, mark_private, share_projects, shared_from_private
from ..memory.ledger.records import Rename, Run
from ..memory.ledger.run_files import read_ledger
from ..memory.matching.tiers import Tiers
from ..memory.projects.detect import HOME, PIN, folder_advice, locate
from ..memory.projects.known_folders import Folders, Note
from ..memory.projects.names import (
    all_claims,
    checked_name,
    choose_project,
    is_secret_name,
    likely_project,
    read_names,
)
from ..memory.projects.off import is_off, projects_off, switch_off, switch_on
from ..memory.remedies import REVIEW, Hint, Remedy, command
from .change import Change, changing, looking
from .correct import Corrected, conclude
from .plan.reconcile import reconcile
from .sync.private_reasons import remove_private_reasons
from .sync.repository import SyncRepository
from .sync.withdrawal import withdraw


class Project(NamedTuple):
    name: str
    entries: int
    pending: int
    private: bool
    off: bool = False


class NoSuchProjectWarning(str):
    """The warning that a private name matches no project. The page finds it by type."""


class Whereabouts(NamedTuple):
    """A folder's project, and how it was determined."""

    project: str | None
    folder: Path
    source: str
    off: bool
    advice: list[str]
    default_branch: str = ""


def list_projects(home: Home) -> list[Project]:
    change = looking(home)
    active = Counter(entry.project for entry in change.state.entries.values() if entry.status == "active")
    pending = Counter(event.project for event in change.scan().events)
    off = projects_off(home)
    return [
        Project(name, active[name], pending[name], name in change.private, name in off)
        for name in _names(change)
    ]


def which(home: Home, folder: Path) -> Whereabouts:
    here = locate(home.require(), folder)
    branch = here.checkout.refs().default_branch() if here.checkout else ""
    advice = folder_advice(home, here)
    return Whereabouts(here.project, here.top, here.source, is_off(home, folder), advice, branch)


def pin(home: Home, folder: Path, project: str, warnings: list[str]) -> Whereabouts:
    """Assign `folder` and its subfolders to `project` on this machine, except for nested repositories."""
    folder, before = Path(os.path.realpath(folder)), locate(home.require(), folder)
    if not folder.is_dir():
        raise InputError(f"there is no folder at {folder}")
    if before.source == HOME:
        raise InputError(f"{folder} is part of the home", "pin a folder that you work in")
    name = choose_project(home, project, warnings)
    private = home.private_projects()
    if before.project in private and name not in private:
        warnings.append(
            Hint(
                f'"{before.project}" is private and "{name}" is not; see ',
                Remedy("projects", "project private {}", values=(name,)),
            )
        )
    Folders(home).write(folder, Note(str(folder), name, is_pinned=True))
    return which(home, folder)


def unpin(home: Home, folder: Path) -> Whereabouts:
    """Remove the pin that applies to a folder."""
    here = locate(home.require(), folder)
    if here.source != PIN:
        raise InputError(
            f"no pin applies to {folder}", "`dreamfold project which` shows how its project is chosen"
        )
    folders, place = Folders(home), here.top
    if here.checkout and not ((note := folders.at(place)) and note.is_pinned):
        place = here.checkout.main_tree / place.relative_to(here.checkout.top)
    folders.remove(place)
    return which(home, folder)


def pins(home: Home) -> dict[str, str]:
    """By path, the project of each pinned folder that still exists."""
    names, notes = read_names(home), sorted(Folders(home).all())
    return {
        one.path: names.current(one.project) for one in notes if one.is_pinned and os.path.isdir(one.path)
    }


def switch(home: Home, folder: Path, project: str | None = None, *, off: bool) -> str | None:
    """Switch `project` off or on; by default, that of `folder`. Returns the project, if there is one."""
    top = None
    if project is None:
        here = locate(home.require(), folder)
        project, top = here.project, here.top
    else:
        project = read_names(home.require()).current(checked_name(home, project))
        if project not in {*home.projects(), *projects_off(home)}:
            raise _unknown(home, project)
    (switch_off if off else switch_on)(home, project, top)
    return project


def rename(home: Home, project: str, to: str, *, merge: bool = False) -> Corrected:
    """Move a project's entries to another name, on every machine. The old name remains as an alias."""
    with changing(home) as change:
        old = existing_project(change, project)
        new = existing_project(change, to) if merge else checked_name(home, to)
        if old == new:
            raise InputError(f'both names are the project "{old}"')
        if not merge and new in _names(change):
            raise InputError(
                f'there already is a project "{new}"',
                f"{command('project merge {} {}', old, new)} joins them",
            )
        if old in change.private or new in change.private:
            raise InputError(
                "a private project cannot be renamed or merged", "it has a separate ledger; share it first"
            )
        draft = change.draft("merge" if merge else "rename")
        sides = [_additions(draft, name) for name in (old, new)]
        draft.add(Rename(new, new))
        draft.add(Rename(old, new))
        if merge:
            with closing(Tiers(home, download=False)) as tiers:
                reconcile(draft, tiers, *sides)
        home.path(layout.curated_folder(new)).mkdir(parents=True, exist_ok=True)
        return conclude(change, draft)


def _additions(draft: Draft, project: str) -> list[Run]:
    """A project's entries as one run, so that `reconcile` can merge two projects as it does two machines."""
    entries = (entry for entry in draft.state.entries.values() if entry.project == project)
    return [draft.run._replace(records=[entry.history[0].record for entry in entries])]


def make_private(home: Home, project: str, warnings: list[str] | None = None) -> str:
    """Keep everything that was recorded in this project on this machine. It need not exist yet."""
    with changing(home) as change:
        name = change.state.names.current(checked_name(home, project))
        if not _is_used(change, name):
            if "," in name:
                raise InputError(f'there is no project "{name}"', "name one project at a time")
            change.warnings.append(_matches_nothing(home, name))
        mark_private(home, name)
        (home.local / local_layout.PATCHED).unlink(missing_ok=True)
        change.refold(change.runs)
        _hold_unplaced(change)
        _withdraw_unpushed(change)
        draft = change.draft("private")
        remove_private_reasons(draft, name)
        change.commit(draft)
        change.finish()
    if warnings is not None:
        warnings += change.warnings
    return name


def _is_used(change: Change, project: str) -> bool:
    """Whether anything was recorded or written in the project. A private mark alone does not count."""
    names, events = change.state.names, stored_events(change.home, lambda name: True)
    used = chain(
        (entry.project for entry in change.state.entries.values()),
        map(layout.layer_of, change.copy.files),
        (*names.links.values(), *all_claims(change.home).values()),
        (layer for event in events for layer in (event.project, event.recorded_in)),
    )
    return project in map(names.layer, used)


def _matches_nothing(home: Home, name: str) -> str:
    likely = likely_project(home, name)
    warning = f'there is no project "{name}" yet, so this protects nothing until one has exactly that name'
    return NoSuchProjectWarning(f'{warning}; did you mean "{likely}"?' if likely else warning)


def _hold_unplaced(change: Change) -> None:
    """Move the pending imports whose project is unknown to the review."""
    pending = (event for event in change.scan().events if event.project not in change.private)
    if unplaced := [event for event in pending if event.recorded_in == layout.UNKNOWN_PROJECT]:
        write_events(change.home, [as_held(event) for event in unplaced])
        for event in unplaced:
            Path(event.path).unlink(missing_ok=True)
        change.warnings.append(Hint("imported statements whose project is unknown now wait in ", REVIEW))
    change.rescan()


def _withdraw_unpushed(change: Change) -> None:
    """Withdraw now what the last sync shows to be unpushed. If that is not known, the next sync does it."""
    pushed: Collection[str] = ()
    if (change.home.local / local_layout.GIT).exists():
        try:
            with closing(SyncRepository(change.home)) as repository:
                pushed = repository.last_pulled().blobs
        except DreamfoldError:
            return
    if change.settings.remote and not pushed:
        return
    withdraw(change, pushed)
    if left := shared_from_private(change.home, change.state, change.private):
        change.warnings.append(
            "these org entries were recorded in a private project and are already synced: "
            + ", ".join(sorted(entry.id for entry in left))
        )


def share(home: Home, project: str) -> str:
    """Let a private project sync, with its history."""
    with changing(home) as change:
        name = existing_project(change, project)
        if is_secret_name(name):
            raise InputError(
                "that project's name looks like a secret, and a name is synced as it is",
                "record under another name; `dreamfold project pin NAME` gives its folder one",
            )
        names = {name, *change.state.names.former(name)}
        share_projects(home, change.state, change.runs, names)
        change.refold(read_ledger(home))
        change.finish()
    return name


def _names(change: Change) -> list[str]:
    return sorted({change.state.names.current(name) for name in change.home.projects()})


def existing_project(change: Change, project: str) -> str:
    name = change.state.names.current(layout.project_name(project))
    if name not in _names(change):
        raise _unknown(change.home, project)
    return name


def _unknown(home: Home, project: str) -> InputError:
    likely = likely_project(home, project)
    hint = f'did you mean "{likely}"?' if likely else Hint(Remedy("projects", "project list"), " shows them")
    return InputError(f'there is no project "{project}"', hint)
