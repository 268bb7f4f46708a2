"""HLS and files over HTTP. The tests write each playlist, and so decide what is on air."""

from datetime import UTC, datetime, timedelta

import av
import pytest

from longtake.app import InputError, Library, Unavailable
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from tests.ingest.media import make_playlist, make_sound
from tests.support.media.programme import EDGES
from tests.support.processes import eventually
from tests.support.servers.web import served

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def site(tmp_path):
    """Serves ten segments of two seconds, a0.ts to a9.ts."""
    make_playlist(folder := tmp_path / "site", range(10, 210))
    with served(folder) as site:
        site.folder = folder
        yield site


def publish(site, numbers, *, ended=False, uri="a{}.ts", dated=True):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", f"#EXT-X-MEDIA-SEQUENCE:{numbers[0]}"]
    if dated:
        aired = NOON + timedelta(seconds=2 * numbers[0])
        lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{aired.isoformat()}")
    lines += [f"#EXTINF:2,\n{uri.format(number)}" for number in numbers]
    (site.folder / "new").write_text("\n".join(lines + ["#EXT-X-ENDLIST"] * ended))
    (site.folder / "new").replace(site.folder / "live.m3u8")
    return f"{site.url}/live.m3u8"


def fetched(site, name):
    return sum(path == f"/{name}" for path, _ in site.requests)


def wait_for_requests(site, count):
    wanted = len(site.requests) + count
    eventually(lambda: len(site.requests) >= wanted)


def test_a_file_on_the_web_is_downloaded(library, site, programme):
    (site.folder / "my film.mp4").write_bytes(programme.read_bytes())
    info = library.index(f"{site.url}/my%20film.mp4?token=secret")
    assert (info.name, info.live, info.state) == ("my film", False, "done")
    assert [(scene.start, scene.end) for scene in library.scenes(info.name).scenes] == EDGES


@pytest.mark.parametrize(
    "muxer", [{}, {"hls_flags": "single_file"}, {"hls_segment_type": "fmp4"}], ids=str
)
def test_a_finished_playlist_is_read_whole(library, site, muxer):
    make_playlist(site.folder / "film", muxer=muxer, audio="aac")
    info = library.index(f"{site.url}/film/a.m3u8", captions=False)
    assert (info.live, info.problem, info.coverage.searchable) == (False, None, [(0, 12)])


def test_a_master_gives_its_best_variant_and_its_sound(library, site, home):
    make_playlist(site.folder / "small", size=(48, 32))
    (site.folder / "sound").mkdir()
    make_sound(site.folder / "sound/a.ts", "aac", seconds=20)
    (site.folder / "sound/a.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\na.ts\n#EXT-X-ENDLIST"
    )
    (site.folder / "master.m3u8").write_text(
        '\ufeff#EXTM3U\r\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="g",NAME="n",URI="sound/a.m3u8"\r\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="g"\r\nsmall/a.m3u8\r\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=2,AUDIO="g"\r\na.m3u8\r\n'
    )
    assert library.index(f"{site.url}/master.m3u8", name="m", captions=False).seconds == 20
    archive = Archive(home / "archive")
    recording = Recording(archive, Catalog(archive).named("m").id)
    (home / "clip.mkv").write_bytes(recording.video(recording.clip(1)))
    with av.open(home / "clip.mkv") as clip:
        assert clip.streams.video[0].width == 96
        assert sum(frame.samples / frame.rate for frame in clip.decode(audio=0)) > 3.8


def test_a_live_playlist_gives_wall_clock_times_and_exact_gaps(library, site):
    assert library.index(publish(site, range(3)), captions=False, wait=False).live
    eventually(lambda: fetched(site, "a2.ts"))
    wait_for_requests(site, 2)
    publish(site, range(6, 10), ended=True)
    assert library.wait("live").coverage.recorded == [(0, 6), (12, 20)]
    later = library.scenes("live", since=(NOON + timedelta(seconds=13)).isoformat()).scenes
    assert later[0].wall_clock == NOON + timedelta(seconds=later[0].start)
    assert later[0].start <= 13 < later[0].end


