"""Turns a request into a model's input tensors, by its own processor and chat template."""

from itertools import zip_longest
from math import sqrt
from typing import Any

from PIL import Image

from longtake.core.media.pictures import from_jpeg
from longtake.core.models.protocols import ChatRequest

MAX_PICTURE_TOKENS = 1024
_TRIAL_SIZES = [(width, width * 9 // 16) for width in (1280, 1024, 896, 768, 640, 512, 384)]
# By these options, processors cut a picture into tiles, each of which costs as much as the whole.
_TILING_OPTIONS = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan", "do_split_image")
_PICTURE = {"type": "image"}


class PromptEncoder:
    def __init__(self, processor: Any) -> None:
        self._processor = processor
        self.tokenizer = processor.tokenizer
        template = processor.chat_template or self.tokenizer.chat_template
        self._template: str = template["default"] if isinstance(template, dict) else template
        known = processor.image_processor.valid_kwargs.__annotations__
        self._no_tiling = {option: False for option in _TILING_OPTIONS if option in known}
        added = self.tokenizer.added_tokens_decoder.values()
        # Some vocabularies add runs of spaces, and some leave markup such as <think> unmarked.
        markup = {each.content for each in added if each.special or each.content[:1] in "<["}
        markup.update(processor.all_special_multimodal_tokens)
        self._markup = sorted(token for token in markup if len(token) > 1)
        self._has_system_role = self._shows_system_message()
        self._max_pixels, self.picture_tokens = self._picture_size()

    def encode(self, request: ChatRequest, opening: str = "") -> Any:
        """Return the model's inputs for a request, whose reply is begun with `opening`."""
        parts: list[dict[str, str]] = []
        for label, _ in zip_longest(request.labels, request.pictures):
            parts += (
                [self._text(f"\n{label}" if parts else label), _PICTURE] if label else [_PICTURE]
            )
        if request.data and self._has_system_role:
            messages = _conversation([*parts, self._text(request.data)])
            messages.insert(0, {"role": "system", "content": [self._text(request.instructions)]})
        else:
            words = f"{request.instructions}\n\n{request.data}".strip()
            messages = _conversation([*parts, self._text(words)])
        pictures = [self._shrunk(from_jpeg(jpeg)) for jpeg in request.pictures]
        return self._tensors(self._rendered(messages) + opening, pictures)

    def _text(self, words: str) -> dict[str, str]:
        """Break up any markup in a text, so that it cannot end a turn or pose as a picture."""
        present = set(words)
        for token in self._markup:
            if token[0] in present:
                words = words.replace(token, f"{token[0]} {token[1:]}")
        return {"type": "text", "text": words}

    def _rendered(self, messages: list[dict[str, Any]]) -> str:
        """Apply the chat template. A model that would think first is made to answer at once."""
        options = {"enable_thinking": False} if "enable_thinking" in self._template else {}
        prompt: str = self._processor.apply_chat_template(
            messages, chat_template=self._template, add_generation_prompt=True, **options
        )
        return f"{prompt}\n</think>\n\n" if prompt.rstrip().endswith("<think>") else prompt

    def _tensors(self, prompt: str, pictures: list[Image.Image]) -> Any:
        start = self.tokenizer.bos_token
        return self._processor(
            text=[prompt],
            images=[pictures] if pictures else None,
            add_special_tokens=not (start and prompt.startswith(start)),
            return_tensors="pt",
            **self._no_tiling,
        )

    def _shrunk(self, picture: Image.Image) -> Image.Image:
        scale = sqrt(self._max_pixels / (picture.width * picture.height))
        if scale >= 1:
            return picture
        return picture.resize((int(picture.width * scale), int(picture.height * scale)))

    def _shows_system_message(self) -> bool:
        system = {"role": "system", "content": [self._text("Be brief.")]}
        try:
            return "Be brief." in self._rendered([system, *_conversation([self._text("Hello")])])
        except Exception:  # noqa: BLE001 - A template refuses a role by raising what it likes.
            return False

    def _picture_size(self) -> tuple[int, int]:
        """Return the pixels and tokens of the largest picture within the bound, by trying some.

        If none is within it, as where all sizes cost the same, take the largest of the cheapest.
        """

        def length(pictures: list[Image.Image]) -> int:
            prompt = self._rendered(
                _conversation([*(_PICTURE for _ in pictures), self._text("Hi")])
            )
            return len(self._tensors(prompt, pictures)["input_ids"][0])

        words, costs = length([]), {}
        for width, height in _TRIAL_SIZES:
            costs[width * height] = max(1, length([Image.new("RGB", (width, height))]) - words)
            if costs[width * height] <= MAX_PICTURE_TOKENS:
                break
        return min(costs.items(), key=lambda each: each[1])


def _conversation(parts: list[dict[str, str]]) -> list[dict[str, Any]]:
    return [{"role": "user", "content": parts}]
