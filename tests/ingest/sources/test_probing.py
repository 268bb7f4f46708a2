import errno
import os
import shutil
from pathlib import Path

import av
import pytest
from PIL import Image

from longtake.ingest.sources import tracks
from longtake.ingest.sources.probing import probe
from tests.ingest.harness import RecordedFile, refusal
from tests.ingest.media import make_sound, make_video, offset_of


def test_a_video_is_known_by_its_content(video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = probe(video.name)

    assert (source.path, source.duration) == (str(video), 12)
    assert probe(shutil.copy(video, "copy.mp4")).fingerprint == source.fingerprint
    content = video.read_bytes()
    video.write_bytes(content.replace(b"x264", b"y264"))
    assert probe(video).fingerprint != source.fingerprint


def test_a_raw_stream_claims_no_duration(tmp_path):
    assert probe(make_video(tmp_path / "a.h264", range(5))).duration is None


@pytest.mark.parametrize("name", ["concat:x", "a%d.png", "É #2: 100%.MP4", "pipe:0", "-i", "a.txt"])
def test_a_name_is_only_a_name(video, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    video.rename(name)

    assert len(RecordedFile(Path(name)).run().frames()) == 120


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"<html><body>403 Forbidden</body></html>", "web page"),
        ("a.txt", b"Some notes about the video.\n" * 500, "not a video"),
        ("a.mp4", b"ffconcat version 1.0\nfile part.ts\n", "playlist"),
        ("a.m3u", b"#EXTM3U\n#EXTINF:1,A title\npart.ts\n", "playlist of separate files"),
        ("a.bin", (b"\0\0\x80\x02\x0c" + b"\x55" * 50) * 20, "not a video"),
    ],
    ids=["empty", "html", "text", "concat", "m3u", "binary"],
)
def test_other_content_is_refused(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "part.ts", range(10))
    Path(name).write_bytes(content)

    assert str(tmp_path / name) in refusal(name)
    assert cause in refusal(name)


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo.mp4")

    assert "does not exist" in refusal(tmp_path / "two\nlines.mp4")
    assert "is a folder" in refusal(tmp_path)
    assert "not a regular file" in refusal(tmp_path / "fifo.mp4")


def test_an_unreadable_file_is_refused(video, monkeypatch):
    def deny(*_):  # File modes do not stop root.
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", deny)
        assert "Permission denied" in refusal(video)


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "webp"])
def test_a_still_is_refused(tmp_path, suffix):
    Image.new("RGB", (64, 64)).save(tmp_path / f"a.{suffix}")

    assert "still image" in refusal(tmp_path / f"a.{suffix}")


def test_sound_that_cannot_be_decoded_is_refused(tmp_path):
    path = make_sound(tmp_path / "a.m4a", "alac")
    content = bytearray(path.read_bytes())
    start, end = content.index(b"mdat") + 4, content.rindex(b"moov") - 4
    content[start:end] = b"\xaa" * (end - start)
    path.write_bytes(content)

    assert "no sound that can be decoded" in refusal(path)


def test_subtitles_alone_are_refused(tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    with av.open(str(tmp_path / "a.srt")) as text, av.open(str(tmp_path / "a.mkv"), "w") as output:
        packet = next(text.demux())
        packet.stream = output.add_stream_from_template(text.streams[0], opaque=True)
        output.mux(packet)

    assert "neither video nor sound" in refusal(tmp_path / "a.mkv")


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_too_large_a_picture_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tracks, "MAX_FRAME_PIXELS", 1_000_000)

    assert probe(make_video(tmp_path / name, range(2), size=(1000, 1000)))
    message = refusal(make_video(tmp_path / name, range(2), size=(1002, 1000)))
    assert "1002x1000, over the limit of 1 megapixels" in message


def test_an_unfinished_mp4_is_refused(video):
    video.write_bytes(video.read_bytes()[: offset_of(video, 6)])

    assert "never finished" in refusal(video)


def test_a_file_with_no_decodable_frame_is_refused(video):
    content = bytearray(video.read_bytes())
    start, end = offset_of(video, 0), content.rindex(b"moov") - 4
    content[start:end] = bytes(end - start)
    video.write_bytes(content)

    assert "no frame that can be decoded" in refusal(video)
