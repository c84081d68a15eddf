"""`demo`."""

from pathlib import Path

from ....memory.home import Home
from ..output import progress, show
from ..parser import Arguments, Parser


def demo_command(parser: Parser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="a new folder (default: a temporary one)"
    )
    parser.runs(_demo, "dreamfold demo", "dreamfold demo ./try-dreamfold")


def _demo(home: Home, arguments: Arguments) -> None:
    from ....jobs.demo import demo

    show(arguments, demo(arguments.folder, progress if arguments.json else print)._asdict(), "")
