"""Writes the vectors by which hooks judge meaning; see `ranking/nearness.py`. Importing this loads numpy."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...home import Home
from ...matching.models.embedder import Embedder
from ...matching.models.vectors import Vectors
from ..keys.of_entries import searchable
from ..ranking.nearness import ENTRIES, SCALE, WORDS, is_readable, vectors_file, write_vectors
from ..view import View

_UNSEEN_ENTRIES = 10
_LAST_WORD = "zoo"


def keep_vectors(home: Home, embedder: Embedder, views: Sequence[View]) -> None:
    # Only of the default model is it known that a word's vector points the way of the texts about it.
    if home.settings.embedding_model:
        return
    if not is_readable(vectors_file(home, WORDS), _LAST_WORD):
        write_vectors(vectors_file(home, WORDS), _word_rows(embedder))
    write_vectors(vectors_file(home, ENTRIES), _entry_rows(embedder, views))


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
        # What all entries of a project share, such as its name, tells none of them apart.
        vectors -= vectors.sum(axis=0) / (len(own) + _UNSEEN_ENTRIES)
        yield from zip((view.id for view in own), _as_bytes(vectors), strict=True)


def _as_bytes(vectors: Vectors) -> list[bytes]:
    vectors *= SCALE / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return [row.tobytes() for row in np.clip(vectors.round(), -127, 127).astype(np.int8)]
