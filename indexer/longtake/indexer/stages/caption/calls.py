"""Makes one job's calls to the vision model: stores each reply, and counts what they took."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from longtake.core.models.protocols import ChatModel, ChatRequest, UsageMeter
from longtake.core.schema.base import Record
from longtake.core.schema.captions import Cost
from longtake.indexer.jobs.results import ResultStore


class StoredReply(Record):
    """The base class of a reply in the archive, which a repeated job uses in place of a call."""

    cost: Cost | None = None


R = TypeVar("R", bound=StoredReply)


@dataclass
class ModelCalls:
    """A call's cost is stored with its reply, so it is counted once however often the job runs."""

    vlm: ChatModel
    results: ResultStore
    counts_cost: bool = False
    _meter: UsageMeter = field(default_factory=UsageMeter)
    _stored: dict[tuple[float, str], Cost | None] = field(default_factory=dict)

    def metered(self, request: ChatRequest) -> ChatRequest:
        return replace(request, meter=self._meter)

    def reply(self, time: float, step: str, kind: type[R], ask: Callable[[], R]) -> R:
        """Return the stored reply for this step, or else `ask` for it and store it."""

        def with_cost() -> R:
            return ask().model_copy(update={"cost": self.unstored()})

        reply = self.results.cached_reply(self.vlm, time, step, kind, with_cost)
        self._stored[time, step] = reply.cost
        self._meter.calls.clear()
        return reply

    def unstored(self) -> Cost | None:
        """Return the cost of the calls since the last stored reply, such as those that failed."""
        calls = self._meter.calls
        cost = Cost(
            calls=len(calls),
            pictures=sum(call.frames for call in calls),
            input_tokens=sum(max(0, call.input_tokens) for call in calls),
            output_tokens=sum(max(0, call.output_tokens) for call in calls),
            calls_without_tokens=sum(call.input_tokens <= 0 for call in calls),
        )
        return cost if self.counts_cost else None

    def of_replies(self) -> Cost | None:
        """Return the cost of the replies that the job used, or None if one was not counted."""
        costs = [cost for cost in self._stored.values() if cost]
        return sum(costs, Cost()) if len(costs) == len(self._stored) else None
