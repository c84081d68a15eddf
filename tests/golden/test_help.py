"""The help of every command, and what bad usage prints."""

import re

from golden.terminal import needs_argparse_3_11

pytestmark = needs_argparse_3_11


def show_help(terminal, command):
    text = terminal.run(f"{command} --help")
    for listing in re.findall(r"^  (?:[A-Z]+|[a-z|-]+)\n((?:    .*\n)+)", text, re.MULTILINE):
        for name in re.findall(r"^    ([a-z][\w-]*)", listing, re.MULTILINE):
            show_help(terminal, f"{command} {name}")


def test_help(terminal):
    terminal.start("help/commands")
    for command in re.findall(r"^  ([a-z][\w-]*)  ", terminal.run("--help"), re.MULTILINE):
        terminal.start("help/fleet" if command == "fleet" else "help/commands")
        show_help(terminal, command)
    terminal.compare()


def test_bad_usage(terminal):
    terminal.quietly("init")
    terminal.start("errors/usage")
    for line in (
        "serach carts",
        "remember",
        "remember 'Carts live in Redis.' --colour red",
        "search carts --limit many",
        "setup --runtime emacs",
        "answer abcdefgh maybe",
        "fleet send --to codex",
        "fleet task finish",
    ):
        terminal.run(line, code=2)
    terminal.compare()
