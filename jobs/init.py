"""Makes a home, adopts one in place, or joins the memory of a remote. Repeating it is safe."""

import os
import socket
from typing import NamedTuple

from ..memory import layout
from ..memory.curated.patch import new_file
from ..memory.errors import DreamfoldError, InputError
from ..memory.home import Home
from ..memory.progress import Progress, quiet
from ..memory.statement import one_line
from .change import changing

_ORG_FILES = (
    layout.RECENT,
    layout.candidates_file(None),
    *(layout.file_for(None, kind) for kind in ("fact", "decision", "rule")),
)


class Initialised(NamedTuple):
    home: str
    machine: str
    remote: str
    is_new: bool
    entries: int
    warnings: list[str]


def init(
    home: Home, remote: str | None = None, machine: str | None = None, progress: Progress = quiet
) -> Initialised:
    if home.root.exists() and not home.root.is_dir():
        raise InputError(f"{home.root} is a file, so it cannot be a home", "name a folder with --home")
    is_new = not any((home.root / name).exists() for name in (".dreamfold", "org-memory", "projects"))
    changes = {
        "machine": one_line(machine or home.settings.machine or socket.gethostname().partition(".")[0])
    }
    if remote:
        changes["remote"] = remote_url(remote)
    for folder in (home.local, home.root / layout.events_folder(None), home.root / "projects"):
        folder.mkdir(parents=True, exist_ok=True)
    home.configure(**changes)
    warnings = []
    if remote:
        from .sync import sync

        try:
            warnings += sync(home, progress=progress, push=False).warnings
        except DreamfoldError as error:
            warnings.append(f"{error.message}; the home works without it, and `dreamfold sync` tries again")
    with changing(home, progress) as change:
        missing = [file for file in _ORG_FILES if file not in change.copy.files]
        change.starting_points = {file: new_file(file) for file in missing} | change.starting_points
        change.finish()
    entries = sum(entry.status == "active" for entry in change.state.entries.values())
    settings, warnings = home.settings, list(dict.fromkeys(warnings + change.warnings))
    return Initialised(str(home.root), settings.machine, settings.remote, is_new, entries, warnings)


def remote_url(remote: str) -> str:
    """The remote as it can be stored: a folder by its absolute path, a URL without a password."""
    from urllib.parse import urlsplit

    remote = remote.strip()
    if remote.startswith(("-", "ext::")) or not remote.isprintable():
        raise InputError(f"{remote!r} is not a git URL or a folder")
    if "://" in remote and urlsplit(remote).password:
        raise InputError(
            "the remote's URL holds a password", "leave it out, and use ssh or a git credential helper"
        )
    is_folder = ":" not in remote.partition("/")[0]
    return os.path.abspath(os.path.expanduser(remote)) if is_folder else remote
