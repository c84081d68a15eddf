"""The entailment model, with the adapter that teaches it our three verdicts."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..odds import Odds
from ..text import plain
from ..verdict import Pair
from .deberta import Deberta
from .store import ModelFiles, damaged
from .tokenizer import load_tokenizer

ADAPTER = Path(__file__).with_name("adapter.npz")
NOT_ADAPTED = (
    "Dreamfold's adapter does not fit this entailment model, so the model only raises questions",
    "`dreamfold config entailment_model ''` returns to the default",
)

_MOST_TOKENS = 160
# The adapter makes these mean same, distinct and update.
_LABELS = ("entailment", "neutral", "contradiction")
_UNKNOWN_TOKEN = 3
_BATCH = 12


class Entailment:
    def __init__(self, files: ModelFiles, adapter: Path | None = ADAPTER) -> None:
        """Raises `DreamfoldError` if the files hold no DeBERTa-v3 entailment model."""
        self._files = files
        try:
            config = json.loads(files.config.read_bytes())
            places = {label.lower(): int(place) for place, label in config["id2label"].items()}
            self._order = [places[label] for label in _LABELS]
            self.network = Deberta(files.weights, config)
            self._tokenizer = load_tokenizer(files, _MOST_TOKENS)
        except Exception as error:  # The tokenizer raises plain `Exception`s.
            raise damaged(files, error) from error
        self.adapted = adapter is not None and self._adapt(adapter)
        """False for any model but the one that the adapter was fitted to: its odds are plain entailment."""

    def odds(self, pairs: Sequence[Pair]) -> list[Odds]:
        found: list[Odds] = []
        for start in range(0, len(pairs), _BATCH):
            try:
                rows = self.network.classify([self.tokens(pair) for pair in pairs[start : start + _BATCH]])
            except (OSError, ValueError, KeyError) as error:
                raise damaged(self._files, error) from error
            found += [Odds(*row[self._order].tolist()) for row in rows]
        return found

    def can_read(self, text: str) -> bool:
        """False if the model would miss a part of the text: its end, or letters that it has no token for."""
        tokens = self._tokenizer.encode(_readable(text)).ids
        return len(tokens) < _MOST_TOKENS and _UNKNOWN_TOKEN not in tokens

    def tokens(self, pair: Pair) -> list[int]:
        old, new = (self._tokenizer.encode(_readable(text)).ids for text in pair)
        return [*old, *new[1:]]

    def _adapt(self, adapter: Path) -> bool:
        with np.load(adapter) as changes:
            fits = str(changes["fingerprint"]) == self.network.fingerprint
            if fits:
                self.network.adapt(changes)
        return fits


def _readable(text: str) -> str:
    # Each backtick would be a token of its own, and costs as much as a word.
    return plain(text).replace("`", "").encode("utf-8", "replace").decode()
