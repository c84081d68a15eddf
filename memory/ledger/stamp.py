"""Names the ledger's files without reading them, so that a cache can tell whether it is current."""

from collections.abc import Iterable

from .. import ids, layout
from ..files import list_folder
from ..home import Home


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
    return ids.derive(*sorted(paths), length=16)
