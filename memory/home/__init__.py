"""The home: the folder that holds one person's or team's memory."""

import os
import unicodedata
from pathlib import Path

from .. import layout
from ..errors import DreamfoldError
from ..files import list_folder, read_file
from ..layout import Layer
from .settings import Settings, read_settings, write_settings

_PRIVATE_MARK = ".private"


class Home:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        """The home at `root`, else at `DREAMFOLD_HOME`, else where `setup` chose, else at `~/dreamfold`."""
        chosen = root or os.environ.get("DREAMFOLD_HOME") or _chosen_at_setup() or "~/dreamfold"
        self.root = Path(os.path.abspath(os.path.expanduser(chosen)))
        self.local = self.root / ".dreamfold"
        """What only this machine needs: settings, git directory, last-seen copies, index, logs."""

    def require(self) -> "Home":
        """This home, if there is one at that place."""
        if not any((self.root / name).is_dir() for name in (".dreamfold", "org-memory", "projects")):
            raise DreamfoldError(
                f"there is no home at {self.root}",
                "run `dreamfold init` to make one, or name another with --home",
            )
        return self

    @property
    def settings(self) -> Settings:
        return read_settings(self.local / "config.toml")

    def configure(self, **changes: object) -> None:
        write_settings(self.local / "config.toml", **changes)

    def projects(self) -> list[str]:
        return list(self.project_folders())

    def layers(self) -> list[Layer]:
        return [None, *self.projects()]

    def project_folders(self) -> dict[str, list[Path]]:
        """Each project's folders. Outside macOS, one name can be on disk in several spellings."""
        folders: dict[str, list[Path]] = {}
        for name in list_folder(self.root / "projects"):
            folder = self.root / "projects" / name
            if folder.is_dir():
                folders.setdefault(layout.fold_name(name), []).append(folder)
        return folders

    def path(self, relative: str) -> Path:
        """Where a relative path is on disk, in whichever spelling its project and file names have there."""
        direct = self.root / relative
        if direct.exists():
            return direct
        parts = relative.split("/")
        if parts[0] == "projects" and len(parts) > 1:
            spellings = self.project_folders().get(parts[1], [self.root / "projects" / parts[1]])
            places = [folder.joinpath(*parts[2:]) for folder in spellings]
            direct = next((place for place in places if place.exists()), places[0])
        decomposed = direct.with_name(unicodedata.normalize("NFD", direct.name))
        return decomposed if decomposed.exists() else direct

    def curated_files(self, layers: list[Layer] | None = None) -> list[str]:
        """The curated files on disk, archives included."""
        found: list[str] = []
        for layer in self.layers() if layers is None else layers:
            top = layout.curated_folder(layer)
            for folder in (top, f"{top}/archive"):
                for name in list_folder(self.path(folder)):
                    file = f"{folder}/{unicodedata.normalize('NFC', name)}"
                    if layout.is_curated(file):
                        found.append(file)
        return found

    def private_mark(self, project: str) -> Path:
        """The file whose presence keeps a project off the remote."""
        return self.path(f"projects/{project}/{_PRIVATE_MARK}")

    def private_projects(self) -> frozenset[str]:
        folders = self.project_folders().items()
        return frozenset(name for name, paths in folders if any((p / _PRIVATE_MARK).exists() for p in paths))


def _chosen_at_setup() -> str:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    try:
        return os.fsdecode(read_file(folder / "dreamfold" / "home") or b"").strip("\r\n")
    except OSError:
        return ""
