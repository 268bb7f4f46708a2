"""HLS playlists on disk."""

import shutil

import pytest

from longtake.ingest.sources.probing import probe
from tests.ingest.harness import RecordedFile, refusal
from tests.ingest.media import make_playlist, make_sound, make_video

EVERY_FRAME = [(tick / 10, tick) for tick in range(120)]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path


@pytest.mark.parametrize(
    "muxer",
    [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}],
    ids=["ts", "fmp4", "byte ranges"],
)
def test_a_playlist_is_one_source(tmp_path, muxer):
    make_playlist(tmp_path / "made", muxer=muxer, audio="aac")
    take = RecordedFile((tmp_path / "made").rename(tmp_path / "#2? 100%") / "a.m3u8").run()

    assert take.stream.source.duration == pytest.approx(12, abs=0.1)
    assert [number for _, number in take.frames()] == list(range(120))
    assert take.beeps() == pytest.approx([5], abs=0.03)
    assert take.problem is None
    assert take.resumed_after_every_clip().videos == take.videos


def test_a_playlist_saved_on_windows_reads_like_a_clean_one(tmp_path):
    path = make_playlist(tmp_path)
    (tmp_path / "a0.ts").rename(tmp_path / "part é.bin")
    text = path.read_text().replace("a0.ts", "./part%20é.bin?token=1")
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert RecordedFile(path).run().frames() == EVERY_FRAME


def test_the_best_variant_that_is_there_is_played_with_its_sound(tmp_path):
    make_playlist(tmp_path / "low")
    make_playlist(tmp_path / "high", size=(192, 128))
    make_sound(tmp_path / "sound.ts", "aac", seconds=13)
    (tmp_path / "sound.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:13\n#EXTINF:13,\nsound.ts\n#EXT-X-ENDLIST\n"
    )
    variants = {"low": 100, "high": 200, "absent": 300}
    (tmp_path / "master.m3u8").write_text(
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="s",NAME="s",URI="sound.m3u8"\n'
        + "".join(
            f'#EXT-X-STREAM-INF:BANDWIDTH={rate},AUDIO="s"\n{name}/a.m3u8\n'
            for name, rate in variants.items()
        )
    )
    take = RecordedFile(tmp_path / "master.m3u8").run()

    assert {clip.width for clip in take.clips} == {192}
    assert take.frames() == EVERY_FRAME
    assert take.beeps() == pytest.approx([4], abs=0.05)


def test_missing_segments_keep_their_time_and_are_reported(tmp_path):
    path = make_playlist(tmp_path, range(10, 210))
    for number in range(2, 8):
        (tmp_path / f"a{number}.ts").unlink()
    take = RecordedFile(path).run()

    assert take.frames() == [(tick / 10, tick) for tick in [*range(40), *range(160, 200)]]
    assert take.problem == "the file is damaged from 4.0 s to 16.0 s"


def test_a_playlist_is_known_by_its_segments(tmp_path):
    one, other = make_playlist(tmp_path / "one"), make_playlist(tmp_path / "two", first_number=7)
    moved = shutil.copytree(one.parent, tmp_path / "moved") / one.name

    assert one.read_text() == other.read_text()
    assert probe(moved).fingerprint == probe(one).fingerprint != probe(other).fingerprint


@pytest.mark.parametrize(
    "name", ["../secret.ts", "%2e%2e/secret.ts", "{}/secret.ts", "file://{}/secret.ts", "link.ts"]
)
def test_a_playlist_reaches_nothing_outside_its_folder(tmp_path, name):
    path = make_playlist(tmp_path / "inside")
    (path.parent / "link.ts").symlink_to(make_video(tmp_path / "secret.ts"))

    message = refusal(edit(path, "a3.ts", name.format(tmp_path)))
    assert "outside its folder" in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("#EXT-X-ENDLIST", "", "has not ended"),
        ("#EXT-X-VERSION", '#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXT-X-VERSION', "encrypted"),
        (".ts", ".gone", "segments are missing"),
    ],
)
def test_a_playlist_that_cannot_be_played_says_why(tmp_path, old, new, cause):
    assert cause in refusal(edit(make_playlist(tmp_path), old, new))
