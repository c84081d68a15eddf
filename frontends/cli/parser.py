"""Builds a command's parser, runs the command, and turns any failure into a message and an exit code."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from ...memory.errors import DreamfoldError, InputError, as_failure
from ...memory.events.caller import identify
from ...memory.files import decode_text, delete_damaged_caches, read_input
from ...memory.home import Home
from ..actions import Action, Call, Option
from ..actions.catalog import BY_NAME, HANDWRITTEN, load_action
from ..actions.catalog import COMMANDS as COMMANDS
from .output import print_json, progress, show, warn

Arguments = argparse.Namespace
Handler = Callable[[Home, Arguments], int | None]

_INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    """A parser that takes `--home` and `--json` at every level, subcommands included."""

    takes_unknown = ""
    """The argument that receives unrecognized words, so that `search --no-verify` is a query."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(allow_abbrev=False, **options)
        shared = self.add_argument_group("options of every command")
        hidden = argparse.SUPPRESS
        shared.add_argument(
            "--home",
            metavar="DIR",
            default=hidden,
            help="the home (default: $DREAMFOLD_HOME, else the path that setup saved in "
            "~/.config/dreamfold/home, else ~/dreamfold)",
        )
        shared.add_argument("--json", action="store_true", default=hidden, help="print one JSON value")

    def runs(self, handler: Handler, *examples: str) -> None:
        """Set the function that runs this command, and the examples at the end of its help."""
        self.set_defaults(handler=handler)
        self.set_examples(*examples)

    def set_examples(self, *examples: str) -> None:
        if examples:
            self.epilog = "examples:\n" + "\n".join(f"  {example}" for example in examples)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        arguments, unknown = super().parse_known_args(args, namespace)
        if not self.takes_unknown:
            return arguments, unknown
        words = getattr(arguments, self.takes_unknown)
        if not words and not unknown:
            self.error("give something to search for")
        if words and any(word.startswith("--") for word in unknown):
            # Next to a query, an unknown flag is probably a mistyped option, so report it.
            return arguments, unknown
        setattr(arguments, self.takes_unknown, [*words, *unknown])
        return arguments, []

    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"see `{self.prog} --help`")


