"""The daily job: sync, dream, check, sync.

Only one job runs at a time, each step has a time limit, and no step prompts. A failed step does not stop the
next one. The failure is recorded for `status`, `doctor` and the brief.
"""

import faulthandler
import fcntl
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import NamedTuple, NoReturn

from ...memory import clock, local_layout
from ...memory.clock import Time
from ...memory.errors import DreamfoldError, as_failure
from ...memory.home import Home, health
from ...memory.ledger.records import BY_HOOK
from ...memory.secrets import mask
from ...memory.wording import Progress
from ..background import allow_start_in, mark_start, schedule_folder
from .due import OFFLINE_RETRY_MINUTES, LastRun, is_due, note_run
from .schedulers import trim_error_log
from .unit import unit_name

MOST_BYTES = 500_000
OLD_FILES = 3

DREAM_SECONDS = 2 * 3600
CHECK_SECONDS = 3600
SYNC_SECONDS = 20 * 60
NETWORK_PAUSES = (2, 4, 8, 16)
"""Seconds between retries. A scheduler runs a missed job on waking, often before the Wi-Fi is back."""

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}

_GRACE_SECONDS = 60


class JobStep(NamedTuple):
    name: str
    run: Callable[[Home, Progress], None]
    seconds: float = 10 * 60
    may_fail_once: bool = False
    """A first failure of git raises no alarm."""


class StepResult(NamedTuple):
    name: str
    error: str = ""
    hint: str = ""
    is_offline: bool = False


class JobResult(NamedTuple):
    steps: list[StepResult]
    skipped: str = ""
    """Why nothing ran."""

    @property
    def failures(self) -> list[StepResult]:
        """The steps whose last attempt failed. A successful second sync cancels a failed first one."""
        return [step for step in {step.name: step for step in self.steps}.values() if step.error]


class TimedOut(BaseException):
    """The step exceeded its time limit. It is not an `Exception`, so that a step cannot swallow it."""


class Stopped(BaseException):
    """The process got SIGTERM. It is not an `Exception`, so that a step cannot swallow it."""


def daily_steps(home: Home, *, hourly: bool = False) -> list[JobStep]:
    """The steps to run for this home.

    An `hourly` run follows a quick run, so it needs no first sync. To save tokens, it skips the language
    model if that was called in the last day.
    """
    from ..worksheet.backlog import read_usage

    now = clock.now()
    use_judge = not hourly or read_usage(home, now).called < clock.shift(now, days=-1)
    trigger = BY_HOOK if hourly else ""
    dream = JobStep("dream", partial(_dream, use_judge=use_judge, trigger=trigger), DREAM_SECONDS)
    seconds = max(SYNC_SECONDS, 10 * home.settings.sync_timeout)
    sync = JobStep("sync", partial(_sync, trigger=trigger), seconds, may_fail_once=hourly)
    check = JobStep("check", _check, CHECK_SECONDS)
    # The judge answers suspicions during the dream, so check before it too.
    reads_code = use_judge and home.settings.judge and home.settings.judge_reads == "code"
    steps = [check, dream, check] if reads_code else [dream, check]
    if home.settings.remote:
        steps = [*steps, sync] if hourly else [sync, *steps, sync]
    return [*steps, JobStep("search", _prepare_search, DREAM_SECONDS)] if home.settings.use_models else steps


def run_job(home: Home, steps: Sequence[JobStep], progress: Progress, *, if_due: bool = False) -> JobResult:
    """Run `steps` in order. Does nothing if the job is running, or if `if_due` is set and it is not due."""
    with exclusively(home.require(), "job.lock") as is_acquired:
        if not is_acquired:
            return JobResult([], "the daily job is already running")
        started = clock.now()
        if if_due and not is_due(home, started):
            return JobResult([], "the daily job is not due")
        mark_start(home)
        trim_error_log(unit_name(home))
        # Wait for the network only in scheduled runs, not when a person runs the job by hand.
        result = run_steps(home, steps, progress, waits_for_network=if_due)
        _note_result(home, started, result.failures)
        return result


def run_steps(
    home: Home, steps: Sequence[JobStep], progress: Progress, *, waits_for_network: bool
) -> JobResult:
    os.environ.update(_NO_PROMPTS)
    pauses = iter(NETWORK_PAUSES if waits_for_network else ())
    with _open_log(home, progress) as log:
        try:
            with stoppable():
                return JobResult([_run_with_retries(home, step, log, pauses) for step in steps])
        except Stopped:
            log("stopped by a signal")
            raise DreamfoldError(
                "the daily job was stopped", "nothing was lost; the next run finishes its work"
            ) from None


