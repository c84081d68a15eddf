"""Exports the curated memory as static pages that need no server and run no script.

The export has active entries only: no events, no history, and nothing from a private project.
"""

import re
from pathlib import Path
from typing import NamedTuple

from ...jobs.change import looking
from ...jobs.explain import all_views
from ...jobs.project import existing_project
from ...memory import clock, ids
from ...memory.errors import InputError
from ...memory.files import list_folder, read_file, write_file
from ...memory.home import Home
from ...memory.layout import Layer
from .outline import outlines
from .rendering import STATIC, render

_MARK = ".dreamfold-export"
_STATIC_FILES = ("style.css", "icon.svg")
_OWN_PAGE = re.compile(r"project-[a-z0-9-]*\.html")


class Exported(NamedTuple):
    path: str
    entries: int
    projects: list[str]
    left_out: list[str]
    """The private projects."""
    waiting: int
    """How many pending events are left out."""


def export(home: Home, folder: Path, project: str = "") -> Exported:
    """Write every layer's page, or only that of `project`, to a new or empty folder or an earlier export."""
    folder, change, now = folder.expanduser().absolute(), looking(home), clock.now()
    is_taken = folder.exists() and (not folder.is_dir() or bool(list_folder(folder)))
    if is_taken and not (folder.is_dir() and read_file(folder / _MARK) is not None):
        raise InputError(f"{folder} is neither an empty folder nor an earlier export", "name a new folder")
    first = existing_project(change, project) if project else None
    if first in change.private:
        raise InputError(f'the project "{first}" is private, so it is not exported')
    shared = [view for view in all_views(change) if view.project not in change.private]
    shared = [view for view in shared if not first or view.project == first]
    views = {
        view.id: view for view in shared if view.status == "active" and not view.attributes.has_ended(now)
    }
    layers = [first, *sorted({view.project for view in views.values() if view.project} - {first})]
    names = {layer: "index.html" if layer == first else _file_name(layer or "") for layer in layers}

    def link(layer: Layer, entry_id: str, anchor: str = "") -> str:
        is_there = entry_id in views and views[entry_id].project == layer
        return f"{names[layer]}#{anchor or entry_id}" if is_there else ""

    files = {_MARK: b"", **{name: (STATIC / name).read_bytes() for name in _STATIC_FILES}}
    for layer, outline in outlines(layers, views, change.state).items():
        files[names[layer]] = render("export.html", outline=outline, link=link, names=names, now=now).encode()
    for name, data in files.items():
        write_file(folder / name, data, durable=False)
    for name in list_folder(folder):
        if _OWN_PAGE.fullmatch(name) and name not in files:
            (folder / name).unlink()
    return Exported(
        path=str(folder / "index.html"),
        entries=len(views),
        projects=list(filter(None, layers)),
        left_out=[] if first else sorted(change.private),
        waiting=sum(view.status == "pending" for view in shared),
    )


def _file_name(layer: str) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", layer)[:60]
    return f"project-{plain if plain == layer else f'{plain}-{ids.derive(layer)}'}.html"
