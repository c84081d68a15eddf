"""Exports the curated memory as static pages that need no server and run no script.

The export has active entries only: no events, no history, and nothing from a private project.
"""

import re
from pathlib import Path
from typing import NamedTuple

from ...jobs.change import looking
from ...jobs.explain import all_views
from ...memory import clock, ids
from ...memory.errors import InputError
from ...memory.files import list_folder, read_file, write_file
from ...memory.home import Home
from ...memory.index.view import View
from ...memory.layout import Layer
from .rendering import STATIC, render

_MARK = ".dreamfold-export"
_OWN_PAGE = re.compile(r"project-[a-z0-9-]*\.html")


class Exported(NamedTuple):
    path: str
    entries: int
    projects: list[str]
    left_out: list[str]
    """The private projects."""
    waiting: int
    """How many pending events are left out."""


def export(home: Home, folder: Path) -> Exported:
    """Write the pages to `folder`, which must be new, empty or an earlier export."""
    folder, change, now = folder.expanduser().absolute(), looking(home), clock.now()
    is_taken = folder.exists() and (not folder.is_dir() or bool(list_folder(folder)))
    if is_taken and not (folder.is_dir() and read_file(folder / _MARK) is not None):
        raise InputError(f"{folder} is neither an empty folder nor an earlier export", "name a new folder")
    layers: dict[Layer, list[View]] = {None: []}
    shared = [view for view in all_views(change) if view.project not in change.private]
    for view in sorted(shared, key=lambda view: view.project or ""):
        if view.status == "active" and not view.attributes.has_ended(now):
            layers.setdefault(view.project, []).append(view)
    names = {layer: _file_name(layer) for layer in layers}
    files = {_MARK: b"", **{name: (STATIC / name).read_bytes() for name in ("style.css", "icon.svg")}}
    for layer, name in names.items():
        files[name] = render("export.html", layer=layer, layers=layers, names=names, now=now).encode()
    for name, data in files.items():
        write_file(folder / name, data, durable=False)
    for name in list_folder(folder):
        if _OWN_PAGE.fullmatch(name) and name not in files:
            (folder / name).unlink()
    return Exported(
        path=str(folder / "index.html"),
        entries=sum(map(len, layers.values())),
        projects=list(filter(None, layers)),
        left_out=sorted(change.private),
        waiting=sum(view.status == "pending" for view in shared),
    )


def _file_name(layer: Layer) -> str:
    if layer is None:
        return "index.html"
    plain = re.sub(r"[^a-z0-9]+", "-", layer)[:60]
    return f"project-{plain if plain == layer else f'{plain}-{ids.derive(layer)}'}.html"
