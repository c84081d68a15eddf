"""The SQLite index of active entries: a cache that lets readers skip the fold of the ledger.

It is replaced by rename and never changed in place, so readers take no lock and need no write access.
"""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import ids, local_layout
from ..attributes import Attributes
from ..errors import DreamfoldError
from ..freshness import add_checksum, is_intact
from ..home import Home
from ..layout import Layer
from . import postings
from .gate import INDEX_VERSION, VERSION_LIMIT
from .questions import Waiting, waiting_in
from .view import IMPORTER, ORDINARY, PERSONS_PIN, STALE, Doubt, View, brief_priority, shown_views

if TYPE_CHECKING:
    from ..ledger.fold import State

_MOST_TOPICS = 14
_MOST_GLOBS = 5
_LONGEST_HEADING = 40

_FIELDS_DIGEST = ids.derive(repr((View._fields, Doubt._fields, Attributes._fields)), length=4)
CACHE_VERSION = INDEX_VERSION + VERSION_LIMIT * int(_FIELDS_DIGEST, 36)
"""Changes with `INDEX_VERSION` and with a view's fields, so that caches in an older form are rebuilt."""

_SCHEMA = f"""
PRAGMA user_version = {CACHE_VERSION};
CREATE TABLE entries (number INTEGER PRIMARY KEY, id, project, kind, priority, weight REAL, view, terms);
CREATE INDEX by_id ON entries (id, project);
CREATE INDEX by_number ON entries (number, id);
CREATE INDEX by_rank ON entries (project, kind, priority, weight DESC);
CREATE TABLE aliases (id TEXT PRIMARY KEY, entry TEXT) WITHOUT ROWID;
CREATE TABLE repeats (entry TEXT, source TEXT, text TEXT, PRIMARY KEY (entry, source)) WITHOUT ROWID;
CREATE TABLE statements (key, id, project, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE summaries (project TEXT PRIMARY KEY, entries, general, topics, globs, unread, stale);
CREATE TABLE questions (rows TEXT);
CREATE TABLE overviews (project, text, entries);
{postings.SCHEMA}
"""


