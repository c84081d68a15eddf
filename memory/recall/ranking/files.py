"""The entries about a file: those scoped to it, and those that name it or what it defines."""

from typing import NamedTuple

from ..beliefs import Recall
from ..keys.of_files import FILE, GLOB, NAME, definition_keys, path_keys, word_starts
from .globs import in_scope

_MOST_OF_ONE_KEY = 200
_FEW = 12
_FEW_ON_A_FOLDER = 3


class Tie(NamedTuple):
    """What ties an entry to a file."""

    reason: str
    is_close: bool
    """Few entries have this tie, so it singles them out. A glob with a hundred rules does not."""


def tied_to(recall: Recall, path: str, source: str = "") -> dict[str, Tie]:
    """By entry id. `path` is from the top of the repository, and `source` is where to read the file."""
    globs = [key for key in recall.terms_from(GLOB) if in_scope([key.removeprefix(GLOB)], path)]
    ties: dict[str, Tie] = {}
    for key, holders in recall.holders([*sorted(globs), *path_keys(path), *definition_keys(source)]).items():
        is_folder = key.startswith(FILE) and key.endswith("/")
        tie = Tie(_reason(key, path, is_folder), len(holders) <= (_FEW_ON_A_FOLDER if is_folder else _FEW))
        for entry_id in recall.ids_at(list(holders)[-_MOST_OF_ONE_KEY:]).values() if holders else ():
            if entry_id not in ties or (tie.is_close and not ties[entry_id].is_close):
                ties[entry_id] = tie
    return ties


def is_familiar(recall: Recall, path: str) -> bool:
    """Whether any entry has a word of the file's name or its folder's."""
    return any(map(recall.terms_from, word_starts(path)))


def _reason(key: str, path: str, is_folder: bool) -> str:
    if key.startswith(GLOB):
        return f"its scope takes in {path}"
    if key.startswith(NAME):
        return f"it names something that {path} defines"
    return f"it is about {'the folder of ' if is_folder else ''}{path}"
