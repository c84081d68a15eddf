"""Projects as a whole: list them, rename or merge one, keep one off the remote."""

from collections import Counter
from contextlib import closing
from typing import NamedTuple

from ..memory import ids, layout
from ..memory.errors import InputError
from ..memory.files import write_file
from ..memory.home import Home
from ..memory.ledger.draft import Draft
from ..memory.ledger.records import Rename, Run
from ..memory.ledger.run_files import read_ledger, run_path, write_run
from ..memory.matching.tiers import Tiers
from ..memory.projects.detect import likely_project
from .change import Change, changing, looking
from .correct import Corrected, conclude
from .plan.reconcile import reconcile


class Project(NamedTuple):
    name: str
    entries: int
    pending: int
    private: bool


def list_projects(home: Home) -> list[Project]:
    change = looking(home)
    active = Counter(entry.project for entry in change.state.entries.values() if entry.status == "active")
    pending = Counter(event.project for event in change.scan().events)
    return [Project(name, active[name], pending[name], name in change.private) for name in _names(change)]


def rename(home: Home, project: str, to: str, *, merge: bool = False) -> Corrected:
    """Move a project's entries to another name, on every machine. The old name keeps leading there."""
    with changing(home) as change:
        old, new = _existing(change, project), _existing(change, to) if merge else layout.project_name(to)
        if old == new:
            raise InputError(f'both names are the project "{old}"')
        if not merge and new in _names(change):
            raise InputError(
                f'there already is a project "{new}"', f"`dreamfold project merge {old} {new}` joins them"
            )
        if old in change.private or new in change.private:
            raise InputError(
                "a private project cannot be renamed or merged", "its ledger stands apart; share it first"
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
    """A project's entries as one run, so that two projects can meet as two machines do."""
    entries = (entry for entry in draft.state.entries.values() if entry.project == project)
    return [draft.run._replace(records=[entry.history[0].record for entry in entries])]


def make_private(home: Home, project: str) -> str:
    """From now on, nothing of this project leaves the machine. It need not exist yet."""
    with changing(home) as change:
        name = change.state.names.current(layout.project_name(project))
        write_file(home.private_mark(name), b"")
        (home.local / "patched").unlink(missing_ok=True)
        change.refold(change.runs)
        change.finish()
    return name


def share(home: Home, project: str) -> str:
    """Let a private project sync, with its history."""
    with changing(home) as change:
        name = _existing(change, project)
        names = {name, *change.state.names.former(name)}
        for run in change.runs:
            if (project := layout.fold_name(layout.layer_of(run.path) or "")) in names:
                shared = run._replace(id=run.id + ids.derive(project))
                write_run(home, shared._replace(path=run_path(shared)))
                (home.root / run.path).unlink()
        for project in names:
            home.private_mark(project).unlink(missing_ok=True)
        change.refold(read_ledger(home))
        change.finish()
    return name


def _names(change: Change) -> list[str]:
    return sorted({change.state.names.current(name) for name in change.home.projects()})


def _existing(change: Change, project: str) -> str:
    name = change.state.names.current(layout.project_name(project))
    if name not in _names(change):
        likely = likely_project(change.home, name)
        hint = f'did you mean "{likely}"?' if likely else "`dreamfold project list` shows them"
        raise InputError(f'there is no project "{project}"', hint)
    return name
