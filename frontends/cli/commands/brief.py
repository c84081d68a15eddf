"""`brief`."""

from pathlib import Path

from ....memory.home import Home
from ....memory.recall.brief import brief as make_brief
from ....memory.recall.reader import Reader
from ....memory.wording import count
from ...actions import Shown
from ...actions.reading import brief
from ...signatures import options_of
from ..actions import act, add_options
from ..options import chosen_layer
from ..output import show
from ..parser import Arguments, Parser


def brief_command(parser: Parser) -> None:
    add_options(parser, options_of(brief))
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    parser.add_argument("--session", metavar="S", help="the session that is being told")
    parser.add_argument(
        "--write", metavar="FILE", type=Path, help="keep the brief as a marked block in this file"
    )
    parser.runs(
        _brief,
        "dreamfold brief",
        'dreamfold brief --task "fix the webhook retries" --budget 800',
        "dreamfold brief --write AGENTS.md",
    )


def _brief(home: Home, arguments: Arguments) -> None:
    shown = _write(home, arguments) if arguments.write else act(brief, home, arguments)
    show(arguments, shown.value, shown.text)


def _write(home: Home, arguments: Arguments) -> Shown:
    from ....jobs.brief_file import write_brief

    # A file is read by many sessions, and on other machines, so it is addressed to none.
    reader = Reader(chosen_layer(home, arguments.project))
    told = make_brief(home, reader, budget=arguments.budget, task=arguments.task or "")
    write_brief(arguments.write.expanduser(), told.text)
    return Shown(
        told.as_json(), f"{arguments.write} holds the brief, with {count(len(told.entries), 'entry')}."
    )
