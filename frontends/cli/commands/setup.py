"""`dreamfold setup`. It asks questions only at a terminal; otherwise it lists the flags that answer them."""

import sys
from argparse import BooleanOptionalAction
from pathlib import Path

from ....jobs.importing import discover, import_path
from ....memory.errors import DreamfoldError, InputError
from ....memory.home import Home
from ....memory.home.health import Finding
from ....memory.runtimes import JUDGES
from ....memory.secrets import mask
from ....memory.wording import count
from ...actions.past_prompts import TERMS, import_past_prompts
from ...runtimes.history import find_history
from ...setup import SetupResult, judge_to_offer, set_up, take_down
from ...setup.catalog import known_runtimes, short_path
from ...setup.plan import FileChange
from ..output import progress, show
from ..parser import Arguments, Parser


def setup_command(parser: Parser) -> None:
    parser.add_argument("--remote", metavar="URL", help="a private git repository to sync the memory with")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")
    parser.add_argument("--remove", action="store_true", help="undo the setup; the memory is kept")
    parser.add_argument(
        "--runtime",
        action="append",
        default=[],
        choices=[runtime.name for runtime in known_runtimes()],
        help="only this runtime, even if it is not detected; repeatable",
    )
    parser.add_argument("--judge", choices=JUDGES, help="let this agent read new notes each night")
    parser.add_argument(
        "--import",
        dest="importing",
        action="store_true",
        help="import the memory files that the agents already have",
    )
    parser.add_argument(
        "--fleet-tools",
        action=BooleanOptionalAction,
        help="also connect the fleet's MCP tools, which cost tokens (default: as last time, else off)",
    )
    parser.add_argument("--no-schedule", action="store_true", help="do not install the daily job")
    parser.add_argument("--no-input", action="store_true", help="ask nothing, even at a terminal")
    parser.runs(
        _setup,
        "dreamfold setup",
        "dreamfold setup --remote git@example.com:me/memory.git --judge claude --import",
        "dreamfold setup --remove --runtime cursor",
    )


def _setup(home: Home, arguments: Arguments) -> int:
    offers: list[str] = []
    if arguments.remove:
        if arguments.remote or arguments.judge or arguments.importing:
            raise InputError(
                "--remove cannot be used with --remote, --judge or --import", "run them one at a time"
            )
        outcome = take_down(home, only=arguments.runtime, dry_run=arguments.dry_run)
    else:
        outcome = set_up(
            home,
            remote=arguments.remote,
            only=arguments.runtime,
            daily_job=not arguments.no_schedule,
            fleet_tools=arguments.fleet_tools,
            dry_run=arguments.dry_run,
            progress=progress,
        )
        offers = _offer_judge(home, arguments, outcome) + _offer_import(home, arguments, outcome)
        offers += _offer_history(home, arguments, outcome) + _offer_reading(home, arguments, outcome)
    for problem in outcome.problems:
        progress(f"{'error' if problem.level == 'fault' else 'warning'}: {problem.message}")
        if problem.remedy:
            progress(f"hint: {problem.remedy}")
    show(arguments, _as_json(home, arguments, outcome, offers), _as_text(home, arguments, outcome, offers))
    return 1 if outcome.failed else 0


def _confirm(arguments: Arguments, question: str) -> bool | None:
    """Ask a yes-or-no question. Return None if the user cannot be asked."""
    if (
        arguments.no_input
        or arguments.dry_run
        or arguments.json
        or not (sys.stdin.isatty() and sys.stderr.isatty())
    ):
        return None
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _offer_judge(home: Home, arguments: Arguments, outcome: SetupResult) -> list[str]:
    """Offer to set a judge. If the user cannot be asked, return a hint to print instead."""
    settings, judge = home.settings, arguments.judge
    if not judge and (offered := judge_to_offer(home)):
        command = f"setup --judge {offered}" if offered in JUDGES else "config judge_reads code"
        offer = f"{mask(offered)} read new notes each night, to merge, check and sort them"
        answer = _confirm(arguments, f"Let {offer}? {settings.judge_terms()}")
        if answer is None:
            return [f"`dreamfold {command}` lets {offer}. {settings.judge_terms()}"]
        if not answer and settings.judge:
            home.configure(judge_reads="pairs")
        judge = offered if answer else None
    if judge and (judge, "code") != (settings.judge, settings.judge_reads):
        if not arguments.dry_run:
            home.configure(judge=judge, judge_reads="code")
        outcome.other_changes.append(f"Use {mask(judge)} as the judge. {settings.judge_terms()}")
    return []


