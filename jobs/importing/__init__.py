"""Imports other tools' memory files as events, without changing those files.

Every line is either imported or listed as skipped. A repeated import adds only new statements, and asks about
the entries whose lines were removed.
"""

import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ...memory import ids, limits
from ...memory.errors import InputError
from ...memory.events.event import Event
from ...memory.events.writing import write_events
from ...memory.files import printable
from ...memory.home import Home
from ...memory.layout import Layer
from ...memory.projects.checkout import find_checkout
from ...memory.projects.detect import detect_project, locate
from ...memory.projects.names import checked_name, read_names
from ...memory.remedies import DREAM, Hint
from ...memory.secrets import mask
from ...memory.statement import noise_reason, one_line
from ..change import Change, changing, looking
from .dropped import Dropped, ImportedLines, ask_about_dropped, lowercase_words, ungroup_if_reworded
from .events import FileFacts, LineDates, events_of, not_yet_imported
from .parsing.filler import remove_filler
from .parsing.outline import Section, read_outline
from .parsing.preprocessing import check_encoding, globs_in, read_text, split_frontmatter, text_of
from .parsing.reader import StatementReader
from .parsing.statement import Skipped, SkippedLines, Statement
from .sources import (
    NOTE_SUFFIXES,
    MemorySource,
    RuntimeFolders,
    discover,
    find_memory,
    is_inside,
    origin_of,
    scope_of,
)

__all__ = ["Imported", "MemorySource", "discover", "import_path"]

_FILE_BYTES = 5_000_000
_MOST_WITH_ONE_CUE = 5
"""A file's `description` becomes a cue on its statements only if it has at most this many statements."""

_GROUP = re.compile(r"Task Group: *(.*)")
_FOLDER = re.compile(r"applies_to: *cwd=`?(/[^;,`]*?)(?: and |[;,`]|$)")
_TASK = re.compile(r"Task \d+\b")
_INDEX = "what's in memory"
_CITATION = re.compile(r" ?\[Task \d+\]")


class Imported(NamedTuple):
    added: list[Event]
    known: int
    """How many of the statements were imported before."""
    files: list[Path]
    warnings: list[str]
    lines: int = 0
    """How many lines of the files contain a letter or a digit."""
    skipped: Sequence[Skipped] = ()
    passed_over: Sequence[tuple[Path, str]] = ()
    """Files and folders that look like memory and were not read, each with the reason."""
    dropped: Sequence[Dropped] = ()


class _Request(NamedTuple):
    top: Path
    project: Layer
    detect: bool
    dry_run: bool
    encoding: str
    everything: bool


class _Queued(NamedTuple):
    file: Path
    layer: Layer
    paths: tuple[str, ...] = ()
    """The globs of the file that linked to `file`. They apply if `file` has none of its own."""


