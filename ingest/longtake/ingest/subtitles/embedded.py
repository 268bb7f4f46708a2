"""Extracts subtitles from a source's packets: a text track, or else closed captions."""

import heapq
import re
from collections import deque
from collections.abc import Callable, Iterator
from enum import Enum, auto

import av
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip, Cue
from longtake.core.subtitles import parsing
from longtake.core.subtitles.parsing import ass_event_text, is_typeset, strip_markup
from longtake.core.subtitles.spoken import NOT_SPEECH
from longtake.core.text.languages import tagged_language
from longtake.ingest.demux.packets import MediaPacket, VideoPacket
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.sources.tracks import codec_of
from longtake.ingest.sources.video_info import TimestampKind, VideoInfo
from longtake.ingest.subtitles.cue_buffer import CueBuffer, with_notes

# A caption that is never erased ends at this age, much as it does on a television.
LONGEST_CAPTION_SECONDS = 15.0
# A typed row stays on the screen long after it is said, so a pause ends its cue.
TYPING_PAUSE_SECONDS = 3.0

# ATSC A/53, as it is in H.264, HEVC, MPEG-2 and AV1 alike: a count, a spare byte, and the data.
_USER_DATA = re.compile(rb"GA94\x03([\x40-\x5f\xc0-\xdf]).", re.DOTALL)
_FIRST_FIELD = 0b100
_NOT_ASCII = dict(zip(b"*\\^_`{|}~\x7f", "áéíóúç÷Ññ ", strict=True))
_SPECIAL = "®°½¿™¢£♪à èâêîôû"
_EXTENDED = {
    0x12: "ÁÉÓÚÜü\u2018¡*\u2019—©℠•“”ÀÂÇÈÊËëÎÏïÔÙùÛ«»",
    0x13: "ÃãÍÌìÒòÕõ{}\\^_|~ÄäÖöß¥¤¦ÅåØø┌┐└┘",
}
_UPPER_ROWS = (11, 1, 3, 12, 14, 5, 7, 9)
_SECOND_CHANNEL = 0x08
# Encoders send a little text on channels that they do not use, so a few captions do not count.
_MOST_STRAY_LETTERS = 200

_Screen = dict[tuple[int, int], str]
"""The characters on a closed-caption screen, by row and column."""
_CAPTIONED_CODECS = ("h264", "hevc", "mpeg2video", "av1")
# The length of a cue that states none.
_USUAL_CUE_SECONDS = 4.0
_PLAIN_CODECS = ("subrip", "srt", "text", "webvtt")
_DAMAGED = Note(kind="subtitles", text="subtitles that are damaged or not in UTF-8 were left out")
_OTHER_CAPTIONS = Note(kind="subtitles", text="closed captions other than CC1 are not read")


class _CaptionMode(Enum):
    POP_ON = auto()
    TYPED = auto()
    """The roll-up and paint-on modes, in which characters show as they arrive."""
    TEXT = auto()
    """CEA-608's text mode, whose pages are not captions of the sound."""


def caption_data(packet: memoryview) -> bytes:
    """Return the closed-caption bytes (ATSC A/53) in a video packet, without decoding it."""
    found = _USER_DATA.finditer(packet)
    return b"".join(packet[match.end() : match.end() + 3 * (match[1][0] & 0x1F)] for match in found)


