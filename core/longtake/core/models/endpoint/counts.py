"""Reads a server's token counts, to learn its limits and to find a prompt that it cut short."""

import io
import threading
import time
from contextlib import suppress
from dataclasses import replace

from PIL import Image

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import Unavailable
from longtake.core.media.pictures import to_jpeg
from longtake.core.models.endpoint.failures import PromptTooLarge, TruncatedReply, no_vision
from longtake.core.models.endpoint.learning import likely_tokens, text_tokens
from longtake.core.models.endpoint.limits import OLLAMA_PICTURE_TOKENS
from longtake.core.models.endpoint.memory import LimitMemory
from longtake.core.models.endpoint.messages import ChatPrompt
from longtake.core.models.endpoint.responses import Completion
from longtake.core.models.endpoint.sender import TEST_CALL_TOKENS, PromptSender
from longtake.core.models.endpoint.transport import EndpointTransport
from longtake.core.models.protocols import ChatRequest

OLLAMA_REFRESH_SECONDS = 60
_OLLAMA_DEFAULT_CONTEXT = 4096
# No context is this small, so a lower count is of uncached tokens, or is a placeholder.
_LEAST_COUNT = 128
_LEAST_PICTURE_TOKENS = 32
_FRAME_SIZE = (768, 432)
_MEASURING_TEXT_TOKENS = 16
_PADDING, _PADDING_TOKENS = "(blank) " * 20, 20
# A picture's count is an estimate, so it replaces the known one only when it is clearly higher.
_CLEARLY_MORE = 1.25
# How far a text in an unusual language may exceed `ChatPrompt.most_tokens`.
_MARGIN = 1.25


