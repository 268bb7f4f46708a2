"""Loads a vision model with transformers' own classes, and runs one call at a time on it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from longtake.core.errors import BadReply, InputError
from longtake.core.models.local.named_vlm.limits import (
    MAX_CONTEXT_TOKENS,
    ContextExceeded,
    MemoryExhausted,
    reply_room,
)
from longtake.core.models.local.named_vlm.model import Generation
from longtake.core.models.local.named_vlm.prompting import PromptEncoder
from longtake.core.models.local.torch_runtime import (
    choose_device,
    inference,
    placed,
    quiet_transformers,
)
from longtake.core.models.protocols import ChatRequest
from longtake.core.models.scheduler import sole_use

# Only CUDA has an exception of its own for this. MPS and the processor raise a RuntimeError.
_NO_MEMORY = re.compile(r"out of memory|Invalid buffer size|can't allocate memory")
_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


class VisionNetwork:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        self._dtype = precision(self._device)
        transformers = quiet_transformers()
        try:
            processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            self._prompts = PromptEncoder(processor)
            model, report = transformers.AutoModelForImageTextToText.from_pretrained(
                folder,
                dtype=self._dtype,
                trust_remote_code=False,
                use_safetensors=True,
                output_loading_info=True,
            )
        except ImportError as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"the model in LONGTAKE_VLM_MODEL needs a package that is not installed: {cause}"
            ) from error
        if missing := report["missing_keys"]:
            # transformers fills them with random numbers.
            raise ValueError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        self._model = placed(model, self._device)
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self.context_tokens = min(positions or MAX_CONTEXT_TOKENS, MAX_CONTEXT_TOKENS)
        self.picture_tokens = self._prompts.picture_tokens

    def generate(self, request: ChatRequest, opening: str) -> Generation:
        """Write a reply that begins with `opening`."""
        with self._turn():
            output, read = self._continue(request, opening, request.max_tokens)
            written = output.sequences[0, 1 if self._model.config.is_encoder_decoder else read :]
            text = self._prompts.tokenizer.decode(written.tolist(), skip_special_tokens=True)
        return Generation(_THOUGHT.sub("", opening + text).strip(), read, len(written))

    def score_choices(
        self, request: ChatRequest, replies: Sequence[str]
    ) -> tuple[list[float], int]:
        """Return each reply's probability, judged by its first token, and the prompt's length."""
        with self._turn():
            firsts = self._first_tokens(replies)
            output, read = self._continue(request, "", 1, output_logits=True)
            logits = output.logits[0][0].float().cpu()
        chances = torch.stack([logits[tokens].logsumexp(0) for tokens in firsts]).softmax(0)
        if chances.isnan().any():
            raise BadReply(f"the vision model's numbers overflow in {self._dtype}")
        return chances.tolist(), read

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # Two calls would need twice the memory, and Qwen-VL keeps a call's positions in the model.
        with sole_use(self), inference(self._device):
            try:
                yield
            except (RuntimeError, MemoryError) as error:
                is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
                if is_typed or _NO_MEMORY.search(str(error)):
                    raise MemoryExhausted from None
                raise

    def _continue(
        self, request: ChatRequest, opening: str, max_tokens: int, **options: bool
    ) -> tuple[Any, int]:
        inputs = self._prompts.encode(request, opening)
        read = len(inputs["input_ids"][0])
        if read > (allowed := self.context_tokens - reply_room(self.context_tokens, max_tokens)):
            raise ContextExceeded(read, allowed)
        output = self._model.generate(
            **inputs.to(device=self._device, dtype=self._dtype),
            max_new_tokens=min(max_tokens, self.context_tokens - read),
            do_sample=False,
            num_beams=1,
            use_cache=True,
            # A model's own choice may be a static cache, which is compiled for each new length.
            cache_implementation="dynamic",
            return_dict_in_generate=True,
            **options,
        )
        return output, read

    def _first_tokens(self, replies: Sequence[str]) -> list[list[int]]:
        """Return the tokens that may begin each reply, with or without a space before it."""
        encode = self._prompts.tokenizer.encode
        firsts = [
            {encode(spelt, add_special_tokens=False)[0] for spelt in (reply, f" {reply}")}
            for reply in replies
        ]
        uses = Counter(token for tokens in firsts for token in tokens)
        distinct = [[token for token in tokens if uses[token] == 1] for tokens in firsts]
        if not all(distinct):
            raise ValueError("the replies to score must begin with different tokens")
        return distinct


def precision(device: torch.device) -> torch.dtype:
    """Choose 16 bits on a GPU: bfloat16 where it has that, since Gemma overflows in float16."""
    if device.type == "cpu":
        return torch.float32
    is_old = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if is_old else torch.bfloat16
