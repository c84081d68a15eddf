"""Turns statements into unit vectors that are close together when their meanings are similar.

Importing this module is cheap: numpy loads with the first embedder, and the model with the first uncached
text.
"""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ... import local_layout
from ...home import Home
from ...wording import Progress, quiet
from .downloads import ModelFiles, damaged, embedding_model, find, obtain
from .tokenizer import QuickTokenizer

if TYPE_CHECKING:
    from .networks import Bert
    from .vector_cache import Vectors

_MOST_TOKENS = 256
_TEXTS_AT_ONCE = 12
# Part of the cache's name. Change it whenever the vectors change, so that old ones are not used.
_ENGINE = "numpy 1"


def load_embedder(home: Home, *, download: bool, progress: Progress = quiet) -> "Embedder | None":
    """The home's embedder; None if models are off, or if it is not on disk and `download` is false.

    A failed download raises `DreamfoldError`, and so does a damaged model, here or in `vectors`.
    """
    settings = home.settings
    if not settings.use_models:
        return None
    model = embedding_model(settings)
    files = obtain(model, progress) if download else find(model)
    return Embedder(files, home.local / local_layout.VECTORS) if files else None


class Embedder:
    def __init__(self, files: ModelFiles, cache_folder: Path) -> None:
        from .vector_cache import VectorCache, digest

        self._files = files
        try:
            self._config = json.loads(files.config.read_bytes())
            self.width = int(self._config["hidden_size"])
            identity = f"{_ENGINE} {files.weights.resolve()} {files.weights.stat().st_size}"
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(files, error) from error
        self._cache = VectorCache(cache_folder / digest(identity).hex()[:12], self.width)

    def vectors(self, texts: Sequence[str]) -> "Vectors":
        """One row for each text, from the cache if possible. New vectors are added to the cache."""
        from .vector_cache import digest

        keys = [digest(text) for text in texts]
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._cache}
        waiting = list(missing)
        for start in range(0, len(waiting), _TEXTS_AT_ONCE):
            batch = waiting[start : start + _TEXTS_AT_ONCE]
            for key, vector in zip(batch, self.encode([missing[key] for key in batch]), strict=True):
                self._cache.put(key, vector)
        return self._cache.get(keys)

    def knows(self, text: str) -> bool:
        """Whether the text's vector is cached."""
        from .vector_cache import digest

        return digest(text) in self._cache

    def save(self) -> None:
        """Store the new vectors for later processes, if the home is writable."""
        self._cache.save()

    def embed(self, text: str) -> "Vectors":
        """One text's vector, bypassing the cache."""
        vector: Vectors = self.encode([text])[0]
        return vector

    def vocabulary(self) -> "tuple[dict[str, int], Vectors]":
        """A map from token to id, and the model's input vector for each id."""
        try:
            tokens = json.loads(self._files.tokenizer.read_bytes())["model"]["vocab"]
            if not isinstance(tokens, dict):  # A Unigram vocabulary lists each token with its score.
                tokens = {token: number for number, (token, _) in enumerate(tokens)}
            return tokens, self._model[1].token_vectors()
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise damaged(self._files, error) from error

    def encode(self, texts: Sequence[str]) -> "Vectors":
        """The texts' vectors, bypassing the cache. They are computed in one pass over the weights."""
        try:
            tokenizer, network = self._model
            return network.encode([tokenizer.ids(text.encode("utf-8", "replace").decode()) for text in texts])
        except Exception as error:  # The tokenizer raises plain `Exception`s.
            raise damaged(self._files, error) from error

    @cached_property
    def _model(self) -> "tuple[QuickTokenizer, Bert]":
        from .networks import Bert

        return QuickTokenizer(self._files, _MOST_TOKENS), Bert(self._files.weights, self._config)
