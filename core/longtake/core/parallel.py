"""Runs calls in threads: in the background, or side by side to overlap their waits."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_THREADS = 16


def parallel_map(call: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(call, items))


def start_thread(name: str, target: Callable[..., object], *arguments: object) -> Thread:
    """Start a daemon thread with a copy of the caller's context, so its logs keep their fields."""
    thread = Thread(target=copy_context().run, args=(target, *arguments), name=name, daemon=True)
    thread.start()
    return thread
