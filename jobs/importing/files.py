"""Which files in a folder are memory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...memory.projects.checkout import checkout_at, find_checkout

NOTE_SUFFIXES = (".md", ".mdc", ".markdown")

_INSTRUCTIONS = re.compile(
    r"(?:CLAUDE|AGENTS?|GEMINI)(?:\.local|\.override)?\.md|\.(?:cursorrules|windsurfrules|clinerules)",
    re.IGNORECASE,
)
_MEMORY = re.compile(
    r"(?:^|/)(?:\.(?:cursor|claude|windsurf|roo)/rules|\.(?:claude|codex)/memor(?:y|ies)|\.clinerules"
    r"|\.github/instructions|\.?memory[-_]bank|cline_docs|project_notes|adrs?|decisions|decision[-_]records)/"
    r"|(?:^|/)(?:\.github/copilot-instructions|MEMORY|DECISIONS|decision[-_]?log)\.md$",
    re.IGNORECASE,
)
_NOT_MEMORY = re.compile(
    r"(?:readme|changelog|licen[cs]e|contributing|code_of_conduct|(?:.*[-_])?template)\.\w+", re.IGNORECASE
)
_NOT_OURS = frozenset(
    ("node_modules", "vendor", "venv", "dist", "build", "target", "site-packages", "templates")
)
_HIDDEN = frozenset(
    (".cursor", ".claude", ".codex", ".windsurf", ".roo", ".clinerules", ".github", ".memory-bank")
)
_DEEPEST = 5


def memory_files(folder: Path, *, only_known: bool = False) -> list[Path]:
    """In a code base, the files that agents' tools are known to use; in a folder of notes, every note."""
    if (folder / "memory_summary.md").exists() or (folder / "raw_memories.md").exists():
        # Codex has already boiled the rest of its folder down to these two.
        summaries = [
            folder / name for name in ("MEMORY.md", "memory_summary.md") if (folder / name).is_file()
        ]
        return summaries or [folder / "raw_memories.md"]
    everything = not only_known and not _is_code_base(folder)
    files = [file for file in _walk(folder) if is_inside(file, folder)]
    found = [
        file
        for file in files
        if _INSTRUCTIONS.fullmatch(file.name)
        or (
            file.suffix.lower() in NOTE_SUFFIXES
            and not _NOT_MEMORY.fullmatch(file.name)
            and (everything or _MEMORY.search(file.relative_to(folder.parent).as_posix()))
        )
    ]
    # A renamed copy, such as `AGENTS.md.bak`, counts only where there is nothing else.
    return found or [file for file in files if not only_known and _INSTRUCTIONS.match(file.name)]


def is_inside(file: Path, folder: Path) -> bool:
    """Links are resolved: a cloned repository must not be able to pull in the user's other files."""
    return Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def subfolder_of(file: Path) -> str:
    """The part of a repository that a nested instructions file speaks for, such as `packages/api/`."""
    checkout = find_checkout(file.parent) if _INSTRUCTIONS.fullmatch(file.name) else None
    parts = (
        [part for part in file.parent.relative_to(checkout.top).parts if part[0] != "."] if checkout else []
    )
    return "".join(f"{part}/" for part in parts)


def _is_code_base(folder: Path) -> bool:
    if _MEMORY.search(f"{folder.parent.name}/{folder.name}/") or (folder / "MEMORY.md").exists():
        return bool(checkout_at(folder))
    manifests = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Makefile", "pom.xml", "src")
    return bool(checkout_at(folder)) or any((folder / name).exists() for name in manifests)


def _walk(top: Path) -> Iterator[Path]:
    for place, folders, names in os.walk(top):
        here = Path(place)
        folders[:] = sorted(
            name
            for name in folders
            if len(here.relative_to(top).parts) < _DEEPEST
            and (name in _HIDDEN or (name[0] != "." and name not in _NOT_OURS))
            and not (here / name / ".git").exists()
        )
        # `._name` is the metadata that macOS leaves on other file systems.
        yield from (here / name for name in sorted(names) if name[:2] != "._" and (here / name).is_file())
