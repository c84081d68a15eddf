"""The daily job: how it stands in the page's words, and the buttons that turn it on, off or run it."""

import json
import subprocess
from typing import NamedTuple

from ...jobs import schedule
from ...jobs.schedule.background import job_command
from ...memory.errors import DreamfoldError
from ...memory.home import Home
from . import times, wording
from .notices import Notice, advised

# State: (tone, label).
_STATES = {
    "on": ("good", "On"),
    "off": ("idle", "Off"),
    "missing": ("idle", "Not scheduled"),
    "broken": ("bad", "Not running"),
    "overdue": ("bad", "Overdue"),
    "failed": ("bad", "Failed"),
    "offline": ("warning", "Offline"),
}


class Standing(NamedTuple):
    tone: str
    label: str
    detail: str


def standing(status: schedule.ScheduleStatus) -> Standing:
    if status.state == "off":
        detail = "Dreams and syncs happen only when you start them"
    elif status.state == "missing":
        detail = "It runs only while agents work"
    else:
        last = f"last run {times.ago(status.last_run)}" if status.last_run else "not run yet"
        detail = f"Every day at {status.at}, {last}"
    return Standing(*_STATES[status.state], detail)


def turned_on(home: Home) -> Notice:
    try:
        schedule.turn_on(home)
    except DreamfoldError as error:
        return advised("The daily job runs only while agents work.", "warning", [error.message, error.hint])
    status = schedule.status(home)
    if status.installed and status.state != "broken":
        return Notice(f"The daily job is set for {status.at}.")
    cause = status.problem or "DREAMFOLD_SCHEDULER is off where this page was started"
    return advised("The daily job runs only while agents work.", "warning", [cause])


def turned_off(home: Home) -> Notice:
    schedule.turn_off(home)
    return Notice("The daily job is off.")


def moved(home: Home, at: str) -> Notice:
    schedule.move(home, at)
    return Notice(f"The daily job’s time is {at}.")


def ran(home: Home) -> Notice:
    """It runs as a process of its own, as a scheduler starts it: its time limits need a main thread."""
    done = subprocess.run(
        [*job_command(home), "--once", "--json"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    try:
        result = json.loads(done.stdout)
        steps = result["steps"]
    except (ValueError, KeyError, TypeError):
        return advised("The daily job could not be run.", "bad", done.stderr.splitlines()[-2:])
    if result.get("skipped"):
        return advised("The daily job did not run.", "warning", [str(result["skipped"])])
    if failed := [step for step in steps if step["error"]]:
        names = wording.listing(list(dict.fromkeys(step["name"] for step in failed)))
        causes = dict.fromkeys(line for step in failed for line in (step["error"], step["hint"]))
        return advised(f"The daily job failed at {names}.", "bad", causes)
    return Notice("The daily job has run.")
