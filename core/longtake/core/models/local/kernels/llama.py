"""A Llama decoder's step, in few enough operations that writing a token is mostly arithmetic.

transformers' own loop spends as long again on each token's bookkeeping.
"""

from typing import Any

import torch
from torch.nn import functional

Remembered = tuple[torch.Tensor, torch.Tensor]
State = list[Remembered]
"""Each layer's keys and values for the tokens so far. It is never changed in place."""


class _Layer(torch.nn.Module):
    def __init__(self, plain: Any, heads: int, shared_heads: int) -> None:
        super().__init__()
        attention, mlp = plain.self_attn, plain.mlp
        self._heads, self._shared_heads = heads, shared_heads
        self.before_attention = plain.input_layernorm
        self.to_heads = _joined(attention.q_proj, attention.k_proj, attention.v_proj)
        self.from_heads = attention.o_proj
        self.before_mlp = plain.post_attention_layernorm
        self.up = _joined(mlp.gate_proj, mlp.up_proj)
        self.down = mlp.down_proj

    def forward(
        self,
        tokens: torch.Tensor,
        past: Remembered | None,
        cos: torch.Tensor,
        sin: torch.Tensor,
        mask: torch.Tensor,
    ) -> tuple[torch.Tensor, Remembered]:
        placed_heads = self._heads + self._shared_heads
        heads = self.to_heads(self.before_attention(tokens))
        heads = heads.view(1, len(tokens), placed_heads + self._shared_heads, -1).transpose(1, 2)
        placed, values = heads.split([placed_heads, self._shared_heads], 1)
        placed = torch.addcmul(placed * cos, placed.roll(placed.shape[-1] // 2, -1), sin)
        queries, keys = placed.split([self._heads, self._shared_heads], 1)
        if past:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        seen = functional.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=True)
        tokens = tokens + self.from_heads(seen.transpose(1, 2).reshape(len(tokens), -1))
        gate, up = self.up(self.before_mlp(tokens)).chunk(2, -1)
        return tokens + self.down(functional.silu(gate) * up), (keys, values)


class LlamaDecoder(torch.nn.Module):
    def __init__(self, plain: Any, head: torch.nn.Linear) -> None:
        """Take the weights out of transformers' `LlamaModel`, which is left empty."""
        super().__init__()
        heads = plain.config.num_attention_heads, plain.config.num_key_value_heads
        self.embed = plain.embed_tokens
        self.places = plain.rotary_emb
        self.layers = torch.nn.ModuleList()
        while plain.layers:
            self.layers.append(_Layer(plain.layers.pop(0), *heads))
        self.head = torch.nn.Sequential(torch.nn.Sequential(plain.norm, head))

    def forward(self, tokens: torch.Tensor, state: State, last: int) -> tuple[torch.Tensor, State]:
        """Read these embeddings. Return the logits of what follows each of the `last` ones."""
        places = torch.arange(length(state) + len(tokens), device=tokens.device)
        new = places[length(state) :]
        cos, sin = self.places(tokens, new[None])
        sin[..., : sin.shape[-1] // 2] *= -1
        mask = places <= new[:, None]
        after: State = []
        for number, layer in enumerate(self.layers):
            tokens, remembered = layer(tokens, state[number] if state else None, cos, sin, mask)
            after.append(remembered)
        return self.head(tokens[-last:]), after


def length(state: State) -> int:
    return state[0][0].shape[2] if state else 0


def without_last(state: State, count: int) -> State:
    kept = length(state) - count
    return [(keys[:, :, :kept], values[:, :, :kept]) for keys, values in state]


def _joined(*parts: torch.nn.Linear) -> torch.nn.Linear:
    weight = torch.cat([each.weight.detach() for each in parts])
    joined = torch.nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    joined.weight = torch.nn.Parameter(weight, requires_grad=False)
    return joined
