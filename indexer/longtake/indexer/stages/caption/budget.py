"""Keeps captions within a number of calls for each hour of footage.

An hour's calls come due minute by minute, and those not used are carried on to its end. Each minute
spends what is due on its most novel scenes. All of it follows from the journal and the limit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from longtake.core import ranges
from longtake.core.schema.journal import RangesSkipped
from longtake.core.schema.scans import Scene
from longtake.indexer.stages.caption.caption import MAX_SUBJECTS
from longtake.indexer.state.contents import MAX_SCENE_SECONDS
from longtake.indexer.state.spending import CALLS_PER_SCENE, HOUR_MINUTES, MINUTE_SECONDS, minute_of
from longtake.indexer.state.stream_state import StreamState

# More than can start in a minute, so this far past a scene the backlog has all its rivals.
SCENES_IN_A_MINUTE = 256
_WITH_CLOSE_CALLS = CALLS_PER_SCENE + MAX_SUBJECTS["full"]


@dataclass(frozen=True)
class CaptionBudget:
    calls_per_hour: int
    state: StreamState

    def refused(self, waiting: list[Scene]) -> RangesSkipped | None:
        """Skip those of the first minute's scenes that it has no calls for."""
        for minute, scenes in self._whole_minutes(waiting):
            dullest = _by_novelty(scenes)[self._room(minute) // CALLS_PER_SCENE :]
            spans = ranges.union((scene.start, scene.end) for scene in dullest)
            cause = f"captions are held to caption_calls_per_hour, {self.calls_per_hour}"
            return (
                RangesSkipped(outcome="caption_skipped", ranges=spans, problem=cause)
                if spans
                else None
            )
        return None

    def granted(self, waiting: list[Scene]) -> set[Scene]:
        """Return those that have their calls, whatever the ones before them turn out to cost."""
        sure: set[Scene] = set()
        earlier = 0
        for minute, scenes in self._whole_minutes(waiting):
            room = max(0, self._room(minute) - earlier * _WITH_CLOSE_CALLS)
            sure.update(_by_novelty(scenes)[: room // CALLS_PER_SCENE])
            earlier += len(scenes)
        return sure

    def close_calls(self, waiting: list[Scene]) -> int:
        """Say how many the first scene may have. They come out of the next minute's calls."""
        minute, scenes = next(self._whole_minutes(waiting))
        return max(0, self._room(minute, later=1) - len(scenes) * CALLS_PER_SCENE)

    def has_room_in(self, spans: ranges.Ranges) -> bool:
        """Say whether there are calls for any of the scenes that make up these ranges."""
        minutes = {
            minute
            for start, end in spans
            # The last scene may only run on into a later minute.
            for last_start in [max(start, end - MAX_SCENE_SECONDS)]
            for minute in range(minute_of(start), minute_of(last_start) + 1)
        }
        return any(self._room(minute) >= CALLS_PER_SCENE for minute in minutes)

    def _whole_minutes(self, waiting: list[Scene]) -> Iterator[tuple[int, list[Scene]]]:
        for minute, scenes in groupby(waiting, lambda scene: minute_of(scene.start)):
            if self.state.uncut_from() < (minute + 1) * MINUTE_SECONDS:
                return
            yield minute, list(scenes)

    def _room(self, minute: int, later: int = 0) -> int:
        """On a retry, later minutes have already spent some of what this one left."""
        hour, first = divmod(minute, HOUR_MINUTES)
        spent = list(accumulate(self.state.spending.in_hour(hour)))
        return max(0, min(self._due(n) - spent[n] for n in range(first + later, len(spent))))

    def _due(self, minute: int) -> int:
        """Rounded up to whole scenes, so that even a short file gets a caption."""
        scenes = math.ceil(self.calls_per_hour * (minute + 1) / (HOUR_MINUTES * CALLS_PER_SCENE))
        return min(self.calls_per_hour, scenes * CALLS_PER_SCENE)


def _by_novelty(scenes: list[Scene]) -> list[Scene]:
    return sorted(scenes, key=lambda scene: (-scene.novelty, scene.start))
