"""Fits the weights of `words/similarity.py`: `python -m bench.quality.fit_words FOLDER`.

The folder is the output of `bench.quality.harvest`. Edited lines are positive examples. A statement and its
nearest earlier neighbours in one file, or in one project's commit notes, are negative examples. Our own
labelled pairs add rewordings.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from dreamfold.memory.home import Home
from dreamfold.memory.matching.tiers import Tiers
from dreamfold.memory.matching.verdict import Pair
from dreamfold.memory.matching.words.differences import contrast
from dreamfold.memory.matching.words.similarity import WEIGHTS, features

from .labelled import own_pairs, read_rows
from .variations import vary

_MOST_OF_A_REPOSITORY = 450
_WEIGHT_OF_AN_EDIT = 3.0
"""Edits get extra weight because there are far fewer of them than of neighbours."""
_PENALTY = 3.0
_STEPS = 12


def fit(examples: dict[Pair, bool], weight_of_yes: float) -> dict[str, float]:
    """A logistic regression with a ridge penalty, by Newton's method."""
    described, answers = [], []
    for pair, is_one_belief in examples.items():
        difference = contrast(*pair)
        if difference.old.words and difference.new.words:
            described.append(features(difference))
            answers.append(is_one_belief)
    rows, wanted = np.array([list(row.values()) for row in described], float), np.array(answers, float)
    counts = np.where(answers, weight_of_yes, 1.0)
    weights = np.zeros(rows.shape[1])
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-rows @ weights))
        gradient = rows.T @ (counts * (chances - wanted)) + _PENALTY * weights
        curvature = (rows.T * counts * chances * (1 - chances)) @ rows + _PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, gradient)
    return dict(zip(described[0], weights.round(3).tolist(), strict=True))


def neighbours(path: Path, tiers: Tiers) -> Iterator[Pair]:
    """The pairs that a dream would judge. Pairs from two files are skipped, since they are often repeats."""
    repositories: dict[str, dict[str, str]] = defaultdict(dict)
    for _, row in read_rows(path, "repo", "path", "text"):
        if len(repositories[row["repo"]]) < _MOST_OF_A_REPOSITORY:
            repositories[row["repo"]].setdefault(row["text"], row["path"])
    for files in repositories.values():
        tiers.prepare(files)
        shortlist = tiers.shortlist()
        for text in files:
            yield from (Pair(old, text) for old, _ in shortlist.near(text) if files[old] == files[text])
            shortlist.add(text, text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quality.fit_words", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    own = [pair for pairs in own_pairs(unseen=False).values() for pair in pairs]
    # Skip swapped roles: the features cannot see them, and `lookalikes.swapped_roles` handles them.
    written = [pair for pair in (*own, *vary(own, Random(0))) if pair.trap != "role-swap"]
    apart = {Pair(pair.old, pair.new): False for pair in written if pair.label == "distinct"}
    retold = {Pair(pair.old, pair.new): True for pair in written if pair.label != "distinct"}
    edited = {
        Pair(row["old"], row["new"]): True for _, row in read_rows(folder / "edits.jsonl", "old", "new")
    }
    with tempfile.TemporaryDirectory() as home:
        tiers = Tiers(Home(home))
        for name in ("side-by-side", "notes"):
            apart |= dict.fromkeys(neighbours(folder / f"{name}.jsonl", tiers), False)
    for_edit, for_retelling = fit(apart | edited, _WEIGHT_OF_AN_EDIT), fit(apart | retold, 1.0)
    lines = [f"  {json.dumps(name)}: {[for_edit[name], for_retelling[name]]}" for name in for_edit]
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
