"""Checks that the local models are present and usable, for `doctor` and `setup`."""

from collections.abc import Iterator
from typing import NamedTuple

from ...errors import DreamfoldError
from ...home import Home
from ...remedies import SETUP, Hint
from .downloads import altered_files, embedding_model, entailment_model, find
from .embedder import load_embedder


class ModelProblem(NamedTuple):
    message: str
    remedy: str


def model_problems(home: Home) -> list[ModelProblem]:
    """List problems with the models; empty if they are off. This reads their files but uses no network."""
    if not home.settings.use_models:
        return []
    try:
        return list(_problems(home))
    except DreamfoldError as error:
        return [ModelProblem(error.message, error.hint)]


def _problems(home: Home) -> Iterator[ModelProblem]:
    embedding, entailment = embedding_model(home.settings), entailment_model(home.settings)
    if altered := [*altered_files(embedding), *altered_files(entailment)]:
        yield ModelProblem(
            f"{altered[0]} is damaged or truncated", Hint("run ", SETUP, " to download it again")
        )
        return
    embedder, files = load_embedder(home, download=False), find(entailment)
    if not (embedder and files):
        remedy = Hint("run ", SETUP, " to download them, or `dreamfold config models off` to turn them off")
        yield ModelProblem("not on disk, so statements are matched by their words", remedy)
        return
    # Correct digests are enough for a pinned model. Any other model must be loaded to check it.
    if not embedding.pin:
        embedder.embed("")
    if not entailment.pin:
        from .entailment import NOT_ADAPTED, Entailment

        if not Entailment(files).adapted:
            yield ModelProblem(*NOT_ADAPTED)
