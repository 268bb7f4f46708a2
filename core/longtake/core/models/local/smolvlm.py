"""SmolVLM2, given one whole frame at 512 px: it invents things when given more, or smaller."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from tokenizers import Tokenizer

from longtake.core.media.pictures import from_jpeg
from longtake.core.models.local.adapters import SMOLVLM2
from longtake.core.models.local.kernels.linear import FbgemmInt8Linear, OneDnnInt8Linear
from longtake.core.models.local.kernels.llama import LlamaDecoder, State, length, without_last
from longtake.core.models.local.kernels.speculative import NgramDrafter
from longtake.core.models.local.torch_runtime import (
    CENTRED_COLOURS,
    choose_device,
    computing,
    pixels,
    prepare,
    pretrained,
)
from longtake.core.models.protocols import ChatRequest

_SIZE = (512, 512)
_PICTURE_TOKENS = 64
_BEFORE_PICTURE = "<|im_start|>User:<fake_token_around_image><global-img>"
_AFTER_PICTURE = "<fake_token_around_image>"
_AFTER_WORDS = "<end_of_utterance>\nAssistant:"
# Seeing a frame costs more than a short reply, and frames are asked about more than once.
_FRAMES_REMEMBERED = 512
# The state after reading a picture is fifty times the size of its features.
_PICTURES_READ_REMEMBERED = 8


class SmolVlm:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        plain = pretrained("AutoModelForImageTextToText", folder)
        self._width = plain.config.text_config.hidden_size
        self._end = plain.generation_config.eos_token_id
        decoder = LlamaDecoder(plain.model.text_model, plain.lm_head)
        self._decoder = prepare(decoder, self._device, FbgemmInt8Linear)
        self._eye = prepare(plain.model.vision_model, self._device, OneDnnInt8Linear)
        self._connector = prepare(plain.model.connector, self._device, OneDnnInt8Linear)
        self._markup = Tokenizer.from_file(str(folder / "tokenizer.json"))
        # Words from a user that look like the model's own markup stay words.
        self._words = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._words.encode_special_tokens = True
        self._guesses = NgramDrafter()
        self._see = lru_cache(_FRAMES_REMEMBERED)(self._features_of)
        self._read = lru_cache(_PICTURES_READ_REMEMBERED)(self._state_after)

    def __call__(self, request: ChatRequest) -> str:
        features = self._features(request)
        asking = self._asking(request)
        with computing():
            logits, state = self._decoder(self._embedded(asking), self._read(features), 1)
            read, tokens = length(state), [*asking, int(logits.argmax())]
            while tokens[-1] != self._end and len(tokens) - len(asking) < request.max_tokens:
                state = self._write_on(tokens, state)
        written = tokens[len(asking) :][: request.max_tokens]
        self._guesses.learn(written)
        request.record_usage(SMOLVLM2, read, len(written))
        return str(self._words.decode(written)).strip()

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        """Each reply must begin with a token of its own, as letters, digits, Yes and No do."""
        features = self._features(request)
        firsts = [self._words.encode(f" {each}").ids[0] for each in replies]
        with computing():
            asking = self._embedded(self._asking(request))
            logits, state = self._decoder(asking, self._read(features), 1)
            chances: list[float] = logits[0, firsts].float().softmax(0).tolist()
        request.record_usage(SMOLVLM2, length(state), 1)
        return chances

    def _write_on(self, tokens: list[int], state: State) -> State:
        """Add the likeliest next token, and another for each guess that proves right."""
        guesses = self._guesses.after(tokens)
        logits, state = self._decoder(
            self._embedded([tokens[-1], *guesses]), state, len(guesses) + 1
        )
        for likeliest in logits.argmax(-1).tolist():
            tokens.append(likeliest)
            if likeliest == self._end or guesses[:1] != [likeliest]:
                break
            del guesses[0]
        return without_last(state, len(guesses))

    def _features(self, request: ChatRequest) -> bytes:
        (jpeg,) = request.pictures
        size = _PICTURE_TOKENS * self._width * 2
        kept = request.features.get() if request.features else None
        if kept and len(kept) == size:
            return kept
        features = self._see(jpeg)
        if request.features:
            request.features.put(features)
        return features

    def _features_of(self, jpeg: bytes) -> bytes:
        with computing():
            seen = self._eye(pixels(from_jpeg(jpeg), _SIZE, CENTRED_COLOURS, self._eye))
            features = self._connector(seen.last_hidden_state)[0]
        return bytes(features.half().cpu().numpy().tobytes())

    def _state_after(self, features: bytes) -> State:
        before, after = (
            self._embedded(self._markup.encode(each).ids)
            for each in (_BEFORE_PICTURE, _AFTER_PICTURE)
        )
        picture = torch.frombuffer(bytearray(features), dtype=torch.float16)
        opening = torch.cat([before, picture.view(_PICTURE_TOKENS, -1).to(before), after])
        state: State = self._decoder(opening, [], 1)[1]
        return state

    def _asking(self, request: ChatRequest) -> list[int]:
        words = self._words.encode(f"{request.data}\n{request.instructions}".strip())
        return [*words.ids, *self._markup.encode(_AFTER_WORDS).ids]

    def _embedded(self, tokens: list[int]) -> torch.Tensor:
        embedded: torch.Tensor = self._decoder.embed(torch.tensor(tokens, device=self._device))
        return embedded
