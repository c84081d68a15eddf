"""`worksheet`."""

import sys

from ....memory import limits
from ....memory.files import decode
from ....memory.home import Home
from ...actions import curating
from ...signatures import options_of
from ..actions import act, add_options
from ..output import show
from ..parser import Arguments, Parser


def worksheet_command(parser: Parser) -> None:
    parser.description = (
        "Print the next entries that no language model has read, with instructions, or apply an answer.\n"
        "With - as the answer, it is read from stdin.\n"
        "In a project's folder it covers that project and the org; elsewhere, all but private projects."
    )
    add_options(parser, options_of(curating.worksheet))
    parser.add_argument("--project", metavar="P", help="only this project")
    parser.runs(
        _worksheet,
        "dreamfold worksheet --json",
        """dreamfold worksheet --answer '{"worksheet": "5k0c8w2hx7ab", "junk": ["7f3k2q9x"]}'""",
        "dreamfold worksheet --answer - < answer.json",
    )


def _worksheet(home: Home, arguments: Arguments) -> None:
    if arguments.answer == "-":
        arguments.answer = decode(sys.stdin.buffer.read(limits.ANSWER_BYTES + 1))
    shown = act(curating.worksheet, home, arguments)
    show(arguments, shown.value, shown.text)
