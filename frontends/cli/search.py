"""`search`."""

from typing import Any

from ...memory.home import Home
from ...memory.recall.reader import reader_of
from ...memory.recall.search import DEFAULT_LIMIT, search
from ..results import result_lines
from .options import calling
from .output import show, warn
from .parser import Arguments, Parser


def search_command(parser: Parser) -> None:
    parser.add_argument(
        "query", nargs="*", metavar="QUERY", help="a question, words, an identifier or an error"
    )
    layer = parser.add_mutually_exclusive_group()
    layer.add_argument("--project", metavar="P", help="default: that of the working directory")
    layer.add_argument("--all-projects", action="store_true", help="search every project")
    parser.add_argument("--limit", metavar="N", type=int, default=DEFAULT_LIMIT, help="default: %(default)s")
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
    reader = None if arguments.all_projects else reader_of(home, calling(home, arguments))
    project, layers = (reader.project, reader.layers) if reader else (None, None)
    found = search(
        home,
        " ".join(arguments.query),
        layers,
        arguments.limit,
        lambda message: warn([message]),
        reader=reader,
    )
    nothing = "Nothing found."
    if layers:
        nothing = (
            f"Nothing found in {f'{project} or ' if project else ''}the org; --all-projects looks further."
        )
    show(arguments, [view.as_json() for view in found], result_lines(found, project) or nothing)
