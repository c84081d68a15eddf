"""An action is a function of a fleet. Its signature and docstring are its options, schema and help."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, NamedTuple

from ...fleet.agents import join
from ...fleet.storage import fleet_projects
from ...fleet.text import page
from ...memory.errors import InputError
from ...memory.home import Home
from ..signatures import Option, options_of, summary_of

Priority = Annotated[str, "P0 (urgent) to P3"]
Expires = Annotated[str, "how long it stays valid, such as 30m, 2h or 1d"]
LeaseId = Annotated[int, "the lease's number, to act on it from another session"]
Wait = Annotated[str, "how long to keep trying, such as 30s"]


class Shown(NamedTuple):
    value: Any
    """For `--json`."""
    text: str
    is_empty_handed: bool = False
    """Nothing came in time. A script sees exit code 1."""


class Who(NamedTuple):
    """Who acts, and where. What is not given is detected."""

    project: str | None = None
    agent: str | None = None
    session: str | None = None
    all_projects: bool = False


class Action(NamedTuple):
    name: str
    """`send`, or with its group `task claim`."""
    run: Callable[..., Shown]
    examples: tuple[str, ...]
    is_paged: bool
    """It can be repeated for the next page, because it uses nothing up."""
    spans_projects: bool
    """It gives a list, which `--all-projects` gathers from every project."""

    @property
    def summary(self) -> str:
        return summary_of(self.run)

    def options(self) -> list[Option]:
        return options_of(self.run)

    def do(self, home: Home, who: Who, values: dict[str, Any]) -> tuple[Shown, list[str]]:
        """What the action shows, and its warnings."""
        if not who.all_projects:
            fleet = join(home, who.project, who.agent, who.session, new=self.name == "register")
            return self.run(fleet, **values), fleet.warnings
        if who.project or not self.spans_projects:
            raise InputError(
                "--all-projects is for the inbox, tasks, reviews and blockers, and takes no --project"
            )
        items, texts, warnings = [], [], []
        for project in fleet_projects(home.require()):
            fleet = join(home, project, who.agent, who.session, new=True)
            shown = self.run(fleet, **values)
            items += [{"project": project, **item} for item in shown.value]
            texts += [f"== {project} ==\n{shown.text}"] if shown.value else []
            warnings += [f"{project}: {warning}" for warning in fleet.warnings]
        return Shown(items, "\n\n".join(texts) or "Nothing in any project."), warnings

    def page(self, text: str, number: int, how: str) -> str:
        return page(text, number, how=how if self.is_paged else "use `inbox` or `show`")


def action(
    name: str, *examples: str, paged: bool = False, spans_projects: bool = False
) -> Callable[[Callable[..., Shown]], Action]:
    """Examples are what follows the action's name on the command line."""
    return lambda run: Action(name, run, examples, paged, spans_projects)


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def indented(text: str) -> str:
    """Another agent's words, set off so that they cannot pass for ours."""
    return "\n".join(f"  | {line}".rstrip() for line in text.splitlines())


def table(rows: Iterable[Sequence[str]], otherwise: str) -> str:
    listed = list(rows)
    widths = [min(max(map(len, column)), 30) for column in zip(*listed, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in listed) or otherwise
