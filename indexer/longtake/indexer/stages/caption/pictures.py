"""Chooses the pictures that an able model is shown: a scene's frames, and the known characters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from longtake.core.media.frames import PICTURE_SIDE, StreamFrames
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.schema.captions import FrameRegion
from longtake.core.schema.scans import Scene

MAX_FRAMES = 10
_SECONDS_A_FRAME = 3
# A shorter shot has no room for a second action.
_ONE_FRAME_SECONDS = 1.5
# The foot of the picture is not compared, since a ticker there changes in every frame.
_COMPARED_SIZE, _TICKER_ROWS = (64, 36), 4
# Frames are alike unless this share of their pixels differs by this much. A figure far off is
# above it, and noise, a clock's digits and a slow change of light are below.
_CHANGED_SHARE, _CHANGED_LEVEL = 0.004, 24
# A sheet is no larger than a frame: two rows of four small cells, or two large cells.
_SMALL_CELL, _LARGE_CELL = (192, 216), (384, 432)
_NUMBER_HEIGHT, _GAP = 26, 6


@dataclass(frozen=True, eq=False)
class SceneFrame:
    time: float
    jpeg: bytes
    levels: NDArray[np.int16]
    returns: list[float] = field(default_factory=list)
    """The later times at which the picture went back to this."""

    @classmethod
    def at(cls, frames: StreamFrames, time: float) -> Self:
        jpeg = frames.at(time)
        small = from_jpeg(jpeg).resize(_COMPARED_SIZE, Image.Resampling.BOX)
        return cls(time, jpeg, np.asarray(small, np.int16)[:-_TICKER_ROWS])

    def changed_share(self, other: Self) -> float:
        return float((abs(self.levels - other.levels).max(2) > _CHANGED_LEVEL).mean())

    def label(self, number: int, start: float) -> str:
        times = " and again at ".join(
            f"{time - start:.1f} s" for time in (self.time, *self.returns)
        )
        return f"Frame {number}, at {times}:"


def scene_frames(
    frames: StreamFrames, scene: Scene, ranked: list[float], most: int
) -> list[SceneFrame]:
    """Return the frames that a scene needs, in order: one for a still, and more as it changes.

    `ranked` has the times of the keyframes with vectors, most typical first.
    """
    seconds = scene.end - scene.start
    wanted = 1 if seconds < _ONE_FRAME_SECONDS else 1 + math.ceil(seconds / _SECONDS_A_FRAME)
    # Keyframes with no vector of their own are shown too, since they show the motion.
    ranked = [*ranked, *(time for time in frames.keyframe_times(scene) if time not in ranked)]
    first, *runs = np.array_split(sorted(ranked), min(wanted, most, MAX_FRAMES, len(ranked)))
    last = SceneFrame.at(frames, min(first.tolist(), key=ranked.index))
    chosen = [last]

    def novelty(frame: SceneFrame) -> float:
        return min(map(frame.changed_share, chosen))

    for run in runs:
        # Not the most typical frame, which is the empty road between two cars.
        frame = max((SceneFrame.at(frames, time) for time in run.tolist()), key=novelty)
        if novelty(frame) >= _CHANGED_SHARE:
            chosen.append(last := frame)
        elif frame.changed_share(last) >= _CHANGED_SHARE:
            last = min(chosen, key=frame.changed_share)
            last.returns.append(frame.time)
    return chosen


def portraits(frames: StreamFrames, looks: Mapping[int, FrameRegion]) -> dict[int, Image.Image]:
    """Crop each of these numbered regions from its keyframe, unless that has expired."""
    kept = {number: frames.kept(look.time) for number, look in looks.items()}
    return {n: crop(from_jpeg(jpeg), looks[n].box) for n, jpeg in kept.items() if jpeg}


def contact_sheet(crops: Mapping[int, Image.Image]) -> bytes:
    """Put crops in one picture, each under its number, since many servers charge by the picture."""
    width, height = _LARGE_CELL if len(crops) <= 2 else _SMALL_CELL
    columns = min(len(crops), PICTURE_SIDE // width)
    sheet = Image.new("RGB", (columns * width, math.ceil(len(crops) / columns) * height))
    room = (width - _GAP, height - _NUMBER_HEIGHT - _GAP)
    for place, (number, picture) in enumerate(crops.items()):
        left, top = place % columns * width, place // columns * height
        ImageDraw.Draw(sheet).text((left + _GAP, top), str(number), "white", font_size=22)
        sheet.paste(ImageOps.contain(picture, room), (left + _GAP // 2, top + _NUMBER_HEIGHT))
    return to_jpeg(sheet)
