"""Calls an OpenAI-compatible endpoint, with one timeout, one layer of retries and validation."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from itertools import count, zip_longest
from typing import Any, TypeVar

import httpx2
import openai
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, BadReply, RateLimited, Unavailable
from longtake.core.models.endpoint.limits import EndpointLimits
from longtake.core.models.endpoint.memory import LimitMemory
from longtake.core.models.endpoint.responses import (
    MalformedReply,
    RequestRejected,
    TransientError,
    TruncatedReply,
    classify,
    parse_choice,
    parse_json,
    read_reply,
    strict_schema,
)
from longtake.core.models.prompted_tools import call_tools_by_prompt
from longtake.core.models.protocols import (
    ChatRequest,
    ResponseSchema,
    SchemaT,
    ToolRound,
    ToolSpec,
    ToolTurn,
)
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.network import proxy_for
from longtake.core.retry import Backoff
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.metrics import model_seconds

T = TypeVar("T")

ATTEMPTS = 3
DEFAULT_PICTURES = 16
FIRST_DELAY_SECONDS = 0.5
# A longer wait is an outage, which the caller shows to the user and waits out.
MAX_DELAY_SECONDS = 30
_CONNECT_SECONDS = 5
# The lowest token limit that every server accepts.
_TEST_CALL_TOKENS = 16
# Reasoning models spend the token limit on thought before they write a word.
_TOKEN_LIMIT_GROWTH = 4
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100)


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
        self.max_pictures = max_pictures or DEFAULT_PICTURES
        self._memory = memory or LimitMemory(service)
        self.max_characters: int | None = None
        self._settings = service
        self._refused: set[str] = set()
        self._client = openai.OpenAI(
            base_url=service.url,
            api_key="none",  # `_set_headers` gives the key.
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=0,
            http_client=httpx2.Client(
                # With a transport of its own, the client takes no proxy from the environment.
                transport=httpx2.HTTPTransport(proxy=proxy_for(service.url), limits=_LIMITS),
                follow_redirects=True,
                event_hooks={"request": [self._set_headers], "response": [self._check_redirect]},
            ),
        )

    def limits(self) -> EndpointLimits:
        """Return what this library's processes have learned of the endpoint. It sends nothing."""
        return self._memory.get()

    def forget_limits(self) -> None:
        """Forget what was learned, here at once and in other processes within seconds."""
        self._memory.forget()

    def _set_headers(self, request: httpx2.Request) -> None:
        """Replace the SDK's headers, which include whatever the `OPENAI_*` variables hold."""
        key = self._settings.key
        request.headers = httpx2.Headers(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": self._client.user_agent,
                "Accept": "application/json",
                "X-Stainless-Raw-Response": "true",  # The SDK reads this back.
                "Authorization": f"Bearer {key.get_secret_value() if key else 'none'}",
            }
        )
        for name, value in self._settings.headers.items():
            request.headers[name] = value.get_secret_value()
        if body := request.read():
            request.headers["Content-Type"] = "application/json"
            request.headers["Content-Length"] = str(len(body))

    def _check_redirect(self, response: httpx2.Response) -> None:
        """Cancel a redirect to another server, so that frames and the key are never sent there."""
        if response.has_redirect_location:
            here = response.request.url
            there = here.join(response.headers["Location"])
            is_upgrade = there.scheme == "https" and there.netloc == here.netloc
            if not (is_upgrade or (there.scheme, there.netloc) == (here.scheme, here.netloc)):
                del response.headers["Location"]

    def check(self) -> None:
        try:
            self._client.with_options(timeout=_CONNECT_SECONDS).models.with_raw_response.list()
        except openai.APIError as error:
            failure = classify(error, self._settings)
            # Any other status says nothing: many servers, and restricted keys, cannot list models.
            if isinstance(error, openai.APIConnectionError | openai.AuthenticationError):
                raise failure from None

    def load(self) -> None:
        """Make one tiny chat call, to check the endpoint's address, key and model name."""
        self._post(ChatRequest("Reply with one word.", "Hello"), None, _TEST_CALL_TOKENS)

    def generate(self, request: ChatRequest) -> str:
        return self._call(request, None, str)

    def score_choices(self, request: ChatRequest, replies: Sequence[str]) -> list[float]:
        # Few servers give probabilities, so the reply that the model writes gets all of the weight.
        return self._call(request, None, lambda text: parse_choice(text, replies, self.name))

    def generate_json(self, request: ChatRequest, schema: type[SchemaT]) -> SchemaT:
        return self._call(request, schema, lambda text: parse_json(text, schema, self.name))

    def call_tools(
        self, request: ChatRequest, tools: Sequence[ToolSpec], rounds: Sequence[ToolRound]
    ) -> ToolTurn:
        return call_tools_by_prompt(self, request, tools, rounds)

    def _call(
        self, request: ChatRequest, schema: type[ResponseSchema] | None, parse: Callable[[str], T]
    ) -> T:
        max_tokens, attempts = request.max_tokens, count()

        def attempt() -> T:
            nonlocal max_tokens
            if next(attempts) and request.meter:
                request.meter.before_retry()
            body = self._post(request, schema, max_tokens)
            try:
                return parse(read_reply(body, request, self.name, allow_truncated=schema is None))
            except TruncatedReply:
                max_tokens *= _TOKEN_LIMIT_GROWTH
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
            raise BadReply(
                f"{self.name} answers other requests, but on this one: {error}"
            ) from None

    def _is_up(self) -> bool:
        try:
            self.load()
        except (Unavailable, AccessDenied, BadReply):
            return False
        return True

    def _post(
        self, request: ChatRequest, schema: type[ResponseSchema] | None, max_tokens: int
    ) -> bytes:
        """Send one chat request. If the server rejects a parameter by name, drop it and resend."""
        while True:
            beat()
            options = self._options(schema, max_tokens)
            try:
                with model_seconds.labels(self.name).time():
                    return self._client.chat.completions.with_raw_response.create(
                        model=self.name, messages=_messages(request), **options
                    ).content
            except openai.APIError as error:
                failure = classify(error, self._settings)
                blamed = isinstance(failure, RequestRejected) and failure.blamed_parameter(options)
                if not blamed:
                    raise failure from None
                self._refused.add(blamed)

    def _options(self, schema: type[ResponseSchema] | None, max_tokens: int) -> dict[str, Any]:
        # Ollama reads only max_tokens, and GPT-5 refuses it.
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        options: dict[str, Any] = {limit: max_tokens, "temperature": 0}
        if schema:
            title = schema.model_config.get("title") or schema.__name__
            json_schema = {"name": title, "strict": True, "schema": strict_schema(schema)}
            options["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        return {name: value for name, value in options.items() if name not in self._refused}


def _messages(request: ChatRequest) -> list[Any]:
    # Ollama drops the oldest parts past its context, but never the system message.
    urls = (f"data:image/jpeg;base64,{b64encode(jpeg).decode()}" for jpeg in request.pictures)
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    parts: list[Any] = []
    for label, picture in zip_longest(request.labels, pictures):
        parts += [{"type": "text", "text": label}, picture] if label else [picture]
    parts.append({"type": "text", "text": request.data or request.instructions})
    if not request.data:
        return [{"role": "user", "content": parts}]
    return [
        {"role": "system", "content": request.instructions},
        {"role": "user", "content": parts if pictures else request.data},
    ]


def _delay(state: RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    if not isinstance(failure, Unavailable):
        return 0
    backoff = Backoff(FIRST_DELAY_SECONDS, MAX_DELAY_SECONDS)
    return failure.delay or backoff.after_attempts(state.attempt_number)


def _should_give_up(state: RetryCallState) -> bool:
    return state.attempt_number >= ATTEMPTS or _delay(state) > MAX_DELAY_SECONDS
