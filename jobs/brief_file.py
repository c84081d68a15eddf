"""Keeps the brief as one marked block in a file such as AGENTS.md, for agents that have no hooks."""

from pathlib import Path

from ..memory.curated.document import Document
from ..memory.errors import InputError
from ..memory.files import decode, read_file, write_file
from ..memory.home import Home
from .outside_files import note_outside_files

_MARK = "<!-- dreamfold:brief"
START = f"{_MARK} (redrawn by `dreamfold brief --write`; edit the memory, not this block) -->"
END = "<!-- /dreamfold:brief -->"


def write_brief(home: Home, file: Path, text: str) -> None:
    """Write `text` as the brief's block in `file`, leaving every other byte unchanged."""
    path = file.resolve()
    data = read_file(path) or b""
    if not _is_for_prose(path, data):
        raise InputError(f"{file} is not an agent instruction file", "name one such as AGENTS.md")
    document = Document(data)
    starts = [number for number, line in enumerate(document.plain) if line.startswith(_MARK)]
    ends = [number for number, line in enumerate(document.plain) if line.strip() == END]
    block = document.new_lines(f"{START}\n{text}{END}")
    if not (starts or ends):
        gap = [document.newline] if document.plain and document.plain[-1].strip() else []
        lines = document.lines + gap + block
    elif len(starts) == len(ends) == 1 and starts < ends:
        lines = document.lines[: starts[0]] + block + document.lines[ends[0] + 1 :]
    else:
        raise InputError(
            f"{file} has missing or repeated markers around its brief", "delete that block by hand"
        )
    if document.encode(lines) != data:
        write_file(path, document.encode(lines))
    note_outside_files(home, [path])


def _is_for_prose(path: Path, data: bytes) -> bool:
    """Whether `path` is an instruction file, and not one that a program parses, like `requirements.txt`."""
    name = path.name.lower()
    if name.endswith(".txt"):
        return not data.strip() or _MARK in decode(data)
    return name.endswith((".md", ".mdc", ".markdown")) or (name.startswith(".") and name.endswith("rules"))
