"""What commands print: a result on stdout, as text or JSON, and progress and warnings on stderr."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable


def show(arguments: Namespace, value: object, text: str) -> None:
    """Print `value` as JSON if `--json` was given, else `text`."""
    if arguments.json:
        print_json(value)
    elif text:
        print(text.rstrip("\n"))


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None, default=str))


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        progress(f"warning: {message}")
