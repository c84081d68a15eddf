"""Similarity in meaning for hooks, which have no time to load the embedding model.

After a dream, two files are written: each entry's vector, and the model's input vector for each word of its
vocabulary. The sum of a text's word vectors then approximates the text's vector. Neither file contains any
text from the memory, and both may be deleted.
"""

import re
from array import array
from collections.abc import Collection
from operator import mul
from pathlib import Path

from .. import local_layout
from ..home import Home
from ..matching.text import word_terms
from .frequencies import surprise
from .tables import read_table

WORDS, ENTRIES = "words.sqlite", "entries.sqlite"
SCALE = 400
"""Each component of a unit vector is multiplied by this, and stored as one signed byte."""

_MOST_WORDS = 60
_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"


def vectors_file(home: Home, name: str) -> Path:
    return home.local / local_layout.NEARNESS / name


def nearness_to(home: Home, text: str, entry_ids: Collection[str]) -> dict[str, float]:
    """By id, the cosine between the text and each entry that has a vector. Rare words count the most."""
    if not (entry_ids and vectors_file(home, ENTRIES).exists() and home.settings.use_models):
        return {}
    words = dict.fromkeys(map(str.lower, re.findall(_WORD, text)))
    terms = {word: term for word in words for term in word_terms(word)}
    vectors = _read(vectors_file(home, WORDS), list(terms)[:_MOST_WORDS])
    by_term = surprise(home, map(terms.__getitem__, vectors))
    weights = [round(100 * by_term[terms[word]]) for word in vectors]
    query = [sum(map(mul, weights, column)) for column in zip(*vectors.values(), strict=False)]
    if not any(query):
        return {}
    length = SCALE * sum(map(mul, query, query)) ** 0.5
    entries = _read(vectors_file(home, ENTRIES), entry_ids)
    return {key: sum(map(mul, query, vector)) / length for key, vector in entries.items()}


def _read(path: Path, names: Collection[str]) -> "dict[str, array[int]]":
    return {name: array("b", vector) for name, vector in read_table(path, names).items()}