def log_file(home: Home) -> Path:
    return home.local / local_layout.LOGS / "daily.log"


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Stopped` inside the block on SIGTERM, so that it can clean up. Main thread only."""
    with _raise_on_signal(signal.SIGTERM, Stopped):
        yield


@contextmanager
def _open_log(home: Home, progress: Progress) -> Iterator[Progress]:
    """Yield a function that writes a masked line to the rotating log and to `progress`.

    Write errors never fail the job.
    """
    with suppress(OSError):
        log_file(home).parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(
        log_file(home), "a", MOST_BYTES, OLD_FILES, "utf-8", delay=True, errors="replace"
    )

    def write(message: str) -> None:
        safe = mask(message)
        handler.handle(logging.makeLogRecord({"msg": f"{clock.to_second(clock.now())} {safe}"}))
        with suppress(OSError):
            progress(safe)

    try:
        yield write
    finally:
        with suppress(OSError):
            handler.close()


def _note_result(home: Home, started: Time, failures: list[StepResult]) -> None:
    """Record the run. If several steps failed, prefer an error other than a lack of network."""
    if not failures:
        note_run(home, LastRun(started, []))
        return
    worst = min(failures, key=lambda step: step.is_offline)
    names = [step.name for step in failures]
    note_run(home, LastRun(started, names, worst.error, worst.hint, was_offline=worst.is_offline))
    if worst.is_offline:
        allow_start_in(home, OFFLINE_RETRY_MINUTES * 60)


def _run_with_retries(home: Home, step: JobStep, log: Progress, pauses: Iterator[float]) -> StepResult:
    """Run a step. While it fails for lack of network, retry after each remaining pause."""
    while (result := _run_step(home, step, log)).is_offline and (pause := next(pauses, None)) is not None:
        log(f"{step.name}: waiting {pause:g} seconds for the network")
        time.sleep(pause)
    return result


def _run_step(home: Home, step: JobStep, log: Progress) -> StepResult:
    is_watched = step.name in health.JOBS
    if is_watched:
        health.note_start(home, step.name)
    log(f"{step.name}: started")
    error = _attempt(home, step, lambda message: log(f"{step.name}: {message}"))
    if error is None:
        if is_watched:
            health.note_success(home, step.name)
        log(f"{step.name}: done")
        return StepResult(step.name)
    from ..sync.remote import GitError, OfflineError

    is_offline = isinstance(error, OfflineError)
    if is_watched:
        is_first = isinstance(error, GitError) and not health.last_outcome(home, step.name).failed
        health.note_failure(home, step.name, error, may_pass=is_offline or (is_first and step.may_fail_once))
    log(f"{step.name}: failed: {error.message}")
    return StepResult(step.name, mask(error.message), mask(error.hint), is_offline)


def _attempt(home: Home, step: JobStep, progress: Progress) -> DreamfoldError | None:
    see_log = f"nothing was lost; see {log_file(home)}"
    try:
        with _time_limit(step.seconds):
            step.run(home, progress)
    except TimedOut:
        return DreamfoldError(f"it timed out after {step.seconds / 60:g} minutes", see_log)
    except (DreamfoldError, OSError) as error:
        return as_failure(error)
    except Exception as error:
        import traceback

        progress("".join(traceback.format_tb(error.__traceback__)).rstrip())
        return DreamfoldError(as_failure(error).message, f"this is a bug; {see_log}")
    return None


def _dream(home: Home, progress: Progress, *, use_judge: bool, trigger: str) -> None:
    from ..dream import dream

    dreamed = dream(home, use_judge=use_judge, trigger=trigger, progress=progress, note_outcome=False)
    for warning in dreamed.warnings:
        progress(warning)


def _check(home: Home, progress: Progress) -> None:
    from ..check import check_known

    for project, results in check_known(home).items():
        stale = sum(result.state == "stale" for result in results)
        progress(f"{project}: {stale} of {len(results)} stale")


def _prepare_search(home: Home, progress: Progress) -> None:
    """Compute the embeddings of entries that arrived by sync, because a hook has no time to."""
    from ...memory.recall.search import prepare

    prepare(home)


def _sync(home: Home, progress: Progress, *, trigger: str) -> None:
    from ..sync import held_error, sync

    if (synced := sync(home, trigger=trigger, progress=progress, note_outcome=False)).held:
        raise held_error(synced)


@contextmanager
def exclusively(home: Home, lock: str) -> Iterator[bool]:
    """Yield whether the lock was acquired. It is never stale: the system frees it if a process dies."""
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    with open(schedule_folder(home) / lock, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_acquired = True
        except BlockingIOError:
            is_acquired = False
        yield is_acquired


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimedOut` inside the block when the time is up. Main thread only."""
    with _raise_on_signal(signal.SIGALRM, TimedOut):
        signal.setitimer(signal.ITIMER_REAL, seconds)
        # Hung native code never handles the signal and would keep the locks, so exit after a grace period.
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=sys.__stderr__ or 2)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            faulthandler.cancel_dump_traceback_later()


@contextmanager
def _raise_on_signal(number: signal.Signals, error: type[BaseException]) -> Iterator[None]:
    def interrupt(*_: object) -> NoReturn:
        raise error

    previous = signal.signal(number, interrupt)
    try:
        yield
    finally:
        signal.signal(number, previous)
