"""Sync: exchanges the curated layer with a git remote, and never leaves a conflict for a person."""

import time
from typing import NamedTuple

from ...memory import layout
from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.lock import locked
from ...memory.secrets import mask
from ...memory.wording import count
from ..change import Change, watched
from ..progress import Progress, quiet
from .exchange import Exchange
from .git import GitError
from .repository import Repository

_MOST_ROUNDS = 8


class Synced(NamedTuple):
    pulled: int
    """Files that changed here, the ledger's included."""
    pushed: int
    questions: int
    """Raised by this sync, or brought by it."""
    held: list[str]
    warnings: list[str]


def sync(
    home: Home, *, restart_history: bool = False, push: bool = True, progress: Progress = quiet
) -> Synced:
    """`restart_history` replaces the remote's history with one commit. `push=False` only takes in."""
    if not home.require().settings.remote:
        return Synced(0, 0, 0, [], [])
    with watched(home, "sync") as failures, locked(home, progress):
        synced = _rounds(home, restart_history, push, progress)
        if synced.held:
            failures.append(held_error(synced))
        return synced


def held_error(synced: Synced) -> DreamfoldError:
    causes = [warning for warning in synced.warnings if warning.startswith(tuple(synced.held))]
    return DreamfoldError("; ".join(causes), "correct that and sync again; everything else was exchanged")


def _rounds(home: Home, restart: bool, push: bool, progress: Progress) -> Synced:
    repository, remote = Repository(home), mask(home.settings.remote)
    pulled, pushed, refusal = 0, 0, ""
    refused_at: list[str] = []
    warnings: list[str] = []
    known: set[str] | None = None
    for _ in range(_MOST_ROUNDS):
        try:
            head, base = repository.fetch()
        except GitError as error:
            hint = "your memory is saved here; run `dreamfold sync` when the remote can be reached"
            raise DreamfoldError(f'could not reach the remote "{remote}": {error.message}', hint) from None
        if refused_at[-2:] == [head.commit] * 2:
            break  # Nobody pushed before us, so trying again will not help.
        change = Change(home)
        known = set(change.state.questions) if known is None else known
        change.finish()
        exchange = Exchange(change, repository, head, base)
        exchange.take(progress)
        pulled, warnings = pulled + exchange.pulled, list(dict.fromkeys(warnings + change.warnings))
        if head.commit not in ("", base.commit):
            repository.set_base(head.commit)
        changes, commit = exchange.to_give() if push else {}, head.commit
        if changes or restart:
            runs = sum(map(layout.is_ledger, changes))
            subject = f"sync: {count(runs, 'run')}, {count(len(changes) - runs, 'curated file')}"
            commit = repository.commit(head, changes, subject, restart=restart)
            try:
                repository.push(commit, head, restart=restart)
            except GitError as error:
                refused_at, refusal = [*refused_at, head.commit], error.message
                if "timed out" in refusal:
                    break
                time.sleep(0.05 * len(refused_at))
                continue
            repository.set_base(commit)
            pushed, restart = pushed + len(changes), False
        if commit not in ("", base.commit):
            repository.tidy(base, commit)
        if not exchange.is_torn:
            questions = sum(question.id not in known for question in change.state.open_questions())
            return Synced(pulled, pushed, questions, sorted(change.copy.held), warnings)
    raise DreamfoldError(
        f'the remote "{remote}" did not take the push: {refusal}'
        if refusal
        else "a curated file kept changing",
        "your memory is saved here; run `dreamfold sync` again once that is put right",
    )
