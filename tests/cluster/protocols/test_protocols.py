"""Every protocol, against a real server, with its publisher killed, restarted and frozen.

All go through the same troubles at once. Each frame shows when it was taken, so the stored clips
say exactly what was missed.
"""

import signal
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise
from types import SimpleNamespace

import pytest

from longtake.app import InputError, Library
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from tests.support.processes import eventually, free_port, running
from tests.support.servers.camera import Camera, frames_in
from tests.support.servers.web import served

pytestmark = [pytest.mark.cluster, pytest.mark.alone, pytest.mark.xdist_group("protocols")]

CLIP_SECONDS = 4
STALL_SECONDS = 4
NAMES = ("rtsp", "rtmp", "udp", "http", "hls", "hls-mediamtx")
# A publisher that wakes first sends what it had in hand, and these two hide the jump after it.
STALE_SECONDS = defaultdict(int, rtsp=0.5, rtmp=0.5)


def routes(mediamtx, folder, site):
    """Return where each camera publishes, and the URL to read."""
    udp, http = (f"127.0.0.1:{free_port()}" for _ in range(2))
    login, tcp = mediamtx.LOGIN, "rtsp_transport=tcp"
    return {
        "rtsp": (["rtsp", f"rtsp://{mediamtx.rtsp}/a", tcp], f"rtsp://{login}@{mediamtx.rtsp}/a"),
        "rtmp": (
            ["flv", f"rtmp://{mediamtx.rtmp}/b"],
            "rtmp://{}/b?user={}&pass={}".format(mediamtx.rtmp, *login.split(":")),
        ),
        "udp": (["mpegts", f"udp://{udp}?pkt_size=1316", "flush_packets=1"], f"udp://{udp}"),
        "http": (["mpegts", f"http://{http}", "listen=1", "flush_packets=1"], f"http://{http}/"),
        "hls": (
            ["hls", str(folder / "d.m3u8"), "hls_time=1", "hls_flags=temp_file"],
            f"{site.url}/d.m3u8",
        ),
        "hls-mediamtx": (
            ["rtsp", f"rtsp://{mediamtx.rtsp}/c", tcp],
            f"http://{login}@{mediamtx.hls}/c/index.m3u8",
        ),
    }


@pytest.fixture(scope="module")
def troubled(tmp_path_factory, mediamtx):
    folder, zero = tmp_path_factory.mktemp("troubled"), time.time()
    home, result = folder / "home", SimpleNamespace(zero=zero, outages=defaultdict(list), said=[])
    with ExitStack() as stack:
        table = routes(mediamtx, folder, stack.enter_context(served(folder)))
        listed = (f'[[streams]]\nname = "{n}"\nurl = "{url}"\n' for n, (_, url) in table.items())
        home.mkdir()
        (home / "settings.toml").write_text(f"stall_seconds = {STALL_SECONDS}\n{''.join(listed)}")
        server = stack.enter_context(
            running("serve", "--port", 0, LONGTAKE_HOME=home, LONGTAKE_LOG_LEVEL="info")
        )
        eventually((home / "address").exists)
        library = stack.enter_context(Library(home))
        cameras = []

        def wait_until_all(condition):
            def holds():
                for camera in cameras if condition is has_passed else ():
                    camera.keep_alive()
                result.said.append(found := library.streams())
                return len(found.streams) == len(NAMES) and all(map(condition, found.streams))

            eventually(holds, 90, 0.5)

        def has_passed(info):
            last = recording_of(home, info.name).last()
            return not info.problem and last and last.wall_clock.timestamp() > moment

        wait_until_all(lambda info: info.problem)
        for target, _ in table.values():
            cameras.append(Camera(zero, *target))
            stack.callback(cameras[-1].kill)
        for camera in cameras:
            camera.start()
        moment = time.time() + 6
        wait_until_all(has_passed)
        for trouble, mend in ((signal.SIGKILL, Camera.start), (signal.SIGSTOP, Camera.wake)):
            for camera in cameras:
                camera.wait_ready()
            began = time.time()
            for camera in cameras:
                camera.process.send_signal(trouble)
            wait_until_all(lambda info: info.problem)
            for camera in cameras:
                mend(camera)
            moment = time.time() + 10
            wait_until_all(has_passed)
            for name, camera in zip(table, cameras, strict=True):
                result.outages[name].append((began - zero, camera.on_air_at - zero))
        for name in NAMES:
            library.stop(name)
        result.coverage = {each.name: each.coverage for each in library.streams().streams}
        server.terminate()
        result.log = server.communicate()[1]
    result.home = home
    return result


def recording_of(home, name):
    archive = Archive(home / "archive")
    return Recording(archive, Catalog(archive).named(name).id)


def fresh_frames(troubled, name):
    returns = [end for _, end in troubled.coverage[name].gaps]
    return [
        (at, taken)
        for at, taken in frames_in(recording_of(troubled.home, name))
        if not any(0 <= at - each < STALE_SECONDS[name] for each in returns)
    ]


@pytest.mark.parametrize("name", NAMES)
def test_gaps_are_right_and_nothing_else_is_lost(troubled, name):
    frames = fresh_frames(troubled, name)
    steps = [(a, b) for a, b in pairwise(frames) if not 0 < b[1] - a[1] < 1]
    # MediaMTX studies a new RTMP publisher for a while before it lets anyone read.
    slow_start = CLIP_SECONDS * (3 if name == "rtmp" else 1.5)
    windows = [(lost - CLIP_SECONDS, back + slow_start) for lost, back in troubled.outages[name]]
    met = set()
    for (before, after), gap in zip(steps, troubled.coverage[name].gaps, strict=True):
        assert gap == pytest.approx((before[0], after[0]), abs=1)
        assert gap[1] - gap[0] == pytest.approx(after[1] - before[1], abs=CLIP_SECONDS)
        within = {each for each in windows if each[0] < before[1] < after[1] < each[1]}
        assert within, (before, after, windows)
        met |= within
    assert met == set(windows)


@pytest.mark.parametrize("name", NAMES)
def test_clips_are_copied_with_their_sound_and_time(troubled, name):
    recording = recording_of(troubled.home, name)
    clips = [recording.clip(number) for number in range(recording.count())]
    frames = fresh_frames(troubled, name)
    errors = [
        clip.wall_clock.timestamp() + at - clip.start - troubled.zero - taken
        for clip in clips
        for at, taken in [each for each in frames if clip.start <= each[0] < clip.end][:1]
    ]
    # A playlist misdates the segment in which its publisher froze.
    excused = 3 if name.startswith("hls") else 0
    assert sum(abs(each) > CLIP_SECONDS for each in errors) <= excused, errors
    assert all(clip.copied for clip in clips)
    assert b"A_AAC" in recording.video(clips[1])


def test_the_password_is_never_shown(troubled, mediamtx, fakes, home):
    shown = troubled.log + "".join(each.model_dump_json() for each in troubled.said)
    assert shown.count("source_lost") >= 3 * len(NAMES)
    assert "secret" not in shown
    with Library(home) as library, pytest.raises(InputError, match="refused access") as refusal:
        library.index(f"rtsp://viewer:wrong-secret@{mediamtx.rtsp}/a")
    assert "secret" not in str(refusal.value)
