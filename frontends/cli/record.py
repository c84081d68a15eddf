"""`remember`, `wrap-up` and `relate`."""

import os
import sys

from ...jobs.record import KEYS, Recorded, relate, remember, wrap_up
from ...memory import limits
from ...memory.errors import InputError
from ...memory.events.relations import VERDICTS
from ...memory.files import decode
from ...memory.home import Home
from ...memory.layout import KINDS
from ...memory.wording import shorten
from ..results import recorded_lines
from .output import show, warn
from .parser import Arguments, Parser

_HOW_TO_RELATE = """
Say how each statement stands to its similar entries, by running one of:
  dreamfold relate {0} same {1}      # it says what the entry says
  dreamfold relate {0} update {1}    # it replaces the entry
  dreamfold relate {0} distinct {1}  # they look alike, and both hold
An entry that is plainly about something else needs no answer."""


def remember_command(parser: Parser) -> None:
    parser.add_argument(
        "text", metavar="TEXT", help="one claim; what follows a blank line stays on this machine"
    )
    parser.add_argument("--kind", metavar="K", help=f"{', '.join(KINDS)} (default: fact)")
    parser.add_argument("--why", metavar="W", help="the reason")
    _add_author(parser)
    parser.add_argument("--org", action="store_true", help="record it for every project")
    parser.add_argument("--at", metavar="TIME", help="when it was learned (default: now)")
    parser.add_argument("--ref", metavar="R", help="a commit, pull request or ticket")
    parser.add_argument("--supersedes", metavar="ID", action="append", help="the entry that it replaces")
    parser.add_argument("--closes", metavar="ID", action="append", help="the thread or debt that it ends")
    parser.add_argument("--until", metavar="TIME", help="when it stops being true")
    parser.runs(
        _remember,
        'dreamfold remember "The dev server listens on port 7200."',
        'dreamfold remember "Jobs run on Celery." --kind decision --why "Cron cannot retry."',
        'dreamfold remember "Deploys are frozen." --org --until 2027-01-04',
    )


def wrap_up_command(parser: Parser) -> None:
    parser.description = (
        "Record what a session learned: JSON lines, a JSON array or a YAML list of items.\n"
        f"An item's keys: {', '.join(KEYS)}."
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help="the batch (default: stdin)")
    source.add_argument("--items", metavar="JSON", help="the batch itself")
    _add_author(parser)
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


def _add_author(parser: Parser) -> None:
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    parser.add_argument("--agent", metavar="A", help="default: the runtime that runs this")
    parser.add_argument("--session", metavar="S", help="default: the runtime's session")


def _remember(home: Home, arguments: Arguments) -> None:
    fields = {key: getattr(arguments, key, None) for key in KEYS if key != "text"}
    _show(arguments, remember(home, arguments.text, cwd=None, **fields))


def _wrap_up(home: Home, arguments: Arguments) -> None:
    from ...memory.events.batch import parse_items

    items = parse_items(_read(arguments.file) if arguments.items is None else arguments.items)
    author = {"project": arguments.project, "agent": arguments.agent, "session": arguments.session}
    _show(arguments, wrap_up(home, items, **author))


def _read(file: str | None) -> str:
    if file in (None, "-"):
        if sys.stdin.isatty():
            raise InputError("there is no batch to record", "give a FILE or --items, or pipe it in")
        return decode(sys.stdin.buffer.read(limits.BATCH_BYTES + 1))
    try:
        with open(os.path.expanduser(str(file)), "rb") as batch:
            return decode(batch.read(limits.BATCH_BYTES + 1))
    except OSError as error:
        raise InputError(
            f"{shorten(str(file))}: {error.strerror}", "give the batch itself with --items"
        ) from None


def _show(arguments: Arguments, recorded: Recorded) -> None:
    warn(recorded.warnings)
    lines, related = recorded_lines(recorded)
    lines += [_HOW_TO_RELATE.format(*related[0])] if related else []
    show(arguments, recorded.as_json(), "\n".join(lines))


def _relate(home: Home, arguments: Arguments) -> None:
    relation = relate(home, arguments.event, arguments.verdict, arguments.id)
    show(arguments, relation._asdict(), f"Noted: {relation.verdict}. The next dream applies it.")
