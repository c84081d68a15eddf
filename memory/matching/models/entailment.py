"""Runs the entailment model, and uses it to judge the pairs that the word rules leave open.

The model never decides alone. A merge must also lose no name, number or condition, and a replacement needs
evidence in the words. Without that support, the verdict is at most "unsure".
"""

import json
import re
from collections.abc import Mapping, Sequence
from math import log
from pathlib import Path

import numpy as np

from ..text import plain
from ..verdict import Judgement, Odds, Pair
from ..vocabulary import ABBREVIATIONS, ONLY_ENGLISH
from ..words import merging, replacing
from ..words.differences import Contrast, contrast
from ..words.judge import PLAINLY_EDITED, TO_ASK
from ..words.similarity import Chances, chances
from .downloads import ModelFiles, damaged
from .networks import Adapter, Deberta
from .tokenizer import load_tokenizer

ADAPTER = Path(__file__).with_name("adapter.npz")
NOT_ADAPTED = (
    "Dreamfold's adapter does not fit this entailment model, so the model only raises questions",
    "`dreamfold config entailment_model ''` returns to the default",
)

_MOST_TOKENS = 160
# With the adapter, these labels mean same, distinct and update.
_LABELS = ("entailment", "neutral", "contradiction")
_UNKNOWN_TOKEN = 3
_BACKTICKED = re.compile(r"`[^`]*`")
_PROSE_WORD = re.compile(r"(?<![\w/.-])[^\W\d_]+(?![\w/]|[.-]\w)")
_MOST_UNKNOWN = 0.2
_SMALL_WORD = 3
_EVERYDAY_WORDS = 5000
_BATCH = 12

_PLAINLY_DISTINCT = 0.7
_SHARE_OF_REVERSE = 0.4
_OBJECTION = 0.9
"""If the model disagrees with the word rules with this probability, the verdict becomes "unsure"."""

# The minimum probability of `same` for a merge.
_SAME = 0.75
_SAME_IF_EDITED = 0.4
_SAME_IF_ALIKE = 0.88
_SAME_DESPITE_ORDER = 0.93
# A merge also needs "support": a weighted sum of the log odds of `same`, entailment and `chances`.
_WEIGHT_OF_ENTAILMENT = 0.3
_SUPPORT_FOR_MERGE = 2.0
_LEAST_ENTAILED = 0.05
_SUPPORT_WITHOUT_ENTAILMENT = 3.0
# Related list items share many words, so merging one away needs this entailment and few lost words.
_SURELY_ENTAILED = 0.85
_MOST_LEFT_OUT = 2

# A replacement needs this probability of `update` from the model, and this one from `chances`.
_UPDATE = 0.9
_CHANCE_FOR_UPDATE = 0.35
_CHANCE_FOR_OTHER_STATE = 0.8

_SUPPORT_FOR_QUESTION = -1.0
_SUPPORT_FOR_QUESTION_WITH_CUE = -2.0


class Entailment:
    """A DeBERTa-v3 entailment model, with the low-rank adapter that makes it predict our verdicts."""

    def __init__(self, files: ModelFiles, adapter: Path | None = ADAPTER) -> None:
        """Raises `DreamfoldError` if the files are not a DeBERTa-v3 entailment model."""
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
        """Whether the adapter fits this model. If not, `odds` returns the model's own three labels."""

    def odds(self, pairs: Sequence[Pair]) -> list[Odds]:
        return self._classify(pairs, self._adapter)

    def entails(self, premise: str, claim: str) -> float:
        """The probability that the claim follows from the premise, without the adapter."""
        return self._classify([Pair(premise, claim)], {})[0].same

    def can_read(self, text: str) -> bool:
        """False if the text is too long, has unknown tokens, or is not in English."""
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
        """Whether most words are in the model's vocabulary, and the function words are English.

        The vocabulary is sorted by frequency in English, so a low rank means a common English word.
        """
        words = _PROSE_WORD.findall(_BACKTICKED.sub(" ", plain(text)))
        # Skip capitalised words: they are names, which say nothing about the language.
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
        """A word's index in the vocabulary; None if it is split into several tokens."""
        pieces = self._tokenizer.encode(_readable(word)).ids[1:-1]
        return int(pieces[0]) if len(pieces) == 1 else None

    def _load_adapter(self, adapter: Path) -> Adapter:
        with np.load(adapter) as arrays:
            if str(arrays["fingerprint"]) != self.network.fingerprint:
                return {}
            return {name: arrays[name].astype(np.float32) for name in arrays if name != "fingerprint"}


