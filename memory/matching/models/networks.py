"""The forward passes of BERT (from an ONNX file) and DeBERTa-v3 (from safetensors), in numpy.

Using numpy avoids two large dependencies: an ONNX runtime (90 MB), and PyTorch, which the best small
entailment models would need because they have no ONNX export.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[np.float32]

# An ONNX export drops the names of its matrices, and numbers them in order of use.
_MATRIX = re.compile(r"onnx::MatMul_(\d+)(?:_quantized)?")
_MATRICES_OF_A_LAYER = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)

# Field numbers from onnx.proto: of the model, of its graph, and of a tensor.
_GRAPH = 7
_TENSOR = 5
_DIMENSION, _NUMBER_TYPE, _FLOATS, _INTEGERS, _NAME, _BYTES = 1, 2, 4, 5, 8, 9
_ONNX_TYPES = {1: "<f4", 2: "u1", 3: "i1", 10: "<f2"}
# Protocol Buffers' wire types.
_VARIABLE_INTEGER, _WITH_LENGTH = 0, 2
_FIXED_LENGTHS = {1: 8, 5: 4}

Adapter = Mapping[str, _Array]
"""Low-rank updates to some matrices, stored as `NAME.up` and `NAME.down`; empty for the base model."""

_ROLES = ("query", "key", "value")
_SAFETENSORS_TYPES = {"F16": "<f2", "F32": "<f4"}
_WORD_VECTORS = "deberta.embeddings.word_embeddings.weight"
_SUPPORTED = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "hidden_act": "gelu",
}


class Bert:
    """A sentence encoder. Raises `ValueError` or `LookupError` for a damaged or non-BERT file."""

    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
            raise ValueError("it is not a BERT model")
        self._tensors = _read_onnx(weights)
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

    def encode(self, sequences: Sequence[Sequence[int]]) -> _Array:
        """For each sequence of tokens, the mean of its last states, as a unit vector."""
        spans = _spans_of(sequences)
        tokens = [token for sequence in sequences for token in sequence]
        positions = [position for sequence in sequences for position in range(len(sequence))]
        state = self._floats("embeddings.word_embeddings.weight", tokens)
        state += self._floats("embeddings.position_embeddings.weight", positions)
        state += self._floats("embeddings.token_type_embeddings.weight", [0])
        state = _layer_norm(self._tensors, "embeddings", state, self._epsilon)
        for layer in self._layers:
            query, key, value = (self._project(layer, role, state) for role in _ROLES)
            mixed = np.concatenate([_attend(query[:, s], key[:, s], value[:, s]) for s in spans])
            state = self._add(f"{layer}.attention.output", mixed, state)
            wide = _gelu(self._dense(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", wide, state)
        means = np.stack([state[span].mean(axis=0) for span in spans])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)

    def token_vectors(self) -> _Array:
        """The input embedding of each token in the vocabulary."""
        return self._floats("embeddings.word_embeddings.weight")

    def _floats(self, name: str, rows: list[int] | slice = slice(None)) -> _Array:
        """Rows of a matrix as floats, dequantised if the file stores them as integers."""
        if name in self._tensors:
            return self._tensors[name][rows].astype(np.float32)
        floats = self._tensors[f"{name}_quantized"][rows].astype(np.float32)
        if (zero_point := self._tensors[f"{name}_zero_point"]).any():
            floats -= zero_point
        floats *= self._tensors[f"{name}_scale"]
        return floats

    def _project(self, layer: str, role: str, state: _Array) -> _Array:
        projected = self._dense(f"{layer}.attention.self.{role}", state)
        return projected.reshape(len(state), self._heads, -1).swapaxes(0, 1)

    def _add(self, block: str, change: _Array, state: _Array) -> _Array:
        return _layer_norm(self._tensors, block, self._dense(f"{block}.dense", change) + state, self._epsilon)

    def _dense(self, name: str, state: _Array) -> _Array:
        result: _Array = state @ self._matrices[name]
        result += self._tensors[f"{name}.bias"]
        return result


class _Safetensors:
    """Reads tensors from a file on demand. It avoids mmap, whose pages would count as process memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with open(path, "rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if 8 + length > path.stat().st_size:
                raise ValueError(f"{path.name} is not a safetensors file")
            self._start = 8 + length
            self.index: dict[str, Any] = json.loads(file.read(length))

    def whole(self, name: str) -> _Array:
        shape = self.index[name]["shape"]
        return self._read(name, [0], prod(shape)).reshape(shape)

    def rows(self, name: str, rows: Sequence[int]) -> _Array:
        width = self.index[name]["shape"][1]
        return self._read(name, rows, width).reshape(len(rows), width)

    def _read(self, name: str, pieces: Sequence[int], numbers: int) -> _Array:
        kind = np.dtype(_SAFETENSORS_TYPES[self.index[name]["dtype"]])
        size, found = numbers * kind.itemsize, []
        with open(self._path, "rb", buffering=0) as file:
            for piece in pieces:
                file.seek(self._start + self.index[name]["data_offsets"][0] + piece * size)
                found.append(file.read(size))
        return np.frombuffer(b"".join(found), kind).astype(np.float32)


class Deberta:
    """A sequence classifier. Raises `ValueError` or `KeyError` for a damaged or non-DeBERTa-v3 file."""

    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        is_supported = all(config.get(key) == value for key, value in _SUPPORTED.items())
        if not is_supported or config.get("conv_kernel_size"):
            raise ValueError("it is not a DeBERTa-v3 model")
        self._config = config
        self._file = _Safetensors(weights)
        names = [name for name in self._file.index if name.endswith((".weight", ".bias"))]
        self.weights = {name: self._file.whole(name) for name in names if name != _WORD_VECTORS}
        self.layers = [f"deberta.encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        self.heads: int = config["num_attention_heads"]
        self.epsilon: float = config["layer_norm_eps"]
        self._projected: dict[tuple[str, bool], list[_Array]] = {}
        self.fingerprint = blake2b(self.weights["classifier.weight"].tobytes(), digest_size=16).hexdigest()
        """A hash of the classifier's weights. An adapter is used only if it stores the same hash."""

    def classify(self, sequences: Sequence[Sequence[int]], adapter: Adapter) -> _Array:
        """For each sequence of tokens, the probability of each label."""
        spans = _spans_of(sequences)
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
            wide = _gelu(self._dense(f"{layer}.intermediate.dense", state, adapter))
            state = self._add(f"{layer}.output", wide, state, adapter)
        pooled = _gelu(self._dense("pooler.dense", state, adapter))
        return _softmax(self._dense("classifier", pooled, adapter))

    def word_vectors(self, tokens: Sequence[int]) -> _Array:
        return self._file.rows(_WORD_VECTORS, tokens)

    def _distances(self, layer: str, adapter: Adapter) -> list[_Array]:
        """The relative position embeddings as queries and keys. Cached: they do not depend on the text."""
        key = layer, f"{layer}.attention.self.query_proj.up" in adapter
        if key not in self._projected:
            table = self._norm("deberta.encoder", self.weights["deberta.encoder.rel_embeddings.weight"])
            self._projected[key] = [self._project(layer, role, table, adapter) for role in ("query", "key")]
        return self._projected[key]

    def _attend(self, query: _Array, key: _Array, value: _Array, distances: list[_Array]) -> _Array:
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
        return np.asarray(_softmax(scores) @ value).swapaxes(0, 1).reshape(length, -1)

    def buckets(self, length: int) -> NDArray[np.int64]:
        """The relative position bucket of each pair of tokens: exact when near, logarithmic when far."""
        span, farthest = self._config["position_buckets"], self._config["max_position_embeddings"] - 1
        near = span // 2
        apart = np.arange(length)[:, None] - np.arange(length)
        far = near + np.ceil(
            np.log(np.maximum(abs(apart), near) / near) / np.log(farthest / near) * (near - 1)
        )
        signed = np.where(abs(apart) <= near, apart, np.sign(apart) * far)
        return np.asarray(np.clip(signed + span, 0, 2 * span - 1), np.int64)

    def _project(self, layer: str, role: str, state: _Array, adapter: Adapter) -> _Array:
        projected = self._dense(f"{layer}.attention.self.{role}_proj", state, adapter)
        return projected.reshape(len(state), self.heads, -1).swapaxes(0, 1)

    def _add(self, block: str, change: _Array, state: _Array, adapter: Adapter) -> _Array:
        return self._norm(block, self._dense(f"{block}.dense", change, adapter) + state)

    def _dense(self, name: str, state: _Array, adapter: Adapter) -> _Array:
        result: _Array = state @ self.weights[f"{name}.weight"].T
        result += self.weights[f"{name}.bias"]
        if f"{name}.up" in adapter:
            result += (state @ adapter[f"{name}.down"].T) @ adapter[f"{name}.up"].T
        return result

    def _norm(self, block: str, state: _Array) -> _Array:
        return _layer_norm(self.weights, block, state, self.epsilon)


def _spans_of(sequences: Sequence[Sequence[int]]) -> list[slice]:
    """The slice of each sequence in their concatenation. Batches are concatenated instead of padded."""
    ends = np.cumsum([len(sequence) for sequence in sequences]).tolist()
    return [slice(end - len(sequence), end) for end, sequence in zip(ends, sequences, strict=True)]


def _layer_norm(weights: Mapping[str, _Array], block: str, state: _Array, epsilon: float) -> _Array:
    centred: _Array = state - state.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + epsilon)
    centred *= weights[f"{block}.LayerNorm.weight"]
    centred += weights[f"{block}.LayerNorm.bias"]
    return centred


def _softmax(scores: _Array) -> _Array:
    raised: _Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


def _gelu(state: _Array) -> _Array:
    """The tanh approximation of GELU (numpy has no erf), computed in one buffer to save memory."""
    gate: _Array = np.square(state)
    gate *= 0.0356774081
    gate += 0.7978845608
    gate *= state
    np.tanh(gate, out=gate)
    gate += 1
    gate *= state
    gate *= 0.5
    return gate


def _attend(query: _Array, key: _Array, value: _Array) -> _Array:
    scores = query @ key.swapaxes(1, 2)
    scores *= query.shape[2] ** -0.5
    return np.asarray(_softmax(scores) @ value).swapaxes(0, 1).reshape(query.shape[1], -1)


def _read_onnx(path: Path) -> dict[str, NDArray[Any]]:
    """An ONNX file's tensors by name. Raises `ValueError` or `LookupError` if the file is invalid."""
    graph = dict(_protobuf_fields(memoryview(path.read_bytes())))[_GRAPH]
    tensors = {}
    for tensor in (
        list(_protobuf_fields(value)) for number, value in _protobuf_fields(graph) if number == _TENSOR
    ):
        fields = dict(tensor)
        if kind := _ONNX_TYPES.get(fields[_NUMBER_TYPE]):
            shape = [value for number, value in tensor if number == _DIMENSION]
            tensors[bytes(fields[_NAME]).decode()] = _onnx_numbers(fields, kind).reshape(shape)
    return tensors


def _onnx_numbers(fields: dict[int, Any], kind: str) -> NDArray[Any]:
    if _INTEGERS not in fields:
        return np.frombuffer(fields[_BYTES if _BYTES in fields else _FLOATS], kind)
    packed = bytes(fields[_INTEGERS])
    if packed.isascii():  # Each integer is then one byte.
        return np.frombuffer(packed, "u1").astype(kind)
    integers, place = [], 0
    while place < len(packed):
        integer, place = _varint(packed, place)
        integers.append(integer)
    return np.array(integers, np.uint64).astype(kind)


def _protobuf_fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    """The number and the value of each field: an integer, or bytes."""
    place = 0
    while place < len(message):
        key, place = _varint(message, place)
        number, wire_type = divmod(key, 8)
        if wire_type == _VARIABLE_INTEGER:
            integer, place = _varint(message, place)
            yield number, integer
            continue
        if wire_type == _WITH_LENGTH:
            length, place = _varint(message, place)
        else:
            length = _FIXED_LENGTHS.get(wire_type, len(message))
        if place + length > len(message):
            raise ValueError("the file is truncated, or is not an ONNX model")
        yield number, message[place : place + length]
        place += length


def _varint(data: bytes | memoryview, place: int) -> tuple[int, int]:
    """Decode the protobuf varint at `place`, and return it with the offset after it."""
    value = shift = 0
    while data[place] & 0x80:
        value |= (data[place] & 0x7F) << shift
        place, shift = place + 1, shift + 7
    return value | data[place] << shift, place + 1
