"""Runs dlib's two face networks in torch, from dlib's own weight files.

dlib's wheels have no BLAS, which makes its own convolutions about ten times as slow.
"""

import io
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

_MEAN_COLOUR = (122.782, 117.001, 104.298)
_BATCH_NORM_EPSILON = 1e-4
# A layer's record starts with its name, after that name's length.
_LAYER = re.compile(rb"\x01(?:\x05(con_4)|\x07(affine_|bn_con2)|\x04(fc_2))")


def model_file(name: str) -> Path:
    """Return the path of a file of `face_recognition_models`, which cannot itself be imported."""
    package = "face_recognition_models"
    return Path(str(distribution(package).locate_file(f"{package}/models/{name}.dat")))


def as_batch(pictures: NDArray[np.uint8], device: torch.device) -> Tensor:
    """Turn RGB pictures of one size into the networks' input."""
    centred = torch.tensor(pictures).to(device) - torch.tensor(_MEAN_COLOUR, device=device)
    return centred.div_(256).permute(0, 3, 1, 2)


class Mmod(nn.Module):
    """Scores each place in a picture for a face that is `WINDOW` pixels wide. Above 0 is a face."""

    WINDOW = 80
    # The centre of the first place, and the distance between places, in pixels.
    OFFSET, STRIDE = 17, 8

    def __init__(self) -> None:
        super().__init__()
        *hidden, last = _read_layers(model_file("mmod_human_face_detector"))
        self.layers = nn.Sequential(*(nn.Sequential(each, nn.ReLU(True)) for each in hidden), last)

    def forward(self, pictures: Tensor) -> Tensor:
        scores: Tensor = self.layers(pictures)
        return scores[:, 0]


class FaceResNet(nn.Module):
    """Gives 128 numbers for an aligned face of `SIDE` pixels."""

    SIDE = 150

    def __init__(self) -> None:
        super().__init__()
        first, *middle, last = _read_layers(model_file("dlib_face_recognition_resnet_model_v1"))
        self.layers = nn.Sequential(
            nn.Sequential(first, nn.ReLU(True), nn.MaxPool2d(3, 2)),
            *map(_Residual, middle[::2], middle[1::2]),
            nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), last),
        )

    def forward(self, faces: Tensor) -> Tensor:
        features: Tensor = self.layers(faces)
        return features


class _Residual(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.second(self.first(inputs).relu_())
        if outputs.shape != inputs.shape:
            # dlib adds tensors of different shapes by padding each with zeros.
            inputs = functional.avg_pool2d(inputs, 2)
            channels, side = outputs.shape[1] - inputs.shape[1], inputs.shape[2] - outputs.shape[2]
            inputs = functional.pad(inputs, (0, 0, 0, 0, 0, channels))
            outputs = functional.pad(outputs, (0, side, 0, side))
        return outputs.add_(inputs).relu_()


class _DlibStream(io.BytesIO):
    """Reads the values that dlib serialises."""

    def integers(self, count: int) -> list[int]:
        """Read numbers that are not negative. Each starts with its length in bytes."""
        return [int.from_bytes(self.read(self.read(1)[0]), "little") for _ in range(count)]

    def tensor(self) -> Tensor:
        _version, *shape = self.integers(5)
        return torch.tensor(np.frombuffer(self.read(4 * int(np.prod(shape))), "<f4"))


def _read_layers(path: Path) -> list[nn.Module]:
    """Return a network's layers that have weights, with each normalisation folded in."""
    layers: list[nn.Module] = []
    for name, record in _records(path.read_bytes()):
        if name == b"con_4":
            layers.append(convolution := _convolution(record))
        elif name == b"fc_2":
            outputs, inputs = record.integers(2)
            layers.append(linear := nn.Linear(inputs, outputs, bias=False))
            linear.weight.data = record.tensor().view(inputs, outputs).T.contiguous()
        else:
            scale, shift = record.tensor().chunk(2)
            if name == b"bn_con2":
                record.integers(10)  # The shapes of the two halves.
                *_, mean, variance = (record.tensor() for _ in range(4))
                scale = scale / (variance + _BATCH_NORM_EPSILON).sqrt()
                shift = shift - scale * mean
            assert convolution.bias is not None
            convolution.weight.data *= scale.view(-1, 1, 1, 1)
            convolution.bias.data = convolution.bias.data * scale + shift
    return layers


def _records(stored: bytes) -> Iterator[tuple[bytes, _DlibStream]]:
    record = _DlibStream(stored)
    while found := _LAYER.search(stored, record.tell()):
        record.seek(found.end())
        yield found[found.lastindex or 0], record


def _convolution(record: _DlibStream) -> nn.Conv2d:
    values = record.tensor()
    filters, side, _, stride, _, padding, _ = record.integers(7)
    weight = values[:-filters].view(filters, -1, side, side)
    layer = nn.Conv2d(weight.shape[1], filters, side, stride, padding)
    layer.weight.data = weight.contiguous(memory_format=torch.channels_last)
    layer.bias = nn.Parameter(values[-filters:])
    return layer