class _Run:
    """Reads the named files and those that they link to. It writes no event."""

    def __init__(self, home: Home, request: _Request) -> None:
        self._home, self._request, self._runtime_folders = home, request, RuntimeFolders()
        self._queue: deque[_Queued] = deque()
        self.events: dict[str, Event] = {}
        self.files: list[Path] = []
        self.warnings: list[str] = []
        self.lines = 0
        self.skipped: list[Skipped] = []
        self.passed_over: dict[Path, str] = {}
        self.words: dict[tuple[Layer, str], frozenset[str]] = {}
        self.folders: dict[Layer, tuple[Path, Path]] = {}

    def read_all(self) -> None:
        for file in self._first_files():
            try:
                self._queue.append(_Queued(file, self._layer_of(file)))
            except InputError as error:
                self._fail(file, error.message)
        seen: set[tuple[str, Layer]] = set()
        while self._queue:
            queued = self._queue.popleft()
            if (key := (os.path.realpath(queued.file), queued.layer)) not in seen:
                seen.add(key)
                try:
                    self._read(queued)
                except InputError as error:
                    self._fail(queued.file, error.message)
                except RecursionError:
                    self._fail(queued.file, "its lists or labels are nested too deeply")
                except OSError as error:
                    self._fail(queued.file, str(error.strerror))

    def _fail(self, file: Path, cause: str) -> None:
        if file == self._request.top:
            raise InputError(f"{file} cannot be imported: {cause}") from None
        self.warnings.append(f"{file} was skipped: {cause}")

    def _first_files(self) -> list[Path]:
        top, runtime_folders = self._request.top, self._runtime_folders
        if top.is_file():
            return [top]
        own = [
            place
            for place in (*runtime_folders.personal(), *runtime_folders.memories())
            if place.is_relative_to(top)
        ]
        files: list[Path] = []
        for place in own or [top]:
            found, passed_over = find_memory(place) if place.is_dir() else ([place], {})
            files += (file for file in found if file.is_file() and not _is_memory_of(self._home, file))
            self.passed_over |= passed_over
        if not files:
            raise InputError(f"found no memory files in {top}", "to import any other file, give its path")
        return files

    def _layer_of(self, file: Path) -> Layer:
        if not self._request.detect or self._runtime_folders.is_personal(file):
            return self._request.project
        subjects = self._runtime_folders.subjects_of(file)
        if len({detect_project(self._home, subject) for subject in subjects}) > 1:
            folders = " and ".join(map(str, subjects))
            raise InputError(f"Claude Code keeps one memory for {folders}; choose with --project")
        return self._project_of(subjects[0] if subjects else self._folder_about(file))

    def _folder_about(self, file: Path) -> Path:
        """The folder whose project `file` gets: its checkout, a known project's folder, or the cwd."""
        if find_checkout(file.parent):
            return file.parent
        top = self._request.top if self._request.top.is_dir() else file.parent
        return top if locate(self._home, top).project in self._home.projects() else Path.cwd()

    def _project_of(self, folder: Path) -> Layer:
        return detect_project(self._home, folder, claim=not self._request.dry_run)

    def _read(self, queued: _Queued) -> None:
        file, request = queued.file, self._request
        if file.stat().st_size > _FILE_BYTES:
            raise InputError(f"it is larger than the limit of {_FILE_BYTES:,} bytes")
        data = file.read_bytes()
        text, guessed = read_text(data, request.encoding)
        header, header_lines, fault = split_frontmatter(text)
        self.warnings += [f"{file} {guessed}"] if guessed else []
        self.warnings += [f"{file}: {fault}"] if fault else []
        skips = SkippedLines(file, text)
        skips.skip(range(header_lines), "frontmatter")
        root = read_outline("\n" * header_lines + "\n".join(text.split("\n")[header_lines:]), skips)
        if not request.everything:
            remove_filler(root, skips)

        origin = origin_of(self._home, self._runtime_folders, file, queued.layer, request.top)
        origin = origin._replace(ref=mask(one_line(origin.ref))[-limits.LABEL_CHARACTERS :])
        paths = scope_of(globs_in(header), origin.folder) or queued.paths
        facts = FileFacts(printable(file.name), origin, queued.layer, LineDates(file, data), paths, ())
        summary = one_line(text_of(header.get("description")))[: limits.LABEL_CHARACTERS]
        missing: list[str] = []
        everything: list[Statement] = []
        events: list[Event] = []
        words = {(queued.layer, origin.ref): lowercase_words(f"{text} {origin.ref}")}
        for folder, part in _parts_by_folder(root, file, skips):
            project = self._project_of(folder) if folder and request.detect else queued.layer
            reader = StatementReader(
                file, project, skips, lambda link: self._follow(queued, paths, link, missing)
            )
            # Drop noise here rather than in the dream, so that its lines are listed as skipped.
            statements = [
                one for one in reader.statements(header, part) if one.steps or not noise_reason(one.text)
            ]
            cues = (summary,) if summary and len(statements) <= _MOST_WITH_ONE_CUE else ()
            own = facts._replace(project=project, cues=cues)
            events += (event for statement in statements for event in events_of(statement, own))
            everything += statements
            words[project, origin.ref] = words[queued.layer, origin.ref]

        # Store the results only now, so that a file that fails halfway adds nothing.
        together = ids.derive("together", origin.ref)
        for event in events:
            self.events.setdefault(event.id, event._replace(together=together))
        self.words |= words
        self.files.append(file)
        self.lines += skips.size
        self.skipped += skips.close(everything)
        if origin.top and request.top.is_dir():
            self.folders[queued.layer] = (origin.top, Path(os.path.realpath(request.top)))
        if missing:
            self.warnings.append(
                f"{file} links to files that are not there: {', '.join(dict.fromkeys(missing))}"
            )

    def _follow(self, queued: _Queued, paths: tuple[str, ...], link: str, missing: list[str]) -> bool | None:
        """Queue the target of `link`. Returns False if it is missing or not allowed, None if not markdown."""
        file, top = queued.file, self._request.top
        relative = os.path.expanduser(unquote(link).replace("\0", ""))
        if "://" in link or Path(relative).suffix.lower() not in NOTE_SUFFIXES:
            return None
        checkout = find_checkout(file.parent)
        bounds = [checkout.top if checkout else top if top.is_dir() else top.parent]
        target = Path(os.path.abspath(file.parent / relative))
        # Cursor's links are relative to the repository's root.
        if not os.path.isfile(target) and os.path.isfile(from_top := bounds[0] / relative.lstrip("/")):
            target = Path(os.path.abspath(from_top))
        if self._runtime_folders.is_personal(file):
            bounds.append(Path.home())
        if not any(is_inside(target, bound) for bound in bounds):
            self.warnings.append(f"{file} links to {link}, which is outside {bounds[0]}; import it by name")
            return False
        if not os.path.isfile(target):
            missing.append(link)
            return False
        self._queue.append(_Queued(target, queued.layer, paths))
        return True