class ModelJudge:
    def __init__(self, model: Entailment) -> None:
        self._model = model

    def judge(self, by_words: Mapping[Pair, Judgement]) -> dict[Pair, Judgement]:
        """Judge each pair again. A pair that the model cannot read keeps the word rules' verdict."""
        legible = [pair for pair in by_words if all(map(self._model.can_read, pair))]
        odds = dict(zip(legible, self._model.odds(legible), strict=True))
        # Classify pairs that might change an entry in reverse order too, and pool the results.
        serious = [pair for pair in odds if odds[pair].distinct < _PLAINLY_DISTINCT]
        reverses = self._model.odds([Pair(new, old) for old, new in serious])
        for pair, reverse in zip(serious, reverses, strict=True):
            odds[pair] = odds[pair].pooled(reverse, _SHARE_OF_REVERSE)
        return {**by_words, **{pair: self._decide(pair, odds[pair], by_words[pair]) for pair in odds}}

    def _decide(self, pair: Pair, odds: Odds, by_words: Judgement) -> Judgement:
        difference = contrast(*pair)
        likely, related = chances(difference), round(1 - odds.distinct, 3)
        question = Judgement(
            "unsure", replacing.question_reason(difference), max(related, round(likely.edit, 3))
        )
        if not self._model.adapted:
            # Without the adapter, any similar pair looks like a contradiction, so use only `same`.
            return question if by_words.verdict == "distinct" and odds.same >= _OBJECTION else by_words
        if by_words.verdict == "update":
            return question if odds.distinct >= _OBJECTION and likely.edit < PLAINLY_EDITED else by_words
        if by_words.verdict == "same":
            is_sound = odds.same >= _SAME or (odds.update < 0.5 and self._entailed(pair, difference) > 0.5)
            return by_words if is_sound else question
        doubt = ""
        if odds.same >= (_SAME_IF_EDITED if _is_edited_line(difference, likely) else _SAME):
            doubt = self._merge_objection(pair, difference, odds, likely)
            if not doubt:
                return Judgement("same", "the same in other words", related)
        elif _is_update(difference, odds, likely):
            doubt = replacing.replace_objection(difference)
            if not doubt and (change := replacing.sign_of_change(difference)):
                return Judgement("update", change, related)
        if _is_worth_asking(by_words, difference, odds, likely):
            return question._replace(reason=doubt or question.reason)
        return Judgement("distinct", "they say different things", min(related, 0.5))

    def _merge_objection(self, pair: Pair, difference: Contrast, odds: Odds, likely: Chances) -> str:
        if doubt := merging.merge_objection(difference, trust_order=odds.same >= _SAME_DESPITE_ORDER):
            return doubt
        if difference.flipped and likely.edit >= TO_ASK:
            return "one denies what the other says"
        entailed = self._entailed(pair, difference)
        support = _log_odds(odds.same) + _WEIGHT_OF_ENTAILMENT * _log_odds(entailed) + _log_odds(max(likely))
        if support < (_SUPPORT_FOR_MERGE if entailed >= _LEAST_ENTAILED else _SUPPORT_WITHOUT_ENTAILMENT):
            return "they may say the same"
        is_look_alike = difference.overlap >= merging.LOOK_ALIKE and odds.same < _SAME_IF_ALIKE
        is_line = difference.written.is_glossary or _is_edited_line(difference, likely)
        is_whole = entailed >= _SURELY_ENTAILED and len(merging.left_out(difference)) <= _MOST_LEFT_OUT
        return "each may say something of its own" if (is_line or is_look_alike) and not is_whole else ""

    def _entailed(self, pair: Pair, difference: Contrast) -> float:
        """The probability that the statement kept by a merge implies the dropped one."""
        kept, dropped = (pair.new, pair.old) if merging.new_says_more(difference) else pair
        return self._model.entails(kept, dropped)


def _readable(text: str) -> str:
    # Drop backticks: each would use up a token.
    return plain(text).replace("`", "").encode("utf-8", "replace").decode()


def _is_edited_line(difference: Contrast, likely: Chances) -> bool:
    """Whether the new statement looks like an edit of the old. The adapter judges such pairs poorly."""
    return likely.edit >= (TO_ASK if difference.written.has_one_label else PLAINLY_EDITED)


def _is_update(difference: Contrast, odds: Odds, likely: Chances) -> bool:
    if replacing.is_other_state(difference) and max(likely) >= _CHANCE_FOR_OTHER_STATE:
        return odds.update > 0.5
    return odds.update >= _UPDATE and max(likely) >= _CHANCE_FOR_UPDATE


def _is_worth_asking(by_words: Judgement, difference: Contrast, odds: Odds, likely: Chances) -> bool:
    """Whether to answer "unsure". This favours possible updates, since a missed duplicate does no harm."""
    if likely.edit >= TO_ASK or (by_words.verdict == "unsure" and odds.distinct < _PLAINLY_DISTINCT):
        return True
    has_change_cue = difference.new_cue("change") or difference.new_cue("fix")
    least = _SUPPORT_FOR_QUESTION_WITH_CUE if has_change_cue else _SUPPORT_FOR_QUESTION
    return _log_odds(odds.update) + _log_odds(max(likely)) >= least


def _log_odds(chance: float) -> float:
    """The log odds, smoothed so that probabilities of 0 and 1 give finite values."""
    return log((chance + 0.005) / (1.005 - chance))
