"""The daily job on the page: its state, and switching, moving and running it."""

import json
import subprocess
from typing import NamedTuple

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.background import job_command
from ....memory.errors import DreamfoldError
from ....memory.home import Home
from ....memory.remedies import stored_hint
from .. import wording
from ..notices import CHECK, Button, Notice, advised, failure
from ..request import PageRequest
from ..wording import ago, time_of_day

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


def switch_daily_job(request: PageRequest) -> Response:
    if request["at"]:
        return request.redirect(request.back("/"), reschedule(request.home, time_of_day(request["at"])))
    switch = turn_off if request["off"] else turn_on
    return request.redirect(request.back("/"), switch(request.home))


def run_daily_job(request: PageRequest) -> Response:
    request.site.start("Running the daily job", lambda progress: [_run_job(request.home)])
    return request.redirect(request.back("/"))


class DailyJobState(NamedTuple):
    tone: str
    label: str
    detail: str


def daily_job_state(status: schedule.ScheduleStatus) -> DailyJobState:
    if status.state == "off":
        detail = "Dreams and syncs happen only when you start them"
    elif status.state == "missing":
        detail = "Nothing is scheduled, but your agents’ sessions still start dreams and syncs"
    else:
        last = f"last run {ago(status.last_run)}" if status.last_run else "not run yet"
        detail = f"Every day at {status.at}, {last}"
    return DailyJobState(*_STATES[status.state], detail)


def turn_on(home: Home) -> Notice:
    try:
        schedule.turn_on(home, keep_environment=True)
        status = schedule.status(home)
        if status.installed and status.state != "broken":
            undo = Button("Turn the daily job off", "/setup/daily?off=on", posts=True)
            return Notice(f"The daily job is set for {status.at}.", buttons=[undo])
        cause = status.problem or "Scheduling is switched off on this computer"
    except DreamfoldError as error:
        cause = f"This computer could not schedule it. {failure(error).text}"
    return advised("The daily job runs only while agents work.", "warning", [cause])


def turn_off(home: Home) -> Notice:
    schedule.turn_off(home)
    text = "The daily job is off, and your agents’ sessions start no dreams or syncs."
    return Notice(text, buttons=[Button("Turn the daily job on", "/setup/daily", posts=True)])


def reschedule(home: Home, at: str) -> Notice:
    earlier = home.settings.dream_at
    schedule.move(home, at)
    undo = Button(f"Move it back to {earlier}", f"/setup/daily?at={earlier}", posts=True)
    return Notice(f"The daily job’s time is {at}.", buttons=[undo])


def _run_job(home: Home) -> Notice:
    """Run the daily job in a subprocess, since its time limits work only on a main thread."""
    done = subprocess.run(
        [*job_command(home), "--once", "--json"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    try:
        result = json.loads(done.stdout)
        steps = result["steps"]
    except (ValueError, KeyError, TypeError):
        return Notice("The daily job could not be run.", "bad", buttons=[CHECK])
    if result.get("skipped"):
        return advised("The daily job did not run.", "warning", [str(result["skipped"])])
    if failed := [step for step in steps if step["error"]]:
        names = wording.listing(list(dict.fromkeys(step["name"] for step in failed)))
        causes = dict.fromkeys(line for step in failed for line in (step["error"], stored_hint(step["hint"])))
        return advised(f"The daily job failed at {names}.", "bad", causes)
    return Notice("The daily job has run.")
