"""Makes a command of an action: its arguments from the signature, and what it prints from the result."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...memory.events.caller import Caller, identify
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.detect import detect_project
from ...memory.projects.names import choose_project
from ..actions import Call, Shown
from ..signatures import Option, options_of
from .output import show, warn
from .parser import Arguments, Parser

# The option of a list is given once for each value, so it is named in the singular.
_FLAGS = {"paths": "path", "cues": "cue", "files": "file"}
_VALUES = {
    "paths": "GLOB",
    "cues": "WORDS",
    "files": "PATH",
    "steps": "MARKDOWN",
    "budget": "TOKENS",
    "limit": "N",
    "answer": "JSON",
    **dict.fromkeys(("supersedes", "closes"), "ID"),
    **dict.fromkeys(("at", "until"), "TIME"),
    **dict.fromkeys(("detail", "task", "error"), "TEXT"),
}
# These take the rest of the command line, so that they need no quotes.
_OF_SEVERAL_WORDS = ("query", "prompt")

CALLER_OPTIONS = ("project", "agent", "session")


def add_options(parser: Parser, options: Sequence[Option]) -> None:
    for option in options:
        settings: dict[str, Any] = {"help": option.help}
        if option.default and not option.is_required:
            settings["help"] += f" (default: {option.default})"
        if option.is_positional:
            settings |= {"choices": option.choices} if option.choices else {"metavar": option.name.upper()}
            parser.add_argument(
                option.name, nargs="*" if option.name in _OF_SEVERAL_WORDS else None, **settings
            )
            continue
        if option.type is bool:
            settings["action"] = "store_true"
        else:
            settings["metavar"] = _VALUES.get(option.name, option.name[0].upper())
            settings |= (
                {"action": "append"} if option.is_list else {"type": int if option.type is int else str}
            )
        flag = _FLAGS.get(option.name, option.name).replace("_", "-")
        parser.add_argument(f"--{flag}", dest=option.name, **settings)


def values_of(arguments: Arguments, options: Sequence[Option]) -> dict[str, Any]:
    """What was given for these options."""
    values = {option.name: getattr(arguments, option.name) for option in options}
    values |= {name: " ".join(values[name]) for name in _OF_SEVERAL_WORDS if name in values}
    return {name: value for name, value in values.items() if value is not None}


def act(action: Callable[..., Shown], home: Home, arguments: Arguments) -> Shown:
    """Run an action with the command's arguments, and print its warnings."""
    shown = action(Call(home, calling(home, arguments)), **values_of(arguments, options_of(action)))
    warn(shown.warnings)
    return shown


def add_action(parser: Parser, action: Callable[..., Shown], *examples: str) -> None:
    """Make the command of an action that prints nothing but the action's own result."""

    def run(home: Home, arguments: Arguments) -> None:
        shown = act(action, home, arguments)
        show(arguments, shown.value, shown.text)

    add_options(parser, options_of(action))
    parser.runs(run, *examples)


# Options that several commands share.


def calling(home: Home, arguments: Namespace, *, claim: bool = False) -> Caller:
    """Who runs this command: as its options say, else as its environment and working directory do."""
    named = {option: getattr(arguments, option, None) for option in CALLER_OPTIONS}
    caller = identify(
        home, project=named["project"], agent=named["agent"], session=named["session"], claim=claim
    )
    warn(caller.warnings)
    return caller


def chosen_layer(home: Home, name: str | None) -> Layer:
    """The project that `--project` names, else that of the working directory."""
    if not name:
        return detect_project(home.require(), Path.cwd())
    warnings: list[str] = []
    project = choose_project(home.require(), name, warnings)
    warn(warnings)
    return project
