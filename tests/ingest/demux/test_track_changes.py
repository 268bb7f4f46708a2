"""Files whose tracks change on the way."""

import numpy as np
import pytest

from tests.ingest.harness import RecordedFile, assert_resumes
from tests.ingest.media import frame_of, join, make_sound, make_video

CODECS = {
    "h264": {},
    "mpeg2": {"codec": "mpeg2video"},
    "sorenson": {"codec": "flv"},
    "mpeg4": {"codec": "mpeg4"},
    "hevc": {
        "codec": "libx265",
        "options": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:open-gop=0"},
    },
    "vp9": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
}


def parts(folder, suffix, *settings):
    """Write parts of 3 s whose frames are numbered through, each with a beep at 1 s."""
    usual = {"audio": "aac" if suffix == ".flv" else "mp2", "beep_at": 1, "gop": 10}
    return [
        make_video(folder / f"{n}{suffix}", range(10, 40), first_number=30 * n, **usual | own)
        for n, own in enumerate(settings)
    ]


def assert_whole(take, count):
    assert take.frames() == [(tick / 10, tick) for tick in range(30 * count)]
    assert take.problem is None
    assert_resumes(take)


@pytest.mark.parametrize(
    ("suffix", "codecs"),
    [
        (".ts", ["h264", "mpeg2"]),
        (".ts", ["mpeg2", "hevc", "mpeg4", "h264"]),
        (".m2ts", ["mpeg2", "h264"]),
        (".mkv", ["h264", "vp9", "hevc"]),
        (".flv", ["h264", "sorenson", "h264"]),
    ],
)
def test_a_change_of_codec_is_indexed(tmp_path, suffix, codecs):
    files = parts(tmp_path, suffix, *(CODECS[name] for name in codecs))
    take = RecordedFile(join(tmp_path / f"a{suffix}", *files)).run()

    assert_whole(take, len(codecs))
    assert take.beeps() == pytest.approx([1 + 3 * n for n in range(len(codecs))], abs=0.05)
    assert take.notes == {}


def test_a_program_stream_may_change_its_codec(tmp_path):
    small = {"muxer": {"packetsize": "256"}}  # Or one packet holds seconds of these pictures.
    files = parts(tmp_path, ".mpg", CODECS["mpeg2"] | small, {"x264": "bframes=0"} | small)
    take = RecordedFile(join(tmp_path / "a.mpg", *files)).run()

    assert [number for _, number in take.frames()] == list(range(60))
    assert take.problem is None
    assert take.beeps() == pytest.approx([1, 4], abs=0.05)


@pytest.mark.parametrize(("name", "codec"), [("a.mpg", "mp2"), ("a.flv", "mp3")])
def test_sound_whose_first_packet_comes_late_is_kept(tmp_path, name, codec):
    def noise(number, width, height):  # FFmpeg looks for tracks in the first 5 MB.
        return frame_of(np.random.default_rng(number).integers(0, 255, (height, width), np.uint8))

    sound, heavy = (
        {"start": 14, "end": 20, "rate": 44_100},
        {"size": (256, 192), "x264": "bframes=0:qp=1"},
    )
    path = make_video(tmp_path / name, range(200), audio=codec, sound=sound, draw=noise, **heavy)
    if name == "a.flv":  # A recorder of a stream writes its header before it has met any sound.
        content = bytearray(path.read_bytes())
        content[4] = 1
        path.write_bytes(content)

    assert RecordedFile(path, 10).run().beeps() == pytest.approx([19], abs=0.05)


def test_a_playlist_may_change_its_codec_at_a_discontinuity(tmp_path):
    files = parts(tmp_path, ".ts", CODECS["h264"], CODECS["hevc"], CODECS["h264"])
    segments = "#EXT-X-DISCONTINUITY\n".join(f"#EXTINF:3,\n{file.name}\n" for file in files)
    path = tmp_path / "a.m3u8"
    path.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n{segments}#EXT-X-ENDLIST\n")

    assert_whole(RecordedFile(path).run(), 3)


def test_tracks_are_followed_to_other_packet_ids_and_back(tmp_path):
    elsewhere = {"muxer": {"mpegts_start_pid": "512", "mpegts_service_id": "7"}}
    take = RecordedFile(join(tmp_path / "a.ts", *parts(tmp_path, ".ts", {}, elsewhere, {}))).run()

    assert_whole(take, 3)
    assert take.beeps() == pytest.approx([1, 4, 7], abs=0.05)


def test_sound_that_is_only_in_the_middle_is_kept(tmp_path):
    mute = make_video(tmp_path / "mute.ts", range(10, 110))
    loud = make_video(tmp_path / "loud.ts", range(110, 150), audio="aac", beep_at=2)
    padding = tmp_path / "padding"  # FFmpeg looks for tracks in a file's last 16 MB too.
    padding.write_bytes(b"\x47\x1f\xff\x10".ljust(188, b"\xff") * 100_000)
    take = RecordedFile(join(tmp_path / "a.ts", mute, loud, mute, padding)).run()

    assert take.beeps() == pytest.approx([12], abs=0.05)
    assert len(take.frames()) == 240
    assert_resumes(take)


def test_pictures_that_begin_late_are_kept(tmp_path):
    radio = make_sound(tmp_path / "radio.ts", "mp2")
    television = make_video(tmp_path / "television.ts", range(10, 70), audio="mp2", beep_at=2)
    take = RecordedFile(join(tmp_path / "a.ts", radio, television)).run()

    assert [number for _, number in take.frames()] == list(range(60))
    assert take.frames()[0][0] == pytest.approx(10, abs=0.1)
    assert take.beeps() == pytest.approx([5, 12], abs=0.1)
