"""Shares the processor among calls to local models, by priority.

The two most urgent calls run at once, each on half of the cores, which is faster than running them
in turn on all. A call can be preempted between its layers, so a search or a scan never waits for a
whole caption. A search, a question or a live scan gets all the cores when it runs alone.

A model that takes one call at a time is held with `sole_use`. A call that waits for it lends its
priority to the call that holds it. After a question's call, indexing leaves the model free for a
few seconds, or each of the question's calls would wait for a whole caption.
"""

import threading
import time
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
_KEEP_SECONDS = 5.0


@dataclass(frozen=True)
class _CallContext:
    priority: Priority = Priority.SEARCH
    arrival: int = 0
    stop: threading.Event = field(default_factory=threading.Event)


_context: ContextVar[_CallContext | None] = ContextVar("context", default=None)
_Ticket = tuple[Priority, int, int]
_arrivals = count(1)
_changed = threading.Condition()
_queue: list[_Ticket] = []
_running: set[_Ticket] = set()
_wanted: dict[_Ticket, object] = {}
_holders: dict[object, _Ticket] = {}
# For a model, the arrival of the question that used it last, and until when it is kept for that.
_kept: dict[object, tuple[int, float]] = {}
_ticket: ContextVar[_Ticket | None] = ContextVar("ticket", default=None)


@contextmanager
def model_priority(priority: Priority, stop: threading.Event) -> Iterator[None]:
    """Set the priority of this thread's model calls. They raise `Stopped` once `stop` is set."""
    context = _CallContext(priority, next(_arrivals), stop)
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)
        with _changed:
            for model in [each for each, (user, _) in _kept.items() if user == context.arrival]:
                del _kept[model]
                _changed.notify_all()


def interruptible_sleep(seconds: float) -> None:
    """Sleep, but raise `Stopped` as soon as the `stop` given to `model_priority` is set."""
    if (_context.get() or _CallContext()).stop.wait(seconds):
        raise Stopped("the work was stopped")


@contextmanager
def compute_slot() -> Iterator[None]:
    """Wait for this thread's turn on the cores, and keep it for the block. It is re-entrant."""
    if _ticket.get():
        preemption_point()
        yield
        return
    context = _context.get() or _CallContext(arrival=next(_arrivals))
    ticket = (context.priority, context.arrival, threading.get_ident())
    token = _ticket.set(ticket)
    with _changed:
        insort(_queue, ticket)
    try:
        preemption_point()
        yield
    finally:
        _ticket.reset(token)
        with _changed:
            _queue.remove(ticket)
            _running.discard(ticket)
            _changed.notify_all()


@contextmanager
def sole_use(model: object) -> Iterator[None]:
    """Take a compute slot, in which no other call uses `model`, even while this one is paused."""
    with compute_slot():
        ticket = _ticket.get()
        assert ticket
        with _changed:
            _wanted[ticket] = model
            _changed.notify_all()
        try:
            preemption_point()
            yield
        finally:
            with _changed:
                del _wanted[ticket]
                if _holders.get(model) == ticket:
                    del _holders[model]
                    if ticket[0] == Priority.ASK:
                        _kept[model] = ticket[1], time.monotonic() + _KEEP_SECONDS
                _changed.notify_all()


def preemption_point() -> None:
    """Wait here while more urgent calls need the cores. Models call this between layers."""
    beat()
    if not (ticket := _ticket.get()):
        return
    context = _context.get()
    with _changed:
        while not (context and context.stop.is_set()):
            if _may_run(ticket):
                _running.add(ticket)
                if ticket in _wanted:
                    _holders[_wanted[ticket]] = ticket
                return
            _running.discard(ticket)
            _changed.wait(_STOP_POLL_SECONDS)
            beat()
    raise Stopped("the work was stopped")


def has_all_cores() -> bool:
    """Say whether this thread's call may use every core: it is urgent, and is running alone."""
    ticket = _ticket.get()
    return ticket is not None and ticket[0] <= Priority.LIVE_SCAN and len(_running) == 1


def _may_run(ticket: _Ticket) -> bool:
    priorities = _contenders()
    if ticket not in priorities:
        return False
    first, *others = priorities
    if ticket == first:
        return True
    if ticket not in others[: CONCURRENT_CALLS - 1]:
        return False
    # A live scan may run beside a question, which takes too long to wait for.
    joins_in = ticket[0] == Priority.LIVE_SCAN and priorities[first] > Priority.SEARCH
    return joins_in or priorities[first] > Priority.LIVE_SCAN


def _contenders() -> dict[_Ticket, Priority]:
    """List the calls that could run, most urgent first, with the priority that each runs at."""
    users = dict(_holders)
    found: dict[_Ticket, Priority] = {}
    now = time.monotonic()
    kept = {model for model, (_, until) in _kept.items() if now < until and model not in users}
    for ticket in _queue:
        if ticket[0] > Priority.ASK and _wanted.get(ticket) in kept:
            continue
        runner = users.setdefault(_wanted[ticket], ticket) if ticket in _wanted else ticket
        found.setdefault(runner, ticket[0])
    return found
