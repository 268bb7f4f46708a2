from itertools import pairwise

import pytest

from longtake.core.schema.clips import Ending
from tests.ingest.harness import RecordedFile
from tests.ingest.media import join, make_video, offset_of


@pytest.mark.parametrize("clip_seconds", [2, 4, 10])
def test_every_frame_appears_once_at_its_own_time(source, clip_seconds):
    kind, path = source
    take = RecordedFile(path, clip_seconds).run()
    clips = take.clips

    assert take.frames() == [(time, n) for n, time in enumerate(kind.times, kind.first_number)]
    assert [take.frames_of(clip)[0][0] for clip in clips] == [clip.start for clip in clips]
    assert all(before.end == after.start for before, after in pairwise(clips))
    assert all(round(clip.end - clip.start, 3) >= 1 for clip in clips[:-1])
    assert clips[-1].end == pytest.approx(2 * kind.times[-1] - kind.times[-2], abs=0.002)
    assert take.recording.ending() == Ending(clips=len(clips))
    if clip_seconds == 4:
        assert {clip.copied for clip in clips} == kind.copied


def test_a_capture_that_starts_mid_gop_begins_at_its_first_keyframe(tmp_path):
    path = make_video(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes()[offset_of(path, 0.5) :])
    take = RecordedFile(path).run()

    assert take.frames() == [(tick / 10, tick + 20) for tick in range(100)]
    assert all(clip.copied for clip in take.clips)


def test_a_track_that_is_renumbered_is_followed(tmp_path):
    first = make_video(tmp_path / "first.ts", range(10, 110))
    second = make_video(
        tmp_path / "second.ts", range(10, 70), first_number=100, muxer={"mpegts_start_pid": "512"}
    )
    take = RecordedFile(join(tmp_path / "a.ts", first, second)).run()

    # The demuxer holds the old track's last packet back.
    assert {number for _, number in take.frames()} >= {*range(96), *range(100, 160)}
    assert take.clips[-1].end == pytest.approx(16, abs=0.15)


def test_frames_within_one_millisecond_are_all_kept(tmp_path):
    path = make_video(tmp_path / "a.mp4", [0, 1, 2, *range(400, 8000, 400)], rate=4000)

    assert RecordedFile(path).run().frames()[:4] == [(0, 0), (0.001, 1), (0.002, 2), (0.1, 3)]


@pytest.mark.parametrize(
    ("name", "codec", "stored_as"),
    [
        ("a.mp4", "aac", "aac"),
        ("a.ts", "aac", "aac"),
        ("a.mkv", "libopus", "opus"),
        ("a.mov", "pcm_s16le", "pcm_s16le"),
        ("a.mov", "pcm_alaw", "aac"),
        ("a.mpg", "mp2", "mp2"),
    ],
)
def test_sound_shares_the_timeline(tmp_path, name, codec, stored_as):
    take = RecordedFile(make_video(tmp_path / name, range(50, 140), audio=codec)).run()

    assert take.beeps() == pytest.approx([5], abs=0.03)
    assert take.frames() == [(tick / 10, tick) for tick in range(90)]
    with take.open(take.clips[1]) as container:
        assert container.streams.audio[0].codec_context.codec.canonical_name == stored_as


def test_sound_follows_its_pictures_through_a_reset(tmp_path):
    part = make_video(tmp_path / "part.ts", range(10, 70), audio="aac", beep_at=0.3)

    beeps = RecordedFile(join(tmp_path / "a.ts", part, part, part)).run().beeps()

    assert beeps == pytest.approx([0.3, 6.3, 12.3], abs=0.03)
