"""The SQLite index of active entries: a cache that lets readers skip the fold of the ledger.

It is replaced by rename and never changed in place, so readers take no lock and need no write access.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..home import Home
from ..ids import blake2b
from ..layout import Layer
from .view import View, believed_views

if TYPE_CHECKING:
    from ..ledger.fold import State

_VERSION = 4
_COLUMNS = "entries.view"
_SCHEMA = f"""
PRAGMA user_version = {_VERSION};
CREATE TABLE entries (number INTEGER PRIMARY KEY, id, project, kind, file, view, weight REAL);
CREATE UNIQUE INDEX by_id ON entries (id);
CREATE INDEX by_rank ON entries (project, kind, weight DESC);
CREATE TABLE aliases (id TEXT PRIMARY KEY, entry TEXT) WITHOUT ROWID;
CREATE TABLE repeats (entry TEXT, source TEXT, text TEXT, PRIMARY KEY (entry, source)) WITHOUT ROWID;
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT);
CREATE VIRTUAL TABLE words USING fts5(terms, tokenize = "ascii tokenchars '-./:@''+#_'");
"""
_MOST_QUERY_TERMS = 40

Row = tuple[Any, ...]


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @classmethod
    def open(cls, home: Home) -> "Index | None":
        """The home's index, unless it is missing, damaged or of another version."""
        try:
            uri = f"{index_path(home).as_uri()}?immutable=1&mode=ro"
            index = cls(sqlite3.connect(uri, uri=True, check_same_thread=False))
        except sqlite3.Error:
            return None
        with suppress(sqlite3.Error):
            if index.connection.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
                index.note("ledger")
                return index
        index.close()
        return None

    @classmethod
    def empty(cls, place: str | Path = ":memory:") -> "Index":
        connection = sqlite3.connect(place, check_same_thread=False)
        connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_SCHEMA}")
        return cls(connection)

    def close(self) -> None:
        self.connection.close()

    def note(self, name: str) -> str:
        """`ledger` is the stamp that was indexed; `file …` a digest; `events …` the consumed files."""
        row = self.connection.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else ""

    def notes(self) -> dict[str, str]:
        return dict(self.connection.execute("SELECT name, value FROM notes"))

    def resolve(self, any_id: str) -> str | None:
        """The entry that holds this entry or event: nothing for a skipped event, None for an unknown id."""
        row = self.connection.execute("SELECT entry FROM aliases WHERE id = ?", (any_id,)).fetchone()
        return row[0] if row else None

    def best(self, layer: Layer, kind: str) -> Iterator[View]:
        """Highest rank first, read as they are asked for."""
        query = f"SELECT {_COLUMNS} FROM entries WHERE project = ? AND kind = ? ORDER BY weight DESC, number"
        return map(_view, self.connection.execute(query, (layer or "", kind)))

    def in_file(self, file: str, layer: Layer) -> list[View]:
        return self._views("entries WHERE project = ? AND file = ?", layer or "", file)

    def holds(self, entry_id: str, layer: Layer) -> bool:
        return bool(self._views("entries WHERE id = ? AND project = ?", entry_id, layer or ""))

    def count(self, layer: Layer) -> int:
        query = "SELECT count(*) FROM entries WHERE project = ?"
        return int(self.connection.execute(query, (layer or "",)).fetchone()[0])

    def numbered(self, layers: Sequence[Layer]) -> dict[int, View]:
        """The entries of some layers, by the numbers that `holding` gives."""
        query = f"SELECT number, {_COLUMNS} FROM entries WHERE project = ?"
        rows = (row for layer in layers for row in self.connection.execute(query, (layer or "",)))
        return {row[0]: _view(row[1:]) for row in rows}

    def holding(self, term: str) -> list[int]:
        """The numbers of the entries that have a term, in any layer."""
        query = "SELECT group_concat(rowid) FROM words WHERE words MATCH ?"
        numbers = self.connection.execute(query, ('"{}"'.format(term.replace('"', "")),)).fetchone()[0]
        return list(map(int, numbers.split(","))) if numbers else []

    def repeats(self) -> dict[str, list[str]]:
        """By entry, the other words in which it was recorded."""
        texts: dict[str, list[str]] = {}
        for entry, text in self.connection.execute("SELECT entry, text FROM repeats WHERE text != ''"):
            texts.setdefault(entry, []).append(text)
        return texts

    def by_words(self, terms: Iterable[str], layers: Sequence[Layer], limit: int) -> list[View]:
        """The entries that share terms with a query, best first by BM25."""
        quoted = ['"{}"'.format(term.replace('"', "")) for term in dict.fromkeys(terms)]
        if not quoted:
            return []
        return self._views(
            "words CROSS JOIN entries ON number = words.rowid WHERE words MATCH ? "
            f"AND project IN ({', '.join('?' * len(layers))}) ORDER BY bm25(words) LIMIT ?",
            " OR ".join(quoted[:_MOST_QUERY_TERMS]),
            *(layer or "" for layer in layers),
            limit,
        )

    def fill(self, state: "State", notes: Mapping[str, str]) -> None:
        """Bring the index in line with the state, touching only the rows that differ."""
        with self.connection as db:
            self._fill_entries(believed_views(state))
            holders = {entry.id: state.holder(entry).id for entry in state.entries.values()}
            aliases = holders | {event: holders.get(entry, "") for event, entry in state.consumed.items()}
            held = dict(db.execute("SELECT id, entry FROM aliases"))
            db.executemany("DELETE FROM aliases WHERE id = ?", [(key,) for key in held.keys() - aliases])
            db.executemany("REPLACE INTO aliases VALUES (?, ?)", sorted(aliases.items() - held.items()))
            db.execute("DELETE FROM notes")
            db.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())

    def fill_repeats(self, home: Home, state: "State") -> None:
        from .other_wordings import find_repeats

        with self.connection as db:
            held = {(entry, source): text for entry, source, text in db.execute("SELECT * FROM repeats")}
            repeats = find_repeats(home, state, held)
            db.executemany("DELETE FROM repeats WHERE entry = ? AND source = ?", held.keys() - repeats)
            changed = sorted((*key, text) for key, text in repeats.items() - held.items())
            db.executemany("REPLACE INTO repeats VALUES (?, ?, ?)", changed)

    def _fill_entries(self, views: Iterable[View]) -> None:
        from ..matching.text import terms

        db = self.connection
        stale = {row[1]: row[:1] for row in db.execute(f"SELECT number, {_COLUMNS} FROM entries")}
        packed = {view: view.pack() for view in views}
        fresh = [view for view in packed if stale.pop(packed[view], None) is None]
        db.executemany("DELETE FROM entries WHERE number = ?", stale.values())
        db.executemany("DELETE FROM words WHERE rowid = ?", stale.values())
        first = (db.execute("SELECT max(number) FROM entries").fetchone()[0] or 0) + 1
        db.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (number, view.id, view.project or "", view.kind, view.file, packed[view], view.weight)
                for number, view in enumerate(fresh, first)
            ),
        )
        db.executemany(
            "INSERT INTO words (rowid, terms) VALUES (?, ?)",
            ((number, " ".join(terms(searchable(view)))) for number, view in enumerate(fresh, first)),
        )

    def _views(self, source: str, *values: object) -> list[View]:
        return [_view(row) for row in self.connection.execute(f"SELECT {_COLUMNS} FROM {source}", values)]


def index_path(home: Home) -> Path:
    return home.local / "index.sqlite"


def searchable(view: View) -> str:
    return " ".join(filter(None, (view.section, view.text, view.why)))


def file_digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def write_index(home: Home, state: "State", notes: Mapping[str, str], *, afresh: bool = False) -> None:
    """Replace the home's index. The caller holds the lock."""
    path = index_path(home)
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    old = None if afresh else Index.open(home)
    try:
        with closing(Index.empty(draft)) as index:
            if old:
                with closing(old):
                    old.connection.backup(index.connection)
            index.fill(state, notes)
            index.fill_repeats(home, state)
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        os.replace(draft, path)
    except sqlite3.Error as error:
        if not old:
            raise OSError(f"the index could not be written: {error}") from None
        write_index(home, state, notes, afresh=True)
    finally:
        draft.unlink(missing_ok=True)


def _view(row: Row) -> View:
    return View.unpack(row[0])
