"""Faster linear layers for x86: in 8-bit integers, or in floats through oneDNN."""

import warnings
from abc import ABC, abstractmethod
from functools import reduce
from typing import Any

import torch

_HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 5) / 32**0.5
_USUAL_TOKENS = 196
_INPUT_LEVELS, _INPUT_ZERO = 127, 128
# Without VNNI, products are added in pairs in 16 bits, which a weight's eighth bit would overflow.
_WEIGHT_LEVELS = 63


class Int8Linear(torch.nn.Module, ABC):
    """A linear layer in 8-bit integers: up to twice as fast as floats, and a quarter of the size.

    A transformer's few huge activations would use up all the levels of plain int8. So each token
    has its own scale, and both sides are first rotated by a Hadamard matrix, which spreads an
    outlier over its neighbours and leaves the product unchanged (QuaRot, arXiv 2404.00456).
    """

    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__()
        levels, scales = _quantise(plain.weight.detach().float(), _WEIGHT_LEVELS)
        self._scales, self._zeros = scales[:, 0], torch.zeros(len(scales), dtype=torch.long)
        self._weight = self._pack(levels.round_().to(torch.int8))
        self._bias = None if plain.bias is None else plain.bias.detach().float().clone()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        levels, scales = _quantise(inputs, _INPUT_LEVELS)
        product = self._multiply(levels)
        if self._bias is None:
            return product.mul_(scales)
        return torch.addcmul(self._bias, product, scales, out=product)

    @abstractmethod
    def _pack(self, weight: torch.Tensor) -> Any: ...

    @abstractmethod
    def _multiply(self, levels: torch.Tensor) -> torch.Tensor: ...


class OneDnnInt8Linear(Int8Linear):
    """An 8-bit layer for many tokens at once, such as a picture's patches."""

    def _pack(self, weight: torch.Tensor) -> Any:
        return torch.ops.onednn.qlinear_prepack(weight, [_USUAL_TOKENS, weight.shape[1]])

    def _multiply(self, levels: torch.Tensor) -> torch.Tensor:
        inputs = levels.add_(_INPUT_ZERO + 0.5).to(torch.uint8), 1.0, _INPUT_ZERO
        weight, output = (self._weight, self._scales, self._zeros), (1.0, 0, torch.float32)
        product: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weight, None, *output, "none", [], ""
        )
        return product


class FbgemmInt8Linear(Int8Linear):
    """An 8-bit layer for generating text. On one token it takes a third of oneDNN's time."""

    def _pack(self, weight: torch.Tensor) -> Any:
        with warnings.catch_warnings(action="ignore"):  # It is deprecated, so torch is pinned.
            scaled = torch._make_per_channel_quantized_tensor(weight, self._scales, self._zeros, 0)
        return torch.ops.quantized.linear_prepack(scaled, None)

    def _multiply(self, levels: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        product: torch.Tensor = multiply(levels, 1.0, _INPUT_ZERO, self._weight)
        return product


def _quantise(rows: torch.Tensor, levels: int) -> tuple[torch.Tensor, torch.Tensor]:
    rotated = (rows.reshape(-1, len(_HADAMARD)) @ _HADAMARD).view(rows.shape)
    largest = torch.maximum(rotated.amax(-1, keepdim=True), -rotated.amin(-1, keepdim=True))
    scales = largest.clamp_(min=1e-12).div_(levels)
    return rotated.div_(scales), scales


# Below this, as for a short sentence, setting up costs more than it saves.
_MIN_ONEDNN_ROWS = 48


class OneDnnLinear(torch.nn.Module):
    """A float linear layer on oneDNN, which on AMD is up to twice as fast as torch's usual MKL."""

    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        operands = inputs, self.weight, self.bias
        if inputs.shape[:-1].numel() < _MIN_ONEDNN_ROWS:
            return torch.nn.functional.linear(*operands)
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(*operands, "none", [], "")
        return product
