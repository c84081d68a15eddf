"""Keeps the brief as one marked block in a file such as AGENTS.md, for agents that have no hooks."""

from pathlib import Path

from ..memory.curated.markdown import Document
from ..memory.errors import InputError
from ..memory.files import read_file, write_file

START = "<!-- dreamfold:brief (redrawn by `dreamfold brief --write`; edit the memory, not this block) -->"
END = "<!-- /dreamfold:brief -->"


def write_brief(file: Path, text: str) -> None:
    """Every byte outside the block stays as it is."""
    path = file.resolve()
    # Agents may run `brief` unasked, so it must not be a way to write to a shell's profile.
    if not path.name.lower().endswith((".md", ".mdc", ".markdown", ".txt", "rules")):
        raise InputError(f"{file} is not a markdown, text or rules file", "name one such as AGENTS.md")
    data = read_file(path) or b""
    document = Document(data)
    starts = [number for number, line in enumerate(document.plain) if line.startswith("<!-- dreamfold:brief")]
    ends = [number for number, line in enumerate(document.plain) if line.strip() == END]
    block = document.new_lines(f"{START}\n{text}{END}")
    if not (starts or ends):
        gap = [document.newline] if document.plain and document.plain[-1].strip() else []
        lines = document.lines + gap + block
    elif len(starts) == len(ends) == 1 and starts < ends:
        lines = document.lines[: starts[0]] + block + document.lines[ends[0] + 1 :]
    else:
        raise InputError(f"{file} has a brief's marks, but not one pair of them", "delete that block by hand")
    if document.encode(lines) != data:
        write_file(path, document.encode(lines))
