"""The arithmetic that both networks share."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]


def spans_of(sequences: Sequence[Sequence[int]]) -> list[slice]:
    """Where each sequence lies when all are laid end to end, which spends nothing on padding."""
    ends = np.cumsum([len(sequence) for sequence in sequences]).tolist()
    return [slice(end - len(sequence), end) for end, sequence in zip(ends, sequences, strict=True)]


def layer_norm(weights: Mapping[str, Array], block: str, state: Array, epsilon: float) -> Array:
    centred: Array = state - state.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + epsilon)
    centred *= weights[f"{block}.LayerNorm.weight"]
    centred += weights[f"{block}.LayerNorm.bias"]
    return centred


def softmax(scores: Array) -> Array:
    raised: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


def gelu(state: Array) -> Array:
    """The tanh form of GELU, since numpy has no erf; worked in place, as it is a layer's widest array."""
    gate: Array = np.square(state)
    gate *= 0.0356774081
    gate += 0.7978845608
    gate *= state
    np.tanh(gate, out=gate)
    gate += 1
    gate *= state
    gate *= 0.5
    return gate
