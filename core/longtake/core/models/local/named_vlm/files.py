"""Finds or downloads a named vision model. Its weights are fetched only if it can be run."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from longtake.core.errors import AccessDenied, InputError, Unavailable
from longtake.core.models.local.adapters import build_lock
from longtake.core.models.local.model_files import TORCH_WEIGHTS, download, folder_with

# A `.model` file is a SentencePiece vocabulary.
_SMALL_FILES = ["*.json", "*.txt", "*.jinja", "*.model"]
_SHARD_INDEX = "model.safetensors.index.json"
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_TOKENIZERS = ("tokenizer.json", "tokenizer.model", "vocab.json")
_TEMPLATES = ("chat_template.jinja", "chat_template.json")
_TEMPLATE_HOLDERS = ("tokenizer_config.json", "processor_config.json")
_SERVE_IT = "serve it as an endpoint, or set LONGTAKE_VLM_MODEL to another"


def is_downloaded(name: str) -> bool:
    """Say whether a model needs no download. Raise if it is a folder that holds no such model."""
    if Path(name).is_dir():
        return bool(vlm_folder(name))
    folder = _described_folder(name)
    return folder is not None and not _absent_weights(folder)


def checked_folder(name: str) -> Path:
    """Return the folder of a model's small files, once they show that it can be run here."""
    folder = _described_folder(name) or _download(name, _SMALL_FILES)
    if not (folder / "config.json").exists():
        raise InputError(f"{name} has no config.json, so transformers cannot load it; {_SERVE_IT}")
    with build_lock:
        from transformers.models.auto import configuration_auto, modeling_auto

    config = _read(folder / "config.json")
    kind = str(config.get("model_type"))
    if kind not in configuration_auto.CONFIG_MAPPING:
        need = (
            "its own code, which is never run" if "auto_map" in config else "a later transformers"
        )
        raise InputError(f"{name} needs {need}; {_SERVE_IT}")
    if kind not in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise InputError(
            f"{name} is a {kind} model, which does not write about pictures; set "
            "LONGTAKE_VLM_MODEL to a vision-language model"
        )
    if not _has_template(folder):
        raise InputError(
            f"{name} has no chat template; set LONGTAKE_VLM_MODEL to an instruction-tuned model"
        )
    return folder


def vlm_folder(name: str) -> Path:
    """Return the folder of all of a model's files, downloading those that are not cached."""
    folder = checked_folder(name)
    if _absent_weights(folder) and not Path(name).is_dir():
        # The repository may have changed since its small files were cached.
        folder = _download(name, _SMALL_FILES)
        folder = _download(name, _absent_weights(folder))
    if absent := _absent_weights(folder):
        raise InputError(
            f"{name} has no {absent[0]}, and only safetensors weights are loaded; fetch it again "
            "if its download was cut short, or choose another"
        )
    return folder


def _described_folder(name: str) -> Path | None:
    """Return the model's own folder, or its folder in the cache if that has its small files."""
    if Path(name).is_dir():
        return Path(name)
    folder = folder_with(name, "config.json")
    is_whole = folder and _has(folder, _PROCESSORS) and _has(folder, _TOKENIZERS)
    return folder if folder and is_whole and _has_template(folder) else None


def _download(name: str, patterns: list[str]) -> Path:
    try:
        return download(name, patterns)
    except Unavailable as error:
        if isinstance(error.__cause__, GatedRepoError):
            raise AccessDenied(
                f"{name} is gated; accept its terms on its Hugging Face page, and set HF_TOKEN"
            ) from error
        if isinstance(error.__cause__, RepositoryNotFoundError):
            raise InputError(
                f"{name} is neither a folder nor a Hugging Face model; correct LONGTAKE_VLM_MODEL, "
                "or set HF_TOKEN if it is private, or LONGTAKE_VLM_URL if an endpoint serves it"
            ) from error
        raise


def _absent_weights(folder: Path) -> list[str]:
    if (folder / TORCH_WEIGHTS).exists():
        return []
    # Only those that transformers reads. Some repositories hold a second copy in another layout.
    shards = _read(folder / _SHARD_INDEX).get("weight_map", {}).values()
    return [file for file in sorted(set(shards)) or [TORCH_WEIGHTS] if not (folder / file).exists()]


def _has_template(folder: Path) -> bool:
    holders = (_read(folder / file) for file in _TEMPLATE_HOLDERS)
    return _has(folder, _TEMPLATES) or any(held.get("chat_template") for held in holders)


def _has(folder: Path, files: tuple[str, ...]) -> bool:
    return any((folder / file).exists() for file in files)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a JSON object; fetch it again") from error
