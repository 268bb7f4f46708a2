"""Where a feed breaks, begins again or gains a track, nothing is dropped."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ingest.media import make_video
from tests.support.media.hls import beeps_in, picture_segments, write_playlist
from tests.support.processes import eventually
from tests.support.servers.tls import serving
from tests.support.servers.web import served, served_once

PLAIN = {"captions": False, "speech": False, "ocr": False, "wait": False}


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    with served(folder) as site:
        site.folder, site.playlist = folder, folder / "live.m3u8"
        yield site


def wait_for(site, path, count=1):
    eventually(lambda: sum(asked == f"/{path}" for asked, _ in site.requests) >= count)


def test_short_items_that_each_begin_the_clock_again_are_all_recorded(library, site):
    item = picture_segments(site.folder / "p", 10, 4)
    write_playlist(site.playlist, item, aired=0, ended=False)
    library.index(f"{site.url}/live.m3u8", **PLAIN)
    wait_for(site, item[-1][0])
    write_playlist(site.playlist, [*item, None, *item, None, *item], aired=0)
    assert library.wait("live").coverage.recorded == [(0, 12)]


def test_a_publisher_whose_new_numbers_have_caught_up_is_read_from_its_start(library, site):
    old = picture_segments(site.folder / "p", 10, 4)
    write_playlist(site.playlist, old, aired=0, ended=False)
    library.index(f"{site.url}/live.m3u8", **PLAIN)
    wait_for(site, old[-1][0])
    site.answers["/live.m3u8"] = (503, {})
    eventually(lambda: library.stream("live").problem)
    time.sleep(2)  # No publisher makes a segment in less than its length.
    write_playlist(site.playlist, picture_segments(site.folder / "p", 100, 6), aired=10)
    site.answers.clear()
    assert library.wait("live").coverage.recorded == [(0, 4), (10, 16)]


def test_sound_that_is_announced_and_sent_only_later_is_recorded(library, home, tmp_path):
    late = {"audio": "aac", "sound": {"start": 16}, "beep_at": 2}
    path = make_video(tmp_path / "a.ts", range(10, 210), x264="bframes=0", **late)
    with served_once(path.read_bytes()) as url:
        library.index(url, name="a", **PLAIN)
        eventually(lambda: library.stream("a").problem)
    assert beeps_in(home, "a") == pytest.approx([17], abs=0.06)


def with_late_sound(tmp_path):
    """FLV whose sound, with its header, begins 15 s in."""
    silent = make_video(tmp_path / "1.flv", range(150), x264="bframes=0").read_bytes()
    sounding = make_video(
        tmp_path / "2.flv", range(150, 250), x264="bframes=0", audio="mp3", sound={"rate": 44_100}
    )
    return silent + sounding.read_bytes()[13:], sounding.read_bytes()


def test_an_flv_feed_is_dialled_again_for_sound_that_begins_late(library, home, tmp_path):
    whole, rest = with_late_sound(tmp_path)
    replies, over = iter([whole, rest]), threading.Event()

    def answer(connection):
        connection.recv(65536)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + (content := next(replies, b"")))
        if content is whole:
            over.wait()

    with serving(answer) as host:
        library.index(f"http://{host}/live.flv", live=True, **PLAIN)
        try:
            eventually(lambda: library.stream("live").problem and beeps_in(home, "live"))
            assert library.stop("live").seconds < 30  # The first connection was not read out.
        finally:
            over.set()


def test_sound_that_begins_late_in_a_pipe_of_flv_is_named(library, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, with_late_sound(tmp_path)[0])
        info = library.index(pipe, captions=False)
    assert "sound that began after the pictures is left out" in info.model_dump_json()
