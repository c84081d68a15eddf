"""The agent that entries are chosen for, and where it works."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..home import Home
from ..layout import Layer
from ..projects.checkout import head_of
from ..projects.detect import locate

if TYPE_CHECKING:
    from ..events.caller import Caller


class Reader(NamedTuple):
    project: Layer
    machine: str = ""
    branch: str = ""
    """Empty on the default branch."""
    agent: str = ""
    session: str = ""
    context: str = ""
    """A subagent's id. Each context is given an entry only once, and has its own budget."""
    runtime: str = ""
    """The runtime that has already loaded its instruction files, such as CLAUDE.md, into this context."""
    folder: str = ""
    """The working directory, if it belongs to the project."""
    top: str = ""
    """The folder that the paths in entries are relative to."""

    @property
    def layers(self) -> list[Layer]:
        return [self.project, None]

    def absolute(self, file: str) -> str:
        return os.path.normpath(os.path.join(self.folder, os.path.expanduser(file)))

    def relative(self, file: str) -> str:
        """A file's path relative to `top`; empty for a file outside the project."""
        path = self.absolute(file)
        if self.top:
            # `top` has its symlinks resolved, so resolve those in the file's folder before comparing.
            real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
            path = os.path.relpath(real, self.top)
        return "" if path.startswith(("/", "../")) else path


def reader_in(
    home: Home,
    folder: str | os.PathLike[str],
    *,
    agent: str = "",
    session: str = "",
    context: str = "",
    runtime: str = "",
) -> Reader:
    place = locate(home, Path(folder))
    branch = head_of(place.checkout).branch if place.checkout and place.project else ""
    top = place.checkout.top if place.checkout else place.top
    machine, agent = home.settings.machine, agent or runtime
    return Reader(place.project, machine, branch, agent, session, context, runtime, str(folder), str(top))


def path_in_project(home: Home, reader: Reader, file: str) -> str:
    """A file's path as entries spell it, even in another worktree or clone; empty outside the project."""
    folder = os.path.dirname(reader.absolute(file))
    while os.path.isabs(folder) and folder not in (reader.top, "/"):
        if os.path.exists(f"{folder}/.git"):
            there = reader_in(home, folder)
            if there.project == reader.project:
                return there.relative(reader.absolute(file))
            break
        folder = os.path.dirname(folder)
    return reader.relative(file)


def reader_of(home: Home, caller: "Caller") -> Reader:
    """The reader for `caller`. Its folder is left empty if the caller works in another project's folder."""
    reader = Reader(caller.project, caller.machine, caller.branch, caller.agent, caller.session)
    if not caller.folder:
        return reader
    here = reader_in(home, caller.folder)
    if here.project != caller.project:
        return reader
    return reader._replace(runtime=caller.agent, folder=here.folder, top=here.top)