class Cea608Decoder:
    """Decodes CEA-608's first channel, CC1, calling `on_cue` as each caption leaves the screen.

    FFmpeg's decoder gives whole screens, which repeat a row each time that it rolls up, and mixes
    CC2 into CC1. Here a pop-on caption is one cue, and so is each row that is typed.
    """

    def __init__(self, on_cue: Callable[[Cue], None]) -> None:
        self._on_cue = on_cue
        self._mode: _CaptionMode | None = None
        self._is_cc1 = True
        self._last_command: tuple[int, int] | None = None
        self._shown: _Screen = {}
        self._loading: _Screen = {}
        self._row = self._column = 0
        self._now = self._start = self._expiry = 0.0
        self._has_written = False
        self._other_letters = 0

    @property
    def uses_other_channel(self) -> bool:
        """Say whether CC1 is empty, while CEA-708 or another channel carries text."""
        return not self._has_written and self._other_letters > _MOST_STRAY_LETTERS

    def read(self, time: float, data: bytes) -> None:
        """Decode one picture's caption bytes. Call it for every picture, in display order."""
        self._now = time
        if not self._has_written:
            valid = (data[at + 1 : at + 3] for at in range(0, len(data), 3) if data[at] & 4)
            self._other_letters += sum(chr(code & 0x7F).isalpha() for code in b"".join(valid))
        if time >= self._expiry:
            self.erase()
        for first, second in _pairs(data):
            if not 0x10 <= first < 0x20:
                self._last_command = None
                self._write("".join(_NOT_ASCII.get(c, chr(c)) for c in (first, second) if c >= 32))
            elif (first, second) == self._last_command:  # Commands are sent twice.
                self._last_command = None
            else:
                self._last_command, self._is_cc1 = (first, second), not first & _SECOND_CHANNEL
                if self._is_cc1:
                    self._run_command(first, second)

    def showing(self) -> Cue | None:
        rows: dict[int, list[str]] = {}
        for (row, column), character in sorted(self._shown.items()):
            space = "" if (row, column - 1) in self._shown else " "
            rows.setdefault(row, []).append(space + character)
        text = "\n".join(filter(None, (" ".join("".join(row).split()) for row in rows.values())))
        end = min(self._now, self._expiry)
        return Cue(start=self._start, end=end, text=text) if text else None

    def erase(self) -> None:
        if self._shown and (cue := self.showing()):
            self._on_cue(cue)
        self._shown = {}

    def _run_command(self, first: int, second: int) -> None:
        if first == 0x14 and 0x20 <= second < 0x30:
            self._control(second)
        elif self._mode is _CaptionMode.TEXT:
            return
        elif second >= 0x40:
            self._row = _UPPER_ROWS[first & 7] + (second >= 0x60)
            self._column = (second & 0x0E) * 2 if second & 0x10 else 0
        elif first == 0x11 and second >= 0x20:  # A change of style takes up a space.
            self._write(_SPECIAL[second - 0x30] if second >= 0x30 else " ")
        elif first in _EXTENDED and second >= 0x20:  # It replaces the ASCII fallback before it.
            self._backspace()
            self._write(_EXTENDED[first][second - 0x20])
        elif first == 0x17 and 0x21 <= second <= 0x23:
            self._column += second - 0x20

    def _control(self, code: int) -> None:
        match code:
            case 0x20:
                self._mode = _CaptionMode.POP_ON
            case 0x21 if self._mode is not _CaptionMode.TEXT:
                self._backspace()
            case 0x25 | 0x26 | 0x27 | 0x29:
                if self._mode is _CaptionMode.POP_ON:
                    self.erase()
                self._mode = _CaptionMode.TYPED
            case 0x2A | 0x2B:
                self._mode = _CaptionMode.TEXT
            case 0x2C:
                self.erase()
            case 0x2D if self._mode in (None, _CaptionMode.TYPED):
                self.erase()
                self._mode, self._column = _CaptionMode.TYPED, 0
            case 0x2E:
                self._loading = {}
            case 0x2F:
                self.erase()
                self._mode, self._shown, self._loading = _CaptionMode.POP_ON, self._loading, {}
                self._start, self._expiry = self._now, self._now + LONGEST_CAPTION_SECONDS

    def _write(self, characters: str) -> None:
        """Put characters at the caption cursor. Any before the first mode command are dropped."""
        if not self._is_cc1 or self._mode in (None, _CaptionMode.TEXT):
            return
        for character in characters:
            self._has_written = True
            if self._mode is _CaptionMode.TYPED:
                self._make_room()
            self._screen[self._row, self._column] = character
            self._column += 1

    def _make_room(self) -> None:
        if (self._row, self._column) in self._shown:
            self.erase()
        if not self._shown:
            self._start = self._now
        self._expiry = min(self._now + TYPING_PAUSE_SECONDS, self._start + LONGEST_CAPTION_SECONDS)

    def _backspace(self) -> None:
        self._column = max(0, self._column - 1)
        self._screen.pop((self._row, self._column), None)

    @property
    def _screen(self) -> _Screen:
        return self._loading if self._mode is _CaptionMode.POP_ON else self._shown


def _pairs(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the CEA-608 byte pairs of field 1, skipping padding, CEA-708 and parity errors."""
    for kind, first, second in zip(data[::3], data[1::3], data[2::3], strict=False):
        has_parity = first.bit_count() & second.bit_count() & 1
        if kind & 7 == _FIRST_FIELD and has_parity and (first | second) & 0x7F:
            yield first & 0x7F, second & 0x7F


class EmbeddedSubtitles:
    """Collects a source's own subtitle cues from its packets, and puts them on the timeline."""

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

    def read(self, packet: RawPacket, next_picture: int) -> None:
        if self._text is None or packet.stream_index != self._text.index or packet.pts is None:
            return
        start = float(packet.pts * packet.time_base)
        end = start + (float((packet.duration or 0) * packet.time_base) or _USUAL_CUE_SECONDS)
        language = tagged_language(self._text.language)
        for text in self._texts(self._text, packet):
            if text != (text := parsing.without_garbled_words(text[: parsing.MAX_CUE_CHARACTERS])):
                self._notes[_DAMAGED] = None
            if not text:
                continue
            cue = Cue(start=start, end=end, text=text, language=language)
            if added := parsing.without_repeated_text(cue, self._last):
                self._unplaced.append((next_picture, added))
            self._last = cue

    def place_cues(self, item: MediaPacket) -> None:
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

    def _texts(self, track: SubtitleStream, packet: RawPacket) -> Iterator[str]:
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
        """Shift waiting cues onto the timeline. At a clock reset, use the offset that fits best."""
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
    """Say whether a video's codec can carry closed captions, and its display order is known."""
    is_ordered = info.stamps is TimestampKind.SHOWN or not video.codec_context.has_b_frames
    return codec_of(video) in _CAPTIONED_CODECS and is_ordered
