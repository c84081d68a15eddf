"""Defines actions that take a `Fleet` instead of a `Call`, and their shared options and text helpers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

from ...fleet.agents import join
from ...fleet.storage import fleet_projects
from ...memory.errors import InputError
from ...memory.limits import TEXT_BYTES
from ..actions import Action, Call, Cli, Option, Result, options_of

Priority = Annotated[str, "P0 (urgent) to P3"]
Expires = Annotated[str, "how long it stays valid, such as 30m, 2h or 1d"]
LeaseId = Annotated[int, "the lease's number, to act on it from another session"]
Wait = Annotated[str, "how long to keep trying, such as 30s"]

LOCAL_ONLY = (
    "tasks and messages are on this machine only, and other machines cannot see or claim them; "
    "to share them, set fleet_url to one Redis server on every machine"
)

_FROM_STDIN = ("body", "text", "report", "summary")
_WIDEST_COLUMN = 30
_CALLER_OPTIONS = [
    Option("project", str, "default: the working directory's project", cli=Cli("PROJECT")),
    Option(
        "agent",
        str,
        "the agent to act as (default: $DREAMFOLD_AGENT, else the runtime)",
        cli=Cli("AGENT", flags=("--agent", "--from")),
    ),
    Option("session", str, "the session to act as (default: the runtime's)", cli=Cli("SESSION")),
]
_TOOL_CALLER_OPTIONS = [
    Option("project", str, "default: this folder's"),
    Option("agent", str, "your name, if not your runtime's"),
]
_ALL_PROJECTS = Option("all_projects", bool, "include every project")


def fleet_action(
    name: str, *examples: str, paged: bool = False, spans_projects: bool = False
) -> Callable[[Callable[..., Result]], Action]:
    """Turn a function whose first argument is a `Fleet` into an `Action`.

    `spans_projects` adds `--all-projects`, which concatenates each project's result value, a list.
    """

    def decorate(run: Callable[..., Result]) -> Action:
        own = [option._replace(cli=_cli_of(option)) for option in options_of(run)]
        options, tool_options = [*own, *_CALLER_OPTIONS], [*own, *_TOOL_CALLER_OPTIONS]
        if spans_projects:
            options.append(_ALL_PROJECTS)
            tool_options.append(_ALL_PROJECTS._replace(help=""))
        hint = "use `inbox` or `show`"
        return Action(
            name, run, options, tool_options, examples, is_paged=paged, overflow_hint=hint, wrapper=_in_fleet
        )

    return decorate


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def indented(text: str) -> str:
    """Quote text from another agent, so that it cannot be mistaken for Dreamfold's own output."""
    return "\n".join(f"  | {line}".rstrip() for line in text.splitlines())


def table(rows: Iterable[Sequence[str]], otherwise: str) -> str:
    listed = list(rows)
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*listed, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in listed) or otherwise


def _cli_of(option: Option) -> Cli:
    if option.cli.metavar:
        return option.cli
    metavar = option.name if option.is_positional else option.name.upper()
    if option.name in _FROM_STDIN:
        return Cli(metavar, stdin_bytes=TEXT_BYTES, help_suffix="; - reads stdin")
    return Cli(metavar, help_suffix="; repeatable" if option.is_list and not option.is_positional else "")


def _in_fleet(
    action: Action,
    call: Call,
    *,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    all_projects: bool = False,
    **values: Any,
) -> Result:
    """Run the action in one project's fleet, or in that of every project."""
    if not all_projects:
        fleet = join(call.home, project, agent, session, new=action.name == "register")
        result = action.run(fleet, **values)
        call.warn(fleet.warnings)
        return result
    if project or _ALL_PROJECTS not in action.options:
        raise InputError(
            "--all-projects only lists the inbox, tasks, reviews or blockers, "
            "and cannot be used with --project"
        )
    items, texts = [], []
    for name in fleet_projects(call.home.require()):
        fleet = join(call.home, name, agent, session, new=True)
        result = action.run(fleet, **values)
        call.warn(f"{name}: {warning}" for warning in fleet.warnings)
        items += [{"project": name, **item} for item in result.value]
        if result.value:
            texts.append(f"== {name} ==\n{result.text}")
    return Result(items, "\n\n".join(texts) or "Nothing in any project.")
