"""Fits the weights of the judge that needs no model: `python -m bench.quality.fit_words`."""

import json
from random import Random

import numpy as np
from dreamfold.memory.matching.odds import Odds
from dreamfold.memory.matching.words.contrast import contrast
from dreamfold.memory.matching.words.features import WEIGHTS, features
from dreamfold.memory.matching.words.judge import by_rules

from .labelled import Labelled, own_pairs
from .variations import vary

_VARIATIONS = 4
_PENALTY = 1.0
_STEPS = 25


def fit(pairs: list[Labelled]) -> dict[str, list[float]]:
    """A multinomial logistic regression with a ridge penalty, by Newton's method."""
    described = [features(contrast(pair.old, pair.new)) for pair in pairs]
    rows = np.array([list(row.values()) for row in described], float)
    wanted = np.array([[pair.label == label for label in Odds._fields] for pair in pairs], float)
    weights = np.zeros((rows.shape[1], len(Odds._fields)))
    for _ in range(_STEPS):
        odds = np.exp(rows @ weights)
        odds /= odds.sum(axis=1, keepdims=True)
        gradient = rows.T @ (odds - wanted) + _PENALTY * weights
        spread = odds[:, :, None] * (np.eye(len(Odds._fields)) - odds[:, None, :])
        curvature = np.einsum("ni,nab,nj->iajb", rows, spread, rows, optimize=True).reshape(weights.size, -1)
        curvature += _PENALTY * np.eye(weights.size)
        weights -= np.linalg.solve(curvature, gradient.ravel()).reshape(weights.shape)
    return dict(zip(described[0], weights.round(3).tolist(), strict=True))


def main() -> None:
    own = [pair for pairs in own_pairs(unseen=False).values() for pair in pairs]
    pairs = set(own).union(*(vary(own, Random(seed)) for seed in range(_VARIATIONS)))
    # Swapped roles leave no trace in the features; a guard sees to them.
    weights = fit(sorted(p for p in pairs if p.trap != "role-swap" and by_rules(p.old, p.new) is None))
    lines = [f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in weights.items()]
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
