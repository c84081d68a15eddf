"""Runs APScheduler in the foreground, for containers and machines without a system scheduler.

Each run is a separate process, so the models' memory is freed and a crash cannot stop the scheduler. That
process checks `due` first, so it runs only once when the clocks go back.
"""

import fcntl
import subprocess
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import DreamfoldError
from ...memory.home import Home
from ...memory.processes import is_locked
from ...memory.wording import Progress
from ..background import job_command, schedule_folder
from . import due
from .daily import Stopped, stoppable

_LOCK = "foreground.lock"
_STOP_SECONDS = 8


def run_in_foreground(home: Home, progress: Progress) -> int:
    """Run the job whenever it is due, until SIGTERM or Ctrl-C. Returns the number of runs started."""
    timetable = Timetable(home.require(), progress)
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    with open(schedule_folder(home) / _LOCK, "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with suppress(Stopped, KeyboardInterrupt), stoppable():
            timetable.start()
            # Poll instead of blocking, because a signal may be delivered to another thread.
            while True:
                time.sleep(1)
                timetable.keep_up()
        timetable.stop()
    return timetable.runs


def is_running(home: Home) -> bool:
    return is_locked(schedule_folder(home) / _LOCK)


class Timetable:
    """A daily trigger, plus a one-off trigger for a missed run or a retry."""

    def __init__(self, home: Home, progress: Progress) -> None:
        from apscheduler.executors.pool import ThreadPoolExecutor
        from apscheduler.schedulers.background import BackgroundScheduler

        self.runs = 0
        self.scheduler = BackgroundScheduler(
            timezone=_local_zone(),
            executors={"default": ThreadPoolExecutor(1)},
            # Run missed triggers however late they are, but only once.
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._home, self._progress = home, progress
        self._at, self._clock_offset = home.settings.dream_at, _clock_offset()
        self._job: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._is_stopped = False

    def start(self) -> None:
        self.scheduler.start()
        self._schedule_daily()

    def keep_up(self) -> None:
        """Update APScheduler after the machine has slept, or after the clock or `dream_at` has changed."""
        if abs(_clock_offset() - self._clock_offset) > 1:
            self._clock_offset = _clock_offset()
            self.scheduler.wakeup()
        with suppress(DreamfoldError, OSError):
            if (at := self._home.settings.dream_at) != self._at:
                self._at = at
                self._schedule_daily()

    def stop(self) -> None:
        with self._starting:
            self._is_stopped = True
        if self.scheduler.running:
            self.scheduler.shutdown(wait=False)
        if self._job is not None:
            self._job.terminate()
            try:
                self._job.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._job.kill()

    def _schedule_daily(self) -> None:
        self._progress(f"running the daily job for {self._home.root} at {self._at}; stop with Ctrl-C")
        at = due.time_of_day(self._at)
        self.scheduler.add_job(
            self._run, "cron", hour=at.hour, minute=at.minute, id="daily", replace_existing=True
        )
        self._schedule_extra(due.next_run(self._home, clock.now()))

    def _schedule_extra(self, when: Time) -> None:
        daily, moment = self.scheduler.get_job("daily"), clock.to_datetime(when)
        if daily and moment < daily.next_run_time:
            self.scheduler.add_job(self._run, "date", run_date=moment, id="extra", replace_existing=True)

    def _run(self) -> None:
        try:
            if due.is_due(self._home.require(), clock.now()):
                self._run_process()
            now = clock.now()
            when = due.next_run(self._home, now)
        except (DreamfoldError, OSError) as error:
            self._progress(f"cannot start the daily job: {error}")
            when = now = clock.now()
        # If the job is still due, it crashed or could not start. Wait before retrying.
        self._schedule_extra(when if when > now else clock.shift(now, minutes=due.RETRY_MINUTES))

    def _run_process(self) -> None:
        with self._starting:
            if self._is_stopped:
                return
            self._job = subprocess.Popen(
                [*job_command(self._home), "--once", "--if-due"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                # A new session has no terminal, so nothing can prompt for a password.
                start_new_session=True,
            )
            self.runs += 1
        self._job.wait()


def _clock_offset() -> float:
    """Wall-clock time minus monotonic time. It grows during sleep, when the monotonic clock stops."""
    return time.time() - time.monotonic()


def _local_zone() -> tzinfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError):
        # An unnamed zone (`TZ=CET-1CEST`) gets a fixed offset. `_run` reschedules if it starts early.
        return datetime.now().astimezone().tzinfo or UTC
