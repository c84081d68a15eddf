"""Where the local models are, and how they get there. Looking for one never touches the network."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...errors import DreamfoldError
from ...files import read_file
from ...home import Home
from ...home.settings import Settings
from ..deadline import within

Progress = Callable[[str], None]

DEFAULT_EMBEDDING = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_ANSWER_SECONDS = 10
_COMPANIONS = ("config.json", "tokenizer.json")


def silently(message: str) -> None:
    """The progress report of a caller that wants none."""


class Model(NamedTuple):
    name: str
    """A name on Hugging Face, or a folder."""
    weight_files: tuple[str, ...]
    """The files that can hold its weights, the preferred one first."""


class ModelFiles(NamedTuple):
    weights: Path
    config: Path
    tokenizer: Path


def embedding_model(settings: Settings) -> Model:
    files = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
    return Model(settings.embedding_model or DEFAULT_EMBEDDING, files)


def entailment_model(settings: Settings) -> Model:
    return Model(settings.entailment_model or DEFAULT_ENTAILMENT, ("model.safetensors",))


def models_on_disk(home: Home) -> bool:
    settings = home.settings
    return all(find(model) for model in (embedding_model(settings), entailment_model(settings)))


def fetch_models(home: Home, progress: Progress = silently) -> None:
    """Download whichever model is missing, unless models are off. Raises `DreamfoldError` on failure."""
    settings = home.settings
    if settings.use_models:
        obtain(embedding_model(settings), progress)
        obtain(entailment_model(settings), progress)


def find(model: Model) -> ModelFiles | None:
    """The model's files, if all of them are on this machine."""
    folder = _folder(model.name)
    if folder is None or not all((folder / name).is_file() for name in _COMPANIONS):
        return None
    weights = next((folder / name for name in model.weight_files if (folder / name).is_file()), None)
    return ModelFiles(weights, *(folder / name for name in _COMPANIONS)) if weights else None


def obtain(model: Model, progress: Progress) -> ModelFiles:
    """The model's files, downloaded first if they are missing."""
    files = find(model)
    if files is None and not _is_folder(model.name):
        _download(model, progress)
        files = find(model)
    if files is None:
        raise _incomplete(model)
    return files


def _is_folder(name: str) -> bool:
    return name.startswith(("/", "~", ".")) or os.path.isdir(name)


def _folder(name: str) -> Path | None:
    if _is_folder(name):
        return Path(name).expanduser()
    # Importing huggingface_hub costs more than a whole search, so its documented cache layout is read here.
    repository = _hub_cache() / f"models--{name.replace('/', '--')}"
    revision = read_file(repository / "refs" / "main")
    return repository / "snapshots" / revision.decode().strip() if revision else None


def _hub_cache() -> Path:
    variable = os.environ.get
    hub_home = variable("HF_HOME") or f"{variable('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    return Path(variable("HF_HUB_CACHE") or f"{hub_home}/hub").expanduser()


def _download(model: Model, progress: Progress) -> None:
    from huggingface_hub import hf_hub_download

    offered = _list_files(model.name)
    weights = next((name for name in model.weight_files if name in offered), None)
    if weights is None or not set(_COMPANIONS) <= set(offered):
        raise _incomplete(model)
    progress(f"downloading the model {model.name}; this happens once")
    try:
        for name in (*_COMPANIONS, weights):
            hf_hub_download(model.name, name, cache_dir=_hub_cache())
    except Exception as error:  # The hub's client raises those of whichever HTTP library it uses.
        raise _unavailable(model.name, error) from error
    progress(f"downloaded {model.name}")


def _list_files(name: str) -> list[str]:
    from huggingface_hub import HfApi

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        # Unlike the call that lists files, this one does not retry, so being offline shows at once.
        return [
            file.rfilename for file in within(_ANSWER_SECONDS, lambda: hub.model_info(name)).siblings or ()
        ]
    except Exception as error:
        raise _unavailable(name, error) from error


def _unavailable(name: str, error: Exception) -> DreamfoldError:
    cause = str(error).strip().partition("\n")[0] or f"no answer in {_ANSWER_SECONDS} s"
    return DreamfoldError(
        f"could not download {name}: {cause}",
        "the next dream tries again; `dreamfold config models off` does without",
    )


def _incomplete(model: Model) -> DreamfoldError:
    return DreamfoldError(
        f"{model.name} does not hold {', '.join(_COMPANIONS)} and {model.weight_files[0]}",
        "name another model in the settings, or none for the default",
    )
