"""Loading a local model on first use, so that nothing imports torch until it must."""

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
_one_at_a_time = threading.Lock()


class LazyModel:
    """Returns the one instance of `module:Class`, made from a model's files and a device."""

    def __init__(
        self, runner: str, model: str, device: str, fetch: Callable[[str], object] = model_folder
    ) -> None:
        self._runner = f"{__package__}.{runner}"
        self._model = model
        self._device = device
        self._fetch = fetch
        self._fetching, self._building = threading.Lock(), threading.Lock()
        self._loaded: Any = None

    def __call__(self) -> Any:
        if self._loaded is None:
            with self._fetching:
                files = self._fetch(self._model)
            # The turn comes first: a search must not wait for a lock whose holder waits for a turn.
            with compute_slot(), self._building:
                if self._loaded is None:
                    self._loaded = self._build(files)
        return self._loaded

    def run(self, method: str, *arguments: object) -> Any:
        loaded = self()
        with model_seconds.labels(self._model).time():
            return getattr(loaded, method)(*arguments)

    def _build(self, files: object) -> Any:
        with _one_at_a_time:
            started = time.monotonic()
            try:
                loaded = resolve_name(self._runner)(files, self._device)
            except Exception as error:
                # The fault is the model's and not the job's, so the job must wait for it.
                cause = str(error).strip().partition("\n")[0][:200]
                raise Unavailable(
                    f"cannot load {self._model} ({cause}); check the model and device settings"
                ) from error
        log.debug("model_loaded", model=self._model, duration_ms=milliseconds_since(started))
        return loaded
