"""The network that compares English lines of speech with a query: MPNet, a bi-encoder."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer

from longtake.core.index.bm25 import is_stopword
from longtake.core.models.local.kernels.linear import FbgemmInt8Linear
from longtake.core.models.local.torch_runtime import choose_device, inference, prepare, pretrained

_MAX_TOKENS = 128
# Texts are sorted by length and embedded this many at a time, so that little is padding.
_BATCH = 4
_WORD = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)?")


class MpNet:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        self._model = prepare(pretrained("AutoModel", folder), self._device, FbgemmInt8Linear)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding(pad_id=self._model.config.pad_token_id)

    def cosines(self, query: str, passages: Sequence[str]) -> list[float | None]:
        english = set(filter(self._is_english, passages)) if self._is_english(query) else set()
        if not english:
            return [None] * len(passages)
        vectors = self._embed([query, *english])
        found = {text: float(vectors[text] @ vectors[query]) for text in english}
        return [found.get(text) for text in passages]

    def _embed(self, texts: list[str]) -> dict[str, torch.Tensor]:
        ordered = sorted(texts, key=lambda text: (len(text), text))
        vectors: dict[str, torch.Tensor] = {}
        with inference(self._device):
            for first in range(0, len(ordered), _BATCH):
                batch = ordered[first : first + _BATCH]
                encoded = self._tokenizer.encode_batch(batch)
                ids = torch.tensor([each.ids for each in encoded], device=self._device)
                mask = torch.tensor([each.attention_mask for each in encoded], device=self._device)
                states = self._model(input_ids=ids, attention_mask=mask).last_hidden_state.float()
                pooled = torch.nn.functional.normalize((states * mask[..., None]).sum(dim=1))
                vectors.update(zip(batch, pooled.cpu(), strict=True))
        return vectors

    def _is_english(self, text: str) -> bool:
        """Say whether a text has as many English stop words as words that the vocabulary lacks."""
        words = _WORD.findall(text.lower().replace("\u2019", "'"))
        common = [word for word in words if len(word) > 1 and is_stopword(word)]
        stems = (word.partition("'")[0] for word in words if word not in common)
        known = self._tokenizer.token_to_id
        return len(common) >= sum(not (stem.isascii() and known(stem)) for stem in stems)
