"""Ranks statements by meaning for search, and writes the vectors that hooks use. It imports numpy."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..home import Home
from ..index.tables import read_table, write_table
from ..index.terms import searchable
from ..index.vectors import ENTRIES, SCALE, WORDS, vectors_file
from ..index.view import View
from ..matching.models.embedder import Embedder
from ..matching.models.vector_cache import Vectors
from ..matching.text import terms

_MOST_NEW_CHARACTERS = 40_000
"""How much text one search embeds, which takes about two seconds. The next search continues."""
_MOST_READ_CHARACTERS = 1_000
_CHUNK = 500

_EXTRA_ENTRIES = 10  # shrinks the mean that is subtracted, or it would cancel a lone vector
_PROBE_WORD = "zoo"  # near the end of the word file: if it can be read, the file is complete


class SemanticIndex:
    """One vector for each statement: the mean over all of its wordings."""

    def __init__(self, embedder: Embedder, wordings: Sequence[Sequence[str]]) -> None:
        self._embedder, self._wordings = embedder, wordings
        self._matrix: Vectors = np.zeros((len(wordings), embedder.width), np.float32)
        self._waiting: set[int] = set()
        self._fill(range(len(wordings)))

    @property
    def is_complete(self) -> bool:
        return not self._waiting

    def catch_up(self, order: Iterable[int]) -> None:
        """Embed some of the statements that lack a vector, in this order."""
        characters_left, done = _MOST_NEW_CHARACTERS, []
        for position in (position for position in order if position in self._waiting):
            new = [text for text in self._wordings[position] if not self._embedder.knows(text)]
            characters_left -= sum(min(len(text), _MOST_READ_CHARACTERS) for text in new)
            if characters_left < 0:
                break
            self._embedder.vectors(new)
            self._waiting.remove(position)
            done.append(position)
        self._fill(done)
        self._embedder.save()

    def _fill(self, positions: Sequence[int]) -> None:
        for start in range(0, len(positions), _CHUNK):
            known: dict[int, list[str]] = {}
            for position in positions[start : start + _CHUNK]:
                texts = list(filter(self._embedder.knows, self._wordings[position]))
                if texts:
                    known[position] = texts
                if len(texts) < len(self._wordings[position]):
                    self._waiting.add(position)
            if known:
                rows = self._embedder.vectors([text for texts in known.values() for text in texts])
                starts = np.cumsum([0, *map(len, known.values())])[:-1]
                self._matrix[list(known)] = _unit(np.add.reduceat(rows, starts))
        # Subtract half of the mean vector. Otherwise generic statements would be near every query.
        self._present = self._matrix.any(axis=1)
        self._common = self._matrix.sum(axis=0) / np.float32(2 * (self._present.sum() + _EXTRA_ENTRIES))
        self._lengths = np.sqrt(1 - 2 * _products(self._matrix, self._common) + self._common @ self._common)

    def nearness(self, query: str) -> Vectors:
        """The cosine between the query and each statement; 0 for a statement without a vector."""
        vector = _unit(_query_vector(self._embedder, query) - self._common)
        products = _products(self._matrix, vector) - self._common @ vector
        return np.asarray(products / self._lengths * self._present)


def nearest(nearness: Vectors, count: int) -> list[int]:
    """The positions of the `count` largest values, in no particular order."""
    if len(nearness) <= count:
        return list(range(len(nearness)))
    return list(map(int, np.argpartition(-nearness, count)[:count]))


def keep_vectors(home: Home, embedder: Embedder, views: Sequence[View]) -> None:
    """Write the word and entry vectors that `index/vectors.py` reads."""
    # Write none for a custom model: its word vectors may not add up to a text's vector.
    if home.settings.embedding_model:
        return
    if not read_table(vectors_file(home, WORDS), [_PROBE_WORD]):
        write_table(vectors_file(home, WORDS), _word_rows(embedder))
    write_table(vectors_file(home, ENTRIES), _entry_rows(embedder, views))


def _query_vector(embedder: Embedder, query: str) -> Vectors:
    """The mean of two vectors: the query's, and that of its keywords, which look more like a statement."""
    query = query[:_MOST_READ_CHARACTERS]
    keywords = " ".join(word.strip("?,.!") for word in query.split() if terms(word))
    texts = dict.fromkeys(filter(None, (query, keywords)))
    return _unit(embedder.encode(list(texts)).sum(axis=0))


def _products(matrix: Vectors, vector: Vectors) -> Vectors:
    # Avoid `@`: it starts BLAS threads, whose busy waiting costs more than the product.
    return np.asarray(np.einsum("ij,j->i", matrix, vector))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


def _word_rows(embedder: Embedder) -> Iterator[tuple[str, bytes]]:
    tokens, vectors = embedder.vocabulary()
    words = [token for token in tokens if token.isascii() and token.isalpha() and len(token) > 1]
    return zip(
        words, _as_bytes(vectors[[tokens[word] for word in words]] - vectors.mean(axis=0)), strict=True
    )


def _entry_rows(embedder: Embedder, views: Sequence[View]) -> Iterator[tuple[str, bytes]]:
    for layer in {view.project for view in views}:
        own = [view for view in views if view.project == layer]
        vectors = embedder.vectors([searchable(view) for view in own])
        # Subtract what the project's entries have in common, such as its name: it does not distinguish them.
        vectors -= vectors.sum(axis=0) / (len(own) + _EXTRA_ENTRIES)
        yield from zip((view.id for view in own), _as_bytes(vectors), strict=True)


def _as_bytes(vectors: Vectors) -> list[bytes]:
    vectors *= SCALE / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return [row.tobytes() for row in np.clip(vectors.round(), -127, 127).astype(np.int8)]
