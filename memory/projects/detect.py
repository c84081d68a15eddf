"""Detects which project a folder belongs to. This works on a read-only home.

The order is: `project pin`, an OACP workspace, the repository around the folder, then the folder itself. A
repository is identified by *keys*, which are hashes of its remote and its first commit. So all its clones are
one project, and unrelated repositories of the same name are not.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import local_layout
from ..files import decode, read_file, write_file
from ..home import Home
from ..remedies import command
from .checkout import Checkout, checkout_at, find_checkout
from .known_folders import Folders, Note
from .names import (
    PLAIN_FOLDER,
    THIS_MACHINE,
    Names,
    all_claims,
    claim_key,
    key_of,
    new_name,
    project_of_key,
    read_names,
    usable_name,
)

# What decided a folder's project.
PIN, WORKSPACE, REPOSITORY = "pin", "workspace", "repository"
SUPERPROJECT, FOLDER, HOME = "superproject", "folder", "home"

_MOST_LISTED = 12


class Location(NamedTuple):
    project: str | None
    top: Path
    """The project's top folder: a working tree's top, a pinned folder or a folder outside git."""
    source: str
    checkout: Checkout | None = None


def detect_project(home: Home, cwd: Path, *, claim: bool = False) -> str | None:
    """The project of a working directory; None in places such as `/` or the user's home folder."""
    location = locate(home, cwd)
    if claim:
        claim_location(home, location)
    return location.project


def claim_location(home: Home, location: Location) -> None:
    """Have the folder keep its project from now on, so that no other folder takes the name."""
    if location.project and location.source not in (PIN, HOME):
        # Ignore write errors: the caller's own write then fails with a better message.
        with suppress(OSError):
            _claim(home, location, location.project)


def claim_scratch_folder(home: Home, cwd: Path) -> str | None:
    """Give a temporary folder a project, so that what is recorded there reaches no other. None elsewhere."""
    from .outside_git import free_name, is_scratch

    here = locate(home, cwd)
    if here.source != FOLDER or not (here.top.is_dir() and is_scratch(home, here.top)):
        return None
    project = here.project or free_name(home, read_names(home), Folders(home), here.top, prefix="scratch-")
    _claim(home, here, project)
    return project


def is_folder_of_projects(home: Home, cwd: Path) -> bool:
    """Whether the project of a working directory is just the name of a folder such as `~/code`."""
    from .outside_git import is_collection

    here = locate(home, cwd)
    return here.source == FOLDER and is_collection(here.top)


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
    """This machine's repository and folder keys that can be synced, each with its project's name then."""
    return {key: project for key, project in all_claims(home).items() if not key.startswith(THIS_MACHINE)}


def folder_advice(home: Home, here: Location) -> list[str]:
    """Hints about other projects that this folder could be confused with. Usually there are none."""
    if here.source == REPOSITORY and here.checkout and (outer := here.checkout.superproject()):
        around = locate(home, outer.top).project
        if around != here.project and around in home.projects():
            import shlex

            option = f"--project {shlex.quote(around)}"
            return [f'This is a submodule of the project "{around}"; `{option}` selects it.']
    if here.checkout or here.source not in (FOLDER, PIN):
        return []
    advice = _projects_inside(home, here)
    return advice + _other_folders(home, here) if here.source == FOLDER and here.project else advice


def _locate(home: Home, names: Names, folders: Folders, folder: Path) -> Location:
    checkout = find_checkout(folder)
    places = _places_above(folder, checkout)
    for place, top in places:
        if (note := folders.at(place)) and note.is_pinned:
            return Location(note.project, top, PIN, checkout)
    workspaces = _workspaces(home)
    for place, top in places:
        if place in workspaces:
            return Location(workspaces[place], top, WORKSPACE, checkout)
    if checkout is None:
        from .outside_git import project_outside_git

        return Location(*project_outside_git(home, names, folders, folder), FOLDER)
    project = _linked_project(home, names, checkout)
    if project is None:
        project = _name_repository(home, names, checkout, workspaces, folders)
        if names.current(project) not in home.projects() and (outer := checkout.superproject()):
            around = _locate(home, names, folders, checkout.top.parent)
            is_own = around.source == REPOSITORY and around.checkout == outer
            return around._replace(source=SUPERPROJECT) if is_own else around
    return Location(project, checkout.top, REPOSITORY, checkout)


