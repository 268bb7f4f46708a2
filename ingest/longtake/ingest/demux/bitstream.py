"""Parses video packets to find where decoding can start, since keyframe flags are unreliable."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import takewhile

import av
from av.packet import PacketSideData

from longtake.core.media.filters import filter_graph
from longtake.ingest.formats import ebml
from longtake.ingest.sources.tracks import codec_of

START_CODE = b"\0\0\1"
_RECOVERY_POINT = 6
# A parameter set's id is within this many bytes, even after HEVC's longest list of profiles.
_ID_WITHIN_BYTES = 128
_PROFILE_BITS, _LEVEL_BITS = 88, 8
_TRACKS, _TRACK, _VIDEO = 0x1654AE6B, 0xAE, 0xE0
_LEFT, _TOP, _RIGHT, _BOTTOM = 0x54CC, 0x54BB, 0x54DD, 0x54AA
# A thinner margin is a codec's padding. It shows nothing, and is not worth a proxy.
_THINNEST_MARGIN = 0.03
_DELIVERY_CODECS = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4"}
_H264_SLICE, _H264_IDR, _H264_SEI, _H264_SEQUENCE = 1, 5, 6, 7
_H264_FULL_CHROMA_PROFILES = (b"\xf4", b"\x2c")
_X264_SIGNATURE = b"x264 - core"
_HEVC_IDR, _HEVC_RANDOM_ACCESS = (19, 20), range(16, 24)
_SLICES = {"h264": range(1, 6), "hevc": range(32)}
# The NAL unit types of parameter sets. Each type depends on the one before it.
_PARAMETER_SETS = {"h264": (7, 8), "hevc": (32, 33, 34)}
# No valid stream has more ids. A damaged one could have any number.
_MOST_SET_IDS = 256
_SEQUENCE_HEADER = re.compile(rb"\0*\0\0\x01\xb3.*?(?=\0\0\x01[\xb8\0])", re.DOTALL)
_MPEG_HEADERS = {
    "mpeg1video": _SEQUENCE_HEADER,
    "mpeg2video": _SEQUENCE_HEADER,
    "mpeg4": re.compile(rb"\0\0\x01[\xb0\0-\x2f].*?(?=\0\0\x01[\xb3\xb6])", re.DOTALL),
}
# Where avcC and hvcC state the width of each unit's length prefix.
_PREFIX_WIDTH_AT = {"h264": 4, "hevc": 21}


def split_units(data: bytes, prefix_width: int) -> Iterator[bytes]:
    """Yield a packet's NAL units, split by length prefix, or by start code if the width is 0."""
    if prefix_width:
        position = 0
        while length := int.from_bytes(data[position : position + prefix_width]):
            position += prefix_width + length
            if unit := data[position - length : position]:
                yield unit
        return
    start = data.find(START_CODE)
    while start >= 0:
        end = data.find(START_CODE, start := start + len(START_CODE))
        if unit := data[start : end if end >= 0 else None].rstrip(b"\0"):
            yield unit
        start = end


def join_units(units: Iterable[bytes], prefix_width: int) -> bytes:
    return b"".join(
        (len(unit).to_bytes(prefix_width) if prefix_width else b"\0" + START_CODE) + unit
        for unit in units
    )


def unit_type(unit: bytes, codec: str) -> int:
    return unit[0] & 0x1F if codec == "h264" else unit[0] >> 1 & 0x3F


def parameter_set_id(parameter_set: bytes, codec: str) -> int:
    """Return an H.264 or HEVC parameter set's id. A later set of that type and id replaces it."""
    body = _unescaped(parameter_set[:_ID_WITHIN_BYTES])[1 if codec == "h264" else 2 :]
    bits = "".join(f"{byte:08b}" for byte in body.ljust(3, b"\0"))
    match codec, unit_type(parameter_set, codec):
        case "h264", 7:
            bits = bits[24:]
        case "hevc", 32:
            return int(bits[:4], 2)
        case "hevc", 33:
            layers, bits = int(bits[4:7], 2), bits[8 + _PROFILE_BITS + _LEVEL_BITS :]
            has = bits[: 2 * layers]
            sizes = has[::2].count("1") * _PROFILE_BITS + has[1::2].count("1") * _LEVEL_BITS
            bits = bits[16 + sizes if layers else 0 :]
    zeros = max(0, bits.find("1"))
    return int(bits[zeros : 2 * zeros + 1] or "1", 2) - 1


