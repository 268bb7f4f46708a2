"""Apply a crop that only the container states."""

import io
from dataclasses import dataclass

import av

from longtake.core.media.filters import filter_graph
from longtake.ingest.formats import ebml

_TRACKS, _TRACK, _VIDEO = 0x1654AE6B, 0xAE, 0xE0
_LEFT, _TOP, _RIGHT, _BOTTOM = 0x54CC, 0x54BB, 0x54DD, 0x54AA
# A thinner margin is a codec's padding. It shows nothing, and is not worth a proxy.
_THINNEST_MARGIN = 0.03


@dataclass(frozen=True)
class Crop:
    left: int
    top: int
    right: int
    bottom: int

    def apply(self, frame: av.VideoFrame) -> av.VideoFrame:
        width, height = frame.width - self.left - self.right, frame.height - self.top - self.bottom
        if min(width, height) < 2:
            return frame
        graph = filter_graph(frame, "crop", f"{width}:{height}:{self.left}:{self.top}")
        graph.configure()
        graph.vpush(frame)
        return graph.vpull()


def stated_crop(video: av.VideoStream) -> Crop | None:
    """PyAV does not show a track's crop, but does pass it on to a Matroska header."""
    if not video.container.format.name.startswith(("mov", "matroska")):
        return None
    buffer = io.BytesIO()
    try:
        with av.open(buffer, "w", format="matroska") as output:
            output.add_stream_from_template(video, opaque=True)
            output.start_encoding()
    except (ValueError, av.FFmpegError):  # Matroska has no place for its codec.
        return None
    stated = ebml.content(buffer.getvalue(), ebml.SEGMENT, _TRACKS, _TRACK, _VIDEO)
    crop = Crop(*(int.from_bytes(ebml.content(stated, s)) for s in (_LEFT, _TOP, _RIGHT, _BOTTOM)))
    is_thin = (
        crop.left + crop.right <= _THINNEST_MARGIN * video.codec_context.width
        and crop.top + crop.bottom <= _THINNEST_MARGIN * video.codec_context.height
    )
    return None if is_thin else crop
