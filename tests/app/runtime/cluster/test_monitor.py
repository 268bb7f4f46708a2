"""Liveness rests on progress, and metrics are kept from other sites."""

import threading
import time
from types import SimpleNamespace

import httpx2
import pytest
from prometheus_client import REGISTRY

from longtake.app.runtime.cluster.monitor import serve_monitor
from longtake.app.runtime.common.pool import JobOwner, JobPool
from longtake.core.errors import Stopped, Unavailable
from longtake.core.stages import BY_NAME, SCAN
from longtake.core.telemetry import heartbeat
from longtake.indexer.jobs.messages import JobFinished
from tests.support.processes import eventually

STALL_SECONDS = 0.3


@pytest.fixture
def run_job(impatient, monkeypatch):
    """Give a job to a pool, and return a function that asks for its process's health."""
    monkeypatch.setitem(BY_NAME, "probed", SCAN)  # No other test's thread has this name.
    pool = JobPool({"probed": 1})

    def stalled():
        return [name for name in heartbeat.stalled_threads(STALL_SECONDS) if name == "probed"]

    port = serve_monitor(("127.0.0.1", 0), stalled, lambda: True)

    def run(perform):
        owner = JobOwner("stream", threading.Event(), perform, lambda finished: None)
        pool.submit(SimpleNamespace(stage="probed", key="job"), owner, urgent=False)
        return lambda: httpx2.get(f"http://127.0.0.1:{port}/healthz", trust_env=False)

    yield run
    pool.close()


def test_metrics_refuse_a_foreign_host_or_origin_and_probes_do_not():
    port = serve_monitor(("127.0.0.1", 0), list, lambda: True, ["Scan.longtake"])
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
        for headers, status in [
            ({}, 200),
            ({"Host": "localhost:8751"}, 200),
            ({"Host": "scan.longtake:8751"}, 200),
            ({"Host": "192.0.2.7:8751"}, 200),
            ({"Host": "[2001:db8::7]:8751"}, 200),
            ({"Host": "elsewhere.test"}, 403),
            ({"Origin": "http://elsewhere.test"}, 403),
        ]:
            paths = ("/metrics", "/healthz", "/readyz")
            statuses = [http.get(path, headers=headers).status_code for path in paths]
            assert statuses == [status, 200, 200], headers


def test_a_hung_job_fails_the_probe_until_it_moves(run_job):
    moves = threading.Event()
    health = run_job(lambda job: moves.wait() and JobFinished.model_construct(job=job))
    eventually(lambda: health().status_code == 503)
    assert health().text == "stalled: probed"
    moves.set()
    eventually(lambda: health().status_code == 200)


def test_a_stage_stops_waiting_when_its_job_is_called_off(run_job):
    errors = [Unavailable("the server is down")]

    def perform(job):
        raise errors[0]

    def waiting():
        return REGISTRY.get_sample_value("longtake_stage_waiting", {"stage": "probed"})

    run_job(perform)
    eventually(waiting)
    errors[0] = Stopped("the stream was removed")
    eventually(lambda: not waiting())


def test_waiting_out_an_outage_does_not(run_job):
    tries = []

    def perform(job):
        tries.append(job)
        raise Unavailable("the server is down")

    health = run_job(perform)
    time.sleep(3 * STALL_SECONDS)
    assert health().status_code == 200
    assert len(tries) > 1
