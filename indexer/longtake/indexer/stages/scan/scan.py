"""SCAN's job: decodes one clip, scores each frame's change, and stores and embeds keyframes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from PIL.Image import Image

from longtake.core import ranges
from longtake.core.errors import BadMedia
from longtake.core.media.frames import StreamFrames, decode_clip, display_picture
from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.media.tonemap import is_hdr, tone_mapped
from longtake.core.models.protocols import FrameEncoder
from longtake.core.models.scheduler import compute_slot, preemption_point
from longtake.core.schema.clips import Clip
from longtake.core.schema.journal import OpenScene
from longtake.core.schema.scans import FrameChange, Keyframe, Scan, Thumbnail
from longtake.core.vectors import pack
from longtake.indexer.stages.scan import cuts
from longtake.indexer.stages.scan.changes import (
    MIN_CUT_CHANGE,
    THUMBNAIL_SIZE,
    colour_distance,
    distance,
    history,
    needs_previous_clip,
    score,
)

# While the picture moves, one frame a second is kept, for OCR and for display.
_KEPT_EVERY_SECONDS = 1.0
# Above the noise of a still picture after compression, and below a figure crossing a wide shot.
_MIN_DRIFT = 1.5
_SETTLE_FRAMES = 3
_JUMP_FRAMES = 10
# Motion alone changes a vector little. What enters or leaves the picture changes its colours.
_MAX_COLOUR_DISTANCE = 5.0
_LONGEST_RUN_SECONDS = 4.0


def scan(clip: Clip, video: bytes, frames: StreamFrames, encoder: FrameEncoder) -> Scan:
    if clip.is_sound_only:
        return Scan(model=encoder.name, keyframes=[], changes=[], head=[], tail=[])
    scaler = VideoReformatter()
    errors: list[float] = []
    intra_frames: list[float] = []
    head: list[Thumbnail] = []
    tail: list[Thumbnail] = []
    changes: list[FrameChange] = []
    kept: list[Thumbnail] = []
    pictures: dict[float, Image] = {}
    # Decoding is over a third of the work, so it counts against the cores as a model does.
    with compute_slot():
        for time, frame in decode_clip(clip, video, errors.append, hasty=True):
            preemption_point()
            if frame.key_frame:
                intra_frames.append(time)
            thumbnail = Thumbnail(time=time, pixels=_thumbnail_pixels(frame, scaler))
            changes.append(score(thumbnail, tail))
            if needs_previous_clip(head):
                head.append(thumbnail)
            tail = history([*tail, thumbnail])
            if not kept or should_keep(thumbnail, kept[-1], changes):
                kept.append(thumbnail)
                pictures[time] = display_picture(clip, frame)
    found = list(runs(kept, changes))
    keyframes = [
        Keyframe(
            time=run.typical,
            lead=round(run.typical - run.start, 3),
            until=until,
            vector=pack(encoder.embed_picture(pictures[run.typical])),
        )
        for run, until in zip(found, [*(run.start for run in found[1:]), clip.end], strict=True)
    ]
    for time, picture in pictures.items():
        frames.keep(time, to_jpeg(picture))
    # A decoding error spoils each later picture, up to the codec's next intra frame.
    damaged = ranges.union(
        (error, next((time for time in intra_frames if time > error), clip.end)) for error in errors
    )
    return Scan(
        model=encoder.name,
        keyframes=keyframes,
        changes=changes,
        head=head,
        tail=tail,
        damaged=damaged,
    )


def _thumbnail_pixels(frame: VideoFrame, scaler: VideoReformatter) -> bytes:
    small = scaler.reformat(
        frame, *THUMBNAIL_SIZE, "rgb24", interpolation=Interpolation.AREA, threads=1
    )
    # HDR's own values have less contrast than the thresholds for cuts expect.
    pixels = tone_mapped(small.to_image(), frame) if is_hdr(frame) else small.to_ndarray()
    return pixels.tobytes()


def rescan(clip: Clip, frames: StreamFrames, encoder: FrameEncoder) -> Scan:
    """Embed a clip's stored keyframes with a new model, once its video has expired.

    Each gets its own vector, since choosing those that can share one needs the video.
    """
    if not (times := frames.keyframe_times(clip)):
        raise BadMedia(f"the video of clip {clip.number} has expired, or is missing")
    keyframes = []
    for time, until in pairwise([*times, clip.end]):
        vector = pack(encoder.embed_picture(from_jpeg(frames.at(time))))
        keyframes.append(Keyframe(time=time, until=until, vector=vector))
    return Scan(model=encoder.name, keyframes=keyframes, changes=[], head=[], tail=[])


@dataclass(frozen=True)
class KeyframeRun:
    """Consecutive keyframes that are alike, and share the vector of the one at time `typical`."""

    start: float
    typical: float


def should_keep(frame: Thumbnail, last_kept: Thumbnail, changes: list[FrameChange]) -> bool:
    """Say whether a frame differs enough from the last keyframe to be kept as the next one."""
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
    # Only the first two are candidates, since a search whose range ends before the chosen frame
    # misses the whole run. A tie goes to the later, which is nearer the middle of the run.
    return min(reversed(run[:2]), key=lambda picture: _furthest(picture, run))


def _furthest(picture: Thumbnail, run: list[Thumbnail]) -> float:
    return max(colour_distance(picture, other) for other in run)
