"""Releases HEAR's or READ's windows along a fixed grid, and joins what comes back, in order."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.journal import (
    Entry,
    RangesSkipped,
    Recipe,
    Sense,
    SpeechRecognized,
    TextRecognized,
)
from longtake.core.schema.speech import SpeechResult
from longtake.core.schema.streams import Stream
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.jobs.leases import Leases
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.ocr import joining as showings
from longtake.indexer.stages.ocr import read
from longtake.indexer.stages.ocr.amendment import amend_blocks
from longtake.indexer.stages.speech import hear, joining
from longtake.indexer.stages.speech.amendment import NEIGHBOURS, LineAmendment
from longtake.indexer.state.journal_writer import JournalWriter

WINDOWS_AHEAD = 16
# A live stream further behind would never catch up.
LIVE_BACKLOG_SECONDS = 1800


@dataclass(frozen=True)
class _Grid:
    seconds: int
    margin: int
    """How much later footage a window waits for."""


_GRIDS = {
    "hear": _Grid(hear.WINDOW_SECONDS, hear.MARGIN_SECONDS),
    "read": _Grid(read.WINDOW_SECONDS, 0),
}


class WindowReduction:
    def __init__(
        self,
        sense: Sense,
        recording: RecordingReader,
        index: Index,
        stream: Stream,
        recipe: Recipe,
        writer: JournalWriter,
        leases: Leases,
    ) -> None:
        self.takes_the_tail = False
        """No footage is coming for now, so the last windows do not wait to fill."""
        self._sense = sense
        self._grid = _GRIDS[sense]
        self._index = index
        self._stream = stream
        self._recipe = recipe
        self._writer = writer
        self._state = writer.state
        self._leases = leases
        self._recording = recording
        self._results = ResultStore(recording.archive, stream.id)

    def next_entry(self) -> Entry | None:
        if (job := next(self.pending_jobs(), None)) and (
            entry := self._entry(job, self.pending_jobs())
        ):
            return entry
        job = next(self.redo_jobs(), None)
        return self._entry(job, self.redo_jobs()) if job else None

    def pending_jobs(self) -> Iterator[WindowJob]:
        return islice(self._windows(self._state.undone(self._sense)), WINDOWS_AHEAD)

    def redo_jobs(self) -> Iterator[WindowJob]:
        """Yield the windows whose results are other models', and stand until these replace them."""
        return islice(self._windows(self._state.to_redo(self._sense)), WINDOWS_AHEAD)

    def is_worth_retrying(self) -> bool:
        done = self._state.done
        skipped = done.of(done.SKIPPED[self._sense])
        if self._sense == "hear":
            skipped = ranges.remove(skipped, 0, self._soundless_until())
        # With the backlog still full, skipped windows would only be skipped again.
        has_room = not self._is_on_air() or self._backlog() <= LIVE_BACKLOG_SECONDS / 2
        return bool(done.of(done.FAILED[self._sense]) or (skipped and has_room))

    def _entry(self, job: WindowJob, queue: Iterable[WindowJob]) -> Entry | None:
        if skipped := self._past_hope(job, queue):
            return RangesSkipped(outcome=self._state.done.SKIPPED[self._sense], ranges=skipped)
        if not (finished := self._leases.collect(job)):
            return None
        if entry := self._heard(job) if self._sense == "hear" else self._read(job):
            return entry
        if finished.problem:
            outcome = self._state.done.FAILED[self._sense]
            return RangesSkipped(
                outcome=outcome, ranges=[(job.start, job.end)], problem=finished.problem
            )
        return None

    def _past_hope(self, first: WindowJob, queue: Iterable[WindowJob]) -> ranges.Ranges:
        if self._sense == "hear" and first.start < (until := self._soundless_until()):
            lost = (job for job in queue if job.start < until)
            if spans := [
                (e.start, e.end) for e in lost if self._results.needs_sound(e, self._recording)
            ]:
                return ranges.union(spans)
        if self._is_on_air() and self._backlog() > LIVE_BACKLOG_SECONDS:
            waiting = self._windows(self._state.undone(self._sense))
            unsent = islice(waiting, WINDOWS_AHEAD, WINDOWS_AHEAD + 1)
            return [(job.start, job.end) for job in unsent]
        return []

    def _soundless_until(self) -> float:
        """The end of the last window whose own sound has all gone with the video."""
        gone, size = self._state.expired.video.time, self._grid.seconds
        recorded = self._state.done.recorded
        is_all = self._state.ending and recorded and gone >= recorded[-1][1]
        return gone if is_all else gone // size * size

    def _heard(self, job: WindowJob) -> SpeechRecognized | None:
        if not (hearing := self._results.hearing(job)):
            return None
        state = self._state
        last = state.done.heard[-1][1] if state.done.heard else -math.inf
        if last < job.start or last == job.start == state.heard_until:
            entry = self._following_on(hearing, is_next=last == job.start)
        else:
            amendment = LineAmendment(
                self._index,
                self._stream.id,
                earlier=self._neighbours(job, -1)[::-1],
                later=self._neighbours(job, 1),
                is_last=last <= job.end,
                sound_from=state.expired.video.time,
            )
            entry = self._writer.read_consistently(lambda: amendment.of(hearing))
        return entry.model_copy(
            update={"early": job.early, "wordless": hearing.wordless, "notes": hearing.notes}
        )

    def _following_on(self, hearing: SpeechResult, *, is_next: bool) -> SpeechRecognized:
        state = self._state
        joined = joining.join_lines(state.recent_lines if is_next else [], hearing)
        first = joined.lines[0].start if joined.lines and is_next else 0
        return SpeechRecognized(
            start=hearing.start,
            end=hearing.end,
            text_model=hearing.text_model,
            before=[word for word in state.last_words if word.start < first],
            lines=joined.lines,
            withdrawn=[line.id for line in joined.withdrawn],
        )

    def _neighbours(self, job: WindowJob, step: int) -> list[SpeechResult]:
        """Return the hearings on one side that are published and stand, nearest first."""
        state, found = self._state, list[SpeechResult]()
        standing = ranges.minus(state.done.heard, state.replaceable("hear"))
        for number in range(job.number + step, max(-1, job.number + step * (NEIGHBOURS + 1)), step):
            other = self._window(number)
            is_standing = (
                ranges.covers(standing, other.start, other.end) and other.start < other.end
            )
            if not (is_standing and (hearing := self._results.hearing(other))):
                break
            found.append(hearing)
        return found

    def _read(self, job: WindowJob) -> TextRecognized | None:
        if not (reading := self._results.reading(job)):
            return None
        state = self._state
        if state.done.read and state.done.read[-1][1] > job.start:
            entry = self._writer.read_consistently(
                lambda: amend_blocks(self._index, self._stream.id, reading)
            )
        else:
            shown = showings.join_blocks(state.showings, reading)
            entry = TextRecognized(
                start=job.start, end=job.end, text_model=reading.text_model, showings=shown
            )
        return entry.model_copy(update={"early": job.early, "unread": reading.unread})

    def _windows(self, spans: ranges.Ranges) -> Iterator[WindowJob]:
        """Yield each window that holds some of this footage, once all that it reads is there."""
        size, number = self._grid.seconds, 0
        # READ must not overtake the keyframes that SCAN is making again.
        scanning = self._state.to_rescan() if self._sense == "read" else []
        for start, end in spans:
            first = max(number, int(start // size))
            for number in range(first, math.ceil(end / size)):
                job = self._window(number)
                if job.early and not self.takes_the_tail:
                    return
                if ranges.within([(job.start, job.end)], scanning):
                    return
                yield job
            number = math.ceil(end / size)

    def _window(self, number: int) -> WindowJob:
        newest, edge = self._state.done.recorded[-1][1], (number + 1) * self._grid.seconds
        return WindowJob(
            stage=self._sense,
            stream=self._stream.id,
            recipe=self._recipe.key,
            number=number,
            start=number * self._grid.seconds,
            end=min(edge, newest),
            until=min(edge + self._grid.margin, newest),
            early=not self._state.ending and edge + self._grid.margin > newest,
        )

    def _backlog(self) -> float:
        return ranges.length(self._state.done.waiting_for(self._sense))

    def _is_on_air(self) -> bool:
        return self._stream.live and not self._state.ending
