"""Switches the memory off for one session, or for a project on this machine.

Hooks call `is_off` at every prompt and tool call. While nothing is off, it only lists one folder.
"""

import os
from pathlib import Path

from .. import local_layout
from ..files import list_folder, read_file, write_file
from ..home import Home
from ..runtimes import detect_session
from ..sessions import is_switched_off


def is_off(home: Home, folder: str | os.PathLike[str], session: str = "") -> bool:
    """Whether a session in this folder gets no brief, recall or capture."""
    return is_session_off(home, session) or is_folder_off(home, Path(folder))


def is_folder_off(home: Home, folder: Path) -> bool:
    return bool(list_folder(home.local / local_layout.OFF) and _marks_for(home, folder))


def is_session_off(home: Home, session: str = "") -> bool:
    return is_switched_off(home.root, session or detect_session())


def projects_off(home: Home) -> set[str]:
    return {project for project, _ in _marks(home).values() if project}


def closed_projects(home: Home) -> frozenset[str]:
    """The projects whose words are shown nowhere else: those that are private or switched off."""
    from .names import read_names

    return frozenset(map(read_names(home).current, home.private_projects())) | projects_off(home)


def switch_off(home: Home, project: str | None, folder: Path | None) -> None:
    """Switch off `project` and `folder`. The folder stays off even if it later gets another project."""
    from .. import ids

    mark = os.fsencode(f"{project or ''}\n{folder or ''}")
    write_file(home.local / local_layout.OFF / ids.derive(mark.hex()), mark)


def switch_on(home: Home, project: str | None, folder: Path | None) -> bool:
    """Undo `switch_off` for `project` and `folder`. False if neither was off."""
    files = {file for file, (marked, _) in _marks(home).items() if project and marked == project}
    files.update(_marks_for(home, folder) if folder else ())
    for file in files:
        file.unlink(missing_ok=True)
    return bool(files)


def _marks(home: Home) -> dict[Path, tuple[str, str]]:
    """Map each file that `switch_off` wrote to its current project name and folder. Either can be empty."""
    from .names import read_names

    names, marks = read_names(home), {}
    for name in list_folder(home.local / local_layout.OFF):
        file = home.local / local_layout.OFF / name
        project, _, folder = os.fsdecode(read_file(file) or b"").partition("\n")
        marks[file] = (names.current(project), folder)
    return marks


def _marks_for(home: Home, folder: Path) -> list[Path]:
    from .detect import locate

    here = locate(home, folder)
    return [
        file
        for file, (project, top) in _marks(home).items()
        if project == here.project or top == str(here.top)
    ]
