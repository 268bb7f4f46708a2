"""Keeps the size of a local model's calls within its context and its device's memory."""

from dataclasses import dataclass

from longtake.core.errors import BadReply, LimitLearned, LongtakeError, Unavailable
from longtake.core.models.protocols import ChatRequest

DEFAULT_PICTURES = 8
# A model may allow far more, but only CUDA says reliably when memory has run out.
MAX_CONTEXT_TOKENS = 32_768
_CHARACTERS_PER_TOKEN = 3
_REPLY_TOKENS = 1024
# A device that cannot hold a call of this much text, with one picture, cannot do the work.
_MIN_CHARACTERS = 4000


@dataclass
class ContextExceeded(Exception):
    """A prompt leaves too little of the context for its reply."""

    prompt_tokens: int
    allowed_tokens: int


class MemoryExhausted(Exception):
    """The device ran out of memory during a call."""


class LocalLimits:
    """The most pictures and text for one call. They only fall, and last as long as the process."""

    def __init__(self, name: str, pictures: int | None) -> None:
        self._name = name
        self._picture_tokens = 1
        self.pictures = pictures or DEFAULT_PICTURES
        self.characters = _characters_in(MAX_CONTEXT_TOKENS)

    def fit(self, context_tokens: int, picture_tokens: int) -> None:
        """Take account of a loaded model's sizes. Pictures may fill half of its context."""
        self._picture_tokens = picture_tokens
        self.pictures = min(self.pictures, max(1, context_tokens // 2 // picture_tokens))
        self.characters = min(self.characters, _characters_in(context_tokens))

    def after_overflow(self, request: ChatRequest, overflow: ContextExceeded) -> LongtakeError:
        """Lower a limit so that a call like this one fits, and return the error to raise."""
        found, allowed = overflow.prompt_tokens, overflow.allowed_tokens
        cause = f"{self._name} has room for a prompt of {allowed:,} tokens, and got {found:,}"
        if not request.pictures:
            return self._lower_characters(int(0.9 * _length(request) * allowed / found), cause)
        fitting = len(request.pictures) + (allowed - found) // self._picture_tokens
        return self._lower_pictures(fitting, cause) if fitting > 0 else BadReply(cause)

    def after_exhaustion(self, request: ChatRequest) -> LongtakeError:
        """Halve the limit that would have spared this call, and return the error to raise."""
        cause = f"{self._name} ran out of memory"
        if len(request.pictures) > 1:
            return self._lower_pictures(len(request.pictures) // 2, cause)
        if _length(request) < 2 * _MIN_CHARACTERS:
            return Unavailable(f"{cause} on a small call; free some, or choose a smaller model")
        if request.pictures:
            return BadReply(f"{cause} on one picture with {_length(request):,} characters")
        return self._lower_characters(_length(request) // 2, cause)

    def _lower_pictures(self, most: int, cause: str) -> LimitLearned:
        self.pictures = min(self.pictures, most)
        return LimitLearned(f"{cause}; its limit of pictures in a call is now {self.pictures}")

    def _lower_characters(self, most: int, cause: str) -> LimitLearned:
        self.characters = min(self.characters, most)
        return LimitLearned(f"{cause}; its limit of characters is now {self.characters:,}")


def reply_room(context_tokens: int, wanted: int = _REPLY_TOKENS) -> int:
    """Return how many tokens of the context a prompt must leave for its reply."""
    return min(wanted, _REPLY_TOKENS, context_tokens // 4)


def _characters_in(context_tokens: int) -> int:
    return (context_tokens - reply_room(context_tokens)) * _CHARACTERS_PER_TOKEN


def _length(request: ChatRequest) -> int:
    return len(request.instructions) + len(request.data)
