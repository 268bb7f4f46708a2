"""A library whose clips' video comes from another `ClipSource` than the archive's."""

import io

import av
import httpx2
import pytest

from longtake.app import Library
from longtake.app.server import library_server
from longtake.core.media.pictures import from_jpeg
from longtake.core.storage.recording import Recording, RecordingReader
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import colour_of


class MemoryReader(RecordingReader):
    def __init__(self, archive, stream, videos):
        super().__init__(archive, stream)
        self._videos = videos

    def has_video(self, clip):
        return clip.number in self._videos

    def video(self, clip):
        return self._videos[clip.number]


class MemoryClipSource:
    def __init__(self, archive, videos):
        self._archive = archive
        self._videos = videos

    def open(self, stream):
        return MemoryReader(self._archive, stream, self._videos)


@pytest.fixture
def videos(monkeypatch):
    """Ingest puts each clip's video in this dictionary, and an empty file in the archive."""
    videos, add = {}, Recording.add

    def add_without_video(recording, clip, video):
        videos[clip.number] = video
        return add(recording, clip, b"")

    monkeypatch.setattr(Recording, "add", add_without_video)
    monkeypatch.setattr(
        library_server, "open_clip_source", lambda archive: MemoryClipSource(archive, videos)
    )
    return videos


def test_an_injected_source_serves_indexing_frames_and_playback(videos, fakes, home, tmp_path):
    path = tmp_path / "news.mkv"
    make_newscast(
        path, [("red", 4), ("blue", 4)], [(1, "the fox rests.")], [Text("Storm warning", 5, 7)]
    )
    with Library(home) as library:
        info = library.index(path)
        assert (info.state, info.problem) == ("done", None)
        assert {file.stat().st_size for file in home.glob("archive/**/*.mkv")} == {0}
        assert [
            (scene.start, scene.caption, scene.speech, scene.text)
            for scene in library.scenes("news").scenes
        ] == [
            (0, "A fox rests.", "the fox rests.", None),
            (4, "A whale rests.", None, "Storm warning"),
        ]

        url, token = ((home / name).read_text().strip() for name in ("address", "token"))
        headers = {"Authorization": f"Bearer {token}"}
        route = f"{url}/v1/streams/news"
        with httpx2.Client(base_url=route, headers=headers, trust_env=False) as http:
            for keyframe in home.glob("archive/**/*.jpg"):
                keyframe.unlink()  # So that a frame has to be decoded.
            assert colour_of(from_jpeg(http.get("frame?time=6.3").content)) == "blue"
            parts = [http.get(f"clips/1/{part}").content for part in ("init.mp4", "media.m4s")]
            with av.open(io.BytesIO(b"".join(parts))) as segment:
                assert colour_of(next(segment.decode(video=0)).to_image()) == "blue"

            del videos[0]
            assert http.get("frame?time=1.3").status_code == 404
            assert http.get("clips/0/media.m4s").status_code == 404
