"""Splits footage into scenes, by finding cuts in its frames' change scores with a short look-ahead.

A large change is compared only with nearby frames that moved, so repeated pictures are ignored.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from statistics import median

from longtake.core.schema.journal import OpenScene
from longtake.core.schema.scans import MAX_SCENE_SECONDS, FrameChange, Scene
from longtake.indexer.stages.scan.changes import FLASH_SECONDS, MIN_CUT_CHANGE

# A long shot is split short of the limit, so that the rest of it is never very short.
_SPLIT_SECONDS = MAX_SCENE_SECONDS - 5
MIN_SHOT_SECONDS = 0.3
# The frames on each side that a jump is compared with.
_LOOK_FRAMES = 4
# A cut's change is this many times the motion around it.
MIN_CONTRAST = 3.0
# In fast motion no cut has that contrast, so a large change needs less if the colours change too.
_LARGE_JUMP, _LARGE_CONTRAST, _PALETTE_CONTRAST = 24.0, 1.5, 2.0
# A frame that changes less is a repeat of the one before it, with compression noise.
_MIN_MOTION = 1.0
# Motion is fluid at 20 pictures a second, and still counts as motion at one a second.
_FLUID_SECONDS, _FLUID_AROUND_SECONDS, _SLOWEST_SECONDS = 0.05, 0.17, 1.1
_RESIDUE_CONTRAST = 2.0
# A few dropped frames give a jump of up to this many times the motion.
_DROP_CONTRAST = 5.0
# A still picture changes by less than this as the encoder sharpens it.
_MIN_REAL_MOTION = 2.0
# Pictures of one shot, a second apart, seldom differ by this much.
_NEW_RESIDUE, _NEW_PALETTE = 22.0, 12.0
# A movement is ignored if the jump after it is this many times as large.
_NEGLIGIBLE_RATIO = 20.0
# A freeze is longer than this many of the usual intervals between pictures, and up to this long.
_FREEZE_INTERVALS, _FREEZE_SECONDS = 1.5, 2.1
_time = attrgetter("time")


def extend(scene: OpenScene, changes: Sequence[FrameChange]) -> tuple[list[Scene], OpenScene]:
    """Add frames to the open scene. Return the scenes that they end, and the one left open."""
    return _decide(scene, [*scene.undecided, *changes], is_final=False)


def close(scene: OpenScene, end: float) -> list[Scene]:
    """Finish the open scene, at the end of the footage or at a gap."""
    closed, scene = _decide(scene, scene.undecided, is_final=True)
    split, scene = _split_long(scene, end)
    return [*closed, *split, _ended(scene, end)]


def _decide(
    scene: OpenScene, frames: list[FrameChange], *, is_final: bool
) -> tuple[list[Scene], OpenScene]:
    closed: list[Scene] = []
    before, count = scene.decided, 0
    for frame in frames:
        beyond = bisect_right(frames, frame.time + _look_ahead(before, frame), count, key=_time)
        last = count + _LOOK_FRAMES
        if max(beyond, last) >= len(frames) and not is_final:
            break
        count += 1
        split, scene = _split_long(scene, frame.time)
        closed += split
        after = frames[count : max(beyond, last + 1)]
        if frame.time - scene.start >= MIN_SHOT_SECONDS and _is_cut(before, frame, after):
            closed.append(_ended(scene, frame.time))
            scene = OpenScene(start=frame.time, cut=True)
        scene = scene.model_copy(update={"novelty": scene.novelty + frame.novelty})
        before = _context([*before, frame])
    return closed, scene.model_copy(update={"decided": before, "undecided": frames[count:]})


def _look_ahead(before: list[FrameChange], frame: FrameChange) -> float:
    if frame.novelty < MIN_CUT_CHANGE:
        return 0
    is_clear = _still_for(before, frame) <= _FLUID_SECONDS or _is_unrelated(before, frame)
    return FLASH_SECONDS if is_clear else 2 * _SLOWEST_SECONDS


def _context(frames: list[FrameChange]) -> list[FrameChange]:
    """Return the past frames that cut detection needs: the last few, and the last with motion."""
    older, last = frames[:-_LOOK_FRAMES], frames[-_LOOK_FRAMES:]
    lately = [change for change in _moved(older) if last[-1].time - change.time <= _FREEZE_SECONDS]
    room = _LOOK_FRAMES - len(_moved(last))
    return [*lately[max(0, len(lately) - room) :], *last]


def _is_cut(before: list[FrameChange], frame: FrameChange, after: list[FrameChange]) -> bool:
    if frame.novelty < MIN_CUT_CHANGE or _is_return(frame):
        return False
    # A flash is followed by a jump as large, back to a picture that was just seen.
    soon = after[: max(_LOOK_FRAMES, bisect_right(after, frame.time + FLASH_SECONDS, key=_time))]
    if any(_is_return(later) and later.step > frame.step / 2 for later in soon):
        return False
    if _still_for(before, frame) <= _FLUID_SECONDS:
        around = _motion_around(before, frame, after, _FLUID_AROUND_SECONDS)
        is_drop = frame.step < _DROP_CONTRAST * _usual([change.step for change in around])
        return _stands_out(frame, around) and not (is_drop and _residue(frame) < MIN_CUT_CHANGE)
    if _is_unrelated(before, frame):
        return True
    # Much can move between pictures that are far apart, so motion must not explain the jump.
    around = _motion_around(before, frame, after, _SLOWEST_SECONDS)
    usual = _usual(list(map(_residue, around)))
    if _is_new(frame) and _residue(frame) >= _LARGE_CONTRAST * usual:
        return True
    is_moving = any(change.step >= _MIN_REAL_MOTION for change in around)
    is_motion = is_moving and _residue(frame) < max(MIN_CUT_CHANGE, _RESIDUE_CONTRAST * usual)
    return _stands_out(frame, around) and not (is_motion or _catches_up(before, frame, after))


def _stands_out(frame: FrameChange, around: list[FrameChange]) -> bool:
    motion = _usual([change.step for change in around])
    drift = _usual([change.palette for change in around])
    return frame.step >= MIN_CONTRAST * motion or (
        frame.step >= max(_LARGE_JUMP, _LARGE_CONTRAST * motion)
        and frame.palette >= max(MIN_CUT_CHANGE, _PALETTE_CONTRAST * drift)
    )


def _is_unrelated(before: list[FrameChange], frame: FrameChange) -> bool:
    """Say whether a frame is a wholly new picture, after a stillness of `MIN_SHOT_SECONDS`."""
    notable = [change for change in before if change.step * _NEGLIGIBLE_RATIO >= frame.step]
    return _is_new(frame) and _still_for(notable, frame) >= MIN_SHOT_SECONDS


def _is_new(frame: FrameChange) -> bool:
    return _residue(frame) >= _NEW_RESIDUE and frame.palette >= _NEW_PALETTE


def _catches_up(before: list[FrameChange], frame: FrameChange, after: list[FrameChange]) -> bool:
    """Say whether a frame's change is only the motion that was missed while the video froze."""
    earlier, later = _moved(before), _moved(after)[:_LOOK_FRAMES]
    if len(earlier) < 2 or not later:
        return False
    missed = _still_for(before, frame) * (len(earlier) - 1) / (earlier[-1].time - earlier[0].time)
    motion = min(median(change.step for change in side) for side in (earlier, later))
    # The difference between two pictures grows more slowly than the time between them.
    return missed > _FREEZE_INTERVALS and frame.step < MIN_CONTRAST * motion * math.sqrt(missed)


