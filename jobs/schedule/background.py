"""Lets a hook start the daily job without waiting for it, so that memory is fresh within the hour."""

import os
import sys
import time
from pathlib import Path

from ...memory import local_layout
from ...memory.home import Home

INTERVAL = 3600


def start_in_background(home: Home) -> bool:
    """Start the job, detached and at low priority, unless one started in the last hour. Never raises."""
    try:
        if _started_lately(home) or not home.local.is_dir() or not home.settings.background:
            return False
        # In a read-only home this fails, as the job would.
        mark_start(home)
        _detach([*job_command(home), "--once", "--hourly"])
    except Exception:
        return False
    return True


def job_command(home: Home) -> list[str]:
    """`schedule run` for this home and this installation, whatever PATH and the working folder are."""
    script = Path(sys.executable).with_name("dreamfold")
    # Without -P, a folder named `dreamfold` in the working folder would be taken for the package.
    module = [sys.executable, "-P", "-m", "dreamfold.frontends.cli"]
    return [*([str(script)] if script.is_file() else module), "--home", str(home.root), "schedule", "run"]


def schedule_folder(home: Home) -> Path:
    return home.local / local_layout.SCHEDULE


def mark_start(home: Home) -> None:
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    (schedule_folder(home) / "started").touch()


def allow_start_in(home: Home, seconds: float) -> None:
    """Let a hook start the job again that soon, by making the last start look older."""
    started = time.time() - INTERVAL + seconds
    os.utime(schedule_folder(home) / "started", (started, started))


def _started_lately(home: Home) -> bool:
    try:
        # A mark far in the future is a clock that was set back, and must not stop the job for good.
        return abs(time.time() - (schedule_folder(home) / "started").stat().st_mtime) < INTERVAL
    except FileNotFoundError:
        return False


def _detach(command: list[str]) -> None:
    import subprocess

    # The shell exits at once, so the job has no parent to wait for it, and holds none of a runtime's pipes.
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
