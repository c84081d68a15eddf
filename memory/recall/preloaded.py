"""Tells which imported entries a runtime has read by itself, in files such as CLAUDE.md."""

import os
from typing import NamedTuple

from ..index.view import View
from .reader import Reader


class _Loads(NamedTuple):
    """What a runtime loads. A path that ends in a slash is a folder of rules."""

    names: tuple[str, ...]
    """Files in the working directory and the folders above it."""
    others: tuple[str, ...] = ()
    reads_below: bool = True
    """It also loads such a file from any folder below, once it works there."""
    follows_mentions: bool = False
    """A line `@path` in one of these files loads that file too."""
    most_bytes: int = 1_000_000


_RUNTIMES = {
    "claude": _Loads(
        ("CLAUDE.md", "CLAUDE.local.md"),
        (".claude/CLAUDE.md", ".claude/rules/", "~/.claude/CLAUDE.md", "~/.claude/rules/"),
        follows_mentions=True,
    ),
    "codex": _Loads(
        ("AGENTS.md", "AGENTS.override.md"), ("~/.codex/AGENTS.md",), reads_below=False, most_bytes=32_768
    ),
    "gemini": _Loads(("GEMINI.md",), ("~/.gemini/GEMINI.md",), follows_mentions=True),
    "cursor": _Loads(("AGENTS.md",), (".cursor/rules/", ".cursorrules")),
    "copilot": _Loads(
        ("AGENTS.md",), (".github/copilot-instructions.md", ".github/instructions/"), reads_below=False
    ),
}
_LEAST_SHARE_OF_WORDS = 0.9
_MOST_MENTIONED = 50
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


class Preloaded:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._loads = _RUNTIMES.get(reader.runtime) if reader.top else None
        self._words: dict[str, set[bytes]] = {}

    def has(self, view: View) -> bool:
        """The file must still say it: a line may have been changed since, or be missing on this branch."""
        if self._loads is None:
            return False
        said = _words_of(view.text.encode(errors="replace"))
        for ref in view.refs:
            if ref not in self._words:
                is_loaded = self._is_loaded(self._loads, ref)
                self._words[ref] = _words_of(self._read(self._loads, ref)) if is_loaded else set()
            if said and len(said & self._words[ref]) >= _LEAST_SHARE_OF_WORDS * len(said):
                return True
        return False

    def _is_loaded(self, loads: _Loads, ref: str) -> bool:
        if any(ref == other or (other.endswith("/") and ref.startswith(other)) for other in loads.others):
            return True
        folder = os.path.dirname(ref)
        is_above = f"{self._reader.relative('.')}/".startswith(f"{folder}/") or not folder
        starts = [*loads.names, *loads.others]
        if (loads.reads_below or is_above) and not ref.startswith("~"):
            starts += [os.path.join(folder, name) for name in loads.names]
        return os.path.realpath(self._path(ref)) in self._reached(loads, starts)

    def _reached(self, loads: _Loads, starts: list[str]) -> list[str]:
        """The real paths of some files, one of which may be a link, and of those that they mention."""
        reached = list(dict.fromkeys(os.path.realpath(self._path(start)) for start in starts))
        for path in reached if loads.follows_mentions else ():
            for word in self._read(loads, path).split():
                if word.startswith(b"@") and len(reached) < _MOST_MENTIONED and b"\0" not in word:
                    named = os.path.expanduser(os.fsdecode(word[1:].rstrip(b".,;:)")))
                    target = os.path.realpath(os.path.join(os.path.dirname(path), named))
                    if target not in reached and os.path.isfile(target):
                        reached.append(target)
        return reached

    def _path(self, ref: str) -> str:
        return os.path.join(self._reader.top, os.path.expanduser(ref))

    def _read(self, loads: _Loads, ref: str) -> bytes:
        try:
            if not os.path.isfile(self._path(ref)):
                return b""
            with open(self._path(ref), "rb") as file:
                return file.read(loads.most_bytes)
        except OSError:
            return b""


def _words_of(data: bytes) -> set[bytes]:
    return set(data.lower().translate(_TO_SPACES).split())
