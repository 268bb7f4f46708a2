"""What the steps of one question share: its footage, its models, its trace and its budget."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pydantic import BaseModel

from longtake.core import ranges
from longtake.core.errors import BadMedia, BadReply, LongtakeError, RateLimited
from longtake.core.models.protocols import ChatModel, ChatRequest, Models, SchemaT
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.telemetry import metrics
from longtake.core.text.prompts import as_data, prompt
from longtake.query.ask.context.budget import Budget, CallCost, OverLimit
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import AskFootage
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import AskProgress, Examined, Part, Step

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=BaseModel)

Place = tuple[Window, float]
"""A stream, and the earliest of its footage that a request tells of."""

# Any other error, such as an outage, would only come again with the next piece.
_OF_ONE_PIECE = (BadReply, BadMedia, RateLimited, OverLimit)
_WEIGHED_TOKENS = 16


class _ShortReply(BaseModel):
    text: str


class _Weighed(BaseModel):
    chances: list[float]


@dataclass
class AskContext:
    footage: AskFootage
    models: Models
    budget: Budget
    question: str
    options: dict[str, str]
    without: Collection[Part]
    reuses: bool
    report: Callable[[AskProgress], None]
    trace: list[Step] = field(default_factory=list)
    failures: list[LongtakeError] = field(default_factory=list)
    limited: bool = False
    _read: dict[str, list[ranges.Range]] = field(default_factory=lambda: defaultdict(list))
    _seen: dict[str, list[ranges.Range]] = field(default_factory=lambda: defaultdict(list))

    @property
    def can_reason(self) -> bool:
        return self.models.llm.ability == "full"

    @property
    def can_compare(self) -> bool:
        """The vision model takes several frames, and follows a prompt."""
        return self.models.vlm.ability == "full"

    @property
    def has_looked(self) -> bool:
        return any(self._seen.values())

    @property
    def has_examined(self) -> bool:
        return self.has_looked or any(self._read.values())

    def note(self, step: str, detail: str) -> None:
        self.trace.append(Step(step=step, detail=detail))

    def substitute(self, step: str, detail: str) -> None:
        """Say that a step of a method was replaced by what the models at hand can do."""
        if (done := Step(step=step, detail=detail, substituted=True)) not in self.trace:
            self.trace.append(done)

    def cut_short(self, step: str, detail: str) -> None:
        self.limited = True
        self.note(step, detail)

    def has_read(self, window: Window, start: float, end: float) -> None:
        self._read[window.stream.name].append(window.trim(start, end))

    def has_looked_at(self, segment: Segment) -> None:
        self._seen[segment.window.stream.name].append((segment.start, segment.end))

    def examined(self) -> list[Examined]:
        return [
            Examined(
                stream=name,
                read=ranges.union(self._read[name]),
                looked_at=ranges.union(self._seen[name]),
            )
            for name in (window.stream.name for window in self.footage.windows)
        ]

    def anywhere(self) -> list[Place]:
        """Where to keep a reply that tells of the question alone."""
        windows = self.footage.windows[:1]
        return [(window, window.progress.expired.everything.time) for window in windows]

    def fill(
        self,
        instructions: str,
        form: type[SchemaT],
        about: Iterable[Place],
        pictures: Sequence[bytes] = (),
        *,
        last: bool = False,
        **data: object,
    ) -> SchemaT:
        """Send a prompt to an able model, with the question and all else as data."""
        chat = self.models.vlm if pictures else self.models.llm
        asked = as_data(question=self.question, options=self.options, **data)
        request = ChatRequest(instructions, asked, pictures)
        return self._call(
            chat, request, about, form, lambda each: chat.generate_json(each, form), last=last
        )

    def say(self, name: str, segment: Segment, words: str, max_tokens: int) -> str:
        """Ask a small model about a segment's frame."""
        vlm, request = self.models.vlm, self._glance(name, segment, words, max_tokens)
        about = [(segment.window, segment.time)]
        return self._call(
            vlm, request, about, _ShortReply, lambda e: _ShortReply(text=vlm.generate(e))
        ).text

    def weigh(self, name: str, segment: Segment, words: str, replies: list[str]) -> list[float]:
        """Find how likely a small model is to give each reply about a segment's frame."""
        vlm, request = self.models.vlm, self._glance(name, segment, words, _WEIGHED_TOKENS)
        return self._call(
            vlm,
            request,
            [(segment.window, segment.time)],
            _Weighed,
            lambda each: _Weighed(chances=vlm.score_choices(each, replies)),
            *replies,
        ).chances

    def map(
        self, step: str, chat: ChatModel, work: Callable[[T], R], pieces: Sequence[T]
    ) -> list[tuple[T, R]]:
        """Work on each piece. One that fails costs only itself, and shows in the trace."""
        pool = ThreadPoolExecutor(chat.concurrency)
        try:
            futures = [pool.submit(copy_context().run, work, piece) for piece in pieces]
            self._progress(step, 0, len(pieces))
            for done, future in enumerate(as_completed(futures), 1):
                if not isinstance(future.exception(), _OF_ONE_PIECE):
                    future.result()
                self._progress(step, done, len(pieces))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        results = []
        for piece, future in zip(pieces, futures, strict=True):
            with self._sparing(step, f"{piece}: "):
                results.append((piece, future.result()))
        return results

    def one(self, step: str, work: Callable[[], R]) -> R | None:
        """Do a step that is one call, and return None if it fails."""
        result = None
        self._progress(step, 0, 1)
        with self._sparing(step):
            result = work()
        self._progress(step, 1, 1)
        return result

    @contextmanager
    def _sparing(self, step: str, piece: str = "") -> Iterator[None]:
        try:
            yield
        except OverLimit as error:
            self.cut_short(step, f"{piece}{error}")
        except _OF_ONE_PIECE as error:
            metrics.question_replies.labels("failed").inc()
            self.failures.append(error)
            self.trace.append(Step(step=step, detail=f"{piece}{error}", failed=True))

    def _progress(self, step: str, done: int, total: int) -> None:
        if total:
            self.report(AskProgress(step=step, done=done, total=total, usage=self.budget.usage()))

    def _glance(self, name: str, segment: Segment, words: str, max_tokens: int) -> ChatRequest:
        window, vlm = segment.window, self.models.vlm
        (picture,) = self.footage.pictures(window, [segment.time])
        shelf = ReplyCache.at(
            self.footage.archive, window.stream.id, segment.time, vlm.name, picture
        )
        instructions = prompt("longtake.query.ask.local", name)
        features = shelf if self.reuses else None
        return ChatRequest(instructions, words, [picture], max_tokens, features=features)

    def _call(
        self,
        chat: ChatModel,
        request: ChatRequest,
        about: Iterable[Place],
        kind: type[M],
        send: Callable[[ChatRequest], M],
        *more: str,
        last: bool = False,
    ) -> M:
        interruptible_sleep(0)
        cost = CallCost.of(request, chat.ability)
        self.budget.admit(cost, last=last)
        kept = self._place_for(chat, request, about, more)
        if kept and (reply := kept.read(kind)) is not None:
            self.budget.count_kept()
            return reply
        reply = send(replace(request, meter=self.budget.meter(cost, last=last)))
        if kept:
            kept.put(reply)
        return reply

    def _place_for(
        self, chat: ChatModel, request: ChatRequest, about: Iterable[Place], more: Sequence[str]
    ) -> ReplyCache | None:
        """A reply about several streams is not kept, since it would outlive all but one."""
        places = [(window.stream.id, time) for window, time in about]
        if not self.reuses or len({stream for stream, _ in places}) != 1:
            return None
        return ReplyCache.reply(self.footage.archive, *min(places), chat, request, *more)


def places_of(segments: Iterable[Segment]) -> list[Place]:
    return [(each.window, each.start) for each in segments]


T = TypeVar("T")


def numbered(numbers: Iterable[int], things: Sequence[T]) -> list[T]:
    """Return the things that these numbers, counted from 1, stand for."""
    return [things[n - 1] for n in dict.fromkeys(numbers) if 1 <= n <= len(things)]


def chance(confidence: float) -> float:
    return min(1.0, max(0.0, confidence))
