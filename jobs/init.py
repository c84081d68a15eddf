"""Creates a home, adopts an existing folder, or joins a remote's memory. It is idempotent."""

import socket
from typing import NamedTuple

from ..memory import layout
from ..memory.curated.patch import new_file
from ..memory.errors import DreamfoldError, InputError
from ..memory.home import Home, health
from ..memory.remedies import SYNC, Hint
from ..memory.statement import one_line
from ..memory.wording import Progress, quiet
from .change import changing
from .sync import sync
from .sync.remote import CodeRemoteError, GitError, allow_code_remote
from .sync.remote import remote_url as remote_url

_ORG_FILES = (
    layout.RECENT,
    layout.candidates_file(None),
    *(layout.file_for(None, kind) for kind in ("fact", "decision", "rule")),
)
_EARLIER_KEPT = "the earlier remote is kept; `dreamfold config remote URL` sets one without trying it"


class SyncFailedWarning(Hint):
    """The warning that the first sync failed."""


class Initialised(NamedTuple):
    home: str
    machine: str
    remote: str
    is_new: bool
    entries: int
    warnings: list[str]
    received: int
    """Entries that came from the remote, or that it changed."""


def init(
    home: Home,
    remote: str | None = None,
    machine: str | None = None,
    progress: Progress = quiet,
    *,
    force: bool = False,
) -> Initialised:
    """Set up the home, and pull from `remote` if given. `force` accepts a remote that contains code."""
    if home.root.exists() and not home.root.is_dir():
        raise InputError(f"{home.root} is a file, so it cannot be a home", "name a folder with --home")
    is_new = not any((home.root / name).exists() for name in (".dreamfold", "org-memory", "projects"))
    machine = one_line(machine or home.settings.machine or socket.gethostname().partition(".")[0])
    remote = remote and remote_url(remote)
    for folder in (home.local, home.root / layout.events_folder(None), home.root / "projects"):
        folder.mkdir(parents=True, exist_ok=True)
    home.configure(machine=machine)
    received, warnings = _join(home, remote, force, progress) if remote else (0, [])
    with changing(home, progress) as change:
        missing = [file for file in _ORG_FILES if file not in change.copy.files]
        change.starting_points = {file: new_file(file) for file in missing} | change.starting_points
        change.finish()
    entries = sum(entry.status == "active" for entry in change.state.entries.values())
    settings, warnings = home.settings, list(dict.fromkeys(warnings + change.warnings))
    return Initialised(str(home.root), settings.machine, settings.remote, is_new, entries, warnings, received)


def _join(home: Home, remote: str, force: bool, progress: Progress) -> tuple[int, list[str]]:
    """Set the remote and pull from it. Returns the number of entries received, and warnings.

    A remote that fails is set all the same, as when offline, unless it would replace one that has worked.
    """
    earlier, outcome = home.settings.remote, health.last_outcome(home, "sync")
    if force:
        allow_code_remote(home, remote)
    home.configure(remote=remote)
    try:
        synced = sync(home, progress=progress, push=False)
    except DreamfoldError as error:
        is_code = isinstance(error, CodeRemoteError)
        if is_code or (earlier not in ("", remote) and outcome.succeeded):
            home.configure(remote=earlier)
            health.note(home, "sync", outcome)
            error.hint = error.hint if is_code else _EARLIER_KEPT
            raise
        remedy = Hint(SYNC, " tries again") if isinstance(error, GitError) else error.hint
        return 0, [SyncFailedWarning(f"{error.message}; the home works without it", remedy and "; ", remedy)]
    return synced.received, synced.warnings
