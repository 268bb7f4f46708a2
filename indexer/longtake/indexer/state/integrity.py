"""Finds the files that a stream at rest has lost, so that it is not called done."""

import time
from collections.abc import Iterator

from longtake.core.index import Index
from longtake.core.storage.archive import Archive, UnreadableRecord, missing_record_error
from longtake.core.storage.journal import Journal
from longtake.core.storage.keys import PER_FOLDER, damage_key, stream_prefix
from longtake.core.storage.numbering import end_of, numbers_in
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import ClipSource
from longtake.indexer.state.snapshots import Snapshots

# How long a stream that was found sound is taken to be so.
TRUST_SECONDS = 600.0


class IntegrityChecker:
    """A look lists only a stream's newest thousand clips and entries. `examine` reads them all."""

    def __init__(self, archive: Archive, clips: ClipSource, index: Index) -> None:
        self._archive = archive
        self._clips = clips
        self._index = index
        self._found: dict[str, tuple[float, str | None]] = {}

    def damage(self, stream: str) -> str | None:
        """Return what is wrong with a stream's files, if a look or any reader has found a fault."""
        if stream not in self._found or self._found[stream][0] < time.monotonic():
            cause = self._look(stream, at_all=self.is_marked(stream))
            self._found[stream] = (time.monotonic() + TRUST_SECONDS, cause)
        found = self._found.get(stream, (0, None))[1]
        return found or self._archive.damage_found.get(stream_prefix(stream))

    def check_fully(self, stream: str) -> None:
        """Read all of a stream. Each later look at a damaged one does too, until it is mended."""
        if cause := self._look(stream, at_all=True):
            self.note(stream, cause)
        else:
            self._archive.delete(_mark_key(stream))

    def is_marked(self, stream: str) -> bool:
        return self._archive.exists(_mark_key(stream))

    def note(self, stream: str, cause: str) -> None:
        self._archive.note_damage(stream_prefix(stream), cause)

    def forget(self, stream: str) -> None:
        """Its files may have been restored."""
        self._found.pop(stream, None)
        self._archive.damage_found.pop(stream_prefix(stream), None)

    def _look(self, stream: str, *, at_all: bool = False) -> str | None:
        try:
            lost = next(self._lost(stream, at_all=at_all), None)
        except UnreadableRecord as error:
            return str(error)
        return lost and str(missing_record_error(lost))

    def _lost(self, stream: str, *, at_all: bool) -> Iterator[str]:
        archive, prefix = self._archive, stream_prefix(stream)
        progress, recording = read_progress(self._index, stream), self._clips.open(stream)
        ending, count, last = recording.ending(), recording.count(), recording.last()
        recorded = progress.done.recorded[-1][1] if progress.done.recorded else 0
        if recorded > (last.end if last else 0):
            yield f"clip {count}"
        if progress.finished and not ending:
            yield "the record of its end"

        def absent(folder: str, suffix: str, start: int, end: int) -> Iterator[int]:
            start = start if at_all else max(start, (end - 1) // PER_FOLDER * PER_FOLDER)
            for first in range(start - start % PER_FOLDER, end, PER_FOLDER):
                there = numbers_in(archive, f"{prefix}/{folder}", first // PER_FOLDER, suffix)
                wanted = range(max(start, first), min(end, first + PER_FOLDER))
                yield from (number for number in wanted if number not in there)

        expired = progress.expired
        clip = next(absent("clips", ".json", expired.everything.clip, count), None)
        video = next(absent("clips", ".mkv", expired.video.clip, count), None)
        entry = next(absent("journal", ".json", expired.everything.entry, progress.position), None)
        edit = next(absent("edits", ".json", 0, end_of(archive, f"{prefix}/edits")), None)
        if read_progress(self._index, stream).expired != expired:
            return
        if clip is not None:
            yield f"clip {clip}"
        if entry is not None:
            yield f"entry {entry} of its journal"
        if edit is not None:
            yield f"edit {edit + 1} of its entities"
        # A clip that SCAN could not find is reported already, as a failed range.
        if video is not None and not progress.done.scan_failed:
            yield f"the video of clip {video}"
        if at_all:
            Snapshots(archive, stream).latest()
            for number in range(recording.first(), count):
                recording.clip(number)
            journal = Journal(archive, stream)
            for position in range(expired.everything.entry, progress.position):
                journal.at(position)


def _mark_key(stream: str) -> str:
    return damage_key(stream_prefix(stream))
