"""The entailment model, asked as it was published, or with the adapter that teaches it our verdicts."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..odds import Odds
from ..text import plain
from ..verdict import Pair
from ..vocabulary import ABBREVIATIONS, ONLY_ENGLISH
from .deberta import Adapter, Deberta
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
_CODE = re.compile(r"`[^`]*`")
_PROSE_WORD = re.compile(r"(?<![\w/.-])[^\W\d_]+(?![\w/]|[.-]\w)")
_MOST_UNKNOWN = 0.2
_SMALL_WORD = 3
_EVERYDAY_WORDS = 5000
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
        self._adapter = self._load_adapter(adapter) if adapter else {}
        self.adapted = bool(self._adapter)
        """False for any model but the one that the adapter was fitted to: its odds are plain entailment."""

    def odds(self, pairs: Sequence[Pair]) -> list[Odds]:
        return self._classify(pairs, self._adapter)

    def entails(self, premise: str, claim: str) -> float:
        """The chance that the claim follows from the premise, by the model as it was published."""
        return self._classify([Pair(premise, claim)], {})[0].same

    def can_read(self, text: str) -> bool:
        """False if the model would miss a part of the text, or if the text is not in English."""
        tokens = self._tokenizer.encode(_readable(text)).ids
        return len(tokens) < _MOST_TOKENS and _UNKNOWN_TOKEN not in tokens and self._is_english(text)

    def tokens(self, pair: Pair) -> list[int]:
        old, new = (self._tokenizer.encode(_readable(text)).ids for text in pair)
        return [*old, *new[1:]]

    def _classify(self, pairs: Sequence[Pair], adapter: Adapter) -> list[Odds]:
        found: list[Odds] = []
        for start in range(0, len(pairs), _BATCH):
            try:
                rows = self.network.classify(list(map(self.tokens, pairs[start : start + _BATCH])), adapter)
            except (OSError, ValueError, KeyError) as error:
                raise damaged(self._files, error) from error
            found += [Odds(*row[self._order].tolist()) for row in rows]
        return found

    def _is_english(self, text: str) -> bool:
        """Whether the model knows most words, and the small ones, which carry the grammar, are English.

        Its vocabulary is in order of frequency in English, so it serves as the dictionary.
        """
        words = _PROSE_WORD.findall(_CODE.sub(" ", plain(text)))
        # Capitals mark names, which belong to no language.
        prose = [
            word.lower()
            for place, word in enumerate(words)
            if word.islower() or (word.istitle() and not place)
        ]
        if any(not word.isascii() and not word.istitle() for word in words):
            return False
        ranks = {word: self._rank(ABBREVIATIONS.get(word, word)) for word in prose}
        unknown = sum(rank is None for rank in ranks.values())
        if not ONLY_ENGLISH.isdisjoint(prose):
            return unknown <= 1 + _MOST_UNKNOWN * len(ranks)
        small = [rank for word, rank in ranks.items() if len(word) <= _SMALL_WORD]
        return unknown <= 1 and all(rank is not None and rank < _EVERYDAY_WORDS for rank in small)

    def _rank(self, word: str) -> int | None:
        """Its place in the vocabulary; None if the model sees it only in pieces."""
        pieces = self._tokenizer.encode(_readable(word)).ids[1:-1]
        return int(pieces[0]) if len(pieces) == 1 else None

    def _load_adapter(self, adapter: Path) -> Adapter:
        with np.load(adapter) as arrays:
            if str(arrays["fingerprint"]) != self.network.fingerprint:
                return {}
            return {name: arrays[name].astype(np.float32) for name in arrays if name != "fingerprint"}


def _readable(text: str) -> str:
    # Each backtick would be a token of its own, and costs as much as a word.
    return plain(text).replace("`", "").encode("utf-8", "replace").decode()
