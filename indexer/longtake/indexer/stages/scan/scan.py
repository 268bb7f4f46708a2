"""SCAN: one clip's change scores, keyframes and vectors."""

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
from longtake.core.schema.scans import FrameChange, Keyframe, Scan, Thumbnail
from longtake.core.vectors import pack
from longtake.indexer.stages.scan.changes import THUMBNAIL_SIZE, history, reaches_back, score
from longtake.indexer.stages.scan.keyframes import is_news, runs


def scan(clip: Clip, video: bytes, frames: StreamFrames, encoder: FrameEncoder) -> Scan:
    if clip.is_sound_only:
        return Scan(model=encoder.name, keyframes=[], changes=[], head=[], tail=[])
    scaler = VideoReformatter()
    faults: list[float] = []
    fresh_starts: list[float] = []
    head: list[Thumbnail] = []
    tail: list[Thumbnail] = []
    changes: list[FrameChange] = []
    kept: list[Thumbnail] = []
    pictures: dict[float, Image] = {}
    # Decoding is over a third of the work, so it counts against the cores as a model does.
    with compute_slot():
        for time, frame in decode_clip(clip, video, faults.append, hasty=True):
            preemption_point()
            if frame.key_frame:
                fresh_starts.append(time)
            thumbnail = Thumbnail(time=time, pixels=_thumbnail_pixels(frame, scaler))
            changes.append(score(thumbnail, tail))
            if reaches_back(head):
                head.append(thumbnail)
            tail = history([*tail, thumbnail])
            if not kept or is_news(thumbnail, kept[-1], changes):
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
        for run, until in zip(found, [*(each.start for each in found[1:]), clip.end], strict=True)
    ]
    for time, picture in pictures.items():
        frames.keep(time, to_jpeg(picture))
    # A fault is handed on from picture to picture, until the codec's next keyframe.
    damaged = ranges.union(
        (fault, next((time for time in fresh_starts if time > fault), clip.end)) for fault in faults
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
    if not (times := frames.keyframe_times(clip)):
        raise BadMedia(f"the video of clip {clip.number} has expired, or is missing")
    keyframes = [
        Keyframe(
            time=time, until=until, vector=pack(encoder.embed_picture(from_jpeg(frames.at(time))))
        )
        for time, until in zip(times, [*times[1:], clip.end], strict=True)
    ]
    return Scan(model=encoder.name, keyframes=keyframes, changes=[], head=[], tail=[])
