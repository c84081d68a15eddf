"""A quick test that lets a hook exit before it loads the rest, when recall would give nothing.

Most tool calls end here. This module and those that it imports load nothing slow.
"""

import os

from .. import local_layout
from ..freshness import are_unchanged, is_intact
from ..globs import may_match
from ..sessions import Context
from .path_keys import GLOB, definition_keys, path_keys, word_starts
from .small_talk import is_small_talk

__all__ = ["INDEX_VERSION", "is_small_talk", "may_concern", "memory_version"]

INDEX_VERSION = 12
"""Increase it when the tables, the terms or the forecast's file change. See also `store.CACHE_VERSION`."""
VERSION_LIMIT = 1_000
"""The gate compares versions modulo this. The rest covers the fields of views, which it never reads."""
_TERMS = "SELECT term FROM postings WHERE term"


def may_concern(root: str, files: list[str], session: str = "", context: str = "") -> bool:
    """Whether recall might give an entry for `files`, in any project. Only True can be wrong."""
    if not files:
        return False
    unindexed = _forecast_terms(root)
    if unindexed is None:
        return True
    sessions, version = Context(root, session, context), memory_version(root)
    files = [file for file in files if not sessions.has_seen(file, version)]
    if not files:
        return False
    # Entries name files relative to the repository, so also try each path with symlinks resolved.
    paths = {*files, *map(os.path.realpath, files)}
    keys = {key for path in paths for key in path_keys(path)}
    keys.update(key for file in files for key in definition_keys(file))
    names = (
        os.path.basename(file) if sessions.is_top(os.path.realpath(os.path.dirname(file))) else file
        for file in files
    )
    starts = tuple(start for name in names for start in word_starts(name)) if sessions.has_task else ()
    indexed = _indexed_terms(root, keys, starts)
    if indexed is None:
        return True
    terms = [*indexed, *unindexed.split()]
    if not keys.isdisjoint(terms) or any(term.startswith(starts) for term in terms):
        return True
    globs = {key.removeprefix(GLOB) for key in terms if key.startswith(GLOB)}
    return any(may_match(glob, path) for glob in globs for path in paths)


def memory_version(root: str) -> str:
    """A value that changes whenever the index or the forecast is written."""
    times = []
    for name in (local_layout.INDEX, local_layout.FORECAST):
        try:
            times.append(os.stat(f"{root}/{local_layout.FOLDER}/{name}").st_mtime_ns)
        except OSError:
            times.append(0)
    return str(times)


def _forecast_terms(root: str) -> str | None:
    """All terms of the forecast's entries; None if the forecast is missing, damaged or out of date."""
    if not is_intact(path := f"{root}/{local_layout.FOLDER}/{local_layout.FORECAST}"):
        return None
    try:
        with open(path, "rb") as file:
            times, terms = os.fsdecode(file.readline()).rstrip("\n"), file.readline()
    except OSError:
        return None
    return terms.decode(errors="replace") if are_unchanged(root, times) else None


def _indexed_terms(root: str, keys: set[str], starts: tuple[str, ...]) -> list[str] | None:
    """The index's terms that are in `keys`, all its globs, and one term for each prefix in `starts`.

    None if the index cannot be read.
    """
    # Use the C module directly: importing `sqlite3` takes longer than the whole gate.
    from _sqlite3 import Error, connect

    path = f"{root}/{local_layout.FOLDER}/{local_layout.INDEX}"
    if not os.path.exists(path):
        return []
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    ranges = [(GLOB, -1), *((start, 1) for start in starts)]
    try:
        db = connect(f"file:{escaped}?immutable=1&mode=ro", uri=True)
        try:
            if db.execute("PRAGMA user_version").fetchone()[0] % VERSION_LIMIT != INDEX_VERSION:
                return None
            rows = db.execute(f"{_TERMS} IN ({','.join('?' * len(keys))})", list(keys)).fetchall()
            for start, most in ranges:
                rows += db.execute(f"{_TERMS} BETWEEN ? AND ? LIMIT ?", (start, f"{start}\U0010ffff", most))
            return [term for (term,) in rows]
        finally:
            db.close()
    except (Error, ValueError):
        return None