def _places_above(folder: Path, checkout: Checkout | None) -> list[tuple[Path, Path]]:
    """The folders to check for a pin, nearest first, each with the `Location.top` that its pin would give.

    The list ends at the repository's top. In a worktree it includes the matching folders of the main tree.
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
    """Save `project` for this repository or folder, so that later detection gives the same result."""
    folders, checkout = Folders(home), location.checkout
    top = checkout.top if checkout else location.top
    earlier = folders.at(top)
    is_founder = earlier.is_founder if earlier else project not in home.projects()
    if checkout:
        for key in _keys(home, checkout, for_lookup=False):
            claim_key(home, key, project)
    elif location.source == FOLDER and top.is_dir():
        from .outside_git import folder_key

        key = folder_key(top)
        is_founder = is_founder or project_of_key(home, read_names(home), key) is not None
        if is_founder:
            claim_key(home, key, project)
    if top.is_dir() and not (earlier and earlier.is_pinned):
        folders.write(top, Note(str(top), project, is_checkout=bool(checkout), is_founder=is_founder))
    # A worktree may soon be removed, and the dream must then still find its repository.
    if checkout and location.source == REPOSITORY and not folders.at(checkout.main_tree):
        folders.write(checkout.main_tree, Note(str(checkout.main_tree), project, is_checkout=True))


def _linked_project(home: Home, names: Names, checkout: Checkout) -> str | None:
    for key in _keys(home, checkout, for_lookup=True):
        if project := project_of_key(home, names, key):
            return project
    return None


def _name_repository(
    home: Home, names: Names, checkout: Checkout, workspaces: dict[Path, str], folders: Folders
) -> str:
    """Choose a project for an unknown repository: its name, with an owner or suffix if that is taken."""
    if (note := folders.at(checkout.top)) and not note.is_checkout:
        # The folder had a project before `git init`.
        return note.project
    links = all_claims(home) | names.links
    taken = {names.current(project) for key, project in links.items() if not key.startswith(PLAIN_FOLDER)}
    keys = list(_keys(home, checkout, for_lookup=True))
    for folder, project in workspaces.items():
        if other := checkout_at(folder):
            if not set(keys).isdisjoint(_keys(home, other, for_lookup=False)):
                return project
            taken.add(names.current(project))
    taken.update(
        names.current(note.project)
        for note in folders.all()
        if note.is_founder and not note.is_checkout and not Path(note.path).is_relative_to(checkout.top)
    )

    origin = next((remote for remote in checkout.remotes() if remote.host), None)
    # Prefer the remote's name: it is the same on machines that named the folder differently.
    plain = [new_name(home, name) for name in (origin and origin.name, checkout.folder_name) if name]
    plain = plain or ["project"]
    existing = home.projects()
    choices = [name for name in plain if names.current(name) in existing] + plain
    if origin and origin.owner:
        choices.append(new_name(home, f"{origin.owner}-{origin.name}"))
    free = (name for name in choices if names.current(name) not in taken)
    return next(free, f"{plain[0]}-{keys[0][-4:]}")


def _keys(home: Home, checkout: Checkout, *, for_lookup: bool) -> Iterator[str]:
    """Hashes that identify a repository, most reliable first: those to save, or `for_lookup` to search.

    Projects made from one template share their first commit. So a first commit alone matches two repositories
    only if one of them has no remote.
    """
    remotes = checkout.remotes()
    for remote in remotes:
        yield key_of("remote", *remote)
    if first := _first_commit(home, checkout):
        if remotes:
            # The host is left out, because ssh aliases and mirrors spell it in many ways.
            yield key_of("path", remotes[0].path, first)
            yield key_of("unpublished" if for_lookup else "published", first)
        else:
            yield key_of("unpublished", first)
            if for_lookup:
                yield key_of("published", first)
    yield THIS_MACHINE + checkout.place


def _first_commit(home: Home, checkout: Checkout) -> str | None:
    """The clone's first commit, cached in a file so that git runs only once."""
    note = home.local / local_layout.CHECKOUTS / checkout.place
    if (noted := read_file(note)) is not None:
        return decode(noted)
    first = checkout.first_commit()
    if first is not None and home.local.is_dir():
        with suppress(OSError):
            write_file(note, first.encode(), durable=False)
    return first


def _projects_inside(home: Home, here: Location) -> list[str]:
    from .outside_git import is_too_general, repositories_in

    if is_too_general(here.top):
        return []
    noted = (Path(note.path) for note in Folders(home).all())
    inside = {*repositories_in(here.top), *(path for path in noted if here.top in path.parents)}
    found = {locate(home, folder).project for folder in inside if folder.is_dir()}
    projects = [project for project in home.projects() if project in found and project != here.project]
    if not projects:
        return []
    listed = ", ".join(projects[:_MOST_LISTED]) + (" and more" if projects[_MOST_LISTED:] else "")
    return [
        f"Folders inside this one are projects with their own memory: {listed}. "
        "Add `--project NAME` to read or record theirs."
    ]


def _other_folders(home: Home, here: Location) -> list[str]:
    """A hint if another folder has this project just by its name, or if this folder seems to have moved."""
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
                f"{command('project pin {}', project)} restores its memory."
            ]
    return []
