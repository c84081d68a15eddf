"""Installs, removes and describes a home's daily job. Doing any of these twice changes nothing."""

import os
from contextlib import suppress
from typing import NamedTuple

from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from . import due, foreground
from .cron import Cron
from .launchd import Launchd
from .log import log_file
from .systemd import Systemd
from .unit import Scheduler, unit_command, unit_for, unit_name

SCHEDULERS: dict[str, Scheduler] = {"launchd": Launchd(), "systemd": Systemd(), "cron": Cron()}
"""In order of preference."""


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
    """Why an installed job may not run; installing it again is the remedy."""
    log: str

    def describe(self) -> str:
        if self.scheduler is None:
            return "not installed; run `dreamfold schedule install`"
        return f"daily at {self.at} ({self.scheduler})"

    def as_json(self) -> dict[str, object]:
        times = {"last_run": self.last_run, "next_run": self.next_run}
        return self._asdict() | {name: time and clock.to_second(time) for name, time in times.items()}


def install(home: Home, *, dry_run: bool = False, scheduler: str = "") -> list[str]:
    """Hand the job to the named scheduler, else to the best one here. Returns what changes."""
    wanted = scheduler or _setting()
    if wanted == "off":
        return []
    unit, holders = unit_for(home), _holders(home)
    chosen = _choose(wanted, holders)
    changes = []
    if chosen.read(unit.name) != chosen.render(unit) or not chosen.is_active(unit.name):
        verb = "Update" if chosen in holders else "Install"
        changes.append(
            f"{verb} the daily job at {unit.at:%H:%M} with {chosen.name}: {chosen.place(unit.name)}"
        )
        if not dry_run:
            try:
                chosen.install(unit)
            except DreamfoldError:
                if chosen not in holders and chosen.read(unit.name):
                    with suppress(DreamfoldError):
                        chosen.remove(unit.name)
                raise
    return changes + _remove_from([other for other in holders if other is not chosen], unit.name, dry_run)


def remove(home: Home, *, dry_run: bool = False) -> list[str]:
    """Take the job from every scheduler that has it, even if the home is gone. Returns what changes."""
    return _remove_from(_holders(home), unit_name(home), dry_run)


def status(home: Home) -> ScheduleStatus:
    holder = next(iter(_holders(home)), None)
    in_foreground = foreground.is_running(home)
    last = due.last_run(home)
    return ScheduleStatus(
        installed=holder is not None,
        scheduler=holder.name if holder else "foreground" if in_foreground else None,
        place=holder.place(unit_name(home)) if holder else None,
        at=f"{due.time_of_day(home.settings.dream_at):%H:%M}",
        last_run=last.started if last else None,
        failed_steps=last.failed_steps if last else [],
        next_run=due.next_run(home, clock.now()) if holder or in_foreground else None,
        problem=_problem(home, holder) if holder else None,
        log=str(log_file(home)),
    )


def _setting() -> str:
    wanted = os.environ.get("DREAMFOLD_SCHEDULER", "").lower()
    if wanted not in ("", "off", *SCHEDULERS):
        raise InputError(f'DREAMFOLD_SCHEDULER must be {", ".join(SCHEDULERS)} or off, not "{wanted}"')
    return wanted


def _holders(home: Home) -> list[Scheduler]:
    if _setting() == "off":
        return []
    return [scheduler for scheduler in SCHEDULERS.values() if scheduler.read(unit_name(home))]


def _choose(wanted: str, holders: list[Scheduler]) -> Scheduler:
    for scheduler in [SCHEDULERS[wanted]] if wanted else [*holders, *SCHEDULERS.values()]:
        if scheduler.is_available():
            return scheduler
    raise DreamfoldError(
        f"{wanted} is not available here" if wanted else "found no launchd, systemd user session or cron",
        "keep `dreamfold schedule run` running instead; hooks also start the job while agents work",
    )


def _remove_from(holders: list[Scheduler], name: str, dry_run: bool) -> list[str]:
    if not dry_run:
        for holder in holders:
            holder.remove(name)
    return [f"Remove the daily job from {holder.name}: {holder.place(name)}" for holder in holders]


def _problem(home: Home, holder: Scheduler) -> str | None:
    if not holder.is_active(unit_name(home)):
        return f"the daily job is installed, but {holder.name} is not running it"
    if holder.spell(unit_command(home)) not in (holder.read(unit_name(home)) or ""):
        return "the daily job runs another copy of dreamfold, which may have been moved or removed"
    return None
