"""Codex's `MEMORY.md`, which holds every project's memory as task groups, and its summary."""

import re
from pathlib import Path

from .parsing.account import Account
from .parsing.outline import Section

_GROUP = re.compile(r"Task Group: *(.*)")
_FOLDER = re.compile(r"applies_to: *cwd=`?(/[^;,`]*?)(?: and |[;,`]|$)")
_TASK = re.compile(r"Task \d+\b")
_INDEX = "what's in memory"
_CITATION = re.compile(r" ?\[Task \d+\]")


def parts_by_folder(root: Section, file: Path, account: Account) -> list[tuple[Path | None, Section]]:
    """What each task group learned, with the folder that it was learned in. Any other file is one part."""
    if file.name == "memory_summary.md":
        for index in [section for section in root.sections if section.title.lower() == _INDEX]:
            account.skip(index.all_lines(), "an index of Codex's memory")
            root.sections.remove(index)
    groups = [section for section in root.sections if _GROUP.fullmatch(section.title)]
    root.sections = [section for section in root.sections if not _GROUP.fullmatch(section.title)]
    return [(None, root), *(_learned(group, account) for group in groups)]


def _learned(group: Section, account: Account) -> tuple[Path | None, Section]:
    folder = next(filter(None, (_FOLDER.search(block.text) for block in group.blocks)), None)
    logs = [section for section in group.sections if _TASK.match(section.title)]
    account.skip(Section("", blocks=group.blocks, sections=logs).all_lines(), "Codex's log of a task")
    learned = [section for section in group.sections if not _TASK.match(section.title)]
    for item in (item for section in learned for block in section.blocks for item in block.parts):
        item.text = _CITATION.sub("", item.text)
    title = _GROUP.sub(r"\1", group.title)
    return Path(folder[1].strip()) if folder else None, Section(
        "", sections=[Section(title, 1, sections=learned)]
    )
