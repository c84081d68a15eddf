"""`schedule install|remove|on|off|status|run`."""

from ....jobs import schedule
from ....jobs.schedule import daily, foreground
from ....jobs.schedule.daily import Progress
from ....jobs.schedule.installation import SCHEDULERS
from ....memory import clock
from ....memory.clock import Time
from ....memory.errors import DreamfoldError, InputError
from ....memory.home import Home
from ...hooks.installed import withdraw_redirection
from ..output import progress, show
from ..parser import Arguments, Parser


def schedule_command(parser: Parser) -> None:
    parser.epilog = "examples:\n  dreamfold schedule install\n  dreamfold schedule run --once"
    actions = parser.add_subparsers(title="subcommands", metavar="install|remove|on|off|status|run")

    install = actions.add_parser("install", help="hand the daily job to launchd, systemd or cron")
    install.add_argument("--scheduler", choices=SCHEDULERS, default="", help="default: the best one here")
    install.add_argument("--at", metavar="HH:MM", default="", help="move it to this local time")
    install.add_argument("--dry-run", action="store_true", help="only say what would change")
    install.runs(_install, "dreamfold schedule install", "dreamfold schedule install --at 22:30")

    remove = actions.add_parser("remove", help="take the daily job out of the scheduler")
    remove.add_argument("--dry-run", action="store_true", help="only say what would change")
    remove.runs(_remove, "dreamfold schedule remove")

    on = actions.add_parser("on", help="install the daily job, and let hooks start it")
    on.runs(_turn_on, "dreamfold schedule on")

    off = actions.add_parser("off", help="let neither a scheduler nor a hook start the daily job")
    off.runs(_turn_off, "dreamfold schedule off")

    status = actions.add_parser("status", help="show the scheduler, the last run and the next")
    status.runs(_status, "dreamfold schedule status")

    run = actions.add_parser("run", help="be the scheduler, in the foreground")
    run.add_argument("--once", action="store_true", help="run the job now, then exit")
    run.add_argument("--if-due", action="store_true", help="with --once: do nothing if today's run is done")
    run.add_argument("--hourly", action="store_true", help="with --once: call the judge at most once a day")
    run.runs(_run, "dreamfold schedule run", "dreamfold schedule run --once")


def job_steps(home: Home, *, hourly: bool = False) -> list[daily.JobStep]:
    return [*daily.daily_steps(home, hourly=hourly), daily.JobStep("fleet", _sweep)]


def labelled(rows: dict[str, str | None]) -> str:
    """Each row that has a value, after its label."""
    return "\n".join(f"{label:<10}{row}" for label, row in rows.items() if row)


def local_time(time: Time | None) -> str:
    return f"{clock.to_datetime(time).astimezone():%Y-%m-%d %H:%M}" if time else "never"


def _install(home: Home, arguments: Arguments) -> None:
    changes = schedule.install(
        home.require(), dry_run=arguments.dry_run, scheduler=arguments.scheduler, at=arguments.at
    )
    if not changes and not schedule.status(home).installed:
        raise InputError("DREAMFOLD_SCHEDULER is off, so nothing was installed", "unset it and try again")
    _show_changes(arguments, changes, "The daily job is already installed.", arguments.dry_run)


def _remove(home: Home, arguments: Arguments) -> None:
    changes = schedule.remove(home, dry_run=arguments.dry_run)
    _show_changes(arguments, changes, "The daily job is not installed.", arguments.dry_run)


def _turn_on(home: Home, arguments: Arguments) -> None:
    _show_changes(arguments, schedule.turn_on(home.require()), "The daily job is already on.")


def _turn_off(home: Home, arguments: Arguments) -> None:
    _show_changes(arguments, schedule.turn_off(home.require()), "The daily job is already off.")


def _show_changes(arguments: Arguments, changes: list[str], otherwise: str, dry_run: bool = False) -> None:
    ending = "Nothing was changed: this was a dry run." if dry_run else "Done."
    text = "\n".join([*changes, ending]) if changes else otherwise
    show(arguments, {"changes": changes, "dry_run": dry_run}, text)


def _status(home: Home, arguments: Arguments) -> None:
    status = schedule.status(home.require())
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
    show(arguments, status.as_json(), labelled(rows))


def _run(home: Home, arguments: Arguments) -> int:
    withdraw_redirection()
    if not arguments.once:
        if arguments.if_due:
            raise InputError("--if-due needs --once", "see `dreamfold schedule run --help`")
        show(arguments, {"runs": foreground.run_in_foreground(home, progress)}, "")
        return 0
    result = daily.run_job(home, job_steps(home, hourly=arguments.hourly), progress, if_due=arguments.if_due)
    for step in result.failures:
        progress(f"error: {step.name}: {step.error}" + (f"\nhint: {step.hint}" if step.hint else ""))
    value = {"steps": [step._asdict() for step in result.steps], "skipped": result.skipped or None}
    show(arguments, value, result.skipped and f"Nothing to do: {result.skipped}.")
    return DreamfoldError.exit_code if result.failures else 0


def _sweep(home: Home, log: Progress) -> None:
    from ....fleet.sweep import sweep

    for line in sweep(home, clock.now()):
        log(line)
