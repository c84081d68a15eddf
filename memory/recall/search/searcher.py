"""Runs searches, keeping the model and what was read between them. It takes no lock on the home."""

import threading
from collections.abc import Sequence
from contextlib import closing, suppress

from ...errors import DreamfoldError, InputError
from ...home import Home
from ...layout import Layer
from ...matching.models.embedder import Embedder, load_embedder
from ...matching.models.store import Progress, silently
from ..reader import Reader
from ..view import View
from .freshness import Signature, signature
from .pool import ByWords, Pool
from .verbatim import Query

DEFAULT_LIMIT = 10
_MOST_POOLS = 3


class Searcher:
    """For a process that searches more than once. It notices changes, and threads may share it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._signature: Signature | None = None
        self._pools: dict[tuple[tuple[Layer, ...] | None, tuple[View, ...]], Pool] = {}
        self._settings = home.settings
        self._embedder: Embedder | None = None

    def search(
        self,
        text: str,
        layers: Sequence[Layer] | None = None,
        limit: int = DEFAULT_LIMIT,
        warn: Progress = silently,
        *,
        reader: Reader | None = None,
    ) -> list[View]:
        """The best matches in some layers, or in all, best first. With a reader, those that hold for them."""
        if limit < 1:
            raise InputError(f"the limit must be 1 or more, not {limit}")
        return self._find(text, layers, limit, warn, reader, ())

    def all_matches(
        self,
        text: str,
        layers: Sequence[Layer] | None = None,
        *,
        also: Sequence[View] = (),
        warn: Progress = silently,
    ) -> list[View]:
        """Every entry that shares a word with the query, and the nearest in meaning; best first.

        `also` holds entries that are not believed, such as replaced or proposed ones, to search as well.
        """
        return self._find(text, layers, None, warn, None, tuple(also))

    def _find(
        self,
        text: str,
        layers: Sequence[Layer] | None,
        limit: int | None,
        warn: Progress,
        reader: Reader | None,
        also: tuple[View, ...],
    ) -> list[View]:
        self._home.require()
        query = Query(text)
        if not query.text:
            return []
        with self._lock:
            pool = self._pool(layers, also)
            words = pool.by_words(query, limit)
            if self._needs_meaning(query, words):
                try:
                    self._embedder = self._embedder or load_embedder(self._home, download=False)
                    return pool.best(query, words, self._embedder, limit, reader)
                except DreamfoldError as error:
                    warn(f"searched by words alone: {error.message}")
            return pool.best(query, words, None, limit, reader)

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()

    def _pool(self, layers: Sequence[Layer] | None, also: tuple[View, ...]) -> Pool:
        current = signature(self._home)
        if current is None or current != self._signature:
            self.close()
            if (settings := self._home.settings) != self._settings:
                self._settings, self._embedder = settings, None
        self._signature = current
        key = (None if layers is None else tuple(layers), also)
        if key not in self._pools:
            if len(self._pools) >= _MOST_POOLS:
                self.close()
            self._pools[key] = Pool(self._home, layers, also)
        return self._pools[key]

    def _needs_meaning(self, query: Query, words: ByWords) -> bool:
        letters = [character for character in query.text[:1000] if character.isalpha()]
        # To the default model all text in another script looks alike.
        is_latin = sum(letter < "\u0250" for letter in letters) > 0.6 * len(letters)
        if not letters or not (is_latin or self._settings.embedding_model):
            return False
        return not (is_latin and query.is_one_word and (words.best or words.exactness))


def search(
    home: Home,
    text: str,
    layers: Sequence[Layer] | None = None,
    limit: int = DEFAULT_LIMIT,
    warn: Progress = silently,
    *,
    reader: Reader | None = None,
) -> list[View]:
    searcher = Searcher(home)
    try:
        return searcher.search(text, layers, limit, warn, reader=reader)
    finally:
        searcher.close()


def prepare(home: Home) -> None:
    """Embed ahead what searches and hooks will need, if the model is on this machine."""
    with suppress(DreamfoldError):
        if embedder := load_embedder(home, download=False):
            from .for_hooks import keep_vectors

            with closing(Pool(home, None)) as pool:
                embedder.vectors(
                    [text for texts in pool.wordings() for text in texts if not embedder.knows(text)]
                )
                embedder.save()
                keep_vectors(home, embedder, pool.views)
