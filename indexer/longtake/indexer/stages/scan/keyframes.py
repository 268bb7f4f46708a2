"""Chooses which frames of a clip SCAN keeps as keyframes, and which of those it embeds."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from longtake.core.schema.journal import OpenScene
from longtake.core.schema.scans import FrameChange, Thumbnail
from longtake.indexer.stages.scan import cuts
from longtake.indexer.stages.scan.changes import MIN_CUT_CHANGE, colour_distance, distance

# While the picture moves, one frame a second is kept, for OCR and for display.
_KEPT_EVERY_SECONDS = 1.0
# Above the noise of a still picture after compression, and below a figure crossing a wide shot.
_MIN_DRIFT = 1.5
_SETTLE_FRAMES = 3
_JUMP_FRAMES = 10
# Motion alone changes a vector little. What enters or leaves the picture changes its colours.
_MAX_COLOUR_DISTANCE = 5.0
_LONGEST_RUN_SECONDS = 4.0


@dataclass(frozen=True)
class KeyframeRun:
    """Consecutive keyframes that are alike, and share the vector of the one at time `typical`."""

    start: float
    typical: float


def should_keep(frame: Thumbnail, last_kept: Thumbnail, changes: list[FrameChange]) -> bool:
    """Say whether a frame shows something that the last one kept does not."""
    waited = frame.time - last_kept.time
    if waited >= _KEPT_EVERY_SECONDS - 1e-6:
        return distance(frame, last_kept) >= _MIN_DRIFT
    # A shot shorter than a second gets a picture too, once the jump into it has settled.
    motion = max(change.step for change in changes[-_SETTLE_FRAMES:])
    least = max(MIN_CUT_CHANGE, cuts.MIN_CONTRAST * motion)
    jumped = any(
        change.time > last_kept.time and change.novelty >= least
        for change in changes[-_JUMP_FRAMES:-_SETTLE_FRAMES]
    )
    return jumped and waited >= cuts.MIN_SHOT_SECONDS


def runs(kept: Sequence[Thumbnail], changes: Sequence[FrameChange]) -> Iterator[KeyframeRun]:
    """Group a clip's keyframes into runs that can share a vector. No run crosses a cut."""
    # The shot that the clip opens in began earlier, and may end at once.
    opening = OpenScene(start=kept[0].time - cuts.MIN_SHOT_SECONDS, cut=False)
    closed, last = cuts.extend(opening, changes)
    edges = [scene.start for scene in (*closed, *cuts.close(last, changes[-1].time)) if scene.cut]
    for _, shot in groupby(kept, lambda picture: bisect_right(edges, picture.time)):
        run: list[Thumbnail] = []
        for picture in shot:
            if run and not _are_alike([*run, picture]):
                yield KeyframeRun(run[0].time, _most_typical(run).time)
                run = []
            run.append(picture)
        yield KeyframeRun(run[0].time, _most_typical(run).time)


def _are_alike(run: list[Thumbnail]) -> bool:
    is_short = run[-1].time - run[0].time < _LONGEST_RUN_SECONDS - 1e-6
    return is_short and _furthest(_most_typical(run), run) <= _MAX_COLOUR_DISTANCE


def _most_typical(run: list[Thumbnail]) -> Thumbnail:
    # One of the first two, since a search that ends before it finds nothing of the run. In a tie,
    # the later is nearer the middle of the footage that it stands for.
    return min(reversed(run[:2]), key=lambda picture: _furthest(picture, run))


def _furthest(picture: Thumbnail, run: list[Thumbnail]) -> float:
    return max(colour_distance(picture, other) for other in run)
