"""`project`."""

from pathlib import Path

from ....jobs.project import (
    Whereabouts,
    list_projects,
    make_private,
    pin,
    rename,
    share,
    switch,
    unpin,
    which,
)
from ....memory.home import Home
from ....memory.projects import detect
from ....memory.projects.off import VARIABLE, is_session_off
from ....memory.wording import count
from ..output import show, warn
from ..parser import Arguments, Parser

_SOURCES = {
    detect.PIN: "{} is pinned to it",
    detect.WORKSPACE: "its workspace.json names {}",
    detect.REPOSITORY: "that of the repository at {}",
    detect.SUPERPROJECT: "this is a submodule of {}",
    detect.FOLDER: "that of the folder {}",
    detect.HOME: "{} is its folder in the home",
}


def project_command(parser: Parser) -> None:
    parser.runs(
        _list,
        "dreamfold project",
        "dreamfold project rename shop store",
        "dreamfold project private diary",
        "dreamfold project pin shop",
        "dreamfold project off",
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
    for name, summary, run in (
        ("which", "show a folder's project, and why it has it", _which),
        ("pin", "give a folder a project of your choice", _pin),
        ("unpin", "let a folder's project be detected again", _unpin),
    ):
        command = commands.add_parser(name, help=summary)
        if name == "pin":
            command.add_argument("project", metavar="PROJECT")
        command.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help="default: this one")
        command.runs(run)
    for name, summary in (
        ("off", "no brief, recall or capture for a project, on this machine"),
        ("on", "switch a project on again"),
    ):
        command = commands.add_parser(name, help=summary)
        command.add_argument("project", nargs="?", metavar="PROJECT", help="default: this folder's")
        command.runs(_switch)


def _list(home: Home, arguments: Arguments) -> None:
    projects = list_projects(home)
    lines = [
        f"{one.name:<24} {count(one.entries, 'entry')}, {one.pending} pending"
        + (", private" if one.private else "")
        + (", off" if one.off else "")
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


def _which(home: Home, arguments: Arguments) -> None:
    _show_whereabouts(arguments, which(home, Path(arguments.folder)))


def _pin(home: Home, arguments: Arguments) -> None:
    warnings: list[str] = []
    pinned = pin(home, Path(arguments.folder), arguments.project, warnings)
    warn(warnings)
    _show_whereabouts(arguments, pinned)


def _unpin(home: Home, arguments: Arguments) -> None:
    _show_whereabouts(arguments, unpin(home, Path(arguments.folder)))


def _show_whereabouts(arguments: Arguments, here: Whereabouts) -> None:
    if here.project:
        lines = [f'The project is "{here.project}": {_SOURCES[here.source].format(here.folder)}.']
    else:
        lines = ["This folder belongs to no project. `dreamfold project pin NAME` gives it one."]
    if here.off:
        lines.append(f"It is switched off by {VARIABLE if is_session_off() else '`dreamfold project off`'}.")
    show(arguments, here._asdict(), "\n".join(lines + here.advice))


def _switch(home: Home, arguments: Arguments) -> None:
    off = arguments.action == "off"
    project = switch(home, Path.cwd(), arguments.project, off=off)
    subject = f'"{project}"' if project else "This folder"
    if off:
        text = (
            f"{subject} is off on this machine: no brief, recall or capture. Its entries stay.\n"
            "`dreamfold project on` switches it on again."
        )
    else:
        text = f"{subject} is on."
        warn([f"{VARIABLE} is set, so this session stays off"] if is_session_off() else [])
    show(arguments, {"project": project, "off": off}, text)
