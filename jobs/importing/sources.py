"""Finds the memory that the user's agents already have."""

from pathlib import Path
from typing import NamedTuple

from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.checkout import find_checkout
from ...memory.projects.detect import detect_project
from .files import find_memory
from .places import Places


class Source(NamedTuple):
    path: Path
    project: Layer
    """None for what holds in every project, or names its projects itself."""
    label: str


def discover(home: Home) -> list[Source]:
    """The runtimes' own memory, and the memory files of this repository and of those they were used in."""
    places = Places()
    found = [Source(path, None, label) for path, label in places.personal().items() if _holds_notes(path)]
    for folder, label in places.memories().items():
        if _holds_notes(folder):
            projects = {detect_project(home, subject) for subject in places.subjects_of(folder)}
            if len(projects) > 1:
                label += f" of {' or '.join(sorted(filter(None, projects)))}, which needs --project"
            found.append(Source(folder, projects.pop() if len(projects) == 1 else None, label))
    folders = (folder for folder in (Path.cwd(), *places.working_directories()) if folder.is_dir())
    # Worktrees share a git directory, and nearly all of their files.
    checkouts = {
        checkout.git: checkout for checkout in reversed(list(filter(None, map(find_checkout, folders))))
    }
    for top in sorted(checkout.top for checkout in checkouts.values()):
        if not top.is_relative_to(home.root) and (files := find_memory(top, only_known=True).files):
            names = dict.fromkeys(file.relative_to(top).parts[0] for file in files)
            found.append(Source(top, detect_project(home, top), ", ".join(names)))
    return found


def _holds_notes(path: Path) -> bool:
    files = find_memory(path).files if path.is_dir() else [path]
    return any(file.is_file() and file.stat().st_size for file in files)
