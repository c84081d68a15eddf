"""Codex's `MEMORY.md`, which holds every project's memory as task groups."""

import re
from collections.abc import Iterator
from pathlib import Path

from .outline import Section

_GROUP = re.compile(r"Task Group: *(.*)")
_FOLDER = re.compile(r"applies_to: *cwd=`?(/[^;,`]*?)(?: and |[;,`]|$)")
_TASK = re.compile(r"Task \d+\b")
_CITATION = re.compile(r" ?\[Task \d+\]")


def task_groups(root: Section) -> Iterator[tuple[Path | None, Section]]:
    """What each group learned, with the folder that it was learned in. The logs of its tasks are left out."""
    for group in root.sections:
        if title := _GROUP.fullmatch(group.title):
            folder = next(filter(None, (_FOLDER.search(block.text) for block in group.blocks)), None)
            learned = [section for section in group.sections if not _TASK.match(section.title)]
            for item in (item for section in learned for block in section.blocks for item in block.parts):
                item.text = _CITATION.sub("", item.text)
            yield (
                Path(folder[1].strip()) if folder else None,
                Section("", sections=[Section(title[1], 1, sections=learned)]),
            )
