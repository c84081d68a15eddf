"""Statements as unit vectors, close together when they are about the same thing.

Importing this module is cheap: numpy is loaded with an embedder, and the model with the first uncached text.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import DreamfoldError
from ...home import Home
from .store import ModelFiles, Progress, embedding_model, find, obtain, silently
from .tokenizer import QuickTokenizer

if TYPE_CHECKING:
    from .vectors import Vectors

_MOST_TOKENS = 256
# An optimised model is slower to load and quicker to run, so it takes over after this many texts.
_WORTH_OPTIMISING = 128


def load_embedder(home: Home, *, download: bool, progress: Progress = silently) -> "Embedder | None":
    """The home's embedder; None if models are off, or if it is not on disk and `download` is false.

    A failed download raises `DreamfoldError`, and so does a damaged model, here or in `vectors`.
    """
    settings = home.settings
    if not settings.use_models:
        return None
    model = embedding_model(settings)
    files = obtain(model, progress) if download else find(model)
    return Embedder(files, home.local / "vectors") if files else None


class Embedder:
    def __init__(self, files: ModelFiles, cache_folder: Path) -> None:
        from .vectors import VectorCache, digest

        self._files = files
        self._model: tuple[Any, Any] | None = None
        self._embedded = 0
        try:
            config = json.loads(files.config.read_bytes())
            self.width = int(config.get("hidden_size") or config["dim"])
            identity = f"{files.weights.resolve()} {files.weights.stat().st_size}"
        except (OSError, ValueError, KeyError) as error:
            raise damaged(files, error) from error
        self._cache = VectorCache(cache_folder / digest(identity).hex()[:12], self.width)

    def vectors(self, texts: Sequence[str]) -> "Vectors":
        """One row for each text. A text gets the same row in any batch, cached or not."""
        from .vectors import digest

        keys = [digest(text) for text in texts]
        for key, text in zip(keys, texts, strict=True):
            if key not in self._cache:
                self._cache.put(key, self.embed(text))
        return self._cache.get(keys)

    def knows(self, text: str) -> bool:
        """Whether the text's vector is cached."""
        from .vectors import digest

        return digest(text) in self._cache

    def save(self) -> None:
        """Keep the new vectors for later processes, if the home can be written."""
        self._cache.save()

    def embed(self, text: str) -> "Vectors":
        """One text's vector, past the cache. There is no batch: a quantised model scales by all of it."""
        import numpy as np

        if self._model is None or self._embedded == _WORTH_OPTIMISING:
            self._model = self._load(optimised=self._embedded >= _WORTH_OPTIMISING)
        self._embedded += 1
        tokenizer, session = self._model
        try:
            ids = np.array([tokenizer.ids(text.encode("utf-8", "replace").decode())], np.int64)
        except Exception as error:
            raise damaged(self._files, error) from error
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})[0]
        mean = states.reshape(-1, self.width).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def _load(self, *, optimised: bool) -> tuple[Any, Any]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        if not optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = onnxruntime.InferenceSession(self._files.weights, options, ["CPUExecutionProvider"])
            return QuickTokenizer(self._files, _MOST_TOKENS), session
        except Exception as error:  # Both libraries raise plain `Exception`s.
            raise damaged(self._files, error) from error


def damaged(files: ModelFiles, error: Exception) -> DreamfoldError:
    return DreamfoldError(
        f"the model in {files.config.parent} cannot be used: {error}",
        "delete it to have it downloaded again, or name another model in the settings",
    )
