"""Works out which project each file, and each part of one, is about, and whether that is certain."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ...memory.errors import InputError
from ...memory.events.event import Event
from ...memory.layout import Layer
from ...memory.ledger import phrases
from ...memory.projects.checkout import find_checkout
from ...memory.projects.detect import detect_project, locate
from ...memory.runtimes import CODEX
from ..change import Change
from .parsing.outline import Section
from .parsing.statement import SkippedLines
from .sources import RuntimeFolders, is_inside

_GROUP = re.compile(r"Task Group: *(.*)")
_FOLDER = re.compile(r"applies_to: *cwd=`?(/[^;,`]*?)(?: and |[;,`]|$)")
_MORE_FOLDERS = re.compile(r"(?: and |, *)`?(/[^;,`]*?)(?= and |[;,`]|$)")
_SAVED_BY_GEMINI = "gemini added memories"
_TASK = re.compile(r"Task \d+\b")
_INDEX = "what's in memory"
_CITATION = re.compile(r" ?\[Task \d+\]")


class Place(NamedTuple):
    layer: Layer
    is_certain: bool
    """False if `layer` is only a guess, and the text may be about any project."""


class Placer:
    def __init__(self, change: Change, top: Path, chosen: Place | None, *, dry_run: bool) -> None:
        """`top` is the path to import, and `chosen` the layer that the caller named, if any."""
        self._home, self._private = change.home, change.private
        self._top, self._chosen, self._dry_run = top, chosen, dry_run
        self._known = {entry.project for entry in change.state.entries.values()} | change.private
        self.runtime_folders = RuntimeFolders()

    def of_file(self, file: Path) -> Place:
        subjects = self.runtime_folders.subjects_of(file)
        projects = {detect_project(self._home, subject) for subject in subjects}
        if self._chosen:
            # Set-up passes the project that `discover` found, which may be a guess.
            if self._chosen.layer and projects == {self._chosen.layer}:
                return Place(self._chosen.layer, self._are_one_project(subjects))
            return self._chosen
        if self.runtime_folders.is_personal(file):
            # A person wrote their instructions for every project. Codex wrote its memory about any of them.
            return Place(None, not file.is_relative_to(CODEX.folder / "memories"))
        if len(projects) > 1:
            folders = " and ".join(map(str, subjects))
            raise InputError(f"Claude Code keeps one memory for {folders}; choose with --project")
        folder = subjects[0] if subjects else self._folder_about(file)
        belongs_there = bool(subjects) or is_inside(file.parent, locate(self._home, folder).top)
        return Place(self._project_of(folder), belongs_there and self._are_one_project([folder]))

    def of_part(self, file: Path, file_place: Place, folders: list[Path] | None) -> Place:
        """The place of a task group that names these folders. `folders` is None for the rest of the file."""
        if folders is None:
            # A link, or an outer folder, can lead to a file in a private project's folder.
            is_private = detect_project(self._home, file.resolve().parent) in self._private
            return file_place._replace(is_certain=False) if is_private and not self._chosen else file_place
        for folder in folders:
            if (project := detect_project(self._home, folder)) in self._private:
                return Place(project, True)
        if self._chosen:
            return file_place
        if not folders:
            return file_place._replace(is_certain=False)
        return Place(self._project_of(folders[0]), self._are_one_project(folders))

    def is_certain(self, place: Place, event: Event, *, is_saved_by_gemini: bool) -> bool:
        """Whether a statement can be recorded in its place without the risk of sharing a private one."""
        if place.layer in self._private:
            return True
        if place.layer is None and not self._chosen:
            return place.is_certain and not is_saved_by_gemini and not self._names_private_project(event)
        return place.is_certain

    def _are_one_project(self, folders: list[Path]) -> bool:
        """Whether the folders have one project. A missing folder's name counts only if it is a project's."""
        projects = {detect_project(self._home, folder) for folder in folders}
        are_known = all(map(os.path.isdir, folders)) or projects <= self._known
        return len(projects) == 1 and None not in projects and are_known

    def _names_private_project(self, event: Event) -> bool:
        words = " ".join(phrases.tokens(f"{event.text} {event.why} {event.attributes.steps}"))
        names = (" ".join(phrases.tokens(project)) for project in self._private)
        return any(f" {name} " in f" {words} " for name in names)

    def _folder_about(self, file: Path) -> Path:
        """The folder whose project `file` gets: its checkout, a known project's folder, or the cwd."""
        if find_checkout(file.parent):
            return file.parent
        top = self._top if self._top.is_dir() else file.parent
        return top if locate(self._home, top).project in self._home.projects() else Path.cwd()

    def _project_of(self, folder: Path) -> Layer:
        return detect_project(self._home, folder, claim=not self._dry_run)


def saved_by_gemini(section: Section) -> set[int]:
    """The lines that Gemini CLI appended to the user's instructions, while it worked in any project."""
    if section.title.lower() == _SAVED_BY_GEMINI:
        return set(section.all_lines())
    return {number for inner in section.sections for number in saved_by_gemini(inner)}


def parts_by_folder(
    root: Section, file: Path, skips: SkippedLines
) -> list[tuple[list[Path] | None, Section]]:
    """Split Codex's memory into its task groups, each with its folders. Any other file is a single part."""
    if file.name == "memory_summary.md":
        for index in [section for section in root.sections if section.title.lower() == _INDEX]:
            skips.skip(index.all_lines(), "an index of Codex's memory")
            root.sections.remove(index)
    groups = [section for section in root.sections if _GROUP.fullmatch(section.title)]
    root.sections = [section for section in root.sections if not _GROUP.fullmatch(section.title)]
    return [(None, root), *(_without_task_logs(group, skips) for group in groups)]


def _without_task_logs(group: Section, skips: SkippedLines) -> tuple[list[Path], Section]:
    """The folders of one of Codex's task groups, and the group's sections other than its task logs."""
    folder = next(filter(None, (_FOLDER.search(block.text) for block in group.blocks)), None)
    logs = [section for section in group.sections if _TASK.match(section.title)]
    skips.skip(Section("", blocks=group.blocks, sections=logs).all_lines(), "Codex's log of a task")
    learned = [section for section in group.sections if not _TASK.match(section.title)]
    for item in (item for section in learned for block in section.blocks for item in block.parts):
        item.text = _CITATION.sub("", item.text)
    title = _GROUP.sub(r"\1", group.title)
    named = [folder[1], *_MORE_FOLDERS.findall(folder.string, folder.end(1))] if folder else []
    return [Path(name.strip()) for name in named], Section("", sections=[Section(title, 1, sections=learned)])
