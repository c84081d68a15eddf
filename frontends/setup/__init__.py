"""Sets up the home, the runtimes, the daily job and the models. The frontend asks any questions.

A step that fails does not stop the others, and a second run changes only what is still missing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...jobs import schedule
from ...jobs.init import init, remote_url
from ...memory.errors import DreamfoldError, InputError, as_failure
from ...memory.home import Home
from ...memory.home.health import Finding
from ...memory.matching.models.downloads import fetch_models, models_on_disk
from ...memory.matching.models.health import model_problems
from ...memory.remedies import SETUP, Hint
from ...memory.runtimes import Runtime
from ...memory.wording import Progress, quiet
from ..hooks.installed import withdraw_redirection
from ..permissions import writable_folders
from .catalog import known_labels, known_runtimes, path_step, short_path
from .connection import connection, find_runtimes, unconnected_agents
from .plan import FileChange, Plan, apply_plan, plan_connecting, plan_disconnecting, plan_launcher

GET_MODELS = "Download the local models"


class SetupResult(NamedTuple):
    """What was done, or in a dry run what would be."""

    runtimes: list[Runtime]
    changes: list[FileChange]
    other_changes: list[str]
    """Changes to the home, the daily job and the models."""
    your_steps: list[str]
    problems: list[Finding]

    @property
    def failed(self) -> bool:
        return any(problem.level == "fault" for problem in self.problems)


def set_up(
    home: Home,
    *,
    remote: str | None = None,
    only: Sequence[str] = (),
    daily_job: bool = True,
    fleet_tools: bool | None = None,
    dry_run: bool = False,
    progress: Progress = quiet,
) -> SetupResult:
    """Create or join the home, and connect the runtimes in `only`, or else all that are found."""
    runtimes = _named(only) if only else find_runtimes()
    other_changes = [] if home.local.is_dir() else [f"Make the home at {short_path(home.root)}"]
    if remote and remote_url(remote) != home.settings.remote:
        other_changes.append("Sync the home with the remote")
    home_problems = [] if dry_run else _make_home(home, remote, progress)
    plan = plan_connecting(home, runtimes, fleet_tools=fleet_tools, launcher=True)
    if not dry_run:
        plan = apply_plan(plan)
        withdraw_redirection()
    steps = _your_steps(home, runtimes, plan)
    outcome = SetupResult(runtimes, plan.changes, other_changes, steps, _problems(plan))
    outcome.problems.extend(home_problems + ([] if only else unconnected_agents()))
    # Download the models first, because launchd runs the daily job as soon as it is installed.
    _try_optional(outcome, "models", lambda: _get_models(home, dry_run, progress))
    if daily_job:
        _try_optional(outcome, "daily job", lambda: schedule.install(home, dry_run=dry_run))
    return outcome


def set_up_without_runtimes(home: Home, *, launcher: bool, progress: Progress = quiet) -> SetupResult:
    """Get the models and, with `launcher`, install the page's launcher."""
    outcome = SetupResult([], [], [], [], [])
    if launcher:
        plan = apply_plan(plan_launcher(home))
        outcome = SetupResult([], plan.changes, [], [], _problems(plan))
    _try_optional(outcome, "models", lambda: _get_models(home, False, progress))
    return outcome


def take_down(home: Home, *, only: Sequence[str] = (), dry_run: bool = False) -> SetupResult:
    """Disconnect the runtimes in `only`. If it is empty, remove all, with the daily job and launcher."""
    # Find them first: disconnecting may remove the only folder by which a runtime is found.
    chosen = _named(only) or find_runtimes()
    plan = plan_disconnecting(home, _named(only) if only else known_runtimes(), launcher=not only)
    plan = plan if dry_run else apply_plan(plan)
    touched = {name for change in plan.changes for name in change.runtimes}
    runtimes = [runtime for runtime in chosen if runtime.name in touched]
    steps = [
        f"remove the Dreamfold plugin in {runtime.label} too, or it keeps that agent connected"
        for runtime in chosen
        if connection(runtime, home).has_plugin()
    ]
    outcome = SetupResult(runtimes, plan.changes, [], steps, _problems(plan))
    if not only:
        _try_optional(outcome, "daily job", lambda: schedule.remove(home, dry_run=dry_run))
    return outcome


def judge_to_offer(home: Home) -> str:
    """Return a judge to offer the user, or "" if they have already chosen what their judge may read."""
    if home.settings.judge:
        return "" if home.settings.judge_reads else home.settings.judge
    return next((runtime.name for runtime in find_runtimes() if runtime.is_judge and runtime.program), "")


def _make_home(home: Home, remote: str | None, progress: Callable[[str], None]) -> list[Finding]:
    problems = []
    try:
        made = init(home, remote=remote, progress=progress)
    except Exception as error:
        if not remote:
            raise
        # Fall back to a local home, so that agents can work until git or the remote is fixed.
        made = init(home, progress=progress)
        failure = as_failure(error)
        problems.append(Finding("fault", "remote", failure.message, failure.hint))
    for folder in writable_folders(home):
        # Create it now: a sandbox ignores a writable folder that does not exist.
        folder.mkdir(parents=True, exist_ok=True)
    return problems + [Finding("warning", "home", warning) for warning in made.warnings]


def _named(names: Sequence[str]) -> list[Runtime]:
    known = {runtime.name: runtime for runtime in known_runtimes()}
    for name in names:
        if name not in known:
            raise InputError(f'there is no runtime "{name}"', f"choose from {', '.join(known)}")
    return [runtime for name, runtime in known.items() if name in names]


def _your_steps(home: Home, runtimes: list[Runtime], plan: Plan) -> list[str]:
    if not runtimes:
        return [Hint(f"install {known_labels()}, and run ", SETUP, " again")]
    steps = [path_step()] if not all(runtime.is_chat for runtime in runtimes) else []
    for runtime in runtimes:
        part = "MCP server" if runtime.is_chat else "hooks"
        if any(part in change.what and runtime.name in change.runtimes for change in plan.changes):
            steps.append(connection(runtime, home).manual_step)
    return [step for step in steps if step]


def _problems(plan: Plan) -> list[Finding]:
    return [obstacle.finding() for obstacle in plan.obstacles]


def _try_optional(outcome: SetupResult, subject: str, step: Callable[[], list[str]]) -> None:
    """Run a step that the memory can work without, and turn its failure into a warning."""
    try:
        outcome.other_changes.extend(step())
    except DreamfoldError as error:
        outcome.problems.append(Finding("warning", subject, error.message, error.hint))


def _get_models(home: Home, dry_run: bool, progress: Callable[[str], None]) -> list[str]:
    if not home.settings.use_models or (models_on_disk(home) and not model_problems(home)):
        return []
    if not dry_run:
        fetch_models(home, progress)
    return [GET_MODELS]
