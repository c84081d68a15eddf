"""Lets a hook start the daily job in the background, at most once an hour."""

import os
import sys
import time
from pathlib import Path

from ..memory import local_layout
from ..memory.home import Home

INTERVAL = 3600


def start_in_background(home: Home) -> bool:
    """Start the job, detached and at low priority, unless one started in the last hour. Never raises."""
    try:
        if _started_lately(home) or not home.local.is_dir() or not home.settings.background:
            return False
        # In a read-only home this raises, so a job that could only fail is not started.
        mark_start(home)
        _detach([*job_command(home), "--once", "--hourly"])
    except Exception:
        return False
    return True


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


def _started_lately(home: Home) -> bool:
    try:
        # `abs` ignores a start time far in the future, left when the clock was set back.
        return abs(time.time() - (schedule_folder(home) / "started").stat().st_mtime) < INTERVAL
    except FileNotFoundError:
        return False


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
