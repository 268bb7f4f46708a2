"""One fault at a time: a wipe, a job that kills its workers, SIGTERM, and a role with no worker."""

import json
import random
import signal
from hashlib import sha256

import pytest

from longtake.app.runtime.cluster.kafka.brokers import TOPICS
from longtake.core.models.scheduler import CONCURRENT_CALLS
from tests.cluster.footage import assert_whole, random_talk, undisturbed, words_heard
from tests.cluster.harness import SHORT_LEASES, edges
from tests.support.able_replies import scene_colours
from tests.support.fake_speech import make_talk
from tests.support.media.programme import make_programme
from tests.support.processes import eventually
from tests.support.servers.endpoint import says, sensibly

pytestmark = pytest.mark.cluster

SEED = 20
# Ingest reads 32 s ahead of the reducer, and must still be reading when the fault comes.
LONG_SECONDS = 80


def test_the_archive_alone_restores_the_service(cluster, fakes, home, tmp_path, programme):
    random_talk(long := tmp_path / "long.mp4", random.Random(SEED), LONG_SECONDS)
    expected = undisturbed(home, [programme, long])
    slow, calls = tmp_path / "slow", tmp_path / "calls"
    cluster.variables |= {"CALL_SECONDS": 0.6, "SLOW_WHILE": slow, "CALL_LOG": calls}
    with cluster.start().library() as library:
        library.index(programme)
        found = library.search("blue whale", streams="programme")
        slow.touch()
        library.index(long, wait=False)
    cluster.wait_for("long", lambda info: info.coverage.captioned)
    for pod in cluster.pods:
        pod.kill()
    assert not cluster.events("ingest_ended", stream="long")
    slow.unlink()
    cluster.variables["LONGTAKE_KAFKA_PREFIX"] += "-new"  # As after a wipe: no topic, no group.
    cluster.wipe_index()
    cluster.pods.clear()

    cluster.start()
    assert_whole(cluster, expected)
    with cluster.library() as library:
        assert library.search("blue whale", streams="programme") == found
    # Only the call that the kill cut short may be made again.
    assert len(calls.read_text().splitlines()) <= len(fakes.models.vlm.calls) + 1


@pytest.mark.usefixtures("own_kafka")
def test_a_wipe_under_running_workers_is_made_good(cluster, fakes, home, tmp_path):
    random_talk(long := tmp_path / "long.mp4", random.Random(SEED), LONG_SECONDS)
    expected = undisturbed(home, [long])
    (slow := tmp_path / "slow").touch()
    cluster.variables |= {"CALL_SECONDS": 0.6, "SLOW_WHILE": slow}
    cluster.shorten_timers(SHORT_LEASES).start().publish("scan", *[b"old"] * 50)
    eventually(lambda: len(cluster.events("dead_letter")) == 50)
    with cluster.library() as library:
        library.index(long, wait=False)
    cluster.wait_for("long", lambda info: info.coverage.captioned)
    cluster.kafka.kill()
    assert not cluster.events("ingest_ended")
    cluster.kafka.wipe()
    cluster.wipe_index()
    slow.unlink()
    eventually(lambda: len(cluster.events("topic_created")) == 2 * len(TOPICS))
    cluster.publish("scan", b"new")

    assert_whole(cluster, expected)
    # It has an offset that the worker had passed on the old topic.
    assert [letter["message"] for letter in cluster.dead_letters()] == ["new"]


def test_a_clip_that_kills_its_workers_is_set_aside_until_retry(cluster, tmp_path):
    cluster.start("api", "ingest", "hear", "read", "caption", "reduce")
    scan = cluster.add("scan", DEADLY="green")
    with cluster.library() as library:
        shots = [("red", 4), ("green", 2), ("blue", 4)]
        library.index(make_programme(tmp_path / "deadly.mp4", shots), wait=False)
        for _ in range(3):
            assert scan.process.wait(120) == -signal.SIGKILL
            scan.start()
        info = cluster.wait_done("deadly")
        assert (info.coverage.failed, info.coverage.searchable) == ([(4, 6)], [(0, 4), (6, 10)])
        (letter,) = cluster.dead_letters()
        assert "3 workers died on it" in letter["cause"]
        assert scan.metric("longtake_failures_total", stage="scan") == 1

        assert scan.terminate() == 0
        del scan.variables["DEADLY"]
        scan.start()
        coverage = library.retry("deadly").coverage
        assert (coverage.failed, coverage.captioned, coverage.read) == ([], *[[(0, 10)]] * 2)
        assert [edge[1:3] for edge in edges(library, "deadly")] == [(0, 4), (4, 6), (6, 10)]


def test_a_source_that_kills_its_ingest_workers_fails_alone(cluster, programme, tmp_path):
    cluster.start("api", "scan", "reduce")
    ingest, bare = cluster.add("ingest", DEADLY_STREAM="deadly"), {"speech": False, "ocr": False}
    with cluster.library() as library:
        path = make_programme(tmp_path / "deadly.mp4", [("red", 2)])
        library.index(path, captions=False, wait=False, **bare)
        for _ in range(3):
            assert ingest.process.wait(120) == -signal.SIGKILL
            ingest.start()
        info = cluster.wait_for("deadly", lambda info: info.state == "failed", 60)
        assert "died 3 times" in info.problem
        assert library.index(programme, captions=False, **bare).state == "done"


