"""The network that re-ranks passages: a cross-encoder, which reads each beside the query."""

from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer

from longtake.core.models.local.torch_runtime import choose_device, inference, prepare, pretrained

_MAX_TOKENS = 256
# Passages are sorted by length and scored this many at a time, so that little is padding.
_BATCH = 6


class CrossEncoder:
    """A sentence-transformers cross-encoder with one output, as trained on MS MARCO."""

    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        model = pretrained("AutoModelForSequenceClassification", folder)
        if model.config.num_labels != 1:
            raise ValueError("it is not a cross-encoder with one score")
        self._model = prepare(model, self._device)
        self._has_segments = getattr(model.config, "type_vocab_size", 1) > 1
        self._padding = model.config.pad_token_id or 0
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        pairs = [self._tokenizer.encode(query, passage) for passage in passages]
        by_length = sorted(range(len(pairs)), key=lambda at: len(pairs[at]))
        scores: dict[int, float] = {}
        with inference(self._device):
            for first in range(0, len(pairs), _BATCH):
                numbers = by_length[first : first + _BATCH]
                batch = [pairs[at] for at in numbers]
                for pair in batch:
                    pair.pad(len(batch[-1]), pad_id=self._padding)
                inputs = {
                    "input_ids": [pair.ids for pair in batch],
                    "attention_mask": [pair.attention_mask for pair in batch],
                }
                if self._has_segments:
                    inputs["token_type_ids"] = [pair.type_ids for pair in batch]
                tensors = {k: torch.tensor(rows, device=self._device) for k, rows in inputs.items()}
                logits = self._model(**tensors).logits[:, 0].tolist()
                scores.update(zip(numbers, logits, strict=True))
        return [scores[at] for at in range(len(pairs))]
