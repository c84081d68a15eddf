"""Fits the judge's adapter: `python -m bench.quality.fit`. This alone needs PyTorch.

The entailment model's own weights stay as they are. What is learned is a low-rank change to its upper
layers, which turns entailment, neutral and contradiction into same, distinct and update.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from dreamfold.memory.home.settings import Settings
from dreamfold.memory.matching.models.downloads import entailment_model, obtain
from dreamfold.memory.matching.models.entailment import ADAPTER, Entailment
from dreamfold.memory.matching.verdict import Odds, Pair
from torch.nn import functional

from .labelled import Labelled, own_pairs
from .variations import vary

_RANK = 8
_BATCH = 16
_DROPOUT = 0.1
_SMOOTHING = 0.03
_PARTS = (
    "attention.self.query_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Student:
    """The forward pass of `networks.Deberta` in PyTorch, with a trainable adapter."""

    def __init__(self, base: Entailment, tuned_layers: int) -> None:
        self.base, self.network = base, base.network
        self.training = False
        self.fixed = {
            name: torch.tensor(array).to(
                torch.bfloat16 if name.endswith(("proj.weight", "dense.weight")) else torch.float32
            )
            for name, array in self.network.weights.items()
        }
        tuned = [f"{layer}.{part}" for layer in self.network.layers[-tuned_layers:] for part in _PARTS]
        self.learned: dict[str, Any] = {}
        for name in (*tuned, "pooler.dense", "classifier"):
            rows, columns = self.fixed[f"{name}.weight"].shape
            self.learned[f"{name}.down"] = (torch.randn(_RANK, columns) * columns**-0.5).requires_grad_()
            self.learned[f"{name}.up"] = torch.zeros(rows, _RANK, requires_grad=True)

    def logits(self, sequences: Sequence[list[int]]) -> Any:
        length = max(map(len, sequences))
        tokens = torch.tensor([sequence + [0] * (length - len(sequence)) for sequence in sequences])
        padding = torch.where(tokens == 0, -1e4, 0.0)[:, None, None, :]
        vectors = torch.tensor(self.network.word_vectors(tokens.flatten().tolist()))
        state = self._norm("deberta.embeddings", vectors.view(*tokens.shape, -1))
        buckets = torch.tensor(self.network.buckets(length))
        table = self.fixed["deberta.encoder.rel_embeddings.weight"][buckets.min() : buckets.max() + 1]
        distances = self._norm("deberta.encoder", table)[None]
        for layer in self.network.layers:
            mixed = self._attend(layer, state, distances, buckets - buckets.min(), padding)
            if layer == self.network.layers[-1]:
                mixed, state = mixed[:, :1], state[:, :1]
            state = self._add(f"{layer}.attention.output", mixed, state)
            wide = functional.gelu(self._dense(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", wide, state)
        return self._dense("classifier", functional.gelu(self._dense("pooler.dense", state[:, 0])))

    def _attend(self, layer: str, state: Any, distances: Any, buckets: Any, padding: Any) -> Any:
        query, key, value = (self._project(layer, role, state) for role in ("query", "key", "value"))
        far_query, far_key = (self._project(layer, role, distances).mT for role in ("query", "key"))
        scores = (query @ key.mT).float()
        scores = scores + (query @ far_key).gather(-1, buckets.expand_as(scores))
        scores = scores + (key @ far_query).gather(-1, buckets.T.expand_as(scores)).mT
        weights = (scores * (3 * query.shape[-1]) ** -0.5 + padding).softmax(-1)
        return (weights.to(value.dtype) @ value).transpose(1, 2).flatten(2)

    def _project(self, layer: str, role: str, state: Any) -> Any:
        projected = self._dense(f"{layer}.attention.self.{role}_proj", state)
        return projected.unflatten(-1, (self.network.heads, -1)).transpose(1, 2)

    def _add(self, block: str, change: Any, state: Any) -> Any:
        change = self._dense(f"{block}.dense", change)
        if self.training and f"{block}.dense.up" in self.learned:
            change = change * (torch.rand(change.shape[0], 1, change.shape[2]) > _DROPOUT) / (1 - _DROPOUT)
        return self._norm(block, change + state)

    def _dense(self, name: str, state: Any) -> Any:
        weight = self.fixed[f"{name}.weight"]
        state = state.to(weight.dtype)
        result = functional.linear(state, weight, self.fixed[f"{name}.bias"].to(weight.dtype))
        if f"{name}.up" not in self.learned:
            return result
        down, up = (self.learned[f"{name}.{side}"].to(weight.dtype) for side in ("down", "up"))
        return result + functional.linear(functional.linear(state, down), up)

    def _norm(self, block: str, state: Any) -> Any:
        weight, bias = (self.fixed[f"{block}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(state, weight.shape, weight, bias, self.network.epsilon)


def fit(student: Student, pairs: list[Labelled], passes: int, rate: float, random: Random) -> None:
    rounds = [_batches(student.base, vary(pairs, random), random) for _ in range(passes)]
    steps = sum(map(len, rounds))
    optimiser = torch.optim.AdamW(student.learned.values(), rate, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1 - step / steps)
    )
    student.training = True
    for number, batches in enumerate(rounds, 1):
        total = 0.0
        for sequences, labels in batches:
            loss = functional.cross_entropy(student.logits(sequences), labels, label_smoothing=_SMOOTHING)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(student.learned.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            total += loss.item()
        print(f"pass {number} of {passes}: loss {total / len(batches):.3f}", file=sys.stderr)
    student.training = False


def save(student: Student, path: Path) -> None:
    arrays = {name: tensor.detach().numpy().astype(np.float16) for name, tensor in student.learned.items()}
    np.savez_compressed(path, fingerprint=student.network.fingerprint, **arrays)


def _batches(base: Entailment, pairs: list[Labelled], random: Random) -> list[tuple[list[list[int]], Any]]:
    """Batch pairs of similar length together, to minimise padding."""
    encoded = [(base.tokens(Pair(pair.old, pair.new)), Odds._fields.index(pair.label)) for pair in pairs]
    encoded.sort(key=lambda item: len(item[0]) + random.uniform(0, 6))
    groups = [encoded[start : start + _BATCH] for start in range(0, len(encoded), _BATCH)]
    random.shuffle(groups)
    return [
        ([tokens for tokens, _ in group], torch.tensor([label for _, label in group])) for group in groups
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quality.fit", description=__doc__)
    parser.add_argument("--out", type=Path, default=ADAPTER, help="the file to write")
    parser.add_argument("--passes", type=int, default=4)
    parser.add_argument("--layers", type=int, default=9, help="how many of the upper layers to adapt")
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    base = Entailment(obtain(entailment_model(Settings()), print), adapter=None)
    student = Student(base, arguments.layers)
    pairs = [pair for pairs in own_pairs(unseen=False).values() for pair in pairs]
    fit(student, pairs, arguments.passes, arguments.rate, Random(arguments.seed))
    save(student, arguments.out)


if __name__ == "__main__":
    main()
