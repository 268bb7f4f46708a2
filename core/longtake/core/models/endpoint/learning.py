"""Lowers an endpoint's limits when a call did not fit, and says whether to plan it again."""

import math

from longtake.core.errors import BadReply, LimitLearned
from longtake.core.models.endpoint.failures import PromptTooLarge
from longtake.core.models.endpoint.limits import EndpointLimits
from longtake.core.models.endpoint.messages import ChatPrompt

# The likely share of `ChatPrompt.most_tokens` that a text takes.
_LIKELY_SHARE = 0.85
# With no count from the server, a prompt is taken to have overrun the context by this much.
_OVERRUN = 1.2
# No tokeniser makes a prompt this many times its likely size.
_MOST_UNDERESTIMATE = 4
_SMALLEST_GUESS = 1024
_THINKING_TOKENS = (2048, 16384)


def text_tokens(prompt: ChatPrompt) -> int:
    return round(prompt.most_tokens * _LIKELY_SHARE)


def likely_tokens(prompt: ChatPrompt, limits: EndpointLimits) -> int:
    return text_tokens(prompt) + prompt.pictures * limits.picture_room


def after_overflow(
    limits: EndpointLimits,
    before: EndpointLimits,
    prompt: ChatPrompt,
    error: PromptTooLarge,
    cap: int | None,
) -> EndpointLimits:
    """Return limits that this prompt exceeds, unless it was its reply that was too long.

    `before` has the limits as they were when it was sent.
    """
    size = likely_tokens(prompt, limits)
    guess = max(_SMALLEST_GUESS, round(size / _OVERRUN))
    context = error.context_tokens or limits.context_tokens or guess
    limits = limits.model_copy(update={"context_tokens": context})
    tokens = error.prompt_tokens or max(size, round(context * _OVERRUN))
    room = limits.prompt_room or context
    if tokens <= room or (tokens > size * _MOST_UNDERESTIMATE and not error.prompt_tokens):
        return limits
    if not prompt.pictures:
        density = min(limits.characters_per_token, prompt.characters / tokens)
        return limits.model_copy(update={"characters_per_token": density})
    most = limits.max_characters or 0
    if most < (before.max_characters or math.inf) and prompt.characters > most // 3:
        return limits  # Its text was not fitted to this context, so its pictures are not to blame.
    if 1 < prompt.pictures <= limits.max_pictures(cap) and text_tokens(prompt) < room:
        fitting = (room - text_tokens(prompt)) // limits.picture_room
        return with_pictures(limits, min(fitting, prompt.pictures - 1))
    return limits


def with_pictures(limits: EndpointLimits, most: int) -> EndpointLimits:
    most = max(1, min(most, limits.pictures_per_call or most))
    return limits.model_copy(update={"pictures_per_call": most})


def with_thinking(limits: EndpointLimits, tokens: int) -> EndpointLimits:
    """Allow for twice this much thinking. Rounding up keeps the limits from changing often."""
    least, most = _THINKING_TOKENS
    allowed = min(max(least, 1 << (2 * tokens - 1).bit_length()), most)
    return limits.model_copy(update={"thinking_tokens": max(limits.thinking_tokens, allowed)})


def misfit(
    cause: Exception,
    prompt: ChatPrompt,
    before: EndpointLimits,
    now: EndpointLimits,
    cap: int | None,
) -> BadReply:
    """Return the error of a call that was too large: `LimitLearned` if a new plan would differ."""
    has_fallen = now.max_pictures(cap) < before.max_pictures(cap) or (
        (now.max_characters or math.inf) < (before.max_characters or math.inf)
    )
    is_over = prompt.pictures > now.max_pictures(cap) or (
        prompt.characters > (now.max_characters or math.inf)
    )
    remedy = "raise OLLAMA_CONTEXT_LENGTH" if now.is_ollama else "raise the server's context"
    message = f"{cause}; {remedy}" if isinstance(cause, PromptTooLarge) else str(cause)
    return LimitLearned(message) if has_fallen or is_over else BadReply(message)
