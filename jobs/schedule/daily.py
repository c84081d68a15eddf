"""The daily job: sync, dream, sync. One runs at a time, each step in bounded time, and none prompts.

A step that fails does not stop the next, and is remembered for `status`, `doctor` and the brief.
"""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...memory import clock
from ...memory.errors import DreamfoldError
from ...memory.home import Home, health
from ...memory.secrets import mask
from .background import mark_start, schedule_folder
from .due import LastRun, is_due, note_run
from .limits import Stopped, TimedOut, stoppable, time_limit
from .log import Progress, log_file, open_log

DREAM_SECONDS = 2 * 3600
SYNC_SECONDS = 20 * 60

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}


class Step(NamedTuple):
    name: str
    run: Callable[[Home, Progress], None]
    seconds: float = 10 * 60


class StepResult(NamedTuple):
    name: str
    error: str = ""
    hint: str = ""


class JobResult(NamedTuple):
    steps: list[StepResult]
    skipped: str = ""
    """Why nothing ran."""

    @property
    def failures(self) -> list[StepResult]:
        """The steps whose last try failed: a sync that works makes up for the one before it."""
        return [step for step in {step.name: step for step in self.steps}.values() if step.error]


def daily_steps(home: Home) -> list[Step]:
    dream = Step("dream", _dream, DREAM_SECONDS)
    sync = Step("sync", _sync, max(SYNC_SECONDS, 10 * home.settings.sync_timeout))
    return [sync, dream, sync] if home.settings.remote else [dream]


def run_job(home: Home, steps: Sequence[Step], progress: Progress, *, if_due: bool = False) -> JobResult:
    """Run the steps in order, unless another run is under way or, with `if_due`, today's is done."""
    with _job_lock(home.require()) as is_ours:
        if not is_ours:
            return JobResult([], "the daily job is already running")
        started = clock.now()
        if if_due and not is_due(home, started):
            return JobResult([], "the daily job is not due")
        mark_start(home)
        os.environ.update(_NO_PROMPTS)
        with open_log(home, progress) as log:
            try:
                with stoppable():
                    result = JobResult([_run_step(home, step, log) for step in steps])
            except Stopped:
                log("stopped by a signal")
                raise DreamfoldError(
                    "the daily job was stopped", "nothing was lost; the next run finishes its work"
                ) from None
        note_run(home, LastRun(started, [step.name for step in result.failures]))
        return result


def _run_step(home: Home, step: Step, log: Progress) -> StepResult:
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
    if is_watched:
        health.note_failure(home, step.name, error)
    log(f"{step.name}: failed: {error.message}")
    return StepResult(step.name, mask(error.message), mask(error.hint))


def _attempt(home: Home, step: Step, progress: Progress) -> DreamfoldError | None:
    see_log = f"nothing was lost; see {log_file(home)}"
    try:
        with time_limit(step.seconds):
            step.run(home, progress)
    except TimedOut:
        return DreamfoldError(f"it timed out after {step.seconds / 60:g} minutes", see_log)
    except DreamfoldError as error:
        return error
    except OSError as error:
        return DreamfoldError(str(error), "nothing was lost; check the disk's free space and permissions")
    except Exception as error:
        import traceback

        progress("".join(traceback.format_tb(error.__traceback__)).rstrip())
        return DreamfoldError(f"unexpected {type(error).__name__}: {error}", f"this is a bug; {see_log}")
    return None


def _dream(home: Home, progress: Progress) -> None:
    from ..dream import dream

    dream(home, progress=progress)


def _sync(home: Home, progress: Progress) -> None:
    from ..sync import held_error, sync

    if (synced := sync(home, progress=progress)).held:
        raise held_error(synced)


@contextmanager
def _job_lock(home: Home) -> Iterator[bool]:
    """Whether this process got the lock. The system frees it when a process dies, so none is ever stale."""
    schedule_folder(home).mkdir(parents=True, exist_ok=True)
    with open(schedule_folder(home) / "job.lock", "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours
