"""The agent that entries are chosen for, and where it works."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..home import Home
from ..index.gate import top_of
from ..layout import Layer
from ..projects.checkout import head_of
from ..projects.detect import Location, locate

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
    location: Location | None = None
    """What project detection found for `folder`."""
    start: str = "."
    """The folder for which the runtime loaded its instruction files."""
    opened: tuple[str, ...] = ()
    """The files that the runtime's own tools have opened, for which it may have loaded more instructions."""
    is_visiting: bool = False
    """It works on this project's files from another project's folder, so the text must name the project."""

    @property
    def layers(self) -> list[Layer]:
        return [self.project, None]

    @property
    def top(self) -> str:
        """The folder that the paths in entries are relative to."""
        return str((self.location.checkout or self.location).top) if self.location else ""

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
    machine, agent = home.settings.machine, agent or runtime
    return Reader(place.project, machine, branch, agent, session, context, runtime, str(folder), place)


def readers_for(
    home: Home, reader: Reader, files: Sequence[str], folders: Sequence[str] = ()
) -> dict[Reader, list[str]]:
    """`reader`, and a reader for each other project or worktree of these files and folders, with its files.

    A folder that has no memory counts as `reader`'s own. Another project is left out if it is private or off.
    """
    root, found = str(home.root), {reader: list[str]()}

    @cache
    def reader_at(top: str) -> Reader | None:
        if not top or (reader.folder and top == top_of(reader.folder, root)):
            return reader
        from ..projects.off import closed_projects, is_folder_off

        there = reader_in(home, top, agent=reader.agent, session=reader.session, context=reader.context)
        if there.project == reader.project:
            is_worktree = there.project and there.top != reader.top
            return there._replace(runtime=reader.runtime) if is_worktree else reader
        if is_folder_off(home, Path(top)) or there.project in closed_projects(home):
            return None
        return there._replace(is_visiting=True) if there.project in home.projects() else reader

    @cache
    def reader_of_folder(folder: str) -> Reader | None:
        return reader_at(top_of(folder, root)) if os.path.isabs(folder) else reader

    for file in map(reader.absolute, files):
        if there := reader_of_folder(os.path.dirname(file)):
            found.setdefault(there, []).append(file)
    for there in filter(None, map(reader_of_folder, folders)):
        found.setdefault(there, [])
    return found


def reader_of(home: Home, caller: "Caller") -> Reader:
    """The reader for `caller`. Its folder is left empty if the caller works in another project's folder."""
    reader = Reader(caller.project, caller.machine, caller.branch, caller.agent, caller.session)
    if not caller.folder:
        return reader
    here = reader_in(home, caller.folder)
    if here.project != caller.project:
        return reader
    return reader._replace(runtime=caller.agent, folder=here.folder, location=here.location)
