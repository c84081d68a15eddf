"""`project`, `schedule` and `fleet`, whose subcommands are actions. A new subcommand needs no change here."""

import os
import sys
from argparse import _SubParsersAction

from ....memory.errors import DreamfoldError
from ....memory.home import Home
from ...actions import Action, actions_in
from ..output import show
from ..parser import Arguments, Parser, add_action


def project_command(parser: Parser) -> None:
    from ...actions import projects

    add_action(parser, projects.list_all)
    parser.set_examples(
        "dreamfold project",
        "dreamfold project rename shop store",
        "dreamfold project private diary",
        "dreamfold project pin shop",
        "dreamfold project off",
    )
    _add_subcommands(parser.add_subparsers(metavar="ACTION"), actions_in(projects))


def schedule_command(parser: Parser) -> None:
    from ...actions import schedule

    parser.set_examples("dreamfold schedule install", "dreamfold schedule run --once")
    actions = actions_in(schedule)
    names = "|".join(action.name for action in actions)
    _add_subcommands(parser.add_subparsers(title="subcommands", metavar=names), actions)


def fleet_command(parser: Parser) -> None:
    from ...fleet import ALL_ACTIONS, GROUPS

    parser.set_examples(
        "dreamfold fleet review request --to claude --summary 'Add partial refunds'",
        "dreamfold fleet inbox",
        "dreamfold fleet task claim",
    )
    levels = {"": parser.add_subparsers(title="subcommands", metavar="SUBCOMMAND")}

    def add(name: str, summary: str) -> Parser:
        group, _, last = name.rpartition(" ")
        if group not in levels:
            levels[group] = add(group, GROUPS[group]).add_subparsers(
                title="subcommands", metavar="SUBCOMMAND"
            )
        return levels[group].add_parser(last, help=summary, description=summary)

    for action in ALL_ACTIONS:
        add_action(add(action.name, action.summary), action)
    _add_a2a(add("a2a", "Serve a queue to remote agents over A2A."))


def _add_subcommands(subparsers: "_SubParsersAction[Parser]", actions: list[Action]) -> None:
    for action in actions:
        phrase = action.summary[0].lower() + action.summary[1:].removesuffix(".")
        add_action(subparsers.add_parser(action.name, help=phrase), action)


def _add_a2a(parser: Parser) -> None:
    from ....fleet.task_state import DEFAULT_QUEUE

    parser.add_argument("--project", help="default: the working directory's project")
    parser.add_argument(
        "--queue", default=DEFAULT_QUEUE, help="the queue for incoming tasks (default: %(default)s)"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; any but loopback needs DREAMFOLD_A2A_TOKEN",
    )
    parser.add_argument("--port", type=int, default=8742, help="0 picks a free port (default: %(default)s)")
    parser.add_argument("--url", default="", help="the address on the agent card, if behind a proxy")
    parser.runs(_serve_a2a, "dreamfold fleet a2a --project shop")


def _serve_a2a(home: Home, arguments: Arguments) -> None:
    from ....fleet.agents import join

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
