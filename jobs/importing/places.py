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

    def subjects_of(self, path: Path) -> list[Path]:
        """The working directories that a runtime's memory file or folder is about.

        Claude Code spells every sign and non-ASCII letter of a path as `-`, so several can share a folder.
        Its transcripts say which of them it was used in.
        """
        for folder in (path, *path.parents):
            owner = folder.parent
            if folder.name == "memory" and owner.parent == self.gemini / "tmp":
                return [self._gemini_folders.get(owner.name, Path("/", owner.name))]
            if folder.name == "memory" and owner.parent.name == "projects" and owner.name.startswith("-"):
                for places in (_worked_in(owner), self._claude_folders):
                    if fitting := sorted({place for place in places if _slug(str(place)) == owner.name}):
                        return fitting
                return _unslug(Path("/"), owner.name[1:])
        return []

    def usual_name(self, file: Path) -> str:
        """A runtime's own file as any machine calls it, such as `~/.claude/CLAUDE.md`; else nothing."""
        for name, top in ((".claude", self.claude), (".codex", self.codex), (".gemini", self.gemini)):
            if file.is_relative_to(top):
                parts = file.relative_to(top).parts
                # The name of a project's memory folder spells a path of this machine.
                return "/".join(("~", name, *(parts[2:] if parts[2:3] == ("memory",) else parts)))
        return ""

    def working_directories(self) -> list[Path]:
        """The folders that Claude Code and Gemini CLI have been used in."""
        return [*self._claude_folders, *self._gemini_folders.values()]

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


def _worked_in(owner: Path) -> Iterator[Path]:
    for transcript in owner.glob("*.jsonl"):
        with suppress(OSError), open(transcript, "rb") as lines:
            for line in islice(lines, _LINES_WITH_CWD):
                with suppress(ValueError, KeyError, TypeError):
                    yield Path(json.loads(line)["cwd"])


def _unslug(folder: Path, slug: str) -> list[Path]:
    """The folders on the disk that a slug can stand for, else one guess."""
    names: list[str] = []
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if f"{slug}-".startswith(f"{_slug(name)}-")]
    places = [
        place
        for name in sorted(names, key=len, reverse=True)
        if (folder / name).is_dir()
        for place in (
            [folder / name] if slug == _slug(name) else _unslug(folder / name, slug[len(name) + 1 :])
        )
    ]
    return sorted(place for place in places if place.exists()) or places[:1] or [folder / slug]