def test_a_stopped_live_stream_has_its_tail_heard_with_its_vocabulary(cluster, tmp_path):
    path = make_talk(tmp_path / "talk.mp4", [(0.3, "hello Ada.")], [("red", 120)])
    with cluster.start("api", "ingest", "scan", "hear", "reduce").library() as library:
        library.index(path, realtime=True, captions=False, ocr=False, vocabulary="Áda", wait=False)
        cluster.wait_for("talk", lambda info: info.coverage.searchable)
        assert library.stop("talk").state == "stopped"
        eventually(lambda: not cluster.keys("orders"))
        info = library.stream("talk")
        assert (info.state, info.coverage.heard) == ("stopped", [(0, info.seconds)])
        assert library.search('"hello Ada"').hits[0].quote == "hello Áda"


def test_an_order_from_before_an_upgrade_goes_on_by_itself(cluster, programme):
    with cluster.start("api").library() as library:
        library.index(programme, captions=False, speech=False, ocr=False, wait=False)
    (key,) = (each for each in cluster.keys("orders") if each.endswith(".json"))
    order = json.loads(cluster.read(key))
    scan = order["plan"]["scan"]
    first_version = f"1\n{scan['model']}"
    scan["key"] = f"scan-{sha256(first_version.encode()).hexdigest()[:12]}"
    cluster.write(key, json.dumps(order).encode())
    coverage = cluster.start("ingest", "scan", "reduce").wait_done("programme", 60).coverage
    assert coverage.searchable == coverage.recorded


def test_sigterm_finishes_the_jobs_in_hand_and_hands_back_the_rest(cluster, programme):
    cluster.start("api", "ingest", "reduce")
    leaver = cluster.add("scan", CALL_SECONDS=2).wait_ready()
    with cluster.library() as library:
        library.index(programme, captions=False, speech=False, ocr=False, wait=False)
    attempts = f"streams/{cluster.stream_id('programme')}/attempts"
    eventually(lambda: leaver.events("job_done") and cluster.keys(attempts))
    assert leaver.terminate() == 0
    events = [line["event"] for line in leaver.events()]
    assert 1 <= events[events.index("worker_stopping") :].count("job_done") <= CONCURRENT_CALLS + 1
    assert cluster.keys(attempts) == []
    finished = {line["clip"] for line in leaver.events("job_done")}
    heard = [json.loads(each.value).get("observation") for each in cluster.messages("observations")]
    assert {each["job"]["clip"] for each in heard if each and "problem" in each} == finished

    successor = cluster.add("scan")
    assert cluster.wait_done("programme").coverage.searchable == [(0, 20)]
    assert {line["clip"] for line in successor.events("job_done")} >= set(range(10)) - finished
    assert len(finished) < 10


def test_with_no_hear_or_read_worker_the_rest_goes_on_and_doctor_says_so(cluster, tmp_path):
    def is_captioned_in_full(info):
        return info.seconds >= 20 and info.coverage.captioned == [(0, info.seconds)]

    said = random_talk(talk := tmp_path / "talk.mp4", random.Random(SEED), 20)
    with cluster.start("api", "ingest", "scan", "caption", "reduce").library() as library:
        library.index(talk, wait=False)
        info = cluster.wait_for("talk", is_captioned_in_full)
        assert (info.state, info.coverage.heard, info.coverage.read) == ("indexing", [], [])
        faults = {check.name: check.detail for check in library.doctor().checks if not check.ok}
        assert list(faults) == ["hear workers", "read workers"]
        assert "speech" in faults["hear workers"]
        assert "`longtake worker read`" in faults["read workers"]
        for stage in ("hear", "read"):
            for gauge in ("longtake_backlog_seconds", "longtake_seconds_behind"):
                waiting = cluster.pod("api").metric(gauge, stream="talk", stage=stage)
                assert waiting == pytest.approx(info.seconds, abs=0.01)
            # What KEDA scales on.
            assert cluster.lag(stage, stage) > 0

        cluster.start("hear", "read").wait_done("talk")
        assert words_heard(library, "talk") == said


def test_the_cost_of_good_and_failed_captions_reaches_the_api(cluster, endpoint, tmp_path):
    film = make_programme(tmp_path / "film.mp4", [("red", 2), ("green", 2)])
    endpoint.rule = lambda call: (
        says(None, refusal="No") if "green" in scene_colours(call) else sensibly(call)
    )
    cluster.variables |= {"LONGTAKE_VLM_URL": endpoint.url, "LONGTAKE_VLM_MODEL": "able"}
    cluster.start("api", "ingest", "scan", "reduce", "caption")
    with cluster.library() as library:
        assert library.estimate().model == "able"
        cost = library.index(film, speech=False, ocr=False).cost
    assert (cost.calls, cost.input_tokens, cost.seconds) == (2, 200, 2)
