"""A scheduler in the foreground, for containers and machines that have no other.

It checks often whether the job is due, since a long wait would not count the time spent asleep. Each
run is a process of its own, which gives back the models' memory and cannot take the scheduler down.
"""

import fcntl
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime

from ...memory import clock
from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.processes import is_held
from .background import job_command, schedule_folder
from .due import RETRY_MINUTES, is_due
from .limits import Stopped, stoppable
from .log import Progress

CHECK_SECONDS = 20
_LOCK = "foreground.lock"
_STOP_SECONDS = 8


def run_in_foreground(home: Home, progress: Progress) -> int:
    """Run the job whenever it is due, until SIGTERM or Ctrl-C. Returns the number of runs started."""
    from apscheduler.schedulers.background import BackgroundScheduler

    dream_at = home.require().settings.dream_at
    watch = _Watch(home, progress)
    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.add_job(
        watch.check,
        "interval",
        seconds=CHECK_SECONDS,
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,
        coalesce=True,
    )
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    with open(schedule_folder(home) / _LOCK, "ab") as presence:
        fcntl.flock(presence, fcntl.LOCK_SH)
        with suppress(Stopped, KeyboardInterrupt), stoppable():
            progress(f"running the daily job for {home.root} at {dream_at}; stop with Ctrl-C")
            scheduler.start()
            # The signal may reach another thread, which would leave an endless wait unbroken.
            while True:
                time.sleep(1)
        if scheduler.running:
            scheduler.shutdown()
        watch.stop()
    return watch.runs


def is_running(home: Home) -> bool:
    return is_held(schedule_folder(home) / _LOCK)


class _Watch:
    def __init__(self, home: Home, progress: Progress) -> None:
        self.runs = 0
        self._home, self._progress = home, progress
        self._job: subprocess.Popen[bytes] | None = None
        self._started = 0.0
        self._complaint = ""

    def check(self) -> None:
        if self._is_waiting():
            return
        try:
            if is_due(self._home.require(), clock.now()):
                self._start()
        except (DreamfoldError, OSError) as error:
            if str(error) != self._complaint:
                self._progress(f"cannot start the daily job: {error}")
            self._complaint = str(error)

    def stop(self) -> None:
        if self._job is None:
            return
        self._job.terminate()
        try:
            self._job.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._job.kill()
            self._job.wait()

    def _is_waiting(self) -> bool:
        """For a run to end or, after a crash, which leaves the job due, for the time to try again."""
        if self._job is None or self._job.poll() == 0:
            return False
        return self._job.returncode is None or time.monotonic() - self._started < RETRY_MINUTES * 60

    def _start(self) -> None:
        self._job = subprocess.Popen(
            [*job_command(self._home), "--once", "--if-due"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            # With no terminal, nothing can ask for a password on it.
            start_new_session=True,
        )
        self._started, self._complaint = time.monotonic(), ""
        self.runs += 1
