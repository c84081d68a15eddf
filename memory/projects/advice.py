"""What a session should know about its folder: other projects that may hold what it is looking for."""

import os
from pathlib import Path

from ..home import Home
from .detect import FOLDER, PIN, REPOSITORY, Location, locate
from .folders import Folders
from .names import read_names

_MOST_NAMED = 12


def folder_advice(home: Home, cwd: Path) -> list[str]:
    """Sentences for the brief, and warnings for whoever records here. Nearly always there are none."""
    here = locate(home, cwd)
    if here.source == REPOSITORY and here.checkout and (outer := here.checkout.superproject()):
        around = locate(home, outer.top).project
        if around != here.project and around in home.projects():
            return [f'This is a submodule of the project "{around}"; `--project {around}` reaches that.']
    if here.checkout or here.source not in (FOLDER, PIN):
        return []
    return [*_projects_inside(home, here), *(_other_folders(home, here) if here.source == FOLDER else ())]


def _projects_inside(home: Home, here: Location) -> list[str]:
    from .outside_git import is_nowhere, repositories_in

    if is_nowhere(here.top):
        return []
    noted = (Path(note.path) for note in Folders(home).all())
    inside = {*repositories_in(here.top), *(path for path in noted if here.top in path.parents)}
    found = {locate(home, folder).project for folder in inside if folder.is_dir()}
    projects = [project for project in home.projects() if project in found and project != here.project]
    if not projects:
        return []
    listed = ", ".join(projects[:_MOST_NAMED]) + (" and more" if projects[_MOST_NAMED:] else "")
    return [
        f"Folders inside this one are projects with their own memory: {listed}. "
        "Add `--project NAME` to read or record theirs."
    ]


def _other_folders(home: Home, here: Location) -> list[str]:
    """Another folder that has this project by its name alone, or one that this folder may once have been."""
    names, existing = read_names(home), home.projects()
    for note in Folders(home).all():
        path, project = Path(note.path), names.current(note.project)
        if path == here.top or note.is_pinned or project not in existing:
            continue
        if os.path.isdir(path):
            if project == here.project and not note.is_checkout:
                return [
                    f'Another folder of this name also has the project "{project}". If they are unrelated, '
                    "`dreamfold project pin NAME` gives this one its own."
                ]
        elif here.project not in existing and (path.parent == here.top.parent or path.name == here.top.name):
            return [
                f'The folder of the project "{project}" is gone. If this is that folder, '
                f"`dreamfold project pin {project}` gives it its memory back."
            ]
    return []