@pytest.mark.parametrize("dated", [True, False])
def test_a_stopped_stream_resumes_with_nothing_lost_or_doubled(library, site, dated):
    library.index(publish(site, range(2), dated=dated), live=True, captions=False, wait=False)
    eventually(lambda: fetched(site, "live.m3u8") >= 3)
    publish(site, range(3), dated=dated)
    eventually(lambda: fetched(site, "a2.ts"))
    wait_for_requests(site, 2)
    assert library.stop("live").seconds == 6
    publish(site, range(4), dated=dated)
    library.retry("live", wait=False)
    wait_for_requests(site, 4)
    publish(site, range(5), dated=dated)
    eventually(lambda: fetched(site, "a4.ts"))
    wait_for_requests(site, 2)
    assert library.stop("live").coverage.recorded == [(0, 10)]


def test_a_finished_playlist_is_read_past_a_missing_segment(library, site):
    (site.folder / "a3.ts").unlink()
    info = library.index(f"{site.url}/a.m3u8", captions=False)
    assert (info.seconds, info.problem) == (20, "the playlist is damaged from 6.0 s to 8.0 s")


def follow_to_the_end(library, site, url, ending):
    library.index(url, name="live", captions=False, wait=False)
    eventually(lambda: fetched(site, "a2.ts") and library.stream("live").state == "indexing")
    wait_for_requests(site, 2)
    ending()
    return library.wait("live").coverage


def test_a_segment_that_keeps_failing_is_a_gap(library, site):
    site.answers["/a5.ts"] = (503, {})
    url = publish(site, range(3))
    coverage = follow_to_the_end(library, site, url, lambda: publish(site, range(10), ended=True))
    assert coverage.recorded == [(0, 10), (12, 20)]


def test_dates_that_go_back_lose_nothing(library, site):
    def set_back():
        playlist = site.folder / "live.m3u8"
        earlier = (NOON - timedelta(hours=1)).isoformat()
        more = f"\n#EXT-X-DISCONTINUITY\n#EXT-X-PROGRAM-DATE-TIME:{earlier}\n#EXTINF:2,\na0.ts"
        (site.folder / "new").write_text(f"{playlist.read_text()}{more}\n#EXT-X-ENDLIST")
        (site.folder / "new").replace(playlist)

    assert follow_to_the_end(library, site, publish(site, range(3)), set_back).recorded == [(0, 8)]


def test_pictures_go_on_without_their_sound(library, site):
    publish(site, range(3))
    (site.folder / "master.m3u8").write_text(
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="g",NAME="n",URI="absent.m3u8"\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="g"\nlive.m3u8'
    )
    coverage = follow_to_the_end(
        library, site, f"{site.url}/master.m3u8", lambda: publish(site, range(10), ended=True)
    )
    assert coverage.recorded == [(0, 20)]


def test_what_has_ended_is_not_recorded_again_for_being_called_live(library, site):
    assert library.index(f"{site.url}/a0.ts", live=True, captions=False).seconds == 2
    url = publish(site, range(3), ended=True, dated=False)
    library.index(url, live=True, captions=False, wait=False)
    eventually(lambda: library.stream("live").problem)
    library.stop("live")
    library.retry("live", wait=False)
    wait_for_requests(site, 9)
    assert (library.stream("live").seconds, fetched(site, "a2.ts")) == (6, 1)


def test_a_url_that_is_pasted_back_keeps_its_login(library, site):
    shown = library.index(f"http://me:secret@{site.host}/feed", live=True, wait=False).source
    library.index(shown, live=True, wait=False)
    wait_for_requests(site, 2)
    assert all(headers["Authorization"] for _, headers in site.requests)


def test_a_named_feed_may_move_and_a_file_may_not_take_its_name(library, site, programme):
    library.index("http://127.0.0.1:1/old", name="news", live=True, wait=False)
    assert "cannot be read" in eventually(lambda: library.stream("news").problem)
    moved = library.index(publish(site, range(3)), name="news", move=True, wait=False)
    assert (moved.source, len(library.streams().streams)) == (f"{site.url}/live.m3u8", 1)
    with pytest.raises(InputError, match="belongs to another"):
        library.index(programme, name="news")


