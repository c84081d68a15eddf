"""Whether the local models can do their work, for `doctor`. It reads every file whole."""

from collections.abc import Iterator
from typing import NamedTuple

from ...errors import DreamfoldError
from ...home import Home
from .downloads import altered_files, embedding_model, entailment_model, find
from .embedder import load_embedder


class ModelProblem(NamedTuple):
    message: str
    remedy: str


def model_problems(home: Home) -> list[ModelProblem]:
    """Nothing if models are off, or if both are on this machine and sound. It uses no network."""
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
            f"{altered[0]} is damaged or cut off", "run `dreamfold setup` to download it again"
        )
        return
    embedder, files = load_embedder(home, download=False), find(entailment)
    if not (embedder and files):
        remedy = "run `dreamfold setup` to download them, or `dreamfold config models off` to do without"
        yield ModelProblem("not on disk, so statements are matched by their words", remedy)
        return
    # A pinned model is sound if its digests are. Any other has to be loaded to tell.
    if not embedding.pin:
        embedder.embed("")
    if not entailment.pin:
        from .entailment import NOT_ADAPTED, Entailment

        if not Entailment(files).adapted:
            yield ModelProblem(*NOT_ADAPTED)
