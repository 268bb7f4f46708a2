"""Overlaps calls: those that wait for something far away, and those that leave the GIL free."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 16


def map_at_once(call: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(call, items))


def map_on_two_cores(call: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Each thread takes the next item as it comes free, so a busy core holds little up."""
    waiting, results = enumerate(items), dict[int, R]()

    def work() -> None:
        for number, item in waiting:
            results[number] = call(item)

    with ThreadPoolExecutor(1) as pool:
        helper = pool.submit(work)
        work()
        helper.result()
    return [results[number] for number in range(len(items))]
