import re

import pytest

from tests.ingest.harness import RecordedFile
from tests.ingest.media import make_sound, make_video, offset_of


def write(tmp_path, name):
    muxer = {"movflags": "faststart"} if name.endswith("mp4") else {}
    return make_video(tmp_path / name, muxer=muxer, x264="bframes=0", audio="aac")


def times_in(problem):
    return [float(time) for time in re.findall(r"([\d.]+) s", problem)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_truncated_file_keeps_its_beginning(tmp_path, name):
    path = write(tmp_path, name)
    path.write_bytes(path.read_bytes()[: offset_of(path, 7) + 7])
    take = RecordedFile(path).run()

    assert take.frames() == [(tick / 10, tick) for tick in range(70)]
    assert "cut short" in take.problem
    assert times_in(take.problem) == pytest.approx([7], abs=0.15)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_hole_costs_only_its_own_frames(tmp_path, name):
    path = write(tmp_path, name)
    start, end = offset_of(path, 4.5), offset_of(path, 5.5)
    content = bytearray(path.read_bytes())
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    take = RecordedFile(path).run()

    assert set(take.frames()) >= {(tick / 10, tick) for tick in [*range(44), *range(80, 120)]}
    assert all(take.frames_of(clip)[0][0] == clip.start for clip in take.clips)
    assert "damaged" in take.problem
    assert all(4 <= time <= 8 for time in times_in(take.problem))


def test_footage_with_no_picture_left_is_a_gap(tmp_path):
    path = make_video(tmp_path / "a.mp4", x264="bframes=0")
    start, end = offset_of(path, 4), offset_of(path, 8)
    content = bytearray(path.read_bytes())
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    take = RecordedFile(path).run()

    assert take.frames() == [(tick / 10, tick) for tick in [*range(40), *range(80, 120)]]
    assert (take.clips[-2].end, take.clips[-1].start) == (6, 8)
    assert take.problem == "the file is damaged from 4.0 s to 8.0 s"


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.flv", "libx264"), ("a.wmv", "wmv2"), ("a.mxf", "mpeg2video"), ("a.ogv", "libvpx")],
)
def test_other_containers_show_that_they_are_cut_short(tmp_path, name, codec):
    path = make_video(tmp_path / name, range(250), rate=25, codec=codec)
    assert RecordedFile(path).run().problem is None
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    take = RecordedFile(path).run()

    assert "cut short" in take.problem
    assert times_in(take.problem) == pytest.approx([take.clips[-1].end], abs=0.15)
    assert 3 < take.clips[-1].end < 9


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.mka", "pcm_s16le")])
def test_sound_shows_that_it_is_cut_short(tmp_path, name, codec):
    path = make_sound(tmp_path / name, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    take = RecordedFile(path).run()

    assert "cut short" in take.problem
    assert times_in(take.problem) == pytest.approx([7], abs=0.15)
