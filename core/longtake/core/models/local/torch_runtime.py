"""Helpers for all torch models: device, precision, scheduling and input conversion."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from PIL.Image import Image, Resampling
from torchvision.transforms.functional import normalize, to_tensor

from longtake.core.models.local.kernels.linear import Int8Linear, OneDnnLinear
from longtake.core.models.scheduler import (
    CONCURRENT_CALLS,
    compute_slot,
    has_all_cores,
    preemption_point,
)
from longtake.core.vectors import Vector

M = TypeVar("M", bound=torch.nn.Module)

IMAGENET_COLOURS = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CENTRED_COLOURS = ((0.5,) * 3, (0.5,) * 3)
_CORES = torch.get_num_threads()
THREADS_PER_CALL = max(1, _CORES // CONCURRENT_CALLS)


class _MpsLock:
    """Keeps all threads but one off Apple's GPU, since torch aborts if two use it at once."""

    def __init__(self) -> None:
        self._lock, self._turnstile = threading.Lock(), threading.Lock()
        self._holder: int | None = None

    @contextmanager
    def held_for(self, device: torch.device) -> Iterator[None]:
        if device.type == "mps":
            self._acquire()
        try:
            yield
        finally:
            self._release()

    def hand_over(self) -> None:
        """Pass a preemption point, and let a thread that waits for the lock have it meanwhile."""
        was_held = self._release()
        preemption_point()
        if was_held:
            self._acquire()

    def _acquire(self) -> None:
        with self._turnstile:  # Without it, the thread that just let go would win again.
            self._lock.acquire()
        self._holder = threading.get_ident()

    def _release(self) -> bool:
        if is_held := self._holder == threading.get_ident():
            self._holder = None
            self._lock.release()
        return is_held


_mps = _MpsLock()


def choose_device(setting: str) -> torch.device:
    if setting != "auto":
        return torch.device(setting)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def prepare(model: M, device: torch.device, quantised: type[Int8Linear] | None = None) -> M:
    """Prepare a model for inference, and let the scheduler preempt it before each layer.

    With `quantised`, its linear layers become that 8-bit class on x86, and float16 on a GPU.
    """
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for layer in _layers(model):
        if is_x86:
            tune(layer, quantised)
        if quantised:
            # The patch convolution's output is transposed, and each layer would copy it twice.
            layer.register_forward_pre_hook(lambda _, inputs: (inputs[0].contiguous(), *inputs[1:]))
    if quantised and is_x86:
        for weight in model.parameters():
            weight.data = weight.data.clone()  # Unmaps the file, most of which is no longer used.
    is_half = quantised and device.type != "cpu"
    return placed(model, device, torch.float16 if is_half else None)


def placed(model: M, device: torch.device, dtype: torch.dtype | None = None) -> M:
    """Move a model to its device as it is, and let the scheduler preempt it before each layer."""
    for layer in _layers(model):
        layer.register_forward_pre_hook(lambda *_: _reschedule(), prepend=True)
    with _mps.held_for(device):
        return model.eval().to(device, dtype) if dtype else model.eval().to(device)


def tune(layer: torch.nn.Module, quantised: type[Int8Linear] | None) -> None:
    """Swap a layer's `Linear` modules, and its GELU if `quantised`, for faster ones on x86."""
    for name, part in list(layer.named_modules()):
        # Subclasses are skipped, since their parent modules read their weights directly.
        if name and type(part) is torch.nn.Linear:
            layer.set_submodule(name, quantised(part) if quantised else OneDnnLinear(part))
        elif quantised and type(part).__name__ == "GELUTanh":
            # The exact GELU is within 0.0005 of the tanh form, and three times as fast.
            layer.set_submodule(name, torch.nn.GELU())


def _layers(model: torch.nn.Module) -> list[torch.nn.Module]:
    stacks = torch.nn.ModuleList | torch.nn.Sequential
    return [layer for stack in model.modules() if isinstance(stack, stacks) for layer in stack]


def quiet_transformers() -> Any:
    """Import transformers with its logs and progress bars off. The import takes seconds."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def pretrained(loader: str, folder: Path) -> Any:
    """Load a model through the transformers class named `loader`."""
    return getattr(quiet_transformers(), loader).from_pretrained(folder, dtype=torch.float32)


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """Take a turn to run a model. All work on its device belongs in this block. Do not nest it."""
    with compute_slot(), _mps.held_for(device), torch.inference_mode():
        _reschedule()
        yield


def _reschedule() -> None:
    _mps.hand_over()
    # OpenMP keeps a count for each thread that calls it.
    if torch.get_num_threads() != (threads := _CORES if has_all_cores() else THREADS_PER_CALL):
        torch.set_num_threads(threads)


def pixels(
    picture: Image,
    size: tuple[int, int],
    colours: tuple[tuple[float, ...], tuple[float, ...]],
    model: torch.nn.Module,
) -> torch.Tensor:
    """Resize and normalise a picture to a batch of one, on the model's device and in its dtype."""
    scaled: torch.Tensor = normalize(to_tensor(picture.resize(size, Resampling.BICUBIC)), *colours)
    return scaled[None].to(next(model.parameters()))


def unit(features: torch.Tensor) -> Vector:
    vector: Vector = torch.nn.functional.normalize(features.flatten().float(), dim=0).cpu().numpy()
    return vector
