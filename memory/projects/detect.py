"""Which project a folder belongs to. Detecting works on a read-only home.

A pin goes first, then an OACP workspace, then the repository around the folder, then the folder itself.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..home import Home
from .checkout import Checkout, find_checkout
from .claims import THIS_MACHINE, all_claims, claim_key, project_of_key
from .folders import Folders, Note
from .names import Names, read_names, usable_name
from .repositories import claim_repository, linked_project, name_repository

# What decided a folder's project.
PIN, WORKSPACE, REPOSITORY, SUPERPROJECT, FOLDER, HOME = (
    "pin",
    "workspace",
    "repository",
    "superproject",
    "folder",
    "home",
)


class Location(NamedTuple):
    project: str | None
    top: Path
    """The folder that has the project: a working tree's top, a pinned folder or a folder outside git."""
    source: str
    checkout: Checkout | None = None


def detect_project(home: Home, cwd: Path, *, claim: bool = False) -> str | None:
    """The project of a working directory; None in places such as `/` or the user's home folder.

    With `claim`, the folder keeps that project from now on, and no other folder takes its name.
    """
    location = locate(home, cwd)
    if claim and location.project and location.source not in (PIN, HOME):
        # A home that cannot be written fails later, with a better message.
        with suppress(OSError):
            _claim(home, location, location.project)
    return location.project


def locate(home: Home, cwd: Path) -> Location:
    folder, root = Path(os.path.realpath(cwd)), Path(os.path.realpath(home.root))
    names = read_names(home)
    if folder.is_relative_to(root):
        parts = folder.relative_to(root).parts
        is_in_project = len(parts) > 1 and parts[0] == "projects"
        return Location(names.current(usable_name(parts[1])) if is_in_project else None, folder, HOME)
    location = _locate(home, names, Folders(home), folder)
    return location._replace(project=names.layer(location.project))


def claimed_keys(home: Home) -> dict[str, str]:
    """The keys that this machine has claimed, each with its project as it was named then."""
    return {key: project for key, project in all_claims(home).items() if not key.startswith(THIS_MACHINE)}


def _locate(home: Home, names: Names, folders: Folders, folder: Path) -> Location:
    checkout = find_checkout(folder)
    places = _places_above(folder, checkout)
    for place, stands_for in places:
        if (note := folders.at(place)) and note.is_pinned:
            return Location(note.project, stands_for, PIN, checkout)
    workspaces = _workspaces(home)
    for place, stands_for in places:
        if place in workspaces:
            return Location(workspaces[place], stands_for, WORKSPACE, checkout)
    if checkout is None:
        from .outside_git import project_outside_git

        return Location(*project_outside_git(home, names, folders, folder), FOLDER)
    project = linked_project(home, names, checkout)
    if project is None:
        project = name_repository(home, names, checkout, workspaces, folders)
        if names.current(project) not in home.projects() and (outer := checkout.superproject()):
            around = _locate(home, names, folders, checkout.top.parent)
            is_own = around.source == REPOSITORY and around.checkout == outer
            return around._replace(source=SUPERPROJECT) if is_own else around
    return Location(project, checkout.top, REPOSITORY, checkout)


def _places_above(folder: Path, checkout: Checkout | None) -> list[tuple[Path, Path]]:
    """The folders whose pin holds here, nearest first, each with the folder here that it stands for.

    They end at the top of a repository. A worktree also goes by the same folders of its main tree.
    """
    places = []
    for place in (folder, *folder.parents):
        places.append((place, place))
        if checkout and checkout.main_tree != checkout.top:
            places.append((checkout.main_tree / place.relative_to(checkout.top), place))
        if checkout and place == checkout.top:
            break
    return places


def _workspaces(home: Home) -> dict[Path, str]:
    """The folders that OACP `workspace.json` files name, each with its project."""
    found = {}
    for project, folders in home.project_folders().items():
        for folder in folders:
            with suppress(OSError, ValueError, KeyError, TypeError):
                path = os.path.expanduser(json.loads((folder / "workspace.json").read_bytes())["repo_path"])
                if os.path.isabs(path):
                    found[Path(os.path.realpath(path))] = project
    return found


def _claim(home: Home, location: Location, project: str) -> None:
    folders, checkout = Folders(home), location.checkout
    top = checkout.top if checkout else location.top
    earlier = folders.at(top)
    is_founder = earlier.is_founder if earlier else project not in home.projects()
    if checkout:
        claim_repository(home, checkout, project)
    elif location.source == FOLDER and top.is_dir():
        from .outside_git import folder_key

        key = folder_key(top)
        is_founder = is_founder or project_of_key(home, read_names(home), key) is not None
        if is_founder:
            claim_key(home, key, project)
    if top.is_dir() and not (earlier and earlier.is_pinned):
        folders.write(top, Note(str(top), project, is_checkout=bool(checkout), is_founder=is_founder))
