"""Sync: exchanges the ledger and curated files with a git remote, and resolves all conflicts itself."""

import random
import time
from collections.abc import Collection
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from ...memory import layout, local_layout, sessions
from ...memory.errors import DreamfoldError
from ...memory.home import Home, health, locked
from ...memory.remedies import CHANGE_REMOTE, SYNC, Hint
from ...memory.secrets import mask
from ...memory.wording import Progress, count, quiet
from .git import clear_killed_run, require_git
from .idle import IdleCheck
from .remote import DiskFullError, GitError, GitTimeoutError, NoRepositoryError, OfflineError, OtherHashError
from .repository import SyncedTree, SyncRepository

# The modules that fold the ledger are imported lazily, because that takes longer than a whole idle sync.
if TYPE_CHECKING:
    from ..change import Change

_MOST_ROUNDS = 12
_Contents = dict[str, tuple[object, ...]]


class Synced(NamedTuple):
    pulled: int
    """Files that changed here, including ledger files."""
    pushed: int
    questions: int
    """Open questions that this sync raised or pulled."""
    held: list[str]
    warnings: list[str]
    received: int = 0
    """Entries that are new here, or were reworded, moved, retired or brought back."""
    sent: int = 0
    """Entries whose changes were pushed."""
    unsent: int = 0
    """Pending events. Other machines get them only after a dream and another sync."""


def sync(
    home: Home,
    *,
    restart_history: bool = False,
    push: bool = True,
    trigger: str = "",
    progress: Progress = quiet,
    note_outcome: bool = True,
) -> Synced:
    """Pull from the remote and, with `push`, push to it.

    `restart_history` replaces the remote's history with one commit. The daily job turns `note_outcome` off,
    because it records the outcome of each step itself.
    """
    if not home.require().settings.remote:
        return Synced(0, 0, 0, [], [])
    outcome: AbstractContextManager[list[DreamfoldError]]
    outcome = health.noting_outcome(home, "sync") if note_outcome else nullcontext([])
    with outcome as failures, locked(home, progress, local_layout.SYNC_LOCK):
        synced = _with_repairs(home, restart_history, push, trigger, progress)
        if synced.held:
            failures.append(held_error(synced))
        return synced


def held_error(synced: Synced) -> DreamfoldError:
    """The error to report when faulty curated files were left out of a sync."""
    from ..change import HeldBackWarning

    causes = [warning for warning in synced.warnings if isinstance(warning, HeldBackWarning)]
    return DreamfoldError("; ".join(causes), "correct that and sync again; everything else was exchanged")


def _with_repairs(home: Home, restart: bool, push: bool, trigger: str, progress: Progress) -> Synced:
    """Sync. If the local repository is damaged or uses the wrong hash function, recreate it and retry."""
    has_switched = has_discarded = False
    clear_killed_run(home.local / local_layout.GIT)
    while True:
        with closing(SyncRepository(home)) as repository:
            try:
                # Fetch before locking the home, so that a remote that hangs holds up no other command.
                fetched = _fetch(home, repository)
                with locked(home, progress):
                    return _run_rounds(home, repository, fetched, restart, push, trigger, progress)
            except (GitTimeoutError, OfflineError):
                raise
            except OtherHashError:
                if has_switched:
                    raise
                repository.switch_hash()
                has_switched = True
            except GitError:
                # Check git first: if git itself is broken, an intact repository would look damaged.
                require_git()
                if has_discarded or not repository.discard_if_damaged():
                    raise
                progress("This home's copy of the remote was damaged. Fetching it again...")
                has_discarded, has_switched = True, False


