"""Where an imported file stands: its name in `ref`, and the files that it speaks for."""

import os
from pathlib import Path
from typing import NamedTuple

from ...memory.files import printable
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.detect import locate
from .files import folder_spoken_for
from .places import Places

OUTSIDE = "file:"
"""Starts the ref of a file that is neither in its project's folder nor a runtime's own."""


class Origin(NamedTuple):
    ref: str
    """The path from the project's top, a runtime's usual `~/` path, or `file:FOLDER/NAME`."""
    folder: str = ""
    """The subfolder that a nested file speaks for, such as `packages/api`."""
    top: Path | None = None
    """The project's folder, if the ref is a path from there."""


def origin_of(home: Home, places: Places, file: Path, layer: Layer, imported: Path) -> Origin:
    """`imported` is the path that the user named."""
    if usual := places.usual_name(file):
        return Origin(printable(usual))
    # The file itself may be a link, as `CLAUDE.md` often is to `AGENTS.md`.
    file = Path(os.path.realpath(file.parent), file.name)
    here, named = locate(home, file.parent), Path(os.path.realpath(imported))
    top = here.checkout.top if here.checkout else here.top
    if not here.checkout and named.is_dir() and top.is_relative_to(named):
        top, here = named, locate(home, named)
    path = file.relative_to(top)
    folder = printable(folder_spoken_for(path))
    if layer is None or here.project != layer:
        return Origin(printable(f"{OUTSIDE}{top.name}/{path.as_posix()}"), folder)
    return Origin(printable(path.as_posix()), folder, top)


def scope_of(globs: tuple[str, ...], folder: str) -> tuple[str, ...]:
    """A file's globs from the repository's top. A nested file's own are meant from its folder."""
    if not folder:
        return globs
    # A folder such as `app/[id]` is a name, not a set of letters.
    start = "".join("?" if character in "[]{}*" else character for character in folder)
    within = (
        glob if glob.startswith(f"{folder}/") else f"{start}/{'' if '/' in glob else '**/'}{glob.lstrip('/')}"
        for glob in globs
    )
    return tuple(within) or (f"{start}/**",)
