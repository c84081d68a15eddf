"""Actions: each command, described once for the command line, MCP and the Python API.

An action is a function that takes a `Call` and returns a `Result`. Its other parameters are its options,
each annotated as `Annotated[type, help]` or `Annotated[type, help, Cli(...)]`. Keyword-only parameters
become flags. The docstring of an action is shown to users if the action is an MCP tool or a subcommand.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from types import ModuleType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Union, get_args, get_origin

from ...memory.events.caller import Caller
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.detect import detect_project
from ...memory.projects.names import choose_project

if TYPE_CHECKING:
    from ...memory.recall.search import Searcher

REQUIRED: Any = object()
"""The `default` of a required option."""


class Call(NamedTuple):
    """What an action needs from the frontend that runs it."""

    home: Home
    identify: Callable[..., Caller]
    warn: Callable[[Iterable[str]], None]
    progress: Callable[[str], None]
    searcher: "Callable[[], Searcher] | None" = None
    """In a long-lived process, returns a shared searcher so that its model is loaded only once."""
    is_tool: bool = False
    """The call came over MCP."""
    wants_json: bool = False
    """Stdout is reserved for the JSON result."""
    hidden: Collection[Layer] = ()
    """The projects whose entries this call must not show."""

    def caller(self, project: str = "", agent: str = "", session: str = "", *, claim: bool = False) -> Caller:
        """Identify the caller. Pass `claim` when recording, to bind the project to its repository."""
        caller = self.identify(project=project, agent=agent, session=session, claim=claim)
        self.warn(caller.warnings)
        return caller

    def layer(self, project: str) -> Layer:
        """Resolve a project's name. An empty name means the project of the working directory."""
        if not project:
            return detect_project(self.home.require(), Path.cwd())
        warnings: list[str] = []
        layer = choose_project(self.home.require(), project, warnings)
        self.warn(warnings)
        return layer


class Result(NamedTuple):
    value: Any
    """What `--json` prints and the API returns."""
    text: str
    """What a command prints and an MCP tool returns."""
    failed: bool = False
    """The command exits with 1."""
    note: str = ""
    """Printed on stderr after the text, on the command line only."""


class Cli(NamedTuple):
    """How an option appears on the command line, where its name and type are not enough."""

    metavar: str = ""
    flags: tuple[str, ...] = ()
    opposite: str = ""
    """A second flag, which sets the option to False. If neither is given, the action's default applies."""
    nargs: str = ""
    """As in argparse. The words of a `str` option are joined with spaces."""
    choices: Collection[str] = ()
    exclusive: bool = False
    """At most one of an action's exclusive options can be given."""
    takes_unknown: bool = False
    """Arguments that the parser does not recognize are added to this option."""
    stdin_bytes: int = 0
    """If not 0, the value `-` reads stdin, and more than this many bytes are refused."""
    is_file: bool = False
    """Any other value names a file, which is read in the same way. Over MCP, the value is the text itself."""
    help_suffix: str = ""


class Option(NamedTuple):
    name: str
    type: Any
    help: str = ""
    default: Any = None
    cli: Cli = Cli()
    is_positional: bool = False
    fields: "Sequence[Option]" = ()
    """For an MCP argument that is a list of objects, the fields of each object."""

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    @property
    def is_list(self) -> bool:
        return bool(self.type == Sequence[str])


class Action(NamedTuple):
    name: str
    """The command, or for a subcommand the words after its parent, such as `task claim`."""
    run: Callable[..., Result]
    options: Sequence[Option]
    tool_options: Sequence[Option]
    examples: Sequence[str]
    description: str = ""
    is_paged: bool = False
    """Long output is split into pages. Only for an action that is safe to repeat for the next page."""
    overflow_hint: str = ""
    """If set, output that is not paged is cut after one page and ends with this hint."""
    wrapper: Callable[..., Result] | None = None
    """Called as `wrapper(action, call, **values)` instead of `run`. The fleet uses it to open a project."""

    @property
    def summary(self) -> str:
        return " ".join((self.run.__doc__ or "").split())

    def perform(self, call: Call, **values: Any) -> Result:
        return self.wrapper(self, call, **values) if self.wrapper else self.run(call, **values)

    def page(self, text: str, number: int, next_page_hint: str) -> str:
        """Return one page of `text`, or all of it if this action's output has no limit."""
        if not (self.is_paged or self.overflow_hint):
            return text
        from ...fleet.text import page

        return page(text, number, how=next_page_hint) if self.is_paged else page(text, how=self.overflow_hint)


Project = Annotated[str, "default: the working directory's project"]
# MCP schemas cost tokens in every session, so these have shorter help than on the command line.
TOOL_PROJECT = Option("project", str)
TOOL_SESSION = Option("session", str, "as in your brief")


def action(
    name: str,
    *examples: str,
    description: str = "",
    more_options: Sequence[Option] = (),
    tool: Sequence[str | Option] = (),
    paged: bool = False,
    overflow_hint: str = "",
) -> Callable[[Callable[..., Result]], Action]:
    """Turn a function into an `Action`.

    Each example is what follows the command's name. `description` replaces the catalog's summary in
    `--help`. `more_options` are passed to the function's `**` parameter. `tool` lists the options that the
    MCP tool accepts, by name, or as an `Option` where the tool's differs from the command's.
    """

    def decorate(run: Callable[..., Result]) -> Action:
        options = [*options_of(run), *more_options]
        by_name = {option.name: option for option in options}
        tool_options = [by_name[option] if isinstance(option, str) else option for option in tool]
        return Action(name, run, options, tool_options, examples, description, paged, overflow_hint)

    return decorate


def actions_in(*modules: ModuleType) -> list[Action]:
    """Return the modules' actions in the order of their definition."""
    return [value for module in modules for value in vars(module).values() if isinstance(value, Action)]


def options_of(function: Callable[..., object]) -> list[Option]:
    """Return an option for each named parameter after the first."""
    # Read the code object directly: importing `inspect` would make `remember` 10% slower.
    code = function.__code__
    positional = code.co_varnames[1 : code.co_argcount]
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    return [
        read_option(name, function.__annotations__[name], defaults.get(name, REQUIRED), name in positional)
        for name in (*positional, *keywords)
    ]


def read_option(name: str, annotation: Any, default: Any, is_positional: bool) -> Option:
    """Make an option from an annotation. For a union, the option's type is the first member."""
    if get_origin(annotation) is Union:
        annotation = get_args(annotation)[0]
    kind, help, *cli = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, "")
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    return Option(name, kind, help, default, cli[0] if cli else Cli(), is_positional)
