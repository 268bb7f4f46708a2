import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from longtake.app.runtime.cluster.roles.attempts import ArchiveDeathCounter
from longtake.core.errors import Stopped
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.storage.archive import Archive
from longtake.indexer.jobs.messages import JobFinished, ScanJob
from tests.support.processes import eventually

JOBS = [ScanJob(stream="s", recipe="r", clip=number) for number in range(3)]


@pytest.fixture
def successor(tmp_path):
    """A worker that is given the jobs which another had in hand at its death."""
    archive, release, begun = Archive(tmp_path / "archive"), threading.Event(), []

    def marks():
        return list(archive.keys("streams/s/attempts"))

    def perform(job):
        begun.append(job)
        release.wait()
        return JobFinished(job=job)

    def attempt(attempts, job, stop):
        with model_priority(Priority.FILE_SCAN, stop):
            return attempts.perform(job, "order")

    def start(pool, stop):
        attempts = ArchiveDeathCounter(SimpleNamespace(archive=archive, perform=perform))
        return [pool.submit(attempt, attempts, job, stop) for job in JOBS]

    with ThreadPoolExecutor(len(JOBS)) as pool:
        try:
            first = start(pool, threading.Event())
            eventually(lambda: len(begun) == len(JOBS))
            left = marks()
            release.set()
            for each in first:
                each.result()
            for key in left:
                archive.replace(key, b"")
            release.clear()
            begun.clear()
            results = start(pool, stop := threading.Event())
            eventually(lambda: begun)
            yield SimpleNamespace(
                results=results, begun=begun, marks=marks, release=release, stop=stop
            )
        finally:
            release.set()


def test_jobs_that_were_in_hand_at_a_death_run_alone_and_are_then_cleared(successor):
    with pytest.raises(AssertionError, match="never happened"):
        eventually(lambda: len(successor.begun) > 1, 0.3)
    successor.release.set()
    assert [each.result() for each in successor.results] == [JobFinished(job=job) for job in JOBS]
    assert not successor.marks()


def test_a_job_that_waits_to_run_alone_does_not_begin_once_its_worker_is_leaving(successor):
    successor.stop.set()
    successor.release.set()
    assert sum(isinstance(each.exception(), Stopped) for each in successor.results) == 2
    assert len(successor.begun) == 1
