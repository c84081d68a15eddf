"""The cached list of all guards, with which the hook before a tool call exits early if none concerns it.

While the cache is up to date, this module imports nothing slow, not even `json`.
"""

import marshal

from .. import local_layout
from ..freshness import TRAILER_BYTES, are_unchanged, file_times, is_intact
from ..guards import is_on_edit, target_of

CachedGuard = tuple[str, str, list[str]]
"""An entry's id, one of its guards, and the words that a line or a lower-case path must have to match."""

_VERSION = 2


def read_guards(root: str) -> list[CachedGuard] | None:
    """The guards of all layers; None if the cache is missing, damaged or out of date."""
    if not is_intact(path := f"{root}/{local_layout.FOLDER}/{local_layout.GUARDS}", thorough=True):
        return None
    with open(path, "rb") as file:
        version, times, *guards = marshal.loads(file.read()[:-TRAILER_BYTES])
    return list(guards) if version == _VERSION and are_unchanged(root, times) else None


def without_quotes(line: str) -> str:
    """The text in which to look for a cached guard's words. Quotes and escapes can split a word."""
    return line.replace("\\\n", "").replace("\\", "").replace("'", "").replace('"', "")


def rebuild_guards(root: str) -> list[CachedGuard]:
    """Collect the guards of the current entries and pending events, and cache them."""
    from ..files import write_cache
    from ..home import Home
    from ..ledger.stamp import home_inputs
    from .current import CurrentEntries

    home = Home(root)
    times = file_times(root, home_inputs(home), wait=True)
    views = CurrentEntries(home, keep=True).guarded()
    guards = [cached_guard(view.id, guard) for view in views for guard in view.attributes.guards]
    if home.local.is_dir():
        write_cache(home.local / local_layout.GUARDS, marshal.dumps([_VERSION, times, *guards]))
    return guards


def cached_guard(entry_id: str, guard: str) -> CachedGuard:
    return entry_id, guard, _words_of(guard)


def _words_of(guard: str) -> list[str]:
    from ..globs import literal_parts
    from ..shell import simple_commands

    if is_on_edit(guard):
        return literal_parts(target_of(guard))
    commands = simple_commands(target_of(guard))
    words = (word for command in commands for word in command.words if "$(" not in word)
    return [without_quotes(word).removeprefix("./") for word in words]
