"""`search`."""

from typing import Any

from ....memory.errors import InputError
from ....memory.home import Home
from ...actions.reading import search
from ...signatures import options_of
from ..actions import act, add_options
from ..output import show
from ..parser import Arguments, Parser


def search_command(parser: Parser) -> None:
    add_options(parser, options_of(search))
    parser.add_argument("--project", metavar="P", help="default: that of the working directory")
    _take_unknown_options_as_text(parser)
    parser.runs(
        _search,
        'dreamfold search "how are failed deliveries retried?"',
        "dreamfold search ECONNRESET --all-projects",
    )


def _take_unknown_options_as_text(parser: Parser) -> None:
    """`--no-verify` is a query like any other, and so are words after an option."""
    parse_known = parser.parse_known_args

    def parse(*given: Any, **named: Any) -> tuple[Arguments, list[str]]:
        arguments, unknown = parse_known(*given, **named)
        if not arguments.query and not unknown:
            parser.error("give something to search for")
        if arguments.query and any(word.startswith("--") for word in unknown):
            # Beside a query, it is more likely a mistyped option.
            return arguments, unknown
        arguments.query = [*arguments.query, *unknown]
        return arguments, []

    parser.parse_known_args = parse  # type: ignore[method-assign,assignment]


def _search(home: Home, arguments: Arguments) -> None:
    if arguments.project and arguments.all_projects:
        raise InputError("give --project or --all-projects, not both")
    shown = act(search, home, arguments)
    show(arguments, shown.value, shown.text)
