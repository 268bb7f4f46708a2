"""Kinds of source, each with the times at which its frames belong."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from tests.ingest.media import join, make_video

WRAP_TICK = 2**33 // 9000
UNEVEN = [*range(20), *range(20, 100, 5), 260, *range(261, 300)]


def tenths(ticks):
    return [tick / 10 for tick in ticks]


@dataclass
class Kind:
    make: Callable[[Path], Path]
    copied: set[bool]
    """What its clips of four seconds say."""
    times: list[float] = field(default_factory=lambda: tenths(range(120)))
    first_number: int = 0


def plain(name, *ticks, **settings):
    return lambda folder: make_video(folder / name, *ticks, **settings)


def joined(first_ticks, second_ticks, **second):
    def make(folder):
        return join(
            folder / "joined.ts",
            make_video(folder / "first.ts", first_ticks),
            make_video(folder / "second.ts", second_ticks, first_number=len(first_ticks), **second),
        )

    return make


def stopping_at(seconds):
    def retime(packet):
        packet.pts = packet.dts = min(packet.pts, round(seconds / packet.time_base))

    return retime


def twice(folder):
    first = make_video(folder / "first.mkv", range(60))
    return join(folder / "a.mkv", first, make_video(folder / "b.mkv", range(60), first_number=60))


COPY, PROXY, MIXED = {True}, {False}, {True, False}
LONG = range(160)
KINDS = {
    "mp4": Kind(plain("a.mp4"), COPY),
    "matroska": Kind(plain("a.mkv"), COPY),
    "ntsc": Kind(
        plain("a.mp4", range(270), rate=Fraction(30000, 1001)),
        COPY,
        [(tick * 1001 + 15) // 30 / 1000 for tick in range(270)],
    ),
    "vp9": Kind(plain("a.webm", codec="libvpx-vp9", options={"deadline": "realtime"}), COPY),
    "late start": Kind(plain("a.ts", range(36_000, 36_120)), COPY),
    "wrap": Kind(plain("a.ts", range(WRAP_TICK - 50, WRAP_TICK + 70)), COPY),
    "reset": Kind(joined(range(10, 60), range(10, 80)), COPY),
    "reset in matroska": Kind(twice, COPY),
    "stopped clock": Kind(plain("a.mkv", x264="bframes=0", retime=stopping_at(3)), COPY),
    "no clock, with b-frames": Kind(plain("a.mkv", retime=stopping_at(0)), PROXY),
    "program stream": Kind(plain("a.mpg"), PROXY),
    "jump": Kind(joined(range(10, 60), range(9000, 9070)), COPY),
    "size change": Kind(joined(range(10, 55), range(55, 130), size=(192, 128)), COPY),
    "held frame": Kind(plain("a.mkv", UNEVEN), MIXED, tenths(UNEVEN)),
    "edit list": Kind(plain("a.mp4", range(-7, 120)), MIXED, first_number=7),
    "open gop": Kind(plain("a.ts", LONG, gop=15, x264="open-gop=1"), PROXY, tenths(LONG)),
    "open hevc": Kind(
        plain(
            "a.mp4",
            LONG,
            codec="libx265",
            gop=15,
            options={"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
        ),
        PROXY,
        tenths(LONG),
    ),
    "intra refresh": Kind(plain("a.mkv", LONG, x264="intra-refresh=1"), PROXY, tenths(LONG)),
    "one keyframe": Kind(plain("a.mp4", LONG, gop=999), PROXY, tenths(LONG)),
    "one long gop": Kind(plain("a.mp4", range(200), gop=145), MIXED, tenths(range(200))),
    "no timestamps": Kind(plain("a.h264"), PROXY),
    "avi with b-frames": Kind(plain("a.avi"), PROXY),
    "h264 in 4:4:4": Kind(plain("a.mp4", pix_fmt="yuv444p"), PROXY),
    "prores": Kind(plain("a.mov", codec="prores", pix_fmt="yuv422p10le"), PROXY),
}
