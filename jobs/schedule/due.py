"""Decides whether the daily job is due, from its last run and the local clock.

Schedulers start the job often, and it exits unless it is due. So it runs only once after several missed
nights, and only once in the hour that repeats when the clocks go back.
"""

import json
from datetime import datetime, time, timedelta
from typing import NamedTuple

from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import InputError
from ...memory.files import read_existing, write_file
from ...memory.home import Home
from ..background import schedule_folder

# Less than an hour, so that the retry is always due when an hourly scheduler next starts the job.
RETRY_MINUTES = 50
OFFLINE_RETRY_MINUTES = 2


class LastRun(NamedTuple):
    """The last daily run that finished. A killed run is not recorded, so the job stays due.

    It keeps its own copy of the error, because a manual dream or sync overwrites the one in `health`. So a
    step that fails only under the scheduler (say, without an ssh key) is still reported.
    """

    started: Time
    failed_steps: list[str]
    error: str = ""
    """Why a step failed."""
    hint: str = ""
    was_offline: bool = False
    """Every failure was caused by a lack of network."""


def last_run(home: Home) -> LastRun | None:
    try:
        values = json.loads(read_existing(schedule_folder(home) / "last-run.json"))
        return LastRun(
            clock.shift(values["started"]),
            [str(name) for name in values["failed_steps"]],
            str(values.get("error", "")),
            str(values.get("hint", "")),
            bool(values.get("was_offline")),
        )
    except (OSError, ValueError, TypeError, KeyError):
        return None


def note_run(home: Home, run: LastRun) -> None:
    write_file(schedule_folder(home) / "last-run.json", json.dumps(run._asdict()).encode())


def next_run(home: Home, now: Time) -> Time:
    """When the job is next due; `now` if it already is."""
    last = last_run(home)
    if last is None or last.started > now:
        return now
    due = _next_occurrence(home.settings.dream_at, last.started)
    if last.failed_steps:
        minutes = OFFLINE_RETRY_MINUTES if last.was_offline else RETRY_MINUTES
        due = min(due, clock.shift(last.started, minutes=minutes))
    return max(due, now)


def is_due(home: Home, now: Time) -> bool:
    return next_run(home, now) == now


def time_of_day(dream_at: str) -> time:
    hour, _, minute = dream_at.partition(":")
    try:
        return time(int(hour), int(minute))
    except (ValueError, OverflowError):
        raise InputError(f'"{dream_at}" is not a time of day', "write it as 03:00 or 22:30") from None


def _next_occurrence(dream_at: str, after: Time) -> Time:
    day = clock.to_datetime(after).astimezone().date()
    today, tomorrow = (
        clock.from_epoch(datetime.combine(day + timedelta(days), time_of_day(dream_at)).timestamp())
        for days in (0, 1)
    )
    return today if today > after else tomorrow
