"""Measure what the reducer spends on an hour of a busy channel, and so how many a core follows.

The archive is a folder and the index is the embedded one. Their work for the reducer is counted.
"""

import argparse
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.support.synthetic_footage import TEXT_SIZE
from benchmarks.support.synthetic_stream import (
    PLAN,
    SyntheticStream,
    keyframe,
    ocr_result,
    sentence,
    unit_vector,
)
from longtake.core.config.settings import Settings
from longtake.core.index import Index, Kind
from longtake.core.schema.base import Box, time_key
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.schema.scans import FrameChange, Scan, Thumbnail
from longtake.core.storage.archive import Archive
from longtake.core.telemetry.logs import configure_logs
from longtake.indexer.jobs.messages import Job, JobIssued, Observation, ScanJob, WindowJob
from longtake.indexer.stages.scan.changes import HISTORY_FRAMES, THUMBNAIL_SIZE

HOUR = 3600
FRAMES_PER_SECOND = 25
FRAMES_PER_SHOT = 143
# Each clip and each shot starts with a keyframe. With these too, an hour has about 2,500.
FRAMES_PER_MOVE = 93
SECONDS_PER_HEADLINE = 20
_ARCHIVE_CALLS = {
    "archive_reads": ("get", "head"),
    "archive_writes": ("create", "replace"),
    "archive_listings": ("keys", "folders"),
}
_INDEX_CALLS = {"index_reads": ("get", "tagged"), "index_writes": ("put", "drop")}
_KINDS: tuple[Kind, ...] = ("frame", "caption", "speech", "text", "entity")


def thumbnail(frame: int) -> Thumbnail:
    size = 3 * THUMBNAIL_SIZE[0] * THUMBNAIL_SIZE[1]
    pixels = np.random.default_rng(frame // FRAMES_PER_SHOT).bytes(size)
    return Thumbnail(time=frame / FRAMES_PER_SECOND, pixels=pixels)


def change(frame: int) -> FrameChange:
    step = 1.25 if frame % FRAMES_PER_SHOT else 80
    return FrameChange(time=frame / FRAMES_PER_SECOND, step=step, novelty=step, palette=step)


class Broadcast(SyntheticStream):
    """A stream as busy as a broadcast. `spent` counts the reducer's archive and index calls."""

    clip_seconds = Settings.model_fields["clip_seconds"].default
    scene_seconds = FRAMES_PER_SHOT / FRAMES_PER_SECOND

    def __init__(self, archive: Archive, index: Index) -> None:
        self.spent: Counter[str] = Counter()
        self.index_seconds = 0.0
        self._is_reducing = False
        for store, calls in ((archive, _ARCHIVE_CALLS), (index, _INDEX_CALLS)):
            for name, methods in calls.items():
                self.spent[name] = 0
                for method in methods:
                    setattr(store, method, self._counted(name, getattr(store, method)))
        super().__init__(archive, index)

    def _counted(self, name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*arguments: Any, **options: Any) -> Any:
            if not self._is_reducing:
                return call(*arguments, **options)
            self.spent[name] += 1
            if call.__name__ == "put":
                self.spent["index_points"] += len(arguments[0])
            started = time.process_time()
            result = call(*arguments, **options)
            if name in _INDEX_CALLS:
                self.index_seconds += time.process_time() - started
            return result

        return counted

    def _scan(self, clip: int) -> Scan:
        length = round(self.clip_seconds * FRAMES_PER_SECOND)
        frames = range(clip * length, (clip + 1) * length)
        kept = [
            frame / FRAMES_PER_SECOND
            for frame in frames
            if frame == frames[0] or frame % FRAMES_PER_SHOT == 0 or frame % FRAMES_PER_MOVE == 0
        ]
        ends = [*kept[1:], frames.stop / FRAMES_PER_SECOND]
        return Scan(
            model=PLAN.scan.model,
            keyframes=list(map(keyframe, kept, ends)),
            changes=list(map(change, frames)),
            head=list(map(thumbnail, frames[:HISTORY_FRAMES])),
            tail=list(map(thumbnail, frames[-HISTORY_FRAMES:])),
        )

    def _ocr_result(self, job: WindowJob) -> OcrResult:
        """Add a fixed logo and a changing headline to the name straps."""

        def block(number: int, text: str, box: Box) -> TextBlock:
            return TextBlock(
                id=f"{time_key(job.start)}-{number:02d}",
                start=job.start,
                end=job.end,
                time=job.start,
                text=text,
                box=box,
                vector=unit_vector(TEXT_SIZE, number + round(job.start)),
                known_at=job.start,
            )

        logo = block(0, "news 24", (0.85, 0.05, 0.95, 0.1))
        words = sentence(int(job.start // SECONDS_PER_HEADLINE))
        headline = block(1, " ".join(words), (0.05, 0.9, 0.95, 0.95))
        straps = ocr_result(job)
        return straps.model_copy(update={"showings": [logo, headline, *straps.showings]})

    def _run_jobs(self, clip: int) -> None:
        """Wake the reducer for each message, as the embedded runtime does: the costliest case."""
        scan = ScanJob(stream=self._stream, recipe=PLAN.scan.key, clip=clip)
        jobs = deque([scan, *self._reduce([JobIssued(job=scan)])])
        while jobs:
            jobs += self._reduce([self._perform(jobs.popleft())])

    def _reduce(self, observations: list[Observation]) -> list[Job]:
        self._is_reducing = True
        self.spent["wake_ups"] += 1
        jobs = super()._reduce(observations)
        self._is_reducing = False
        return jobs


def measure(seconds: float = HOUR) -> dict[str, float]:
    """Return `streams_per_core`, and what it rests on, for an hour of footage."""
    with Broadcast.in_new_library() as channel:
        channel.run_to(round(seconds / channel.clip_seconds))
        amounts = {
            "cpu_seconds": channel.seconds,
            "index_cpu_seconds": channel.index_seconds,
            **channel.spent,
            **{f"{kind}_items": channel.count(kind) for kind in _KINDS},
        }
    hourly = {f"{name}_per_hour": amount * HOUR / seconds for name, amount in amounts.items()}
    return {"streams_per_core": seconds / channel.seconds, **hourly}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    configure_logs("warning")
    for name, figure in measure().items():
        print(f"{name:30}{figure:>10.1f}")


if __name__ == "__main__":
    main()
