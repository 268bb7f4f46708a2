"""Extracts subtitles from a source's packets: a text track, or else closed captions."""

import heapq
from collections import deque
from collections.abc import Iterator
from typing import Any

import av
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip, Cue
from longtake.core.subtitles.markup import ass_event_text, is_typeset, strip_markup
from longtake.core.subtitles.parsing import (
    MAX_CUE_CHARACTERS,
    without_garbled_words,
    without_repeated_text,
)
from longtake.core.subtitles.spoken import NOT_SPEECH
from longtake.core.text.languages import tagged_language
from longtake.ingest.demux.packets import AudioPacket, VideoPacket
from longtake.ingest.sources.tracks import codec_of
from longtake.ingest.sources.video_info import TimestampKind, VideoInfo
from longtake.ingest.subtitles.closed_captions import Cea608Decoder, caption_data
from longtake.ingest.subtitles.cue_buffer import CueBuffer, with_notes

_CAPTIONED_CODECS = ("h264", "hevc", "mpeg2video", "av1")
# The length of a cue that states none.
_USUAL_CUE_SECONDS = 4.0
_PLAIN_CODECS = ("subrip", "srt", "text", "webvtt")

_DAMAGED = Note(kind="subtitles", text="subtitles that are damaged or not in UTF-8 were left out")
_OTHER_CAPTIONS = Note(kind="subtitles", text="closed captions other than CC1 are not read")


class EmbeddedSubtitles:
    """Collects cues as packets are read, and times them by the video or audio around them."""

    def __init__(
        self, text: SubtitleStream | None, video: av.VideoStream | None, info: VideoInfo | None
    ) -> None:
        self._text = text
        self._has_pictures = video is not None
        self._cue_buffer = CueBuffer()
        self._unplaced: deque[tuple[int, Cue]] = deque()
        self._offset: float | None = None
        self._last: Cue | None = None
        self._notes: dict[Note, None] = {}
        has_captions = not text and video and info and _may_hold_captions(video, info)
        self._captions = Cea608Decoder(self._cue_buffer.add) if has_captions else None
        self._unordered: list[tuple[int, bytes]] = []
        self._end = 0

    def read(self, packet: "av.Packet[Any]", next_picture: int) -> None:
        if self._text is None or packet.stream_index != self._text.index or packet.pts is None:
            return
        start = float(packet.pts * packet.time_base)
        end = start + (float((packet.duration or 0) * packet.time_base) or _USUAL_CUE_SECONDS)
        language = tagged_language(self._text.language)
        for text in self._texts(self._text, packet):
            if text != (text := without_garbled_words(text[:MAX_CUE_CHARACTERS])):
                self._notes[_DAMAGED] = None
            if not text:
                continue
            cue = Cue(start=start, end=end, text=text, language=language)
            if added := without_repeated_text(cue, self._last):
                self._unplaced.append((next_picture, added))
            self._last = cue

    def place_cues(self, item: VideoPacket | AudioPacket) -> None:
        if isinstance(item, VideoPacket) and item.shown:
            self._place(item.time / 1000, item.source_time, item.number)
            if self._captions:
                heapq.heappush(self._unordered, (item.time, caption_data(memoryview(item.packet))))
                self._end = max(self._end, item.until)
                self._decode_captions(item.settled)
        elif not self._has_pictures and item.packet.pts is not None:
            self._place(item.time / 1000, float(item.packet.pts * item.packet.time_base), 0)

    def finish(self) -> None:
        while self._unplaced:
            self._cue_buffer.add(self._unplaced.popleft()[1].moved(self._offset or 0))
        if self._captions:
            self._unordered.append((self._end, b""))
            self._decode_captions(self._end)
            self._captions.erase()

    def fill(self, clip: Clip) -> Clip:
        if self._captions and self._captions.uses_other_channel:
            self._notes[_OTHER_CAPTIONS] = None
        clip = with_notes(self._cue_buffer.fill(clip), self._notes)
        showing = self._captions and self._captions.showing()
        if showing and showing.start < clip.end:
            return clip.model_copy(update={"open_cue": showing.moved(-clip.start)})
        return clip

    def _texts(self, track: SubtitleStream, packet: "av.Packet[Any]") -> Iterator[str]:
        if track.codec_context.codec.canonical_name in _PLAIN_CODECS:
            # FFmpeg's decoders drop whatever stands between angle brackets.
            yield strip_markup(bytes(packet).decode(errors="replace"))
            return
        try:
            events = track.codec_context.decode(packet)
        except av.FFmpegError:
            self._notes[_DAMAGED] = None
            return
        for event in (event.ass for event in events if isinstance(event, AssSubtitle)):
            if is_typeset(event):
                self._notes[NOT_SPEECH] = None
            else:
                yield ass_event_text(event)

    def _place(self, time: float, stamp: float | None, number: int) -> None:
        """Move waiting cues to the timeline. At a clock reset, the nearer offset is used."""
        before = self._offset
        if stamp is not None:
            self._offset = time - stamp
        while self._unplaced and self._unplaced[0][0] <= number:
            cue, offset = self._unplaced.popleft()[1], self._offset or 0
            if before is not None:
                offset = min(offset, before, key=lambda shift: abs(cue.start + shift - time))
            self._cue_buffer.add(cue.moved(offset))

    def _decode_captions(self, until: int) -> None:
        while self._captions and self._unordered and self._unordered[0][0] <= until:
            time, data = heapq.heappop(self._unordered)
            self._captions.read(time / 1000, data)


def _may_hold_captions(video: av.VideoStream, info: VideoInfo) -> bool:
    """Say whether the codec can carry captions, and their display order is known."""
    is_ordered = info.stamps is TimestampKind.SHOWN or not video.codec_context.has_b_frames
    return codec_of(video) in _CAPTIONED_CODECS and is_ordered
