"""Records the outcome of the last dream and sync, so that the user hears of failures in unattended runs.

The start hook reads this, so it imports little, takes no lock and works on a read-only home. Write errors are
ignored: a full disk must not hide the failure that was being recorded.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from .. import clock, layout, local_layout
from ..clock import Time
from ..errors import DreamfoldError, as_failure
from ..files import list_folder, printable, read_existing, write_file
from ..remedies import DREAM, JOB_STATUS, SYNC, Hint, stored_hint
from ..wording import shorten
from . import Home

JOBS = ("dream", "sync")
OVERDUE_DAYS = 3
"""Days without a run before a job is reported. It allows for a machine that is off over a weekend."""
OFFLINE_HOURS = 24
"""How long the daily job may find no network before an agent is asked to tell the user."""

Action = Literal["", "sync", "dream", "setup", "schedule", "run-job", "remote", "doctor", "bring-back"]
"""The action that applies a remedy, for a frontend that offers a button instead of a command.

`schedule` installs the daily job, `run-job` runs it now, and `remote` asks for the remote's address. The
others are the commands of those names. It is empty if a person must follow the remedy by hand.
"""


class Finding(NamedTuple):
    """One result of `doctor`."""

    level: Literal["ok", "warning", "fault"]
    subject: str
    message: str
    remedy: str = ""
    action: Action = ""
    target: str = ""
    """The id of the entry that the action is for."""


class Trouble(NamedTuple):
    message: str
    remedy: str
    action: Action = ""
    target: str = ""


class Outcome(NamedTuple):
    """The latest results of a job. A success clears all the other fields."""

    succeeded: Time = ""
    failed: Time = ""
    failing_since: Time = ""
    error: str = ""
    hint: str = ""
    started: Time = ""
    """The start time of an unattended run that has not finished."""
    process: str = ""
    offline: Time = ""
    """The time of the last failure if it may pass by itself, as a lack of network does; otherwise empty."""

    def is_awaiting_network(self, now: Time) -> bool:
        """Whether the job lacks a network and has been failing for less than `OFFLINE_HOURS`."""
        return bool(self.offline) and self.failing_since > clock.shift(now, hours=-OFFLINE_HOURS)

    def needs_attention(self, now: Time) -> bool:
        """Whether the job is failing. Being offline for less than `OFFLINE_HOURS` does not count."""
        return bool(self.failed) and not self.is_awaiting_network(now)


def last_outcome(home: Home, job: str) -> Outcome:
    try:
        values = json.loads(read_existing(_path(home, job)))
        outcome = Outcome(**{key: str(values[key]) for key in Outcome._fields if key in values})
        for time in filter(None, (outcome.succeeded, outcome.failed, outcome.started)):
            clock.to_datetime(time)
    except (OSError, ValueError, TypeError):
        return Outcome()
    return outcome


def note(home: Home, job: str, outcome: Outcome) -> None:
    from ..secrets import mask

    # Mask secrets: git's messages can quote a remote's URL with its password.
    safe = outcome._replace(error=mask(printable(outcome.error)), hint=mask(printable(outcome.hint)))
    with suppress(OSError):
        write_file(_path(home, job), json.dumps(safe._asdict()).encode(), durable=False)


def note_start(home: Home, job: str) -> None:
    """Record that this process has started a run, so that it is reported if it dies before finishing."""
    note(home, job, last_outcome(home, job)._replace(started=clock.now(), process=str(os.getpid())))


def note_success(home: Home, job: str) -> None:
    note(home, job, Outcome(succeeded=clock.now()))


def note_failure(home: Home, job: str, error: DreamfoldError, *, may_pass: bool = False) -> None:
    last, now = last_outcome(home, job), clock.now()
    failure = Outcome(last.succeeded, now, last.failing_since or now, error.message, error.hint)
    note(home, job, failure._replace(offline=now if may_pass else ""))


@contextmanager
def noting_outcome(home: Home, job: str) -> Iterator[list[DreamfoldError]]:
    """Record the job's outcome, for `status` and the brief.

    Append to the yielded list to record a failure without raising it.
    """
    home.require()
    failures: list[DreamfoldError] = []
    try:
        yield failures
    except (DreamfoldError, OSError) as error:
        note_failure(home, job, as_failure(error))
        raise
    if failures:
        note_failure(home, job, failures[0])
    else:
        note_success(home, job)


def is_overdue(last_run: Time, now: Time) -> bool:
    return last_run < clock.shift(now, days=-OVERDUE_DAYS)


def trouble(home: Home, now: Time) -> list[Trouble]:
    """The problems to show in the brief: at most one each for the dream and for sync."""
    try:
        jobs = watched_jobs(home)
    except DreamfoldError as error:
        return [Trouble(_one_line(f"the settings cannot be read: {error.message}"), error.hint)]
    pressing = (job for job in jobs if not last_outcome(home, job).is_awaiting_network(now))
    return [found for job in pressing if (found := trouble_of(home, job, now))]


def watched_jobs(home: Home) -> tuple[str, ...]:
    return JOBS if home.settings.remote else ("dream",)


def trouble_of(home: Home, job: str, now: Time) -> Trouble | None:
    last, retry = last_outcome(home, job), SYNC if job == "sync" else DREAM
    action: Action = "sync" if job == "sync" else "dream"
    # Process ids are reused, so a run that began over a day ago counts as ended.
    is_running = last.started > clock.shift(now, days=-1) and _is_alive(last.process)
    if last.started and not is_running:
        message = f"the {job} of {clock.to_day(last.started)} was stopped before it finished"
        return Trouble(message, Hint("nothing was lost; run ", retry), action)
    if last.failed:
        message = f"{job} has been failing since {clock.to_day(last.failing_since)}: {last.error}"
        return Trouble(
            _one_line(message),
            stored_hint(_one_line(last.hint)) or Hint("run ", retry, " to try again"),
            action,
        )
    if is_running:
        return None
    if last.succeeded and is_overdue(last.succeeded, now):
        message = f"{job} is overdue: it last ran on {clock.to_day(last.succeeded)}"
    elif not last.succeeded and job == "dream" and _has_overdue_event(home, now):
        message = "dream is overdue: events are waiting and it has never run here"
    else:
        return None
    return Trouble(message, Hint("run ", retry, ", and check the daily job with ", JOB_STATUS), action)


def _has_overdue_event(home: Home, now: Time) -> bool:
    """Whether both the home's settings and one of its events are older than `OVERDUE_DAYS`."""
    with suppress(OSError):
        if not is_overdue(clock.from_epoch((home.local / local_layout.SETTINGS).stat().st_mtime), now):
            return False
        for layer in home.layers():
            folder = home.path(layout.events_folder(layer))
            first = next((name for name in list_folder(folder) if name.endswith(".md")), None)
            if first and is_overdue(clock.from_epoch((folder / first).stat().st_mtime), now):
                return True
    return False


def _is_alive(process: str) -> bool:
    try:
        os.kill(max(int(process), 1), 0)
    except PermissionError:
        return True
    except (OSError, ValueError, OverflowError):
        return False
    return True


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 240)


def _path(home: Home, job: str) -> Path:
    return home.local / local_layout.HEALTH / f"{job}.json"