def _run_rounds(
    home: Home,
    repository: SyncRepository,
    fetched: tuple[SyncedTree, SyncedTree],
    restart: bool,
    push: bool,
    trigger: str,
    progress: Progress,
) -> Synced:
    """Pull and push. Repeat if another machine pushed first or a file was saved meanwhile."""
    head, base = fetched
    idle = IdleCheck(home)
    if head == base and not restart and (unsent := idle.unsent(head.commit)) is not None:
        repository.tidy()
        return Synced(0, 0, 0, [], [], unsent=unsent)
    from .exchange import Exchange

    pulled, pushed = 0, 0
    sent: set[str] = set()
    received: set[str] = set()
    failure = DreamfoldError("a curated file kept changing", Hint("nothing was lost; run ", SYNC, " again"))
    refused_at: list[str] = []
    warnings: list[str] = []
    known: set[str] | None = None
    for number in range(_MOST_ROUNDS):
        if number:
            head, base = _fetch(home, repository)
        if refused_at[-2:] == [head.commit] * 2:
            break  # Two pushes failed at this same head, so it was not a race. Stop retrying.
        change = _begin(home, repository, head)
        change.trigger = trigger
        known = set(change.state.questions) if known is None else known
        before = _entry_contents(change)
        exchange = Exchange(change, repository, head, base)
        exchange.pull(progress)
        received |= _note_arrivals(change, before)
        pulled, warnings = pulled + exchange.pulled, list(dict.fromkeys(warnings + change.warnings))
        repository.set_base(commit := head.commit)
        changes = exchange.files_to_push() if push else {}
        if changes or restart:
            commit = repository.commit(head, changes, _subject(changes), restart=restart)
            try:
                repository.push(commit, head, restart=restart)
            except GitError as error:
                failure = _with_hint(f'the remote "{mask(home.settings.remote)}" rejected the push', error)
                if isinstance(error, GitTimeoutError | OfflineError | OtherHashError):
                    break
                refused_at.append(head.commit)
                # Wait a random time, so that machines on the same schedule do not retry together.
                time.sleep(random.uniform(0.05, 0.15) * len(refused_at))
                continue
            repository.set_base(commit, is_descendant=bool(head.commit) and not restart)
            pushed, restart = pushed + len(changes), False
            sent |= _entries_in(change, changes)
        if not exchange.needs_another_round:
            repository.tidy()
            questions = sum(question.id not in known for question in change.state.open_questions())
            held, unsent = sorted(change.copy.held), _unsent(change)
            if push and not warnings:
                idle.note(commit, unsent)
            return Synced(pulled, pushed, questions, held, warnings, len(received), len(sent), unsent)
    raise failure


def _fetch(home: Home, repository: SyncRepository) -> tuple[SyncedTree, SyncedTree]:
    try:
        return repository.fetch()
    except GitError as error:
        verb = "fetch from" if isinstance(error, DiskFullError) else "reach"
        raise _with_hint(f'could not {verb} the remote "{mask(home.settings.remote)}"', error) from None


def _note_arrivals(change: "Change", before: _Contents) -> set[str]:
    """Log the entries that differ from `before` for the open sessions, and return their ids."""
    state = change.state
    arrived = [state.entries[key] for key, now in _entry_contents(change).items() if before.get(key) != now]
    # Neither a merge nor a change to a retired entry, as when its project is renamed, changes what is true.
    retired = {key for key, (status, *_) in before.items() if status != "active"}
    news = (
        one
        for one in arrived
        if one.status == "active" or (one.id not in retired and state.holder(one).status != "active")
    )
    sessions.log_arrivals(change.home.root, {one.id: state.successor(one).id for one in news})
    return {one.id for one in arrived}


def _entry_contents(change: "Change") -> _Contents:
    entries = change.state.entries.items()
    return {key: (one.status, one.file, one.text, one.why, one.attributes, one.topic) for key, one in entries}


def _entries_in(change: "Change", paths: Collection[str]) -> set[str]:
    from ...memory.ledger.records import EntryRecord

    records = (record for run in change.runs if run.path in paths for record in run.records)
    return {record.id for record in records if isinstance(record, EntryRecord)}


def _unsent(change: "Change") -> int:
    events = change.scan().events
    return sum(not event.is_from_transcript and event.project not in change.private for event in events)


def _begin(home: Home, repository: SyncRepository, head: SyncedTree) -> "Change":
    """Begin a change: restore damaged ledger files, capture hand edits and finish any interrupted run."""
    from ...memory.ledger.run_files import DamagedLedgerError
    from ..change import begin
    from .exchange import restore_damaged
    from .withdrawal import withdraw

    try:
        change = begin(home)
    except DamagedLedgerError as error:
        if not restore_damaged(home, repository, head):
            raise
        change = begin(home)
        change.warnings.append(f"{error.message}; it was restored from the remote")
    change.finish()
    withdraw(change, head.blobs)
    return change


def _subject(changes: Collection[str]) -> str:
    runs = sum(map(layout.is_ledger, changes))
    return f"sync: {count(runs, 'run')}, {count(len(changes) - runs, 'curated file')}"


def _with_hint(what: str, error: GitError) -> GitError:
    remedy = Hint("run ", SYNC, " again after fixing that")
    if isinstance(error, OfflineError):
        remedy = Hint("run ", SYNC, " when you are online, or check the address")
    if isinstance(error, NoRepositoryError):
        remedy = Hint("check the address, and run ", CHANGE_REMOTE, " if it is wrong")
    if isinstance(error, GitTimeoutError):
        remedy = Hint("run ", SYNC, " later; on a slow line, raise sync_timeout with `dreamfold config`")
    return type(error)(f"{what}: {error.message}", Hint("your memory is saved here; ", remedy))
