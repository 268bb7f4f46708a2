"""Checks that an idle stream's files are all in the archive, or reports it as damaged."""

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

# How long the result of a check is cached.
TRUST_SECONDS = 600.0


class IntegrityChecker:
    """Finds lost or unreadable files. A quick check lists only the newest folder of each kind."""

    def __init__(self, archive: Archive, clips: ClipSource, index: Index) -> None:
        self._archive = archive
        self._clips = clips
        self._index = index
        self._cached: dict[str, tuple[float, str | None]] = {}

    def damage(self, stream: str) -> str | None:
        """Return what is wrong with a stream's files, as found by a check or by any reader."""
        if stream not in self._cached or self._cached[stream][0] < time.monotonic():
            cause = self._check(stream, in_full=self.is_marked(stream))
            self._cached[stream] = (time.monotonic() + TRUST_SECONDS, cause)
        found = self._cached.get(stream, (0, None))[1]
        return found or self._archive.damage_found.get(stream_prefix(stream))

    def check_fully(self, stream: str) -> None:
        """Check all of a stream's records. Mark any damage, so that later checks are full too."""
        if cause := self._check(stream, in_full=True):
            self.note(stream, cause)
        else:
            self._archive.delete(damage_key(stream_prefix(stream)))

    def is_marked(self, stream: str) -> bool:
        return self._archive.exists(damage_key(stream_prefix(stream)))

    def note(self, stream: str, cause: str) -> None:
        self._archive.note_damage(stream_prefix(stream), cause)

    def forget(self, stream: str) -> None:
        """Drop the cached results for a stream, whose files may have been restored."""
        self._cached.pop(stream, None)
        self._archive.damage_found.pop(stream_prefix(stream), None)

    def _check(self, stream: str, *, in_full: bool) -> str | None:
        try:
            lost = next(self._lost_files(stream, in_full=in_full), None)
        except UnreadableRecord as error:
            return str(error)
        return lost and str(missing_record_error(lost))

    def _lost_files(self, stream: str, *, in_full: bool) -> Iterator[str]:
        archive, prefix = self._archive, stream_prefix(stream)
        progress, recording = read_progress(self._index, stream), self._clips.open(stream)
        ending, count, last = recording.ending(), recording.count(), recording.last()
        recorded = progress.done.recorded[-1][1] if progress.done.recorded else 0
        if recorded > (last.end if last else 0):
            yield f"clip {count}"
        if progress.finished and not ending:
            yield "the record of its end"

        def absent(folder: str, suffix: str, start: int, end: int) -> Iterator[int]:
            start = start if in_full else max(start, (end - 1) // PER_FOLDER * PER_FOLDER)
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
            return  # Expiry has just deleted files, which are not lost.
        if clip is not None:
            yield f"clip {clip}"
        if entry is not None:
            yield f"entry {entry} of its journal"
        if edit is not None:
            yield f"edit {edit + 1} of its entities"
        # A clip that SCAN could not find is reported already, as a failed range.
        if video is not None and not progress.done.scan_failed:
            yield f"the video of clip {video}"
        if in_full:
            Snapshots(archive, stream).latest()
            for number in range(recording.first(), count):
                recording.clip(number)
            journal = Journal(archive, stream)
            for position in range(expired.everything.entry, progress.position):
                journal.at(position)
