"""Limits the calls, frames and tokens that one question may spend.

A cached reply is charged like a new one, so a repeated question examines the same footage.
"""

import threading
from dataclasses import astuple, dataclass

from longtake.core.config.settings import Ability
from longtake.core.errors import LongtakeError
from longtake.core.models.protocols import UsageMeter
from longtake.core.telemetry import metrics
from longtake.core.text.plurals import counted
from longtake.query.schemas.ask import Usage

# Tokens are known only after a call. These estimates are on the high side for English and JSON.
_CHARACTERS_PER_TOKEN = 3
_TOKENS_PER_FRAME: dict[Ability, int] = {"full": 600, "small": 70}
_REPLY_TOKENS = 300
# The share of the tokens that is reserved for the call that gives the answer.
_LAST_CALL_SHARE = 0.15


class OverLimit(LongtakeError):
    """A call was not made, because it would exceed the question's budget."""


@dataclass(frozen=True)
class CallCost:
    calls: int = 0
    frames: int = 0
    tokens: int = 0

    @classmethod
    def estimate(
        cls, frames: int, characters: int, ability: Ability = "full", output: int = _REPLY_TOKENS
    ) -> "CallCost":
        read = frames * _TOKENS_PER_FRAME[ability] + characters // _CHARACTERS_PER_TOKEN
        return cls(1, frames, read + min(output, _REPLY_TOKENS))

    def __add__(self, other: "CallCost") -> "CallCost":
        return CallCost(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


class Budget:
    """Allows a question's model calls while they fit its limits, and adds up their usage."""

    def __init__(self, limit: CallCost, *, reserve_last_call: bool) -> None:
        self._limit = limit
        reserve = CallCost(1, 0, int(limit.tokens * _LAST_CALL_SHARE))
        self._reserve = reserve if reserve_last_call and limit.calls > 1 else CallCost()
        self._admitted = CallCost()
        self._usage = Usage(calls=0, frames=0, input_tokens=0, output_tokens=0)
        self._lock = threading.RLock()

    def usage(self) -> Usage:
        with self._lock:
            return self._usage.model_copy()

    def room(self, cost: CallCost, share: float = 1) -> int:
        """Return how many calls of this cost fit in the fraction `share` of the budget left."""
        pairs = zip(astuple(self._left(last=False)), astuple(cost), strict=True)
        return max(0, min(int(left * share // needed) for left, needed in pairs if needed))

    def is_last(self, cost: CallCost) -> bool:
        """Say whether a call of this cost would leave no room for another to give the answer."""
        return self.room(cost) < (1 if self._reserve.calls else 2)

    def last_characters(self) -> int:
        """Return how much text the call that gives the answer may send."""
        return max(0, self._left(last=True).tokens - _REPLY_TOKENS) * _CHARACTERS_PER_TOKEN

    def restart(self) -> None:
        """Take back the charges for calls that the server never served, for a second attempt."""
        with self._lock:
            used = self._usage
            self._admitted = CallCost(
                used.calls, used.frames, used.input_tokens + used.output_tokens
            )

    def admit(self, cost: CallCost, *, last: bool = False) -> None:
        """Charge a call's estimated cost, or raise `OverLimit`."""
        with self._lock:
            left = self._left(last=last)
            for name, limit in vars(self._limit).items():
                if getattr(cost, name) > max(0, getattr(left, name)):
                    metrics.question_replies.labels("limit").inc()
                    raise OverLimit(f"left out, at the limit of {counted(limit, name[:-1])}")
            self._admitted += cost

    def count_cached(self) -> None:
        metrics.question_replies.labels("cache").inc()
        with self._lock:
            self._usage.cached += 1

    def count(self, frames: int, input_tokens: int, output_tokens: int) -> None:
        with self._lock:
            self._usage.calls += 1
            self._usage.calls_without_tokens += input_tokens <= 0
            self._usage.frames += frames
            self._usage.input_tokens += input_tokens
            self._usage.output_tokens += output_tokens

    def _left(self, *, last: bool) -> CallCost:
        with self._lock:
            used = self._usage.input_tokens + self._usage.output_tokens
            taken = self._admitted + CallCost(tokens=max(0, used - self._admitted.tokens))
        taken += CallCost() if last else self._reserve
        return CallCost(*(a - b for a, b in zip(astuple(self._limit), astuple(taken), strict=True)))


class BudgetMeter(UsageMeter):
    """Reports one model call's usage to the budget, and charges the budget for each retry."""

    def __init__(self, budget: Budget, cost: CallCost, last: bool) -> None:
        super().__init__()
        self._budget, self._cost, self._last = budget, cost, last

    def count(self, frames: int, input_tokens: int, output_tokens: int) -> None:
        metrics.question_replies.labels("model").inc()
        self._budget.count(frames, input_tokens, output_tokens)

    def count_failed(self, frames: int) -> None:
        self._budget.count(frames, 0, 0)

    def before_retry(self) -> None:
        self._budget.admit(self._cost, last=self._last)
