"""Checks what a home depends on: its place, git and SQLite, the models, and the daily job."""

import os
import re
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ...memory import clock
from ...memory.home import Home, health
from ...memory.home.health import Finding
from ...memory.matching.models.store import models_on_disk
from .. import schedule

_LEAST_FREE_BYTES = 100_000_000
_CLOUD_FOLDERS = {
    "iCloud": r"Mobile Documents|iCloud ?Drive",
    "Dropbox": r"Dropbox(?: \(.*\)|-Personal)?|.+ Dropbox",
    "OneDrive": r"OneDrive(?: ?-.*)?",
    "Google Drive": r"Google ?Drive(?:-.*)?|My Drive",
    "a cloud drive": r"CloudStorage",
}
_CLOUD_MARKS = {"Dropbox": ".dropbox.cache", "Syncthing": ".stfolder"}


def check_place(home: Home) -> list[Finding]:
    warnings = [Finding("warning", "home", *trouble) for trouble in _place_troubles(home)]
    return warnings or [Finding("ok", "home", str(home.root))]


def check_programs(home: Home) -> Iterator[Finding]:
    if not _has_git():
        if home.settings.remote:
            yield Finding("fault", "git", "git does not run here, so nothing is synced", "install git")
        else:
            yield Finding("warning", "git", "git does not run here, and sync needs it", "install git")
    if not _has_full_text_search():
        remedy = "reinstall Dreamfold with a Python from python.org, Homebrew or uv"
        yield Finding("warning", "sqlite", "this Python's SQLite has no FTS5, which search uses", remedy)


def check_models(home: Home) -> Iterator[Finding]:
    settings = home.settings
    if not settings.use_models:
        yield Finding("ok", "models", "off: statements are matched by their words")
    elif models_on_disk(home):
        yield Finding("ok", "models", "on disk")
    else:
        remedy = "run `dreamfold setup` to download them, or `dreamfold config models off` to do without"
        yield Finding("warning", "models", "not on disk, so statements are matched by their words", remedy)
    if settings.judge and "://" not in settings.judge and not shutil.which(settings.judge):
        remedy = "install it, or run `dreamfold config judge ''` to do without"
        yield Finding("warning", "judge", f"the judge `{settings.judge}` is not on the PATH", remedy)


def check_jobs(home: Home) -> Iterator[Finding]:
    for job in health.watched_jobs(home):
        if trouble := health.trouble_of(home, job, clock.now()):
            yield Finding("fault", job, *trouble)
        elif succeeded := health.last_outcome(home, job).succeeded:
            yield Finding("ok", job, f"the last {job} was on {clock.to_day(succeeded)}")
        else:
            yield Finding("ok", job, f"no {job} has run here yet")


def check_schedule(home: Home) -> Iterator[Finding]:
    status, remedy = schedule.status(home), "run `dreamfold schedule install`"
    if status.scheduler is None:
        yield Finding("warning", "schedule", "the daily job is not installed", remedy)
    elif status.problem:
        yield Finding("warning", "schedule", status.problem, remedy)
    else:
        yield Finding("ok", "schedule", status.describe())


def _place_troubles(home: Home) -> Iterator[health.Trouble]:
    if not os.access(home.root, os.W_OK):
        yield health.Trouble(
            "the home is read-only, so nothing can be recorded",
            "check its permissions; `dreamfold setup` lets sandboxed agents record",
        )
    if os.path.lexists(home.root / ".git"):
        yield health.Trouble(
            "the home has a .git of its own, which could publish events and local state",
            "Dreamfold never touches it; stop pushing from it, and let `dreamfold sync` share the memory",
        )
    if service := _cloud_service(home.root.resolve()):
        yield health.Trouble(
            f"the home is inside {service}, which uploads events and can damage local state",
            "move the home out of it, run `dreamfold setup --home DIR`, and share it with `dreamfold sync`",
        )
    if (free := shutil.disk_usage(home.root).free) < _LEAST_FREE_BYTES:
        yield health.Trouble(f"the disk has only {free // 1_000_000} MB free", "free some space")


def _cloud_service(root: Path) -> str | None:
    for service, pattern in _CLOUD_FOLDERS.items():
        if any(re.fullmatch(pattern, part) for part in root.parts):
            return service
    for service, mark in _CLOUD_MARKS.items():
        if any(os.path.exists(folder / mark) for folder in (root, *root.parents)):
            return service
    # With "Desktop & Documents" on, those folders stay in place and iCloud Drive links to them.
    user = Path.home().resolve()
    drive = user / "Library" / "Mobile Documents" / "com~apple~CloudDocs"
    shared = (user / name for name in ("Desktop", "Documents") if os.path.exists(drive / name))
    return "iCloud" if any(map(root.is_relative_to, shared)) else None


def _has_git() -> bool:
    """On a Mac without the developer tools, git is on the PATH and fails."""
    try:
        return subprocess.run(["git", "--version"], capture_output=True, timeout=30).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _has_full_text_search() -> bool:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("create virtual table trial using fts5(words)")
        except sqlite3.OperationalError:
            return False
    return True
