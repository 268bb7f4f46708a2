"""Embeds text with a mean-pooled sentence-transformers model, MiniLM by default."""

from pathlib import Path

import torch
from tokenizers import Tokenizer

from longtake.core.models.local.torch_runtime import (
    choose_device,
    inference,
    prepare,
    pretrained,
    unit,
)
from longtake.core.vectors import Vector

# Twice what the default model was trained on. The rest of a long caption is found by BM25.
_MAX_TOKENS = 256


class SentenceModel:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        self._model = prepare(pretrained("AutoModel", folder), self._device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()

    def embed(self, text: str) -> Vector:
        ids = torch.tensor([self._tokenizer.encode(text).ids], device=self._device)
        with inference():
            return unit(self._model(input_ids=ids).last_hidden_state.mean(dim=1))
