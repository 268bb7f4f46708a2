"""Chooses each caption job's partition, so that every worker gets an even share."""

from collections import Counter
from collections.abc import Callable
from itertools import count

from longtake.indexer.jobs.messages import Job


class CaptionPartitioner:
    """Remembers where each open caption job went, for all the streams of one reduce worker."""

    def __init__(self) -> None:
        self._out: dict[str, dict[str, tuple[Job, int]]] = {}
        self._last_used: dict[int, int] = {}
        self._turns = count(1)

    def place(self, job: Job, workers: list[list[int]]) -> int:
        """Pick a partition of the least busy of `workers`. A repeated job keeps its partition."""
        out = self._out.setdefault(job.stream, {})
        if job.key not in out:
            load = Counter(place for jobs in self._out.values() for _, place in jobs.values())

            def busyness(partitions: list[int]) -> tuple[int, int]:
                return sum(load[number] for number in partitions), max(map(self._used, partitions))

            partition = min(min(workers, key=busyness), key=self._used)
            self._last_used[partition] = next(self._turns)
            out[job.key] = (job, partition)
        return out[job.key][1]

    def prune(self, stream: str, is_out: Callable[[Job], bool]) -> None:
        """Forget those of a stream's jobs that are no longer out."""
        jobs = self._out.pop(stream, {})
        if still_out := {key: placed for key, placed in jobs.items() if is_out(placed[0])}:
            self._out[stream] = still_out

    def _used(self, partition: int) -> int:
        return self._last_used.get(partition, 0)
