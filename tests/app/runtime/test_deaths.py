"""Work that kills the process, as running out of memory would."""

import json
import signal
import threading
from contextlib import nullcontext

from longtake.app import Library
from longtake.app.runtime.embedded import runtime
from tests.support import fake_model
from tests.support.media.programme import make_programme
from tests.support.processes import running

KILLED = -signal.SIGKILL
TIMERS = json.dumps({"app.runtime.embedded.deaths._SETTLE_SECONDS": 0.3})


def run_once(*arguments, **variables):
    with running(*arguments, "--json", TIMERS=TIMERS, **variables) as process:
        out, _ = process.communicate()
    return process.returncode, out


def test_three_deaths_fail_that_range_alone_until_a_retry(fakes, home, tmp_path):
    path = make_programme(tmp_path / "deadly.mp4", [("red", 4), ("green", 4), ("blue", 4)])
    runs = [run_once("index", path, DEADLY="green") for _ in range(5)]
    assert [status == KILLED for status, _ in runs] == [True, True, True, False, False]
    (info,) = json.loads(runs[-1][1])["streams"]
    assert info["coverage"]["failed"] == [[4, 8]]
    assert info["coverage"]["searchable"] == info["coverage"]["captioned"] == [[0, 4], [8, 12]]
    assert "died 3 times" in info["problem"]
    with Library(home) as library:
        coverage = library.retry("deadly").coverage
    assert (coverage.failed, coverage.captioned) == ([], [(0, 12)])
    assert not any((home / "attempts").iterdir())


def test_a_source_that_kills_its_reader_fails_alone(fakes, home, tmp_path):
    paths = [make_programme(tmp_path / f"{name}.mp4", [(name, 2)]) for name in ("red", "blue")]
    runs = [run_once("index", *paths, DEADLY_STREAM="blue") for _ in range(4)]
    assert [status == KILLED for status, _ in runs] == [True, True, True, False]
    red, blue = json.loads(runs[-1][1])["streams"]
    assert (red["state"], red["coverage"]["failed"], blue["state"]) == ("done", [], "failed")
    assert "died 3 times" in blue["problem"]
    with Library(home) as library:
        assert library.retry("blue").state == "done"


def test_leaving_with_a_job_in_hand_is_no_death(fakes, home, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_STOP_SECONDS", 0.05)
    # The jobs that are left behind would keep the cores, which those of a dead process do not.
    monkeypatch.setattr(fake_model, "compute_slot", nullcontext)
    path = make_programme(tmp_path / "slow.mp4", [("red", 2)])
    begun, release = threading.Semaphore(0), threading.Event()
    fakes.models.frames.before = lambda _: (begun.release(), release.wait(60))
    for _ in range(3):
        with Library(home) as library:
            library.index(path, wait=False)
            assert begun.acquire(timeout=60)
    fakes.models.frames.before = lambda _: None
    with Library(home) as library:
        info = library.index(path)
    release.set()
    assert (info.state, info.coverage.failed) == ("done", [])
