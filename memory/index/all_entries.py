"""The index's copy of every entry, inactive ones too, so that the policy can run without a fold.

It also stores the other wordings in which entries were recorded. Those stay on this machine.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ..attributes import Attributes
from ..events.event import id_in_name
from ..events.waiting import stored_events
from ..home import Home
from ..ids import statement_key
from ..layout import Layer
from ..ledger.entries import DROPPED, JUNK, LIVE, LOSS, RETIRE, Entry, Question
from ..ledger.fold import State
from ..ledger.records import Answer, Check, Evidence, Reword, Ruling, ScopeMove, Shadow
from ..matching.text import terms
from ..projects.names import Names
from ..ranks import PERSON

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS all_entries (id TEXT PRIMARY KEY, file, is_shown, cites, entry) "
    "WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS citing ON all_entries (cites) WHERE cites",
    "CREATE TABLE IF NOT EXISTS answers (id TEXT PRIMARY KEY, answer, by) WITHOUT ROWID",
    "CREATE VIRTUAL TABLE IF NOT EXISTS retired USING "
    """fts5(terms, id UNINDEXED, project UNINDEXED, tokenize = "ascii tokenchars '-./:@''+#_'")""",
)
_PLAIN = (
    "id",
    "file",
    "kind",
    "text",
    "at",
    "why",
    "raw",
    "section",
    "by_hand",
    "status",
    "winner",
    "retired_by",
)
_FLAGS = ("kept", "endorsed", "purged", "confirmed")
_DESCRIBED = ("topic", "topic_by", "model_cues", "cues_by", "sources")
_CHANGED = ("set_by", "corrected_at", "corrected_from")
_ABOUT_WHOLE_FILES = (LOSS, RETIRE, DROPPED, JUNK)
_MOST_TERMS = 40
_MOST_REPEATS = 4
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode

Value = TypeVar("Value")
Repeats = dict[tuple[str, str], str]
"""Maps (entry id, id of an event or merged entry) to its text, which is "" if the event is not here."""


def fill_entries(db: sqlite3.Connection, state: State) -> None:
    """Update the tables of entries and answers to match the state, writing only the entries that differ."""
    for statement in _SCHEMA:
        db.execute(statement)
    rows = changed_rows(db, state)
    gone = [key for (key,) in db.execute("SELECT id FROM all_entries") if key not in state.entries]
    db.executemany("DELETE FROM all_entries WHERE id = ?", ((key,) for key in gone))
    outdated = [
        number for number, key in db.execute("SELECT rowid, id FROM retired") if key in rows or key in gone
    ]
    db.executemany("DELETE FROM retired WHERE rowid = ?", ((number,) for number in outdated))
    changed = [state.entries[key] for key in sorted(rows)]
    db.executemany(
        "REPLACE INTO all_entries VALUES (?, ?, ?, ?, ?)",
        ((one.id, one.file, state.is_shown(one), one.may_cite_events, rows[one.id]) for one in changed),
    )
    db.executemany(
        "INSERT INTO retired VALUES (?, ?, ?)",
        (
            (" ".join(terms(entry.text)), entry.id, entry.project or "")
            for entry in changed
            if entry.text and not state.is_shown(entry)
        ),
    )
    query = "DELETE FROM statements WHERE id IN (SELECT value FROM json_each(?))"
    db.execute(query, [_encode([*rows, *gone])])
    db.executemany(
        "REPLACE INTO statements VALUES (?, ?, ?)",
        ((key, entry.id, entry.project or "") for entry in changed for key in _statement_keys(entry)),
    )
    db.execute("DELETE FROM answers")
    db.executemany("INSERT INTO answers VALUES (?, ?, ?)", state.answers.values())


def fill_repeats(db: sqlite3.Connection, home: Home, state: State) -> None:
    """Store the other wordings in which each entry was recorded, which help search to find it."""
    stored = {(entry, source): text for entry, source, text in db.execute("SELECT * FROM repeats")}
    repeats = _find_repeats(home, state, stored)
    db.executemany("DELETE FROM repeats WHERE entry = ? AND source = ?", stored.keys() - repeats)
    changed = sorted((*key, text) for key, text in repeats.items() - stored.items())
    db.executemany("REPLACE INTO repeats VALUES (?, ?, ?)", changed)


def changed_rows(db: sqlite3.Connection, state: State) -> dict[str, str]:
    """By id, the new row of each entry that the index lacks or has in an older form."""
    stored = dict(db.execute("SELECT id, entry FROM all_entries"))
    rows = ((entry.id, _row(entry, state)) for entry in state.entries.values())
    return {key: row for key, row in rows if stored.get(key) != row}


def current_among(db: sqlite3.Connection, entry_ids: Iterable[str]) -> dict[str, str]:
    """By id, the file of each of these entries that the index has as current."""
    query = "SELECT id, file FROM all_entries WHERE id = ? AND is_shown"
    return dict(row for key in entry_ids for row in db.execute(query, (key,)))


def current_ids(db: sqlite3.Connection) -> set[str]:
    return {key for (key,) in db.execute("SELECT id FROM all_entries WHERE is_shown")}


def count_in_file(db: sqlite3.Connection, file: str) -> int:
    """How many current entries a curated file has."""
    return int(
        db.execute("SELECT count(*) FROM all_entries WHERE file = ? AND is_shown", (file,)).fetchone()[0]
    )


def retired_like(db: sqlite3.Connection, words: Iterable[str], layer: Layer, limit: int) -> list[str]:
    """The ids of the entries that are no longer current and contain some of these terms, best first."""
    quoted = ['"{}"'.format(word.replace('"', "")) for word in dict.fromkeys(words)][:_MOST_TERMS]
    query = "SELECT id FROM retired WHERE retired MATCH ? AND project = ? ORDER BY bm25(retired) LIMIT ?"
    return [key for (key,) in db.execute(query, (" OR ".join(quoted), layer or "", limit))] if quoted else []


class IndexedState(State):
    """A `State` that loads each entry from the index on first use. Its entries have no history."""

    def __init__(
        self, db: sqlite3.Connection, entry_of_event: Callable[[str], str | None], names: Names
    ) -> None:
        """`entry_of_event` returns the id of the entry that a consumed event became part of."""
        super().__init__()
        self._db, self.names = db, names
        self.entries = _ReadOnDemand(self._read_entry)
        self.answers = _ReadOnDemand(self._read_answer)
        self.consumed = _ReadOnDemand(entry_of_event)
        for (key,) in db.execute("SELECT id FROM all_entries WHERE cites").fetchall():
            self.entries.get(key)

    def _read_answer(self, key: str) -> Answer | None:
        row = self._db.execute("SELECT * FROM answers WHERE id = ?", (key,)).fetchone()
        return Answer._make(row) if row else None

    def _read_entry(self, wanted: str) -> Entry | None:
        """Load an entry and every entry that it refers to. None if one of them is missing."""
        rows: dict[str, dict[str, Any]] = {}
        waiting = [wanted]
        while waiting:
            key = waiting.pop()
            if key in rows or dict.__contains__(self.entries, key):
                continue
            if not (
                found := self._db.execute("SELECT entry FROM all_entries WHERE id = ?", (key,)).fetchone()
            ):
                return None
            row = rows[key] = json.loads(found[0])
            asked = (other for question in row.get("questions", ()) for other in question[2])
            waiting += [*row.get("absorbed", ()), *row.get("rival_edits", ()), *asked]
        self.entries.update({key: _entry(row) for key, row in rows.items()})
        for key, row in rows.items():
            entry = self.entries[key]
            entry.absorbed = [self.entries[other] for other in row.get("absorbed", ())]
            entry.rival_edits = [self.entries[other] for other in row.get("rival_edits", ())]
            entry.questions = [self._question(*fields) for fields in row.get("questions", ())]
        return self.entries[wanted]

    def _question(self, key: str, kind: str, entry_ids: list[str], at: str, for_a_person: bool) -> Question:
        if key not in self.questions:
            entries = [self.entries[one] for one in entry_ids]
            self.questions[key] = Question(key, kind, entries, "", at, for_a_person)
        return self.questions[key]


class _ReadOnDemand(dict[str, Value]):
    """A dictionary that calls `read` the first time that a missing key is looked up."""

    def __init__(self, read: Callable[[str], Value | None]) -> None:
        self._read = read
        self._asked: set[str] = set()

    def __contains__(self, key: object) -> bool:
        if isinstance(key, str) and key not in self._asked and not super().__contains__(key):
            self._asked.add(key)
            if (value := self._read(key)) is not None:
                self[key] = value
        return super().__contains__(key)

    def __missing__(self, key: str) -> Value:
        if key not in self:
            raise KeyError(key)
        return self[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def _statement_keys(entry: Entry) -> Iterable[str]:
    if entry.purged:
        return (digest for _, digest in entry.former_lines)
    texts = (entry.text, *entry.corrected_from) if entry.kind in ("rule", "decision") else ()
    return map(statement_key, texts)


def _row(entry: Entry, state: State) -> str:
    """The entry as JSON. Groups of fields that are empty are left out."""
    row: dict[str, Any] = {"plain": [getattr(entry, name) for name in _PLAIN], "evidence": entry.evidence}
    if any(entry.attributes):
        row["attributes"] = entry.attributes
    if entry.kept or entry.endorsed or entry.purged or entry.confirmed:
        row["flags"] = [getattr(entry, name) for name in _FLAGS]
    if entry.check or entry.shadows or entry.former_lines:
        row |= {"check": entry.check, "shadows": entry.shadows, "former": entry.former_lines}
    if entry.scope_moves or entry.rulings:
        row |= {"scope_moves": entry.scope_moves, "rulings": entry.rulings}
    if entry.topic or entry.model_cues or entry.sources or PERSON in (entry.topic_by, entry.cues_by):
        row["described"] = [getattr(entry, name) for name in _DESCRIBED]
    if entry.set_by:
        row["changed"] = [getattr(entry, name) for name in _CHANGED]
    if entry.absorbed or entry.rival_edits:
        row |= {
            "absorbed": [one.id for one in entry.absorbed],
            "rival_edits": [one.id for one in entry.rival_edits],
        }
    if entry.questions and (entry.status in LIVE or entry.status == "forgotten"):
        row["questions"] = [
            (one.id, one.type, [other.id for other in one.entries], one.at, one.for_a_person)
            for one in entry.questions
            if one.type not in _ABOUT_WHOLE_FILES
        ]
        # An answer changes how the entry is shown, so it must change the row.
        row["open"] = [question.id for question in entry.questions if state.is_open(question)]
    return _encode(row)


def _entry(row: dict[str, Any]) -> Entry:
    check = row.get("check")
    return Entry(
        **dict(zip(_PLAIN, row["plain"], strict=True)),
        **dict(zip(_FLAGS, row.get("flags", ()), strict=False)),
        **dict(zip(_DESCRIBED, _with_tuples(row.get("described", ())), strict=False)),
        **dict(zip(_CHANGED, _with_tuples(row.get("changed", ())), strict=False)),
        attributes=Attributes(*_with_tuples(row.get("attributes", ()))),
        evidence=[Evidence(*item) for item in row["evidence"]],
        check=Check(*_with_tuples(check)) if check else None,
        scope_moves=tuple(ScopeMove(*_with_tuples(move)) for move in row.get("scope_moves", ())),
        rulings=tuple(map(Ruling._make, row.get("rulings", ()))),
        shadows=tuple(map(Shadow._make, row.get("shadows", ()))),
        former_lines=tuple(map(tuple, row.get("former", ()))),
    )


def _with_tuples(values: Iterable[Any]) -> list[Any]:
    return [tuple(value) if isinstance(value, list) else value for value in values]


def _find_repeats(home: Home, state: State, known: Repeats) -> Repeats:
    """The latest wordings of each repeated entry. Reads only the events that are not in `known`."""
    repeats: Repeats = {}
    unread: list[tuple[str, str]] = []
    for entry in state.entries.values():
        is_repeated = entry.absorbed or len(entry.evidence) > 1
        if entry.status == "active" and is_repeated and not _was_reworded_by_a_person(entry):
            repeats |= {(entry.id, other.id): other.text for other in entry.absorbed[-_MOST_REPEATS:]}
            keys = [(entry.id, item.event) for item in entry.backing() if not item.echo][-_MOST_REPEATS:]
            repeats |= {key: known[key] for key in keys if key in known}
            unread += (key for key in keys if key not in known)
    wanted = {event for _, event in unread}
    events = stored_events(home, lambda name: id_in_name(name) in wanted) if wanted else ()
    texts = {event.id: event.text for event in events}
    return repeats | {key: texts.get(key[1], "") for key in unread}


def _was_reworded_by_a_person(entry: Entry) -> bool:
    """Whether a person edited the text. That may have changed its meaning, so older wordings are ignored."""
    return any(
        isinstance(record, Reword) and (record.by_hand or record.by == PERSON) for _, record in entry.history
    )
