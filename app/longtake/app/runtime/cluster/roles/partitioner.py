"""Chooses each caption job's partition, so that every worker gets an even share."""

from collections import Counter
from collections.abc import Callable
from itertools import count

from longtake.indexer.jobs.messages import Job


class CaptionPartitioner:
    def __init__(self) -> None:
        self._out: dict[str, dict[str, tuple[Job, int]]] = {}
        self._last_used: dict[int, int] = {}
        self._turns = count(1)

    def place(self, job: Job, workers: list[list[int]]) -> int:
        """`workers` gives each one's partitions. A repeat goes to the worker that knows it."""
        out = self._out.setdefault(job.stream, {})
        if job.key not in out:
            load = Counter(place for jobs in self._out.values() for _, place in jobs.values())

            def busyness(partitions: list[int]) -> tuple[int, int]:
                return sum(load[each] for each in partitions), max(map(self._used, partitions))

            partition = min(min(workers, key=busyness), key=self._used)
            self._last_used[partition] = next(self._turns)
            out[job.key] = (job, partition)
        return out[job.key][1]

    def keep(self, stream: str, is_out: Callable[[Job], bool]) -> None:
        """Forget a stream's other jobs."""
        jobs = self._out.pop(stream, {})
        if still_out := {key: each for key, each in jobs.items() if is_out(each[0])}:
            self._out[stream] = still_out

    def _used(self, partition: int) -> int:
        return self._last_used.get(partition, 0)
