"""Small videos with known answers: each frame shows its own number, and a beep marks a time."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

RATE = 10
BITS = 12
SAMPLE_RATE = 48_000
BEEP_SECONDS = 0.2
# Their packets are the same however many samples the encoder is given at a time.
_FIXED_FRAME_CODECS = ("aac", "mp2", "mp3", "ac3", "eac3")


def picture(number, width, height):
    bits = np.array([number >> bit & 1 for bit in range(BITS)], dtype=np.uint8) * 200 + 25
    row = bits[np.arange(width) * BITS // width]
    return av.VideoFrame.from_ndarray(np.tile(row, (height, 1)), format="gray")


def number_in(frame):
    # Setting up a conversion takes longer than decoding the frame.
    luma = (frame if frame.format.name == "yuv420p" else frame.reformat(format="gray")).planes[0]
    row = memoryview(luma)[frame.height // 2 * luma.line_size :]
    centres = [row[(2 * bit + 1) * frame.width // (2 * BITS)] for bit in range(BITS)]
    return sum(1 << bit for bit, value in enumerate(centres) if value > 128)


def make_video(
    path: Path,
    ticks: Sequence[int] = range(120),
    *,
    rate=RATE,
    codec="libx264",
    gop=20,
    x264="",
    options=None,
    size=(96, 64),
    pix_fmt="yuv420p",
    first_number=0,
    audio=None,
    beep_at=5.0,
    muxer=None,
    prepare=lambda track: None,
    draw=picture,
    sound=None,
    retime=lambda packet: None,
) -> Path:
    """Write one frame at each tick of `rate`. The beep is timed from the start of the sound.

    `sound` gives the sound's `start`, `end`, `rate` or `layout`, where they are not the usual.
    """
    options = {"g": str(gop), **(options or {})}
    if codec == "libx264":
        options |= {"preset": "veryfast", "x264-params": f"scenecut=0:b-adapt=0:{x264}"}
    with av.open(str(path), "w", container_options=muxer or {}) as output:
        video = output.add_stream(codec, rate, options)
        video.width, video.height = size
        video.pix_fmt = pix_fmt
        prepare(video)
        packets = []
        if audio:
            span = {"start": ticks[0] / rate, "end": (ticks[-1] + 1) / rate}
            packets += _beep(output, audio, beep_at, **span | (sound or {}))
        for number, tick in enumerate(ticks, first_number):
            frame = draw(number, *size)
            frame.pts, frame.time_base = tick, 1 / Fraction(rate)
            packets += video.encode(frame)
        packets += video.encode(None)
        for packet in sorted(packets, key=lambda packet: packet.dts * packet.time_base):
            retime(packet)
            output.mux(packet)
    return path


def _beep(output, codec, beep_at, start, end, rate=SAMPLE_RATE, layout="mono", hole=(0, 0)):
    track = output.add_stream(codec, rate, layout=layout, bit_rate=64_000)
    times = np.arange(round((end - start) * rate)) / rate
    wave = np.sin(2 * np.pi * 440 * times) * (beep_at <= times) * (times < beep_at + BEEP_SECONDS)
    packets = []
    block = 96_000 if codec in _FIXED_FRAME_CODECS else 960
    for offset in range(0, len(wave), block):
        samples = (wave[None, offset : offset + block] * 20_000).astype(np.int16)
        frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
        frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
        frame.pts = round(start * rate) + offset
        packets += track.encode(frame)
    packets += track.encode(None)
    return [p for p in packets if not hole[0] < p.pts * p.time_base - start < hole[1]]


def make_sound(path: Path, codec="flac", *, seconds=10, cover=False, **sound) -> Path:
    """Write sound with no video, and a beep at 5 s."""
    with av.open(str(path), "w") as output:
        packets = []
        if cover:
            art = output.add_stream("png", width=96, height=64, pix_fmt="rgb24")
            art.disposition = av.stream.Disposition.attached_pic.value
        beep = _beep(output, codec, 5, 0, seconds, **sound)
        if cover:
            packets = art.encode(picture(0, 96, 64)) + art.encode(None)
        output.mux(packets + beep)
    return path


def join(path: Path, *parts: Path) -> Path:
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def offset_of(path: Path, seconds: float) -> int:
    """Return where the first packet to be shown at or after this time is stored."""
    with av.open(str(path)) as container:
        track = container.streams.video[0]
        wanted = track.start_time + seconds / track.time_base
        return next(packet.pos for packet in container.demux(track) if packet.pts >= wanted)


def frame_of(pixels, pixel_format="gray"):
    return av.VideoFrame.from_ndarray(pixels, format=pixel_format)


def make_playlist(folder, ticks=range(10, 130), muxer=None, **settings):
    """Write segments of two seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    muxer = {"hls_time": "2", "hls_playlist_type": "vod", **(muxer or {})}
    return make_video(folder / "a.m3u8", ticks, muxer=muxer, **settings)
