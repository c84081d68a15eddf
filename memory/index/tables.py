"""Cache files that map names to values. A hook reads a few rows of one without loading the rest.

The table is called `vectors` in every file, so that the stored vectors of earlier releases still open.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..freshness import add_checksum, is_intact


def read_table(path: Path, names: Collection[str] | None = None) -> dict[str, Any]:
    """The values of these names, or of all. Empty if the file is missing or damaged."""
    if not is_intact(path):
        return {}
    condition = "" if names is None else f"WHERE name IN ({','.join('?' * len(names))})"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True)) as db:
            return dict(db.execute(f"SELECT * FROM vectors {condition}", list(names or ())))
    except sqlite3.Error:
        return {}


def write_table(path: Path, rows: Iterable[tuple[str, object]]) -> None:
    """Replace the file by rename. Errors are ignored, since readers can do without it."""
    draft = path.with_suffix(f".{os.urandom(4).hex()}.new")
    with suppress(OSError, sqlite3.Error):
        path.parent.mkdir(exist_ok=True)
        try:
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
                    "CREATE TABLE vectors (name TEXT PRIMARY KEY, vector) WITHOUT ROWID"
                )
                db.executemany("REPLACE INTO vectors VALUES (?, ?)", sorted(rows))
            add_checksum(draft)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
