"""Sound by itself, sound that outlasts its pictures, and sound that changes on the way."""

from itertools import pairwise

import av
import pytest

from tests.ingest.harness import RecordedFile
from tests.ingest.media import join, make_sound, make_video


def layout(take):
    """Return each stretch with or without pictures, as its end and whether it is sound only."""
    assert take.clips[0].start == 0
    assert all(before.end == after.start for before, after in pairwise(take.clips))
    last = [a for a, b in pairwise(take.clips) if a.is_sound_only != b.is_sound_only]
    return [(round(clip.end, 1), clip.is_sound_only) for clip in [*last, take.clips[-1]]]


@pytest.mark.parametrize(
    ("name", "codec", "cover"),
    [
        ("a.mp3", "mp3", False),
        ("a.mp3", "mp3", True),
        ("a.flac", "flac", True),
        ("a.mp4", "aac", True),
        ("a.aac", "aac", False),
        ("a.opus", "libopus", False),
        ("a.wav", "pcm_s16le", False),
        ("a.wav", "pcm_mulaw", False),
        ("a.wma", "wmav2", False),
        ("a.ts", "ac3", False),
    ],
)
def test_sound_alone_is_recorded(tmp_path, name, codec, cover):
    take = RecordedFile(make_sound(tmp_path / name, codec, cover=cover)).run()

    assert [clip.is_sound_only for clip in take.clips] == [True] * 3
    assert take.clips[-1].end == pytest.approx(10, abs=0.06)
    assert take.beeps() == pytest.approx([5], abs=0.06)
    assert take.problem is None


def test_sound_alone_goes_on_through_a_reset(tmp_path):
    part = make_sound(tmp_path / "part.ts", "mp2")
    take = RecordedFile(join(tmp_path / "a.ts", part, part)).run()

    assert take.beeps() == pytest.approx([5, 15], abs=0.05)
    assert take.resumed_after_every_clip().videos == take.videos


@pytest.mark.parametrize(
    "spoilt", [{1: 0xF0, 6: 0xFF}, {4: 0, 5: 0}, {2: 0x7C}], ids=["framing", "length", "rate"]
)
def test_one_bad_aac_header_costs_only_its_packet(tmp_path, spoilt):
    path = make_sound(tmp_path / "a.aac", "aac")
    with av.open(str(path)) as container:
        at = [packet.pos for packet in container.demux()][200]
    content = bytearray(path.read_bytes())
    for offset, value in spoilt.items():
        content[at + offset] = value
    path.write_bytes(content)

    assert RecordedFile(path).run().beeps() == pytest.approx([5], abs=0.1)


def test_stray_bytes_after_an_mp3_are_not_sound(tmp_path):
    path = make_sound(tmp_path / "a.mp3", "mp3")
    whole = RecordedFile(path).run()
    path.write_bytes(path.read_bytes() + b"\n")

    assert RecordedFile(path).run().videos == whole.videos


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
def test_sound_before_and_after_the_pictures_is_kept(tmp_path, name):
    sound = {"start": 0, "end": 21, "rate": 44_100}
    path = make_video(tmp_path / name, range(60, 110), audio="mp3", beep_at=19, sound=sound)
    take = RecordedFile(path).run()

    assert layout(take) == [(6, True), (11, False), (21, True)]
    assert [number for _, number in take.frames()] == list(range(50))
    assert take.beeps() == pytest.approx([19], abs=0.05)
    again = take.resumed_after_every_clip()
    assert (again.clips, again.videos) == (take.clips, take.videos)


@pytest.mark.parametrize(("name", "frames"), [("a.mp4", 1), ("a.ts", 30)])
def test_sound_goes_on_long_after_the_last_picture(tmp_path, name, frames):
    ticks = range(10, 10 + frames)
    path = make_video(tmp_path / name, ticks, audio="mp2", beep_at=25, sound={"end": 31})
    take = RecordedFile(path).run()

    assert layout(take) == [(frames / 10, False), (30, True)]
    assert take.beeps() == pytest.approx([25], abs=0.03)


def test_a_broadcast_holds_its_picture_while_its_sound_goes_on(tmp_path):
    ticks = [*range(10, 50), *range(300, 340)]
    take = RecordedFile(
        make_video(tmp_path / "a.ts", ticks, audio="mp2", beep_at=20, x264="bframes=0")
    )

    assert [time for time, _ in take.run().frames()] == [(tick - 10) / 10 for tick in ticks]
    assert take.beeps() == pytest.approx([20], abs=0.03)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "pcm_s16le"), ("a.nut", "pcm_alaw"), ("a.ts", "aac")]
)
def test_a_hole_does_not_move_the_sound_after_it(tmp_path, name, codec):
    path = make_video(tmp_path / name, audio=codec, beep_at=7, sound={"hole": (1, 6)})

    assert RecordedFile(path, 10).run().beeps() == pytest.approx([7], abs=0.03)


def test_sound_on_its_own_clock_plays_where_it_is_stored(tmp_path):
    def retime(packet):
        if packet.stream.type == "audio":
            packet.pts = packet.dts = packet.pts + round(5000 / packet.time_base)

    muxer = {"max_interleave_delta": "1", "pes_payload_size": "0"}
    take = RecordedFile(
        make_video(tmp_path / "a.ts", audio="mp2", retime=retime, muxer=muxer)
    ).run()

    assert take.beeps() == pytest.approx([5], abs=0.5)
    assert take.clips[-1].end == pytest.approx(12, abs=0.5)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("aac", {}), ("aac", {"rate": 22_050, "layout": "stereo"})),
        (("aac", {"rate": 16_000}), ("aac", {})),
        (("aac", {}), ("mp2", {})),
        (("mp2", {}), ("ac3", {"rate": 44_100})),
        ((None, {}), ("aac", {})),
    ],
    ids=["slower", "faster", "aac to mp2", "mp2 to ac3", "none at first"],
)
@pytest.mark.parametrize("clip_seconds", [2, 10], ids=["between clips", "inside a clip"])
def test_sound_may_change_its_format(tmp_path, before, after, clip_seconds):
    first, second = (
        make_video(tmp_path / f"{n}.ts", range(10, 90), audio=codec, sound=sound, beep_at=1.1)
        for n, (codec, sound) in enumerate([before, after])
    )
    take = RecordedFile(join(tmp_path / "a.ts", first, second), clip_seconds).run()

    assert take.beeps() == pytest.approx([1.1, 9.1] if before[0] else [9.1], abs=0.07)
    assert take.problem is None
