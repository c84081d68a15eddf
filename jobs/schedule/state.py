"""How a home's daily job stands: who has it, how it last went, and what is wrong."""

from contextlib import suppress
from typing import Literal, NamedTuple

from ...memory import clock, local_layout
from ...memory.clock import Time
from ...memory.home import Home, health
from ...memory.home.health import Trouble
from . import due, foreground
from .background import schedule_folder
from .daily import log_file
from .installation import INSTALLED_MARK, holders
from .unit import Scheduler, unit_command, unit_name

State = Literal["on", "off", "missing", "broken", "overdue", "failed", "offline"]
"""`off` was asked for, and `missing` was not. `broken` is installed but will not start. `offline` is waiting
for a network, for under a day."""

_INSTALL = "run `dreamfold schedule install`"
_RUN = "run `dreamfold schedule run --once`"
_LOCAL_NETWORK = (
    "from macOS 15 a launchd job may be denied the local network: allow it in System Settings > Privacy & "
    "Security > Local Network, or try `dreamfold schedule install --scheduler cron`"
)


class ScheduleStatus(NamedTuple):
    installed: bool
    scheduler: str | None
    """launchd, systemd, cron, or foreground while `schedule run` stands in for them."""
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
    holder, last, now = next(iter(holders(home)), None), due.last_run(home), clock.now()
    scheduler = holder.name if holder else "foreground" if foreground.is_running(home) else None
    state, trouble = _state(home, holder, scheduler, last, now)
    return ScheduleStatus(
        installed=holder is not None,
        scheduler=scheduler,
        place=holder.place(unit_name(home)) if holder else None,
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


def _state(
    home: Home, holder: Scheduler | None, scheduler: str | None, last: due.LastRun | None, now: Time
) -> tuple[State, Trouble]:
    if scheduler is None:
        if home.settings.background:
            return "missing", Trouble("", _INSTALL, "schedule")
        return "off", Trouble("", "")
    if holder and (fault := _unit_fault(home, holder)):
        return "broken", Trouble(fault, _INSTALL, "schedule")
    since = last.started if last else _installed_at(home, now) if holder else now
    if health.is_overdue(since, now):
        message = f"the daily job has not run since {'' if last else 'it was installed on '}{since[:10]}"
        return "overdue", Trouble(message, f"{_RUN}; if the machine was on, {_INSTALL} too", "run-job")
    if last is None or not last.failed_steps:
        return "on", Trouble("", "")
    message = f"the daily job of {clock.to_day(last.started)} failed at {' and '.join(last.failed_steps)}"
    failure = Trouble(f"{message}: {last.error}" if last.error else message, last.hint or _RUN, "run-job")
    if not last.was_offline:
        return "failed", failure
    state: State = "failed" if health.last_outcome(home, "sync").needs_attention(now) else "offline"
    return state, failure._replace(remedy=_offline_remedy(home, scheduler))


def _unit_fault(home: Home, holder: Scheduler) -> str:
    if not holder.is_active(unit_name(home)):
        cause = "" if holder.is_available() else ", as it has no login session to run it in"
        return f"the daily job is installed, but {holder.name} is not running it{cause}"
    if holder.spell(unit_command(home)) not in (holder.read(unit_name(home)) or ""):
        return "the daily job runs another copy of dreamfold, which may have been moved or removed"
    return ""


def _installed_at(home: Home, now: Time) -> Time:
    # The first release left no mark, and its `setup` wrote the settings just before it installed the job.
    for path in (schedule_folder(home) / INSTALLED_MARK, home.local / local_layout.SETTINGS):
        with suppress(OSError):
            return clock.from_epoch(path.stat().st_mtime)
    return now


def _offline_remedy(home: Home, scheduler: str) -> str:
    from ..sync.remote import is_on_local_network

    if scheduler == "launchd" and is_on_local_network(home.settings.remote):
        return _LOCAL_NETWORK
    return "it tries again by itself; if you are online, check the remote's address"