def _motion_around(
    before: list[FrameChange], frame: FrameChange, after: list[FrameChange], seconds: float
) -> list[FrameChange]:
    """Return the nearest frames with motion on each side, stopping at a pause of over `seconds`."""
    around: list[FrameChange] = []
    for side in (before[::-1], after):
        chain, has_rested = [frame], False
        for change in side:
            if change.step < _MIN_MOTION:
                has_rested = True
            elif has_rested and abs(change.time - chain[-1].time) > seconds:
                break
            else:
                chain, has_rested = [*chain, change], False
        around += chain[1 : 1 + _LOOK_FRAMES]
    return around


def _moved(frames: list[FrameChange]) -> list[FrameChange]:
    return [change for change in frames if change.step >= _MIN_MOTION]


def _still_for(before: list[FrameChange], frame: FrameChange) -> float:
    return round(frame.time - moved[-1].time, 3) if (moved := _moved(before)) else math.inf


def _residue(frame: FrameChange) -> float:
    return frame.step / 2 if frame.residue is None else frame.residue


def _usual(scores: list[float]) -> float:
    """Return the second largest score, or 0. The largest may be another cut."""
    return sum(sorted(scores)[-2:-1])


def _is_return(frame: FrameChange) -> bool:
    """Say whether a frame goes back to a picture that was just seen, as after a flash."""
    return frame.novelty < frame.step / 2


def _split_long(scene: OpenScene, time: float) -> tuple[list[Scene], OpenScene]:
    split = []
    while time - scene.start > MAX_SCENE_SECONDS:
        edge = round(scene.start + _SPLIT_SECONDS, 3)
        split.append(_ended(scene, edge))
        scene = OpenScene(start=edge, cut=False)
    return split, scene


def _ended(scene: OpenScene, end: float) -> Scene:
    return Scene(start=scene.start, end=end, cut=scene.cut, novelty=round(scene.novelty, 1))
