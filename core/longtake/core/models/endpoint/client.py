"""Calls an OpenAI-compatible endpoint, with one timeout, one layer of retries and validation."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, BadReply, LongtakeError, RateLimited, Unavailable
from longtake.core.models.endpoint import learning
from longtake.core.models.endpoint.counts import TokenCounts
from longtake.core.models.endpoint.failures import (
    CallTimedOut,
    ContextShared,
    FieldRefused,
    MalformedReply,
    NoReply,
    PromptTooLarge,
    RequestRejected,
    ServerFailed,
    TooManyPictures,
    TransientError,
    TruncatedReply,
    Unreachable,
)
from longtake.core.models.endpoint.forms import parse_choice, parse_json
from longtake.core.models.endpoint.limits import REPLY_TOKENS, EndpointLimits
from longtake.core.models.endpoint.memory import LimitMemory
from longtake.core.models.endpoint.messages import ChatPrompt, history_of
from longtake.core.models.endpoint.responses import Completion, ModelReply, read_reply
from longtake.core.models.endpoint.sender import (
    TEST_CALL_TOKENS,
    PromptSender,
    with_schema_in_words,
)
from longtake.core.models.endpoint.transport import EndpointTransport
from longtake.core.models.prompted_tools import prompted_request, read_written_calls
from longtake.core.models.protocols import ChatRequest, SchemaT, ToolRound, ToolSpec, ToolTurn
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.retry import Backoff

T = TypeVar("T")

ATTEMPTS = 3
FIRST_DELAY_SECONDS = 0.5
# A longer wait is an outage, which the caller shows to the user and waits out.
MAX_DELAY_SECONDS = 30
_TOKEN_LIMIT_GROWTH = 4
# A call with no more pictures than this did not time out because of their number.
_FEW_PICTURES = 4


class EndpointModel:
    def __init__(
        self,
        service: EndpointSettings,
        *,
        timeout: float,
        concurrency: int,
        max_pictures: int | None = None,
        memory: LimitMemory | None = None,
    ) -> None:
        self.name = service.model
        self.ability = service.ability
        self.concurrency = concurrency
        self._cap = max_pictures
        self._memory = memory or LimitMemory(service)
        self._transport = EndpointTransport(service, timeout)
        self._sender = PromptSender(self.name, self._transport, self._memory)
        self._counts = TokenCounts(service, self._transport, self._sender, self._memory)

    @property
    def max_pictures(self) -> int:
        return self.limits().max_pictures(self._cap)

    @property
    def max_characters(self) -> int | None:
        return self.limits().max_characters

    def limits(self) -> EndpointLimits:
        """Return what this library's processes have learned of the endpoint. It sends nothing."""
        return self._memory.get()

    def forget_limits(self) -> None:
        """Forget what was learned, here at once and in other processes within seconds."""
        self._counts.forget()
        self._sender.forget()
        self._memory.forget()

    def check(self) -> None:
        if not self._transport.lists_models():
            self.load()  # Anthropic's list may refuse a key that works for chat.

    def load(self) -> None:
        """Make one tiny chat call, to check the endpoint's address, key and model name."""
        prompt = ChatPrompt(ChatRequest("Reply with one word.", "Hello"))
        try:
            with suppress(TruncatedReply):  # The model spent so few tokens on thinking.
                self._counts.check(prompt, self._sender.send(prompt, TEST_CALL_TOKENS))
        except BadReply as error:
            raise Unavailable(f"{error}; it rejects even a one-word request") from None

    def generate(self, request: ChatRequest) -> str:
        return self._call(ChatPrompt(request), self._text)

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        # Few servers give probabilities, so the reply that the model writes gets all of the weight.
        return self._call(
            ChatPrompt(request), lambda reply: parse_choice(self._text(reply), replies, self.name)
        )

    def generate_json(self, request: ChatRequest, schema: type[SchemaT]) -> SchemaT:
        return self._call(
            ChatPrompt(request, schema),
            lambda reply: parse_json(self._whole(reply), schema, self.name),
        )

    def call_tools(
        self, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
    ) -> ToolTurn:
        """Use the server's tool calling, and where that fails, offer the tools in the prompt."""
        lacks_tools = False
        if self.limits().calls_tools is not False:
            try:
                if turn := self._call_tools_natively(request, tools, rounds):
                    return turn
                lacks_tools, was_counted = True, True
            except (RequestRejected, MalformedReply) as error:
                # Any other failure may be of this conversation alone, and is not remembered.
                lacks_tools = isinstance(error, FieldRefused)
                was_counted = not lacks_tools
            if was_counted and request.meter:
                request.meter.before_retry()
        prompt = ChatPrompt(prompted_request(request, tools, rounds))
        turn = self._call(prompt, lambda reply: read_written_calls(self._whole(reply), tools))
        if lacks_tools and turn.calls:
            self._memory.set(calls_tools=False)
        return turn

    def _call_tools_natively(
        self, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
    ) -> ToolTurn | None:
        """Return the model's turn, or None if the server seems not to have shown it the tools."""
        prompt = ChatPrompt(request, tools=tools, history=history_of(rounds))
        if prompt.characters > (self.max_characters or prompt.characters):
            prompt = prompt.without_thoughts()

        def parse(reply: ModelReply) -> ToolTurn | None:
            turn = reply.as_turn(len(rounds))
            is_known = turn.calls or self.limits().calls_tools
            if not (is_known or self._counts.included_tools(prompt, reply.input_tokens)):
                return None
            self._memory.set(calls_tools=True)
            if turn.calls and not reply.is_cut_off:
                return turn
            written = read_written_calls(self._whole(reply), tools)
            return written if written.calls else turn

        return self._call(prompt, parse)

    def _text(self, reply: ModelReply) -> str:
        if not reply.text:
            raise MalformedReply(f"{self.name} returned an empty reply")
        return reply.text

    def _whole(self, reply: ModelReply) -> str:
        if reply.is_cut_off:
            raise TruncatedReply(f"{self.name} was cut off at its token limit")
        return self._text(reply)

    def _call(self, prompt: ChatPrompt, parse: Callable[[ModelReply], T]) -> T:
        """Make a call. If it turns out to be too large, lower the limits."""
        before, pictures = self.limits(), prompt.pictures
        try:
            return self._retried(prompt, parse)
        except PromptTooLarge as error:
            if pictures:
                self._counts.note_pictures(prompt, error.prompt_tokens or 0)
                self._counts.measure_picture()
            overflow = error
            self._memory.update(
                lambda known: learning.after_overflow(known, before, prompt, overflow, self._cap)
            )
            raise learning.misfit(error, prompt, before, self.limits(), self._cap) from None
        except TooManyPictures as error:
            if pictures > 1:
                most = min(error.limit or pictures // 2, pictures - 1)
                self._memory.update(lambda known: learning.with_pictures(known, most))
            raise learning.misfit(error, prompt, before, self.limits(), self._cap) from None

    def _retried(self, prompt: ChatPrompt, parse: Callable[[ModelReply], T]) -> T:
        max_tokens, attempts, meter = prompt.request.max_tokens, count(), prompt.request.meter
        timeouts = 0

        def attempt() -> T:
            nonlocal max_tokens, prompt, timeouts
            if next(attempts) and meter:
                meter.before_retry()
            allowed = self.limits().thinking_tokens
            try:
                return self._attempt(prompt, max_tokens, parse)
            except TruncatedReply:
                if self.limits().thinking_tokens <= allowed:
                    max_tokens *= _TOKEN_LIMIT_GROWTH
                raise
            except MalformedReply:
                prompt = with_schema_in_words(prompt)  # The server may have ignored the schema.
                raise
            except CallTimedOut:
                timeouts += 1
                raise

        retrying = Retrying(
            retry=retry_if_exception_type((TransientError, RateLimited, MalformedReply)),
            stop=_should_give_up,
            wait=_delay,
            sleep=interruptible_sleep,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except FieldRefused:
            raise
        except RequestRejected:
            self.load()  # If any request is rejected, the fault is the account's or a setting's.
            raise
        except (TransientError, AccessDenied):
            if not self._is_up():
                raise
        # The server is up, so another failure is this request's fault. Reporting it as an outage
        # would hold up all the requests behind it.
        try:
            return attempt()
        except AccessDenied:
            raise BadReply(f"{self.name} forbids this request, though it takes the key") from None
        except TransientError as error:
            raise self._blamed(error, prompt, timeouts) from None

    def _blamed(self, error: TransientError, prompt: ChatPrompt, timeouts: int) -> LongtakeError:
        """Return the error of a call that fails while the server answers others."""
        if isinstance(error, ContextShared):
            needed = learning.likely_tokens(prompt, self.limits()) * self.concurrency
            # A call that is within its share of the context was crowded out by others.
            return error if needed <= self._counts.largest_call else PromptTooLarge(str(error))
        message = f"{self.name} answers other requests, but on this one: {error}"
        if not isinstance(error, CallTimedOut):
            return ServerFailed(message)
        if timeouts == 1:  # The server has only just come back, and may be loading its model.
            return error
        if prompt.pictures <= _FEW_PICTURES:
            return NoReply(message)
        return TooManyPictures(message, max(prompt.pictures // 2, _FEW_PICTURES))

    def _attempt(self, prompt: ChatPrompt, max_tokens: int, parse: Callable[[ModelReply], T]) -> T:
        allowed = self.limits().thinking_tokens
        limit = max_tokens + allowed
        try:
            completion = self._send(prompt, limit)
        except TruncatedReply:
            self._memory.update(lambda known: learning.with_thinking(known, 2 * limit))
            raise
        self._counts.check(prompt, completion)
        reply = read_reply(completion, self.name)
        total, is_cut_off = reply.input_tokens + reply.output_tokens, reply.is_cut_off
        stopped_early = is_cut_off and reply.output_tokens < limit
        if self._counts.is_context_full(total, is_cut_off=stopped_early):
            raise self._ran_out(reply)
        if is_cut_off and reply.was_thinking(allowed):
            self._memory.update(lambda known: learning.with_thinking(known, 2 * limit))
            raise TruncatedReply(f"{self.name} was cut off at its token limit, while thinking")
        if reply.thought_tokens:
            self._memory.update(lambda known: learning.with_thinking(known, reply.thought_tokens))
        return parse(reply)

    def _send(self, prompt: ChatPrompt, max_tokens: int) -> Completion:
        """Send a prompt, and count it even if it fails, unless it cost the server nothing."""
        try:
            return self._sender.send(prompt, max_tokens)
        except (Unreachable, FieldRefused, PromptTooLarge, TooManyPictures):
            raise
        except LongtakeError:
            if meter := prompt.request.meter:
                meter.count_failed(prompt.pictures)
            raise

    def _ran_out(self, reply: ModelReply) -> BadReply:
        """Return the error of a reply that reached the end of the context."""
        limits, total = self.limits(), reply.input_tokens + reply.output_tokens
        context = min(total, limits.context_tokens or total)
        message = f"{self.name} reached the end of its context of {context} tokens"
        had_room = reply.thought_tokens and context - reply.input_tokens >= REPLY_TOKENS
        if had_room and not limits.thinking_off:
            self._memory.set(context_tokens=context, thinking_off=True, thinking_tokens=0)
            return MalformedReply(f"{message} while thinking")
        if reply.thought_tokens:
            self._memory.update(lambda known: learning.with_thinking(known, reply.thought_tokens))
        return PromptTooLarge(message, context, reply.input_tokens)

    def _is_up(self) -> bool:
        try:
            self.load()
        except (Unavailable, AccessDenied):
            return False
        return True


def _delay(state: RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    if not isinstance(failure, Unavailable):
        return 0
    backoff = Backoff(FIRST_DELAY_SECONDS, MAX_DELAY_SECONDS)
    return failure.delay or backoff.after_attempts(state.attempt_number)


def _should_give_up(state: RetryCallState) -> bool:
    return state.attempt_number >= ATTEMPTS or _delay(state) > MAX_DELAY_SECONDS