def command_parser(name: str) -> Parser:
    if name not in BY_NAME:
        from difflib import get_close_matches

        likely = get_close_matches(name, BY_NAME, n=1)
        hint = f"did you mean `dreamfold {likely[0]}`?" if likely else "see `dreamfold --help`"
        raise InputError(f'there is no command "{name}"', hint)
    module, summary = BY_NAME[name]
    parser = Parser(prog=f"dreamfold {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    if module in HANDWRITTEN:
        getattr(import_module(f".commands.{module}", __package__), f"{name}_command")(parser)
    else:
        add_action(parser, load_action(name))
    return parser


def add_action(parser: Parser, action: Action) -> None:
    """Make `parser` accept the action's options and run it."""
    parser.description = action.description or parser.description
    exclusive = None
    for option in action.options:
        if option.cli.exclusive:
            exclusive = exclusive or parser.add_mutually_exclusive_group()
            _add_option(exclusive, option)
        else:
            _add_option(parser, option)
        if option.cli.takes_unknown:
            parser.takes_unknown = option.name
    if action.is_paged:
        parser.add_argument("--page", type=int, default=1, metavar="N", help="which page of the text to show")
        parser.add_argument("--json-page", type=int, metavar="N", help="print one page of the JSON")
    examples = (f"{parser.prog} {example}".rstrip() for example in action.examples)
    parser.runs(partial(_perform, action), *examples)


def dispatch(arguments: list[str], position: int) -> int:
    """Run the command whose name is at `position`, print any error, and return the exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = _run(arguments, position)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # A reader such as `head` closed the pipe. Redirect stdout, or the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("DREAMFOLD_DEBUG") and not isinstance(error, DreamfoldError | OSError):
            raise
        failure = as_failure(error)
    print(f"error: {failure.message}", file=sys.stderr)
    if failure.hint:
        print(f"hint: {failure.hint}", file=sys.stderr)
    if "--json" in arguments:
        print_json({"error": failure.message, "hint": failure.hint})
    return failure.exit_code


def _overview() -> str:
    lines = ["Shared memory for coding agents.", "", "usage: dreamfold COMMAND [--home DIR] [--json] ..."]
    for group, commands in COMMANDS.items():
        lines += ["", group, *(f"  {name:<13}{summary}" for name, (_, summary) in commands.items())]
    return "\n".join([*lines, "", "New here? Try `dreamfold demo`. Each command's --help has examples."])


def _run(arguments: list[str], position: int) -> int:
    if position >= len(arguments):
        if "--version" in arguments:
            from importlib.metadata import version

            print(f"dreamfold {version('dreamfold')}")
            return 0
        asked = not arguments or bool({"-h", "--help"} & set(arguments))
        print(_overview(), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    parser = command_parser(arguments[position])
    rest = arguments[:position] + arguments[position + 1 :]
    try:
        parsed = parser.parse_args(rest, Arguments(home=None, json=False, handler=None))
    except SystemExit:
        return 0
    handler: Handler | None = parsed.handler or parser.get_default("handler")
    if handler is None:
        parser.error("name a subcommand")
    home, writes_file = Home(parsed.home), bool(getattr(parsed, "write", None))
    if parsed.home or writes_file:
        from ..permissions import refuse_unasked

        refuse_unasked(arguments[position], home, writes_file=writes_file)
    try:
        return handler(home, parsed) or 0
    except Exception as error:
        if isinstance(error, DreamfoldError | OSError) or not delete_damaged_caches(home.local):
            raise
        message = "a cache was damaged, and has been deleted"
        raise DreamfoldError(message, "nothing was lost; run the command again") from error


def _add_option(parser: argparse._ActionsContainer, option: Option) -> None:
    cli, name = option.cli, option.name
    default = f" (default: {option.default})" if option.default and not option.is_required else ""
    help = option.help + cli.help_suffix + default
    flags = cli.flags or (f"--{name.replace('_', '-')}",)
    if cli.opposite:
        pair = parser.add_mutually_exclusive_group()
        pair.add_argument(*flags, dest=name, action="store_const", const=True, help=help)
        reverse = f"the reverse of {flags[0]}"
        pair.add_argument(cli.opposite, dest=name, action="store_const", const=False, help=reverse)
        return
    if option.type is bool:
        parser.add_argument(*flags, dest=name, action="store_true", help=help)
        return
    settings: dict[str, Any] = {"help": help, "type": option.type if option.type in (int, Path) else str}
    if choices := get_args(option.type) if get_origin(option.type) is Literal else cli.choices:
        settings["choices"] = choices
    else:
        settings["metavar"] = cli.metavar or (name if option.is_positional else name[0]).upper()
    if option.is_positional:
        nargs = "+" if option.is_list else None if option.is_required else "?"
        settings["nargs"] = cli.nargs or nargs
        parser.add_argument(name, **settings)
        return
    if option.is_list:
        settings |= {"action": "extend", "nargs": cli.nargs} if cli.nargs else {"action": "append"}
    parser.add_argument(*flags, dest=name, required=option.is_required, **settings)


def _perform(action: Action, home: Home, arguments: Arguments) -> int:
    call = Call(home, partial(identify, home), warn, progress, wants_json=arguments.json)
    result = action.perform(call, **_values(action, arguments))
    text = action.page(result.text, getattr(arguments, "page", 1), "add --page {}")
    if getattr(arguments, "json_page", None) is None:
        show(arguments, result.value, text)
    else:
        from ...fleet.text import json_page

        # Never indent: the page's size was measured without indentation.
        print(json.dumps(json_page(result.value, arguments.json_page), ensure_ascii=False, default=str))
    if result.note:
        progress(result.note)
    return int(result.failed)


def _values(action: Action, arguments: Arguments) -> dict[str, Any]:
    """Return the values of the options that were given, so that the others keep the action's defaults."""
    values = {}
    for option in action.options:
        value = getattr(arguments, option.name)
        if option.cli.nargs and option.type is str:
            value = " ".join(value)
        elif option.cli.is_file or (option.cli.stdin_bytes and value == "-"):
            with nullcontext(sys.stdin.buffer) if value == "-" else open(value, "rb") as source:
                decoded = decode_text(read_input(source, option.cli.stdin_bytes, f"the {option.name}"))
            warn(decoded.warnings("the input"))
            value = decoded.text
        if value is not None:
            values[option.name] = value
    return values
