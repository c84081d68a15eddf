"""The project of a folder that is in no repository."""

import os
from pathlib import Path

from ..files import list_folder
from ..home import Home
from ..runtimes import all_instruction_names
from .known_folders import Folders
from .names import PLAIN_FOLDER, Names, key_of, new_name, project_of_key, usable_name

_PROJECT_MARKERS = (
    *all_instruction_names(),
    *(".hg", ".jj", ".svn", ".obsidian", "package.json"),
    *("pyproject.toml", "go.mod", "Cargo.toml", "pom.xml", "Gemfile", "composer.json", "Package.swift"),
)
_STANDARD_FOLDERS = ("Desktop", "Documents", "Downloads", "Developer", "Dropbox", "Library", "OneDrive")
_MOST_LOOKED_AT = 200


def project_outside_git(home: Home, names: Names, folders: Folders, folder: Path) -> tuple[str | None, Path]:
    """The project, if there is one, and the folder at its top."""
    if note := folders.at(folder):
        return note.project, folder
    if is_too_general(folder):
        return None, folder
    if project := project_of_key(home, names, folder_key(folder)) or _by_name(home, names, folders, folder):
        return project, folder
    top = _top_of(folders, folder)
    if top != folder:
        return project_outside_git(home, names, folders, top)
    return None if is_scratch(home, folder) else free_name(home, names, folders, folder), folder


def free_name(home: Home, names: Names, folders: Folders, folder: Path, prefix: str = "") -> str:
    """A project name for the folder that no other folder has."""
    taken = {names.current(note.project) for note in folders.all() if not note.is_pinned}
    choices = [new_name(home, prefix + name) for name in (folder.name, f"{folder.parent.name}-{folder.name}")]
    free = (name for name in choices if names.current(name) not in taken)
    return next(free, f"{choices[0]}-{folder_key(folder)[-4:]}")


def folder_key(folder: Path) -> str:
    """A key made from the folder's path relative to the user's home folder, so that machines share it."""
    user = Path.home().resolve()
    place = folder.relative_to(user) if folder.is_relative_to(user) else folder
    return PLAIN_FOLDER + key_of("folder", os.fsencode(place).hex())


def is_too_general(folder: Path) -> bool:
    """Whether this is the temporary folder, the user's home folder or a folder above that."""
    return folder in _temporary_folders() or Path.home().resolve().is_relative_to(folder)


def is_collection(folder: Path) -> bool:
    """Whether this is a folder such as `~/Downloads` or `~/code`, which holds unrelated things."""
    holds_others = _is_standard(folder) or bool(repositories_in(folder)) or _holds_collections(folder)
    return holds_others and not _looks_like_top(folder)


def _holds_collections(folder: Path) -> bool:
    """Whether each of its entries is a folder of repositories, as in `~/code/OWNER/NAME`."""
    try:
        names = list_folder(folder)[:_MOST_LOOKED_AT]
    except OSError:
        return False
    return bool(names) and all(repositories_in(folder / name) for name in names)


def _is_standard(folder: Path) -> bool:
    return folder.name in _STANDARD_FOLDERS and is_too_general(folder.parent)


def repositories_in(folder: Path) -> list[Path]:
    """The repositories directly inside a folder."""
    try:
        names = list_folder(folder)[:_MOST_LOOKED_AT]
    except OSError:
        return []
    return [folder / name for name in names if os.path.exists(folder / name / ".git")]


def is_scratch(home: Home, folder: Path) -> bool:
    """Whether `folder` is in a temporary folder such as `/tmp` that contains neither `home` nor `~`."""
    lasting = (Path.home().resolve(), home.root.resolve())
    return any(
        folder.is_relative_to(temporary) and not any(place.is_relative_to(temporary) for place in lasting)
        for temporary in _temporary_folders()
    )


def _temporary_folders() -> set[Path]:
    places = ("/tmp", "/var/tmp", os.environ.get("TMPDIR") or "/tmp")
    return {Path(os.path.realpath(place)) for place in places}


def _by_name(home: Home, names: Names, folders: Folders, folder: Path) -> str | None:
    """The existing project named like `folder`, if the folder may have used it under an older version.

    Older versions gave every folder the project of its name, and those folders keep it.
    """
    project = names.current(usable_name(folder.name))
    if project not in home.projects() or folders.is_new(folder):
        return None
    is_founded = any(note.is_founder and names.current(note.project) == project for note in folders.all())
    return None if is_founded else project


def _top_of(folders: Folders, folder: Path) -> Path:
    """The nearest folder above that has a project, else the nearest that looks like a project's top."""
    likely = folder if _looks_like_top(folder) else None
    for above in folder.parents:
        if is_too_general(above) or _is_standard(above):
            break
        is_top = _looks_like_top(above)
        if note := folders.at(above):
            if note.is_pinned or is_top or not (likely or _groups_projects(folders, above)):
                return above
            break
        if is_top and not likely and not _groups_projects(folders, above):
            likely = above
    return likely or folder


def _looks_like_top(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in _PROJECT_MARKERS)


def _groups_projects(folders: Folders, folder: Path) -> bool:
    """Whether this is a folder such as `~/code`, whose subfolders are unrelated projects."""
    inside = [note for note in folders.all() if folder in Path(note.path).parents and not note.is_pinned]
    return len({*map(str, repositories_in(folder)), *(note.path for note in inside)}) > 1
