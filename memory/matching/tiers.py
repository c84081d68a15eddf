"""The judge of the dream: the cheapest tier that can settle a pair does.

A model is loaded, or downloaded, only when needed. One that cannot be had leaves a note, never an error.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from ..errors import DreamfoldError
from ..home import Home
from .models.embedder import Embedder, load_embedder
from .models.store import Progress, entailment_model, find, obtain, silently
from .shortlist import Shortlist
from .verdict import Judge, Judgement, Pair
from .words.contrast import contrast
from .words.features import word_odds
from .words.judge import by_words

# A pair that the words call distinct is a long shot. It is read if it is close in meaning, or fairly close
# with the words in some doubt. A first dream over thousands of events must end, so a run reads only so many.
_CLOSE, _FAIRLY_CLOSE, _SOME_DOUBT = 0.7, 0.42, 0.1
_MOST_LONG_SHOTS = 600
_LIKELY = 0.55
_TEXTS_BETWEEN_REPORTS = 2000


class Tiers:
    def __init__(self, home: Home, progress: Progress = silently, *, download: bool = True) -> None:
        self._home, self._progress, self._download = home, progress, download
        self._judged_by_model: dict[Pair, Judgement] = {}
        self._long_shots = 0
        self.notes: list[str] = []
        """Why a tier was left out, for the report."""

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        findings = [by_words(*pair) for pair in pairs]
        open_pairs = {
            pair: finding.judgement
            for pair, finding in zip(pairs, findings, strict=True)
            if not finding.final and pair not in self._judged_by_model
        }
        if open_pairs and (embedder := self._embedder):
            self._read(
                [pair for pair in open_pairs if self._is_worth_reading(pair, open_pairs[pair], embedder)]
            )
        return [
            self._judged_by_model.get(pair, finding.judgement)
            for pair, finding in zip(pairs, findings, strict=True)
        ]

    def shortlist(self) -> Shortlist:
        return Shortlist(self._embedder)

    def prepare(self, texts: Iterable[str]) -> None:
        """Embed texts ahead, and report progress if they are many."""
        if not (embedder := self._embedder):
            return
        missing = [text for text in dict.fromkeys(texts) if not embedder.knows(text)]
        for start in range(0, len(missing), _TEXTS_BETWEEN_REPORTS):
            if len(missing) > _TEXTS_BETWEEN_REPORTS:
                self._progress(f"Reading statements: {start:,} of {len(missing):,}...")
                embedder.save()
            embedder.vectors(missing[start : start + _TEXTS_BETWEEN_REPORTS])

    def close(self) -> None:
        """Keep the new vectors for later runs."""
        if embedder := self.__dict__.get("_embedder"):
            embedder.save()

    def _is_worth_reading(self, pair: Pair, by_words: Judgement, embedder: Embedder) -> bool:
        if by_words.verdict != "distinct" or by_words.confidence > _LIKELY:
            return True
        if self._long_shots > _MOST_LONG_SHOTS:
            return False
        old, new = embedder.vectors(pair)
        is_doubtful = word_odds(contrast(*pair)).distinct < 1 - _SOME_DOUBT
        if float(old @ new) < (_FAIRLY_CLOSE if is_doubtful else _CLOSE):
            return False
        self._long_shots += 1
        if self._long_shots > _MOST_LONG_SHOTS:
            self.notes.append(
                "this run was large, so some rewordings with few words in common may stay apart"
            )
        return True

    def _read(self, pairs: list[Pair]) -> None:
        if not pairs or not self._model_judge:
            return
        try:
            self._judged_by_model.update(zip(pairs, self._model_judge.judge(pairs), strict=True))
        except DreamfoldError as error:
            self._do_without(error)
            self._model_judge = None

    @cached_property
    def _embedder(self) -> Embedder | None:
        try:
            embedder = load_embedder(self._home, download=self._download, progress=self._progress)
            if embedder:
                # A damaged model should fail here, where the words can still take over.
                embedder.embed("")
            elif self._home.settings.use_models:
                raise _not_downloaded()
        except DreamfoldError as error:
            self._do_without(error)
            return None
        return embedder

    @cached_property
    def _model_judge(self) -> Judge | None:
        from .models.entailment import Entailment
        from .models.judge import ModelJudge

        model = entailment_model(self._home.settings)
        try:
            files = obtain(model, self._progress) if self._download else find(model)
            if files is None:
                raise _not_downloaded()
            return ModelJudge(Entailment(files))
        except DreamfoldError as error:
            self._do_without(error)
            return None

    def _do_without(self, error: DreamfoldError) -> None:
        self.notes.append(f"judged by words alone: {error.message} ({error.hint})")


def _not_downloaded() -> DreamfoldError:
    return DreamfoldError("the models are not on this machine", "`dreamfold dream` downloads them")