def is_intra_slice(unit: bytes) -> bool:
    # Two Exp-Golomb numbers: macroblock 0, then slice type 2 or 7.
    return len(unit) > 1 and (unit[1] >> 4 == 0b1_011 or unit[1] == 0b1_0001000)


def recovers_later(sei: bytes) -> bool:
    """Say whether an H.264 SEI has a recovery point that lies some frames ahead."""
    data, position = _unescaped(sei), 1

    def number() -> int:
        nonlocal position
        start = position
        while data[position : position + 1] == b"\xff":
            position += 1
        position += 1
        return sum(data[start:position])

    while position + 2 < len(data):
        kind, size = number(), number()
        if kind == _RECOVERY_POINT:
            # Its first field counts the frames to wait, and is 0 if its first bit is set.
            return data[position : position + 1] < b"\x80"
        position += size
    return False


def _unescaped(unit: bytes) -> bytes:
    return unit.replace(b"\0\0\3", b"\0\0")


@dataclass(frozen=True)
class Crop:
    """Margins, in pixels, that the container says to cut from each picture."""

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
    """Return the container's crop, unless it is thin. PyAV shows it only in a Matroska header."""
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
    crop = Crop(
        *(int.from_bytes(ebml.content(stated, side)) for side in (_LEFT, _TOP, _RIGHT, _BOTTOM))
    )
    is_thin = (
        crop.left + crop.right <= _THINNEST_MARGIN * video.codec_context.width
        and crop.top + crop.bottom <= _THINNEST_MARGIN * video.codec_context.height
    )
    return None if is_thin else crop


class RandomAccess(IntEnum):
    """How well a video packet serves as a place to start decoding, from worst to best."""

    NONE = auto()
    RECOVERY = auto()
    """Pictures shown from here on decode, though later packets may refer to earlier pictures."""
    INTRA = auto()
    """Decoding starts cleanly here, but loses later packets that are shown before this one."""
    RESET = auto()
    """Decoding starts cleanly here, and every later packet decodes, as after an IDR frame."""


@dataclass(frozen=True)
class DecoderSetup:
    """What a decoder needs in order to start at one keyframe."""

    header: av.VideoStream
    extradata: bytes
    out_of_band: bytes
    """The codec's `extradata` as the container gave it. It must not change within a clip."""
    copyable: bool
    crop: Crop | None
    sizing: bytes | None = None
    """Header bytes that change whenever the frame size does. Only H.264 and HEVC have them."""
    preamble: bytes = b""
    """Codec headers from earlier packets, which this keyframe needs but does not repeat."""
    signature: bytes = b""
    """The SEI with x264's version, which a decoder reads to work around that version's bugs."""
    palette: PacketSideData | None = None


def with_prefix(packet: "av.Packet[av.VideoStream]", prefix: bytes) -> "av.Packet[av.VideoStream]":
    """Return a copy of a keyframe with bytes put before it, and no times or discard flag."""
    copy: av.Packet[av.VideoStream] = av.Packet(len(prefix) + packet.size)  # type: ignore[assignment]
    copy.update(prefix + bytes(packet))
    copy.is_keyframe = True
    return copy


