"""Runs SmolVLM2 on one whole frame at 512 px. Given more or smaller frames, it hallucinates."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from tokenizers import Tokenizer

from longtake.core.media.pictures import from_jpeg
from longtake.core.models.local.adapters import SMOLVLM2
from longtake.core.models.local.kernels.linear import FbgemmInt8Linear, OneDnnInt8Linear
from longtake.core.models.local.kernels.llama import KvCache, LlamaDecoder, length, without_last
from longtake.core.models.local.kernels.speculative import NgramDrafter
from longtake.core.models.local.torch_runtime import (
    CENTRED_COLOURS,
    choose_device,
    inference,
    pixels,
    prepare,
    pretrained,
)
from longtake.core.models.protocols import ChatRequest

_SIZE = (512, 512)
_PICTURE_TOKENS = 64
_BEFORE_PICTURE = "<|im_start|>User:<fake_token_around_image><global-img>"
_AFTER_PICTURE = "<fake_token_around_image>"
_AFTER_TEXT = "<end_of_utterance>\nAssistant:"
# Encoding a frame costs more than a short reply, and frames are asked about more than once.
_FEATURE_CACHE_SIZE = 512
# The decoder's KV cache for a picture is fifty times the size of its features.
_PREFIX_CACHE_SIZE = 8


class SmolVlm:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        plain = pretrained("AutoModelForImageTextToText", folder)
        self._width = plain.config.text_config.hidden_size
        self._end = plain.generation_config.eos_token_id
        decoder = LlamaDecoder(plain.model.text_model, plain.lm_head)
        self._decoder = prepare(decoder, self._device, FbgemmInt8Linear)
        self._vision = prepare(plain.model.vision_model, self._device, OneDnnInt8Linear)
        self._connector = prepare(plain.model.connector, self._device, OneDnnInt8Linear)
        self._markup_tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        # This one treats special tokens in a user's text as plain text.
        self._text_tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._text_tokenizer.encode_special_tokens = True
        self._drafter = NgramDrafter()
        self._cached_features = lru_cache(_FEATURE_CACHE_SIZE)(self._encode_picture)
        self._cached_prefix = lru_cache(_PREFIX_CACHE_SIZE)(self._picture_prefix)

    def generate(self, request: ChatRequest) -> str:
        features = self._features(request)
        prompt = self._prompt(request)
        with inference(self._device):
            logits, cache = self._decoder(self._embedded(prompt), self._cached_prefix(features), 1)
            prompt_length, tokens = length(cache), [*prompt, int(logits.argmax())]
            while tokens[-1] != self._end and len(tokens) - len(prompt) < request.max_tokens:
                cache = self._decode_step(tokens, cache)
        written = tokens[len(prompt) :][: request.max_tokens]
        self._drafter.learn(written)
        request.record_usage(SMOLVLM2, prompt_length, len(written))
        return str(self._text_tokenizer.decode(written)).strip()

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        """Return each reply's probability, judged by its first token, so those must all differ."""
        features = self._features(request)
        firsts = [self._text_tokenizer.encode(f" {reply}").ids[0] for reply in replies]
        with inference(self._device):
            prompt = self._embedded(self._prompt(request))
            logits, cache = self._decoder(prompt, self._cached_prefix(features), 1)
            probabilities: list[float] = logits[0, firsts].float().softmax(0).tolist()
        request.record_usage(SMOLVLM2, length(cache), 1)
        return probabilities

    def _decode_step(self, tokens: list[int], cache: KvCache) -> KvCache:
        """Do one step of speculative decoding: extend `tokens`, and return the new KV cache."""
        draft = self._drafter.draft(tokens)
        logits, cache = self._decoder(self._embedded([tokens[-1], *draft]), cache, len(draft) + 1)
        for likeliest in logits.argmax(-1).tolist():
            tokens.append(likeliest)
            if likeliest == self._end or draft[:1] != [likeliest]:
                break
            del draft[0]
        return without_last(cache, len(draft))

    def _features(self, request: ChatRequest) -> bytes:
        (jpeg,) = request.pictures
        size = _PICTURE_TOKENS * self._width * 2
        stored = request.features.get() if request.features else None
        if stored and len(stored) == size:
            return stored
        features = self._cached_features(jpeg)
        if request.features:
            request.features.put(features)
        return features

    def _encode_picture(self, jpeg: bytes) -> bytes:
        with inference(self._device):
            encoded = self._vision(pixels(from_jpeg(jpeg), _SIZE, CENTRED_COLOURS, self._vision))
            features = self._connector(encoded.last_hidden_state)[0]
        return bytes(features.half().cpu().numpy().tobytes())

    def _picture_prefix(self, features: bytes) -> KvCache:
        before, after = (
            self._embedded(self._markup_tokenizer.encode(markup).ids)
            for markup in (_BEFORE_PICTURE, _AFTER_PICTURE)
        )
        picture = torch.frombuffer(bytearray(features), dtype=torch.float16)
        opening = torch.cat([before, picture.view(_PICTURE_TOKENS, -1).to(before), after])
        cache: KvCache = self._decoder(opening, [], 1)[1]
        return cache

    def _prompt(self, request: ChatRequest) -> list[int]:
        words = self._text_tokenizer.encode(f"{request.data}\n{request.instructions}".strip())
        return [*words.ids, *self._markup_tokenizer.encode(_AFTER_TEXT).ids]

    def _embedded(self, tokens: list[int]) -> torch.Tensor:
        embedded: torch.Tensor = self._decoder.embed(torch.tensor(tokens, device=self._device))
        return embedded
