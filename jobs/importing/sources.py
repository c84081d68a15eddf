"""Finds the memory files that the user's agents already have, and the project and folder of each."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from ...memory.anchors.git import Repository, Unreadable
from ...memory.files import list_folder, printable
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.checkout import checkout_at, find_checkout
from ...memory.projects.detect import detect_project, locate
from ...memory.runtimes import CLAUDE, GEMINI, RUNTIMES, Runtime, all_instruction_names, folder_from

_LINES_WITH_CWD = 50
CLAUDE_SETTINGS = (".claude/settings.local.json", ".claude/settings.json")
"""Claude Code's settings in a project. The first wins."""

NOTE_SUFFIXES = (".md", ".mdc", ".markdown")
_DATA_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".jsonc", ".json5", ".ipynb", ".har"),
    *(".csv", ".tsv", ".xml", ".plist", ".toml", ".lock", ".log", ".sql"),
)
# An object with a quoted key, perhaps in an array, or an XML declaration. Markdown never starts like that.
_DATA_START = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*(?:\{\s*"[^"\n]*"\s*:|<\?xml\s)')
_START_BYTES = 1000

# The instruction files of the runtimes that we know, and of other agents.
_INSTRUCTION_STEMS = (
    *(name.partition(".")[0] for name in all_instruction_names()),
    "AGENT",
    "QWEN",
    "WARP",
    "CRUSH",
)
_INSTRUCTIONS = re.compile(
    rf"(?:{'|'.join(_INSTRUCTION_STEMS)})(?:\.local|\.override)?\.md|\.(?:\w+rules|rules|goosehints)",
    re.IGNORECASE,
)
# Matches `.cursor/rules/`, `.kiro/steering/` and so on: any hidden folder, with a known name inside.
_TOOL_FOLDER = re.compile(
    r"(?:^|/)\.[\w-]+/(?:(?:rules(?:-[\w-]+)?|memory|memories|agent-memory|instructions|steering|microagents)/"
    r"|(?:[\w-]*instructions|guidelines|rules|memory|styleguide)\.md$)|(?:^|/)\.\w*rules/",
    re.IGNORECASE,
)
_MEMORY = re.compile(
    r"(?:^|/)(?:\.?memory[-_]bank|cline_docs|project_notes|adrs?|decisions|decision[-_]records)/"
    r"|(?:^|/)\.(?:jules|learnings)/"
    r"|(?:^|/)(?:MEMORY|DECISIONS|CONVENTIONS|LEARNINGS|tasks/lessons|decision[-_]?log)\.md$",
    re.IGNORECASE,
)
_NOT_MEMORY = re.compile(
    r"(?:readme|changelog|licen[cs]e|contributing|code_of_conduct|(?:.*[-_])?template)\.\w+", re.IGNORECASE
)
_SKILL_FOLDER = re.compile(r"(?:^|/)\.[\w-]+/(?:skills|commands|agents|prompts|workflows)/")
# Gemini CLI drafts skills and changes to its memory here, and uses none until the user approves it.
_DRAFT_FOLDER = re.compile(r"(?:^|/)memory/(?:skills|\.inbox)/")
_NEVER_ENTERED = frozenset(
    (".git", ".hg", ".jj", ".cache", ".Trash", ".trash", "node_modules", "site-packages", "__pycache__")
)
_VENDORED = frozenset(("vendor", "third_party", "third-party", "Pods"))
_BUILD_OUTPUT = frozenset(("venv", ".venv", "dist", "build", "target"))
_DEEPEST = 12
_MOVED = f"{CLAUDE.label}'s memory"

OUTSIDE = "file:"
"""The prefix of `ref` for a file outside its project and outside agents' folders such as `~/.claude`."""


class MemorySource(NamedTuple):
    path: Path
    project: Layer
    """None if the source applies to all projects, or names its projects itself."""
    label: str


def discover(home: Home) -> list[MemorySource]:
    """List the runtimes' own memory, and memory files in this repository and others that agents worked in."""
    places = RuntimeFolders()
    found = [MemorySource(path, None, label) for path, label in places.personal().items() if _has_notes(path)]
    for folder, label in places.memories().items():
        if _has_notes(folder):
            projects = {detect_project(home, subject) for subject in places.subjects_of(folder)}
            if len(projects) > 1:
                label += f" of {' or '.join(sorted(filter(None, projects)))}, which needs --project"
            found.append(MemorySource(folder, projects.pop() if len(projects) == 1 else None, label))
    folders = (folder for folder in (Path.cwd(), *places.working_directories()) if folder.is_dir())
    # Keep one checkout per git directory, since worktrees have nearly the same files.
    checkouts = {
        checkout.git: checkout for checkout in reversed(list(filter(None, map(find_checkout, folders))))
    }
    for top in sorted(checkout.top for checkout in checkouts.values()):
        if not top.is_relative_to(home.root) and (files := find_memory(top, only_known=True).files):
            names = dict.fromkeys(file.relative_to(top).parts[0] for file in files)
            found.append(MemorySource(top, detect_project(home, top), ", ".join(names)))
    return found


def _has_notes(path: Path) -> bool:
    files = find_memory(path).files if path.is_dir() else [path]
    return any(file.is_file() and file.stat().st_size for file in files)


class RuntimeFolders:
    """Where the runtimes keep their memory on this machine, and which project each part is about."""

    def __init__(self) -> None:
        self._folders = {runtime: runtime.folder for runtime in RUNTIMES.values() if runtime.user_files}

    def personal(self) -> dict[Path, str]:
        """Return the files and folders that apply to all projects, each with a label."""
        return {
            folder / name: f"{runtime.label}'s {description}"
            for runtime, folder in self._folders.items()
            for name, description in runtime.user_files.items()
        } | {folder: _MOVED for folder, subjects in self.moved.items() if not subjects}

    def is_personal(self, path: Path) -> bool:
        return any(path.is_relative_to(place) for place in self.personal())

    def memories(self) -> dict[Path, str]:
        """Return the runtimes' per-project memory folders, each with a label."""
        return {
            memory: f"{runtime.label}'s memory"
            for runtime, folder in self._folders.items()
            if runtime.projects_folder
            for name in list_folder(folder / runtime.projects_folder)
            if (memory := folder / runtime.projects_folder / name / "memory").is_dir()
        } | {folder: _MOVED for folder, subjects in self.moved.items() if subjects}

    def inside(self, top: Path) -> list[Path]:
        """Return the places under `top`. A moved memory counts as part of Claude Code's folder."""
        places = (*self.personal(), *self.memories())
        return [one for one in places if (CLAUDE.folder if one in self.moved else one).is_relative_to(top)]

    def own_memory(self, runtime: Runtime) -> list[Path]:
        """Return the folders of the notes that a runtime writes by itself."""
        places, own = self.personal() | self.memories(), f"{runtime.label}'s memory"
        return [place for place, label in places.items() if label == own and _has_notes(place)]

    @cached_property
    def moved(self) -> dict[Path, list[Path]]:
        """Each `autoMemoryDirectory` of Claude Code, with the folders that use it; none if all of them do."""
        found: dict[Path, list[Path]] = {}
        for top in dict.fromkeys(map(project_top, (Path.cwd(), *self._claude_folders))):
            folder = next(filter(None, (_memory_folder(top / name) for name in CLAUDE_SETTINGS)), None)
            # A cloned repository's settings can name any folder, so require the index that Claude writes.
            if folder and os.path.isfile(folder / "MEMORY.md"):
                found.setdefault(folder, []).append(top)
        shared = _memory_folder(CLAUDE.folder / "settings.json")
        return found | {shared: []} if shared else found

    def subjects_of(self, path: Path) -> list[Path]:
        """Return the working directories that a runtime's memory file or folder belongs to.

        Claude Code names the folder after the directory's path, with `-` for every character except ASCII
        letters and digits, so several directories can share one. Its transcripts have the real paths.
        """
        for folder in (path, *path.parents):
            owner = folder.parent
            if folder.name == "memory" and owner.parent == self._folders[GEMINI] / GEMINI.projects_folder:
                return [self.gemini_folders.get(owner.name, Path("/", owner.name))]
            if (
                folder.name == "memory"
                and owner.parent.name == CLAUDE.projects_folder
                and owner.name.startswith("-")
            ):
                for places in (_transcript_folders(owner), self._claude_folders):
                    if matching := sorted({place for place in places if _slug(str(place)) == owner.name}):
                        return matching
                return _unslug(Path("/"), owner.name[1:])
            if folder in self.moved:
                return self.moved[folder]
        return []

    def usual_name(self, file: Path) -> str:
        """The default path of a file in an agent's folder, such as `~/.claude/CLAUDE.md`; "" for others."""
        if moved := next((folder for folder in file.parents if folder in self.moved), None):
            return f"~/{CLAUDE.folder_name}/memory/{file.relative_to(moved).as_posix()}"
        for runtime, top in self._folders.items():
            if file.is_relative_to(top):
                parts = file.relative_to(top).parts
                if parts[2:3] == ("memory",):
                    parts = parts[2:]  # Drop the project's folder, whose name encodes a local path.
                return "/".join(("~", runtime.folder_name, *parts))
        return ""

    def working_directories(self) -> list[Path]:
        """Return the folders that Claude Code and Gemini CLI have been used in."""
        return [*self._claude_folders, *self.gemini_folders.values()]

    @cached_property
    def _claude_folders(self) -> list[Path]:
        return [Path(path) for path in _projects(folder_from(CLAUDE.folder_variable, "~") / ".claude.json")]

    @cached_property
    def gemini_folders(self) -> dict[str, Path]:
        """The folders that Gemini CLI has been used in, by its name for each."""
        return {str(name): Path(path) for path, name in _projects(GEMINI.folder / "projects.json").items()}


def _projects(file: Path) -> dict[str, object]:
    try:
        return dict(json.loads(file.read_bytes())["projects"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def project_top(folder: Path) -> Path:
    checkout = find_checkout(folder)
    return checkout.top if checkout else folder


def _memory_folder(settings: Path) -> Path | None:
    """Read `autoMemoryDirectory`. Like Claude Code, ignore a relative path and the user's whole home."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        path = os.path.expanduser(json.loads(settings.read_bytes())["autoMemoryDirectory"])
        if os.path.isabs(path) and not Path.home().is_relative_to(folder := Path(os.path.normpath(path))):
            return folder
    return None


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _transcript_folders(owner: Path) -> Iterator[Path]:
    for transcript in owner.glob("*.jsonl"):
        with suppress(OSError), open(transcript, "rb") as lines:
            for line in islice(lines, _LINES_WITH_CWD):
                with suppress(ValueError, KeyError, TypeError):
                    yield Path(json.loads(line)["cwd"])


def _unslug(folder: Path, slug: str) -> list[Path]:
    """Reverse `_slug`: the existing paths under `folder` that give `slug`, or one guess if none does."""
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


class Found(NamedTuple):
    files: list[Path]
    passed_over: dict[Path, str]
    """Files and folders that look like memory but are skipped, each with the reason."""


def find_memory(folder: Path, *, only_known: bool = False) -> Found:
    """Find the memory files: in a code base only those that agents use, in a folder of notes every note."""
    if (folder / "memory_summary.md").exists() or (folder / "raw_memories.md").exists():
        # This is Codex's memory folder. Read only the two files that summarise all the others.
        summaries = [
            folder / name for name in ("MEMORY.md", "memory_summary.md") if (folder / name).is_file()
        ]
        return Found(summaries or [folder / "raw_memories.md"], {})
    everything, found = not only_known and not _is_code_base(folder), Found([], {})
    renamed_copies = []
    for file in _walk(folder, found.passed_over):
        inner, is_note = file.relative_to(folder), file.suffix.lower() in NOTE_SUFFIXES
        # Match the folder's own name too, so that the user can import `.cursor` or `docs/adr` directly.
        path = f"{folder.name}/{inner.as_posix()}"
        is_instructions = _INSTRUCTIONS.fullmatch(file.name)
        is_rule = _TOOL_FOLDER.search(path) and (is_note or file.suffix.lower() == ".txt")
        is_in_notes = everything and not any(part[0] == "." for part in inner.parts[:-1])
        if not (is_instructions or is_rule or (is_note and (is_in_notes or _MEMORY.search(path)))):
            if _INSTRUCTIONS.match(file.name) and is_inside(file, folder):
                renamed_copies.append(file)
        elif reason := _reason_to_skip(file, folder, is_rule=bool(is_rule)):
            found.passed_over[file] = reason
        else:
            found.files.append(file)
    # Use copies such as `AGENTS.md.bak` only if nothing else was found.
    return found if found.files or only_known else found._replace(files=renamed_copies)


def is_data(file: Path) -> bool:
    """Whether a file has a format for programs, by its name or by how it starts."""
    with open(file, "rb") as content:
        return file.suffix.lower() in _DATA_SUFFIXES or bool(_DATA_START.match(content.read(_START_BYTES)))


def is_inside(file: Path, folder: Path) -> bool:
    """Whether `file` is in `folder` once symlinks are resolved, so that a link cannot expose other files."""
    return Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def _scope_folder(path: PurePath) -> str:
    """Return the subfolder that a file applies to: `api` for `api/CLAUDE.md` or `api/.cursor/rules/a.mdc`."""
    if not (_INSTRUCTIONS.fullmatch(path.name) or _TOOL_FOLDER.search(path.as_posix())):
        return ""
    folders = list(path.parts[:-1])
    if _TOOL_FOLDER.search(path.as_posix()):
        folders = folders[: next(place for place, name in enumerate(folders) if name[0] == ".")]
    elif folders and folders[-1][0] == "." and folders[-1] != ".github":
        folders.pop()
    return "/".join(folders)


def _reason_to_skip(file: Path, folder: Path, *, is_rule: bool) -> str:
    if not is_inside(file, folder):
        return "it is a link to a file outside the folder"
    if _SKILL_FOLDER.search(file.relative_to(folder).as_posix()) and not is_rule:
        return "it belongs to a skill or a command"
    if _DRAFT_FOLDER.search(f"{folder.name}/{file.relative_to(folder).as_posix()}"):
        return "it is a draft that waits for your approval"
    is_doc_page = file.stem in ("agents", "claude", "gemini") and "docs" in str(file.relative_to(folder))
    if (_NOT_MEMORY.fullmatch(file.name) or is_doc_page) and not is_rule:
        return "its name suggests a template or documentation for people"
    return ""


def _is_code_base(folder: Path) -> bool:
    path = f"{folder.parent.name}/{folder.name}/"
    if _MEMORY.search(path) or _TOOL_FOLDER.search(path) or (folder / "MEMORY.md").exists():
        return bool(checkout_at(folder))
    manifests = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "Makefile", "pom.xml", "src")
    return bool(checkout_at(folder)) or any((folder / name).exists() for name in manifests)


def _walk(top: Path, passed_over: dict[Path, str]) -> Iterator[Path]:
    ignored = ignored_paths(top)

    def is_entered(folder: Path) -> bool:
        inner = folder.relative_to(top)
        if folder.name in _NEVER_ENTERED or len(inner.parts) > _DEEPEST:
            return False
        if folder.name in _VENDORED or os.path.exists(folder / ".git"):
            if any(_INSTRUCTIONS.fullmatch(file.name) for file in _files_near_top(folder)):
                passed_over[folder] = "it is another repository, or contains third-party code"
            return False
        if ignored is None:
            return folder.name not in _BUILD_OUTPUT
        # Enter an ignored folder if it may contain memory, since people often git-ignore their agents' files.
        is_memory = folder.name[0] == "." or folder.name == "docs" or _MEMORY.search(f"{inner.as_posix()}/")
        is_output = folder.name in _BUILD_OUTPUT or not (is_memory or _TOOL_FOLDER.search(f"{inner}/"))
        return not (folder in ignored and is_output)

    for place, folders, names in os.walk(top):
        here = Path(place)
        folders[:] = sorted(name for name in folders if is_entered(here / name))
        # Skip `._name` files, which are macOS metadata.
        likely = (
            name for name in names if name[:2] != "._" and re.search(r"(?i)^\.|\.(?:md|markdown|txt)", name)
        )
        yield from (here / name for name in sorted(likely) if (here / name).is_file())


def _files_near_top(folder: Path) -> list[Path]:
    return [*folder.glob("*.md"), *folder.glob("*/*.md")]


def ignored_paths(top: Path) -> set[Path] | None:
    """Return the paths that git ignores, or None outside a readable repository."""
    arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    try:
        listed = Repository(top).run(*arguments) if find_checkout(top) else None
    except Unreadable:
        return None
    return None if listed is None else {top / name for name in listed.split("\0") if name}


class Origin(NamedTuple):
    ref: str
    """The path from the project's top, a runtime's usual `~/` path, or `file:FOLDER/NAME`."""
    folder: str = ""
    """The subfolder that a nested file applies to, such as `packages/api`."""
    top: Path | None = None
    """The project's folder, if the ref is a path from there."""


def origin_of(home: Home, places: RuntimeFolders, file: Path, layer: Layer, imported: Path) -> Origin:
    """Work out a file's `ref` and the subfolder that it applies to. `imported` is the path the user gave."""
    if usual := places.usual_name(file):
        return Origin(printable(usual))
    # Resolve only the folder, so that a `CLAUDE.md` that links to `AGENTS.md` keeps its name.
    file = Path(os.path.realpath(file.parent), file.name)
    here, named = locate(home, file.parent), Path(os.path.realpath(imported))
    top = here.checkout.top if here.checkout else here.top
    if not here.checkout and named.is_dir() and top.is_relative_to(named):
        top, here = named, locate(home, named)
    path = file.relative_to(top)
    folder = printable(_scope_folder(path))
    if layer is None or here.project != layer:
        # The ref is synced, so it must not name a private project.
        name = "private" if here.project in home.private_projects() - {layer} else top.name
        return Origin(printable(f"{OUTSIDE}{name}/{path.as_posix()}"), folder)
    return Origin(printable(path.as_posix()), folder, top)
