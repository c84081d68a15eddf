"""What the ledger knows of projects' names, kept in a small file so that hooks need not fold it."""

import json
from typing import NamedTuple

from ..files import read_file, write_file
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
        return Names(**json.loads(read_file(home.local / "names.json") or b""))
    except (ValueError, TypeError, OSError):
        return Names({}, {})


def write_names(home: Home, names: Names) -> None:
    if names != read_names(home):
        write_file(home.local / "names.json", json.dumps(names._asdict()).encode(), durable=False)
