"""The state that all steps of one question share, and the way in which they call models."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from pydantic import BaseModel

from longtake.core import ranges
from longtake.core.errors import BadMedia, BadReply, LimitLearned, LongtakeError, RateLimited
from longtake.core.models.protocols import ChatModel, ChatRequest, Models, SchemaT
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.telemetry import metrics
from longtake.core.text.prompts import as_data, prompt
from longtake.query.ask.context.budget import Budget, BudgetMeter, CallCost, OverLimit
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import AskFootage
from longtake.query.ask.wording.question import Wording
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import AskProgress, Examined, Part, Step
from longtake.query.tools.scope import ToolScope

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=BaseModel)
P = ParamSpec("P")

StandIn = tuple[object, Callable[..., Any]]
"""A `Replaceable` step, and the function to run in its place."""

# These fail one call only. Any other error, such as an outage, would fail the next call too.
_ERRORS_OF_ONE_CALL = (BadReply, BadMedia, RateLimited, OverLimit)


@dataclass(frozen=True)
class EarlierAnswer:
    """A question that the present one follows up."""

    question: str
    answer: str | None
    """None if it is not kept, or may rest on footage that the present question must not see."""
    places: list[Segment]


@dataclass
class AskContext:
    """One question, with the footage, models and budget that it may use, and its trace so far."""

    footage: AskFootage
    tool_scope: ToolScope
    models: Models
    budget: Budget
    question: str
    wording: Wording
    options: dict[str, str]
    earlier: Sequence[EarlierAnswer]
    without: Collection[Part]
    use_cache: bool
    stand_ins: Mapping[object, Callable[..., Any]]
    report: Callable[[AskProgress], None]
    trace: list[Step] = field(default_factory=list)
    failures: list[LongtakeError] = field(default_factory=list)
    limited: bool = False
    uses_voices: bool = False
    """The answer rests on who is speaking, so its coverage must include voices."""
    unheard_in: Collection[str] = ()
    """The streams in which voices show that whoever is asked about does not speak."""
    _read: dict[str, list[ranges.Range]] = field(default_factory=lambda: defaultdict(list))
    _seen: dict[str, list[ranges.Range]] = field(default_factory=lambda: defaultdict(list))

    @property
    def has_looked(self) -> bool:
        return any(self._seen.values())

    @property
    def has_examined(self) -> bool:
        return self.has_looked or any(self._read.values())

    def has_read(self, window: Window) -> bool:
        """Say whether the language model was given all of a window, as captions or words."""
        return not ranges.minus(
            self.footage.recorded(window), ranges.union(self._read[window.stream.name])
        )

    def start_again(self, reason: str) -> None:
        """Forget what an attempt examined and left out, but not what it spent."""
        self.trace[:] = [Step(step="limits", detail=f"started again: {reason}")]
        self.limited = False
        for record in (self.failures, self._read, self._seen):
            record.clear()
        self.budget.restart()

    def note(self, step: str, detail: str) -> None:
        self.trace.append(Step(step=step, detail=detail))

    def note_substitute(self, step: str, detail: str) -> None:
        """Record in the trace, once, that a simpler method replaced a step."""
        if (entry := Step(step=step, detail=detail, substituted=True)) not in self.trace:
            self.trace.append(entry)

    def note_limit(self, step: str, detail: str) -> None:
        """Trace that a limit made a step skip something, and mark the answer as `limited`."""
        self.limited = True
        self.note(step, detail)

    def note_failure(self, step: str, error: LongtakeError, prefix: str = "") -> None:
        self.failures.append(error)
        self.trace.append(Step(step=step, detail=f"{prefix}{error}", failed=True))

    def mark_read(self, window: Window, start: float, end: float) -> None:
        self._read[window.stream.name].append(window.trim(start, end))

    def mark_looked_at(self, segment: Segment) -> None:
        self._seen[segment.window.stream.name].append(segment.range)

    def note_look(self, step: str, segment: Segment, detail: str) -> None:
        """Mark a segment as looked at, and record in the trace what was seen there."""
        self.mark_looked_at(segment)
        self.note(step, f"{segment}: {detail}")

    def examined(self) -> list[Examined]:
        read, seen = self._read, self._seen
        return [
            Examined(stream=name, read=ranges.union(read[name]), looked_at=ranges.union(seen[name]))
            for name in (window.stream.name for window in self.footage.windows)
        ]

    def default_source(self) -> list[Segment]:
        """Return the `sources` for a model call that is given the question but no footage."""
        window = self.footage.windows[0]
        oldest = window.progress.expired.everything.time
        return [Segment.between(window, oldest, oldest)]

    def generate(
        self,
        name: str | tuple[str, ...],
        schema: type[SchemaT],
        sources: Sequence[Segment],
        data: Mapping[str, object],
        pictures: Sequence[bytes] = (),
        *,
        labels: Sequence[str] = (),
        last: bool = False,
    ) -> SchemaT:
        """Send a prompt to the language model, or with pictures to the vision model.

        The prompt is `prompts/NAME.txt` in the folder that defines `schema`, or several joined.
        `data` goes as JSON, and the question comes after it, so that a server can cache all that
        is before. Each of the `labels` goes before its picture. `last` lets it spend the budget
        kept for the final answer.
        """
        chat = self.models.vlm if pictures else self.models.llm
        package = schema.__module__.rpartition(".")[0]
        names = [name] if isinstance(name, str) else name
        instructions = "\n".join(prompt(package, each) for each in names)
        message = as_data(**data, question=self.question, options=self.options)
        request = ChatRequest(instructions, message, pictures, labels=labels)
        return self.call(
            chat, request, sources, schema, lambda sent: chat.generate_json(sent, schema), last=last
        )

    def ask_llm(
        self,
        step: str,
        name: str,
        schema: type[SchemaT],
        sources: Sequence[Segment],
        data: Mapping[str, object],
        *,
        last: bool = False,
    ) -> SchemaT | None:
        """Call `generate` once as a traced step. If it fails, trace why and return None."""
        reply = None
        self.report_progress(step, 0, 1)
        with self.tracing_failure(step):
            reply = self.generate(name, schema, sources, data, last=last)
        self.report_progress(step, 1, 1)
        return reply

    def map(
        self, step: str, chat: ChatModel, work: Callable[[T], R], items: Sequence[T]
    ) -> list[tuple[T, R]]:
        """Run `work` on the items concurrently. An item that fails is traced and left out."""
        pool = ThreadPoolExecutor(chat.concurrency)
        try:
            futures = [pool.submit(copy_context().run, work, item) for item in items]
            self.report_progress(step, 0, len(items))
            for done, future in enumerate(as_completed(futures), 1):
                error = future.exception()
                if isinstance(error, LimitLearned) or not isinstance(error, _ERRORS_OF_ONE_CALL):
                    future.result()
                self.report_progress(step, done, len(items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        results = []
        for item, future in zip(items, futures, strict=True):
            with self.tracing_failure(step, f"{item}: "):
                results.append((item, future.result()))
        return results

    def call(
        self,
        chat: ChatModel,
        request: ChatRequest,
        sources: Sequence[Segment],
        reply_type: type[M],
        send: Callable[[ChatRequest], M],
        *key: str,
        also_sent: str = "",
        picture_size: int = 1,
        last: bool = False,
    ) -> M:
        """Charge a request to the budget, and return its cached reply or else `send` it.

        `sources` is the footage that the request describes, and the reply is cached under its
        earliest time. `key` is anything besides the request that the reply depends on, and
        `also_sent` any more text that `send` adds to it. A picture takes the tokens of
        `picture_size` frames.
        """
        interruptible_sleep(0)
        frames, characters = len(request.pictures), len(request.instructions) + len(request.data)
        characters, key = characters + len(also_sent), (*key, also_sent) if also_sent else key
        cost = CallCost.estimate(
            frames * picture_size, characters, chat.ability, request.max_tokens
        )
        cost = replace(cost, frames=frames)
        self.budget.admit(cost, last=last)
        cached = None
        # A reply about several streams is not cached, since it would outlive all but one of them.
        if self.use_cache and len({source.window.stream.id for source in sources}) == 1:
            time = min(source.start for source in sources)
            cached = ReplyCache.reply(sources[0].window, time, chat, request, *key)
        if cached and (reply := cached.read(reply_type)) is not None:
            self.budget.count_cached()
            return reply
        reply = send(replace(request, meter=BudgetMeter(self.budget, cost, last)))
        if cached:
            cached.put(reply)
        return reply

    @contextmanager
    def tracing_failure(self, step: str, prefix: str = "") -> Iterator[None]:
        """Trace an error that fails one call only, and go on."""
        try:
            yield
        except LimitLearned:
            raise  # The pipeline starts again, with calls that fit.
        except OverLimit as error:
            self.note_limit(step, f"{prefix}{error}")
        except _ERRORS_OF_ONE_CALL as error:
            metrics.question_replies.labels("failed").inc()
            self.note_failure(step, error, prefix)

    def report_progress(self, step: str, done: int, total: int) -> None:
        if total:
            self.report(AskProgress(step=step, done=done, total=total, usage=self.budget.usage()))


@dataclass(frozen=True)
class Replaceable(Generic[P, R]):
    """Decorates a step that needs an able model, so that a stand-in can run when there is none.

    The step is written and called as an ordinary function. `local/stand_ins.py` has the stand-ins.
    """

    original: Callable[Concatenate[AskContext, P], R]

    def __call__(self, context: AskContext, /, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = context.stand_ins.get(self, self.original)(context, *args, **kwargs)
        return result

    def by(self, stand_in: Callable[Concatenate[AskContext, P], R]) -> StandIn:
        """Pair this step with the function that replaces it. mypy checks the signatures."""
        return self, stand_in


def by_number(numbers: Iterable[int], items: Sequence[T]) -> list[T]:
    """Return the items at the 1-based numbers that a model gave, skipping invalid numbers."""
    return [items[n - 1] for n in dict.fromkeys(numbers) if 1 <= n <= len(items)]


def clamped(confidence: float) -> float:
    return min(1.0, max(0.0, confidence))
