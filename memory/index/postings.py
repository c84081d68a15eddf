"""The inverted index: for each term and layer, the entries that contain the term, with BM25 scores.

One row contains a term's whole list, so a lookup is one read however large the memory is.
"""

import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from math import log

from ..layout import Layer
from .path_keys import QUOTE

SCHEMA = "CREATE TABLE postings (term, project, numbers, impacts, PRIMARY KEY (term, project)) WITHOUT ROWID;"
FULL_IMPACT = 100
"""A term's impact is its BM25 weight in an entry. This is that of one occurrence at the usual length."""

# The usual length is fixed, so that adding one entry changes no other entry's impacts.
_USUAL_TERMS = 24
_SATURATION = 1.2
_LENGTH_SHARE = 0.6
# Added to the number of entries, so that a word in one of only three entries still counts as rare.
_EXTRA_ENTRIES = 20
_ENOUGH_CANDIDATES = 2_000
_AFTER_ALL = "\U0010ffff"

Posting = dict[int, int]
"""For one term: the number of each entry that contains it, and the term's impact there."""
Posted = tuple[int, str, str]
"""An entry's number, its project (empty for the org), and its terms with spaces between them."""


def impact(times: int, length: int) -> int:
    """BM25's weight for a term that occurs `times` times in an entry of `length` terms."""
    damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * length / _USUAL_TERMS)
    return max(1, round(FULL_IMPACT * times * (_SATURATION + 1) / (times + damping)))


def length_of(joined: str) -> int:
    """The number of an entry's terms. Quotations only repeat its words, so they do not count."""
    return joined.count(" ") + 1 - joined.count(QUOTE)


def rarity(matches: int, entries: int) -> float:
    """Inverse document frequency: 1 if at most one entry has the term, and near 0 if all of many do."""
    size = max(entries, matches) + _EXTRA_ENTRIES + 1
    return log(size / (max(matches, 1) + 0.5)) / log(size / 1.5)


def sum_scores(weighted: Iterable[tuple[float, Posting]], *, is_exhaustive: bool = False) -> dict[int, float]:
    """Each entry's sum of weight times impact.

    Rare terms come first. Once there are enough candidates, the commoner terms only add to their scores,
    unless `is_exhaustive` is set.
    """
    scores: dict[int, float] = {}
    for weight, posting in sorted(weighted, key=lambda pair: len(pair[1])):
        share = weight / FULL_IMPACT
        adds_entries = is_exhaustive or len(scores) < _ENOUGH_CANDIDATES
        for number in posting if adds_entries else posting.keys() & scores.keys():
            scores[number] = scores.get(number, 0) + share * posting[number]
    return scores


def best_matches(found: Iterable[Posting], entries: int, limit: int) -> list[int]:
    """The numbers of the entries that score highest for some terms, given each term's posting."""
    scores = sum_scores((rarity(len(posting), entries), posting) for posting in found)
    return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]


def lookup(db: sqlite3.Connection, term: str, layers: Sequence[Layer]) -> Posting:
    found: Posting = {}
    query = "SELECT project, numbers, impacts FROM postings WHERE term = ?"
    for project, numbers, impacts in db.execute(query, (term,)):
        if (project or None) in layers:
            found.update(zip(array("I", numbers), impacts, strict=False))
    return found


def terms_from(db: sqlite3.Connection, start: str, layers: Sequence[Layer]) -> set[str]:
    """The terms that have this prefix."""
    rows = db.execute(
        "SELECT term, project FROM postings WHERE term >= ? AND term < ?", (start, start + _AFTER_ALL)
    )
    return {term for term, project in rows if (project or None) in layers}


def remove(db: sqlite3.Connection, entries: Sequence[Posted]) -> None:
    gone = {number for number, _, _ in entries}
    for term, project in {(term, project) for _, project, terms in entries for term in terms.split()}:
        posting = lookup(db, term, [project or None])
        for number in posting.keys() & gone:
            del posting[number]
        if posting:
            row = (term, project, array("I", posting).tobytes(), bytes(posting.values()))
            db.execute("REPLACE INTO postings VALUES (?, ?, ?, ?)", row)
        else:
            db.execute("DELETE FROM postings WHERE term = ? AND project = ?", (term, project))


def add(db: sqlite3.Connection, entries: Iterable[Posted]) -> None:
    layers: dict[str, dict[str, tuple[array[int], bytearray]]] = {}
    for number, project, joined in entries:
        lists, terms = layers.setdefault(project, {}), joined.split()
        length = length_of(joined)
        once, distinct = impact(1, length), set(terms)
        for term in distinct:
            times = terms.count(term) if len(distinct) < len(terms) else 1
            numbers, impacts = lists.get(term) or lists.setdefault(term, (array("I"), bytearray()))
            numbers.append(number)
            impacts.append(once if times == 1 else impact(times, length))
    db.create_function("joined", 2, bytes.__add__)
    db.executemany(
        "INSERT INTO postings VALUES (?, ?, ?, ?) ON CONFLICT (term, project) DO UPDATE "
        "SET numbers = joined(numbers, excluded.numbers), impacts = joined(impacts, excluded.impacts)",
        (
            (term, project, lists[term][0].tobytes(), bytes(lists[term][1]))
            for project, lists in layers.items()
            for term in sorted(lists)
        ),
    )
