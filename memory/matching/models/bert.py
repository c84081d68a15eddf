"""The forward pass of a BERT sentence encoder in numpy, from the tensors of its ONNX export."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .layers import Array, gelu, layer_norm, softmax, spans_of
from .onnx_file import read_tensors

# An export numbers its matrices in the order in which they are used, and drops their names.
_MATRIX = re.compile(r"onnx::MatMul_(\d+)(?:_quantized)?")
_MATRICES_OF_A_LAYER = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Bert:
    """Raises `ValueError` or `LookupError` for a file that is damaged or holds another architecture."""

    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
            raise ValueError("it is not a BERT model")
        self._tensors = read_tensors(weights)
        self._layers = [f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        numbers = sorted(int(found[1]) for found in map(_MATRIX.fullmatch, self._tensors) if found)
        names = [f"{layer}.{matrix}" for layer in self._layers for matrix in _MATRICES_OF_A_LAYER]
        if len(numbers) != len(names):
            raise ValueError("it is not a plain export of a BERT model")
        self._matrices = {
            name: self._floats(f"onnx::MatMul_{number}") for name, number in zip(names, numbers, strict=True)
        }

    def encode(self, sequences: Sequence[Sequence[int]]) -> Array:
        """For each sequence of tokens, the mean of its last states, as a unit vector."""
        spans = spans_of(sequences)
        tokens = [token for sequence in sequences for token in sequence]
        positions = [position for sequence in sequences for position in range(len(sequence))]
        state = self._floats("embeddings.word_embeddings.weight", tokens)
        state += self._floats("embeddings.position_embeddings.weight", positions)
        state += self._floats("embeddings.token_type_embeddings.weight", [0])
        state = layer_norm(self._tensors, "embeddings", state, self._epsilon)
        for layer in self._layers:
            query, key, value = (self._project(layer, role, state) for role in ("query", "key", "value"))
            mixed = np.concatenate([_attend(query[:, s], key[:, s], value[:, s]) for s in spans])
            state = self._add(f"{layer}.attention.output", mixed, state)
            wide = gelu(self._dense(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", wide, state)
        means = np.stack([state[span].mean(axis=0) for span in spans])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)

    def token_vectors(self) -> Array:
        """The vector with which each token of the vocabulary enters the network."""
        return self._floats("embeddings.word_embeddings.weight")

    def _floats(self, name: str, rows: list[int] | slice = slice(None)) -> Array:
        """Rows of a matrix, which the file may hold as small integers with a scale and a zero point."""
        if name in self._tensors:
            return self._tensors[name][rows].astype(np.float32)
        floats = self._tensors[f"{name}_quantized"][rows].astype(np.float32)
        if (zero_point := self._tensors[f"{name}_zero_point"]).any():
            floats -= zero_point
        floats *= self._tensors[f"{name}_scale"]
        return floats

    def _project(self, layer: str, role: str, state: Array) -> Array:
        projected = self._dense(f"{layer}.attention.self.{role}", state)
        return projected.reshape(len(state), self._heads, -1).swapaxes(0, 1)

    def _add(self, block: str, change: Array, state: Array) -> Array:
        return layer_norm(self._tensors, block, self._dense(f"{block}.dense", change) + state, self._epsilon)

    def _dense(self, name: str, state: Array) -> Array:
        result: Array = state @ self._matrices[name]
        result += self._tensors[f"{name}.bias"]
        return result


def _attend(query: Array, key: Array, value: Array) -> Array:
    scores = query @ key.swapaxes(1, 2)
    scores *= query.shape[2] ** -0.5
    return np.asarray(softmax(scores) @ value).swapaxes(0, 1).reshape(query.shape[1], -1)
