"""Finds and downloads the local models. Finding one never uses the network.

The default models are pinned to a commit and to file digests, since the judge's thresholds and adapter were
fitted to exactly those weights. A model named in the settings uses its `main` branch.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ...errors import DreamfoldError, details
from ...files import read_file
from ...home import Home
from ...home.settings import Settings
from ...remedies import SETUP, Hint
from ...wording import Progress, quiet
from ..deadline import within

DEFAULT_EMBEDDING = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_ANSWER_SECONDS = 10
_COMPANIONS = ("config.json", "tokenizer.json")


class Pin(NamedTuple):
    commit: str
    files: dict[str, tuple[int, str]]
    """The size and the SHA-256 of each file."""


class Model(NamedTuple):
    name: str
    """A name on Hugging Face, or a folder."""
    weight_files: tuple[str, ...]
    """The possible names of its weights file, in order of preference."""
    pin: Pin | None = None


class ModelFiles(NamedTuple):
    weights: Path
    config: Path
    tokenizer: Path


_PINS = {
    DEFAULT_EMBEDDING: Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            "config.json": (650, "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7"),
            "tokenizer.json": (711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
            "onnx/model_quantized.onnx": (
                22_972_370,
                "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
            ),
        },
    ),
    DEFAULT_ENTAILMENT: Pin(
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        {
            "config.json": (1090, "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57"),
            "tokenizer.json": (8_656_646, "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202"),
            "model.safetensors": (
                368_877_646,
                "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
            ),
        },
    ),
}


def embedding_model(settings: Settings) -> Model:
    name = settings.embedding_model or DEFAULT_EMBEDDING
    files = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
    return Model(name, files, _PINS.get(name))


def entailment_model(settings: Settings) -> Model:
    name = settings.entailment_model or DEFAULT_ENTAILMENT
    return Model(name, ("model.safetensors",), _PINS.get(name))


def models_on_disk(home: Home) -> bool:
    settings = home.settings
    return all(find(model) for model in (embedding_model(settings), entailment_model(settings)))


def fetch_models(home: Home, progress: Progress = quiet) -> None:
    """Download whichever model is missing or damaged, unless models are off. Raises `DreamfoldError`."""
    settings = home.settings
    if not settings.use_models:
        return
    for model in (embedding_model(settings), entailment_model(settings)):
        if any(altered_files(model)):
            _download(model, progress)
        obtain(model, progress)


def find(model: Model) -> ModelFiles | None:
    """The model's files, or None if any is missing. A pinned file must also have the expected size."""
    folder = _folder(model)
    if folder is None:
        return None

    def is_there(name: str) -> bool:
        if not (folder / name).is_file():
            return False
        return not model.pin or (folder / name).stat().st_size == model.pin.files.get(name, (-1, ""))[0]

    weights = next(filter(is_there, model.weight_files), None)
    if weights is None or not all(map(is_there, _COMPANIONS)):
        return None
    return ModelFiles(*(folder / name for name in (weights, *_COMPANIONS)))


def altered_files(model: Model) -> Iterator[Path]:
    """The files of a pinned model whose SHA-256 is wrong. This is slow: it reads every file in full."""
    from hashlib import file_digest

    folder = _folder(model)
    if not (model.pin and folder):
        return
    for name, (_, digest) in model.pin.files.items():
        if (folder / name).is_file():
            with open(folder / name, "rb") as file:
                found = file_digest(file, "sha256").hexdigest()
            if found != digest:
                yield folder / name


def obtain(model: Model, progress: Progress) -> ModelFiles:
    """The model's files, downloaded first if they are missing."""
    files = find(model)
    if files is None and not _is_folder(model.name):
        _download(model, progress)
        files = find(model)
    if files is None:
        raise _incomplete(model)
    return files


def damaged(files: ModelFiles, error: Exception) -> DreamfoldError:
    return DreamfoldError(
        f"the model in {files.config.parent} cannot be used{details(error)}",
        Hint(SETUP, " repairs a default model; or name another model in the settings"),
    )


def _is_folder(name: str) -> bool:
    return name.startswith(("/", "~", ".")) or os.path.isdir(name)


def _folder(model: Model) -> Path | None:
    if _is_folder(model.name):
        return Path(model.name).expanduser()
    # Importing huggingface_hub costs more than a whole search, so its documented cache layout is read here.
    repository = _hub_cache() / f"models--{model.name.replace('/', '--')}"
    commit = model.pin.commit if model.pin else (read_file(repository / "refs" / "main") or b"").decode()
    return repository / "snapshots" / commit.strip() if commit else None


def _hub_cache() -> Path:
    variable = os.environ.get
    hub_home = variable("HF_HOME") or f"{variable('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    return Path(variable("HF_HUB_CACHE") or f"{hub_home}/hub").expanduser()


def _download(model: Model, progress: Progress) -> None:
    _switch_off_telemetry()
    from huggingface_hub import hf_hub_download

    # List the files even for a pinned model: offline, this fails at once, while a download would retry.
    offered = _list_files(model)
    wanted = list(model.pin.files) if model.pin else _choose_files(model, offered)
    progress(f"downloading the model {model.name}; this happens once")
    _delete_altered(model)
    try:
        for name in wanted:
            commit = model.pin.commit if model.pin else None
            hf_hub_download(model.name, name, revision=commit, cache_dir=_hub_cache(), token=_token(model))
    except Exception as error:  # The exception types depend on the hub client's HTTP library.
        raise _unavailable(model.name, error) from error
    if altered := _delete_altered(model):
        raise _unavailable(model.name, ValueError(f"{altered[0].name} arrived with the wrong checksum"))
    progress(f"downloaded {model.name}")


def _token(model: Model) -> Literal[False] | None:
    """The hub's `token` argument: no token for the public default models, and the user's own otherwise."""
    return False if model.pin else None


def _switch_off_telemetry() -> None:
    """Turn off Hugging Face's telemetry, and its Xet downloader, which reports each transfer."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_XET"] = "1"
    from huggingface_hub import constants

    # Set the constants too: a program that embeds Dreamfold may have imported the client already.
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True


def _choose_files(model: Model, offered: list[str]) -> list[str]:
    weights = next((name for name in model.weight_files if name in offered), None)
    if weights is None or not set(_COMPANIONS) <= set(offered):
        raise _incomplete(model)
    return [*_COMPANIONS, weights]


def _delete_altered(model: Model) -> list[Path]:
    altered = list(altered_files(model))
    for link in altered:
        link.resolve().unlink()
        link.unlink(missing_ok=True)
    return altered


def _list_files(model: Model) -> list[str]:
    from huggingface_hub import HfApi

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        info = within(_ANSWER_SECONDS, lambda: hub.model_info(model.name, token=_token(model)))
    except Exception as error:
        raise _unavailable(model.name, error) from error
    return [file.rfilename for file in info.siblings or ()]


def _unavailable(name: str, error: Exception) -> DreamfoldError:
    cause = str(error).strip().partition("\n")[0] or f"no answer in {_ANSWER_SECONDS} s"
    return DreamfoldError(
        f"could not download {name}{details(cause)}",
        "the next dream tries again; `dreamfold config models off` stops the downloads",
    )


def _incomplete(model: Model) -> DreamfoldError:
    return DreamfoldError(
        f"{model.name} does not contain {', '.join(_COMPANIONS)} and {model.weight_files[0]}",
        "name another model in the settings, or none for the default",
    )
