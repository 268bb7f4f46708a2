"""The one place that divides the processor among local models.

The two most urgent calls compute, each on half of the cores, which gets more done than one after
the other on all of them. A call gives way between its layers, so a search or a scan never waits
for a whole caption. What a person waits for has the cores to itself, and so do live scans.
"""

import threading
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count

from longtake.core.errors import Stopped
from longtake.core.priority import Priority
from longtake.core.telemetry.heartbeat import beat

CONCURRENT_CALLS = 2
_STOP_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _CallContext:
    urgency: Priority = Priority.SEARCH
    arrival: int = 0
    stop: threading.Event = field(default_factory=threading.Event)


_work: ContextVar[_CallContext | None] = ContextVar("work", default=None)
_Claim = tuple[Priority, int, int]
_arrivals = count(1)
_changed = threading.Condition()
_claims: list[_Claim] = []
_computing: set[_Claim] = set()
_claim: ContextVar[_Claim | None] = ContextVar("claim", default=None)


@contextmanager
def model_priority(urgency: Priority, stop: threading.Event) -> Iterator[None]:
    """Give this thread's model calls an urgency, and end them with `Stopped` once `stop` is set."""
    token = _work.set(_CallContext(urgency, next(_arrivals), stop))
    try:
        yield
    finally:
        _work.reset(token)


def interruptible_sleep(seconds: float) -> None:
    """Sleep, unless this thread's work is stopped."""
    if (_work.get() or _CallContext()).stop.wait(seconds):
        raise Stopped("the work was stopped")


@contextmanager
def compute_slot() -> Iterator[None]:
    if _claim.get():
        preemption_point()
        yield
        return
    work = _work.get() or _CallContext(arrival=next(_arrivals))
    claim = (work.urgency, work.arrival, threading.get_ident())
    token = _claim.set(claim)
    with _changed:
        insort(_claims, claim)
    try:
        preemption_point()
        yield
    finally:
        _claim.reset(token)
        with _changed:
            _claims.remove(claim)
            _computing.discard(claim)
            _changed.notify_all()


def preemption_point() -> None:
    """Called by a model between its layers."""
    beat()
    if not (claim := _claim.get()):
        return
    work = _work.get()
    with _changed:
        while not (work and work.stop.is_set()):
            if _is_due(claim):
                _computing.add(claim)
                return
            _computing.discard(claim)
            _changed.wait(_STOP_POLL_SECONDS)
            beat()
    raise Stopped("the work was stopped")


def has_all_cores() -> bool:
    """Say whether this thread's call is awaited, and no other is computing."""
    claim = _claim.get()
    return claim is not None and claim[0] <= Priority.LIVE_SCAN and len(_computing) == 1


def _is_due(claim: _Claim) -> bool:
    first = _claims[0]
    if claim == first:
        return True
    # A question takes many seconds, and a live stream cannot wait for them.
    joins_in = claim[0] == Priority.LIVE_SCAN and first[0] > Priority.SEARCH
    return (joins_in or first[0] > Priority.LIVE_SCAN) and claim in _claims[:CONCURRENT_CALLS]
