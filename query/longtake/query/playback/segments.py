"""Converts a clip to an HLS segment in fragmented MP4, and caches the latest segments."""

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
    """The header. It depends only on the clip, so it fits the media that another replica made."""
    media: bytes

    def __len__(self) -> int:
        return len(self.init) + len(self.media)


def make_segment(recording: RecordingReader, clip: Clip, *, is_damaged: bool = False) -> HlsSegment:
    """Convert a clip. A damaged one is re-encoded, since a browser stops at a bad packet."""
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
        self._segments: OrderedDict[Hashable, HlsSegment] = OrderedDict()
        self._in_progress: dict[Hashable, Future[HlsSegment]] = {}

    def get(self, key: Hashable, make: Callable[[], HlsSegment]) -> HlsSegment:
        """Return a segment. Callers that want the same one at once share one call of `make`."""
        mine: Future[HlsSegment] = Future()
        with self._lock:
            if key in self._segments:
                self._segments.move_to_end(key)
                return self._segments[key]
            future = self._in_progress.setdefault(key, mine)
        if future is not mine:
            return future.result()
        try:
            mine.set_result(segment := make())
        except BaseException as error:
            mine.set_exception(error)
            raise
        else:
            self._store(key, segment)
            return segment
        finally:
            with self._lock:
                del self._in_progress[key]

    def _store(self, key: Hashable, segment: HlsSegment) -> None:
        with self._lock:
            self._segments[key] = segment
            # The newest stays whatever its size, since its other half is about to be asked for.
            while (
                len(self._segments) > 1 and sum(map(len, self._segments.values())) > self._max_bytes
            ):
                self._segments.popitem(last=False)
