"""An action is a function of a fleet. Its signature and docstring are its options, schema and help.

Each parameter is `Annotated[type, help]`. On the command line, the keyword-only ones are options.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, NamedTuple, get_args

from ...fleet.agents import join
from ...fleet.pages import page
from ...fleet.project import Fleet
from ...memory.home import Home

Priority = Annotated[str, "P0 (urgent) to P3"]
Expires = Annotated[str, "how long it stays valid, such as 30m, 2h or 1d"]
LeaseId = Annotated[int, "the lease's number, if several sessions share one agent name"]
Wait = Annotated[str, "how long to keep trying, such as 30s"]


class Shown(NamedTuple):
    value: object
    """For `--json`, which is never cut into pages."""
    text: str
    is_empty_handed: bool = False
    """Nothing came in time. A script sees exit code 1."""


class Option(NamedTuple):
    name: str
    type: Any
    help: str
    default: Any
    is_positional: bool

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def is_list(self) -> bool:
        return bool(self.type == Sequence[str])


class Action(NamedTuple):
    name: str
    """`send`, or with its group `task claim`."""
    run: Callable[..., Shown]
    examples: tuple[str, ...]
    is_paged: bool
    """It can be repeated for the next page, because it uses nothing up."""

    @property
    def summary(self) -> str:
        return " ".join((self.run.__doc__ or "").split())

    def options(self) -> list[Option]:
        options = []
        for parameter in list(inspect.signature(self.run).parameters.values())[1:]:
            kind, help = get_args(parameter.annotation)
            is_positional = parameter.kind is not parameter.KEYWORD_ONLY
            kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
            options.append(Option(parameter.name, kind, help, parameter.default, is_positional))
        return options

    def join(self, home: Home, project: str | None, agent: str | None) -> Fleet:
        return join(home, project, agent, new=self.name == "register")

    def page(self, text: str, number: int, how: str) -> str:
        return page(text, number, how=how if self.is_paged else "use `inbox` or `show`")


def action(name: str, *examples: str, paged: bool = False) -> Callable[[Callable[..., Shown]], Action]:
    """Examples are what follows the action's name on the command line."""
    return lambda run: Action(name, run, examples, paged)


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def indented(text: str) -> str:
    """Another agent's words, set off so that they cannot pass for ours."""
    return "\n".join(f"  | {line}".rstrip() for line in text.splitlines())


def table(rows: Iterable[Sequence[str]], otherwise: str) -> str:
    listed = list(rows)
    widths = [min(max(map(len, column)), 30) for column in zip(*listed, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in listed) or otherwise
