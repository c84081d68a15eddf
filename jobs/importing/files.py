"""Which files in a folder are memory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from ...memory.anchors.git import Repository, Unreadable
from ...memory.projects.checkout import checkout_at, find_checkout

NOTE_SUFFIXES = (".md", ".mdc", ".markdown")

_INSTRUCTIONS = re.compile(
    r"(?:CLAUDE|AGENTS?|GEMINI|QWEN|WARP|CRUSH)(?:\.local|\.override)?\.md|\.(?:\w+rules|rules|goosehints)",
    re.IGNORECASE,
)
# Each tool has a hidden folder of its own, and they all use the same few words for what is in it.
_TOOL_FOLDER = re.compile(
    r"(?:^|/)\.[\w-]+/(?:(?:rules(?:-[\w-]+)?|memory|memories|agent-memory|instructions|steering|microagents)/"
    r"|(?:[\w-]*instructions|guidelines|rules|memory|styleguide)\.md$)|(?:^|/)\.\w*rules/",
    re.IGNORECASE,
)
_MEMORY = re.compile(
    r"(?:^|/)(?:\.?memory[-_]bank|cline_docs|project_notes|adrs?|decisions|decision[-_]records)/"
    r"|(?:^|/)(?:MEMORY|DECISIONS|CONVENTIONS|decision[-_]?log)\.md$",
    re.IGNORECASE,
)
_NOT_MEMORY = re.compile(
    r"(?:readme|changelog|licen[cs]e|contributing|code_of_conduct|(?:.*[-_])?template)\.\w+", re.IGNORECASE
)
_ON_REQUEST = re.compile(r"(?:^|/)\.[\w-]+/(?:skills|commands|agents|prompts|workflows)/")
_NEVER_ENTERED = frozenset(
    (".git", ".hg", ".jj", ".cache", ".Trash", ".trash", "node_modules", "site-packages", "__pycache__")
)
_OTHERS_CODE = frozenset(("vendor", "third_party", "third-party", "Pods"))
_BUILD_OUTPUT = frozenset(("venv", ".venv", "dist", "build", "target"))
_DEEPEST = 12


class Found(NamedTuple):
    files: list[Path]
    passed_over: dict[Path, str]
    """What looks like memory and is not read, with the reason."""


def find_memory(folder: Path, *, only_known: bool = False) -> Found:
    """In a code base, the files that agents' tools are known to use; in a folder of notes, every note."""
    if (folder / "memory_summary.md").exists() or (folder / "raw_memories.md").exists():
        # Codex has already boiled the rest of its folder down to these two.
        summaries = [
            folder / name for name in ("MEMORY.md", "memory_summary.md") if (folder / name).is_file()
        ]
        return Found(summaries or [folder / "raw_memories.md"], {})
    everything, found = not only_known and not _is_code_base(folder), Found([], {})
    renamed_copies = []
    for file in _walk(folder, found.passed_over):
        inner, is_note = file.relative_to(folder), file.suffix.lower() in NOTE_SUFFIXES
        # The folder's own name counts, so that `.cursor` or `docs/adr` can be named.
        path = f"{folder.name}/{inner.as_posix()}"
        is_instructions = _INSTRUCTIONS.fullmatch(file.name)
        is_rule = _TOOL_FOLDER.search(path) and (is_note or file.suffix.lower() == ".txt")
        is_in_notes = everything and not any(part[0] == "." for part in inner.parts[:-1])
        if not (is_instructions or is_rule or (is_note and (is_in_notes or _MEMORY.search(path)))):
            if _INSTRUCTIONS.match(file.name) and is_inside(file, folder):
                renamed_copies.append(file)
        elif reason := _reason_to_pass_over(file, folder, is_rule=bool(is_rule)):
            found.passed_over[file] = reason
        else:
            found.files.append(file)
    # A copy such as `AGENTS.md.bak` counts only where there is nothing else.
    return found if found.files or only_known else found._replace(files=renamed_copies)


def is_inside(file: Path, folder: Path) -> bool:
    """Links are resolved: a cloned repository must not be able to pull in the user's other files."""
    return Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def folder_spoken_for(path: PurePath) -> str:
    """The subfolder that a nested file is about: `api` for `api/CLAUDE.md` and `api/.cursor/rules/a.mdc`."""
    if not (_INSTRUCTIONS.fullmatch(path.name) or _TOOL_FOLDER.search(path.as_posix())):
        return ""
    folders = list(path.parts[:-1])
    if _TOOL_FOLDER.search(path.as_posix()):
        folders = folders[: next(place for place, name in enumerate(folders) if name[0] == ".")]
    elif folders and folders[-1][0] == "." and folders[-1] != ".github":
        folders.pop()
    return "/".join(folders)


def _reason_to_pass_over(file: Path, folder: Path, *, is_rule: bool) -> str:
    if not is_inside(file, folder):
        return "it is a link to a file outside the folder"
    if _ON_REQUEST.search(file.relative_to(folder).as_posix()) and not is_rule:
        return "it belongs to a skill or a command"
    is_doc_page = file.stem in ("agents", "claude", "gemini") and "docs" in str(file.relative_to(folder))
    if (_NOT_MEMORY.fullmatch(file.name) or is_doc_page) and not is_rule:
        return "by its name it is a template or a page for people"
    return ""


def _is_code_base(folder: Path) -> bool:
    path = f"{folder.parent.name}/{folder.name}/"
    if _MEMORY.search(path) or _TOOL_FOLDER.search(path) or (folder / "MEMORY.md").exists():
        return bool(checkout_at(folder))
    manifests = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Makefile", "pom.xml", "src")
    return bool(checkout_at(folder)) or any((folder / name).exists() for name in manifests)


def _walk(top: Path, passed_over: dict[Path, str]) -> Iterator[Path]:
    ignored = _ignored_folders(top)

    def is_entered(folder: Path) -> bool:
        inner = folder.relative_to(top)
        if folder.name in _NEVER_ENTERED or len(inner.parts) > _DEEPEST:
            return False
        if folder.name in _OTHERS_CODE or os.path.exists(folder / ".git"):
            if any(_INSTRUCTIONS.fullmatch(file.name) for file in _files_near_top(folder)):
                passed_over[folder] = "it is another repository, or holds others' code"
            return False
        if ignored is None:
            return folder.name not in _BUILD_OUTPUT
        # People keep their agents' files out of git, too.
        is_memory = folder.name[0] == "." or folder.name == "docs" or _MEMORY.search(f"{inner.as_posix()}/")
        is_output = folder.name in _BUILD_OUTPUT or not (is_memory or _TOOL_FOLDER.search(f"{inner}/"))
        return not (folder in ignored and is_output)

    for place, folders, names in os.walk(top):
        here = Path(place)
        folders[:] = sorted(name for name in folders if is_entered(here / name))
        # `._name` is the metadata that macOS leaves on other file systems.
        likely = (
            name for name in names if name[:2] != "._" and re.search(r"(?i)^\.|\.(?:md|markdown|txt)", name)
        )
        yield from (here / name for name in sorted(likely) if (here / name).is_file())


def _files_near_top(folder: Path) -> list[Path]:
    return [*folder.glob("*.md"), *folder.glob("*/*.md")]


def _ignored_folders(top: Path) -> set[Path] | None:
    """None outside git."""
    arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    try:
        listed = Repository(top).run(*arguments) if find_checkout(top) else None
    except Unreadable:
        return None
    return None if listed is None else {top / name for name in listed.split("\0") if name}
