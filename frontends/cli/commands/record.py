"""`remember`, `wrap-up` and `relate`."""

import os
import sys

from ....memory import limits
from ....memory.errors import InputError
from ....memory.events.item import Item, read_item
from ....memory.files import decode
from ....memory.home import Home
from ....memory.wording import shorten
from ...actions import Call, Shown
from ...actions.recording import relate, remember, wrap_up
from ...signatures import fields_of
from ..actions import CALLER_OPTIONS, add_action, add_options, calling, values_of
from ..output import show, warn
from ..parser import Arguments, Parser

_OPTIONS = fields_of(Item)
_HOW_TO_RELATE = """
If a similar entry is about the same thing, say how: `dreamfold relate EVENT same|update|distinct ENTRY`.
`same`: the entry already says it. `update`: yours replaces the entry. `distinct`: both hold."""


def remember_command(parser: Parser) -> None:
    parser.description = (
        "Record one statement. What follows a first paragraph that ends in a colon becomes its steps.\n"
        "Anything else after a blank line stays on this machine. With - as its text, it is read from stdin."
    )
    add_options(parser, _OPTIONS)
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
    add_options(parser, [option for option in _OPTIONS if option.name in CALLER_OPTIONS])
    parser.runs(
        _wrap_up,
        """dreamfold wrap-up --items '[{"text": "CI needs Docker."}, {"text": "Use uv.", "kind": "rule"}]'""",
        "dreamfold wrap-up notes.yaml --project shop",
    )


def relate_command(parser: Parser) -> None:
    add_action(parser, relate, "dreamfold relate 4m0c8w2hx7ab update 7f3k2q9x")


def _remember(home: Home, arguments: Arguments) -> None:
    values = values_of(arguments, [option for option in _OPTIONS if option.name not in CALLER_OPTIONS])
    if arguments.text == "-":
        values["text"] = decode(sys.stdin.buffer.read())
    _show(
        arguments, remember(Call(home, calling(home, arguments, claim=not arguments.org)), read_item(values))
    )


def _wrap_up(home: Home, arguments: Arguments) -> None:
    from ....memory.events.item import parse_items

    items = parse_items(_read(arguments.file) if arguments.items is None else arguments.items)
    _show(arguments, wrap_up(Call(home, calling(home, arguments, claim=True)), items))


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


def _show(arguments: Arguments, shown: Shown) -> None:
    warn(shown.warnings)
    advice = [_HOW_TO_RELATE] if shown.result else []
    show(arguments, shown.value, "\n".join([shown.text, *advice]))
