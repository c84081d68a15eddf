"""Finds the imported entries and published blocks that a runtime loads by itself, as from CLAUDE.md.

A file that may or may not be loaded counts as not loaded: giving an entry twice is better than never.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..files import decode, list_folder
from ..globs import in_scope
from ..index.view import View
from ..runtimes import CLAUDE, GEMINI, Runtime
from .reader import Reader

PUBLISHED = "dreamfold:published"
"""The name in the markers of a published block."""

_LEAST_SHARE_OF_WORDS = 0.9
_MOST_FILES, _MOST_BYTES = 100, 1_000_000
_DEEPEST_MENTION = 4
_MEMORY_LINES, _MEMORY_BYTES = 200, 25_000  # what Claude Code reads of its MEMORY.md
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
# A key of front matter that lists globs, unless its value is `**`.
_SCOPE = rb"""(?m)^(?:paths|globs|applyTo):[ \t]*(?!["']?\*\*["']?\s*$)(?:\S|\r?\n\s*[-[])"""


class Preloaded:
    def __init__(self, reader: Reader, runtime: Runtime) -> None:
        self._reader, self._runtime, self._top = reader, runtime, Path(reader.top)
        self._opened = list(filter(None, map(reader.relative, reader.opened)))
        self._words: dict[str, tuple[set[bytes], bool]] = {}

    def has(self, view: View) -> bool:
        """Whether the file that `view` was imported from is loaded by the runtime and still has its words."""
        for ref in view.refs:
            if ref not in self._words:
                text, is_scoped = self._loaded_text(ref)
                # `import` may put a file's name before its statements.
                text = _without_comments(text)
                self._words[ref] = words_of(text and text + b" " + os.fsencode(Path(ref).stem)), is_scoped
            loaded, is_scoped = self._words[ref]
            is_loaded = not is_scoped or any(view.globs and in_scope(view.globs, one) for one in self._opened)
            if is_loaded and has_words_of(view, loaded):
                return True
        return False

    @cached_property
    def published(self) -> dict[str, str]:
        """By real path, as much of each published block as the runtime has loaded."""
        texts = dict(self._instructions)
        for folder in self._runtime.rule_folders:
            for name in list_folder(self._top / folder):
                text, is_scoped = self._loaded_text(folder + name)
                if text and not is_scoped:
                    texts[os.path.realpath(self._top / folder / name)] = text
        start, end = f"<!-- {PUBLISHED}".encode(), f"<!-- /{PUBLISHED}".encode()
        return {
            path: decode(text.partition(start)[2].partition(b"-->")[2].partition(end)[0])
            for path, text in texts.items()
            if start in text
        }

    def _loaded_text(self, ref: str) -> tuple[bytes, bool]:
        """What the runtime reads of a file, and whether it waits until a file in the rule's scope is open."""
        own_folder, rules = f"~/{self._runtime.folder_name}/", self._runtime.rule_folders.items()
        path = self._top / os.path.expanduser(ref.replace(own_folder, f"{self._runtime.folder}/", 1))
        if not any(ref.startswith(folder) and ref.endswith(suffix) for folder, suffix in rules):
            real = os.path.realpath(path)
            return self._instructions.get(real) or self._own_memory.get(real, b""), False
        text = _read(path)
        front_matter = text.partition(b"\n---")[0] if text.startswith(b"---") else b""
        if not ref.endswith(".mdc"):
            return text, bool(re.search(_SCOPE, front_matter))
        # Without globs, such a rule of Cursor's has no scope that could match: it is loaded only on request.
        return text, not re.search(rb"(?m)^alwaysApply:\s*true", front_matter)

    @cached_property
    def _instructions(self) -> dict[str, bytes]:
        """By real path, the text of each loaded file, apart from rule folders and the runtime's memory."""
        runtime, loaded = self._runtime, dict[str, bytes]()
        for path in self._existing(runtime.folder, runtime.user_instructions):
            self._load(loaded, path, runtime.instruction_bytes, within=Path("/"))
        room = runtime.instruction_bytes
        for path in self._project_files():
            room -= self._load(loaded, path, room, within=self._top)
        return loaded

    def _project_files(self) -> Iterator[Path]:
        runtime, here = self._runtime, self._top / self._reader.relative(self._reader.start)
        names, own_names = runtime.instruction_names, runtime.instruction_names + runtime.project_instructions
        above = {path for folder in (here, *here.parents) for path in self._existing(folder, own_names)}
        if runtime.fallback_names and above <= {runtime.folder / name for name in runtime.user_instructions}:
            names = runtime.fallback_names
        opened = [(self._top / file).parent for file in self._opened] if runtime.loads_subfolders else []
        for folder in sorted({folder for start in (here, *opened) for folder in (start, *start.parents)}):
            if folder.is_relative_to(self._top):
                yield from self._existing(folder, runtime.instruction_names) or self._existing(folder, names)
        yield from self._existing(self._top, runtime.project_instructions)

    def _existing(self, folder: Path, names: Iterable[str]) -> list[Path]:
        found = [folder / name for name in names if os.path.isfile(folder / name)]
        return found[:1] if self._runtime.first_name_only else found

    def _load(self, loaded: dict[str, bytes], path: Path, room: int, within: Path, depth: int = 0) -> int:
        """Add a file, and those in the folder `within` that it mentions. Returns the file's loaded bytes."""
        real, ends = os.path.realpath(path), self._runtime.mention_ends
        if real in loaded or len(loaded) > _MOST_FILES or not os.path.isfile(real):
            return 0
        text = loaded[real] = _read(path, room)
        if ends is not None and depth < _DEEPEST_MENTION and b"@" in text:
            outside_code = re.split(rb"`+", _without_comments(text))[::2]
            for word in b" ".join(outside_code).split():
                if word.startswith(b"@") and b"\0" not in word:
                    named = path.parent / os.path.expanduser(os.fsdecode(word[1:]).rstrip(ends))
                    if Path(os.path.realpath(named)).is_relative_to(within):
                        self._load(loaded, named, room, within, depth + 1)
        return min(os.path.getsize(real), room)

    @cached_property
    def _own_memory(self) -> dict[str, bytes]:
        """The runtime's MEMORY.md for this folder. The files that it links to are read only on request."""
        runtime, name = self._runtime, ""
        if runtime is GEMINI:
            with suppress(ValueError, LookupError, TypeError):
                name = json.loads(_read(runtime.folder / "projects.json"))["projects"][self._reader.folder]
        elif runtime is CLAUDE and not os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
            settings = (*self._top.glob(".claude/settings*.json"), runtime.folder / runtime.hooks_file)
            changed = rb'"autoMemory(?:Enabled"\s*:\s*false|Directory")'
            if not any(re.search(changed, _read(path)) for path in settings):
                name = re.sub("[^A-Za-z0-9]", "-", self._reader.top)
        path = runtime.folder / runtime.projects_folder / str(name) / "memory" / "MEMORY.md"
        text = _read(path) if name else b""
        if runtime is CLAUDE:
            text = b"\n".join(_without_comments(text).split(b"\n")[:_MEMORY_LINES])[:_MEMORY_BYTES]
        # An entry's ref leaves out the project's folder, whose name differs between machines.
        return {os.path.realpath(runtime.folder / "memory" / path.name): text}


def words_of(data: bytes) -> set[bytes]:
    return set(data.lower().translate(_TO_SPACES).split())


def has_words_of(view: View, words: set[bytes]) -> bool:
    """Whether nearly all words of an imported entry are among `words`."""
    own = words_of(view.text.encode(errors="replace"))
    return bool(own) and len(own & words) >= _LEAST_SHARE_OF_WORDS * len(own)


def _read(path: Path, most_bytes: int = _MOST_BYTES) -> bytes:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(most_bytes)
    return b""


def _without_comments(text: bytes) -> bytes:
    """Claude Code leaves out HTML comments."""
    first, *rest = text.split(b"<!--")
    return first + b"".join(part.partition(b"-->")[2] for part in rest)
