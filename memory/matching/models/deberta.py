"""The forward pass of a DeBERTa-v3 classifier in numpy, straight from its safetensors file.

The best small entailment models are published without an ONNX export, and PyTorch is ten times their size.
"""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layers import Array, gelu, layer_norm, softmax, spans_of

Adapter = Mapping[str, Array]
"""Low-rank changes to some matrices, each as `NAME.up` and `NAME.down`; empty for the model as it is."""

_ROLES = ("query", "key", "value")
_NUMBER_TYPES = {"F16": "<f2", "F32": "<f4"}
_WORD_VECTORS = "deberta.embeddings.word_embeddings.weight"
_SUPPORTED = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "hidden_act": "gelu",
}


class _Tensors:
    """A safetensors file, read piece by piece: mapping it would count its pages as our memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with open(path, "rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if 8 + length > path.stat().st_size:
                raise ValueError(f"{path.name} is not a safetensors file")
            self._start = 8 + length
            self.index: dict[str, Any] = json.loads(file.read(length))

    def whole(self, name: str) -> Array:
        shape = self.index[name]["shape"]
        return self._read(name, [0], prod(shape)).reshape(shape)

    def rows(self, name: str, rows: Sequence[int]) -> Array:
        width = self.index[name]["shape"][1]
        return self._read(name, rows, width).reshape(len(rows), width)

    def _read(self, name: str, pieces: Sequence[int], numbers: int) -> Array:
        kind = np.dtype(_NUMBER_TYPES[self.index[name]["dtype"]])
        size, found = numbers * kind.itemsize, []
        with open(self._path, "rb", buffering=0) as file:
            for piece in pieces:
                file.seek(self._start + self.index[name]["data_offsets"][0] + piece * size)
                found.append(file.read(size))
        return np.frombuffer(b"".join(found), kind).astype(np.float32)


class Deberta:
    """Raises `ValueError` or `KeyError` for a file that is damaged or holds another architecture."""

    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        if any(config.get(key) != value for key, value in _SUPPORTED.items()) or config.get(
            "conv_kernel_size"
        ):
            raise ValueError("it is not a DeBERTa-v3 model")
        self._config = config
        self._file = _Tensors(weights)
        names = [name for name in self._file.index if name.endswith((".weight", ".bias"))]
        self.weights = {name: self._file.whole(name) for name in names if name != _WORD_VECTORS}
        self.layers = [f"deberta.encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        self.heads: int = config["num_attention_heads"]
        self.epsilon: float = config["layer_norm_eps"]
        self._projected: dict[tuple[str, bool], list[Array]] = {}
        self.fingerprint = blake2b(self.weights["classifier.weight"].tobytes(), digest_size=16).hexdigest()
        """Tells this model from others of its architecture, under whatever name or folder."""

    def classify(self, sequences: Sequence[Sequence[int]], adapter: Adapter) -> Array:
        """For each sequence of tokens, the probability of each label."""
        spans = spans_of(sequences)
        tokens = [token for sequence in sequences for token in sequence]
        state = self._norm("deberta.embeddings", self.word_vectors(tokens))
        for layer in self.layers:
            query, key, value = (self._project(layer, role, state, adapter) for role in _ROLES)
            distances = self._distances(layer, adapter)
            mixed = np.concatenate(
                [self._attend(query[:, s], key[:, s], value[:, s], distances) for s in spans]
            )
            if layer == self.layers[-1]:  # Only the first token of each is classified.
                firsts = [span.start for span in spans]
                mixed, state = mixed[firsts], state[firsts]
            state = self._add(f"{layer}.attention.output", mixed, state, adapter)
            wide = gelu(self._dense(f"{layer}.intermediate.dense", state, adapter))
            state = self._add(f"{layer}.output", wide, state, adapter)
        pooled = gelu(self._dense("pooler.dense", state, adapter))
        return softmax(self._dense("classifier", pooled, adapter))

    def word_vectors(self, tokens: Sequence[int]) -> Array:
        return self._file.rows(_WORD_VECTORS, tokens)

    def _distances(self, layer: str, adapter: Adapter) -> list[Array]:
        """The distance table as queries and as keys. It is the same for every text, so it is kept."""
        key = layer, f"{layer}.attention.self.query_proj.up" in adapter
        if key not in self._projected:
            table = self._norm("deberta.encoder", self.weights["deberta.encoder.rel_embeddings.weight"])
            self._projected[key] = [self._project(layer, role, table, adapter) for role in ("query", "key")]
        return self._projected[key]

    def _attend(self, query: Array, key: Array, value: Array, distances: list[Array]) -> Array:
        """Attention within one sequence: content to content, content to distance, and distance to content."""
        length = query.shape[1]
        buckets = self.buckets(length)
        used = slice(buckets.min(), buckets.max() + 1)
        buckets -= used.start
        distance_query, distance_key = (table[:, used].swapaxes(1, 2) for table in distances)
        positions = np.arange(length)
        scores = query @ key.swapaxes(1, 2)
        scores += (query @ distance_key)[:, positions[:, None], buckets]
        scores += (key @ distance_query)[:, positions[None, :], buckets]
        scores *= (3 * query.shape[2]) ** -0.5
        return np.asarray(softmax(scores) @ value).swapaxes(0, 1).reshape(length, -1)

    def buckets(self, length: int) -> NDArray[np.int64]:
        """The row of the distance table for each two tokens: exact when near, logarithmic when far."""
        span, farthest = self._config["position_buckets"], self._config["max_position_embeddings"] - 1
        near = span // 2
        apart = np.arange(length)[:, None] - np.arange(length)
        far = near + np.ceil(
            np.log(np.maximum(abs(apart), near) / near) / np.log(farthest / near) * (near - 1)
        )
        signed = np.where(abs(apart) <= near, apart, np.sign(apart) * far)
        return np.asarray(np.clip(signed + span, 0, 2 * span - 1), np.int64)

    def _project(self, layer: str, role: str, state: Array, adapter: Adapter) -> Array:
        projected = self._dense(f"{layer}.attention.self.{role}_proj", state, adapter)
        return projected.reshape(len(state), self.heads, -1).swapaxes(0, 1)

    def _add(self, block: str, change: Array, state: Array, adapter: Adapter) -> Array:
        return self._norm(block, self._dense(f"{block}.dense", change, adapter) + state)

    def _dense(self, name: str, state: Array, adapter: Adapter) -> Array:
        result: Array = state @ self.weights[f"{name}.weight"].T
        result += self.weights[f"{name}.bias"]
        if f"{name}.up" in adapter:
            result += (state @ adapter[f"{name}.down"].T) @ adapter[f"{name}.up"].T
        return result

    def _norm(self, block: str, state: Array) -> Array:
        return layer_norm(self.weights, block, state, self.epsilon)
