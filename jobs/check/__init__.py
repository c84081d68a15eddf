"""Checks a project's entries against its code, and records which are stale. It never writes to the checkout.

The work is skipped if neither the default branch nor the memory has changed since the last check.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ...memory.anchors.anchor import decode
from ...memory.anchors.git import Commit, Repository, Unreadable
from ...memory.errors import InputError
from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.index.view import View, view_of
from ...memory.ledger.entries import Entry
from ...memory.ledger.records import CLEARED, Check, Ruling, Run
from ...memory.projects.known_folders import known_checkouts
from ...memory.projects.off import projects_off
from ...memory.remedies import CHECK, Hint
from ..change import changing
from ..checkouts import checkouts_of
from ..lookup import lookup
from .last_check import Checked, files_stamp, read_last_check

__all__ = ["Checked", "check", "check_known"]


def check(home: Home, caller: Caller) -> list[Checked]:
    """Check the caller's project. An entry that cannot be judged is `unknown`, and is left unchanged."""
    if caller.project is None:
        raise InputError(
            "this folder belongs to no project",
            "run it in a checkout, name a project with --project, or check one file with --file",
        )
    return _check(home.require(), caller.project, checkouts_of(home, caller.project, caller.folder))


def check_known(home: Home) -> dict[str, list[Checked]]:
    """Check each project that has a memory and a checkout on this machine."""
    wanted = set(home.require().projects()) - projects_off(home)
    known = sorted(known_checkouts(home).items())
    return {project: _check(home, project, folders) for project, folders in known if project in wanted}


def confirm(home: Home, entry_ids: Sequence[str], caller: Caller) -> tuple[Run | None, list[View]]:
    """Mark stale entries as still true by clearing their marks and dropping their broken anchors."""
    with changing(home) as change:
        draft, entries = change.draft("confirm"), []
        for any_id in entry_ids:
            found = lookup(change, any_id)
            entry = change.state.holder(found) if isinstance(found, Entry) else None
            if entry is None or not entry.marks():
                raise InputError(
                    f"{any_id} is not stale", Hint("nothing was changed; ", CHECK, " lists the stale entries")
                )
            entries.append(entry)
        for entry in entries:
            # The ruling also clears the same mark from a machine that checks before it syncs.
            draft.add_all([Ruling(entry.id, mark, CLEARED, caller.rank) for mark in entry.marks()])
            if entry.stale:
                intact = tuple(anchor for anchor in entry.anchors if not decode(anchor).broken)
                draft.add(Check(entry.id, intact, entry.checked, "", caller.rank))
        run = change.commit(draft)
        change.finish()
        return run, [view_of(entry) for entry in entries]


def _check(home: Home, project: str, folders: Sequence[Path]) -> list[Checked]:
    with ExitStack() as stack:
        try:
            repository, tip = _most_recent([stack.enter_context(Repository(folder)) for folder in folders])
            last, files = read_last_check(home, project), files_stamp(home, project)
            if last.still_stands(home, tip.id, files):
                return list(last.results)
            # Imported late: most checks return above, without loading the ledger or the code parsers.
            from .entries import check_entries

            return check_entries(home, project, repository, tip, last._replace(files=files))
        except Unreadable as error:
            from .entries import all_unknown

            return all_unknown(home, project, str(error))


def _most_recent(repositories: Sequence[Repository]) -> tuple[Repository, Commit]:
    """The readable, non-shallow clone whose default branch has the latest commit, and that commit."""
    tips, failure = [], Unreadable("this machine knows no checkout of the project")
    for repository in repositories:
        try:
            repository.require_history()
            tips.append((repository, repository.default_tip()))
        except Unreadable as error:
            failure = error
    if not tips:
        raise failure
    return max(tips, key=lambda pair: pair[1].time)
