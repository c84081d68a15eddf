"""The subcommands of `project`."""

from pathlib import Path
from typing import Annotated

from ...jobs import project as job
from ...memory.projects import detect
from ...memory.projects.off import is_session_off
from ...memory.projects.refs import SET_DEFAULT_BRANCH
from ...memory.sessions import OFF_VARIABLE
from ...memory.wording import count
from . import Call, Result, action

Folder = Annotated[str, "default: the working directory"]
OptionalProject = Annotated[str | None, "default: the current project"]

_SOURCES = {
    detect.PIN: "{} is pinned to it",
    detect.WORKSPACE: "its workspace.json names {}",
    detect.REPOSITORY: "detected from the repository at {}",
    detect.SUPERPROJECT: "this is a submodule of {}",
    detect.FOLDER: "detected from the folder {}",
    detect.HOME: "{} is its folder in the home",
}


@action("list")
def list_all(call: Call) -> Result:
    """List the projects."""
    projects = job.list_projects(call.home)
    lines = [
        f"{one.name:<24} {count(one.entries, 'entry')}, {one.pending} pending"
        + (", private" if one.private else "")
        + (", off" if one.off else "")
        for one in projects
    ]
    return Result([one._asdict() for one in projects], "\n".join(lines) or "No projects yet.")


@action("rename")
def rename(call: Call, project: str, to: str) -> Result:
    """Give a project a new name."""
    return _move(call, project, to, merge=False)


@action("merge")
def merge(call: Call, project: str, to: str) -> Result:
    """Move a project into another."""
    return _move(call, project, to, merge=True)


@action("private")
def make_private(call: Call, project: str) -> Result:
    """Keep a project off the remote."""
    warnings: list[str] = []
    name = job.make_private(call.home, project, warnings)
    call.warn(warnings)
    text = f'From now on, "{name}" stays on this machine. What it had already synced stays on the remote.'
    return Result({"project": name, "private": True}, text)


@action("share")
def share(call: Call, project: str) -> Result:
    """Let a private project sync."""
    name = job.share(call.home, project)
    return Result({"project": name, "private": False}, f'"{name}" syncs again, with its history.')


@action("which")
def which(call: Call, folder: Folder = "") -> Result:
    """Show a folder's project, and how it was detected."""
    return _folder_result(call, job.which(call.home, Path(folder)))


@action("pin")
def pin(call: Call, project: str, folder: Folder = "") -> Result:
    """Assign a folder to a project."""
    warnings: list[str] = []
    pinned = job.pin(call.home, Path(folder), project, warnings)
    call.warn(warnings)
    return _folder_result(call, pinned)


@action("unpin")
def unpin(call: Call, folder: Folder = "") -> Result:
    """Detect a folder's project automatically again."""
    return _folder_result(call, job.unpin(call.home, Path(folder)))


@action("off")
def turn_off(call: Call, project: OptionalProject = None) -> Result:
    """Turn off briefs, recall and capture for a project on this machine."""
    name = job.switch(call.home, Path.cwd(), project, off=True)
    text = (
        f"{_subject(name)} is off on this machine: no brief, recall or capture. Its entries stay.\n"
        "`dreamfold project on` switches it on again."
    )
    return Result({"project": name, "off": True}, text)


@action("on")
def turn_on(call: Call, project: OptionalProject = None) -> Result:
    """Switch a project on again."""
    name = job.switch(call.home, Path.cwd(), project, off=False)
    if is_session_off(call.home):
        call.warn([f"{OFF_VARIABLE} is set, so this session stays off"])
    return Result({"project": name, "off": False}, f"{_subject(name)} is on.")


def _move(call: Call, project: str, to: str, *, merge: bool) -> Result:
    corrected = job.rename(call.home, project, to, merge=merge)
    call.warn(corrected.warnings)
    return Result(corrected.as_json(), f'"{project}" is now "{to}". The old name still works as an alias.')


def _folder_result(call: Call, here: job.Whereabouts) -> Result:
    if here.project:
        lines = [f'The project is "{here.project}": {_SOURCES[here.source].format(here.folder)}.']
    else:
        lines = ["This folder belongs to no project. `dreamfold project pin NAME` assigns one."]
    if here.default_branch:
        lines.append(f"Its default branch is {here.default_branch}; `{SET_DEFAULT_BRANCH}` names another.")
    if here.off:
        switch = OFF_VARIABLE if is_session_off(call.home) else "`dreamfold project off`"
        lines.append(f"It is switched off by {switch}.")
    return Result(here._asdict(), "\n".join(lines + here.advice))


def _subject(project: str | None) -> str:
    return f'"{project}"' if project else "This folder"
