"""Keyframes that do not stand alone, and damage that a resumed run does not meet again."""

import re

import av
import numpy as np
import pytest

from tests.ingest.harness import RecordedFile, assert_resumes
from tests.ingest.media import frame_of, join, make_video, offset_of, picture

_SETS = re.compile(rb"\0?\0\0\x01[\x67\x68].*?(?=\0?\0\0\x01)", re.DOTALL)
_SEQUENCE = re.compile(rb"\0\0\x01\xb3.*?(?=\0\0\x01\xb8)", re.DOTALL)


def textured(number, width, height):
    """Its number, over noise that moves, so that each frame leans on others."""
    pixels = picture(number, width, height).to_ndarray().copy()
    noise = np.random.default_rng(0).integers(0, 255, (height // 4, width), np.uint8)
    pixels[: height // 4] = np.roll(noise, number, axis=1)
    return frame_of(pixels)


def rewritten(source, path, change):
    """`change` is given each packet and its number, and returns its new bytes."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        track = new.add_stream_from_template(old.streams.video[0], opaque=True)
        for number, packet in enumerate(each for each in old.demux(video=0) if each.size):
            copy = av.Packet(change(packet, number))
            copy.pts, copy.dts, copy.time_base = packet.pts, packet.dts, packet.time_base
            copy.is_keyframe, copy.stream = packet.is_keyframe, track
            new.mux(copy)
    return path


def test_an_encoders_version_that_is_stated_once_holds_after_a_resume(tmp_path):
    path = make_video(tmp_path / "a.mp4", pix_fmt="yuv444p", draw=textured, x264="8x8dct=1")
    # Decoders read 4:4:4 in another way if it is said to come from a build before 151.
    path.write_bytes(re.sub(rb"x264 - core \d{3}", b"x264 - core 142", path.read_bytes()))

    assert_resumes(RecordedFile(path).run())


@pytest.mark.parametrize(
    ("settings", "headers"),
    [({}, _SETS), ({"codec": "mpeg2video"}, _SEQUENCE)],
    ids=["h264", "mpeg2"],
)
def test_headers_that_are_sent_once_hold_for_every_later_clip(tmp_path, settings, headers):
    first = make_video(tmp_path / "first.ts", range(10, 50), **settings)
    other = {"x264": "cabac=0:repeat-headers=1", "size": (192, 128), "first_number": 40}
    second = make_video(tmp_path / "second.ts", range(50, 170), **other, **settings)

    def once(packet, number):
        return bytes(packet) if number in (0, 40) else headers.sub(b"", bytes(packet))

    name = "a.ts" if settings else "a.mkv"
    take = RecordedFile(
        rewritten(join(tmp_path / "b.ts", first, second), tmp_path / name, once)
    ).run()

    assert take.frames() == [(tick / 10, tick) for tick in range(160)]
    assert [clip.width for clip in take.clips] == [96, 192, 192, 192]
    assert take.problem is None
    assert_resumes(take)


def test_a_palette_that_is_sent_once_holds_after_a_resume(tmp_path):
    greys = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 4, axis=1)

    def draw(*arguments):
        return frame_of((picture(*arguments).to_ndarray(), greys), "pal8")

    take = RecordedFile(
        make_video(tmp_path / "a.avi", codec="rawvideo", pix_fmt="pal8", draw=draw)
    ).run()

    assert take.frames() == [(tick / 10, tick) for tick in range(120)]
    assert_resumes(take)


def test_damage_that_a_proxys_decoder_met_is_reported_after_a_resume(tmp_path):
    path = make_video(tmp_path / "a.mov", codec="prores", pix_fmt="yuv422p10le")
    content, start = bytearray(path.read_bytes()), offset_of(path, 2)
    content[start : start + 40] = bytes(40)
    path.write_bytes(content)
    take = RecordedFile(path).run()

    assert take.resumed_after_every_clip().problem == take.problem == "the file is damaged at 2.0 s"


@pytest.mark.parametrize("codec", ["aac", "ac3", "flac"])
def test_damage_in_copied_sound_is_reported(tmp_path, codec):
    path = make_video(tmp_path / "a.mp4", audio=codec, beep_at=2)
    content = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for packet in container.demux(audio=0):
            if packet.size and 5 <= packet.pts * packet.time_base < 6:
                content[packet.pos : packet.pos + packet.size] = b"\x2a" * packet.size
    path.write_bytes(content)
    take = RecordedFile(path).run()

    assert re.fullmatch(r"the file is damaged from 5\.\d s to (5\.9|6\.0) s", take.problem or "")
    assert_resumes(take)