class TokenCounts:
    def __init__(
        self,
        service: EndpointSettings,
        transport: EndpointTransport,
        sender: PromptSender,
        memory: LimitMemory,
    ) -> None:
        self._service = service
        self._transport = transport
        self._sender = sender
        self._memory = memory
        self._lock = threading.RLock()
        self._ollama_context: int | None = None
        self._refresh_at = 0.0
        self._largest_read_whole = 0
        self._counts_pictures = True
        self.largest_call = 0
        """The most tokens that a prompt and its reply have taken. The context is no smaller."""

    def forget(self) -> None:
        self.largest_call = 0
        self._refresh_at, self._largest_read_whole, self._counts_pictures = 0, 0, True

    def check(self, prompt: ChatPrompt, completion: Completion) -> None:
        """Learn from a reply's counts. Raise `PromptTooLarge` if its prompt was cut short."""
        read = completion.input_tokens
        total = read + completion.output_tokens
        self._study_ollama(completion)
        if prompt.pictures and self._memory.get().is_ollama:
            self.measure_picture()
        if self._was_cut(prompt, read):
            message = f"{self._service.model} read only {read} tokens of a longer request"
            raise PromptTooLarge(message, self._ollama_context or self._guess(prompt, read))
        self.largest_call = max(self.largest_call, total)
        if not self._ollama_context and total > (self._memory.get().context_tokens or total):
            self._memory.set(context_tokens=total)
        self.note_pictures(prompt, read)
        if prompt.pictures and self._memory.get().context_tokens:
            self.measure_picture()  # Or a guess at a frame's size would go on limiting calls.

    def is_context_full(self, total: int, *, is_cut_off: bool) -> bool:
        """Say whether a prompt and its reply, of `total` tokens, ran into the context's end."""
        if self._ollama_context:  # It drops half of the prompt, and goes on writing.
            return total > self._ollama_context - is_cut_off
        is_round = (total % 256 == 0 or total % 1000 == 0) and total >= self.largest_call
        is_a_context = is_round or total == self._memory.get().context_tokens
        return is_cut_off and is_a_context and total > _LEAST_COUNT

    def included_tools(self, prompt: ChatPrompt, read: int) -> bool:
        """Say whether a count of `read` tokens included the tools, by a count without them."""
        if read < max(_LEAST_COUNT, prompt.least_tokens(with_tools=True)):
            return False
        return read - self._count(replace(prompt, tools=())) >= _PADDING_TOKENS

    def note_pictures(self, prompt: ChatPrompt, read: int) -> None:
        """Learn what a frame takes from a prompt of `read` tokens, if it is mostly frames."""
        text = text_tokens(prompt)
        if not prompt.pictures or read < max(2 * text, _LEAST_COUNT):
            return
        each, known = (read - text) // prompt.pictures, self._memory.get().picture_tokens or 0
        if each > known * _CLEARLY_MORE and all(map(_is_frame_sized, prompt.request.pictures)):
            self._memory.set(picture_tokens=each)

    def measure_picture(self) -> None:
        """Send one blank frame to learn what a frame takes, unless that is known."""
        with self._lock:
            if self._memory.get().picture_tokens or not self._counts_pictures:
                return
            frame = to_jpeg(Image.new("RGB", _FRAME_SIZE, "grey"))
            prompt = ChatPrompt(ChatRequest("Reply with one word.", pictures=[frame]))
            try:
                completion = self._sender.send(prompt, TEST_CALL_TOKENS)
            except TruncatedReply:
                self._counts_pictures = False
                return
            except PromptTooLarge as error:
                raise Unavailable(f"{error}; raise its context, which holds no frame") from None
            self._study_ollama(completion)
            if (tokens := completion.input_tokens - _MEASURING_TEXT_TOKENS) > _LEAST_PICTURE_TOKENS:
                self._memory.set(picture_tokens=tokens)
            elif completion.input_tokens and self._memory.get().is_ollama:
                raise no_vision(self._service)  # Some versions leave the pictures out, and reply.
            else:
                self._counts_pictures = False

    def _study_ollama(self, completion: Completion) -> None:
        if completion.system_fingerprint != "fp_ollama":
            return
        with self._lock:
            limits, total = self._memory.get(), completion.input_tokens + completion.output_tokens
            seems_raised = total > (self._ollama_context or total)
            if seems_raised or not limits.is_ollama or time.monotonic() >= self._refresh_at:
                self._refresh_at = time.monotonic() + OLLAMA_REFRESH_SECONDS
                self._ollama_context = self._transport.ollama_context()
                context = self._ollama_context or limits.context_tokens
                if (context or 0) > (limits.context_tokens or context or 0):
                    self._memory.set(pictures_per_call=None, thinking_off=False)
                self._memory.set(is_ollama=True, context_tokens=context)

    def _was_cut(self, prompt: ChatPrompt, read: int) -> bool:
        """Say whether the server left out a part of a prompt, of which it counted `read` tokens.

        An estimate cannot tell a lost message or picture from a good tokeniser, or from a cache.
        So a doubtful prompt is sent again with filler at its start: a whole one then counts more,
        and counts all that follows the filler, which no cache holds.
        """
        limits = self._memory.get()
        least = prompt.least_tokens(with_tools=bool(limits.calls_tools))
        is_low = _LEAST_COUNT <= read < least + prompt.pictures * _LEAST_PICTURE_TOKENS
        most = round(prompt.most_tokens * _MARGIN) + prompt.pictures * OLLAMA_PICTURE_TOKENS
        context = self._ollama_context or _OLLAMA_DEFAULT_CONTEXT
        if not (is_low or (limits.is_ollama and read and most > context)):
            return False
        if not self._ollama_context and most <= self._largest_read_whole:
            return False
        with suppress(PromptTooLarge, TruncatedReply):  # A server that says so cuts nothing.
            growth = self._count(replace(prompt, padding=_PADDING)) - read
            after = replace(prompt, request=replace(prompt.request, instructions=""))
            if read + growth < after.least_tokens(with_tools=False):
                return True  # The server kept the start, and dropped something later.
            # If the count fell and was not low, it is the filler that did not fit.
            if growth < _PADDING_TOKENS and (is_low or growth > -_PADDING_TOKENS):
                return True
        self._largest_read_whole = max(self._largest_read_whole, most)
        return False

    def _count(self, prompt: ChatPrompt) -> int:
        if prompt.request.meter:
            prompt.request.meter.before_retry()
        return self._sender.send(prompt, TEST_CALL_TOKENS).input_tokens

    def _guess(self, prompt: ChatPrompt, read: int) -> int:
        """Guess the context of a server that cut a prompt, perhaps by dropping whole parts."""
        limits = self._memory.get()
        half = likely_tokens(prompt, limits) // 2 if prompt.pictures or prompt.history else 0
        return max(read, min(half, limits.context_tokens or half))


def _is_frame_sized(jpeg: bytes) -> bool:
    """Tell a frame or a crop from a contact sheet, which is larger."""
    return max(Image.open(io.BytesIO(jpeg)).size) <= _FRAME_SIZE[0]
