import threading
from contextlib import closing, nullcontext
from queue import SimpleQueue
from types import SimpleNamespace

import pytest

from longtake.app.runtime.common import pool
from longtake.app.runtime.common.pool import JobOwner, JobPool
from longtake.core.errors import RateLimited, Unavailable
from tests.support.processes import eventually


@pytest.fixture
def jobs(impatient):
    """A pool with one thread for each of two stages. A job's outcome is its name."""
    with closing(JobPool({"scan": 1, "caption": 1})) as made:
        done = SimpleQueue()

        def submit(name, before=lambda: None):
            def perform(_):
                before()
                return name

            kind, stage, *_ = name.split()
            owner = JobOwner("stream", threading.Event(), perform, done.put)
            made.submit(SimpleNamespace(stage=stage, key=name), owner, urgent=kind == "live")

        yield SimpleNamespace(pool=made, submit=submit, next_done=lambda: done.get(timeout=60))


def test_live_clips_go_before_files(jobs):
    jobs.submit("live scan at work", (release := threading.Event()).wait)
    jobs.submit("file scan")
    jobs.submit("live scan")
    release.set()
    assert [jobs.next_done() for _ in range(3)] == ["live scan at work", "live scan", "file scan"]


def test_a_stage_can_be_given_more_threads(jobs):
    together = threading.Barrier(3, timeout=30)
    jobs.pool.set_threads("caption", 3)
    for name in (names := {f"file caption {number}" for number in range(3)}):
        jobs.submit(name, together.wait)
    assert {jobs.next_done() for _ in names} == names


def test_scan_goes_before_captions_at_the_models(jobs, monkeypatch):
    names, priorities = ["live scan", "file scan", "live caption", "file caption"], []
    monkeypatch.setattr(
        pool, "model_priority", lambda priority, _: nullcontext(priorities.append(priority))
    )
    for name in names:
        jobs.submit(name)
        assert jobs.next_done() == name
    assert sorted(set(priorities)) == priorities


@pytest.mark.parametrize(("error", "patience"), [(Unavailable, 7), (RateLimited, 300)])
def test_an_outage_holds_up_only_its_stage_and_its_job_is_run_again(jobs, error, patience):
    is_back = threading.Event()

    def call_endpoint():
        if not is_back.is_set():
            raise error("the endpoint is down")

    jobs.submit("file caption", call_endpoint)
    (holdup,) = eventually(lambda: jobs.pool.holdups(7))
    assert (holdup.stage, holdup.cause, holdup.patience) == (
        "caption",
        "the endpoint is down",
        patience,
    )
    jobs.submit("file scan")
    assert jobs.next_done() == "file scan"
    is_back.set()
    assert (jobs.next_done(), jobs.pool.holdups(7)) == ("file caption", [])
