"""The daily job (sync, dream, check, sync): installs it in a scheduler, removes it, and reports its status.

Installing and removing are idempotent.
"""

import json
import os
from contextlib import suppress
from typing import Literal, NamedTuple

from ...memory import clock, local_layout
from ...memory.clock import Time
from ...memory.errors import DreamfoldError, InputError
from ...memory.files import read_existing, write_file
from ...memory.home import Home, health
from ...memory.home.health import Trouble
from ...memory.remedies import INSTALL_JOB, RUN_JOB, Hint, stored_hint
from ..background import schedule_folder
from . import due, foreground
from .daily import log_file
from .schedulers import Cron, Launchd, Systemd
from .unit import Scheduler, Unit, search_path_in, unit_command, unit_for, unit_name

# In order of preference. On a Mac where nobody is logged in, only cron survives a restart.
_SCHEDULERS: tuple[Scheduler, ...] = (Launchd("gui"), Systemd(), Cron(), Launchd("user"))
SCHEDULERS = tuple(dict.fromkeys(scheduler.name for scheduler in _SCHEDULERS))
_INSTALLED_MARK = "installed"
_ENVIRONMENT = "environment.json"

State = Literal["on", "off", "missing", "broken", "overdue", "failed", "offline"]
"""`off`: the user turned it off. `missing`: not installed, though not turned off. `broken`: installed, but
will not start. `offline`: has had no network, for less than a day.
"""

_INSTALL = Hint("run ", INSTALL_JOB)
_RUN = Hint("run ", RUN_JOB)
_LOCAL_NETWORK = (
    "from macOS 15 a launchd job may be denied the local network: allow it in System Settings > Privacy & "
    "Security > Local Network, or try `dreamfold schedule install --scheduler cron`"
)


class ScheduleStatus(NamedTuple):
    installed: bool
    scheduler: str | None
    """launchd, systemd, cron, or foreground while `schedule run` is running."""
    place: str | None
    at: str
    last_run: Time | None
    failed_steps: list[str]
    next_run: Time | None
    problem: str | None
    """Why the job is not doing its work."""
    log: str
    state: State
    remedy: str
    action: health.Action

    def describe(self) -> str:
        if self.state == "off":
            return "off; `dreamfold schedule on` turns it on"
        if self.scheduler is None:
            return f"not installed; {_INSTALL}"
        return f"daily at {self.at} ({self.scheduler})" + ("" if self.state == "on" else f", {self.state}")

    def as_json(self) -> dict[str, object]:
        times = {"last_run": self.last_run, "next_run": self.next_run}
        return self._asdict() | {name: time and clock.to_second(time) for name, time in times.items()}


def status(home: Home) -> ScheduleStatus:
    installed, last, now = next(iter(_schedulers_with_job(home)), None), due.last_run(home), clock.now()
    scheduler = installed.name if installed else "foreground" if foreground.is_running(home) else None
    state, trouble = _state(home, installed, scheduler, last, now)
    return ScheduleStatus(
        installed=installed is not None,
        scheduler=scheduler,
        place=installed.place(unit_name(home)) if installed else None,
        at=f"{due.time_of_day(home.settings.dream_at):%H:%M}",
        last_run=last.started if last else None,
        failed_steps=last.failed_steps if last else [],
        next_run=due.next_run(home, now) if scheduler else None,
        problem=trouble.message or None,
        log=str(log_file(home)),
        state=state,
        remedy=trouble.remedy,
        action=trouble.action,
    )


def install(
    home: Home, *, dry_run: bool = False, scheduler: str = "", at: str = "", keep_environment: bool = False
) -> list[str]:
    """Install the job in `scheduler`, or else in the first that accepts it. Returns the changes."""
    wanted = scheduler or _setting()
    if wanted == "off":
        return []
    installed_in = _schedulers_with_job(home)
    unit = unit_for(home, at, _earlier_environment(home, installed_in) if keep_environment else {})
    chosen, changes = _install_in_first(_candidates(wanted, installed_in), unit, installed_in, dry_run)
    if at and not dry_run:
        home.configure(dream_at=f"{unit.at:%H:%M}")
    if not dry_run and unit.environment != _earlier_environment(home, []):
        write_file(schedule_folder(home) / _ENVIRONMENT, json.dumps(unit.environment).encode())
    if not installed_in and not dry_run:
        (schedule_folder(home) / _INSTALLED_MARK).touch()
    return changes + _remove_from(
        [other for other in installed_in if other is not chosen], unit.name, dry_run
    )


def remove(home: Home, *, dry_run: bool = False) -> list[str]:
    """Remove the job from every scheduler, even if the home is gone. Returns the changes."""
    return _remove_from(_schedulers_with_job(home), unit_name(home), dry_run)


def move(home: Home, at: str) -> list[str]:
    """Set the job's time of day to `at`, in the settings and in any scheduler that has the job."""
    if _schedulers_with_job(home):
        # The web page may have less on its PATH than the terminal that installed the job.
        return install(home, at=at, keep_environment=True)
    is_new = at != home.settings.dream_at
    home.configure(dream_at=at)
    return [f"Move the daily job to {at}"] if is_new else []


def turn_off(home: Home) -> list[str]:
    """Stop both the scheduler and the hooks from starting the job."""
    return remove(home) + _let_hooks_start(home, False)


def turn_on(home: Home, *, keep_environment: bool = False) -> list[str]:
    # Enable the hooks first: they work even if installing in a scheduler then fails.
    return _let_hooks_start(home, True) + install(home, keep_environment=keep_environment)


