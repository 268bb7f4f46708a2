"""Loads a local model on first use, so that torch is imported only when it is needed."""

import threading
import time
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from longtake.core.errors import Unavailable
from longtake.core.models.local.hub import model_folder
from longtake.core.models.scheduler import compute_slot
from longtake.core.telemetry.logs import get_logger, milliseconds_since
from longtake.core.telemetry.metrics import model_seconds

log = get_logger()

# transformers changes torch's global state while it imports and builds a model.
_build_lock = threading.Lock()


class LazyModel:
    """Builds a network on first use, as `Class(fetch(model), device)`, and times calls to it.

    `runner` is "module:Class", for a module in this folder.
    """

    def __init__(
        self, runner: str, model: str, device: str, fetch: Callable[[str], object] = model_folder
    ) -> None:
        self._runner = f"{__package__}.{runner}"
        self._model = model
        self._device = device
        self._fetch = fetch
        self._fetching, self._building = threading.Lock(), threading.Lock()
        self._loaded: Any = None

    def load(self) -> Any:
        if self._loaded is None:
            with self._fetching:
                files = self._fetch(self._model)
            # Take the slot first, or a search could wait for a lock whose holder waits for a slot.
            with compute_slot(), self._building:
                if self._loaded is None:
                    self._loaded = self._build(files)
        return self._loaded

    def run(self, method: str, *arguments: object) -> Any:
        loaded = self.load()
        with model_seconds.labels(self._model).time():
            return getattr(loaded, method)(*arguments)

    def _build(self, files: object) -> Any:
        with _build_lock:
            started = time.monotonic()
            try:
                loaded = resolve_name(self._runner)(files, self._device)
            except Exception as error:
                # The model is at fault and not the job, so report an outage, which jobs wait out.
                cause = str(error).strip().partition("\n")[0][:200]
                raise Unavailable(
                    f"cannot load {self._model} ({cause}); check the model and device settings"
                ) from error
        log.debug("model_loaded", model=self._model, duration_ms=milliseconds_since(started))
        return loaded
