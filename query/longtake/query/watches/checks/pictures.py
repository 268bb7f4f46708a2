"""Descriptions and images go by keyframes' vectors, which are there seconds after the footage."""

import re
from collections.abc import Sequence
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np

from longtake.core.errors import InputError
from longtake.core.media.pictures import from_jpeg
from longtake.core.models.protocols import FrameEncoder
from longtake.core.ranges import Range
from longtake.core.schema.scans import Keyframe, Scan
from longtake.core.vectors import pack, unpack
from longtake.query.search.range_edges import scene_lasts_until
from longtake.query.search.signals import EVEN_PICTURE_COSINE, PICTURE_SCALE, VISUAL_SCALE
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch
from longtake.query.watches.storage.records import Target, Watch

# Points are log-odds. A watch tries every frame there is, so it wants odds of about 3 to 1.
RAISING_POINTS = 1.0
# What is known to be in view stays so for as long as that is as likely as not.
HOLDING_POINTS = 0.0

# The frame model knows descriptions, and not questions.
_ASKING = re.compile(
    r"^(?:(?:is|are) there|(?:can|do) you see|does (?:it|(?:the|this) \w+) show|is|are|does|do) "
    r"|\?$",
    re.IGNORECASE,
)
# For watches that were added under another frame model.
_retargeted: WeakKeyDictionary[FrameEncoder, dict[str, Target | None]] = WeakKeyDictionary()


def aimed(watch: Watch, encoder: FrameEncoder) -> Watch:
    """Give a watch the vector that it needs, if it needs one."""
    if watch.kind in ("phrase", "entity"):
        return watch
    if watch.image is None:
        text = _ASKING.sub("", watch.text or "") if watch.kind == "question" else watch.text
        vector, even, scale = encoder.embed_text(text or ""), encoder.even_odds_cosine, VISUAL_SCALE
    else:
        vector = encoder.embed_picture(from_jpeg(watch.image))
        even, scale = EVEN_PICTURE_COSINE, PICTURE_SCALE
    target = Target(model=encoder.name, vector=pack(vector), even=even, scale=scale)
    return watch.model_copy(update={"target": target})


def scored(watch: Watch, footage: WatchedStream, scan: Scan) -> list[tuple[Keyframe, float]]:
    """Return each keyframe with its points."""
    target, encoder = watch.target, footage.models.frames
    if not (target and target.model == scan.model) and encoder.name == scan.model:
        if watch.id not in (known := _retargeted.setdefault(encoder, {})):
            known[watch.id] = aimed(watch, encoder).target
        target = known[watch.id]
    if not (target and target.model == scan.model):
        raise InputError(
            f"{footage.window.stream.name!r} was indexed with {scan.model}; set "
            "LONGTAKE_FRAME_MODEL to that, or run `longtake retry` on the stream"
        )
    vector = unpack(target.vector)
    cosines = (float(np.dot(unpack(each.vector), vector)) for each in scan.keyframes)
    points = (target.scale * (cosine - target.even) for cosine in cosines)
    return list(zip(scan.keyframes, points, strict=True))


def in_clip(watch: Watch, footage: WatchedStream, scan: Scan, span: Range) -> list[WatchMatch]:
    since = span[0]
    frames = [each for each in scored(watch, footage, scan) if stands_for(each[0], footage, span)]
    runs = groupby(frames, key=lambda each: each[1] >= HOLDING_POINTS)
    return [_sighting(watch, list(run), since) for is_held, run in runs if is_held]


def stands_for(frame: Keyframe, footage: WatchedStream, span: Range) -> bool:
    """Say whether a keyframe stands for any of the footage in a span."""
    since, until = span
    if frame.start >= until or frame.until <= since or frame.time >= footage.window.known_by:
        return False
    return frame.time >= since or scene_lasts_until(
        footage.index, footage.window, frame.time, since
    )


def _sighting(watch: Watch, run: Sequence[tuple[Keyframe, float]], since: float) -> WatchMatch:
    best, points = max(run, key=lambda each: each[1])
    evidence = f"looks like {watch.text or 'the image'} (score {points:.1f})"
    start, end = max(run[0][0].start, since), run[-1][0].until
    return WatchMatch(start, end, max(best.time, since), evidence, points >= RAISING_POINTS)
