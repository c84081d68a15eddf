"""What the judge's tests share: the cases that every tier must get right, and the real models."""

import json
import os
from pathlib import Path

import pytest
from dreamfold.memory.home.settings import Settings
from dreamfold.memory.matching.models.downloads import embedding_model, entailment_model, find
from dreamfold.memory.matching.verdict import Pair

_ALLOWED = {"keep both": {"distinct", "unsure"}, "not same": {"distinct", "unsure", "update"}}
_ROWS = map(json.loads, Path(__file__).with_name("cases.jsonl").read_text().splitlines())

CASES = {Pair(row["old"], row["new"]): _ALLOWED.get(row["verdict"], {row["verdict"]}) for row in _ROWS}


def misjudged(judge):
    verdicts = zip(CASES, judge.judge(list(CASES)), strict=True)
    return {pair: judgement for pair, judgement in verdicts if judgement.verdict not in CASES[pair]}


def model_files():
    """The default models. Without them the test is skipped, except in CI, where it fails."""
    files = [find(model(Settings())) for model in (embedding_model, entailment_model)]
    if not all(files):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the models: see .ci/needs/models.sh")
    return files