def import_path(
    home: Home,
    path: str | os.PathLike[str],
    project: str | None = None,
    *,
    org: bool = False,
    dry_run: bool = False,
    encoding: str = "",
    everything: bool = False,
) -> Imported:
    """Import a file or a folder. Without `project` or `org`, each file's layer is detected.

    `encoding` applies to files that are not Unicode. With `everything`, template text is imported too.
    """
    home.require()
    top = Path(os.path.abspath(os.path.expanduser(path)))
    if not (top.is_file() or top.is_dir()):
        raise InputError(f"there is no file or folder at {top}")
    if _is_memory_of(home, top) or top == home.root:
        raise InputError(f"{top} is part of the home", Hint("its files need no import; run ", DREAM))
    if encoding:
        check_encoding(encoding)
    if project is not None:
        project = read_names(home).current(checked_name(home, project))
    run = _Run(home, _Request(top, project, project is None and not org, dry_run, encoding, everything))
    run.read_all()
    preview = looking(home)
    added = not_yet_imported(preview, run.events.values())
    replaced = frozenset(link for event in (*added, *preview.scan().events) for link in event.supersedes)
    dropped = _ask(
        preview, ImportedLines(run.words, run.folders, frozenset(run.events), replaced), dry_run=dry_run
    )
    added = [ungroup_if_reworded(event, dropped) for event in added]
    return Imported(
        added if dry_run else write_events(home, added),
        len(run.events) - len(added),
        run.files,
        run.warnings,
        run.lines,
        run.skipped,
        [(file, reason) for file, reason in run.passed_over.items() if file not in run.files],
        dropped,
    )


def _ask(preview: Change, imported: ImportedLines, *, dry_run: bool) -> list[Dropped]:
    """Add review questions about removed lines. Takes the lock only if there is something to write."""
    draft = preview.draft("import")
    dropped = ask_about_dropped(preview, draft, imported)
    if dry_run or not draft.run.records:
        return dropped
    with changing(preview.home) as change:
        draft = change.draft("import")
        dropped = ask_about_dropped(change, draft, imported)
        change.commit(draft)
        change.finish()
    return dropped


def _is_memory_of(home: Home, path: Path) -> bool:
    return any(is_inside(path, home.root / part) for part in ("org-memory", "projects"))


def _parts_by_folder(root: Section, file: Path, skips: SkippedLines) -> list[tuple[Path | None, Section]]:
    """Split Codex's memory into its task groups, each with its folder. Any other file is a single part."""
    if file.name == "memory_summary.md":
        for index in [section for section in root.sections if section.title.lower() == _INDEX]:
            skips.skip(index.all_lines(), "an index of Codex's memory")
            root.sections.remove(index)
    groups = [section for section in root.sections if _GROUP.fullmatch(section.title)]
    root.sections = [section for section in root.sections if not _GROUP.fullmatch(section.title)]
    return [(None, root), *(_without_task_logs(group, skips) for group in groups)]


def _without_task_logs(group: Section, skips: SkippedLines) -> tuple[Path | None, Section]:
    """The folder of one of Codex's task groups, and the group's sections other than its task logs."""
    folder = next(filter(None, (_FOLDER.search(block.text) for block in group.blocks)), None)
    logs = [section for section in group.sections if _TASK.match(section.title)]
    skips.skip(Section("", blocks=group.blocks, sections=logs).all_lines(), "Codex's log of a task")
    learned = [section for section in group.sections if not _TASK.match(section.title)]
    for item in (item for section in learned for block in section.blocks for item in block.parts):
        item.text = _CITATION.sub("", item.text)
    title = _GROUP.sub(r"\1", group.title)
    return Path(folder[1].strip()) if folder else None, Section(
        "", sections=[Section(title, 1, sections=learned)]
    )
