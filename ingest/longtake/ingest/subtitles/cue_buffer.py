"""Holds subtitle cues until the clips that they overlap are cut."""

import heapq
from collections.abc import Iterable
from itertools import count

from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip, Cue
from longtake.core.subtitles.cues import MAX_CUE_DELAY_SECONDS

# A cue is stored with each clip that it overlaps, so its length is capped.
LONGEST_CUE_SECONDS = 300.0

TOO_LATE = Note(
    kind="subtitles",
    text=f"subtitles that came over "
    f"{MAX_CUE_DELAY_SECONDS:.0f} s after their footage were left out",
)


class CueBuffer:
    """A queue of cues on the stream's timeline. Each goes into every clip that it overlaps."""

    def __init__(self, cues: Iterable[Cue] = ()) -> None:
        self._order = count()
        self._waiting: list[tuple[float, int, Cue]] = []
        self._showing: list[Cue] = []
        self._filled: tuple[float, float] | None = None
        self._notes: list[Note] = []
        for cue in cues:
            self.add(cue)

    def add(self, cue: Cue) -> None:
        if self._filled and self._filled[0] < cue.end <= self._filled[1] - MAX_CUE_DELAY_SECONDS:
            self._notes = [TOO_LATE]
        heapq.heappush(self._waiting, (cue.start, next(self._order), bounded(cue)))

    def fill(self, clip: Clip) -> Clip:
        """Replace a clip's cues with the buffered ones that overlap it. Call it in clip order."""
        self._showing = [cue for cue in self._showing if cue.end > clip.start]
        while self._waiting and self._waiting[0][0] < clip.end:
            cue = heapq.heappop(self._waiting)[2]
            if cue.end > max(0, clip.start - MAX_CUE_DELAY_SECONDS):
                self._showing.append(cue)
        self._filled = (self._filled[0] if self._filled else clip.start, clip.end)
        cues = [cue.moved(-clip.start) for cue in self._showing]
        return with_notes(with_cues(clip, cues), self._notes)


def bounded(cue: Cue) -> Cue:
    end = min(max(cue.end, cue.start + 0.001), cue.start + LONGEST_CUE_SECONDS)
    return cue.model_copy(update={"end": end})


def with_cues(clip: Clip, cues: list[Cue]) -> Clip:
    return clip.model_copy(update={"cues": cues, "open_cue": None})


def with_notes(clip: Clip, notes: Iterable[Note]) -> Clip:
    return clip.model_copy(update={"notes": list(dict.fromkeys([*clip.notes, *notes]))})
