"""Finds a model's files in a local folder or the Hugging Face cache, or downloads them."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx
from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from tqdm import tqdm

from longtake.core.errors import InputError, Unavailable
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, check_proxies, is_untrusted
from longtake.core.telemetry import transfers
from longtake.core.telemetry.logs import get_logger

# Repositories also carry the same weights for other runtimes, in gigabytes that are never read.
_CONFIG_FILES = ["*.json", "*.txt"]
TORCH_WEIGHTS = "model.safetensors"
CTRANSLATE2_WEIGHTS = "model.bin"

log = get_logger()


def cached_folder(name: str, weights: Sequence[str] = (TORCH_WEIGHTS,)) -> Path | None:
    if Path(name).is_dir():
        return Path(name)
    try:
        cached = [try_to_load_from_cache(name, file) for file in weights]
    except HFValidationError as error:
        raise InputError(f"{name!r} is neither a folder nor a Hugging Face model") from error
    # Another program may have fetched the weights alone.
    folders = (Path(file).parent for file in cached if isinstance(file, str))
    return next(filter(_is_complete, folders), None)


def model_folder(name: str, weights: Sequence[str] = (TORCH_WEIGHTS,)) -> Path:
    """Return the folder of a model's files, downloading them unless they are cached.

    The model may have any one of the `weights` files.
    """
    try:
        if cached := cached_folder(name, weights):
            return cached
        check_proxies()  # The hub's client sets up every proxy, whether it needs it or not.
        log.info("model_download_started", model=name)
        # The weights come last, so that their presence says that the rest is there too.
        for patterns in (_CONFIG_FILES, list(weights)):
            folder = snapshot_download(
                name, allow_patterns=patterns, tqdm_class=_progress_bar(name)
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
    if not any(Path(folder, file).exists() for file in weights):
        raise Unavailable(f"{name} has no {weights[0]}; connect to the network, or choose another")
    return Path(folder)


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
