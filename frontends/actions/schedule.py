"""The subcommands of `schedule`, which manage and run the daily job."""

from typing import Annotated

from ...jobs import schedule
from ...jobs.background import request_quick_run
from ...jobs.schedule import SCHEDULERS, daily, foreground
from ...jobs.schedule.quick import catch_up, run_quick
from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import InputError
from ...memory.home import Home
from ...memory.wording import Progress
from ..hooks.installed import withdraw_redirection
from . import Call, Cli, Result, action

DryRun = Annotated[bool, "show what would change, and change nothing"]


@action("install", "", "--at 22:30")
def install(
    call: Call,
    *,
    scheduler: Annotated[str, "default: the best available", Cli(choices=SCHEDULERS)] = "",
    at: Annotated[str, "run the job at this local time", Cli("HH:MM")] = "",
    dry_run: DryRun = False,
) -> Result:
    """Install the daily job in launchd, systemd or cron."""
    changes = schedule.install(call.home.require(), dry_run=dry_run, scheduler=scheduler, at=at)
    if not changes and not schedule.status(call.home).installed:
        raise InputError("DREAMFOLD_SCHEDULER is off, so nothing was installed", "unset it and try again")
    return _changed(changes, "The daily job is already installed.", dry_run)


@action("remove", "")
def remove(call: Call, *, dry_run: DryRun = False) -> Result:
    """Remove the daily job from the scheduler."""
    return _changed(schedule.remove(call.home, dry_run=dry_run), "The daily job is not installed.", dry_run)


@action("on", "")
def turn_on(call: Call) -> Result:
    """Install the daily job, and let hooks start it."""
    return _changed(schedule.turn_on(call.home.require()), "The daily job is already on.")


@action("off", "")
def turn_off(call: Call) -> Result:
    """Stop schedulers and hooks from starting the daily job."""
    return _changed(schedule.turn_off(call.home.require()), "The daily job is already off.")


@action("status", "")
def show_status(call: Call) -> Result:
    """Show the scheduler, the last run and the next."""
    status = schedule.status(call.home.require())
    failed = f"; failed: {', '.join(status.failed_steps)}" if status.failed_steps else ""
    is_due = status.next_run is not None and status.next_run <= clock.now()
    rows = {
        "Schedule": status.describe(),
        "Unit": status.place,
        "Last run": local_time(status.last_run) + failed,
        "Next run": status.next_run and ("due now" if is_due else local_time(status.next_run)),
        "Log": status.last_run and status.log,
        "Problem": status.problem,
        "Hint": status.problem and status.remedy,
    }
    return Result(status.as_json(), labelled(rows))


@action("run", "", "--once")
def run(
    call: Call,
    *,
    once: Annotated[bool, "run the job now, then exit"] = False,
    if_due: Annotated[bool, "with --once: do nothing if today's run is done"] = False,
    hourly: Annotated[bool, "with --once: call the judge at most once a day"] = False,
    quick: Annotated[bool, "with --once: only fetch and share, if a hook has asked for that"] = False,
) -> Result:
    """Run a scheduler in the foreground."""
    withdraw_redirection()
    if not once:
        if if_due:
            raise InputError("--if-due needs --once", "see `dreamfold schedule run --help`")
        return Result({"runs": foreground.run_in_foreground(call.home, call.progress)}, "")
    job = run_quick(call.home.require(), call.progress) if quick else _run_daily(call, if_due, hourly)
    for step in job.failures:
        call.progress(f"error: {step.name}: {step.error}" + (f"\nhint: {step.hint}" if step.hint else ""))
    value = {"steps": [step._asdict() for step in job.steps], "skipped": job.skipped or None}
    return Result(value, job.skipped and f"Nothing to do: {job.skipped}.", failed=bool(job.failures))


def _run_daily(call: Call, if_due: bool, hourly: bool) -> daily.JobResult:
    home = call.home.require()
    if hourly:
        request_quick_run(home)
        run_quick(home, call.progress)
    steps = [*daily.daily_steps(home, hourly=hourly), daily.JobStep("fleet", _sweep)]
    job = daily.run_job(home, steps, call.progress, if_due=if_due)
    if job.skipped and if_due and home.settings.background and (late := catch_up(home, call.progress)).steps:
        return late
    return job


def labelled(rows: dict[str, str | None]) -> str:
    """Format labels and values in two columns, leaving out empty values."""
    return "\n".join(f"{label:<10}{row}" for label, row in rows.items() if row)


def local_time(time: Time | None) -> str:
    return f"{clock.to_datetime(time).astimezone():%Y-%m-%d %H:%M}" if time else "never"


def _changed(changes: list[str], otherwise: str, dry_run: bool = False) -> Result:
    ending = "Nothing was changed: this was a dry run." if dry_run else "Done."
    text = "\n".join([*changes, ending]) if changes else otherwise
    return Result({"changes": changes, "dry_run": dry_run}, text)


def _sweep(home: Home, log: Progress) -> None:
    from ...fleet.sweep import sweep

    for line in sweep(home, clock.now()):
        log(line)
