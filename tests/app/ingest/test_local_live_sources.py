"""Standard input, and recordings that are still being written."""

import json
import os
import subprocess
import sys
import threading
import time
from itertools import takewhile

import pytest

from longtake.app import Library
from longtake.ingest.live import connector, local, reader_thread
from tests.ingest.media import make_sound, make_video
from tests.support.processes import ROOT, eventually, running

PICTURES_ONLY = {"captions": False, "speech": False, "ocr": False}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def index_from_a_pipe(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "tests.support.fake_command", "index", "-", *arguments],
        cwd=ROOT,
        env=os.environ | {"LONGTAKE_STALL_SECONDS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def test_standard_input_reaches_another_owner_and_outlasts_a_freeze(
    fakes, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(reader_thread, "_GRACE_SECONDS", 0)
    content = make_video(tmp_path / "a.ts", range(10, 410), audio="aac").read_bytes()
    with Library(home, stall_seconds=1) as owner:
        owner.streams()
        with index_from_a_pipe("--json") as command:
            command.stdin.write(content[: len(content) // 2])
            command.stdin.flush()
            frozen = eventually(lambda: [each for each in owner.streams().streams if each.problem])
            assert "sent nothing" in frozen[0].problem
            assert frozen[0].seconds > 0
            out, err = command.communicate(content[len(content) // 2 :], timeout=60)
    (info,) = json.loads(out)["streams"]
    assert (command.returncode, err, info["name"], info["live"]) == (0, b"", "stdin", True)
    assert info["coverage"]["captioned"] == [[0, 40]]


@pytest.mark.parametrize(("content", "cause"), [(b"", "no footage"), (b"text\n" * 99, "not video")])
def test_standard_input_that_is_not_video_is_named(longtake, tmp_path, monkeypatch, content, cause):
    (tmp_path / "input").write_bytes(content)
    with (tmp_path / "input").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        status, _, err = longtake("index", "-")
    assert status != 0
    assert cause in err.splitlines()[-1]
    assert "Traceback" not in err


@pytest.mark.parametrize(("name", "muxer"), [("a.ts", {}), ("a.mkv", {}), ("a.mp4", FRAGMENTED)])
def test_a_growing_file_is_noticed_followed_and_resumed(
    fakes, home, tmp_path, monkeypatch, name, muxer
):
    monkeypatch.setattr(local, "WATCH_SECONDS", 2)
    content = make_video(tmp_path / name, range(10, 410), audio="aac", muxer=muxer).read_bytes()
    path, half, noticed = tmp_path / "recording", len(content) // 2, threading.Event()
    path.write_bytes(content[:half])

    def record():
        with path.open("ab", buffering=0) as file:
            while not noticed.wait(0.05):
                file.write(content[file.tell() :][:1])

    with Library(home, stall_seconds=1) as library:
        library.streams()
        (recorder := threading.Thread(target=record)).start()
        time.sleep(0.1)
        assert library.index(path, wait=False, **PICTURES_ONLY).live
        eventually(lambda: library.stream("recording").coverage.searchable)
        assert 0 < library.stop("recording").seconds < 40
        noticed.set()
        recorder.join()
        path.write_bytes(content)
        monkeypatch.setattr(local, "WATCH_SECONDS", 0)
        monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
        info = library.index(path, **PICTURES_ONLY)
        assert (info.name, info.state, info.problem) == ("recording", "done", None)
        assert info.coverage.searchable == [(0, pytest.approx(40, abs=0.1))]


def test_a_file_that_grows_after_its_stream_has_ended_replaces_it(
    fakes, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
    content = make_video(path := tmp_path / "a.ts", range(10, 210)).read_bytes()
    path.write_bytes(content[: len(content) // 2])
    with Library(home, stall_seconds=1) as library:
        first = library.index(path, live=True, captions=False)
        assert library.index(path, captions=False).id == first.id
        path.write_bytes(content)
        whole = library.index(path, captions=False)
        assert library.streams().streams == [whole]
    assert (first.name, whole.name, whole.seconds) == ("a", "a", 20)


@pytest.mark.parametrize("through", ["pipe", "growing file"])
def test_tracks_may_change_on_the_way(fakes, home, tmp_path, monkeypatch, through):
    monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
    parts = [
        make_sound(tmp_path / "a.ts", "aac", seconds=5),
        make_video(tmp_path / "b.ts", range(10, 70)),
        make_video(
            tmp_path / "c.ts", range(10, 70), audio="mp2", codec="mpeg2video", size=(128, 96)
        ),
        make_video(tmp_path / "d.ts", range(10, 70), muxer={"mpegts_start_pid": "768"}),
    ]
    path, content = tmp_path / "feed", b"".join(part.read_bytes() for part in parts)
    os.mkfifo(path) if through == "pipe" else path.write_bytes(content)
    with Library(home, stall_seconds=1) as library:
        library.index(path, live=True, captions=False, wait=False)
        if through == "pipe":
            path.write_bytes(content)
        coverage = library.wait("feed").coverage
    assert coverage.sound_only == [(0, pytest.approx(5, abs=0.1))]
    assert coverage.searchable == [pytest.approx((5, 23), abs=0.1)]


def test_a_stop_outlasts_the_process_and_a_refused_listed_stream_spares_the_rest(
    fakes, home, programme
):
    with Library(home) as library:
        library.index(programme, captions=False)
        library.index("http://127.0.0.1:1/old", live=True, wait=False)
        library.stop("old")
    listed = [{"name": name, "url": f"http://127.0.0.1:1/{name}"} for name in ("programme", "new")]
    with running("serve", "--port", 0, LONGTAKE_STREAMS=json.dumps(listed)) as server:
        said = "".join(takewhile(lambda line: "serving" not in line, server.stderr))
        with Library(home) as library:
            states = {each.name: each.state for each in library.streams().streams}
    assert "belongs to another file" in said
    assert states == {"programme": "done", "old": "stopped", "new": "indexing"}
