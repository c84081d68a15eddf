"""The judge that the dream uses: word rules first, then the local models for pairs that remain open.

Models are loaded or downloaded only when needed. An unavailable model adds a note and is never an error.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..errors import DreamfoldError
from ..home import Home
from ..remedies import DREAM, Hint
from ..wording import Progress, quiet
from .models.downloads import entailment_model, find, obtain
from .models.embedder import Embedder, load_embedder
from .shortlist import Shortlist
from .verdict import Judgement, Pair
from .words.differences import contrast
from .words.import_prefixes import without_shared_headings
from .words.judge import by_words
from .words.similarity import chances

if TYPE_CHECKING:
    from .models.entailment import ModelJudge

# A pair that the word rules call distinct still goes to the model if it meets one of these thresholds:
# (cosine of the embeddings, word-based chance of a match). The number of such pairs per run is capped, so
# that a first dream over thousands of events finishes in reasonable time.
_MODEL_THRESHOLDS = ((0.75, 0.0), (0.55, 0.03), (0.3, 0.1))
_MOST_UNLIKELY_PAIRS = 600
_TEXTS_BETWEEN_REPORTS = 2000


class Tiers:
    def __init__(self, home: Home, progress: Progress = quiet, *, download: bool = True) -> None:
        self._home, self._progress, self._download = home, progress, download
        self._judged_by_model: dict[Pair, Judgement] = {}
        self._unlikely_pairs = 0
        self.notes: list[str] = []
        """Lines for the dream's report that say why a model was not used, or only partly."""

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        verdicts = [by_words(*pair) for pair in pairs]
        pairs = [without_shared_headings(*pair) for pair in pairs]
        open_pairs = {
            pair: verdict.judgement
            for pair, verdict in zip(pairs, verdicts, strict=True)
            if not verdict.final and pair not in self._judged_by_model
        }
        if open_pairs and (embedder := self._embedder):
            self._ask_model(
                {pair: one for pair, one in open_pairs.items() if self._needs_model(pair, one, embedder)}
            )
        return [
            self._judged_by_model.get(pair, verdict.judgement)
            for pair, verdict in zip(pairs, verdicts, strict=True)
        ]

    def shortlist(self) -> Shortlist:
        return Shortlist(self._embedder)

    def prepare(self, texts: Iterable[str]) -> None:
        """Embed texts in advance, reporting progress if there are many."""
        if not (embedder := self._embedder):
            return
        missing = [text for text in dict.fromkeys(texts) if not embedder.knows(text)]
        for start in range(0, len(missing), _TEXTS_BETWEEN_REPORTS):
            if len(missing) > _TEXTS_BETWEEN_REPORTS:
                self._progress(f"Reading statements: {start:,} of {len(missing):,}...")
                embedder.save()
            embedder.vectors(missing[start : start + _TEXTS_BETWEEN_REPORTS])

    def close(self) -> None:
        """Save the new embeddings to the cache."""
        if embedder := self.__dict__.get("_embedder"):
            embedder.save()

    def _needs_model(self, pair: Pair, by_words: Judgement, embedder: Embedder) -> bool:
        if by_words.verdict != "distinct":
            return True
        if self._unlikely_pairs > _MOST_UNLIKELY_PAIRS:
            return False
        old, new = embedder.vectors(pair)
        cosine, chance = float(old @ new), max(chances(contrast(*pair)))
        if not any(cosine >= least_cosine and chance >= least for least_cosine, least in _MODEL_THRESHOLDS):
            return False
        self._unlikely_pairs += 1
        if self._unlikely_pairs > _MOST_UNLIKELY_PAIRS:
            self.notes.append(
                "this run was large, so some rewordings with few words in common may not be merged"
            )
        return True

    def _ask_model(self, pairs: dict[Pair, Judgement]) -> None:
        if not pairs or not self._model_judge:
            return
        try:
            self._judged_by_model |= self._model_judge.judge(pairs)
        except DreamfoldError as error:
            self._note_fallback(error)
            self._model_judge = None

    @cached_property
    def _embedder(self) -> Embedder | None:
        try:
            embedder = load_embedder(self._home, download=self._download, progress=self._progress)
            if embedder:
                # Run the model once, so that a damaged one fails here and we fall back to the word rules.
                embedder.embed("")
            elif self._home.settings.use_models:
                raise _not_downloaded()
        except DreamfoldError as error:
            self._note_fallback(error)
            return None
        return embedder

    @cached_property
    def _model_judge(self) -> "ModelJudge | None":
        from .models.entailment import NOT_ADAPTED, Entailment, ModelJudge

        model = entailment_model(self._home.settings)
        try:
            files = obtain(model, self._progress) if self._download else find(model)
            if files is None:
                raise _not_downloaded()
            entailment = Entailment(files)
        except DreamfoldError as error:
            self._note_fallback(error)
            return None
        if not entailment.adapted:
            self.notes.append("{} ({})".format(*NOT_ADAPTED))
        return ModelJudge(entailment)

    def _note_fallback(self, error: DreamfoldError) -> None:
        self.notes.append(Hint(f"judged by words alone: {error.message} (", error.hint, ")"))


def _not_downloaded() -> DreamfoldError:
    return DreamfoldError("the models are not on this machine", Hint(DREAM, " downloads them"))
