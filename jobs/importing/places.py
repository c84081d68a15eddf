"""Where the runtimes keep their memory on this machine, and which folder each part of it is about."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...memory.files import list_folder

_LINES_WITH_CWD = 50


class Places:
    def __init__(self) -> None:
        user = Path.home()
        self.claude = _moved("CLAUDE_CONFIG_DIR", user / ".claude")
        self.codex = _moved("CODEX_HOME", user / ".codex")
        self.gemini = _moved("GEMINI_CLI_HOME", user) / ".gemini"

    def personal(self) -> dict[Path, str]:
        """What holds in every project, each with a label."""
        return {
            self.claude / "CLAUDE.md": "Claude Code's instructions",
            self.claude / "rules": "Claude Code's rules",
            self.codex / "AGENTS.md": "Codex's instructions",
            self.codex / "AGENTS.override.md": "Codex's instructions",
            self.codex / "memories": "Codex's memory",
            self.gemini / "GEMINI.md": "Gemini CLI's instructions",
        }

    def is_personal(self, path: Path) -> bool:
        return any(path.is_relative_to(place) for place in self.personal())

    def memories(self) -> dict[Path, str]:
        """The memory folders that are each about one project, each with a label."""
        tops = {self.claude / "projects": "Claude Code's memory", self.gemini / "tmp": "Gemini CLI's memory"}
        folders = {top / name / "memory": label for top, label in tops.items() for name in list_folder(top)}
        return {folder: label for folder, label in folders.items() if folder.is_dir()}

    def subject_of(self, path: Path) -> Path | None:
        """The working directory that a runtime's memory file or folder is about."""
        for folder in (path, *path.parents):
            owner = folder.parent
            if folder.name == "memory" and owner.parent == self.gemini / "tmp":
                return self._gemini_folders.get(owner.name, Path("/", owner.name))
            if folder.name == "memory" and owner.parent.name == "projects" and owner.name.startswith("-"):
                known = (place for place in self._worked_in(owner) if _slug(str(place)) == owner.name)
                return next(known, None) or _unslug(Path("/"), owner.name[1:])
        return None

    def working_directories(self) -> list[Path]:
        """The folders that Claude Code and Gemini CLI have been used in."""
        return [*self._claude_folders, *self._gemini_folders.values()]

    def _worked_in(self, owner: Path) -> Iterator[Path]:
        yield from self._claude_folders
        for transcript in owner.glob("*.jsonl"):
            with suppress(OSError), open(transcript, "rb") as lines:
                for line in islice(lines, _LINES_WITH_CWD):
                    with suppress(ValueError, KeyError, TypeError):
                        yield Path(json.loads(line)["cwd"])

    @cached_property
    def _claude_folders(self) -> list[Path]:
        return [Path(path) for path in _projects(_moved("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json")]

    @cached_property
    def _gemini_folders(self) -> dict[str, Path]:
        return {str(name): Path(path) for path, name in _projects(self.gemini / "projects.json").items()}


def _moved(variable: str, default: Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def _projects(file: Path) -> dict[str, object]:
    try:
        return dict(json.loads(file.read_bytes())["projects"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _unslug(folder: Path, slug: str) -> Path:
    """A slug spells `/`, `-` and `.` alike, so the disk has to say which each was."""
    names: list[str] = []
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if f"{slug}-".startswith(f"{_slug(name)}-")]
    places = [
        _unslug(folder / name, slug[len(name) + 1 :]) if slug != _slug(name) else folder / name
        for name in sorted(names, key=len, reverse=True)
        if (folder / name).is_dir()
    ]
    return next((place for place in places if place.exists()), places[0] if places else folder / slug)
