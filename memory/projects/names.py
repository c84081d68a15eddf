"""Projects' names. What the ledger knows of them is kept in a small file, so that hooks need not fold it."""

import json
import re
from typing import NamedTuple

from .. import ids, layout, local_files
from ..files import printable, read_file, write_file
from ..home import Home
from ..layout import Layer


class Names(NamedTuple):
    links: dict[str, str]
    """A repository's opaque key, and its project."""
    renames: dict[str, str]
    """A project's former name, and the name that it has now."""

    def current(self, project: str) -> str:
        return self.renames.get(project, project)

    def layer(self, layer: Layer) -> Layer:
        return None if layer is None else self.current(layer)

    def former(self, layer: Layer) -> list[str]:
        return [old for old, new in self.renames.items() if new == layer]


def read_names(home: Home) -> Names:
    try:
        return Names(**json.loads(read_file(home.local / local_files.NAMES) or b""))
    except (ValueError, TypeError, OSError):
        return Names({}, {})


def write_names(home: Home, names: Names) -> None:
    if names != read_names(home):
        write_file(home.local / local_files.NAMES, json.dumps(names._asdict()).encode(), durable=False)


def usable_name(name: str) -> str:
    """Any folder's name, made fit to be a project's."""
    cleaned = re.sub(r"[/\\\x00-\x1f]", "-", layout.fold_name(printable(name))).lstrip(". ")
    return layout.project_name(cleaned.encode()[:180].decode(errors="ignore") or "project")


def new_name(home: Home, folder_name: str) -> str:
    """The project that a folder's name suggests. A secret in it is not passed on."""
    name = usable_name(folder_name)
    if holds_secret(printable(folder_name)) and name not in home.projects():
        return f"project-{ids.derive(name)}"
    return name


def holds_secret(name: str) -> bool:
    # No secret is a few short words, and a hook is spared the time that the rules take to load.
    if re.fullmatch(r"(?:[^\W_]{1,12}(?:[ ._-]+|$)){1,3}", name) and len(name) < 24:
        return False
    from ..secrets import find_secret

    return find_secret(name) is not None
