from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import av
import httpx2
import m3u8
import pytest

from longtake.core.schema.clips import Clip, Ending
from longtake.core.schema.journal import Expired, Horizon
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Source, Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.query.playback import playlist as playlists
from longtake.query.reading import windows
from longtake.query.schemas.base import Scope
from tests.ingest.media import make_video, number_in

AIRED = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)


@pytest.fixture
def camera(tmp_path, monkeypatch):
    """A running live stream of 8 clips of 2 s, with a gap from 6 to 10 and a new size at 14."""
    archive = Archive(tmp_path / "archive")
    source = Source(kind="feed", path="rtsp://camera", fingerprint="f", duration=None)
    stream = Stream(id="c", name="c", source=source, live=True, clip_seconds=2, created=AIRED)
    recording = Recording(archive, "c")
    for number, start in enumerate([0, 2, 4, 10, 12, 14, 16, 18]):
        clip = Clip(
            number=number,
            start=start,
            end=start + 2,
            width=96 if start < 14 else 192,
            height=64,
            copied=True,
            wall_clock=AIRED + timedelta(seconds=start),
        )
        recording.add(clip, b"video")
    camera = SimpleNamespace(recording=recording, is_active=True, progress=Progress())
    monkeypatch.setattr(Catalog, "named", lambda *_: stream)
    monkeypatch.setattr(windows, "read_progress", lambda *_: camera.progress)
    monkeypatch.setattr(playlists, "SLIDING_CLIPS", 3)

    def listed(since=None, until=None):
        scope = Scope(streams=["c"], since=since, until=until)
        (window,) = windows.windows_for(archive, ArchiveClipSource(archive), None, scope)
        return m3u8.loads(playlists.playlist(window, since, is_active=camera.is_active))

    camera.list = listed
    return camera


def starts(listed):
    return [float(segment.title) for segment in listed.segments], listed.is_endlist


def test_a_running_stream_slides_until_it_ends_or_stops(camera):
    listed = camera.list()
    assert starts(listed) == ([14, 16, 18], False)
    assert (listed.media_sequence, listed.discontinuity_sequence) == (5, 5)
    assert [segment.discontinuity for segment in listed.segments] == [False, True, True]
    assert listed.segments[0].program_date_time == AIRED + timedelta(seconds=14)
    everything = ([0, 2, 4, 10, 12, 14, 16, 18], True)
    camera.is_active = False
    assert starts(camera.list()) == everything
    camera.is_active = True
    camera.recording.finish(Ending(clips=8))
    assert starts(camera.list()) == everything


def test_a_range_lists_the_clips_that_overlap_it(camera):
    assert starts(camera.list("3", "12")) == ([2, 4, 10], True)
    assert starts(camera.list("4", "12.001")) == ([4, 10, 12], True)
    assert starts(camera.list("7", "9")) == ([], True)
    assert starts(camera.list("15", "60")) == ([14, 16, 18], False)
    assert starts(camera.list("-3")) == ([16, 18], False)
    assert starts(camera.list("2026-01-02T03:04:22Z")) == ([16, 18], False)


def test_a_gap_and_a_new_size_are_discontinuities(camera):
    assert [each.title for each in camera.list("0").segments if each.discontinuity] == [
        "10.000",
        "14.000",
    ]


def test_a_long_range_is_cut_short_and_expired_clips_are_left_out(camera, monkeypatch):
    monkeypatch.setattr(playlists, "MAX_CLIPS", 4)
    assert starts(camera.list("0")) == ([0, 2, 4, 10], True)
    camera.progress = Progress(expired=Expired(video=Horizon(time=4, clip=2)))
    assert starts(camera.list("0")) == ([4, 10, 12, 14], True)


def test_ffmpeg_plays_a_stream_from_the_service(library, home, tmp_path):
    library.index(make_video(tmp_path / "a film.mp4", range(90), audio="aac"), captions=False)
    route = f"{(home / 'address').read_text().strip()}/v1/streams/a%20film"
    token = f"Bearer {(home / 'token').read_text().strip()}"
    options = {"headers": f"Authorization: {token}\r\n"}
    with av.open(f"{route}/playlist.m3u8", options=options) as container:
        frames = list(container.decode())
    assert [number_in(e) for e in frames if isinstance(e, av.VideoFrame)] == list(range(90))
    heard = sum(each.samples / each.rate for each in frames if isinstance(each, av.AudioFrame))
    assert heard == pytest.approx(9, abs=0.03)

    with httpx2.Client(base_url=route, headers={"Authorization": token}, trust_env=False) as http:
        assert (
            '#EXT-X-MAP:URI="clips/1/init.mp4"\n#EXTINF:4.000,4.000\nclips/1/media.m4s\n'
            in http.get("playlist.m3u8").text
        )
        next(home.rglob("000-*.mkv")).unlink()
        for path, status in [
            ("clips/0/media.m4s", 404),
            ("clips/9/init.mp4", 404),
            ("clips/-1/init.mp4", 400),
            (f"clips/{10**30}/media.m4s", 400),
            ("playlist.m3u8?since=soon", 400),
            ("playlist.m3u8?since=5&until=2", 400),
        ]:
            assert http.get(path).status_code == status
