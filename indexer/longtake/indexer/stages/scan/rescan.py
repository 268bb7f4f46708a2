"""SCAN for a clip whose video has expired: a new model embeds the keyframes that are left.

It embeds every one, since only the video could say which may share a vector.
"""

from longtake.core.errors import BadMedia
from longtake.core.media.frames import Frames
from longtake.core.media.pictures import from_jpeg
from longtake.core.models.protocols import FrameEncoder
from longtake.core.schema.streams import Clip, Keyframe, Scan
from longtake.core.vectors import pack


def rescan(clip: Clip, frames: Frames, encoder: FrameEncoder) -> Scan:
    if not (times := frames.kept_in(clip)):
        raise BadMedia(f"the video of clip {clip.number} has expired, or is missing")
    keyframes = [
        Keyframe(
            time=time, until=until, vector=pack(encoder.embed_picture(from_jpeg(frames.at(time))))
        )
        for time, until in zip(times, [*times[1:], clip.end], strict=True)
    ]
    return Scan(model=encoder.name, keyframes=keyframes, changes=[], head=[], tail=[])
