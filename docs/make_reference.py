"""Writes the generated parts of commands.md from the program itself: `python docs/make_reference.py`."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from dreamfold.frontends.cli.parser import COMMANDS, command_parser
from dreamfold.memory.home.settings import MEANINGS, Settings

PAGE = Path(__file__).with_name("commands.md")

VARIABLES = {
    "DREAMFOLD_HOME": "the home, if `--home` is not given; if unset, the path that `setup` saved in "
    "`~/.config/dreamfold/home`, else `~/dreamfold`",
    "DREAMFOLD_OFF=1": "no brief, recall or capture in this session; [start Codex with `--no-daemon`]"
    "(projects.md#switching-off)",
    "DREAMFOLD_MODELS=off": "run without the local models",
    "DREAMFOLD_AGENT": "the agent's name, in place of the one that is detected",
    "DREAMFOLD_SESSION": "the session's id, in place of the one that is detected",
    "DREAMFOLD_SCHEDULER": "the daily job's scheduler: `launchd`, `systemd`, `cron`, or `off` for none",
    "DREAMFOLD_FLEET_URL": "the fleet's server, in place of the `fleet_url` setting",
    "DREAMFOLD_A2A_TOKEN": "the bearer token that `fleet a2a` requires; at least 16 characters",
    "DREAMFOLD_ASKED=1": "lets an agent use `brief --write`, or write to another `--home`; "
    "at the start of a command, it makes the runtime ask its user first",
    "DREAMFOLD_DEBUG=1": "show a traceback for an unexpected error",
}
INTERNAL_VARIABLES = ("DREAMFOLD_EMPTY", "DREAMFOLD_JUDGING", "DREAMFOLD_PROBE")
"""Dreamfold sets these for its own child processes, so the page leaves them out."""

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_EVERYWHERE = ("help", "home", "json")


def reference() -> str:
    """Return the text of the page with its generated parts brought up to date."""
    parts = {"commands": _commands(), "settings": _settings(), "variables": _variables()}
    return _GENERATED.sub(lambda found: f"{found[1]}\n{parts[found[2]]}\n\n{found[3]}", PAGE.read_text())


def _commands() -> str:
    lines = []
    for group, commands in COMMANDS.items():
        lines += ["", f"## {group}"]
        for name, (_, summary) in commands.items():
            lines += _command(name, summary, command_parser(name))
    return "\n".join(lines).strip()


def _command(name: str, summary: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    yield from ("", f"### {name}", "", f"{summary[0].upper()}{summary[1:]}.")
    if arguments := _arguments(parser):
        yield from ("", "| argument | meaning |", "|---|---|")
        for argument in arguments:
            choices = f"one of {', '.join(argument.choices)}" if argument.choices else ""
            meaning = (argument.help or "") % {"default": argument.default}
            yield _row(f"`{_spelled(argument)}`", "; ".join(filter(None, (choices, meaning))))
    if subcommands := list(_subcommands(parser, name)):
        yield from ("", "| subcommand | does |", "|---|---|", *subcommands)


def _subcommands(parser: argparse.ArgumentParser, name: str) -> Iterator[str]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            summaries = {choice.dest: choice.help for choice in action._choices_actions}
            for word, inner in action.choices.items():
                usage = " ".join([name, word, *map(_in_usage, _arguments(inner))])
                own = _row(f"`{usage}`", summaries.get(word) or inner.description or "")
                yield from list(_subcommands(inner, f"{name} {word}")) or [own]


def _arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [
        action
        for action in parser._actions
        if action.dest not in _EVERYWHERE and action.help != argparse.SUPPRESS
        if not isinstance(action, argparse._SubParsersAction)
    ]


def _spelled(argument: argparse.Action) -> str:
    value = "" if argument.nargs == 0 else str(argument.metavar or argument.dest).upper()
    return " ".join(filter(None, (*argument.option_strings[:1], value)))


def _in_usage(argument: argparse.Action) -> str:
    spelled = argument.option_strings[0] if argument.option_strings else _spelled(argument)
    return spelled if argument.required else f"[{spelled}]"


def _settings() -> str:
    rows = (
        _row(f"`{name}`", str(default).lower(), MEANINGS[name])
        for name, default in Settings()._asdict().items()
    )
    return "\n".join(["| setting | default | meaning |", "|---|---|---|", *rows])


def _variables() -> str:
    rows = (_row(f"`{name}`", meaning) for name, meaning in VARIABLES.items())
    return "\n".join(["| variable | meaning |", "|---|---|", *rows])


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(reference())
