"""Which tracks and which programme are recorded, and what is said of the rest."""

import av
import numpy as np
import pytest
from av.stream import Disposition

from tests.ingest.harness import RecordedFile, assert_resumes
from tests.ingest.media import make_video
from tests.ingest.mixed import combine, multiplex, picture_track, sound_track


@pytest.mark.parametrize(
    ("name", "codec", "has_pictures"),
    [
        ("a.mkv", "mp2", True),
        ("a.ts", "mp2", True),
        ("a.mov", "pcm_s16le", True),
        ("a.nut", "pcm_alaw", True),
        ("a.mka", "mp2", False),
        ("a.mov", "pcm_s16le", False),
    ],
)
def test_all_of_a_programmes_own_sound_is_kept(tmp_path, name, codec, has_pictures):
    silent, guest, host = (sound_track(tmp_path, at, codec) for at in (99, 2, 7.9))
    pictures = [picture_track(tmp_path)] * has_pictures
    take = RecordedFile(combine(tmp_path / name, *pictures, silent, guest, host)).run()

    assert take.beeps() == pytest.approx([2, 7.9], abs=0.03)
    assert (take.notes, take.problem) == ({}, None)
    assert take.clips[-1].end == pytest.approx(12, abs=0.05)
    assert_resumes(take)


@pytest.mark.parametrize("has_pictures", [True, False])
@pytest.mark.parametrize("lag", [1.5, 6])
def test_a_track_that_is_stored_late_loses_nothing(tmp_path, lag, has_pictures):
    tracks = [sound_track(tmp_path, 2), sound_track(tmp_path, 3.7)]
    tracks += [picture_track(tmp_path)] * has_pictures
    take = RecordedFile(combine(tmp_path / "a.ts", *tracks, stored_late={1: lag})).run()

    assert take.beeps() == pytest.approx([2, 3.7], abs=0.03)


def test_the_default_sound_comes_first(tmp_path):
    other, main = sound_track(tmp_path, 2, disposition=0), sound_track(tmp_path, 7, "pcm_s16le")
    take = RecordedFile(combine(tmp_path / "a.mkv", picture_track(tmp_path), other, main)).run()

    with take.open(take.clips[0]) as clip:
        tracks = [(each.name, each.metadata.get("SOURCE_TRACK")) for each in clip.streams.audio]
    assert tracks == [("pcm_s16le", None), ("mp2", "1")]


@pytest.mark.parametrize(
    ("tags", "named"),
    [
        ({"language": "fra"}, "2 (fr, another language)"),
        ({"disposition": Disposition.dub}, "2 (a dub)"),
        ({"disposition": Disposition.comment}, "2 (a commentary)"),
        ({"title": "Director's Commentary"}, "2 (Director's Commentary, a commentary)"),
        ({"disposition": Disposition.visual_impaired}, "2 (an audio description)"),
        ({"language": "nar"}, "2 (nar, an audio description)"),
    ],
)
def test_sound_that_plays_in_place_of_the_main_is_left_out_and_named(tmp_path, tags, named):
    main, other = sound_track(tmp_path, 2, language="eng"), sound_track(tmp_path, 7, **tags)
    path = combine(tmp_path / "a.mkv", picture_track(tmp_path), main, other)
    take, chosen = RecordedFile(path).run(), RecordedFile(path, audio_track=2).run()

    assert take.beeps() == pytest.approx([2], abs=0.03)
    remedy = "to index it, use --audio-track 2 and another name"
    assert take.notes == {"sound_track": f"sound track {named} is left out ({remedy})"}
    assert chosen.beeps() == pytest.approx([7], abs=0.03)
    assert chosen.notes["sound_track"].startswith("sound track 1 (en")


@pytest.mark.parametrize(("name", "layout"), [("a.vob", "mono"), ("a.mkv", "5.1")])
def test_a_discs_untagged_languages_are_not_mixed(tmp_path, name, layout):
    sounds = [sound_track(tmp_path, at, "ac3", sound={"layout": layout}) for at in (2, 7)]
    picture = make_video(tmp_path / "picture.mkv", codec="mpeg2video"), "video", {}
    take = RecordedFile(combine(tmp_path / name, picture, *sounds)).run()

    with take.open(take.clips[0]) as clip:
        assert len(clip.streams.audio) == 1
    assert take.notes["sound_track"].startswith("sound track 2 (another version) is left out")


def test_a_second_video_track_is_named(tmp_path):
    pictures = picture_track(tmp_path), picture_track(tmp_path, 500)
    take = RecordedFile(combine(tmp_path / "a.mkv", *pictures)).run()

    assert take.frames()[0] == (0, 0)
    assert take.notes["picture_track"].startswith("video track 2 is left out")


@pytest.fixture(scope="module")
def channels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multiplex")
    programmes = {
        "Radio": [sound_track(folder, 7)],
        "Closed": None,
        "One": [picture_track(folder), sound_track(folder, 1)],
        "Two": [picture_track(folder, 500)],
    }
    return multiplex(folder / "a.ts", programmes)


def test_the_first_programme_with_pictures_is_taken_whole(channels):
    take = RecordedFile(channels).run()

    assert take.beeps() == pytest.approx([1], abs=0.03)
    assert [number for _, number in take.frames()] == list(range(120))
    remedy = "to index one, use --programme N and another name"
    assert take.notes == {"programme": f"programmes 1 (Radio) and 3 (Two) are left out ({remedy})"}


def test_dolby_vision_with_no_layer_that_can_be_shown_is_named(tmp_path):
    options = {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"}
    path = make_video(tmp_path / "a.mp4", range(10), codec="libx265", options=options)
    assert RecordedFile(path).run().notes == {}
    path.write_bytes(path.read_bytes().replace(b"hev1", b"dvhe"))

    assert "wrong colours" in RecordedFile(path).run().notes["picture_track"]


def test_each_channel_of_a_recorder_is_kept_when_its_codec_cannot_be_copied(tmp_path):
    samples = np.zeros((8000, 6), np.int16)
    samples[:, 3] = 20_000
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", "5.1")
    frame.rate = 8000
    with av.open(str(tmp_path / "a.au"), "w") as output:
        track = output.add_stream("pcm_mulaw", 8000, layout="5.1")
        output.mux(track.encode(frame) + track.encode(None))
    take = RecordedFile(tmp_path / "a.au").run()

    with take.open(take.clips[0]) as clip:
        stored = list(clip.decode(audio=0))[2]
    levels = stored.to_ndarray().reshape(stored.samples, -1).mean(axis=0)
    assert list(levels) == pytest.approx([0, 0, 0, 20_000, 0, 0], abs=500)
