"""Takes a project's name as a user typed it."""

import re

from .. import layout
from ..errors import InputError
from ..home import Home
from .names import holds_secret, read_names


def choose_project(home: Home, name: str, warnings: list[str]) -> str:
    """A project as it is named now, with a warning if the name looks mistyped."""
    project = read_names(home).current(checked_name(home, name))
    if likely := likely_project(home, project):
        warnings.append(f'there is no project "{project}" yet; did you mean "{likely}"?')
    return project


def checked_name(home: Home, name: str) -> str:
    """The name in its stored spelling. A new one must hold no secret, since names are synced unmasked."""
    if layout.fold_name(name) not in home.projects() and holds_secret(name):
        raise InputError(
            "that project name looks like a secret", "a project's name is synced as it is; choose another"
        )
    return layout.project_name(name)


def likely_project(home: Home, name: str) -> str | None:
    """The existing project that an unknown name is probably a slip for."""
    name, projects = layout.fold_name(name), home.projects()
    if not projects or name in projects:
        return None
    from rapidfuzz.distance import OSA

    # `api-v1` and `api-v2` are siblings, not slips.
    unlike_in_letters = [known for known in projects if re.sub(r"\d", "0", known) != re.sub(r"\d", "0", name)]
    distance, nearest = min(
        ((OSA.distance(name, known), known) for known in unlike_in_letters), default=(9, "")
    )
    allowed = 2 if len(nearest) >= 8 else 1 if len(nearest) >= 3 else 0
    return nearest if distance <= allowed else None
