"""Hands a home's daily job to a scheduler, and takes it back. Doing either twice changes nothing."""

import os
from contextlib import suppress

from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from .background import schedule_folder
from .schedulers import Cron, Launchd, Systemd
from .unit import Scheduler, Unit, unit_for, unit_name

# In order of preference. On a Mac where nobody is logged in, cron is the only one that outlasts a restart.
_SCHEDULERS: tuple[Scheduler, ...] = (Launchd("gui"), Systemd(), Cron(), Launchd("user"))
SCHEDULERS = tuple(dict.fromkeys(scheduler.name for scheduler in _SCHEDULERS))
INSTALLED_MARK = "installed"


def install(home: Home, *, dry_run: bool = False, scheduler: str = "", at: str = "") -> list[str]:
    """Hand the job to the named scheduler, else to the best one that takes it. Returns what changes."""
    wanted = scheduler or _setting()
    if wanted == "off":
        return []
    unit, holding = unit_for(home, at), holders(home)
    chosen, changes = _give_to_first(_candidates(wanted, holding), unit, holding, dry_run)
    if at and not dry_run:
        home.configure(dream_at=f"{unit.at:%H:%M}")
    if not holding and not dry_run:
        schedule_folder(home).mkdir(parents=True, exist_ok=True)
        (schedule_folder(home) / INSTALLED_MARK).touch()
    return changes + _remove_from([other for other in holding if other is not chosen], unit.name, dry_run)


def remove(home: Home, *, dry_run: bool = False) -> list[str]:
    """Take the job from every scheduler that has it, even if the home is gone. Returns what changes."""
    return _remove_from(holders(home), unit_name(home), dry_run)


def move(home: Home, at: str) -> list[str]:
    """Set the time of day, also in the scheduler if one has the job."""
    if holders(home):
        return install(home, at=at)
    is_new = at != home.settings.dream_at
    home.configure(dream_at=at)
    return [f"Move the daily job to {at}"] if is_new else []


def turn_off(home: Home) -> list[str]:
    """Let neither a scheduler nor a hook start the job."""
    return remove(home) + _let_hooks_start(home, False)


def turn_on(home: Home) -> list[str]:
    # The hooks come first: they work even where no scheduler takes the job.
    return _let_hooks_start(home, True) + install(home)


def holders(home: Home) -> list[Scheduler]:
    """The schedulers that have this home's job."""
    if _setting() == "off":
        return []
    return [scheduler for scheduler in _SCHEDULERS if scheduler.read(unit_name(home))]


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


def _candidates(wanted: str, holding: list[Scheduler]) -> list[Scheduler]:
    """The schedulers to try. One that has the job keeps it, unless another is asked for."""
    ordered = dict.fromkeys([*holding, *_SCHEDULERS])
    available = [one for one in ordered if wanted in ("", one.name) and one.is_available()]
    if not available:
        raise DreamfoldError(
            f"{wanted} is not available here" if wanted else "found no launchd, systemd user session or cron",
            "keep `dreamfold schedule run` running instead; hooks also start the job while agents work",
        )
    return available


def _give_to_first(
    candidates: list[Scheduler], unit: Unit, holding: list[Scheduler], dry_run: bool
) -> tuple[Scheduler, list[str]]:
    """The first scheduler that takes the unit, and the change. If none does, raise the first refusal."""
    refusals = []
    for scheduler in candidates:
        if scheduler.read(unit.name) == scheduler.render(unit) and scheduler.is_active(unit.name):
            return scheduler, []
        try:
            if not dry_run:
                scheduler.install(unit)
        except DreamfoldError as refusal:
            refusals.append(refusal)
            if scheduler not in holding and scheduler.read(unit.name):
                with suppress(DreamfoldError):
                    scheduler.remove(unit.name)
            continue
        verb = "Update" if scheduler in holding else "Install"
        place = scheduler.place(unit.name)
        return scheduler, [f"{verb} the daily job at {unit.at:%H:%M} with {scheduler.name}: {place}"]
    raise refusals[0]


def _remove_from(holding: list[Scheduler], name: str, dry_run: bool) -> list[str]:
    # launchd's two domains share a file, so installing in one has already taken it from the other.
    holding = [holder for holder in holding if holder.read(name)]
    if not dry_run:
        for holder in holding:
            holder.remove(name)
    return [f"Remove the daily job from {holder.name}: {holder.place(name)}" for holder in holding]
