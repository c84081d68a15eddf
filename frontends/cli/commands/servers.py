"""The long-running commands `web` and `mcp`, and the help of `hook`."""

import sys
from pathlib import Path

from ....memory.errors import InputError
from ....memory.home import Home
from ....memory.runtimes import CHATS
from ....memory.wording import count
from ...hooks import run_hook
from ...hooks.call import EVENTS, RUNTIMES
from ..output import progress, show
from ..parser import Arguments, Parser


def web_command(parser: Parser) -> None:
    parser.add_argument("--port", metavar="N", type=int, default=0, help="default: any free port")
    parser.add_argument("--no-open", action="store_true", help="print the link without opening a browser")
    parser.add_argument(
        "--launch", action="store_true", help="open the page that is running, or start one in the background"
    )
    parser.add_argument(
        "--export", metavar="DIR", type=Path, help="write a read-only copy to host or share, then exit"
    )
    parser.add_argument("--project", metavar="NAME", default="", help="with --export: only this project")
    parser.runs(_web, "dreamfold web", "dreamfold web --port 7420 --no-open", "dreamfold web --export site")


def _web(home: Home, arguments: Arguments) -> None:
    if arguments.export is not None:
        _export(home, arguments)
    elif arguments.project:
        raise InputError("--project applies only to an export", "add --export DIR")
    elif arguments.launch:
        _launch(home, arguments)
    else:
        _serve(home, arguments)


def _launch(home: Home, arguments: Arguments) -> None:
    import webbrowser

    from ...web.background import launch

    if arguments.port:
        raise InputError("--launch cannot be used with --port", "leave --port out")
    page = launch(home)
    show(arguments, {"url": page.link, "port": page.port}, page.link)
    if not arguments.no_open:
        webbrowser.open(page.link)


def _serve(home: Home, arguments: Arguments) -> None:
    import threading
    import webbrowser
    from contextlib import suppress

    from ...web.background import announced
    from ...web.server import PageServer

    server = PageServer(home, arguments.port)
    with suppress(KeyboardInterrupt), announced(home, server.link, server.port):
        show(arguments, {"url": server.link, "port": server.port}, server.link)
        sys.stdout.flush()
        progress("Keep this link to yourself: it can change your memory. Ctrl-C stops the page.")
        if not arguments.no_open:
            # Use a thread: with some browsers, `open` blocks until the browser is closed.
            threading.Thread(target=webbrowser.open, args=(server.link,), daemon=True).start()
        server.serve()


def _export(home: Home, arguments: Arguments) -> None:
    from ...web.export import export

    exported = export(home, arguments.export, arguments.project)
    text = f"Exported {count(exported.entries, 'entry')} to {exported.path}"
    if exported.left_out:
        text += f"\nLeft out as private: {', '.join(exported.left_out)}"
    if exported.waiting:
        text += f"\nLeft out until `dreamfold dream` has run: {count(exported.waiting, 'pending event')}"
    show(arguments, exported._asdict(), text)


def mcp_command(parser: Parser) -> None:
    parser.add_argument(
        "--no-fleet", action="store_true", help="offer only the memory tools, which saves tokens"
    )
    parser.add_argument("--runtime", choices=CHATS, help="serve this chat app, whose calls name the project")
    parser.add_argument(
        "--plugin",
        action="store_true",
        help="offer no tools if `setup` has given Claude Code this server too",
    )
    parser.runs(_mcp, "claude mcp add --scope user dreamfold -- dreamfold mcp", "dreamfold mcp --no-fleet")


def _mcp(home: Home, arguments: Arguments) -> None:
    from mcp.server import MCPServer

    from ...mcp.bounded_input import bounded_stdin
    from ...mcp.server import make_server

    if sys.stdin.isatty():
        progress(
            "Waiting for an MCP client on stdin; `dreamfold setup` connects your agents. Ctrl-D ends it."
        )
    if arguments.plugin:
        from ...setup.connection import claude_has_server

        if claude_has_server():
            # Exiting would make Claude Code report a failed server.
            MCPServer("dreamfold", log_level="WARNING").run()
            return
    with bounded_stdin():
        make_server(home, fleet=not arguments.no_fleet, chat_app=arguments.runtime).run()


def hook_command(parser: Parser) -> None:
    """Describe `hook` for `--help` and the reference. `main` runs real hook calls without a parser."""
    parser.description = (
        "Handle a session event. Agent runtimes call this with a JSON payload on stdin.\n"
        "`dreamfold setup` installs these calls. The exit code is always 0; failures go to\n"
        ".dreamfold/logs/hooks.log in the home."
    )
    parser.add_argument("event", choices=EVENTS, help="what is happening in the session")
    parser.add_argument("--runtime", choices=RUNTIMES, required=True, help="the calling runtime")
    parser.runs(_hook, "echo '{}' | dreamfold hook session-start --runtime claude")


def _hook(home: Home, arguments: Arguments) -> int:
    return run_hook([arguments.event, "--runtime", arguments.runtime, "--home", str(home.root)])
