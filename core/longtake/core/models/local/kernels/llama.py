"""A fast forward pass for a Llama decoder, written in as few torch operations as possible.

transformers' own generation loop takes twice as long, because of its overhead for each token.
"""

from typing import Any

import torch
from torch.nn import functional

LayerCache = tuple[torch.Tensor, torch.Tensor]
KvCache = list[LayerCache]
"""Each layer's keys and values for the tokens so far. It is never changed in place."""


class _LlamaLayer(torch.nn.Module):
    def __init__(self, original: Any, heads: int, kv_heads: int) -> None:
        super().__init__()
        attention, mlp = original.self_attn, original.mlp
        self._heads, self._kv_heads = heads, kv_heads
        self.before_attention = original.input_layernorm
        self.to_heads = _joined(attention.q_proj, attention.k_proj, attention.v_proj)
        self.from_heads = attention.o_proj
        self.before_mlp = original.post_attention_layernorm
        self.up = _joined(mlp.gate_proj, mlp.up_proj)
        self.down = mlp.down_proj

    def forward(
        self,
        tokens: torch.Tensor,
        past: LayerCache | None,
        cos: torch.Tensor,
        sin: torch.Tensor,
        mask: torch.Tensor,
    ) -> tuple[torch.Tensor, LayerCache]:
        rotated_heads = self._heads + self._kv_heads
        heads = self.to_heads(self.before_attention(tokens))
        heads = heads.view(1, len(tokens), rotated_heads + self._kv_heads, -1).transpose(1, 2)
        rotated, values = heads.split([rotated_heads, self._kv_heads], 1)
        rotated = torch.addcmul(rotated * cos, rotated.roll(rotated.shape[-1] // 2, -1), sin)
        queries, keys = rotated.split([self._heads, self._kv_heads], 1)
        if past:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, mask, enable_gqa=True
        )
        tokens = tokens + self.from_heads(mixed.transpose(1, 2).reshape(len(tokens), -1))
        gate, up = self.up(self.before_mlp(tokens)).chunk(2, -1)
        return tokens + self.down(functional.silu(gate) * up), (keys, values)


class LlamaDecoder(torch.nn.Module):
    def __init__(self, original: Any, head: torch.nn.Linear) -> None:
        """Build the decoder from transformers' `LlamaModel`, whose layers it takes away."""
        super().__init__()
        heads = original.config.num_attention_heads, original.config.num_key_value_heads
        self.embed = original.embed_tokens
        self.rotary = original.rotary_emb
        self.layers = torch.nn.ModuleList()
        while original.layers:
            self.layers.append(_LlamaLayer(original.layers.pop(0), *heads))
        self.head = torch.nn.Sequential(torch.nn.Sequential(original.norm, head))

    def forward(
        self, tokens: torch.Tensor, cache: KvCache, last: int
    ) -> tuple[torch.Tensor, KvCache]:
        """Run the decoder on embeddings. Return the `last` positions' logits and the new cache."""
        positions = torch.arange(length(cache) + len(tokens), device=tokens.device)
        new = positions[length(cache) :]
        cos, sin = self.rotary(tokens, new[None])
        sin[..., : sin.shape[-1] // 2] *= -1
        mask = positions <= new[:, None]
        new_cache: KvCache = []
        for number, layer in enumerate(self.layers):
            tokens, layer_cache = layer(tokens, cache[number] if cache else None, cos, sin, mask)
            new_cache.append(layer_cache)
        return self.head(tokens[-last:]), new_cache


def length(cache: KvCache) -> int:
    return cache[0][0].shape[2] if cache else 0


def without_last(cache: KvCache, count: int) -> KvCache:
    kept = length(cache) - count
    return [(keys[:, :, :kept], values[:, :, :kept]) for keys, values in cache]


def _joined(*parts: torch.nn.Linear) -> torch.nn.Linear:
    weight = torch.cat([part.weight.detach() for part in parts])
    joined = torch.nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    joined.weight = torch.nn.Parameter(weight, requires_grad=False)
    return joined
