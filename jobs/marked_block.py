"""Keeps one marked block in an instruction file such as AGENTS.md. The bytes around it are never changed."""

from pathlib import Path

from ..memory.curated.document import Document
from ..memory.errors import InputError
from ..memory.files import decode, read_file, write_file
from ..memory.home import Home
from .outside_files import note_outside_files

BRIEF = "dreamfold:brief"


class MarkedBlock:
    def __init__(self, file: Path, name: str) -> None:
        """Read the block between `<!-- name ... -->` and `<!-- /name -->`. The file need not exist."""
        self.path, self._name = file.resolve(), name
        self._data = read_file(self.path) or b""
        if not _is_for_prose(self.path, self._data):
            raise InputError(f"{file} is not an agent instruction file", "name one such as AGENTS.md")
        self._document = Document(self._data)
        lines = self._document.plain
        starts = [number for number, line in enumerate(lines) if line.startswith(f"<!-- {name}")]
        ends = [number for number, line in enumerate(lines) if line.strip() == f"<!-- /{name} -->"]
        if (starts or ends) and not (len(starts) == len(ends) == 1 and starts < ends):
            raise InputError(
                f"{file} has missing or repeated markers around its {name} block",
                "resolve any merge conflict, and repair the markers or delete the block",
            )
        self.exists = bool(starts)
        self._start, self._end = (starts[0], ends[0]) if starts else (len(lines), len(lines))
        self.marker = lines[self._start] if starts else ""
        self.inside = "\n".join(lines[self._start + 1 : self._end])
        self.outside = "\n".join(lines[: self._start] + lines[self._end + 1 :])

    def write(self, home: Home, note: str, text: str) -> None:
        """Replace the block, or add it at the end. `note` goes into the first marker."""
        document = self._document
        block = document.new_lines(f"<!-- {self._name} {note} -->\n{text}".removesuffix("\n"))
        needs_gap = not self.exists and document.plain and document.plain[-1].strip()
        above = document.lines[: self._start] + ([document.newline] if needs_gap else [])
        below = document.lines[self._end :] or document.new_lines(f"<!-- /{self._name} -->")
        if (data := document.encode(above + block + below)) != self._data:
            write_file(self.path, data)
        note_outside_files(home, [self.path])


def write_brief(home: Home, file: Path, text: str) -> None:
    note = "(redrawn by `dreamfold brief --write`; edit the memory, not this block)"
    MarkedBlock(file, BRIEF).write(home, note, text)


def _is_for_prose(path: Path, data: bytes) -> bool:
    """Whether `path` is an instruction file, and not one that a program parses, like `requirements.txt`."""
    name = path.name.lower()
    if name.endswith(".txt"):
        return not data.strip() or "<!-- dreamfold:" in decode(data)
    return name.endswith((".md", ".mdc", ".markdown")) or (name.startswith(".") and name.endswith("rules"))
