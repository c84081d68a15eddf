"""Lists the files that memory is read from, without reading them, so that a cache can detect changes.

All paths are relative to the home. The lists of inputs are for `freshness.file_times`.
"""

from collections.abc import Iterable
from pathlib import Path

from .. import ids, layout, local_layout
from ..events.waiting import event_folders
from ..files import list_folder
from ..home import Home
from ..layout import Layer

_LOCAL_INPUTS = (local_layout.INDEX, local_layout.SETTINGS, local_layout.NAMES, local_layout.PRIVATE)


def ledger_paths(home: Home) -> list[str]:
    top = home.root / "ledger"
    shared = (f"ledger/{month}/{name}" for month in list_folder(top) for name in list_folder(top / month))
    private = [
        f"projects/{folder.name}/ledger/{name}"
        for folders in home.project_folders().values()
        for folder in folders
        for name in list_folder(folder / "ledger")
        if name.endswith(".jsonl")
    ]
    return [*filter(layout.is_ledger, shared), *private]


def stamp_of(paths: Iterable[str]) -> str:
    """A digest of the ledger's file names. It changes with each run, since each run is a new file."""
    return ids.derive(*sorted(paths), length=16)


def layer_inputs(home: Home, layers: list[Layer]) -> list[str]:
    """The files and folders that change when these layers get a hand edit, an event or a verdict."""
    tops = [layout.curated_folder(layer) for layer in layers]
    curated = [*home.curated_files(layers), *tops, *(f"{top}/archive" for top in tops)]
    events = [folder for layer, folder in event_folders(home) if layer in layers]
    return _relative(home, [*map(home.path, curated), *events, home.local / local_layout.VERDICTS])


def home_inputs(home: Home) -> list[str]:
    """Everything that the current entries depend on: each layer's inputs, the ledger, index and settings."""
    paths = [home.root / "projects", home.root / "ledger", *(home.local / name for name in _LOCAL_INPUTS)]
    paths += [home.root / "ledger" / month for month in list_folder(home.root / "ledger")]
    for folders in home.project_folders().values():
        paths += [*folders, *(folder / "ledger" for folder in folders)]
    return [*layer_inputs(home, home.layers()), *_relative(home, paths)]


def _relative(home: Home, paths: list[Path]) -> list[str]:
    return [str(path.relative_to(home.root)) for path in paths]
