"""Parses a command line, runs the command, and turns any failure into a message and an exit code."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from ...memory.errors import DreamfoldError, InputError
from ...memory.home import Home
from .output import print_json

Arguments = argparse.Namespace
Handler = Callable[[Home, Arguments], int | None]

_DISK_HINTS = {
    errno.ENOSPC: "free some disk space and run it again; nothing was lost",
    errno.EROFS: "the home is read-only here; `dreamfold setup` lets sandboxed agents record",
    errno.EACCES: "check the permissions; `dreamfold setup` lets sandboxed agents record",
}

# Command: (module, summary). The module is in `commands`, and has a function of the command's name, with
# `_command` after it, that fills in the command's parser.
COMMANDS = {
    "Start": {
        "setup": ("setup", "connect every agent on this machine and install the daily job"),
        "init": ("home", "make a home, adopt one in place, or join a remote"),
        "demo": ("home", "watch the whole loop run on two example machines"),
        "import": ("importing", "bring in other tools' memory files"),
    },
    "Record": {
        "remember": ("record", "record one statement"),
        "wrap-up": ("record", "record what a session learned"),
        "relate": ("record", "say how a recorded statement stands to a similar entry"),
    },
    "Read": {
        "brief": ("read", "print what a starting agent is told"),
        "recall": ("read", "give what concerns a prompt, a file or an error"),
        "told": ("read", "show what a session was told, and why"),
        "search": ("read", "find entries by words and meaning"),
        "list": ("entries", "list entries"),
        "why": ("entries", "show an entry's evidence and history"),
        "web": ("servers", "see and correct the memory in a browser"),
    },
    "Curate": {
        "dream": ("dream", "fold new events into the curated files"),
        "worksheet": ("dream", "give a language model the unread entries, or apply its answer"),
        "report": ("dream", "show what a run changed"),
        "review": ("entries", "list the questions that the dream left open"),
        "answer": ("entries", "settle a question"),
        "decide": ("entries", "settle a question for your user, with the answer that they gave"),
        "check": ("check", "hold the entries, or a file such as CLAUDE.md, against the code"),
        "edit": ("correct", "reword an entry"),
        "promote": ("correct", "move an entry to the org layer now"),
        "forget": ("correct", "retire an entry, or erase it"),
        "bring-back": ("correct", "believe a forgotten, replaced or ended entry again"),
        "undo": ("correct", "take back a run, or the last change to an entry"),
        "project": ("project", "list, rename or merge projects, or keep one off the remote"),
    },
    "Run": {
        "sync": ("sync", "exchange the curated layer with the remote"),
        "schedule": ("schedule", "install, remove, show or run the daily job"),
        "status": ("health", "show the state of this home"),
        "doctor": ("health", "check the home and its connections, and rebuild the index"),
        "config": ("home", "show or change settings"),
    },
    "Agents": {
        "fleet": ("fleet", "inboxes, reviews, tasks, locks and topics"),
        "mcp": ("servers", "serve the memory to an agent over MCP"),
        "hook": ("servers", "what runtimes call during a session"),
    },
}


class Parser(argparse.ArgumentParser):
    """A parser that takes `--home` and `--json` at every level, subcommands included."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(allow_abbrev=False, **options)
        shared = self.add_argument_group("options of every command")
        hidden = argparse.SUPPRESS
        shared.add_argument(
            "--home", metavar="DIR", default=hidden, help="the home (default: $DREAMFOLD_HOME or ~/dreamfold)"
        )
        shared.add_argument("--json", action="store_true", default=hidden, help="print one JSON value")

    def runs(self, handler: Handler, *examples: str) -> None:
        """Name the function that does this command, and the examples that end its help."""
        self.set_defaults(handler=handler)
        if examples:
            self.epilog = "examples:\n" + "\n".join(f"  {example}" for example in examples)

    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"see `{self.prog} --help`")


def command_parser(name: str) -> Parser:
    commands = {name: command for group in COMMANDS.values() for name, command in group.items()}
    if name not in commands:
        from difflib import get_close_matches

        likely = get_close_matches(name, commands, n=1)
        hint = f"did you mean `dreamfold {likely[0]}`?" if likely else "see `dreamfold --help`"
        raise InputError(f'there is no command "{name}"', hint)
    module, summary = commands[name]
    parser = Parser(prog=f"dreamfold {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    getattr(import_module(f".commands.{module}", __package__), f"{name.replace('-', '_')}_command")(parser)
    return parser


def dispatch(arguments: list[str], position: int) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = _run(arguments, position)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except DreamfoldError as error:
        failure = error
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        failure = DreamfoldError(cause, _DISK_HINTS.get(error.errno or 0, ""))
    except Exception as error:
        if os.environ.get("DREAMFOLD_DEBUG"):
            raise
        failure = DreamfoldError(
            f"unexpected {type(error).__name__}: {error}",
            "this is a bug; set DREAMFOLD_DEBUG=1 for a traceback to report",
        )
    print(f"error: {failure.message}", file=sys.stderr)
    if failure.hint:
        print(f"hint: {failure.hint}", file=sys.stderr)
    if "--json" in arguments:
        print_json({"error": failure.message, "hint": failure.hint})
    return failure.exit_code


def overview() -> str:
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
        print(overview(), file=sys.stdout if asked else sys.stderr)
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
        from ..setup.permissions import refuse_unasked

        refuse_unasked(arguments[position], home, writes_file=writes_file)
    return handler(home, parsed) or 0
