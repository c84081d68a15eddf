"""The check after a purge: searches every file of the home for the words that were erased.

It does not rely on knowing where copies are kept, so it also finds those that the purge missed.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...memory.files import decode
from ...memory.ledger.erase import wordings_of
from ..change import Change

_WORD = re.compile(r"[^\W_]+")
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_PHRASE_WORDS = 4
# Shorter ones turn up by chance.
_LEAST_PHRASE_CHARACTERS = 20
_LEAST_CHARACTERS = 6


class Remnant(NamedTuple):
    place: str
    """A path within the home, or an entry's or a waiting event's id."""
    note: str


def find_remains(change: Change, statements: Iterable[str], details: Iterable[str]) -> list[Remnant]:
    """Where a statement stands whole, or a phrase of it or its details that no other statement has."""
    whole = {words for words in map(_words, statements) if len(words.strip()) >= _LEAST_CHARACTERS}
    others = _other_statements(change)
    quoting = {key: text for key, text in others.items() if any(words in text for words in whole)}
    remains = [
        Remnant(key, f"another statement holds the words; `dreamfold forget {key} --purge` erases it")
        for key in dict.fromkeys(key for key, _ in quoting)
    ]
    phrases = {phrase for words in (*whole, *map(_words, details)) for phrase in _phrases(words)}
    said_elsewhere = "\n".join(others.values())
    wanted = whole | {phrase for phrase in phrases if phrase not in said_elsewhere}
    for path in _files(change.home.root):
        place = path.relative_to(change.home.root).as_posix()
        try:
            text = _words(place) + _words(_JSON_ESCAPE.sub(_unescaped, decode(path.read_bytes())))
        except FileNotFoundError:
            continue
        except OSError as error:
            remains.append(Remnant(place, f"it could not be searched ({error.strerror})"))
            continue
        for quotation in quoting.values():
            text = text.replace(quotation, " ")
        if any(words in text for words in wanted):
            remains.append(Remnant(place, _advice(change, place)))
    if (change.home.root / ".git").exists():
        remains.append(
            Remnant(".git", "the home's own repository was not searched, and keeps what was committed")
        )
    return remains


def _other_statements(change: Change) -> dict[tuple[str, int], str]:
    """Each text that the memory keeps, by the id of its entry or event and a number."""
    kept: dict[str, list[str]] = {}
    for entry in change.state.entries.values():
        refs = [item.ref for item in entry.evidence]
        kept[entry.id] = [*wordings_of(entry), entry.why, entry.attributes.steps, *refs]
    for event in change.scan().events:
        kept[event.id] = [event.text, event.why, event.attributes.steps, event.ref]
    return {
        (key, number): _words(text)
        for key, texts in kept.items()
        for number, text in enumerate(texts)
        if text
    }


def _advice(change: Change, place: str) -> str:
    if fault := change.copy.held.get(place.removeprefix(".dreamfold/seen/")):
        return f"the file {fault}, so it is held back; the entry's line goes once that is put right"
    return "Dreamfold does not rewrite this; edit or delete it yourself"


def _files(root: Path) -> Iterator[Path]:
    """Git's folders are left out: their files are compressed, and history is told of apart."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name != ".git" and Path(folder, name) != root / ".dreamfold" / "git"
        )
        yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())


def _words(text: str) -> str:
    """The words alone, so that case, markup and a file name's hyphens hide nothing."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def _phrases(words: str) -> Iterator[str]:
    parts = words.split()
    if len(words.strip()) >= _LEAST_CHARACTERS:
        yield words
    for start in range(len(parts) - _PHRASE_WORDS + 1):
        if len(phrase := " ".join(parts[start : start + _PHRASE_WORDS])) >= _LEAST_PHRASE_CHARACTERS:
            yield f" {phrase} "


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
