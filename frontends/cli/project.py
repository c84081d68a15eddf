"""`project`."""

from ...jobs.project import list_projects, make_private, rename, share
from ...memory.home import Home
from ...memory.wording import count
from .output import show, warn
from .parser import Arguments, Parser


def project_command(parser: Parser) -> None:
    parser.runs(
        _list, "dreamfold project", "dreamfold project rename shop store", "dreamfold project private diary"
    )
    commands = parser.add_subparsers(dest="action", metavar="ACTION")
    commands.add_parser("list", help="list the projects").runs(_list)
    for name, summary in (("rename", "give a project a new name"), ("merge", "move a project into another")):
        command = commands.add_parser(name, help=summary)
        command.add_argument("project", metavar="PROJECT")
        command.add_argument("to", metavar="TO")
        command.runs(_rename)
    for name, summary in (
        ("private", "keep a project off the remote"),
        ("share", "let a private project sync"),
    ):
        command = commands.add_parser(name, help=summary)
        command.add_argument("project", metavar="PROJECT")
        command.runs(_set_privacy)


def _list(home: Home, arguments: Arguments) -> None:
    projects = list_projects(home)
    lines = [
        f"{one.name:<24} {count(one.entries, 'entry')}, {one.pending} pending{', private' * one.private}"
        for one in projects
    ]
    show(arguments, [one._asdict() for one in projects], "\n".join(lines) or "No projects yet.")


def _rename(home: Home, arguments: Arguments) -> None:
    corrected = rename(home, arguments.project, arguments.to, merge=arguments.action == "merge")
    warn(corrected.warnings)
    text = f'"{arguments.project}" is now "{arguments.to}". The old name keeps leading there.'
    show(arguments, corrected.as_json(), text)


def _set_privacy(home: Home, arguments: Arguments) -> None:
    is_private = arguments.action == "private"
    name = (make_private if is_private else share)(home, arguments.project)
    text = (
        f'From now on, "{name}" stays on this machine. What it had already synced stays on the remote.'
        if is_private
        else f'"{name}" syncs again, with its history.'
    )
    show(arguments, {"project": name, "private": is_private}, text)
