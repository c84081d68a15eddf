"""A quick test that lets a hook exit before it loads the rest, when recall would give nothing.

Most tool calls end here. This module and those that it imports load nothing slow.
"""

import os

from .. import ids, local_layout
from ..freshness import are_unchanged, is_intact
from ..globs import may_match
from ..sessions import Context
from .path_keys import GLOB, QUOTE, definition_keys, path_keys, word_starts

INDEX_VERSION = 16
"""Increase it when the tables, the terms or the forecast's file change. See also `store.CACHE_VERSION`."""
VERSION_LIMIT = 1_000
"""The gate compares versions modulo this. The rest covers the fields of views, which it never reads."""
MOST_READ_FILES = 20
"""Of more files than this, as in a large diff, recall uses only the paths."""
_TERMS = "SELECT term FROM postings WHERE term"
# The keys whose first word is in a list. `&` joins a key's words, and the character after it is 39.
_QUOTATIONS = """SELECT term FROM json_each(?2) CROSS JOIN postings
    WHERE term >= ?1 || value AND term < ?1 || value || char(39)"""
_Query = tuple[str, list[str]]

# A context notes where it has been, beside the entries that it was given.
STARTED = "@started"
"""The context knows the project in which it started, so that any other is new to it."""


def place_mark(how: str, name: str | None) -> str:
    return "@" + ids.derive(how, name)


def folder_marks(root: str, cwd: str, files: list[str], folders: list[str]) -> list[str]:
    """The mark for working in `cwd`, then one for each other repository with these files or folders."""
    here = top_of(cwd, root) or cwd
    others = {*folders, *map(os.path.dirname, files[:MOST_READ_FILES])} - {cwd}
    tops = {top_of(folder, root) for folder in others} - {"", here}
    return [place_mark("in folder", here), *(place_mark("visited folder", top) for top in tops)]


def top_of(folder: str, root: str = "") -> str:
    """The nearest repository at or above `folder`, or folder whose project the home has noted; else ""."""
    folder = os.path.realpath(folder)
    notes = f"{root}/{local_layout.FOLDER}/{local_layout.FOLDERS}"
    while folder != "/":
        is_noted = root and os.path.exists(f"{notes}/{ids.folder_id(os.fsencode(folder))}")
        if is_noted or os.path.exists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return ""


class Gate:
    """Tests for one context, over all projects. Only an answer of True can be wrong."""

    def __init__(self, root: str, session: str = "", subagent: str = "") -> None:
        self._root, self._context = root, Context(root, session, subagent)
        self._unindexed: list[str] | None = None

    def is_new_place(self, cwd: str, files: list[str], folders: list[str]) -> bool:
        """Whether the context has moved to `cwd`, or works outside it, in what may be another project."""
        given, (here, *others) = self._context.given, folder_marks(self._root, cwd, files, folders)
        return (STARTED in given and here not in given) or not given.issuperset(others)

    def may_concern(self, files: list[str]) -> bool:
        """Whether recall might give an entry for `files`."""
        if not files or not self._read_forecast():
            return bool(files)
        context, version = self._context, memory_version(self._root)
        files = [file for file in files if not context.has_seen(file, version)]
        if not files:
            return False
        # Entries name files relative to the repository, so also try each path with symlinks resolved.
        first = files[:MOST_READ_FILES]
        paths = {*files, *map(os.path.realpath, first)}
        keys = {key for path in paths for key in path_keys(path)}
        keys.update(key for file in first for key in definition_keys(file))
        names = (
            os.path.basename(file) if context.is_top(os.path.realpath(os.path.dirname(file))) else file
            for file in first
        )
        has_guesses = context.has_task and files == first
        starts = tuple(start for name in names for start in word_starts(name)) if has_guesses else ()
        terms = self._terms(
            (f"{_TERMS} IN ({','.join('?' * len(keys))})", list(keys)),
            (f"{_TERMS} BETWEEN ? AND ?", [GLOB, f"{GLOB}\U0010ffff"]),
            *((f"{_TERMS} BETWEEN ? AND ? LIMIT 1", [start, f"{start}\U0010ffff"]) for start in starts),
        )
        if terms is None or not keys.isdisjoint(terms) or any(term.startswith(starts) for term in terms):
            return True
        globs, every_path = (
            {key.removeprefix(GLOB) for key in terms if key.startswith(GLOB)},
            "\n".join(paths),
        )
        return any(may_match(glob, path) for glob in globs if may_match(glob, every_path) for path in paths)

    def may_quote(self, output: str, command: str = "") -> bool:
        """Whether an entry might quote something in a command's output."""
        from .quotations import Output

        printed = Output(output, command)
        # The words have no character that JSON would escape.
        words = '["' + '","'.join(printed.words) + '"]'
        terms = self._terms((_QUOTATIONS, [QUOTE, words])) if printed.words else []
        return terms is None or any(printed.has(term) for term in terms if term.startswith(QUOTE))

    def _read_forecast(self) -> bool:
        if self._unindexed is None:
            self._unindexed = _forecast_terms(self._root)
        return self._unindexed is not None

    def _terms(self, *queries: _Query) -> list[str] | None:
        """The indexed terms that the queries find, and all unindexed ones. None if a cache is unusable."""
        indexed = _indexed_terms(self._root, queries) if self._read_forecast() else None
        return None if indexed is None else indexed + (self._unindexed or [])


def memory_version(root: str) -> str:
    """A value that changes whenever the index or the forecast is written."""
    times = []
    for name in (local_layout.INDEX, local_layout.FORECAST):
        try:
            times.append(os.stat(f"{root}/{local_layout.FOLDER}/{name}").st_mtime_ns)
        except OSError:
            times.append(0)
    return str(times)


def _forecast_terms(root: str) -> list[str] | None:
    """All terms of the forecast's entries; None if the forecast is missing, damaged or out of date."""
    if not is_intact(path := f"{root}/{local_layout.FOLDER}/{local_layout.FORECAST}"):
        return None
    try:
        with open(path, "rb") as file:
            times, terms = os.fsdecode(file.readline()).rstrip("\n"), file.readline()
    except OSError:
        return None
    return terms.decode(errors="replace").split() if are_unchanged(root, times) else None


def _indexed_terms(root: str, queries: tuple[_Query, ...]) -> list[str] | None:
    # Use the C module directly: importing `sqlite3` takes longer than the whole gate.
    from _sqlite3 import Error, connect

    path = f"{root}/{local_layout.FOLDER}/{local_layout.INDEX}"
    if not os.path.exists(path):
        return []
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        db = connect(f"file:{escaped}?immutable=1&mode=ro", uri=True)
        try:
            if db.execute("PRAGMA user_version").fetchone()[0] % VERSION_LIMIT != INDEX_VERSION:
                return None
            return [term for query in queries for (term,) in db.execute(*query)]
        finally:
            db.close()
    except (Error, ValueError):
        return None
