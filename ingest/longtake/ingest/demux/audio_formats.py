"""Reads each audio packet's codec and sample rate, which a broadcast may change at any time."""

from dataclasses import dataclass

import av

from longtake.ingest.sources.tracks import codec_of

_SELF_DESCRIBING = {"aac", "aac_latm", "ac3", "eac3", "mp1", "mp2", "mp3"}
_HEADER_BYTES = 7
_MPEG_LAYERS = {1: "mp3", 2: "mp2", 3: "mp1"}
_LAST_AC3_VERSION = 10
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_AAC_BLOCK_SAMPLES = 1024


@dataclass(frozen=True)
class AudioFormat:
    codec: str
    extradata: bytes = b""
    setup: tuple[int, ...] = ()
    """The bits of each packet's header that give its sample rate, channels and framing."""


def stated_format(track: av.AudioStream) -> AudioFormat:
    return AudioFormat(codec_of(track), track.codec_context.extradata or b"")


class AudioFormatParser:
    """Tracks the format of one audio track. Give it the packets in order."""

    def __init__(self, track: av.AudioStream) -> None:
        self._current = stated_format(track)
        self._in_band = self._current.codec in _SELF_DESCRIBING and not self._current.extradata

    def is_padding(self, packet: "av.Packet[av.AudioStream]") -> bool:
        """Say whether it is a few stray bytes, such as taggers leave at the end of an MP3."""
        return self._in_band and packet.size <= _HEADER_BYTES

    def parse(self, packet: "av.Packet[av.AudioStream]") -> AudioFormat | None:
        """Return a packet's format, or None for AAC that lost its header, which a muxer refuses."""
        if packet.has_sidedata("new_extradata"):
            extradata = bytes(packet.get_sidedata("new_extradata"))
            self._current, self._in_band = AudioFormat(self._current.codec, extradata), False
        if not self._in_band:
            return self._current
        header = bytes(memoryview(packet)[:_HEADER_BYTES])
        if not (found := _format_in(header)):
            return None if self._current.codec == "aac" else self._current
        if found.codec == "aac":
            _retime(packet, header)
        self._current = found
        return found


def _format_in(header: bytes) -> AudioFormat | None:
    if header[0] == 0xFF and header[1] & 0xF6 == 0xF0:
        length = int.from_bytes(header[3:6]) >> 5 & 0x1FFF
        setup = (header[1] & 1, header[2] & 0xFD, header[3] >> 6, header[6] & 3)
        return AudioFormat("aac", setup=setup) if length > _HEADER_BYTES else None
    if header[0] == 0xFF and header[1] >= 0xE0 and (layer := header[1] >> 1 & 3):
        is_mono = header[3] >> 6 == 3
        return AudioFormat(_MPEG_LAYERS[layer], setup=(header[1] & 0x18, header[2] & 0x0C, is_mono))
    if header.startswith(b"\x0b\x77"):
        if header[5] >> 3 <= _LAST_AC3_VERSION:
            return AudioFormat("ac3", setup=(header[4] >> 6, header[6] >> 5))
        return AudioFormat("eac3", setup=(header[4] & 0xCF,))
    return AudioFormat("aac_latm") if header[0] == 0x56 and header[1] >= 0xE0 else None


def _retime(packet: "av.Packet[av.AudioStream]", header: bytes) -> None:
    """Correct an AAC packet's duration. FFmpeg keeps to the first sample rate that it saw."""
    if (rate := header[2] >> 2 & 15) >= len(_ADTS_RATES):
        return
    samples = _AAC_BLOCK_SAMPLES * ((header[6] & 3) + 1)
    duration = round(samples / _ADTS_RATES[rate] / packet.time_base)
    if abs(duration - (packet.duration or 0)) > 1:
        packet.duration = duration
        # Only a packet with a position of its own had its time in the file.
        if packet.pos is None:
            packet.pts = None
