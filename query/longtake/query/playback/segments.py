"""One clip as fragmented MP4."""

import io
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass

import av

from longtake.core.errors import BadMedia
from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader
from longtake.query.playback.audio import add_audio_track
from longtake.query.playback.video import add_video_track

_MUXER_OPTIONS = {
    # frag_discont keeps the packets' own times, where a file would start again from 0.
    "movflags": "empty_moov+default_base_moof+frag_custom+frag_discont+negative_cts_offsets"
    "+skip_trailer",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
    "fflags": "+bitexact",
}


@dataclass(frozen=True)
class HlsSegment:
    init: bytes
    """It depends on the clip alone, so it fits the media that another replica made."""
    media: bytes

    def __len__(self) -> int:
        return len(self.init) + len(self.media)


def make_segment(recording: RecordingReader, clip: Clip, *, is_damaged: bool = False) -> HlsSegment:
    """A damaged clip is encoded afresh, since a browser stops at a packet that it cannot decode."""
    content, buffer = recording.video(clip), io.BytesIO()
    try:
        with (
            av.open(io.BytesIO(content), "r", format="matroska") as source,
            av.open(buffer, "w", format="mp4", container_options=_MUXER_OPTIONS) as output,
        ):
            packets = [packet for packet in source.demux() if packet.size]
            pictures = add_video_track(
                output, recording, clip, content, [] if is_damaged else packets
            )
            sound = add_audio_track(output, recording, clip, packets)
            output.start_encoding()
            output.mux([*pictures, *sound])
    except av.FFmpegError as error:
        raise BadMedia(f"clip {clip.number} cannot be played: {error.strerror}") from error
    whole, at = buffer.getvalue(), 0
    while whole[at + 4 : at + 8] in (b"ftyp", b"moov"):
        at += int.from_bytes(whole[at : at + 4])
    return HlsSegment(whole[:at], whole[at:])


MAX_BYTES = 64_000_000


class SegmentCache:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._kept: OrderedDict[Hashable, HlsSegment] = OrderedDict()
        self._coming: dict[Hashable, Future[HlsSegment]] = {}

    def get(self, key: Hashable, make: Callable[[], HlsSegment]) -> HlsSegment:
        """Callers that want the same segment at once share one call of `make`."""
        mine: Future[HlsSegment] = Future()
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
            coming = self._coming.setdefault(key, mine)
        if coming is not mine:
            return coming.result()
        try:
            mine.set_result(segment := make())
        except BaseException as error:
            mine.set_exception(error)
            raise
        else:
            self._keep(key, segment)
            return segment
        finally:
            with self._lock:
                del self._coming[key]

    def _keep(self, key: Hashable, segment: HlsSegment) -> None:
        with self._lock:
            self._kept[key] = segment
            # The newest stays whatever its size, since its other half is about to be asked for.
            while len(self._kept) > 1 and sum(map(len, self._kept.values())) > self._max_bytes:
                self._kept.popitem(last=False)
