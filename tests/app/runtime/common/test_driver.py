"""The stream driver in one thread, with the test choosing the time and what is delivered."""

import threading
from contextlib import closing

import pytest

from longtake.app.runtime.common.driver import DROPPED_JOB_SECONDS, Holdup, StreamDriver
from longtake.app.runtime.common.planning import requested_plan
from longtake.core.errors import Unavailable
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.indexer.jobs.messages import JobFinished
from longtake.indexer.worker import Worker
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.sources.probing import probe
from longtake.query.schemas.streams import IndexOptions
from tests.support.fakes import fake_models
from tests.support.media.programme import make_programme


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return make_programme(tmp_path_factory.mktemp("film") / "film.mp4", [("red", 2), ("blue", 2)])


@pytest.fixture
def worker(tmp_path):
    archive = Archive(tmp_path / "archive")
    with closing(EmbeddedIndex(tmp_path / "index")) as index:
        yield Worker(archive, ArchiveClipSource(archive), index, fake_models())


@pytest.fixture
def start(worker, film):
    """Record two clips, and return their driver. Unless it `ends`, more footage may follow."""

    def make_driver(*, ends=True):
        stream = Catalog(worker.archive).admit(probe(film), "film", live=False, clip_seconds=2)
        recording = Recording(worker.archive, stream.id)
        record_file(stream, film, recording, stop=threading.Event(), admit=bool)
        if not ends:
            worker.archive.delete(f"{stream_prefix(stream.id)}/ending.json")
        return StreamDriver(
            worker, stream, requested_plan(worker, IndexOptions()), threading.Event()
        )

    return make_driver


def drive(driver, perform, events=(), **source):
    """Perform jobs until none is left. Return the last status, and the jobs that got no outcome."""
    left = []
    while True:
        ready, status = driver.step(events, 0, **source)
        outcomes = [(job, perform(job)) for job, _ in ready]
        left += [job for job, outcome in outcomes if not outcome]
        if not (events := [outcome for _, outcome in outcomes if outcome]):
            return status, left


def all_but(stage, worker):
    return lambda job: job.stage != stage and worker.perform(job)


def test_a_file_is_driven_to_its_end(start, worker):
    driver = start()
    assert drive(driver, worker.perform) == ("done", [])
    assert driver.reducer.progress.done.captioned == [(0, 4)]


def test_a_job_is_sent_again_only_on_request_or_when_it_is_overdue(start):
    first, _ = (driver := start()).step([], 0)
    assert [job.clip for job, _ in first] == [0, 1]
    assert driver.step([], 1) == ([], "working")
    driver.request_reissue()
    assert driver.step([], 2)[0] == first
    assert driver.step([], 3)[0] == []
    assert driver.step([], 1000)[0] == first


def test_a_dropped_job_is_sent_again_after_a_pause(start):
    first, _ = (driver := start()).step([], 0)
    assert driver.step([Holdup("scan", "other models", 1, 0, dropped=True)], 1)[0] == []
    assert driver.step([], 1 + DROPPED_JOB_SECONDS)[0] == first


def test_an_outcome_under_another_plan_is_ignored(start):
    first, _ = (driver := start()).step([], 0)
    foreign = JobFinished(job=first[0].job.model_copy(update={"recipe": "old"}), problem="bad")
    driver.step([Holdup("scan", "down", 0, 0), foreign], 0)
    assert (list(driver.holdups), driver.reducer.progress.done.failed()) == (["scan"], [])


def test_a_retry_takes_up_what_failed_even_if_its_first_step_meets_an_outage(
    start, worker, monkeypatch
):
    def fail_to_read(job):
        return JobFinished(job=job, problem="bad") if job.stage == "read" else worker.perform(job)

    def refuse(*_):
        raise Unavailable("the archive is down")

    driver = start()
    assert drive(driver, fail_to_read) == ("done", [])
    assert driver.reducer.progress.done.failed() == [(0, 4)]
    driver.request_retry()
    with monkeypatch.context() as outage:
        outage.setattr(worker.archive, "create", refuse)
        with pytest.raises(Unavailable):
            driver.step([], 0)
    assert not driver.is_loaded
    assert drive(driver, worker.perform) == ("done", [])
    assert driver.reducer.progress.done.failed() == []


def test_what_a_failed_source_gave_is_indexed_before_its_stream_ends(start, worker):
    status, held = drive(driver := start(ends=False), all_but("read", worker), source_failed=True)
    assert (status, [job.stage for job in held]) == ("working", ["read"])
    outcomes = list(map(worker.perform, held))
    assert drive(driver, worker.perform, outcomes, source_failed=True) == ("source_failed", [])


def test_a_stopped_stream_catches_up_without_its_captions(start, worker):
    driver = start(ends=False)
    assert drive(driver, worker.perform, supply="stopped") == ("caught_up", [])
    done = driver.reducer.progress.done
    assert (done.searchable, done.captioned) == ([(0, 4)], [])


def test_a_stream_waits_once_an_outage_has_lasted_and_nothing_else_is_left(start, worker):
    def delay(now):
        return driver.delay(driver.holdups.values(), now, on_air=False)

    down = Holdup("caption", "down", since=0, patience=60)
    first, _ = (driver := start()).step([down], 0)
    assert delay(60) == ("indexing", "down")
    _, held = drive(driver, all_but("caption", worker), [worker.perform(job) for job, _ in first])
    driver.step([Holdup("caption", "still down", since=30, patience=60)], 30)
    assert [delay(59), delay(60)] == [("indexing", "still down"), ("waiting", "still down")]
    driver.step([worker.perform(held[0])], 0)
    assert delay(60) is None


def test_without_scan_a_stream_waits_unless_it_is_being_recorded_live(start):
    driver, holdups = start(), [Holdup("scan", "down", since=0, patience=0)]
    states = [driver.delay(holdups, 0, on_air=on_air)[0] for on_air in (False, True)]
    assert states == ["waiting", "indexing"]
