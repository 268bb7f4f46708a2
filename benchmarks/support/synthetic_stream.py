"""A live stream whose reducer, archive and embedded index are the real ones.

The map stages' results are made up, at the real models' sizes, and the time that this takes is not
counted.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from benchmarks.support.synthetic_footage import FRAME_SIZE, TEXT_SIZE
from longtake.core.index import Index, Kind, Where
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.base import Box, time_key
from longtake.core.schema.captions import Caption, FrameRegion, Sighting
from longtake.core.schema.clips import Clip
from longtake.core.schema.journal import Plan, Recipe
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.schema.retention import Retention
from longtake.core.schema.scans import Keyframe, Scan, Scene
from longtake.core.schema.speech import Line, SpeechResult, Word
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.core.vectors import pack
from longtake.indexer.jobs.messages import (
    CaptionJob,
    Job,
    JobFinished,
    Observation,
    ScanJob,
    WindowJob,
)
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.reducer.reducer import Reducer
from longtake.indexer.state.points import frame_points

REGULARS = 20
SCENES_PER_GUEST = 4
SECONDS_PER_STRAP = 100
SECONDS_PER_LINE = 5
WORDS_PER_SENTENCE = 10
VOCABULARY = 5000
CROP_SIZE = 384

PLAN = Plan(
    scan=Recipe(key="scan", model="frames"),
    caption=Recipe(key="caption", model="text"),
    hear=Recipe(key="hear", model="text"),
    read=Recipe(key="read", model="text"),
)


def unit_vector(size: int, seed: int) -> bytes:
    vector = np.random.default_rng(seed).standard_normal(size, np.float32)
    return pack(vector / np.linalg.norm(vector))


def word(number: int) -> str:
    return "".join("kzvrmtdpbg"[int(digit)] + "o" for digit in f"{number:04d}")


def sentence(seed: int) -> list[str]:
    ranks = np.random.default_rng(seed).zipf(1.3, WORDS_PER_SENTENCE) % VOCABULARY
    return [word(rank) for rank in ranks]


def keyframe(start: float, until: float) -> Keyframe:
    return Keyframe(time=start, until=until, vector=unit_vector(FRAME_SIZE, round(start * 1000)))


def caption_of(scene: Scene, number: int) -> Caption:
    """Make a caption with two characters: a large guest, and a small regular."""

    def sighting(person: int, box: Box) -> Sighting:
        return Sighting(
            kind="character",
            name="person",
            named_by="detector",
            description="",
            look=FrameRegion(time=scene.start, box=box),
            vector=unit_vector(CROP_SIZE, person),
        )

    guest = sighting(REGULARS + number // SCENES_PER_GUEST, (0.1, 0.1, 0.6, 1))
    return Caption(
        model="vlm",
        text_model="text",
        subject_model="subjects",
        time=scene.start,
        brief=" ".join(sentence(number)),
        details="",
        sightings=[guest, sighting(number % REGULARS, (0.8, 0.5, 0.9, 0.8))],
        vector=unit_vector(TEXT_SIZE, number),
    )


def speech_result(job: WindowJob) -> SpeechResult:
    def line(start: int) -> Line:
        said = " ".join(sentence(start + 1)) + "."
        words = [
            Word(start + 0.5 + place / 4, start + 0.75 + place / 4, f" {text}")
            for place, text in enumerate(said.split())
        ]
        vector = unit_vector(TEXT_SIZE, start + 1)
        return Line(words=words, source="model", language="en", vector=vector, known_at=job.until)

    lines = [line(start) for start in range(int(job.start), int(job.end), SECONDS_PER_LINE)]
    return SpeechResult(text_model="text", start=job.start, end=job.end, lines=lines)


def ocr_result(job: WindowJob) -> OcrResult:
    number, late = divmod(int(job.start), SECONDS_PER_STRAP)
    strap = TextBlock(
        id=time_key(job.start + 1),
        start=job.start + 1,
        end=job.start + 4,
        time=job.start + 2,
        text=f"Ada {word(number).title()}\nReporter",
        box=(0.05, 0.7, 0.4, 0.85),
        vector=unit_vector(TEXT_SIZE, number),
        known_at=job.until,
    )
    showings = [] if late else [strap]
    return OcrResult(text_model="text", start=job.start, end=job.end, showings=showings)


class SyntheticStream(ABC):
    """Feeds made-up results to a real reducer. `seconds` is the CPU time that it has taken."""

    clip_seconds: float
    scene_seconds: float

    def __init__(self, archive: Archive, index: Index) -> None:
        source = Source(kind="pipe", path="made up", fingerprint="made up", duration=None)
        catalog = Catalog(archive)
        stream = catalog.admit(source, "channel", live=True, clip_seconds=self.clip_seconds)
        self._index = index
        self._stream = stream.id
        self._recording = Recording(archive, stream.id)
        self._results = ResultStore(archive, stream.id)
        self._reducer = Reducer(
            archive, ArchiveClipSource(archive), index, stream, PLAN, 1, Retention()
        )
        self.clips = 0
        self.seconds = 0.0

    @classmethod
    @contextmanager
    def in_new_library(cls) -> Iterator[Self]:
        with TemporaryDirectory() as home, closing(EmbeddedIndex(Path(home, "index"))) as index:
            yield cls(Archive(Path(home, "archive")), index)

    def run_to(self, clips: int) -> None:
        for number in range(self.clips, clips):
            start, end = number * self.clip_seconds, (number + 1) * self.clip_seconds
            clip = Clip(number=number, start=start, end=end, width=1280, height=720, copied=True)
            self._recording.add(clip, b"video")
            self._run_jobs(number)
            self.clips += 1

    def count(self, kind: Kind, *tags: str) -> int:
        return self._index.count(Where(kind, [self._stream]), tags)

    @abstractmethod
    def _scan(self, clip: int) -> Scan: ...

    def _ocr_result(self, job: WindowJob) -> OcrResult:
        return ocr_result(job)

    def _run_jobs(self, clip: int) -> None:
        """Do all the jobs that a new clip leads to."""
        jobs = self._reduce([])
        while jobs:
            jobs = self._reduce([self._perform(job) for job in jobs])

    def _reduce(self, observations: list[Observation]) -> list[Job]:
        started = time.process_time()
        for observation in observations:
            self._reducer.observe(observation, 0)
        jobs = self._reducer.advance(0)
        self.seconds += time.process_time() - started
        return jobs

    def _perform(self, job: Job) -> JobFinished:
        match job:
            case ScanJob():
                scan = self._results.get_or_make(job, Scan, lambda: self._scan(job.clip))
                self._index.put(frame_points(job.stream, scan))
            case WindowJob(stage="hear"):
                self._results.get_or_make(job, SpeechResult, lambda: speech_result(job))
            case WindowJob():
                self._results.get_or_make(job, OcrResult, lambda: self._ocr_result(job))
            case CaptionJob():
                number = round(job.scene.start / self.scene_seconds)
                self._results.get_or_make(job, Caption, lambda: caption_of(job.scene, number))
        return JobFinished(job=job)