class Summary(NamedTuple):
    """What a brief needs to know about a layer without loading its entries."""

    entries: int = 0
    general: int = 0
    """How many entries are neither set aside nor limited to some paths."""
    topics: str = ""
    globs: str = ""
    """The layer's most frequent path globs, one per line."""
    unread: int = 0
    """How many entries no language model has read."""
    stale: int = 0


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @classmethod
    def open(cls, home: Home, *, thorough: bool = False) -> "Index | None":
        """The home's index; None if it is missing, damaged or of another version."""
        if not is_intact(index_path(home), thorough=thorough):
            return None
        try:
            uri = f"{index_path(home).as_uri()}?immutable=1&mode=ro"
            index = cls(sqlite3.connect(uri, uri=True, check_same_thread=False))
        except sqlite3.Error:
            return None
        with suppress(sqlite3.Error):
            if index.connection.execute("PRAGMA user_version").fetchone()[0] == CACHE_VERSION:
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
        """The metadata stored under `name`, or an empty string.

        The names are `ledger` (a digest of the ledger's file names), `file PATH` (a curated file's digest)
        and `events FOLDER` (the names of that folder's processed event files).
        """
        row = self.connection.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else ""

    def notes(self) -> dict[str, str]:
        return dict(self.connection.execute("SELECT name, value FROM notes"))

    def resolve(self, any_id: str) -> str | None:
        """The entry that an entry's or event's id leads to. Empty for a skipped event, None if unknown."""
        row = self.connection.execute("SELECT entry FROM aliases WHERE id = ?", (any_id,)).fetchone()
        return row[0] if row else None

    def stating(self, keys: Sequence[str], layers: Sequence[Layer]) -> set[str]:
        """The ids of the rules and decisions, retired ones too, that have had one of these keys."""
        query = "SELECT id, project FROM statements WHERE key = ?"
        rows = (row for key in keys for row in self.connection.execute(query, (key,)))
        return {entry for entry, project in rows if (project or None) in layers}

    def best(self, layer: Layer, kind: str, priority: int | None = None) -> Iterator[View]:
        """The entries of one kind, ordered by priority and then by weight. They are loaded lazily."""
        rows = self.connection.execute(
            "SELECT view FROM entries WHERE project = ? AND kind = ? AND priority BETWEEN ? AND ? "
            "ORDER BY priority, weight DESC, number",
            (layer or "", kind, *((PERSONS_PIN, STALE) if priority is None else (priority, priority))),
        )
        return (View.unpack(packed) for (packed,) in rows)

    def view(self, entry_id: str) -> View | None:
        return self._view_where("id", entry_id)

    def ids_at(self, numbers: Iterable[int]) -> dict[int, str]:
        listed = ",".join(map(str, numbers))
        query = f"SELECT number, id FROM entries INDEXED BY by_number WHERE number IN ({listed})"
        return dict(self.connection.execute(query))

    def numbers(self, layer: Layer) -> list[int]:
        rows = self.connection.execute("SELECT number FROM entries WHERE project = ?", (layer or "",))
        return [number for (number,) in rows]

    def layers_of(self, entry_ids: Iterable[str]) -> list[Layer]:
        """The layer of each of these entries that is in the index."""
        query = "SELECT project FROM entries INDEXED BY by_id WHERE id = ?"
        return [row[0] or None for key in entry_ids for row in self.connection.execute(query, (key,))]

    def summary(self, layer: Layer) -> Summary:
        row = self.connection.execute("SELECT * FROM summaries WHERE project = ?", (layer or "",)).fetchone()
        return Summary._make(row[1:]) if row else Summary()

    def overview(self, project: str) -> list[tuple[str, list[str]]]:
        """The sentences of a project's overview, each with the ids of the entries that it cites."""
        query = "SELECT text, entries FROM overviews WHERE project = ? ORDER BY rowid"
        return [(text, cited.split()) for text, cited in self.connection.execute(query, (project,))]

    def count(self, layer: Layer) -> int:
        return self.summary(layer).entries

    def questions(self) -> list[Waiting]:
        row = self.connection.execute("SELECT rows FROM questions").fetchone()
        return list(map(Waiting._make, json.loads(row[0]))) if row else []

    def numbered(self, layers: Sequence[Layer]) -> dict[int, View]:
        query = "SELECT number, view FROM entries WHERE project = ?"
        rows = (row for layer in layers for row in self.connection.execute(query, (layer or "",)))
        return {number: View.unpack(packed) for number, packed in rows}

    def repeats(self) -> dict[str, list[str]]:
        """By entry id, the other wordings in which the entry was recorded."""
        texts: dict[str, list[str]] = {}
        for entry, text in self.connection.execute("SELECT entry, text FROM repeats WHERE text != ''"):
            texts.setdefault(entry, []).append(text)
        return texts

    def by_words(self, terms: Iterable[str], layers: Sequence[Layer], limit: int) -> list[View]:
        """The entries that share terms with a statement, best first."""
        from .terms import unaccented

        size = sum(map(self.count, layers))
        found = (postings.lookup(self.connection, unaccented(term), layers) for term in dict.fromkeys(terms))
        best = postings.best_matches(found, size, limit)
        return [view for number in best if (view := self._view_where("number", number))]

    def fill(self, home: Home, state: "State", notes: Mapping[str, str]) -> None:
        """Update the index to match the state, writing only the entries that differ."""
        from .all_entries import fill_entries, fill_repeats

        with self.connection as db:
            fill_entries(db, state)
            fill_repeats(db, home, state)
            views = shown_views(state)
            self._fill_summaries(state, views, self._fill_views(home, views))
            self._fill_overviews(state)
            db.execute("REPLACE INTO questions (rowid, rows) VALUES (1, ?)", [json.dumps(waiting_in(state))])
            merged_into = {entry.id: state.holder(entry).id for entry in state.entries.values()}
            events = {event: merged_into.get(entry, "") for event, entry in state.consumed.items()}
            aliases = merged_into | events
            stored = dict(db.execute("SELECT id, entry FROM aliases"))
            db.executemany("DELETE FROM aliases WHERE id = ?", [(key,) for key in stored.keys() - aliases])
            db.executemany("REPLACE INTO aliases VALUES (?, ?)", sorted(aliases.items() - stored.items()))
            db.execute("DELETE FROM notes")
            db.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())

    def _fill_views(self, home: Home, views: Iterable[View]) -> set[str]:
        """Update the current entries and their postings. Returns the projects whose entries changed."""
        from .languages import add_languages
        from .terms import terms_of

        db = self.connection
        gone = dict(db.execute("SELECT view, number FROM entries"))
        packed = ((view, view.pack()) for view in views)
        fresh = [(view, text) for view, text in packed if gone.pop(text, None) is None]
        query = "SELECT id, number, project, terms FROM entries WHERE number = ?"
        before = {row[0]: row[1:] for number in gone.values() for row in db.execute(query, (number,))}
        changed = {project for _, project, _ in before.values()} | {view.project or "" for view, _ in fresh}
        last = db.execute("SELECT max(number) FROM entries").fetchone()[0] or 0
        db.executemany("DELETE FROM entries WHERE number = ?", ((number,) for number in gone.values()))
        posted: list[postings.Posted] = []
        for view, text in fresh:
            project, terms = view.project or "", " ".join(terms_of(view))
            # Keep the number and postings if the terms are the same, as they are after most changes.
            if view.id in before and before[view.id][1:] == (project, terms):
                number = before.pop(view.id)[0]
            else:
                number = last + len(posted) + 1
                posted.append((number, project, terms))
            row = (number, view.id, project, view.kind, brief_priority(view), view.weight, text, terms)
            db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        postings.remove(db, list(before.values()))
        postings.add(db, posted)
        add_languages(home, [view.text for view, _ in fresh])
        return changed

    def _fill_summaries(self, state: "State", views: list[View], changed: set[str]) -> None:
        layers: dict[str, list[View]] = {project: [] for project in changed}
        for view in views:
            if (view.project or "") in changed:
                layers[view.project or ""].append(view)
        for project, own in layers.items():
            general = sum(brief_priority(view) <= ORDINARY for view in own)
            topics, globs = "\n".join(topics_of(own)), "\n".join(globs_of(own))
            summary = Summary(len(own), general, topics, globs, 0, sum(bool(view.stale) for view in own))
            self.connection.execute(
                "REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?)", (project, *summary)
            )
        self.connection.execute("UPDATE summaries SET unread = 0")
        unread = Counter(entry.project or "" for entry in state.entries.values() if entry.is_unread)
        self.connection.executemany("UPDATE summaries SET unread = ?2 WHERE project = ?1", unread.items())

    def _fill_overviews(self, state: "State") -> None:
        from ..ledger.overview import overviews

        rows = [
            (project, sentence.text, " ".join(entry.id for entry in sentence.entries))
            for project, sentences in overviews(state).items()
            for sentence in sentences
        ]
        self.connection.execute("DELETE FROM overviews")
        self.connection.executemany("INSERT INTO overviews VALUES (?, ?, ?)", rows)

    def _view_where(self, column: str, value: str | int) -> View | None:
        row = self.connection.execute(f"SELECT view FROM entries WHERE {column} = ?", (value,)).fetchone()
        return View.unpack(row[0]) if row else None


