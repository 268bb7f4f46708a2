"""A live source goes on, whatever happens to the servers and to its worker."""

import json
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from longtake.app.runtime.cluster.kafka.producer import slot_of
from tests.cluster.harness import PARTITIONS, ROLES, SHORT_LEASES
from tests.support.processes import eventually
from tests.support.servers.camera import Camera, frames_in

pytestmark = pytest.mark.cluster

CLIP_SECONDS = 2


@pytest.fixture
def on_air(cluster, feed):
    """Return the moment at which the feed began."""
    with cluster.shorten_timers(SHORT_LEASES).start().library() as library:
        library.index(feed, realtime=True, wait=False)
    cluster.wait_for("feed", lambda info: info.coverage.searchable)
    return datetime.fromisoformat(cluster.clips("feed")[0]["wall_clock"])


def caught_up(cluster, on_air):
    now = (datetime.now(UTC) - on_air).total_seconds()

    def has_passed_now(info):
        return info.coverage.captioned and info.coverage.captioned[-1][1] > now

    return cluster.wait_for("feed", has_passed_now).coverage


@pytest.mark.usefixtures("own_kafka", "own_minio")
def test_nothing_is_lost_to_outages_of_kafka_and_of_s3(cluster, on_air):
    """The outages overlap, so each is also met alone. Each outlasts every timeout and lease."""

    def wait_for_spool(clips):
        eventually(lambda: len(spooled()) >= clips, pause=0.5)

    def spooled():
        return list(ingest.home.glob("spool/*/*/*.clip"))

    ingest = cluster.pod("ingest")
    cluster.kafka.kill()
    stored = len(cluster.clips("feed"))
    eventually(lambda: len(cluster.clips("feed")) >= stored + 3, pause=1)
    cluster.minio.kill()
    wait_for_spool(8)
    assert all(cluster.pod(role).answers("/healthz") for role in ("api", *ROLES))
    assert ingest.metric("longtake_stage_waiting", stage="ingest") == 1
    for dependency in ("kafka", "archive"):
        assert ingest.metric("longtake_dependency_up", dependency=dependency) == 0
    cluster.kafka.start()
    wait_for_spool(len(spooled()) + 3)
    cluster.minio.start()

    coverage = caught_up(cluster, on_air)
    assert (coverage.gaps, coverage.failed, len(coverage.searchable)) == ([], [], 1)
    assert (coverage.skipped, len(coverage.heard), len(coverage.read)) == ([], 1, 1)
    assert len(ingest.events("ingest_started")) == 1
    eventually(lambda: ingest.metric("longtake_spool_bytes") == 0)
    assert all(pod.is_running for pod in cluster.pods)


def test_a_handover_misses_nothing_and_a_kill_shows_what_it_missed(cluster, on_air):
    pods = [cluster.pod("ingest"), cluster.add("ingest").wait_ready()]
    eventually(lambda: len(pods[0].partitions) == len(pods[1].partitions))
    partition = slot_of(cluster.stream_id("feed")) % PARTITIONS
    successor, leaver = sorted(pods, key=lambda pod: partition in pod.partitions)
    eventually(lambda: leaver.events("ingest_started"))
    assert leaver.terminate() == 0
    assert caught_up(cluster, on_air).gaps == []

    successor.kill()
    killed_at = (datetime.now(UTC) - on_air).total_seconds()
    stored_until = cluster.clips("feed")[-1]["end"]
    time.sleep(3 * CLIP_SECONDS)
    third = cluster.add("ingest")
    (started,) = eventually(lambda: third.events("ingest_started"))
    back_at = (datetime.fromisoformat(started["timestamp"]) - on_air).total_seconds()

    coverage = caught_up(cluster, on_air)
    ((start, end),) = coverage.gaps
    assert start == stored_until == pytest.approx(killed_at, abs=CLIP_SECONDS + 1)
    assert end == pytest.approx(back_at, abs=CLIP_SECONDS)
    assert [coverage.recorded[0], coverage.recorded[1][0]] == [(0, start), end]
    for clip in cluster.clips("feed"):
        aired = (datetime.fromisoformat(clip["wall_clock"]) - on_air).total_seconds()
        assert aired == pytest.approx(clip["start"], abs=0.1)


@pytest.mark.usefixtures("own_minio")
def test_a_camera_is_followed_through_a_handover_and_an_outage_of_s3(
    cluster, mediamtx, monkeypatch, request
):
    listed = [{"name": "feed", "url": f"rtsp://{mediamtx.LOGIN}@{mediamtx.rtsp}/door"}]
    cluster.variables["LONGTAKE_STREAMS"] = json.dumps(listed)
    cluster.start()
    assert "cannot be read" in cluster.wait_for("feed", lambda info: info.problem).problem
    zero = datetime.now(UTC)
    camera = Camera(zero.timestamp(), "rtsp", f"rtsp://{mediamtx.rtsp}/door", "rtsp_transport=tcp")
    request.addfinalizer(camera.kill)
    camera.start()
    info = cluster.wait_for("feed", lambda info: info.coverage.searchable and not info.problem)
    assert 0 < info.behind < 60

    leaver, successor = cluster.pod("ingest"), cluster.add("ingest").wait_ready()
    assert leaver.terminate() == 0
    eventually(lambda: successor.events("clip_stored"))
    cluster.minio.kill()
    time.sleep(3 * CLIP_SECONDS)
    cluster.minio.start()
    now = (datetime.now(UTC) - zero).total_seconds()
    recording = cluster.recording("feed", monkeypatch)
    taken = eventually(
        lambda: (frames := frames_in(recording))[-1][1] > now and [each for _, each in frames],
        90,
        1,
    )

    assert cluster.info("feed").coverage.gaps == []
    steps = [after - before for before, after in pairwise(taken)]
    # The successor's first clip may repeat the end of the leaver's last.
    assert max(steps) < 1
    assert -sum(step for step in steps if step < 0) <= 2 * CLIP_SECONDS
    records = [r for topic in ("streams", "scan", "observations") for r in cluster.messages(topic)]
    said = [r.value.decode() for r in records] + [pod.log.read_text() for pod in cluster.pods]
    assert not any("feed-secret" in each for each in said)
