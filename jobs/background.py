"""Lets a hook start work in the background: a quick run, and at most once an hour the daily job."""

import os
import sys
import time
from pathlib import Path

from ..memory import local_layout
from ..memory.home import Home
from ..memory.sessions import changed_at

INTERVAL = 3600
TOGETHER_SECONDS = 5
"""Sessions that start within this time of the last request share its fetch."""


def start_in_background(home: Home, *, shares: bool = False, hourly: bool = True) -> bool:
    """Start a detached process at low priority, if it has work. Never raises.

    `shares` means that there may be something to send, so the request is never skipped. With `hourly`, the
    process also runs the daily job, unless that started in the last hour.
    """
    try:
        if not home.local.is_dir():
            return False
        settings = home.settings
        is_requested = shares or not _is_recent(home.local / local_layout.REQUESTED, TOGETHER_SECONDS)
        # In a read-only home these writes raise, so a job that could only fail is not started.
        if is_requested:
            request_quick_run(home)
        if not settings.background:
            return False
        if hourly and not _is_recent(schedule_folder(home) / "started", INTERVAL):
            mark_start(home)
            _detach([*job_command(home), "--once", "--hourly"])
        elif is_requested and settings.remote:
            _detach([*job_command(home), "--once", "--quick"])
        else:
            return False
    except Exception:
        return False
    return True


def request_quick_run(home: Home) -> None:
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    (home.local / local_layout.REQUESTED).write_text(os.urandom(8).hex())


def job_command(home: Home) -> list[str]:
    """The `schedule run` command for this home and installation, independent of PATH and working folder."""
    script = Path(sys.executable).with_name("dreamfold")
    # Without -P, Python would import a folder named `dreamfold` in the working folder as the package.
    module = [sys.executable, "-P", "-m", "dreamfold.frontends.cli"]
    return [*([str(script)] if script.is_file() else module), "--home", str(home.root), "schedule", "run"]


def schedule_folder(home: Home) -> Path:
    return home.local / local_layout.SCHEDULE


def mark_start(home: Home) -> None:
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    (schedule_folder(home) / "started").touch()


def allow_start_in(home: Home, seconds: float) -> None:
    """Let a hook start the job again after this many seconds, by backdating the last start."""
    started = time.time() - INTERVAL + seconds
    os.utime(schedule_folder(home) / "started", (started, started))


def _is_recent(mark: Path, seconds: float) -> bool:
    # `abs` ignores a time far in the future, left when the clock was set back.
    return abs(time.time() - changed_at(mark)) < seconds


def _detach(command: list[str]) -> None:
    import subprocess

    # The shell backgrounds the job and exits. The job gets none of the hook's pipes, so no agent waits.
    subprocess.run(
        ["/bin/sh", "-c", 'nice "$@" &', "sh", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=os.environ | {"PATH": (os.environ.get("PATH") or "/bin") + ":/usr/bin:/bin"},
        start_new_session=True,
        check=True,
    )
