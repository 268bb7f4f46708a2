"""Sound that is stamped, or stored, far from its pictures."""

import pytest

from tests.ingest.harness import RecordedFile, assert_resumes
from tests.ingest.media import make_video
from tests.ingest.mixed import combine, picture_track, sound_track


def late(track, seconds):
    return (*track[:2], {"late": seconds})


@pytest.mark.parametrize(
    ("name", "seconds", "is_beside"),
    [
        ("a.mkv", 4000, False),
        ("a.mkv", 4000, True),
        ("a.mkv", 15, False),
        ("a.mkv", -100, False),
        ("a.mkv", -4000, True),
        ("a.mp4", 100, False),
        ("a.mp4", -4000, False),
        ("a.ts", 4000, False),
        ("a.ts", -30, True),
        ("a.nut", 600, False),
    ],
)
def test_sound_on_another_clock_plays_beside_its_pictures(tmp_path, name, seconds, is_beside):
    picture = late(picture_track(tmp_path), 1 + max(0, -seconds))
    sound = late(sound_track(tmp_path, 5), 1 + max(0, seconds))
    stored = {0: 0, 1: 0} if is_beside else None
    take = RecordedFile(combine(tmp_path / name, picture, sound, stored_late=stored)).run()

    assert take.clips[-1].end == pytest.approx(12, abs=0.05)
    assert take.frames() == [(tick / 10, tick) for tick in range(120)]
    assert take.beeps() == pytest.approx([5], abs=0.05)
    assert list(take.notes) == ["clock"]
    assert_resumes(take)


def test_only_the_track_that_is_on_another_clock_moves(tmp_path):
    sounds = sound_track(tmp_path, 2), sound_track(tmp_path, 7, late=4000)
    take = RecordedFile(combine(tmp_path / "a.mkv", picture_track(tmp_path), *sounds)).run()

    assert take.beeps() == pytest.approx([2, 7], abs=0.05)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_sound_that_is_stored_after_all_the_pictures_is_kept(tmp_path, name):
    tracks = picture_track(tmp_path), sound_track(tmp_path, 1)
    take = RecordedFile(combine(tmp_path / name, *tracks, stored_late={1: 60})).run()

    assert take.beeps() == pytest.approx([1], abs=0.05)
    assert take.notes == {}


@pytest.mark.parametrize("delta", ["1", "0"], ids=["stored beside", "stored last"])
def test_a_sound_clock_that_jumps_on_the_way_is_followed(tmp_path, delta):
    def retime(packet):
        if packet.stream.type == "audio" and packet.pts * packet.time_base > 3:
            packet.pts = packet.dts = packet.pts + round(2000 / packet.time_base)

    muxer = {"max_interleave_delta": delta}
    take = RecordedFile(
        make_video(tmp_path / "a.mkv", audio="mp2", retime=retime, muxer=muxer)
    ).run()

    assert take.beeps() == pytest.approx([5], abs=0.3)
    assert take.clips[-1].end == pytest.approx(12, abs=0.5)
    assert list(take.notes) == ["clock"]


def test_sound_that_only_starts_late_stays_where_it_is(tmp_path):
    sound = {"start": 15, "end": 24}
    take = RecordedFile(make_video(tmp_path / "a.mkv", range(240), audio="mp2", sound=sound)).run()

    assert take.beeps() == pytest.approx([20], abs=0.05)
    assert take.notes == {}


def test_a_broadcasts_sound_long_before_its_first_picture_is_kept(tmp_path):
    path = make_video(tmp_path / "a.ts", range(90, 150), audio="mp2", sound={"start": 1})
    take = RecordedFile(path).run()

    assert take.beeps() == pytest.approx([5], abs=0.05)
    assert take.frames()[0] == (pytest.approx(8, abs=0.05), 0)
