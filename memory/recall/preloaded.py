"""Finds the imported entries that a runtime has already loaded by itself, from files such as CLAUDE.md."""

import os

from ..index.view import View
from ..runtimes import RUNTIMES, Runtime
from .reader import Reader

_LEAST_SHARE_OF_WORDS = 0.9
_MOST_MENTIONED = 50
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


class Preloaded:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._runtime = RUNTIMES.get(reader.runtime) if reader.top else None
        self._words: dict[str, set[bytes]] = {}

    def has(self, view: View) -> bool:
        """Whether the file that `view` was imported from is loaded by the runtime and still has its words."""
        if self._runtime is None:
            return False
        words = _words_of(view.text.encode(errors="replace"))
        for ref in view.refs:
            if ref not in self._words:
                is_loaded = self._is_loaded(self._runtime, ref)
                self._words[ref] = _words_of(self._read(self._runtime, ref)) if is_loaded else set()
            if words and len(words & self._words[ref]) >= _LEAST_SHARE_OF_WORDS * len(words):
                return True
        return False

    def _is_loaded(self, runtime: Runtime, ref: str) -> bool:
        paths = runtime.instruction_paths
        if ref in paths or any(path.endswith("/") and ref.startswith(path) for path in paths):
            return True
        folder = os.path.dirname(ref)
        is_above = f"{self._reader.relative('.')}/".startswith(f"{folder}/") or not folder
        starts = [*runtime.instruction_names, *paths]
        if (runtime.loads_subfolders or is_above) and not ref.startswith("~"):
            starts += [os.path.join(folder, name) for name in runtime.instruction_names]
        return os.path.realpath(self._path(ref)) in self._loaded_files(runtime, starts)

    def _loaded_files(self, runtime: Runtime, starts: list[str]) -> list[str]:
        """Return the real paths of `starts`, which may be links, and of the files that they mention."""
        loaded = list(dict.fromkeys(os.path.realpath(self._path(start)) for start in starts))
        if not runtime.follows_mentions:
            return loaded
        for path in loaded:
            for word in self._read(runtime, path).split():
                if word.startswith(b"@") and len(loaded) < _MOST_MENTIONED and b"\0" not in word:
                    named = os.path.expanduser(os.fsdecode(word[1:].rstrip(b".,;:)")))
                    target = os.path.realpath(os.path.join(os.path.dirname(path), named))
                    if target not in loaded and os.path.isfile(target):
                        loaded.append(target)
        return loaded

    def _path(self, ref: str) -> str:
        return os.path.join(self._reader.top, os.path.expanduser(ref))

    def _read(self, runtime: Runtime, ref: str) -> bytes:
        try:
            if not os.path.isfile(self._path(ref)):
                return b""
            with open(self._path(ref), "rb") as file:
                return file.read(runtime.instruction_bytes)
        except OSError:
            return b""


def _words_of(data: bytes) -> set[bytes]:
    return set(data.lower().translate(_TO_SPACES).split())