def _offer_import(home: Home, arguments: Arguments, outcome: SetupResult) -> list[str]:
    """Offer to import existing memory. If the user cannot be asked, return a hint to print instead."""
    sources = discover(home)
    if not sources:
        return []
    offer = f"what your agents already remember, from {count(len(sources), 'place')}"
    listing = "".join(f"  {short_path(source.path)}\n" for source in sources)
    answer = arguments.importing or _confirm(arguments, f"{listing}Import {offer}?")
    if answer is None:
        return [f"`dreamfold setup --import` imports {offer}"]
    if not answer:
        return []
    for source in sources:
        try:
            _import(home, source.path, source.project, arguments.dry_run, outcome)
        except DreamfoldError as error:
            outcome.problems.append(Finding("warning", "import", error.message, error.hint))
    return []


def _offer_history(home: Home, arguments: Arguments, outcome: SetupResult) -> list[str]:
    """Offer to import past prompts. `--import` does not answer this, because they may go to a model."""
    if not find_history():
        return []
    offer = "the prompts that you typed in past sessions"
    answer = _confirm(arguments, f"Import {offer}? {TERMS}")
    if answer is None:
        return [f"`dreamfold import --history` imports {offer}. {TERMS}"]
    if answer:
        try:
            imported = import_past_prompts(home, dry_run=False)
            outcome.other_changes.extend(imported.text.splitlines())
            outcome.problems.extend(Finding("warning", "import", one) for one in imported.value["warnings"])
        except DreamfoldError as error:
            outcome.problems.append(Finding("warning", "import", error.message, error.hint))
    return []


def _offer_reading(home: Home, arguments: Arguments, outcome: SetupResult) -> list[str]:
    """Offer to turn on `read_prompts`. No flag answers this either."""
    if home.settings.read_prompts:
        return []
    offer = "a language model read the prompts that you type from now on"
    answer = _confirm(arguments, f"Let {offer}? {TERMS}")
    if answer is None:
        return [f"`dreamfold config read_prompts on` lets {offer}. {TERMS}"]
    if answer:
        home.configure(read_prompts=True)
        outcome.other_changes.append(f"Let {offer}")
    return []


def _import(home: Home, path: Path, project: str | None, dry_run: bool, outcome: SetupResult) -> None:
    if dry_run:
        outcome.other_changes.append(f"Import {short_path(path)}")
        return
    imported = import_path(home, path, project=project)
    outcome.problems.extend(Finding("warning", "import", warning) for warning in imported.warnings)
    if imported.added:
        outcome.other_changes.append(f"Import {short_path(path)}: {count(len(imported.added), 'statement')}")


def _as_json(home: Home, arguments: Arguments, outcome: SetupResult, offers: list[str]) -> dict[str, object]:
    return {
        "home": str(home.root),
        "dry_run": arguments.dry_run,
        "runtimes": [runtime.name for runtime in outcome.runtimes],
        "changes": [
            {
                "path": str(change.path),
                "action": change.action,
                "what": change.what,
                "runtimes": change.runtimes,
            }
            for change in outcome.changes
        ],
        "other_changes": outcome.other_changes,
        "your_steps": outcome.your_steps,
        "skipped_offers": offers,
        "problems": [problem._asdict() for problem in outcome.problems],
    }


def _as_text(home: Home, arguments: Arguments, outcome: SetupResult, offers: list[str]) -> str:
    changes = [*_file_lines(outcome.changes), *outcome.other_changes]
    sections = {
        "Would change" if arguments.dry_run else "Changed": changes,
        "Your steps": [f"{step[0].upper()}{step[1:]}" for step in outcome.your_steps],
        "Optional": offers,
    }
    blocks = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([*blocks, _summary(home, arguments, outcome, bool(changes))])


def _file_lines(changes: list[FileChange]) -> list[str]:
    """Describe the changes: one line for each file or app, and one for all the skills in a folder."""
    rows: dict[tuple[str, Path], list[str]] = {}
    for change in changes:
        if change.what == "skill":
            skill = next(place for place in change.path.parents if place.parent.name == "skills")
            rows.setdefault((change.action, skill.parent), []).append(skill.name)
        else:
            app = next((place for place in change.path.parents if place.suffix == ".app"), None)
            rows[change.action, app or change.path] = [change.what]
    return [
        f"{action.capitalize()} {short_path(path)}: {', '.join(dict.fromkeys(whats))}"
        for (action, path), whats in rows.items()
    ]


def _summary(home: Home, arguments: Arguments, outcome: SetupResult, changed: bool) -> str:
    place, names = short_path(home.root), ", ".join(runtime.label for runtime in outcome.runtimes)
    if arguments.dry_run:
        return "This was a dry run; nothing was changed."
    if outcome.failed:
        return "Not everything was done: see the errors above. It is safe to run this again."
    if arguments.remove:
        return f"{'Disconnected' if changed else 'Nothing to remove'}. Your memory stays in {place}."
    if not names:
        return f"No agent was found to connect to {place}."
    has_hooks = not all(runtime.is_chat for runtime in outcome.runtimes)
    return (
        f"{'Connected' if outcome.changes else 'Already connected'} to {place}: {names}.\n"
        f"{'New sessions start with the brief; ' if has_hooks else ''}`dreamfold doctor` verifies this."
    )
