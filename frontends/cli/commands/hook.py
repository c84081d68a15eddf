"""The help of `dreamfold hook`. A real call skips the parser: see `main`."""

from ....memory.home import Home
from ...hooks import run_hook
from ...hooks.call import EVENTS, RUNTIMES
from ..parser import Arguments, Parser


def hook_command(parser: Parser) -> None:
    parser.description = (
        "What runtimes call during a session, with a JSON payload on stdin.\n"
        "`dreamfold setup` installs these calls. The exit code is always 0; failures go to\n"
        ".dreamfold/logs/hooks.log in the home."
    )
    parser.add_argument("event", choices=EVENTS, help="what is happening in the session")
    parser.add_argument("--runtime", choices=RUNTIMES, required=True, help="who is calling")
    parser.runs(_hook, "echo '{}' | dreamfold hook session-start --runtime claude")


def _hook(home: Home, arguments: Arguments) -> int:
    return run_hook([arguments.event, "--runtime", arguments.runtime, "--home", str(home.root)])