class BitstreamParser:
    """Parses a video track's packets, given in order, for codec headers and places to start."""

    def __init__(self, video: av.VideoStream) -> None:
        self._codec = codec_of(video)
        self._reorders = bool(video.codec_context.has_b_frames)
        self._sets: dict[tuple[int, int], bytes] = {}
        """The current parameter sets that came inside packets, by NAL unit type and id."""
        self._mpeg_headers = b""
        extradata = video.codec_context.extradata or b""
        # x264 before build 151 wrote 4:4:4 wrongly. Decoders make up for it only after reading the
        # build number, which is in the file's first frame and so in no later clip.
        full_chroma = (video.codec_context.pix_fmt or "").startswith(("yuv444", "yuvj444", "gbr"))
        copyable = self._codec in _DELIVERY_CODECS and not (self._codec == "h264" and full_chroma)
        crop = stated_crop(video)
        self.setup = DecoderSetup(video, extradata, extradata, copyable and not crop, crop)
        """What a decoder needs in order to start at the latest keyframe."""

    def parse(self, packet: "av.Packet[av.VideoStream]") -> RandomAccess:
        """Update `setup` from a packet, and return how cleanly decoding can start at it."""
        if packet.has_sidedata("new_extradata"):
            extradata = bytes(packet.get_sidedata("new_extradata"))
            self.setup = replace(self.setup, extradata=extradata, out_of_band=extradata)
            self._sets.clear()
        if packet.has_sidedata("palette"):
            self.setup = replace(self.setup, palette=packet.get_sidedata("palette"))
        if self._codec in _PARAMETER_SETS:
            return self._parse_units(packet)
        if not packet.is_keyframe:
            return RandomAccess.NONE
        if pattern := _MPEG_HEADERS.get(self._codec):
            found = pattern.match(memoryview(packet))
            self._mpeg_headers = bytes(found[0]) if found else self._mpeg_headers
            is_known = found or self._mpeg_headers in self.setup.extradata
            self.setup = replace(self.setup, preamble=b"" if is_known else self._mpeg_headers)
        return RandomAccess.INTRA if self._reorders else RandomAccess.RESET

    def is_torn(self, packet: "av.Packet[av.VideoStream]") -> bool:
        """Say whether a packet is damaged, judging only by whether its NAL lengths add up."""
        if not (width := self._prefix_width()):
            return False
        data, position = memoryview(packet), 0
        while position + width <= len(data):
            length = int.from_bytes(data[position : position + width])
            if not length:
                # Some muxers pad a whole packet with zeros.
                return not position or any(data[position:])
            position += width + length
        return position > len(data)

    def _parse_units(self, packet: "av.Packet[av.VideoStream]") -> RandomAccess:
        codec, width = self._codec, self._prefix_width()
        every = split_units(bytes(packet), width)
        opening = takewhile(lambda unit: unit_type(unit, codec) not in _SLICES[codec], every)
        units = list(every if packet.is_keyframe else opening)
        sets = [unit for unit in units if unit_type(unit, codec) in _PARAMETER_SETS[codec]]
        if not (packet.is_corrupt or self.is_torn(packet)):
            for unit in sets:
                self._remember(unit)
        if not packet.is_keyframe:
            return RandomAccess.NONE
        setup, in_force = self.setup, [unit for _, unit in sorted(self._sets.items())]
        if not width and {unit_type(unit, codec) for unit in sets} == set(_PARAMETER_SETS[codec]):
            setup = replace(setup, extradata=join_units(sets, 0))
        is_known = all(unit in sets or unit in setup.extradata for unit in in_force)
        self.setup = replace(
            setup,
            sizing=setup.extradata + join_units([*in_force, *sets], 0),
            preamble=b"" if is_known else join_units(in_force, width),
        )
        return self._h264_access(units) if codec == "h264" else _hevc_access(units)

    def _remember(self, unit: bytes) -> None:
        kind, number = key = unit_type(unit, self._codec), parameter_set_id(unit, self._codec)
        if number >= _MOST_SET_IDS:
            return
        if self._sets.get(key, unit) != unit:
            self._sets = {old_key: old for old_key, old in self._sets.items() if old_key[0] <= kind}
        self._sets[key] = unit
        if kind == _H264_SEQUENCE and not self.setup.crop:
            self.setup = replace(self.setup, copyable=unit[1:2] not in _H264_FULL_CHROMA_PROFILES)

    def _h264_access(self, units: list[bytes]) -> RandomAccess:
        messages = [unit for unit in units if unit_type(unit, "h264") == _H264_SEI]
        if signed := [unit for unit in messages if _X264_SIGNATURE in unit]:
            self.setup = replace(self.setup, signature=join_units(signed, self._prefix_width()))
        if any(unit_type(unit, "h264") == _H264_IDR for unit in units):
            return RandomAccess.RESET
        is_intra = any(
            unit_type(unit, "h264") == _H264_SLICE and is_intra_slice(unit) for unit in units
        )
        is_entry = is_intra and not any(map(recovers_later, messages))
        return RandomAccess.RECOVERY if is_entry else RandomAccess.NONE

    def _prefix_width(self) -> int:
        """Return the bytes in a NAL unit's length prefix, or 0 if units have none."""
        at, extradata = _PREFIX_WIDTH_AT.get(self._codec), self.setup.extradata
        if at is None or len(extradata) <= at or extradata[0] != 1:
            return 0
        return (extradata[at] & 3) + 1


def _hevc_access(units: list[bytes]) -> RandomAccess:
    kinds = {unit_type(unit, "hevc") for unit in units}
    if kinds.intersection(_HEVC_IDR):
        return RandomAccess.RESET
    return RandomAccess.INTRA if kinds.intersection(_HEVC_RANDOM_ACCESS) else RandomAccess.NONE
