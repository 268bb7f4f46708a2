"""Awkward files and folders, through every stage."""

import json
import re

import numpy as np
import pytest

from longtake.core.media import frames
from tests.ingest.media import frame_of, join, make_playlist, make_sound, make_video, offset_of
from tests.support.media.programme import make_programme


def two_shots(number, width, height):
    return frame_of(np.full((height, width), 40 if number % 120 < 50 else 200, np.uint8))


def cuts(library, stream):
    return [scene.start for scene in library.scenes(stream).scenes if scene.cut]


def test_cuts_keep_their_place_through_a_reset_and_a_change_of_size(library, tmp_path):
    parts = [
        make_video(tmp_path / f"{n}.ts", range(10, 130), draw=two_shots, size=(96 * n, 64 * n))
        for n in (1, 2)
    ]

    assert library.index(join(tmp_path / "a.ts", *parts)).seconds == 24
    assert cuts(library, "a") == [0, 5, 12, 17]


def test_sound_alone_is_heard_and_has_no_picture_to_search(longtake, tmp_path):
    status, out, err = longtake("index", make_sound(tmp_path / "a.flac", cover=True), "--json")
    (stream,) = json.loads(out)["streams"]
    coverage = stream["coverage"]

    assert (status, stream["state"], stream["problem"]) == (0, "done", None)
    assert coverage["recorded"] == coverage["sound_only"] == [[0, 10]]
    assert coverage["searchable"] == coverage["captioned"] == coverage["failed"] == []
    assert (coverage["heard"], coverage["read"], err) == ([[0, 10]], [], "")
    unheard = longtake("index", tmp_path / "a.flac", "--no-speech", "--name", "unheard")
    assert "holds only sound" in unheard[2]
    assert "There is only sound in 0:00-0:10" in longtake("search", "red")[1]
    assert longtake("ask", "What is red?")[0] == 0


def test_scenes_start_and_end_with_the_pictures(library, tmp_path):
    sound = {"start": 0, "end": 20}
    path = make_video(tmp_path / "a.mov", range(30, 150), draw=two_shots, audio="alac", sound=sound)
    library.index(path)
    (stream,) = library.reindex().streams

    assert stream.state == "done"
    assert stream.coverage.searchable == stream.coverage.captioned == [(3, 15)]
    assert stream.coverage.sound_only == [(0, 3), (15, 20)]
    assert cuts(library, "a") == [3, 8]


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_damage_that_only_a_decoder_can_see_is_reported(library, tmp_path, codec):
    def noise(number, width, height):
        return frame_of(np.random.default_rng(number).integers(0, 256, (height, width), np.uint8))

    settings = {"x264": "bframes=0:cabac=0", "options": {"sc_threshold": "1000000000"}}
    path = make_video(tmp_path / "a.mp4", codec=codec, draw=noise, **settings)
    content, start = bytearray(path.read_bytes()), offset_of(path, 4.5) + 40
    content[start : start + 100] = b"\0\x01" * 50
    path.write_bytes(content)
    info = library.index(path)

    assert info.coverage.searchable == [(0, 12)]
    assert info.problem in [f"the picture is damaged from {at} s to 6.0 s" for at in (4.4, 4.5)]


def test_pictures_that_are_too_large_are_reported(library, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "MAX_FRAME_PIXELS", 100_000)
    usual = make_video(tmp_path / "usual.ts", range(10, 130), draw=two_shots)
    other = make_video(tmp_path / "other.ts", range(10, 70), size=(400, 300))
    info = library.index(join(tmp_path / "a.ts", usual, other, usual))

    damaged = [float(time) for time in re.findall(r"([\d.]+) s", info.problem)]
    assert damaged == pytest.approx([12, 18], abs=0.5)
    assert cuts(library, "a") == pytest.approx([0, 5, 18, 23], abs=0.15)


def test_a_folder_gives_a_stream_for_each_piece_of_media(longtake, tmp_path, monkeypatch):
    folder = tmp_path / "footage"
    make_playlist(folder / "day 2", range(10, 50))
    (folder / ".trash").mkdir()
    for n, name in enumerate(["b.mp4", "day 2/b.mp4", ".trash/c.mp4", ".hidden.mp4", "bare.mp4"]):
        make_programme(folder / name, [("red", 1 + n)])
    (folder / "bare.mp4").rename(folder / "bare")
    (folder / "notes.txt").write_text("Shot on Tuesday.")
    (folder / "broken.MOV").write_bytes(b"")
    (folder / "loop").symlink_to(folder)
    monkeypatch.setenv("LONGTAKE_HOME", str(folder / "library"))

    flags = ("--no-captions", "--no-ocr", "--no-speech", "--json")
    for _ in range(2):  # The second time, the folder holds the library's clips too.
        status, out, err = longtake("index", folder, folder / "b.mp4", *flags)
        found = {each["name"]: each["seconds"] for each in json.loads(out)["streams"]}
        assert (status, found) == (0, {"b": 1, "bare": 5, "a": 4, "b-2": 2})
        assert err.count("\n") == 1
        assert "broken.MOV is empty" in err
    assert longtake("index", folder, "--name", "one")[0] == 2


def test_a_folder_with_no_media_is_refused(longtake, tmp_path):
    (tmp_path / "notes.txt").write_text("Shot on Tuesday.")
    status, _, err = longtake("index", tmp_path)

    assert (status, err.count("\n")) == (2, 1)
    assert "holds no video or sound" in err
