"""`remember`, `wrap-up` and `relate`."""

import os
import sys
from typing import get_args

from ...jobs.record import Recorded, relate, remember, wrap_up
from ...memory import limits
from ...memory.errors import InputError
from ...memory.events.item import Item, read_item
from ...memory.events.relations import VERDICTS
from ...memory.files import decode
from ...memory.home import Home
from ...memory.wording import shorten
from ..results import recorded_lines
from .options import CALLER_OPTIONS, calling
from .output import show, warn
from .parser import Arguments, Parser

_FLAGS = {"paths": "path", "cues": "cue"}
_VALUES = {
    "paths": "GLOB",
    "cues": "WORDS",
    "steps": "MARKDOWN",
    "detail": "TEXT",
    "supersedes": "ID",
    "closes": "ID",
    "at": "TIME",
    "until": "TIME",
}
_HOW_TO_RELATE = """
Say how each statement stands to its similar entries, by running one of:
  dreamfold relate {0} same {1}      # it says what the entry says
  dreamfold relate {0} update {1}    # it replaces the entry
  dreamfold relate {0} distinct {1}  # they look alike, and both hold
An entry that is plainly about something else needs no answer."""


def remember_command(parser: Parser) -> None:
    parser.add_argument(
        "text",
        metavar="TEXT",
        help="one claim; a list or code after a colon becomes its steps; - reads stdin",
    )
    for key in Item._fields[1:]:
        _add_option(parser, key)
    parser.runs(
        _remember,
        'dreamfold remember "The dev server listens on port 7200."',
        'dreamfold remember "Jobs run on Celery." --kind decision --why "Cron cannot retry."',
        'dreamfold remember "Deploys are frozen." --org --until 2027-01-04',
    )


def wrap_up_command(parser: Parser) -> None:
    parser.description = (
        "Record what a session learned: JSON lines, a JSON array or a YAML list of items.\n"
        f"An item's keys: {', '.join(Item._fields)}."
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help="the batch (default: stdin)")
    source.add_argument("--items", metavar="JSON", help="the batch itself")
    for key in CALLER_OPTIONS:
        _add_option(parser, key)
    parser.runs(
        _wrap_up,
        """dreamfold wrap-up --items '[{"text": "CI needs Docker."}, {"text": "Use uv.", "kind": "rule"}]'""",
        "dreamfold wrap-up notes.yaml --project shop",
    )


def relate_command(parser: Parser) -> None:
    parser.add_argument("event", metavar="EVENT", help="the id of the statement that you recorded")
    parser.add_argument("verdict", choices=VERDICTS, help="update: the event replaces the entry")
    parser.add_argument("id", metavar="ID", help="the id of the similar entry")
    parser.runs(_relate, "dreamfold relate 4m0c8w2hx7ab update 7f3k2q9x")


def _add_option(parser: Parser, key: str) -> None:
    """The option for one key of an item. That of a list is repeated, so it is named in the singular."""
    kind, help = get_args(Item.__annotations__[key])
    flag, metavar = f"--{_FLAGS.get(key, key).replace('_', '-')}", _VALUES.get(key, key[0].upper())
    if kind is bool:
        parser.add_argument(flag, dest=key, action="store_true", help=help)
    else:
        parser.add_argument(
            flag, dest=key, metavar=metavar, action="store" if kind is str else "append", help=help
        )


def _remember(home: Home, arguments: Arguments) -> None:
    fields = {key: getattr(arguments, key) for key in Item._fields if key not in CALLER_OPTIONS}
    if arguments.text == "-":
        fields["text"] = decode(sys.stdin.buffer.read())
    _show(arguments, remember(home, calling(home, arguments, claim=not arguments.org), read_item(fields)))


def _wrap_up(home: Home, arguments: Arguments) -> None:
    from ...memory.events.batch import parse_items

    items = parse_items(_read(arguments.file) if arguments.items is None else arguments.items)
    _show(arguments, wrap_up(home, calling(home, arguments, claim=True), items))


def _read(file: str | None) -> str:
    if file in (None, "-"):
        if sys.stdin.isatty():
            raise InputError("there is no batch to record", "give a FILE or --items, or pipe it in")
        data = sys.stdin.buffer.read(limits.BATCH_BYTES + 1)
    else:
        try:
            with open(os.path.expanduser(str(file)), "rb") as batch:
                data = batch.read(limits.BATCH_BYTES + 1)
        except OSError as error:
            hint = "give the batch itself with --items"
            raise InputError(f"{shorten(str(file))}: {error.strerror}", hint) from None
    if len(data) > limits.BATCH_BYTES:
        raise InputError(f"the batch is larger than the limit of {limits.BATCH_BYTES:,} bytes")
    return decode(data)


def _show(arguments: Arguments, recorded: Recorded) -> None:
    warn(recorded.warnings)
    lines, related = recorded_lines(recorded)
    lines += [_HOW_TO_RELATE.format(*related[0])] if related else []
    show(arguments, recorded.as_json(), "\n".join(lines))


def _relate(home: Home, arguments: Arguments) -> None:
    relation = relate(home, calling(home, arguments), arguments.event, arguments.verdict, arguments.id)
    show(arguments, relation._asdict(), f"Noted: {relation.verdict}. The next dream applies it.")
