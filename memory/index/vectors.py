"""Similarity in meaning for hooks, which have no time to load the embedding model.

After a dream, two files are written: each entry's vector, and the model's input vector for each word of its
vocabulary. The sum of a text's word vectors then approximates the text's vector. Neither file contains any
text from the memory, and both may be deleted.
"""

import os
import re
import sqlite3
from array import array
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from operator import mul
from pathlib import Path

from .. import local_layout
from ..freshness import add_checksum, is_intact
from ..home import Home
from ..matching.text import word_terms
from .frequencies import surprise

WORDS, ENTRIES = "words.sqlite", "entries.sqlite"
SCALE = 400
"""Each component of a unit vector is multiplied by this, and stored as one signed byte."""

_MOST_WORDS = 60
_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"


def vectors_file(home: Home, name: str) -> Path:
    return home.local / local_layout.NEARNESS / name


def nearness_to(
    home: Home, index: sqlite3.Connection, text: str, entry_ids: Collection[str]
) -> dict[str, float]:
    """By id, the cosine between the text and each entry that has a vector. Rare words count the most."""
    if not (entry_ids and vectors_file(home, ENTRIES).exists() and home.settings.use_models):
        return {}
    words = dict.fromkeys(map(str.lower, re.findall(_WORD, text)))
    terms = {word: term for word in words for term in word_terms(word)}
    vectors = _read(vectors_file(home, WORDS), list(terms)[:_MOST_WORDS])
    by_term = surprise(index, map(terms.__getitem__, vectors))
    weights = [round(100 * by_term[terms[word]]) for word in vectors]
    query = [sum(map(mul, weights, column)) for column in zip(*vectors.values(), strict=False)]
    if not any(query):
        return {}
    length = SCALE * sum(map(mul, query, query)) ** 0.5
    entries = _read(vectors_file(home, ENTRIES), entry_ids)
    return {key: sum(map(mul, query, vector)) / length for key, vector in entries.items()}


def write_vectors(path: Path, rows: Iterable[tuple[str, bytes]]) -> None:
    """Replace a file of vectors by rename. Errors are ignored: without the file, hooks rank by words."""
    draft = path.with_suffix(f".{os.getpid()}.new")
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


def is_readable(path: Path, name: str) -> bool:
    """Whether the file can be read and has a vector of this name."""
    return bool(_read(path, [name]))


def _read(path: Path, names: Collection[str]) -> "dict[str, array[int]]":
    if not is_intact(path):
        return {}
    query = f"SELECT name, vector FROM vectors WHERE name IN ({','.join('?' * len(names))})"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True)) as db:
            return {name: array("b", vector) for name, vector in db.execute(query, list(names))}
    except (sqlite3.Error, TypeError):
        return {}
