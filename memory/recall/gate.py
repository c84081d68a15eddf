"""Tells the hooks cheaply when there is surely nothing to say, so that they need not load the rest.

Most tool calls end here. This module and those that it imports use only `os` and modules written in C.
"""

import os

from .context import Context
from .forecast_marks import current_terms
from .ranking.file_keys import GLOB, definition_keys, may_match, path_keys
from .small_talk import is_idle

__all__ = ["INDEX_FILE", "INDEX_VERSION", "is_idle", "may_concern", "memory_version"]

INDEX_FILE = "index.sqlite"
INDEX_VERSION = 5


def may_concern(root: str, files: list[str], session: str = "", context: str = "") -> bool:
    """False only if recall would give nothing for these files, in whichever project they are."""
    if not files:
        return False
    waiting = current_terms(root)
    if waiting is None:
        return True
    told, version = Context(root, session, context), memory_version(root)
    files = [file for file in files if not told.has_seen(file, version)]
    if not files or told.has_task:
        return bool(files)
    # An entry's path starts from the top of the repository, which a link may hide.
    paths = {*files, *map(os.path.realpath, files)}
    keys = {key for path in paths for key in path_keys(path)}
    keys.update(key for file in files for key in definition_keys(file))
    indexed = _indexed_keys(root, keys)
    if indexed is None:
        return True
    held = [*indexed, *waiting.split()]
    globs = {key.removeprefix(GLOB) for key in held if key.startswith(GLOB)}
    return not keys.isdisjoint(held) or any(may_match(glob, path) for glob in globs for path in paths)


def memory_version(root: str) -> str:
    """Changes whenever the index or the forecast is written."""
    times = []
    for name in (INDEX_FILE, "forecast"):
        try:
            times.append(os.stat(f"{root}/.dreamfold/{name}").st_mtime_ns)
        except OSError:
            times.append(0)
    return str(times)


def _indexed_keys(root: str, keys: set[str]) -> list[str] | None:
    """Those of the keys that the index holds, and all of its globs. None if it cannot be read."""
    # The `sqlite3` package adds nothing that is needed here, and takes longer to import than all this.
    from _sqlite3 import Error, connect

    path = f"{root}/.dreamfold/{INDEX_FILE}"
    if not os.path.exists(path):
        return []
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    query = (
        f"SELECT term FROM postings WHERE term IN ({','.join('?' * len(keys))}) OR (term > ? AND term < ?)"
    )
    try:
        db = connect(f"file:{escaped}?immutable=1&mode=ro", uri=True)
        try:
            if db.execute("PRAGMA user_version").fetchone()[0] != INDEX_VERSION:
                return None
            return [term for (term,) in db.execute(query, (*keys, GLOB, GLOB + "\U0010ffff"))]
        finally:
            db.close()
    except (Error, ValueError):
        return None
