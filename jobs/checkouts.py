"""Finds the checkouts in which to read a project's code."""

import os
from pathlib import Path

from ..memory.home import Home
from ..memory.projects.checkout import find_checkout
from ..memory.projects.detect import detect_project
from ..memory.projects.known_folders import known_checkouts


def checkouts_of(home: Home, project: str, folder: str) -> list[Path]:
    """The checkouts of `project`, for a caller in `folder`.

    In order: the one at `folder` if it is the project's; the project's known ones; the one at `folder` if no
    other project in the home owns it.
    """
    here = find_checkout(Path(os.path.realpath(folder))) if folder else None
    own = detect_project(home, Path(folder)) if here else None
    if here and own == project:
        return [here.top]
    return known_checkouts(home).get(project) or ([here.top] if here and own not in home.projects() else [])
