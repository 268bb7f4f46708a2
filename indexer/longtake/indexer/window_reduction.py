"""Releases HEAR's or READ's windows along a fixed grid, and joins what comes back, in order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from longtake.core import ranges
from longtake.core.archive import Archive
from longtake.core.journal import Entry, Heard, Passed, Read, Recipe, Sense
from longtake.core.records import Stream
from longtake.indexer import hear, lines, read, showings
from longtake.indexer.jobs import WindowJob
from longtake.indexer.leases import Leases
from longtake.indexer.results import Results
from longtake.indexer.state import State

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
        archive: Archive,
        stream: Stream,
        recipe: Recipe,
        state: State,
        leases: Leases,
    ) -> None:
        self._sense = sense
        self._grid = _GRIDS[sense]
        self._stream = stream
        self._recipe = recipe
        self._state = state
        self._leases = leases
        self._results = Results(archive, stream.id)

    def next_entry(self) -> Entry | None:
        if not (job := next(self._waiting(), None)):
            return None
        if skipped := self._past_hope(job):
            return Passed(outcome=self._state.done.SKIPPED[self._sense], ranges=skipped)
        if not (finished := self._leases.collect(job)):
            return None
        if entry := self._heard(job) if self._sense == "hear" else self._read(job):
            return entry
        if finished.problem:
            outcome = self._state.done.FAILED[self._sense]
            return Passed(outcome=outcome, ranges=[(job.start, job.end)], problem=finished.problem)
        return None

    def wanted(self) -> Iterator[WindowJob]:
        return islice(self._waiting(), WINDOWS_AHEAD)

    def is_worth_retrying(self) -> bool:
        done = self._state.done
        skipped = done.of(done.SKIPPED[self._sense])
        if self._sense == "hear":
            skipped = ranges.remove(skipped, 0, self._soundless_until())
        # With the backlog still full, skipped windows would only be skipped again.
        has_room = not self._is_on_air() or self._backlog() <= LIVE_BACKLOG_SECONDS / 2
        return bool(done.of(done.FAILED[self._sense]) or (skipped and has_room))

    def _past_hope(self, first: WindowJob) -> ranges.Ranges:
        if self._sense == "hear" and first.start < (until := self._soundless_until()):
            lost = (job for job in self.wanted() if job.start < until)
            if spans := [(e.start, e.end) for e in lost if self._results.needs_sound(e)]:
                return ranges.union(spans)
        if self._is_on_air() and self._backlog() > LIVE_BACKLOG_SECONDS:
            unsent = islice(self._waiting(), WINDOWS_AHEAD, WINDOWS_AHEAD + 1)
            return [(job.start, job.end) for job in unsent]
        return []

    def _soundless_until(self) -> float:
        """The end of the last window whose own sound has all gone with the video."""
        gone, size = self._state.expired.video.time, self._grid.seconds
        recorded = self._state.done.recorded
        is_all = self._state.ending and recorded and gone >= recorded[-1][1]
        return gone if is_all else gone // size * size

    def _heard(self, job: WindowJob) -> Heard | None:
        if not (hearing := self._results.hearing(job)):
            return None
        state = self._state
        last = state.last_line if state.heard_until == job.start else None
        joined = lines.join(last, hearing)
        before = [word for word in state.last_words if joined and word.start < joined[0].start]
        return Heard(
            start=job.start,
            end=job.end,
            text_model=hearing.text_model,
            before=before if last else [],
            lines=joined,
            wordless=hearing.wordless,
            notes=hearing.notes,
        )

    def _read(self, job: WindowJob) -> Read | None:
        if not (reading := self._results.reading(job)):
            return None
        shown = showings.follow(self._state.showings_before(job.start), reading)
        return Read(
            start=job.start,
            end=job.end,
            text_model=reading.text_model,
            showings=shown,
            unread=reading.unread,
        )

    def _waiting(self) -> Iterator[WindowJob]:
        """Yield each window that holds footage to be done, once all that it reads is there."""
        state, size = self._state, self._grid.seconds
        if not state.done.recorded:
            return
        newest, number = state.done.recorded[-1][1], 0
        # After a retry, READ must not overtake the keyframes that SCAN is making again.
        scanning = state.done.unscanned() if self._sense == "read" else []
        for start, end in state.done.waiting_for(self._sense):
            first = max(number, int(start // size))
            for number in range(first, math.ceil(end / size)):
                edge = (number + 1) * size
                is_early = not state.ending and edge + self._grid.margin > newest
                if is_early or (scanning and edge > scanning[0][0]):
                    return
                yield WindowJob(
                    stage=self._sense,
                    stream=self._stream.id,
                    recipe=self._recipe.key,
                    number=number,
                    start=number * size,
                    end=min(edge, newest),
                    until=min(edge + self._grid.margin, newest),
                )
            number = math.ceil(end / size)

    def _backlog(self) -> float:
        return ranges.length(self._state.done.waiting_for(self._sense))

    def _is_on_air(self) -> bool:
        return self._stream.live and not self._state.ending
