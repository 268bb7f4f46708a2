"""Finds Whisper's files, and converts OpenAI's torch weights for CTranslate2 once, with a cache."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from huggingface_hub import constants

from longtake.core.disk import sync
from longtake.core.errors import InputError
from longtake.core.models.local.hub import CTRANSLATE2_WEIGHTS, TORCH_WEIGHTS
from longtake.core.scratch import scratch_folder
from longtake.core.telemetry.logs import get_logger

_SMALLER = [size + kind for size in ("tiny", "base", "small", "medium") for kind in ("", ".en")]
_SIZES = {size: size for size in [*_SMALLER, "large-v2", "large-v3", "large-v3-turbo"]} | {
    "large": "large-v3",
    "turbo": "large-v3-turbo",
}
WEIGHTS = (TORCH_WEIGHTS, CTRANSLATE2_WEIGHTS)

log = get_logger()


def repository(name: str) -> str:
    """Return the repository or folder that a `speech_model` setting, such as "base", names."""
    if size := _SIZES.get(name.strip().lower()):
        return f"openai/whisper-{size}"
    if name.count("/") != 1 and not Path(name).is_dir():
        raise InputError(
            f"the speech model {name!r} is no size, repository or folder; "
            "set LONGTAKE_SPEECH_MODEL to tiny, base, small, medium, large or turbo"
        )
    return name


@contextmanager
def converted(folder: Path) -> Iterator[Path]:
    """Yield a folder of this model in CTranslate2's format. Load it before the block ends."""
    if not (folder / "tokenizer.json").exists():
        # faster-whisper would fetch another model's.
        raise FileNotFoundError("it has no tokenizer.json")
    if (folder / CTRANSLATE2_WEIGHTS).exists():
        yield folder
    elif (cached := _cache_path(folder)).is_dir():
        yield cached
    else:
        with scratch_folder() as scratch:
            _convert(folder, output := Path(scratch, "model"))
            _store(output, cached)
            yield output


def _cache_path(folder: Path) -> Path:
    weights = (folder / TORCH_WEIGHTS).resolve()
    found = weights.stat()
    version = sha256(repr((str(weights), found.st_size, int(found.st_mtime))).encode())
    return Path(constants.HF_ASSETS_CACHE, "longtake", f"whisper-{version.hexdigest()[:16]}")


def _convert(folder: Path, output: Path) -> None:
    # Seconds of imports, which only the first use needs.
    from ctranslate2.converters import TransformersConverter

    from longtake.core.models.local.torch_runtime import quiet_transformers

    quiet_transformers()
    extras = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(folder), copy_files=extras, load_as_float16=True)
    converter.convert(str(output), quantization="float16")


def _store(output: Path, cached: Path) -> None:
    """Copy a converted model into the cache atomically. If two processes race, the first wins."""
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(cached.parent) as scratch:
            copy = shutil.copytree(output, Path(scratch, "model"))
            for file in copy.iterdir():
                sync(file)
            copy.rename(cached)
    except OSError as error:
        if not cached.is_dir():
            log.warning("speech_model_not_cached", folder=str(cached.parent), cause=error.strerror)