def _schedulers_with_job(home: Home) -> list[Scheduler]:
    if _setting() == "off":
        return []
    return [scheduler for scheduler in _SCHEDULERS if scheduler.read(unit_name(home))]


def _earlier_environment(home: Home, installed_in: list[Scheduler]) -> dict[str, str]:
    """The variables that the last install saved. Earlier releases saved none, so read their unit's PATH."""
    try:
        return dict(json.loads(read_existing(schedule_folder(home) / _ENVIRONMENT)))
    except (OSError, ValueError, TypeError):
        return {"PATH": search_path_in("".join(one.read(unit_name(home)) or "" for one in installed_in))}


def _let_hooks_start(home: Home, allowed: bool) -> list[str]:
    if home.settings.background == allowed:
        return []
    home.configure(background=allowed)
    return ["Let hooks start the daily job" if allowed else "Stop hooks from starting the daily job"]


def _setting() -> str:
    wanted = os.environ.get("DREAMFOLD_SCHEDULER", "").lower()
    if wanted not in ("", "off", *SCHEDULERS):
        raise InputError(f'DREAMFOLD_SCHEDULER must be {", ".join(SCHEDULERS)} or off, not "{wanted}"')
    return wanted


def _candidates(wanted: str, installed_in: list[Scheduler]) -> list[Scheduler]:
    """The schedulers to try, starting with those in which the job is already installed."""
    ordered = dict.fromkeys([*installed_in, *_SCHEDULERS])
    available = [one for one in ordered if wanted in ("", one.name) and one.is_available()]
    if not available:
        raise DreamfoldError(
            f"{wanted} is not available here" if wanted else "found no launchd, systemd user session or cron",
            "keep `dreamfold schedule run` running instead; hooks also start the job while agents work",
        )
    return available


def _install_in_first(
    candidates: list[Scheduler], unit: Unit, installed_in: list[Scheduler], dry_run: bool
) -> tuple[Scheduler, list[str]]:
    """Install in the first scheduler that accepts the unit, and return it with the changes made.

    If all of them fail, raise the first error.
    """
    errors = []
    for scheduler in candidates:
        if scheduler.read(unit.name) == scheduler.render(unit) and scheduler.is_active(unit.name):
            return scheduler, []
        try:
            if not dry_run:
                scheduler.install(unit)
        except DreamfoldError as error:
            errors.append(error)
            if scheduler not in installed_in and scheduler.read(unit.name):
                with suppress(DreamfoldError):
                    scheduler.remove(unit.name)
            continue
        verb = "Update" if scheduler in installed_in else "Install"
        place = scheduler.place(unit.name)
        return scheduler, [f"{verb} the daily job at {unit.at:%H:%M} with {scheduler.name}: {place}"]
    raise errors[0]


def _remove_from(installed_in: list[Scheduler], name: str, dry_run: bool) -> list[str]:
    # Check again: launchd's two domains share a plist, so installing in one removes the job from the other.
    remaining = [scheduler for scheduler in installed_in if scheduler.read(name)]
    if not dry_run:
        for scheduler in remaining:
            scheduler.remove(name)
    return [f"Remove the daily job from {one.name}: {one.place(name)}" for one in remaining]


def _state(
    home: Home, installed: Scheduler | None, scheduler: str | None, last: due.LastRun | None, now: Time
) -> tuple[State, Trouble]:
    if scheduler is None:
        if home.settings.background:
            return "missing", Trouble("", _INSTALL, "schedule")
        return "off", Trouble("", "")
    if installed and (fault := _unit_fault(home, installed)):
        return "broken", Trouble(fault, _INSTALL, "schedule")
    since = last.started if last else _installed_at(home, now) if installed else now
    if health.is_overdue(since, now):
        message = f"the daily job has not run since {'' if last else 'it was installed on '}{since[:10]}"
        return "overdue", Trouble(
            message, Hint(_RUN, "; if the machine was on, ", _INSTALL, " too"), "run-job"
        )
    if last is None or not last.failed_steps:
        return "on", Trouble("", "")
    message = f"the daily job of {clock.to_day(last.started)} failed at {' and '.join(last.failed_steps)}"
    failure = Trouble(
        f"{message}: {last.error}" if last.error else message, stored_hint(last.hint) or _RUN, "run-job"
    )
    if not last.was_offline:
        return "failed", failure
    state: State = "failed" if health.last_outcome(home, "sync").needs_attention(now) else "offline"
    return state, failure._replace(remedy=_offline_remedy(home, scheduler))


def _unit_fault(home: Home, scheduler: Scheduler) -> str:
    if not scheduler.is_active(unit_name(home)):
        cause = "" if scheduler.is_available() else ", because there is no login session"
        return f"the daily job is installed, but {scheduler.name} is not running it{cause}"
    if scheduler.quote_command(unit_command(home)) not in (scheduler.read(unit_name(home)) or ""):
        return "the daily job runs another copy of dreamfold, which may have been moved or removed"
    return ""


def _installed_at(home: Home, now: Time) -> Time:
    # The first release wrote no mark file. Fall back on the settings, saved just before it installed.
    for path in (schedule_folder(home) / _INSTALLED_MARK, home.local / local_layout.SETTINGS):
        with suppress(OSError):
            return clock.from_epoch(path.stat().st_mtime)
    return now


def _offline_remedy(home: Home, scheduler: str) -> str:
    from ..sync.remote import is_on_local_network

    if scheduler == "launchd" and is_on_local_network(home.settings.remote):
        return _LOCAL_NETWORK
    return "it tries again by itself; if you are online, check the remote's address"
