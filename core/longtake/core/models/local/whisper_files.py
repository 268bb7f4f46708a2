"""Whisper's files. OpenAI publishes weights for torch, which are converted once and kept."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from huggingface_hub import constants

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
    """Return the repository or folder that the setting stands for."""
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
    """Give a folder of this model that CTranslate2 can load before the block ends."""
    if not (folder / "tokenizer.json").exists():
        # faster-whisper would fetch another model's.
        raise FileNotFoundError("it has no tokenizer.json")
    if (folder / CTRANSLATE2_WEIGHTS).exists():
        yield folder
    elif (kept := _place_for(folder)).is_dir():
        yield kept
    else:
        with scratch_folder() as scratch:
            _convert(folder, made := Path(scratch, "model"))
            _keep(made, kept)
            yield made


def _place_for(folder: Path) -> Path:
    weights = (folder / TORCH_WEIGHTS).resolve()
    found = weights.stat()
    version = sha256(repr((str(weights), found.st_size, int(found.st_mtime))).encode())
    return Path(constants.HF_ASSETS_CACHE, "longtake", f"whisper-{version.hexdigest()[:16]}")


def _convert(folder: Path, made: Path) -> None:
    import transformers  # Seconds of imports, which only the first use needs.
    from ctranslate2.converters import TransformersConverter

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    beside = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(folder), copy_files=beside, load_as_float16=True)
    converter.convert(str(made), quantization="float16")


def _keep(made: Path, kept: Path) -> None:
    """The folder appears whole or not at all. Of two processes, the first to finish wins."""
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(kept.parent) as scratch:
            copy = shutil.copytree(made, Path(scratch, "model"))
            for file in copy.iterdir():
                with file.open("rb") as written:
                    os.fsync(written)
            copy.rename(kept)
    except OSError as error:
        if not kept.is_dir():
            log.warning("speech_model_not_cached", folder=str(kept.parent), cause=error.strerror)
