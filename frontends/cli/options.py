"""Options that several commands share."""

from pathlib import Path

from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.detect import detect_project
from ...memory.projects.typed_name import choose_project
from .output import warn


def chosen_layer(home: Home, name: str | None) -> Layer:
    """The project that `--project` names, else that of the working directory."""
    if not name:
        return detect_project(home.require(), Path.cwd())
    warnings: list[str] = []
    project = choose_project(home.require(), name, warnings)
    warn(warnings)
    return project
