"""`fleet`: a subcommand for each action, and `status`, `sweep` and `a2a`."""

import json
import os
import sys
from functools import partial

from ....fleet.agents import join
from ....fleet.sweep import sweep
from ....fleet.tasks import DEFAULT_QUEUE
from ....fleet.text import json_page, page
from ....memory import clock
from ....memory.errors import DreamfoldError
from ....memory.files import decode
from ....memory.home import Home
from ...fleet import ACTIONS, GROUPS
from ...fleet.action import Action, Shown, Who
from ...fleet.agents import status
from ...signatures import Option
from ..output import show, warn
from ..parser import Arguments, Parser

_FROM_STDIN = ("body", "text", "report", "summary")
_PROJECT_HELP = "default: that of the working directory"


def fleet_command(parser: Parser) -> None:
    parser.epilog = (
        "examples:\n  dreamfold fleet review request --to claude --summary 'Add partial refunds'\n"
        "  dreamfold fleet inbox\n  dreamfold fleet task claim"
    )
    levels = {"": parser.add_subparsers(title="subcommands", metavar="SUBCOMMAND")}

    def add(name: str, summary: str) -> Parser:
        group, _, last = name.rpartition(" ")
        if group not in levels:
            levels[group] = add(group, GROUPS[group]).add_subparsers(
                title="subcommands", metavar="SUBCOMMAND"
            )
        return levels[group].add_parser(last, help=summary, description=summary)

    for action in ACTIONS:
        _add_action(add(action.name, action.summary), action)

    glance = add("status", status.__doc__ or "")
    glance.add_argument("--project", help="default: every project")
    _add_paging(glance)
    glance.runs(_status, "dreamfold fleet status")

    sweeping = add("sweep", "Expire, reroute, escalate and requeue now, as the daily job does.")
    sweeping.add_argument("--now", metavar="TIME", help="act as if it were this time")
    sweeping.runs(_sweep, "dreamfold fleet sweep")

    a2a = add("a2a", "Serve a queue to remote agents over A2A.")
    a2a.add_argument("--project", help=_PROJECT_HELP)
    a2a.add_argument("--queue", default=DEFAULT_QUEUE, help="where their tasks land (default: %(default)s)")
    a2a.add_argument("--host", default="127.0.0.1", help="beyond loopback, set DREAMFOLD_A2A_TOKEN")
    a2a.add_argument("--port", type=int, default=8742, help="0 picks a free one (default: %(default)s)")
    a2a.add_argument("--url", default="", help="the address on the agent card, if a proxy stands in front")
    a2a.runs(_serve, "dreamfold fleet a2a --project shop")


def _add_action(parser: Parser, action: Action) -> None:
    for option in action.options():
        _add_option(parser, option)
    parser.add_argument("--project", help=_PROJECT_HELP)
    parser.add_argument("--agent", "--from", help="who acts (default: $DREAMFOLD_AGENT, else the runtime)")
    parser.add_argument("--session", help="which of its sessions (default: the runtime's)")
    if action.spans_projects:
        parser.add_argument("--all-projects", action="store_true", help="those of every project")
    if action.is_paged:
        _add_paging(parser)
    parser.set_defaults(page=1, json_page=None, all_projects=False)
    examples = (f"dreamfold fleet {action.name} {example}".rstrip() for example in action.examples)
    parser.runs(partial(_act, action), *examples)


def _add_paging(parser: Parser) -> None:
    parser.add_argument("--page", type=int, default=1, metavar="N", help="which page of the text to show")
    parser.add_argument("--json-page", type=int, metavar="N", help="print one page of the JSON")


def _add_option(parser: Parser, option: Option) -> None:
    flag = f"--{option.name.replace('_', '-')}"
    help = option.help + ("; - reads stdin" if option.name in _FROM_STDIN else "")
    help += f" (default: {option.default})" if option.default and not option.is_required else ""
    kind = str if option.is_list else option.type
    if option.is_positional and (option.is_list or not option.is_required):
        parser.add_argument(option.name, nargs="+" if option.is_list else "?", help=help)
    elif option.is_positional:
        parser.add_argument(option.name, type=kind, help=help)
    elif kind is bool:
        parser.add_argument(flag, action="store_true", help=help)
    elif option.is_list:
        parser.add_argument(flag, action="append", required=option.is_required, help=f"{help}; repeatable")
    else:
        parser.add_argument(flag, type=kind, required=option.is_required, help=help)


def _act(action: Action, home: Home, arguments: Arguments) -> int:
    typed = {option.name: getattr(arguments, option.name) for option in action.options()}
    values = {
        name: decode(sys.stdin.buffer.read()) if value == "-" and name in _FROM_STDIN else value
        for name, value in typed.items()
        if value is not None
    }
    who = Who(arguments.project, arguments.agent, arguments.session, arguments.all_projects)
    shown, warnings = action.do(home, who, values)
    warn(warnings)
    _show(arguments, shown, action.page(shown.text, arguments.page, "add --page {}"))
    return int(shown.is_empty_handed)


def _status(home: Home, arguments: Arguments) -> None:
    shown = status(home, arguments.project)
    _show(arguments, shown, page(shown.text, arguments.page))


def _show(arguments: Arguments, shown: Shown, text: str) -> None:
    if arguments.json_page is not None:
        # Never indented: that would make the page larger than it was measured.
        print(json.dumps(json_page(shown.value, arguments.json_page), ensure_ascii=False, default=str))
    else:
        show(arguments, shown.value, text)


def _sweep(home: Home, arguments: Arguments) -> None:
    done = sweep(home.require(), clock.parse(arguments.now) if arguments.now else clock.now())
    show(arguments, done, page("\n".join(done), how="see `dreamfold fleet audit`") or "Nothing was due.")


def _serve(home: Home, arguments: Arguments) -> None:
    project = join(home, arguments.project).project
    try:
        from ...a2a import serve
    except ImportError as error:
        raise DreamfoldError(
            f"the A2A SDK cannot be loaded: {error}", "install Dreamfold again with its `a2a` extra"
        ) from None

    def announce(url: str) -> None:
        show(arguments, {"url": url}, f'Serving {project}\'s queue "{arguments.queue}" at {url}')
        sys.stdout.flush()

    token = os.environ.get("DREAMFOLD_A2A_TOKEN", "").strip()
    place = {"host": arguments.host, "port": arguments.port, "url": arguments.url}
    serve(home, project, arguments.queue, token=token, ready=announce, **place)
