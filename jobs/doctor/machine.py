"""Checks what a home depends on: its place, git and SQLite, the models, and the daily job."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ...memory import clock
from ...memory.errors import DreamfoldError
from ...memory.home import Home, health
from ...memory.home.health import Finding
from ...memory.matching.models.checkup import model_troubles
from .. import schedule
from ..sync.git import require_git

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
    try:
        require_git()
    except DreamfoldError as error:
        if home.settings.remote:
            yield Finding("fault", "git", f"nothing is synced, since {error.message}", error.hint)
        else:
            yield Finding("warning", "git", f"sync and check need git, but {error.message}", error.hint)
    if not _has_full_text_search():
        remedy = "reinstall Dreamfold with a Python from python.org, Homebrew or uv"
        yield Finding("warning", "sqlite", "this Python's SQLite has no FTS5, which search uses", remedy)


def check_models(home: Home) -> Iterator[Finding]:
    settings = home.settings
    if not settings.use_models:
        yield Finding("ok", "models", "off: statements are matched by their words")
    elif troubles := model_troubles(home):
        # `setup` downloads the default models again, and can do nothing about a person's own.
        action: health.Action = "" if settings.embedding_model or settings.entailment_model else "setup"
        yield from (Finding("warning", "models", one.message, one.remedy, action) for one in troubles)
    else:
        yield Finding("ok", "models", "on disk, and undamaged")
    if settings.judge and "://" not in settings.judge and not shutil.which(settings.judge):
        remedy = "install it, or run `dreamfold config judge ''` to do without"
        yield Finding("warning", "judge", f"the judge `{settings.judge}` is not on the PATH", remedy)


def check_jobs(home: Home) -> Iterator[Finding]:
    now = clock.now()
    for job in health.watched_jobs(home):
        if trouble := health.trouble_of(home, job, now):
            is_waiting = health.last_outcome(home, job).is_awaiting_network(now)
            yield Finding("warning" if is_waiting else "fault", job, *trouble)
        elif succeeded := health.last_outcome(home, job).succeeded:
            yield Finding("ok", job, f"the last {job} was on {clock.to_day(succeeded)}")
        else:
            yield Finding("ok", job, f"no {job} has run here yet")


def check_schedule(home: Home) -> Iterator[Finding]:
    status = schedule.status(home)
    if status.state in ("on", "off"):
        yield Finding("ok", "schedule", status.describe())
    else:
        message = status.problem or "the daily job is not installed"
        is_fault = status.state in ("failed", "overdue")
        yield Finding("fault" if is_fault else "warning", "schedule", message, status.remedy, status.action)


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


def _has_full_text_search() -> bool:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("create virtual table trial using fts5(words)")
        except sqlite3.OperationalError:
            return False
    return True
