"""Files that lack their end: shorter than they say, or with zeros in its place."""

import re

import av
import numpy as np
import pytest

from tests.ingest.harness import RecordedFile
from tests.ingest.media import frame_of, make_sound, make_video


def noise(number, width, height):
    return frame_of(np.random.default_rng(number).integers(0, 256, (height, width), np.uint8))


def video(codec, audio=None, flags=None, **settings):
    settings |= {"muxer": {"movflags": flags} if flags else {}, "size": (48, 32), "draw": noise}
    return lambda path: make_video(path, range(300), rate=25, codec=codec, audio=audio, **settings)


def sound(codec):
    return lambda path: make_sound(path, codec, seconds=12)


MAKERS = {
    "a.mp4": video("libx264", "aac", "faststart"),
    "a.mov": video("libx264", "pcm_s16le", "faststart"),
    "fragments.mp4": video("libx264", "aac", "frag_keyframe+empty_moov"),
    "a.mkv": video("libx264", "aac"),
    "a.ts": video("libx264", "aac"),
    "a.avi": video("mpeg4", "mp3"),
    "a.flv": video("libx264"),
    "a.wmv": video("wmv2"),
    "a.mpg": video("mpeg2video"),
    "a.vob": video("mpeg2video"),
    "a.gif": video("gif", pix_fmt="gray"),
    "a.mp3": sound("mp3"),
    "a.ac3": sound("ac3"),
    "a.aiff": sound("pcm_s16be"),
    "a.w64": sound("pcm_s16le"),
    "a.caf": sound("pcm_s16le"),
}
STATE_A_LENGTH = ["a.mp4", "a.mov", "a.mkv", "a.avi", "a.flv", "a.wmv", "a.mp3"]


def halved(path, *, zeros):
    whole = MAKERS[path.name](path).read_bytes()
    assert RecordedFile(path).run().problem is None
    path.write_bytes(whole[: len(whole) // 2 + 33].ljust(len(whole) * zeros, b"\0"))
    take = RecordedFile(path).run()
    assert "cut short" in (take.problem or "")
    assert take.clips[-1].end == pytest.approx(6, abs=0.8)
    return [float(time) for time in re.findall(r"([\d.]+) s", take.problem.rpartition(";")[2])]


@pytest.mark.parametrize("name", [*STATE_A_LENGTH, "fragments.mp4", "a.ts", "a.mpg", "a.ac3"])
def test_zeros_in_place_of_the_end_are_reported(tmp_path, name):
    expected = [6, 12] if name in STATE_A_LENGTH else [6]
    assert halved(tmp_path / name, zeros=True) == pytest.approx(expected, abs=0.8)


@pytest.mark.parametrize(
    "name", ["a.mpg", "a.vob", "a.gif", "a.mp3", "a.ac3", "a.aiff", "a.w64", "a.caf"]
)
def test_more_formats_show_that_they_are_cut_short(tmp_path, name):
    assert halved(tmp_path / name, zeros=False) == pytest.approx([6], abs=0.8)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.aac", "aac")])
def test_sound_that_lacks_its_last_frames_is_cut_short(tmp_path, name, codec):
    path = make_sound(tmp_path / name, codec)
    assert RecordedFile(path).run().problem is None
    with av.open(path) as container:
        largest = max(container.demux(), key=lambda packet: packet.size)
    path.write_bytes(path.read_bytes()[: largest.pos + largest.size // 2])
    assert "cut short" in (RecordedFile(path).run().problem or "")


def test_matroska_with_stray_bytes_after_its_header_shows_that_it_is_cut_short(tmp_path):
    path, segment_id = tmp_path / "a.mkv", bytes.fromhex("18538067")
    whole = MAKERS[path.name](path).read_bytes().replace(segment_id, bytes(7) + segment_id, 1)
    path.write_bytes(whole)
    assert RecordedFile(path).run().problem is None
    path.write_bytes(whole[: len(whole) // 2])
    assert "cut short" in (RecordedFile(path).run().problem or "")


def test_silence_or_padding_at_the_end_is_no_loss(tmp_path):
    padded = make_video(tmp_path / "a.mkv")
    padded.write_bytes(padded.read_bytes() + bytes(10_000))
    codecs = ("pcm_s16le", "adpcm_ima_wav")
    silent = [make_sound(tmp_path / f"{codec}.wav", codec, seconds=12) for codec in codecs]
    for path in (padded, *silent):
        take = RecordedFile(path).run()
        assert (take.problem, take.clips[-1].end) == (None, pytest.approx(12, abs=0.1))


def test_an_excerpt_whose_header_counts_the_whole_is_not_cut_short(tmp_path):
    path = make_sound(tmp_path / "a.flac")
    with av.open(path) as container:
        middle = next(packet.pos for packet in container.demux() if packet.pts > 6 * 48_000)
    path.write_bytes(path.read_bytes()[:middle])
    assert RecordedFile(path).run().problem is None
