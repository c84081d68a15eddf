"""`mcp`."""

import sys

from ....memory.home import Home
from ..output import progress
from ..parser import Arguments, Parser


def mcp_command(parser: Parser) -> None:
    parser.add_argument(
        "--no-fleet", action="store_true", help="offer the memory tools alone, which saves tokens"
    )
    parser.runs(_mcp, "claude mcp add --scope user dreamfold -- dreamfold mcp", "dreamfold mcp --no-fleet")


def _mcp(home: Home, arguments: Arguments) -> None:
    from ...mcp.server import make_server

    if sys.stdin.isatty():
        progress(
            "Waiting for an MCP client on stdin; `dreamfold setup` connects your agents. Ctrl-D ends it."
        )
    make_server(home, fleet=not arguments.no_fleet).run()
