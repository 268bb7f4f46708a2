"""Which pictures of a clip SCAN keeps, and which of those it embeds."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from longtake.core.schema.journal import OpenScene
from longtake.core.schema.scans import FrameChange, Thumbnail
from longtake.indexer.stages.scan import cuts
from longtake.indexer.stages.scan.changes import MIN_CUT_CHANGE, distance, recolouring

# While the picture moves, one a second is kept, for READ and for showing.
_KEPT_EVERY_SECONDS = 1.0
# Above the noise of a still picture after compression, and below a figure crossing a wide shot.
_MIN_DRIFT = 1.5
_SETTLE_FRAMES = 3
_JUMP_FRAMES = 10
# Motion alone changes a vector little. What enters or leaves the picture changes its colours.
_MOST_RECOLOURING = 5.0
_LONGEST_RUN_SECONDS = 4.0


@dataclass(frozen=True)
class KeyframeRun:
    """Kept pictures that are alike enough to share a vector."""

    start: float
    typical: float


def is_news(frame: Thumbnail, last_kept: Thumbnail, changes: list[FrameChange]) -> bool:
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
    """Divide a clip's kept pictures, never across a cut."""
    # The shot that the clip opens in began earlier, and may end at once.
    opening = OpenScene(start=kept[0].time - cuts.MIN_SHOT_SECONDS, cut=False)
    closed, last = cuts.extend(opening, changes)
    edges = [each.start for each in (*closed, *cuts.close(last, changes[-1].time)) if each.cut]
    for _, shot in groupby(kept, lambda each: bisect_right(edges, each.time)):
        run: list[Thumbnail] = []
        for picture in shot:
            if run and not _are_alike([*run, picture]):
                yield KeyframeRun(run[0].time, _most_typical(run).time)
                run = []
            run.append(picture)
        yield KeyframeRun(run[0].time, _most_typical(run).time)


def _are_alike(run: list[Thumbnail]) -> bool:
    is_short = run[-1].time - run[0].time < _LONGEST_RUN_SECONDS - 1e-6
    return is_short and _furthest(_most_typical(run), run) <= _MOST_RECOLOURING


def _most_typical(run: list[Thumbnail]) -> Thumbnail:
    # One of the first two, since a search that ends before it finds nothing of the run. In a tie,
    # the later is nearer the middle of the footage that it stands for.
    return min(reversed(run[:2]), key=lambda each: _furthest(each, run))


def _furthest(picture: Thumbnail, run: list[Thumbnail]) -> float:
    return max(recolouring(picture, other) for other in run)
