"""One clip as fragmented MP4."""

import io
from dataclasses import dataclass

import av

from longtake.core.errors import BadMedia
from longtake.core.recording import Recording
from longtake.core.records import Clip
from longtake.query.playback.audio import add_sound
from longtake.query.playback.video import add_pictures

_MUXER_OPTIONS = {
    # frag_discont keeps the packets' own times, where a file would start again from 0.
    "movflags": "empty_moov+default_base_moof+frag_custom+frag_discont+negative_cts_offsets"
    "+skip_trailer",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
    "fflags": "+bitexact",
}


@dataclass(frozen=True)
class Segment:
    init: bytes
    """It depends on the clip alone, so it fits the media that another replica made."""
    media: bytes

    def __len__(self) -> int:
        return len(self.init) + len(self.media)


def make_segment(recording: Recording, clip: Clip, *, is_damaged: bool = False) -> Segment:
    """A damaged clip is encoded afresh, since a browser stops at a packet that it cannot decode."""
    content, buffer = recording.video(clip), io.BytesIO()
    try:
        with (
            av.open(io.BytesIO(content), "r", format="matroska") as source,
            av.open(buffer, "w", format="mp4", container_options=_MUXER_OPTIONS) as output,
        ):
            packets = [packet for packet in source.demux() if packet.size]
            pictures = add_pictures(output, recording, clip, content, [] if is_damaged else packets)
            sound = add_sound(output, recording, clip, packets)
            output.start_encoding()
            output.mux([*pictures, *sound])
    except av.FFmpegError as error:
        raise BadMedia(f"clip {clip.number} cannot be played: {error.strerror}") from error
    whole, at = buffer.getvalue(), 0
    while whole[at + 4 : at + 8] in (b"ftyp", b"moov"):
        at += int.from_bytes(whole[at : at + 4])
    return Segment(whole[:at], whole[at:])
