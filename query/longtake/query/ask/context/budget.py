"""What one question may spend, and what it has.

A reply that was kept counts against the limits as a new one does, so a question goes through the
same footage however often it is asked.
"""

import threading
from dataclasses import astuple, dataclass

from longtake.core.config.settings import Ability
from longtake.core.errors import LongtakeError
from longtake.core.models.protocols import ChatRequest, UsageMeter
from longtake.core.telemetry import metrics
from longtake.query.schemas.ask import Usage

# Tokens are known only after a call. These guesses are on the high side for English and JSON.
_CHARACTERS_PER_TOKEN = 3
_TOKENS_PER_FRAME: dict[Ability, int] = {"full": 600, "small": 70}
_REPLY_TOKENS = 300
# Of the tokens, for the call that gives the answer.
_LAST_CALL_SHARE = 0.15


class OverLimit(LongtakeError):
    """A call was not made, since the question cannot afford it."""


@dataclass(frozen=True)
class CallCost:
    calls: int = 0
    frames: int = 0
    tokens: int = 0

    @classmethod
    def of(cls, request: ChatRequest, ability: Ability) -> "CallCost":
        words = len(request.instructions) + len(request.data)
        return cls.guess(len(request.pictures), words, ability, request.max_tokens)

    @classmethod
    def guess(
        cls, frames: int, characters: int, ability: Ability, most_written: int = _REPLY_TOKENS
    ) -> "CallCost":
        read = frames * _TOKENS_PER_FRAME[ability] + characters // _CHARACTERS_PER_TOKEN
        return cls(1, frames, read + min(most_written, _REPLY_TOKENS))

    def __add__(self, other: "CallCost") -> "CallCost":
        return CallCost(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


class Budget:
    def __init__(self, limit: CallCost, *, ends_with_a_call: bool) -> None:
        self._limit = limit
        held_back = ends_with_a_call and limit.calls > 1
        self._for_last = (
            CallCost(1, 0, int(limit.tokens * _LAST_CALL_SHARE)) if held_back else CallCost()
        )
        self._promised = CallCost()
        self._usage = Usage(calls=0, frames=0, input_tokens=0, output_tokens=0)
        self._lock = threading.RLock()

    def usage(self) -> Usage:
        with self._lock:
            return self._usage.model_copy()

    def room(self, each: CallCost, share: float = 1) -> int:
        """Say how many pieces of this cost fit in a share of what is left."""
        pairs = zip(astuple(self._left(last=False)), astuple(each), strict=True)
        return max(0, min(int(left * share // cost) for left, cost in pairs if cost))

    def admit(self, cost: CallCost, *, last: bool = False) -> None:
        with self._lock:
            left = self._left(last=last)
            for name, limit in vars(self._limit).items():
                if getattr(cost, name) > max(0, getattr(left, name)):
                    metrics.question_replies.labels("limit").inc()
                    raise OverLimit(f"left out, at the limit of {limit:,} {name}")
            self._promised += cost

    def meter(self, cost: CallCost, *, last: bool = False) -> UsageMeter:
        """For a call that has been admitted. Each further attempt at it is admitted anew."""
        return _Tab(self, cost, last)

    def count_kept(self) -> None:
        metrics.question_replies.labels("cache").inc()
        with self._lock:
            self._usage.cached += 1

    def count(self, frames: int, input_tokens: int, output_tokens: int) -> None:
        metrics.question_replies.labels("model").inc()
        with self._lock:
            self._usage.calls += 1
            self._usage.frames += frames
            self._usage.input_tokens += input_tokens
            self._usage.output_tokens += output_tokens

    def _left(self, *, last: bool) -> CallCost:
        with self._lock:
            counted = self._usage.input_tokens + self._usage.output_tokens
            taken = self._promised + CallCost(tokens=max(0, counted - self._promised.tokens))
        taken += CallCost() if last else self._for_last
        return CallCost(*(a - b for a, b in zip(astuple(self._limit), astuple(taken), strict=True)))


class _Tab(UsageMeter):
    def __init__(self, budget: Budget, cost: CallCost, last: bool) -> None:
        super().__init__()
        self._budget, self._cost, self._last = budget, cost, last

    def count(self, frames: int, input_tokens: int, output_tokens: int) -> None:
        self._budget.count(frames, input_tokens, output_tokens)

    def before_retry(self) -> None:
        self._budget.admit(self._cost, last=self._last)
