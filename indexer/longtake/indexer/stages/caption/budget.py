"""Keeps captioning within `caption_calls_per_hour`, a number of model calls per hour of footage.

An hour's calls are released minute by minute, and unused ones carry over within the hour. Each
minute spends its calls on its most novel scenes. The choice depends only on the journal and the
limit, so it is the same after a restart.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby, islice

from longtake.core import ranges
from longtake.core.schema.journal import RangesSkipped
from longtake.core.schema.scans import MAX_SCENE_SECONDS, Scene
from longtake.indexer.stages.caption.subjects import MAX_SUBJECTS
from longtake.indexer.state.spending import HOUR_MINUTES, MINUTE_SECONDS, minute_of
from longtake.indexer.state.stream_state import StreamState

# More scenes than can start in one minute, so reading this far ahead sees a whole minute.
SCENES_IN_A_MINUTE = 256


@dataclass(frozen=True)
class CaptionBudget:
    """Picks the scenes that the budget can caption, from `waiting`: the oldest ones, in order."""

    calls_per_hour: int
    state: StreamState

    def refused(self, waiting: list[Scene]) -> RangesSkipped | None:
        """Return an entry that skips the over-budget scenes of the earliest waiting minute."""
        for minute, scenes in islice(self._whole_minutes(waiting), 1):
            dullest = _by_novelty(scenes)[self._calls_left(minute) // self._per_scene :]
            if spans := ranges.union((scene.start, scene.end) for scene in dullest):
                cause = f"captions are held to caption_calls_per_hour, {self.calls_per_hour}"
                return RangesSkipped(outcome="caption_skipped", ranges=spans, problem=cause)
        return None

    def granted(self, waiting: list[Scene]) -> set[Scene]:
        """Return the waiting scenes that fit the budget even if earlier ones cost the maximum."""
        sure: set[Scene] = set()
        earlier, worst = 0, self._per_scene + MAX_SUBJECTS
        for minute, scenes in self._whole_minutes(waiting):
            room = max(0, self._calls_left(minute) - earlier * worst)
            sure.update(_by_novelty(scenes)[: room // self._per_scene])
            earlier += len(scenes)
        return sure

    def max_close_calls(self, waiting: list[Scene]) -> int:
        """Return how many verdict jobs the next minute's budget allows the first waiting scene."""
        minute, scenes = next(self._whole_minutes(waiting))
        return max(0, self._calls_left(minute, later=1) - len(scenes) * self._per_scene)

    def has_calls_for(self, spans: ranges.Ranges) -> bool:
        """Say whether the budget can still pay to caption any scene in these time ranges."""
        minutes = {
            minute
            for start, end in spans
            # The last scene may only run on into a later minute.
            for last_start in [max(start, end - MAX_SCENE_SECONDS)]
            for minute in range(minute_of(start), minute_of(last_start) + 1)
        }
        return any(self._calls_left(minute) >= self._per_scene for minute in minutes)

    @property
    def _per_scene(self) -> int:
        return self.state.calls_per_scene

    def _whole_minutes(self, waiting: list[Scene]) -> Iterator[tuple[int, list[Scene]]]:
        for minute, scenes in groupby(waiting, lambda scene: minute_of(scene.start)):
            if self.state.uncut_from() < (minute + 1) * MINUTE_SECONDS:
                return
            yield minute, list(scenes)

    def _calls_left(self, minute: int, later: int = 0) -> int:
        """Return a minute's unspent model calls, less any that later minutes already used."""
        hour, first = divmod(minute, HOUR_MINUTES)
        spent = list(accumulate(self.state.spending.in_hour(hour)))
        spare = (self._calls_released(n) - spent[n] for n in range(first + later, len(spent)))
        return max(0, min(spare))

    def _calls_released(self, minute: int) -> int:
        """Return the calls allowed from the hour's start to the end of this minute of it."""
        # Rounded up, so that a short file gets a caption.
        scenes = math.ceil(self.calls_per_hour * (minute + 1) / (HOUR_MINUTES * self._per_scene))
        return min(self.calls_per_hour, scenes * self._per_scene)


def _by_novelty(scenes: list[Scene]) -> list[Scene]:
    return sorted(scenes, key=lambda scene: (-scene.novelty, scene.start))
