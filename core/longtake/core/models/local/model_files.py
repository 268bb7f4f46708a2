"""Finds a model's files in a local folder or the Hugging Face cache, or downloads them.

Whisper and the reader are published for torch, so each is converted for CTranslate2 and cached.
"""

import io
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import httpx
from huggingface_hub import constants, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from tqdm import tqdm

from longtake.core.disk import sync
from longtake.core.errors import InputError, Unavailable
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, check_proxies, is_untrusted
from longtake.core.scratch import scratch_folder
from longtake.core.telemetry import transfers
from longtake.core.telemetry.logs import log

# Repositories also carry the same weights for other runtimes, in gigabytes that are never read.
_CONFIG_FILES = ["*.json", "*.txt"]
_KEPT_FILES = ["tokenizer.json", "preprocessor_config.json"]
TORCH_WEIGHTS = "model.safetensors"
CTRANSLATE2_WEIGHTS = "model.bin"
_WHISPER_SIZE = re.compile(r"(tiny|base|small|medium)(\.en)?|large-(v2|v3|v3-turbo)")
_WHISPER_ALIASES = {"large": "large-v3", "turbo": "large-v3-turbo"}
WHISPER_WEIGHTS = (TORCH_WEIGHTS, CTRANSLATE2_WEIGHTS)


def cached_folder(name: str, weights: Sequence[str] = (TORCH_WEIGHTS,)) -> Path | None:
    if Path(name).is_dir():
        return Path(name)
    folders = (folder_with(name, file) for file in weights)
    # Another program may have fetched the weights alone.
    return next((folder for folder in folders if folder and _is_complete(folder)), None)


def folder_with(name: str, file: str) -> Path | None:
    """Return a repository's folder in the cache, if that holds this file."""
    try:
        cached = try_to_load_from_cache(name, file)
    except HFValidationError as error:
        raise InputError(f"{name!r} is neither a folder nor a Hugging Face model") from error
    except OSError as error:
        raise Unavailable(f"cannot read {name} from the model cache ({error.strerror})") from error
    return Path(cached).parent if isinstance(cached, str) else None


def model_folder(name: str, weights: Sequence[str] = (TORCH_WEIGHTS,)) -> Path:
    """Return the folder of a model's files, downloading them unless they are cached.

    `weights` lists the names that its weights file may have.
    """
    if cached := cached_folder(name, weights):
        return cached
    # The weights come last, so that their presence says that the rest is there too.
    folder = download(name, _CONFIG_FILES, weights)
    if not any((folder / file).exists() for file in weights):
        raise Unavailable(f"{name} has no {weights[0]}; connect to the network, or choose another")
    return folder


def download(name: str, *batches: Sequence[str]) -> Path:
    """Download a repository's files that match each batch of patterns, and return their folder."""
    try:
        check_proxies()  # The hub's client sets up every proxy, whether it needs it or not.
        log.info("model_download_started", model=name)
        for patterns in batches:
            folder = snapshot_download(
                name, allow_patterns=list(patterns), tqdm_class=_progress_bar(name)
            )
    except (OSError, httpx.HTTPError) as error:
        if is_untrusted(error):
            raise Unavailable(
                f"cannot download {name} from the hub, since {UNTRUSTED}; {TRUST_REMEDY}"
            ) from error
        raise Unavailable(
            f"cannot download {name} ({type(error).__name__}); check its name and the network, "
            "then run `longtake models pull`"
        ) from error
    return Path(folder)


def onnx_file(name: str) -> Path:
    """Return a file on this machine, or the file on the hub that `owner/name/file` names."""
    if (path := Path(name).expanduser()).is_file():
        return path
    if len(path.parts) < 3 or path.is_absolute() or name.startswith("."):
        raise InputError(
            f"there is no file {name}; name an ONNX file here, or one on the hub as owner/name/file"
        )
    repository, file = "/".join(path.parts[:2]), "/".join(path.parts[2:])
    if folder := folder_with(repository, file):
        return folder / path.name
    if not (downloaded := download(repository, [file]) / file).is_file():
        raise Unavailable(f"{repository} has no {file}; connect to the network, or choose another")
    return downloaded


def _is_complete(folder: Path) -> bool:
    config = folder / "config.json"
    if not config.exists():
        return False
    return b'"vocab_size"' not in config.read_bytes() or (folder / "tokenizer.json").exists()


def _progress_bar(name: str) -> Any:
    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            self._counts_bytes = options.get("unit") == "B"  # The hub's other bar counts files.
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self._counts_bytes and self.total:
                transfers.report("download", name, int(self.n), int(self.total))

    return Bar


def whisper_repository(name: str) -> str:
    """Return the repository or folder that a `speech_model` setting, such as "base", names."""
    given = name.strip().lower()
    if _WHISPER_SIZE.fullmatch(size := _WHISPER_ALIASES.get(given, given)):
        return f"openai/whisper-{size}"
    if name.count("/") != 1 and not Path(name).is_dir():
        raise InputError(
            f"the speech model {name!r} is no size, repository or folder; "
            "set LONGTAKE_SPEECH_MODEL to tiny, base, small, medium, large or turbo"
        )
    return name


def whisper_folder(name: str) -> Path:
    return model_folder(whisper_repository(name), WHISPER_WEIGHTS)


@contextmanager
def converted(folder: Path, role: str, precision: str) -> Iterator[Path]:
    """Yield a folder with a model in CTranslate2's format, valid until the block ends."""
    if not (folder / "tokenizer.json").exists():
        # Otherwise faster-whisper would download another model's tokenizer.
        raise FileNotFoundError("it has no tokenizer.json")
    if (folder / CTRANSLATE2_WEIGHTS).exists():
        yield folder
    elif (cached := _cache_path(folder, role)).is_dir():
        yield cached
    else:
        with scratch_folder() as scratch:
            _convert(folder, output := Path(scratch, "model"), precision)
            _store(output, cached)
            yield output


def is_converted(name: str, role: str) -> bool:
    """Say whether a model can be run by CTranslate2 without a download or a conversion."""
    if not (folder := cached_folder(name, (TORCH_WEIGHTS, CTRANSLATE2_WEIGHTS))):
        return False
    return (folder / CTRANSLATE2_WEIGHTS).exists() or _cache_path(folder, role).is_dir()


def _cache_path(folder: Path, role: str) -> Path:
    weights = (folder / TORCH_WEIGHTS).resolve()
    found = weights.stat()
    version = sha256(repr((str(weights), found.st_size, int(found.st_mtime))).encode())
    return Path(constants.HF_ASSETS_CACHE, "longtake", f"{role}-{version.hexdigest()[:16]}")


def _convert(folder: Path, output: Path, precision: str) -> None:
    # These imports take seconds, and only a model's first use needs them.
    from ctranslate2.converters import TransformersConverter

    from longtake.core.models.local.torch_runtime import quiet_transformers

    quiet_transformers()
    extras = [name for name in _KEPT_FILES if (folder / name).exists()]
    converter = TransformersConverter(str(folder), copy_files=extras, load_as_float16=True)
    converter.convert(str(output), quantization=precision)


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
            log.warning("model_not_cached", folder=str(cached.parent), cause=error.strerror)
