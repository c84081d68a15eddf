"""Takes a project's name as a user typed it."""

from .. import layout
from ..home import Home
from .detect import likely_project
from .names import read_names


def choose_project(home: Home, name: str, warnings: list[str]) -> str:
    """A project as it is named now, with a warning if the name looks mistyped."""
    project = read_names(home).current(layout.project_name(name))
    if likely := likely_project(home, project):
        warnings.append(f'there is no project "{project}" yet; did you mean "{likely}"?')
    return project