def test_a_source_that_cannot_be_read_is_refused_and_leaves_nothing(library, site):
    (site.folder / "page.html").write_text("<html>Sign in</html>")
    (site.folder / "bad.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:two,\na0.ts")
    (site.folder / "locked.m3u8").write_text(
        '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="k"\n#EXTINF:2,\na0.ts'
    )
    (site.folder / "odd.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nhttp://[/a")
    site.answers = {"/private": (401, {}), "/broken": (500, {})}
    causes = {
        f"http://me:secret@{site.host}/absent.m3u8": "is not there",
        f"http://me:secret@{site.host}/private": "refused access",
        f"http://me:secret@{site.host}/broken": "answered 500",
        f"{site.url}/page.html?key=secret": "is a web page",
        f"{site.url}/bad.m3u8": "not a sound HLS playlist",
        f"{site.url}/locked.m3u8": "encrypted",
        "http://me:secret@127.0.0.1:1/a": "cannot be read",
        "rtsp://me:secret@127.0.0.1:1/a": "Connection refused",
        "rtmp://me:secret@127.0.0.1:1/a/b": "Connection refused",
        "rtsp:/me:secret@127.0.0.1:1/a": "does not exist",
        f"{site.url}/odd.m3u8": "not a sound HLS playlist",
        "srt://127.0.0.1:1?passphrase=secret": "is not read",
    }
    for url, cause in causes.items():
        with pytest.raises((InputError, Unavailable), match=cause) as refusal:
            library.index(url)
        assert "secret" not in str(refusal.value)
    assert library.streams().streams == []


def test_a_login_and_headers_go_to_the_sources_own_host_only(library, site):
    with served(site.folder) as other:
        site.answers["/a1.ts"] = (302, {"Location": f"{other.url}/a1.ts"})
        url = publish(site, range(3), ended=True).replace("://", "://me:s%40cret@")
        assert library.index(url, headers={"X-Key": "secret"}, captions=False).seconds == 6
    sent = {(each["Authorization"], each["X-Key"]) for _, each in site.requests}
    assert sent == {("Basic bWU6c0BjcmV0", "secret")}
    assert [(each["Authorization"], each["X-Key"]) for _, each in other.requests] == [(None, None)]


@pytest.fixture
def guest(fakes, home, site):
    with Library(home, token="shared", source_hosts=[site.host], max_live_streams=1) as owner:
        owner.streams()
        with Library((home / "address").read_text().strip(), token="shared") as remote:
            yield remote


def test_a_playlist_sent_over_the_api_reaches_no_file_and_no_other_host(guest, site):
    with served(site.folder) as other:
        site.answers["/away0.ts"] = (302, {"Location": f"{other.url}/a0.ts"})
        site.answers["/disk0.ts"] = (302, {"Location": f"file://{site.folder}/a0.ts"})
        (site.folder / "list0.ts").write_text(f"ffconcat version 1.0\nfile {site.folder}/a0.ts")
        (site.folder / "nested0.ts").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{other.url}/a0.ts\n#EXT-X-ENDLIST"
        )
        causes = {
            f"{other.url}/a{{}}.ts": "source_hosts",
            "away{}.ts": "source_hosts",
            "disk{}.ts": "file:// is not read",
            f"file://{site.folder}/a{{}}.ts": "not on the web",
            f"concat:{site.folder}/a{{}}.ts": "not on the web",
            f"{site.folder}/a{{}}.ts": "segments that are missing",
            "list{}.ts": "is not video",
            "nested{}.ts": "is not video",
        }
        for number, (uri, cause) in enumerate(causes.items()):
            info = guest.index(publish(site, [0], ended=True, uri=uri), name=str(number))
            assert (info.state, info.seconds) == ("failed", 0)
            assert cause in info.problem
        (site.folder / "master.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{other.url}/a.m3u8"
        )
        for url in (f"{other.url}/a.m3u8", f"{site.url}/master.m3u8", f"rtsp://{other.host}/a"):
            with pytest.raises(InputError, match="source_hosts"):
                guest.index(url)
    assert other.requests == []
    assert guest.index(f"{site.url}/a.m3u8", captions=False).seconds == 20


def test_one_live_stream_too_many_is_refused(guest, site):
    for _ in range(2):
        guest.index(f"{site.url}/one", live=True, wait=False)
    with pytest.raises(InputError, match="max_live_streams"):
        guest.index(f"{site.url}/two", live=True, wait=False)
    guest.stop("one")
    assert guest.index(f"{site.url}/two", live=True, wait=False).state == "indexing"