def index_path(home: Home) -> Path:
    return home.local / local_layout.INDEX


def write_index(home: Home, state: "State", notes: Mapping[str, str], *, afresh: bool = False) -> None:
    """Replace the index with an updated copy, or with `afresh` a new one. The caller holds the lock."""
    path = index_path(home)
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    old = None if afresh else Index.open(home, thorough=True)
    try:
        with closing(Index.empty(draft)) as index:
            if old:
                with closing(old):
                    old.connection.backup(index.connection)
            index.fill(home, state, notes)
        add_checksum(draft)
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        os.replace(draft, path)
    except sqlite3.Error as error:
        require_full_text_search()
        if not old:
            raise OSError(f"the index could not be written: {error}") from None
        write_index(home, state, notes, afresh=True)
    finally:
        draft.unlink(missing_ok=True)


def require_full_text_search() -> None:
    """Raise an error if SQLite lacks the FTS5 extension, without which no index can be written."""
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE trial USING fts5(words)")
        except sqlite3.OperationalError:
            raise DreamfoldError(
                "this Python's SQLite has no FTS5, which the index needs",
                "reinstall Dreamfold with a Python from python.org, Homebrew or uv",
            ) from None


def topics_of(views: Sequence[View]) -> list[str]:
    """Subjects to list in a brief: the most frequent topics, then recurring imported headings and cues."""
    given = _by_frequency(view.topic for view in views if view.topic)
    rest = [view for view in views if not view.topic]
    paths = [_imported_headings(view) for view in rest if IMPORTER in view.agents]
    # Skip an imported file's title: a top heading with subheadings, above over a third of the entries.
    titles = _by_frequency((path[0] for path in paths if len(path) > 1), least=len(paths) // 3 + 1)
    below_titles = [path[1:] if path[0] in titles else path for path in paths]
    headings = [path[0] for path in below_titles if path and 0 < len(path[0]) <= _LONGEST_HEADING]
    others = _by_frequency([*headings, *(cue for view in rest for cue in view.cues)], least=2)
    known = {topic.casefold() for topic in given}
    return [*given, *(name for name in others if name.casefold() not in known)][:_MOST_TOPICS]


def globs_of(views: Sequence[View]) -> list[str]:
    """The most frequent globs in the entries' scopes."""
    return _by_frequency(glob for view in views for glob in view.attributes.paths)[:_MOST_GLOBS]


def _imported_headings(view: View) -> list[str]:
    """The headings that an import put before the statement's text, outermost first."""
    headings, colon, _ = view.text.partition(": ")
    return [heading.strip("*") for heading in headings.split(" / ")] if colon else [""]


def _by_frequency(names: Iterable[str], least: int = 1) -> list[str]:
    return [name for name, number in Counter(names).most_common() if number >= least]
