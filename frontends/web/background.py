"""Finds the page's server for a home, or starts one in the background.

A running server holds a lock on a file that contains its link, so a file left by a crash is ignored. The file
is kept outside the home, since the home is backed up and agents can write to it.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from ...memory import ids
from ...memory.errors import DreamfoldError
from ...memory.home import Home

_START_SECONDS = 60
_PAUSE_SECONDS = 0.05


class Running(NamedTuple):
    link: str
    port: int
    process: int
    installed: int
    """The modification time of the server's code, to detect an upgrade."""


@contextmanager
def announced(home: Home, link: str, port: int) -> Iterator[None]:
    """Publish this server's link for the launcher, unless another server has already published one."""
    try:
        note = _open(home, "json")
    except OSError:
        yield
        return
    with note:
        # Retry, since a launcher that is looking for a server holds the lock briefly.
        for _ in range(5):
            if _lock(note):
                note.truncate(0)
                print(json.dumps(Running(link, port, os.getpid(), _installed())), file=note, flush=True)
                break
            time.sleep(_PAUSE_SECONDS)
        yield


def launch(home: Home) -> Running:
    """Return the home's running server. Start one if there is none, or if it predates an upgrade."""
    with _open(home, "log") as log:
        # If two launchers start at once, the second waits here and then finds the first one's server.
        fcntl.flock(log, fcntl.LOCK_EX)
        try:
            found = _find(home)
            if found and found.installed != _installed():
                _stop(home, found)
                found = None
            return found or _start(home, log)
        finally:
            fcntl.flock(log, fcntl.LOCK_UN)


def _find(home: Home) -> Running | None:
    with _open(home, "json") as note, suppress(ValueError, TypeError):
        if _lock(note):
            note.truncate(0)
        else:
            note.seek(0)
            return Running(*json.load(note))
    return None


def _stop(home: Home, page: Running) -> None:
    """Stop a server that predates an upgrade, since it would run old code with the new templates."""
    with suppress(ProcessLookupError):
        os.kill(page.process, signal.SIGTERM)
    deadline = time.monotonic() + _START_SECONDS
    while _find(home) and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)


def _start(home: Home, log: IO[str]) -> Running:
    log.truncate(0)
    command = [sys.executable, "-P", "-m", "dreamfold.frontends.cli", "--home", str(home.root)]
    process = subprocess.Popen(
        [*command, "web", "--no-open"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=log,
        cwd=Path.home(),
        start_new_session=True,
    )
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := _find(home):
            return found
        time.sleep(_PAUSE_SECONDS)
    process.kill()
    raise DreamfoldError("the page did not start", f"see {log.name}, or run `dreamfold web`")


def _open(home: Home, suffix: str) -> IO[str]:
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "dreamfold"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"page-{ids.derive(os.fsencode(home.root.resolve()).hex())}.{suffix}"
    return open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600))


def _lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _installed() -> int:
    return Path(__file__).stat().st_mtime_ns
