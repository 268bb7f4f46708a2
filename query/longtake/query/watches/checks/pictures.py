"""Matches description and image watches against keyframe vectors, which are ready in seconds."""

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

# Scores are log-odds. A watch tries every frame, so an alert needs odds of about 3 to 1.
_ALERT_SCORE = 1.0
# An event goes on for as long as the odds are at least even.
_IN_VIEW_SCORE = 0.0

# This is stripped from a question, since the frame model understands only descriptions.
_QUESTION_FORM = re.compile(
    r"^(?:(?:is|are) there|(?:can|do) you see|does (?:it|(?:the|this) \w+) show|is|are|does|do) "
    r"|\?$",
    re.IGNORECASE,
)
# Recomputed vectors for the watches that were added under another frame model.
_retargeted: WeakKeyDictionary[FrameEncoder, dict[str, Target | None]] = WeakKeyDictionary()


def with_target(watch: Watch, encoder: FrameEncoder) -> Watch:
    """Return the watch with the vector to compare keyframes with, if its kind uses one."""
    if watch.kind in ("phrase", "entity"):
        return watch
    if watch.image is None:
        text = _QUESTION_FORM.sub("", watch.text or "") if watch.kind == "question" else watch.text
        vector, even, scale = encoder.embed_text(text or ""), encoder.even_odds_cosine, VISUAL_SCALE
    else:
        vector = encoder.embed_picture(from_jpeg(watch.image))
        even, scale = EVEN_PICTURE_COSINE, PICTURE_SCALE
    target = Target(model=encoder.name, vector=pack(vector), even=even, scale=scale)
    return watch.model_copy(update={"target": target})


def score_keyframes(
    watch: Watch, footage: WatchedStream, scan: Scan
) -> list[tuple[Keyframe, float]]:
    """Return each keyframe of a SCAN result, with its log-odds of matching the watch."""
    target, encoder = watch.target, footage.models.frames
    if not (target and target.model == scan.model) and encoder.name == scan.model:
        if watch.id not in (known := _retargeted.setdefault(encoder, {})):
            known[watch.id] = with_target(watch, encoder).target
        target = known[watch.id]
    if not (target and target.model == scan.model):
        raise InputError(
            f"{footage.window.stream.name!r} was indexed with {scan.model}; set "
            "LONGTAKE_FRAME_MODEL to that, or run `longtake retry` on the stream"
        )
    vector = unpack(target.vector)
    cosines = (float(np.dot(unpack(frame.vector), vector)) for frame in scan.keyframes)
    scores = (target.scale * (cosine - target.even) for cosine in cosines)
    return list(zip(scan.keyframes, scores, strict=True))


def in_clip(watch: Watch, footage: WatchedStream, scan: Scan, span: Range) -> list[WatchMatch]:
    since = span[0]
    frames = [
        pair for pair in score_keyframes(watch, footage, scan) if stands_for(pair[0], footage, span)
    ]
    runs = groupby(frames, key=lambda pair: pair[1] >= _IN_VIEW_SCORE)
    return [_match(watch, list(run), since) for is_held, run in runs if is_held]


def stands_for(frame: Keyframe, footage: WatchedStream, span: Range) -> bool:
    """Say whether a keyframe's run of similar frames covers any of the footage in a span."""
    since, until = span
    if frame.start >= until or frame.until <= since or frame.time >= footage.window.known_by:
        return False
    return frame.time >= since or scene_lasts_until(
        footage.index, footage.window, frame.time, since
    )


def _match(watch: Watch, run: Sequence[tuple[Keyframe, float]], since: float) -> WatchMatch:
    best, score = max(run, key=lambda pair: pair[1])
    evidence = f"looks like {watch.text or 'the image'} (score {score:.1f})"
    start, end = max(run[0][0].start, since), run[-1][0].until
    return WatchMatch(start, end, max(best.time, since), evidence, score >= _ALERT_SCORE)
