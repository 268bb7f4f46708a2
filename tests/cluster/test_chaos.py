"""Files come through any run of faults as they would come through none."""

import random
import signal
import time

import pytest

from tests.cluster.footage import (
    assert_whole,
    random_straps,
    random_talk,
    times_shown,
    undisturbed,
    words_heard,
)
from tests.cluster.harness import PARTITIONS, ROLES, SHORT_LEASES
from tests.support.processes import eventually

pytestmark = pytest.mark.cluster

SEED = 20
# Three deaths on one window would rightly fail it.
KILLS = {"api": 1, "ingest": 2, "scan": 2, "hear": 1, "read": 1, "caption": 2, "reduce": 2}
OUTAGE_SECONDS = 6
FOOTAGE_SECONDS = 130


class Faults:
    def __init__(self, cluster, chance, slow):
        self.cluster = cluster
        self.slow = slow
        self.chance = chance

    def kill(self, role):
        pods = [pod for pod in self.cluster.pods if pod.role == role]
        if role in ("hear", "read"):  # They are often idle.
            victim = eventually(lambda: next(filter(self.is_in_a_call, pods), None), 240)
        else:
            victim = self.chance.choice(pods).wait_ready()
            time.sleep(self.chance.uniform(0, 1))
        victim.kill()
        victim.start()

    def is_in_a_call(self, pod):
        return self.slow.with_suffix(f".{pod.process.pid}").exists()

    def outage(self, server):
        # A worker that loses Kafka as it joins exits to be restarted, which nothing here does.
        for pod in self.cluster.pods if server is self.cluster.kafka else ():
            pod.wait_ready()
        server.kill()
        time.sleep(OUTAGE_SECONDS)
        server.start()

    def poison(self, topics):
        for topic in topics:
            self.cluster.publish(topic, b"\x00poison")

    def freeze(self, role):
        pods = [pod.wait_ready() for pod in self.cluster.pods if pod.role == role]
        reduced = self.wait_for_progress()
        sleeper = next(pod for pod in pods if reduced in pod.events("clip_reduced"))
        (other,) = set(pods) - {sleeper}
        sleeper.process.send_signal(signal.SIGSTOP)
        taken_over = len(other.events("clip_reduced", stream=reduced["stream"]))
        eventually(lambda: len(other.partitions) == PARTITIONS)
        eventually(
            lambda: len(other.events("clip_reduced", stream=reduced["stream"])) > taken_over + 1
        )
        sleeper.process.send_signal(signal.SIGCONT)
        eventually(lambda: len(other.partitions) < PARTITIONS)

    def wait_for_progress(self):
        """Also keeps three deaths from falling on one job, which would rightly fail it."""
        before = {line["timestamp"] for line in self.cluster.events("clip_reduced")}

        def newer():
            lines = self.cluster.events("clip_reduced")
            return next((line for line in lines if line["timestamp"] not in before), None)

        return eventually(newer, 120, 0.25)


@pytest.mark.usefixtures("own_kafka", "own_minio")
def test_three_streams_come_through_chaos_unchanged(cluster, fakes, home, tmp_path):
    chance = random.Random(SEED)
    paths = [tmp_path / f"{name}.mp4" for name in ("first", "second", "third")]
    said = {path.stem: random_talk(path, chance, FOOTAGE_SECONDS) for path in paths[:2]}
    shown = random_straps(paths[2], chance, FOOTAGE_SECONDS)
    expected = undisturbed(home, paths)
    (slow := tmp_path / "slow").touch()
    cluster.variables |= {"CALL_SECONDS": 1.4, "SLOW_WHILE": slow}
    cluster.shorten_timers(SHORT_LEASES).start("api", *ROLES, *ROLES)
    with cluster.library() as library:
        for path in paths:
            library.index(path, wait=False)

    faults = Faults(cluster, chance, slow)
    plan = [(faults.kill, role) for role in ("api", *ROLES) for _ in range(KILLS[role])]
    plan += [(faults.outage, each) for each in (cluster.kafka, cluster.minio, cluster.qdrant)]
    plan += [(faults.freeze, "reduce"), (faults.poison, ("scan", "hear", "observations"))]
    chance.shuffle(plan)
    for fault, target in plan:
        fault(target)
        if target not in ("api", "ingest", "hear", "read"):
            faults.wait_for_progress()
    assert cluster.events("ingest_ended") == [], "the faults must all fall on open work"
    slow.unlink()

    assert_whole(cluster, expected)
    with cluster.library() as library:
        assert {name: words_heard(library, name) for name in said} == said
        assert [times_shown(library, "third", text) for text in shown] == [1] * len(shown)
    assert {letter["message"] for letter in cluster.dead_letters()} == {"\x00poison"}
    assert all(pod.is_running for pod in cluster.pods)
