"""SCAN's job: decodes one clip, scores each frame's change, and stores and embeds keyframes."""

from itertools import pairwise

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
from longtake.indexer.stages.scan.changes import THUMBNAIL_SIZE, history, needs_previous_clip, score
from longtake.indexer.stages.scan.keyframes import runs, should_keep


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

    Each gets a vector, since only the video could show which may share one.
    """
    if not (times := frames.keyframe_times(clip)):
        raise BadMedia(f"the video of clip {clip.number} has expired, or is missing")
    keyframes = []
    for time, until in pairwise([*times, clip.end]):
        vector = pack(encoder.embed_picture(from_jpeg(frames.at(time))))
        keyframes.append(Keyframe(time=time, until=until, vector=vector))
    return Scan(model=encoder.name, keyframes=keyframes, changes=[], head=[], tail=[])
