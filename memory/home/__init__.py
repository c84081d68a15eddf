"""The home: the folder that holds one person's or team's memory."""

import fcntl
import os
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import layout, local_layout
from ..errors import DreamfoldError
from ..files import list_folder, read_file
from ..layout import (
    STANDARD_NAMES,
    Layer,
    chosen_spelling,
    copied_from,
    may_be_copy_of,
    reads_like_a_copy,
    without_conflict_mark,
)
from ..remedies import INIT, Hint
from .settings import Settings, read_settings, write_settings

_PRIVATE_MARK = ".private"
_SIGNS_OF_A_WORKSPACE = (
    "memory/project_facts.md",
    "memory/decision_log.md",
    "memory/open_threads.md",
    "memory/known_debt.md",
    "memory/rules.md",
    "agents/*/inbox",
    "events/[0-9]*-*.md",
)

_LOCK_TIMEOUT_SECONDS = 600


class Home:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        """Use the first that is set: `root`, `DREAMFOLD_HOME`, the path saved by `setup`, `~/dreamfold`."""
        chosen = root or os.environ.get("DREAMFOLD_HOME") or _chosen_at_setup() or "~/dreamfold"
        self.root = Path(os.path.abspath(os.path.expanduser(chosen)))
        self.local = self.root / ".dreamfold"
        """The folder that is never synced: settings, git directory, last-seen copies, index, logs."""
        self.seen = self.local / local_layout.SEEN
        """The curated files as they were last seen."""

    def require(self) -> "Home":
        """Return this home, or raise if it does not exist."""
        if not (self.local.is_dir() or (self.root / "org-memory").is_dir() or self._has_workspaces()):
            raise DreamfoldError(
                f"there is no home at {self.root}",
                Hint("run ", INIT, " to make one, or name another with --home"),
            )
        return self

    def _has_workspaces(self) -> bool:
        """Whether `projects/` contains memory files. A folder of that name alone does not prove a home."""
        return any(any(self.root.glob(f"projects/*/{sign}")) for sign in _SIGNS_OF_A_WORKSPACE)

    @property
    def settings(self) -> Settings:
        return read_settings(self.local / local_layout.SETTINGS)

    def configure(self, **changes: object) -> None:
        write_settings(self.local / local_layout.SETTINGS, **changes)

    def projects(self) -> list[str]:
        return list(self.project_folders())

    def layers(self) -> list[Layer]:
        return [None, *self.projects()]

    def project_folders(self) -> dict[str, list[Path]]:
        """Each project's folders. Outside macOS, one name can be on disk in several spellings."""
        folders: dict[str, list[Path]] = {}
        for name in list_folder(self.root / "projects"):
            folder = self.root / "projects" / name
            if folder.is_dir() and not without_conflict_mark(name):
                folders.setdefault(layout.normalised_name(name), []).append(folder)
        return folders

    def path(self, relative: str) -> Path:
        """The path on disk, allowing for another case or Unicode form of its project and file names."""
        direct = self.root / relative
        if direct.exists():
            return direct
        parts = relative.split("/")
        if parts[0] == "projects" and len(parts) > 1:
            spellings = self.project_folders().get(parts[1], [self.root / "projects" / parts[1]])
            places = [folder.joinpath(*parts[2:]) for folder in spellings]
            direct = next((place for place in places if place.exists()), places[0])
        if not direct.exists() and layout.is_curated(relative):
            return next(iter(self.spellings(direct)), direct)
        decomposed = direct.with_name(unicodedata.normalize("NFD", direct.name))
        return decomposed if decomposed.exists() else direct

    @staticmethod
    def spellings(path: Path) -> list[Path]:
        """The files with this name in any case or Unicode form, which macOS treats as one name."""
        wanted = layout.normalised_name(path.name)
        return [
            path.with_name(name)
            for name in list_folder(path.parent)
            if layout.normalised_name(name) == wanted
        ]

    def curated_files(self, layers: list[Layer] | None = None) -> list[str]:
        """The curated files on disk, including archives. Each name keeps the case that it was first seen in.

        If a name is on disk in several spellings, all are listed, until a change merges the files.
        """
        return [file for file, original in self._listing(layers).items() if not original]

    def conflict_copies(self) -> dict[str, str]:
        """The copies that a cloud drive left beside curated files, and their originals."""
        return {file: original for file, original in self._listing(None).items() if original}

    def _listing(self, layers: list[Layer] | None) -> dict[str, str]:
        """Each curated file, mapped to its original if it is a conflict copy and to "" otherwise."""
        found: dict[str, str] = {}
        for layer in self.layers() if layers is None else layers:
            top = layout.curated_folder(layer)
            for folder in (top, f"{top}/archive"):
                names = (unicodedata.normalize("NFC", name) for name in list_folder(self.path(folder)))
                files = [file for name in names if layout.is_curated(file := f"{folder}/{name}")]
                if all(file.rpartition("/")[2] in STANDARD_NAMES for file in files):
                    found |= dict.fromkeys(files, "")
                else:
                    found |= self._with_originals(folder, files)
        return found

    def _with_originals(self, folder: str, files: list[str]) -> dict[str, str]:
        seen = {
            f"{folder}/{name}".lower(): f"{folder}/{name}" for name in list_folder(self.seen / folder)[::-1]
        }
        found: dict[str, str] = {}
        for same in _grouped_by_lower_case(files):
            name = chosen_spelling([seen.get(same[0].lower(), same[0])])
            original = copied_from(name) or ("" if name.lower() in seen else self._copied(name, files))
            found |= dict.fromkeys([name, *same] if len(same) > 1 else [name], original)
        return found

    def _copied(self, file: str, neighbours: list[str]) -> str:
        """The one of `neighbours` that `file` is a copy of, judged by name and content; otherwise ""."""
        for other in neighbours:
            if may_be_copy_of(file, other):
                paths = (self.path(file), self.path(other))
                with suppress(OSError):
                    if all(map(Path.is_file, paths)) and reads_like_a_copy(*map(Path.read_bytes, paths)):
                        return other
        return ""

    def private_mark(self, project: str) -> Path:
        """The file whose presence keeps a project off the remote."""
        return self.path(f"projects/{project}/{_PRIVATE_MARK}")

    def private_projects(self) -> frozenset[str]:
        folders = self.project_folders().items()
        marked = (name for name, paths in folders if any((path / _PRIVATE_MARK).exists() for path in paths))
        # Add the names saved in `.dreamfold/`, so that renaming a project's folder cannot publish it.
        return frozenset((*marked, *list_folder(self.local / local_layout.PRIVATE)))


@contextmanager
def locked(
    home: Home, progress: Callable[[str], None] = lambda message: None, name: str = local_layout.LOCK
) -> Iterator[None]:
    """Take the home's lock. The system releases it when the process dies, so it is never stale."""
    home.local.mkdir(parents=True, exist_ok=True)
    with open(home.local / name, "a") as file:
        deadline, has_reported = time.monotonic() + _LOCK_TIMEOUT_SECONDS, False
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise DreamfoldError(
                        "another Dreamfold command has locked this home for ten minutes",
                        "try again when it has finished; nothing was changed",
                    ) from None
            if not has_reported:
                progress("Waiting for another Dreamfold command to finish...")
                has_reported = True
            time.sleep(0.05)
        yield


def _grouped_by_lower_case(names: list[str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.lower(), []).append(name)
    return list(groups.values())


def _chosen_at_setup() -> str:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    try:
        return os.fsdecode(read_file(folder / "dreamfold" / "home") or b"").strip("\r\n")
    except OSError:
        return ""
