"""Prints what a release offered, as JSON. It runs inside the release, so its imports are that release's."""

import argparse
import asyncio
import inspect
import json
from importlib import import_module
from importlib.util import find_spec

from dreamfold.frontends.cli.parser import COMMANDS, command_parser
from dreamfold.frontends.mcp.server import make_server
from dreamfold.jobs.schedule.unit import unit_command
from dreamfold.memory.errors import InputError
from dreamfold.memory.home import Home


def parameters(function):
    return [
        [one.name, one.kind.name, one.default is one.empty]
        for one in inspect.signature(function).parameters.values()
    ]


def describe(value):
    members = vars(value) if inspect.isclass(value) else {}
    methods = [name for name in members if name == "__init__" or not name.startswith("_")]
    return {
        "keys": list(value.__annotations__) if hasattr(value, "__required_keys__") else [],
        "methods": {name: parameters(members[name]) for name in methods if inspect.isfunction(members[name])},
    }


def spellings(action):
    """Each way to give one argument: every name of a flag, with every choice."""
    values = [[]] if action.nargs == 0 else [[str(value)] for value in action.choices or [1]]
    return [
        [*name, *value] for name in [[flag] for flag in action.option_strings] or [[]] for value in values
    ]


def accepts(parser, line):
    try:
        parser.parse_args(line)
    except InputError:
        return False
    return True


def command_lines(parser):
    """The shortest line of each subcommand, and a few more that together use all of its arguments."""
    actions = [action for action in parser._actions if action.dest != "help"]
    for action in actions:
        if isinstance(action, argparse._SubParsersAction):
            return [[name, *line] for name, child in action.choices.items() for line in command_lines(child)]
    places = [action for action in actions if not action.option_strings]
    flags = [action for action in actions if action.option_strings]
    needed = [word for action in flags if action.required for word in spellings(action)[0]]
    shortest = [word for action in places if action.required for word in spellings(action)[0]]
    lines = [[]]
    for action in places:
        lines = [line + words for line in lines for words in spellings(action)]
    lines = [line + needed for line in lines]
    for words in (words for action in flags for words in spellings(action)):
        if not accepts(parser, lines[-1] + words):
            lines.append(shortest + needed)
        lines[-1] += words
    lines.append(shortest + needed)
    assert all(accepts(parser, line) for line in lines), (parser.prog, lines)
    return lines


modules = [import_module(name) for name in ("dreamfold.api", "dreamfold.frontends.api") if find_spec(name)]
commands = [name for group in COMMANDS.values() for name in group]
offered = {
    "api": {one.__name__: {name: describe(getattr(one, name)) for name in one.__all__} for one in modules},
    "lines": [[name, *line] for name in commands for line in command_lines(command_parser(name))],
    "tools": {tool.name: tool.input_schema for tool in asyncio.run(make_server(Home(None)).list_tools())},
    "unit": unit_command(Home("/example")),
}
print(json.dumps(offered))
