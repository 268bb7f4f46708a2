"""Stored clips. Ingest writes them, and the indexer and queries read them from a `ClipSource`."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from longtake.core import ranges
from longtake.core.errors import BadMedia, NotFound
from longtake.core.schema.clips import Clip, Ending, StoredManifest
from longtake.core.storage.archive import Archive, UnreadableRecord, missing_record_error
from longtake.core.storage.keys import number_path, stream_prefix
from longtake.core.storage.numbering import Watermark, end_of
from longtake.core.text.times import clock_range

_MAX_UNREADABLE_CLIPS = 64


class RecordingReader(ABC):
    """Reads one stream's clips. Manifests come from the archive, and a subclass gives the video."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self.archive = archive
        self.stream = stream
        self._prefix = stream_prefix(stream)
        self._first = Watermark(archive, f"{self._prefix}/first-clip")

    @abstractmethod
    def has_video(self, clip: Clip) -> bool:
        """Say whether a clip's video can still be read. It may expire before its manifest does."""

    @abstractmethod
    def video(self, clip: Clip) -> bytes:
        """Return a clip as a Matroska file. Raises `BadMedia` if its video has gone."""

    def archived_bytes(self, clip: Clip) -> int:
        """Return the space that a clip's video takes in the archive, which retention counts."""
        found = self.archive.head(self._video_key(clip))
        return found["size"] if found else 0

    def ending(self) -> Ending | None:
        return self.archive.read(f"{self._prefix}/ending.json", Ending)

    def clip(self, number: int) -> Clip | None:
        return self.archive.read_immutable(self._manifest_key(number), Clip)

    def required_clip(self, number: int) -> Clip:
        """Return a clip that is known to have been stored, or raise `UnreadableRecord`."""
        if clip := self.clip(number):
            return clip
        raise missing_record_error(f"clip {number}")

    def lost_video(self, clip: Clip) -> NotFound:
        """Mark the stream as damaged since a clip's video is missing. Return the error to raise."""
        self.archive.note_damage(self._prefix, _lost_video_message(clip))
        return NotFound(_lost_video_message(clip))

    def stored_at(self, number: int) -> float | None:
        return self.archive.modified_at(self._manifest_key(number))

    def first(self) -> int:
        """Return the number of the oldest manifest that has not expired."""
        return self._first.highest()

    def start_at(self, number: int) -> None:
        """Store the number of the oldest clip to keep. Call it before deleting older manifests."""
        self._first.raise_to(number)

    def count(self) -> int:
        """Count the clips, including expired ones. A repeat call seldom needs to list a folder."""
        known = self.archive.clip_counts.get(self.stream, 0)
        if not known or self._is_missing(known - 1):
            known = end_of(self.archive, f"{self._prefix}/clips")
        count = self._first_missing(known)
        # Read `first` after counting, since expiry may have deleted manifests meanwhile.
        while count <= (first := self.first()) and first and known != first:
            count = self._first_missing(known := first)
        self.archive.clip_counts[self.stream] = count
        return count

    def _first_missing(self, known: int) -> int:
        """Find the first missing manifest from `known` on, by exponential and binary search."""
        reach = 1
        while not self._is_missing(known + reach - 1):
            reach *= 2
        return bisect_left(range(known + reach - 1), True, known + reach // 2, key=self._is_missing)

    def last(self) -> Clip | None:
        count = self.count()
        return self.clip(count - 1) if count else None

    def number_at(self, time: float) -> int:
        """Return the number of the first clip that ends after this time."""
        return bisect_right(range(self.count()), time, self.first(), key=self._end_of)

    def between(self, start: float, end: float) -> Iterator[Clip]:
        """Yield the clips that hold any of the footage from `start` up to and including `end`."""
        number = self.number_at(start)
        while (clip := self.clip(number)) and clip.start <= end:
            yield clip
            if clip.end > end:
                return
            number += 1
        if not clip and number < self.archive.clip_counts[self.stream] and number >= self.first():
            self.required_clip(number)

    def recorded_after(
        self, time: float, until: float = math.inf, most: float = math.inf
    ) -> ranges.Ranges:
        """Return the recorded ranges from `time` to `until`, or only the latest `most` of them.

        It reads one manifest for each gap, but every manifest of the older archive format 2.
        """
        number, oldest = self.count() - 1, self.first()
        if until < math.inf:
            number = min(number, self.number_at(until))
        spans: ranges.Ranges = []
        while number >= oldest and len(spans) <= most:
            if not (last := self._manifest(number)):
                number -= 1
                continue
            first, start = last.run_start
            spans[-1:] = reversed(ranges.add(spans[-1:], max(start, time), min(last.end, until)))
            number = first - 1 if start > time else -1
        return spans[: int(min(most, len(spans)))][::-1]

    def _manifest(self, number: int) -> StoredManifest | None:
        with suppress(UnreadableRecord):  # Whoever needs the clip itself reports it.
            return self.archive.read_immutable(self._manifest_key(number), StoredManifest)
        return None

    def _is_missing(self, number: int) -> bool:
        return not self.archive.exists(self._manifest_key(number))

    def _end_of(self, number: int) -> float:
        """Return a clip's end, or if its manifest is unreadable, the next readable one's start."""
        with suppress(UnreadableRecord):
            if clip := self.clip(number):
                return clip.end
        later = map(self._manifest, range(number + 1, number + 1 + _MAX_UNREADABLE_CLIPS))
        return next((manifest.start for manifest in later if manifest), math.inf)

    def _manifest_key(self, number: int) -> str:
        return f"{self._prefix}/clips/{number_path(number)}.json"

    def _video_key(self, clip: Clip) -> str:
        # With the times in the key, an ingester that lost a race cannot overwrite other footage.
        name = f"{number_path(clip.number)}-{clip.start:.3f}-{clip.end:.3f}"
        return f"{self._prefix}/clips/{name}.mkv"


class ClipSource(Protocol):
    """Opens any stream's clips for the indexer and for queries. `app` builds it once."""

    def open(self, stream: str) -> RecordingReader:
        """Return a reader for the stream with this id. It is called for each job and request."""


class Recording(RecordingReader):
    """One stream's clips, with their video stored in the archive."""

    def add(self, clip: Clip, video: bytes) -> bool:
        """Store a clip's video and manifest. Return False if another ingester took its number."""
        self.archive.check_room()
        if not self.archive.create(self._video_key(clip), video):
            if not self._is_missing(clip.number):
                return False
            self.archive.replace(self._video_key(clip), video)  # A crash left it with no manifest.
        before = self._manifest(clip.number - 1) if clip.number else None
        run = before.run_start if before and before.end == clip.start else None
        manifest = StoredManifest(**dict(clip), unbroken_from=run)
        return self.archive.create(self._manifest_key(clip.number), manifest)

    def finish(self, ending: Ending) -> None:
        self.archive.create(f"{self._prefix}/ending.json", ending)

    def has_video(self, clip: Clip) -> bool:
        return self.archived_bytes(clip) > 0

    def video(self, clip: Clip) -> bytes:
        video = self.archive.get(self._video_key(clip))
        if video is None:
            raise BadMedia(_lost_video_message(clip))
        return video


@dataclass(frozen=True)
class ArchiveClipSource:
    """The `ClipSource` that reads video from the archive."""

    archive: Archive

    def open(self, stream: str) -> Recording:
        return Recording(self.archive, stream)


def _lost_video_message(clip: Clip) -> str:
    what = f"for {clock_range(clip.start, clip.end)}, the video of clip {clip.number}"
    return str(missing_record_error(what))
