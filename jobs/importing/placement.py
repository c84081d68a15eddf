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
from ...memory.ranks import PERSON
from ...memory.runtimes import CODEX
from ..change import Change
from .parsing.outline import Section
from .parsing.statement import SkippedLines
from .sources import RuntimeFolders, is_inside

_GROUP = re.compile(r"Task Group: *(.*)")
_FOLDERS = re.compile(r"applies_to: *cwd=(.*?)(?=[;,\s](?!cwd=)\w+=|$)")
_BETWEEN_FOLDERS = re.compile(r"[;,`]|cwd=| and | (?:\w+ )?(?=`?~?/)")
_PLAIN_PATH = re.compile(r"[\w./@-]+")
_SAVED_BY_GEMINI = "gemini added memories"
_TASK = re.compile(r"Task \d+\b")
_INDEX = "what's in memory"
_CITATION = re.compile(r" ?\[Task \d+\]")


class Place(NamedTuple):
    layer: Layer
    is_certain: bool
    """False if `layer` is only a guess, and the text may be about any project."""
    recorded_in: str = ""
    """The project that the text comes from, if the caller named another layer."""
    proposed_in: str = ""
    """The private project that keeps the text, if the caller named the org."""


class Placer:
    def __init__(self, change: Change, top: Path, chosen: Place | None, rank: str, *, dry_run: bool) -> None:
        """`top` is the path to import, and `chosen` the layer that the caller named, if any."""
        self._home, self._private = change.home, change.private
        self._top, self._chosen, self._rank, self._dry_run = top, chosen, rank, dry_run
        self._known = {entry.project for entry in change.state.entries.values()} | change.private
        self.runtime_folders = RuntimeFolders()
        self.warnings: set[str] = set()

    def of_file(self, file: Path) -> Place:
        subjects = self.runtime_folders.subjects_of(file)
        projects = {detect_project(self._home, subject) for subject in subjects}
        if self._chosen:
            # Set-up passes the project that `discover` found, which may be a guess.
            if self._chosen.layer and projects == {self._chosen.layer}:
                return Place(self._chosen.layer, self._are_one_project(subjects))
            if not (subjects or self.runtime_folders.is_personal(file)):
                projects = {detect_project(self._home, self._folder_about(file))}
            return self._chosen_from(self._chosen, projects)
        if self.runtime_folders.is_personal(file):
            # A person wrote their instructions for every project. An agent's memory is about any of them.
            memories = (CODEX.folder / "memories", *self.runtime_folders.moved)
            return Place(None, not any(map(file.is_relative_to, memories)))
        if len(projects) > 1:
            folders = " and ".join(map(str, subjects))
            raise InputError(f"Claude Code keeps one memory for {folders}; choose with --project")
        folder = subjects[0] if subjects else self._folder_about(file)
        belongs_there = bool(subjects) or is_inside(file.parent, locate(self._home, folder).top)
        return Place(self._project_of(folder), belongs_there and self._are_one_project([folder]))

    def of_target(self, file: Path, place: Place) -> Place:
        """The place of a file that a link, or an outer folder, may have led to in a private project."""
        if (project := detect_project(self._home, file.resolve().parent)) not in self._private:
            return place
        if self._chosen and place.layer not in self._private:
            return self._chosen_from(self._chosen, {project})
        return place._replace(is_certain=False)

    def of_group(self, file_place: Place, named: list[Path]) -> Place:
        """The place of a task group. Whatever it names other than by an absolute path may be any project."""
        folders = [folder for folder in named if folder.is_absolute()]
        projects = {detect_project(self._home, folder) for folder in folders}
        if private := self._private.intersection(projects):
            return Place(min(private), True)
        if self._chosen:
            return self._chosen_from(file_place, projects)
        if not folders:
            return file_place._replace(is_certain=False)
        return Place(self._project_of(folders[0]), folders == named and self._are_one_project(folders))

    def is_certain(self, place: Place, event: Event, *, is_saved_by_gemini: bool) -> bool:
        """Whether a statement can be recorded in its place without the risk of sharing a private one."""
        if place.layer in self._private:
            return True
        if place.layer is None and not self._chosen:
            return place.is_certain and not is_saved_by_gemini and not self._names_private_project(event)
        return place.is_certain

    def _chosen_from(self, chosen: Place, projects: set[Layer]) -> Place:
        """The named place, for text from these projects. As in `remember`, privacy follows its origin."""
        origin = min(self._private.intersection(projects) or filter(None, projects), default="")
        if not origin or origin == chosen.layer or chosen.layer in self._private:
            return chosen
        is_moved_by_a_person = chosen.layer and self._rank == PERSON
        if origin not in self._private:
            return chosen if is_moved_by_a_person else chosen._replace(recorded_in=origin)
        if is_moved_by_a_person:
            self.warnings.add(f'"{origin}" is private, but what you import into "{chosen.layer}" is synced')
            return chosen
        until = "" if chosen.layer else " until you agree in the review"
        self.warnings.add(f'"{origin}" is private, so what is imported from it stays there{until}')
        return Place(origin, True, proposed_in="" if chosen.layer else origin)

    def _are_one_project(self, folders: list[Path]) -> bool:
        """Whether the folders have one project. A missing folder's name counts only if it is a project's."""
        projects = {detect_project(self._home, folder) for folder in folders}
        missing = [str(folder) for folder in folders if not os.path.isdir(folder)]
        # Other characters may join a path to the name of a second project.
        are_known = not missing or (projects <= self._known and all(map(_PLAIN_PATH.fullmatch, missing)))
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
    values = [value for block in group.blocks for value in _FOLDERS.findall(block.text)]
    logs = [section for section in group.sections if _TASK.match(section.title)]
    skips.skip(Section("", blocks=group.blocks, sections=logs).all_lines(), "Codex's log of a task")
    learned = [section for section in group.sections if not _TASK.match(section.title)]
    for item in (item for section in learned for block in section.blocks for item in block.parts):
        item.text = _CITATION.sub("", item.text)
    title = _GROUP.sub(r"\1", group.title)
    names = (name.strip() for value in values for name in _BETWEEN_FOLDERS.split(value))
    folders = [Path(os.path.expanduser(name) if name.startswith("~/") else name) for name in names if name]
    return folders, Section("", sections=[Section(title, 1, sections=learned)])
