"""Linear layers that multiply through oneDNN. On AMD, torch's usual MKL is up to half as fast."""

import torch

# Below this, as for a short sentence, setting up costs more than it saves.
_FEWEST_ROWS = 48


class OneDnnLinear(torch.nn.Module):
    def __init__(self, plain: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, given: torch.Tensor) -> torch.Tensor:
        operands = given, self.weight, self.bias
        if given.shape[:-1].numel() < _FEWEST_ROWS:
            return torch.nn.functional.linear(*operands)
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(*operands, "none", [], "")
        return product
