"""What a user and an operator see of a sound cluster. These tests share one."""

import asyncio
import io
import json
import random
import re
import shutil
import signal
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import httpx2
import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from longtake.app import InputError, Library
from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF
from longtake.core.index.server import ServerIndex
from longtake.core.media.pictures import from_jpeg
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry import transfers
from longtake.indexer.state.points import foundation_points, progress_point
from tests.cluster.footage import random_straps, random_talk, times_shown, words_heard
from tests.cluster.harness import PARTITIONS, QDRANT_KEY, ROLES, TOKEN, environment, new_cluster
from tests.cluster.services import BUCKET, S3_PASSWORD
from tests.support.forked import Forked
from tests.support.media.programme import EDGES, colour_of, make_programme
from tests.support.processes import eventually

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("service")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, kafka, minio):
    with new_cluster(tmp_path_factory.mktemp("cluster"), kafka, minio) as made:
        made.variables["LONGTAKE_SOURCE_ROOTS"] = json.dumps([f"s3://{BUCKET}/footage"])
        made.variables["LONGTAKE_KAFKA_RETENTION_HOURS"] = 6
        made.variables["LONGTAKE_READ_TOKEN"] = "reader"
        yield made.shorten_timers().start("api", "api", *ROLES)


@pytest.fixture
def remote(cluster):
    with cluster.library() as library:
        yield library


@pytest.fixture(scope="module")
def uploaded(cluster, programme):
    with cluster.library() as library:
        assert library.index(programme).state == "done"


@contextmanager
def started(cluster, *arguments, **variables):
    """Give the command's process, and a function that waits for its status and output."""
    variables = variables or {"LONGTAKE_URL": cluster.pod("api").url, "LONGTAKE_TOKEN": TOKEN}
    with TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        process = Forked(list(map(str, arguments)), environment(variables), out, err)
        try:
            yield process, lambda: (process.wait(120), out.read_text(), err.read_text())
        finally:
            process.kill()


def command(cluster, *arguments, **variables):
    with started(cluster, *arguments, **variables) as (_, outcome):
        return outcome()


def test_any_replica_gives_what_the_embedded_runtime_does(
    cluster, uploaded, fakes, programme, home
):
    with (
        Library(home, clip_seconds=2) as embedded,
        Library(cluster.pods[1].url, token=TOKEN) as other,
    ):
        embedded.index(programme)
        assert other.scenes("programme") == embedded.scenes("programme")
        ours, theirs = (
            each.search("blue whale", streams="programme") for each in (other, embedded)
        )
        assert [(hit.time, hit.caption) for hit in ours.hits] == [
            (hit.time, hit.caption) for hit in theirs.hits
        ]
        assert ours.coverage == theirs.coverage
        summary = other.summary("programme", since=3)
        assert summary == embedded.summary("programme", since=3)
        assert "A frog rests." in summary.chapters[0].text
        answer = other.ask("What is blue?", streams="programme")
        assert answer.evidence == embedded.ask("What is blue?", streams="programme").evidence
    with cluster.library() as first:
        again = first.ask("What is blue?", streams="programme")
    assert (answer.answer, again.answer) == ("A whale.", "A whale.")
    assert again.usage.cached == answer.usage.calls > 0
    assert not cluster.pods[1].home.exists()


def test_speech_and_text_are_found_as_the_embedded_runtime_finds_them(
    cluster, remote, fakes, home, tmp_path
):
    chance, talk, straps = random.Random(5), tmp_path / "talk.mp4", tmp_path / "straps.mp4"
    said, shown = random_talk(talk, chance, 25), random_straps(straps, chance, 15)
    with Library(home, clip_seconds=2) as embedded, cluster.library(cluster.pods[1]) as other:
        for path in (talk, straps):
            assert remote.index(path).coverage == embedded.index(path).coverage
            assert other.scenes(path.stem) == embedded.scenes(path.stem)
        # The sixth sentence and the second strap are each cut by a window's edge.
        sentence = " ".join(said).split(". ")[5]
        for text, signal_name in ((sentence, "speech"), (shown[1], "text")):
            for query in (text, f'"{text}"'):
                ours, theirs = (
                    [(hit.stream, hit.time, hit.matched, hit.quote) for hit in found.hits]
                    for found in (
                        each.search(query, streams=["talk", "straps"]) for each in (other, embedded)
                    )
                )
                assert ours == theirs
                assert signal_name in ours[0][2]
                assert text in ours[0][3]
        assert words_heard(other, "talk") == said
        assert [times_shown(other, "straps", text) for text in shown] == [1, 1]


def test_an_edit_through_one_replica_shows_at_once_through_another(cluster, remote, uploaded):
    with Library(cluster.pods[1].url, token=TOKEN) as other:
        before = other.entities("programme")
        remote.rename_entity("programme", "fox", "Reynard")
        other.merge_entities("programme", "frog", "Reynard")
        first = remote.entities("programme").entities[0]
        assert (first.name, first.appearances) == ("Reynard", [(0, 8), (11.9, 14)])
        assert colour_of(from_jpeg(other.entity_picture("programme", first.id))) == "red"
        assert remote.undo_entity_edit("programme").action == "merge"
        assert other.undo_entity_edit("programme").action == "rename"
        assert remote.entities("programme") == before


def test_a_viewer_signs_in_at_one_replica_and_plays_and_exports_at_another(cluster, uploaded):
    first, other = (pod.url for pod in cluster.pods[:2])
    routes, behind_one_name = f"{other}/v1/streams/programme/", {"Host": "localhost"}
    with httpx2.Client(base_url=routes, headers=behind_one_name, trust_env=False) as browser:
        browser.headers["Origin"] = "http://localhost"
        assert browser.get("playlist.m3u8").status_code == 401
        assert "main.js" in browser.get(first).text
        browser.post(f"{first}/session", json={"secret": "reader"}).raise_for_status()
        assert colour_of(from_jpeg(browser.get("frame?time=3").content)) == "green"
        playlist = browser.get("playlist.m3u8?since=8.5&until=9").text
        parts = re.search(r'URI="(.*?)"', playlist)[1], re.search(r"(?m)^[^#].*", playlist)[0]
        played = b"".join(browser.get(part).content for part in parts)
        exported = browser.get("export?format=mp4&since=1&until=5").content
        assert browser.post("stop").status_code == 403
    for video, expected in ((played, ["blue"]), (exported, ["red", "green"])):
        with av.open(io.BytesIO(video)) as container:
            colours = [colour_of(frame.to_image()) for frame in container.decode(video=0)]
        assert list(dict.fromkeys(colours)) == expected
    assert colours.count("red") == colours.count("green")


def test_a_file_is_uploaded_once_and_not_kept(
    cluster, remote, uploaded, programme, tmp_path, monkeypatch
):
    sent = []
    monkeypatch.setattr(transfers, "watchers", [lambda *progress: sent.append(progress)])
    assert remote.index(shutil.copy(programme, tmp_path / "moved.mp4")).name == "programme"
    with pytest.raises(InputError, match="belongs to another file"):
        remote.index(make_programme(tmp_path / "other.mp4", [("red", 1)]), name="programme")
    assert sent == []
    assert remote.index(programme, name="again").state == "done"
    assert sent[-1] == ("upload", "programme.mp4", *[programme.stat().st_size] * 2)
    assert cluster.keys("uploads") == cluster.keys("orders") == []


def test_an_upload_that_is_not_video_leaves_nothing(cluster, tmp_path):
    (notes := tmp_path / "notes.mp4").write_text("minutes of the meeting")
    before = cluster.keys("catalog")
    status, _, err = command(cluster, "index", notes)
    assert (status, err.count("\n")) == (2, 1)
    assert "notes.mp4 is not a video" in err
    assert (cluster.keys("catalog"), cluster.keys("uploads")) == (before, [])


def test_an_object_under_the_roots_is_a_source(cluster, remote, programme):
    for key in ("footage/match day #1.mp4", "footage-private/secret.mp4"):
        cluster.bucket.put(key, programme)
    assert remote.index(f"s3://{BUCKET}/footage/match day #1.mp4", name="match").state == "done"
    assert [(scene.start, scene.end) for scene in remote.scenes("match").scenes] == EDGES
    refusals = {
        "footage-private/secret.mp4": "source_roots",
        "footage/../footage-private/secret.mp4": "dots",
        "footage/absent.mp4": "does not exist",
        "footage/": "is a folder",
    }
    for key, cause in refusals.items():
        with pytest.raises(InputError, match=cause):
            remote.index(f"s3://{BUCKET}/{key}")


def test_a_source_that_vanishes_fails_its_stream_until_it_is_back(cluster, remote, tmp_path):
    path = make_programme(tmp_path / "a.mp4", [("green", 8)])
    cluster.bucket.put("footage/a.mp4", path)
    remote.index(f"s3://{BUCKET}/footage/a.mp4", name="vanishing", realtime=True, wait=False)
    remote.stop("vanishing")
    eventually(lambda: not list(cluster.pod("ingest").home.glob("spool/*/*/source")))
    cluster.bucket.delete("footage/a.mp4")
    failed = remote.retry("vanishing")
    assert failed.state == "failed"
    assert "footage/a.mp4 does not exist" in failed.problem
    assert remote.index(path, name="vanishing").coverage.captioned == [(0, 8)]


def test_stop_retry_and_remove(cluster, remote, feed):
    remote.index(feed, realtime=True, wait=False)
    cluster.wait_for("feed", lambda info: info.coverage.captioned)
    api = cluster.pod("api")
    assert eventually(lambda: api.metric("longtake_stream_state", stream="feed", state="indexing"))
    assert 0 <= api.metric("longtake_seconds_behind", stream="feed", stage="scan", live="true") < 60
    orders = set(cluster.keys("orders"))
    with started(cluster, "retry", "feed") as (watcher, outcome):
        eventually(lambda: set(cluster.keys("orders")) - orders)
        watcher.send_signal(signal.SIGINT)
        assert "the service goes on" in outcome()[2]
    assert remote.stream("feed").state == "indexing"
    assert (
        json.loads(command(cluster, "stop", "feed", "--json")[1])["streams"][0]["state"]
        == "stopped"
    )
    eventually(lambda: cluster.events("ingest_stopped", stream="feed"))
    stopped_at = remote.stream("feed").seconds
    remote.retry("feed", wait=False)
    info = cluster.wait_for("feed", lambda info: info.coverage.searchable[-1][1] > stopped_at)
    assert info.coverage.gaps == []
    stream = cluster.stream_id("feed")
    remote.remove("feed")
    eventually(lambda: len(cluster.events("ingest_stopped", stream="feed")) == 2)
    eventually(lambda: not cluster.keys(f"streams/{stream}") + cluster.keys("uploads"))
    assert "feed" not in [each.name for each in remote.streams().streams]


def test_what_a_late_writer_left_of_a_removed_stream_is_erased(cluster):
    cluster.write("tombstones/gone", b"")
    cluster.write("streams/gone/keyframes/late.jpg", b"late")
    eventually(lambda: not cluster.keys("streams/gone"))


def test_reindex_mends_a_damaged_index(cluster, remote, uploaded):
    before = remote.search("red fox", streams="programme")
    with closing(ServerIndex(cluster.qdrant.url, QDRANT_KEY, cluster.name)) as index:
        progress = read_progress(index, stream := cluster.stream_id("programme"))
        index.drop(stream)
        index.put(
            [
                *foundation_points(stream)[1:],
                progress_point(stream, progress.model_copy(update={"problem": "damaged"})),
            ]
        )
    assert remote.stream("programme").problem == "damaged"
    remote.reindex()
    assert remote.stream("programme").problem is None
    assert remote.search("red fox", streams="programme") == before


def test_commands_also_work_with_the_clusters_own_settings(cluster, uploaded, tmp_path):
    path = make_programme(tmp_path / "direct.mp4", [("white", 3)])
    status, out, err = command(cluster, "index", path, "--json", **cluster.variables)
    assert (status, err) == (0, "")
    assert json.loads(out)["streams"][0]["coverage"]["captioned"] == [[0, 3]]


def test_one_filter_follows_a_clip_through_every_worker(cluster, uploaded):
    lines = cluster.events(stream="programme", clip=0)
    steps = {(line["stage"], line["event"]) for line in lines if line["duration_ms"] >= 0}
    assert steps == {
        ("ingest", "clip_stored"),
        ("scan", "job_done"),
        ("reduce", "clip_reduced"),
        ("hear", "job_done"),
        ("read", "job_done"),
        ("caption", "job_done"),
    }
    windows = cluster.events("job_done", stream="programme", stage="read")
    assert sorted({line["clip"] for line in windows}) == [0, 5]
    for secret in filter(None, (TOKEN, S3_PASSWORD, QDRANT_KEY)):
        assert not any(secret in pod.log.read_text() for pod in cluster.pods)


def test_workers_count_their_jobs(cluster, uploaded):
    for role in ROLES:
        pod = cluster.pod(role)
        least = {"hear": 1, "read": 2}.get(role, len(EDGES))
        assert pod.metric("longtake_job_seconds_count", stage=role) >= least
        assert pod.metric("longtake_worker_ready", role=role) == 1
        assert pod.metric("longtake_dependency_up", dependency="kafka") == 1
    assert cluster.pod("api").metric("longtake_request_seconds_count", route="index_upload") >= 1


def test_messages_hold_references_and_are_committed_when_done(cluster, uploaded):
    for role in ROLES:
        topic = TOPIC_OF[role]
        records = cluster.messages(topic)
        assert {json.loads(record.value)["version"] for record in records} == {1}
        assert max(len(record.value) for record in records) < 2000
        eventually(lambda topic=topic, role=role: cluster.lag(topic, role) == 0)
    assert {record.partition for record in cluster.messages("scan")} == set(range(PARTITIONS))


def test_topics_are_made_as_configured(cluster):
    async def describe(topic):
        admin = AIOKafkaAdminClient(bootstrap_servers=cluster.kafka.plain)
        await admin.start()
        (found,) = await admin.describe_topics([topic])
        (reply,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        await admin.close()
        configs = {entry[0]: entry[1] for entry in reply.resources[0][-1]}
        return len(found["partitions"]), int(configs["retention.ms"]) / 3_600_000

    assert asyncio.run(describe(f"{cluster.name}.scan")) == (PARTITIONS, 6)
    assert asyncio.run(describe(f"{cluster.name}.dead-letters")) == (1, 14 * 24)


def test_poison_is_set_aside_with_its_cause_and_work_goes_on(cluster, remote, tmp_path):
    job = {"stream": "../orders", "recipe": "scan", "clip": 0}
    poison = {
        b"\xff\x00": "does not parse",
        None: "does not parse",
        b"[" * 100_000: "does not parse",
        b'{"version": 2, "kind": "work"}': "has version 2",
        json.dumps({"kind": "work", "name": "", "live": False, "job": job}).encode(): "pattern",
    }
    topics = [TOPIC_OF[role] for role in ROLES]
    for topic in topics:
        cluster.publish(topic, *poison)
    eventually(lambda: len(cluster.dead_letters()) == len(topics) * len(poison))
    everything = cluster.dead_letters()
    for topic, role in zip(topics, ROLES, strict=True):
        letters = [each for each in everything if each["topic"].endswith(topic)]
        for letter, cause in zip(
            sorted(letters, key=lambda e: e["offset"]), poison.values(), strict=True
        ):
            assert cause in letter["cause"]
        assert cluster.pod(role).metric("longtake_dead_letters_total") == len(poison)
        eventually(lambda topic=topic, role=role: cluster.lag(topic, role) == 0)
    assert remote.index(make_programme(tmp_path / "after.mp4", [("blue", 5)])).state == "done"


def test_doctor_passes_through_the_api(cluster):
    status, out, _ = command(cluster, "doctor", "--json")
    names = {check["name"] for check in json.loads(out)["checks"]}
    assert status == 0, out
    assert names >= {"archive", "index", "kafka", "topics", *(f"{role} workers" for role in ROLES)}


@pytest.mark.parametrize(
    ("variable", "value", "check", "remedy"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong-secret", "archive", "AWS_SECRET_ACCESS_KEY"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:1", "archive", "AWS_ENDPOINT_URL"),
        ("LONGTAKE_ARCHIVE_URL", "s3://no-such-bucket", "archive", "create it"),
        ("LONGTAKE_QDRANT_URL", "http://127.0.0.1:1", "index", "LONGTAKE_QDRANT_URL"),
        ("LONGTAKE_KAFKA_BROKERS", "127.0.0.1:1", "kafka", "LONGTAKE_KAFKA_BROKERS"),
        ("LONGTAKE_KAFKA_REPLICAS", 3, "topics", "replicas in sync"),
    ],
)
def test_doctor_says_what_to_fix(cluster, variable, value, check, remedy):
    status, out, err = command(cluster, "doctor", "--json", **cluster.variables | {variable: value})
    (failing,) = [each for each in json.loads(out)["checks"] if not each["ok"]]
    assert (status, failing["name"]) == (1, check)
    assert remedy in failing["detail"]
    assert "wrong-secret" not in out + err


def test_sigterm_ends_every_role_cleanly(cluster):
    for pod in cluster.pods:
        pod.process.terminate()
    assert [pod.process.wait(60) for pod in cluster.pods] == [0] * len(cluster.pods)
    assert cluster.events("left_in_haste") == []
    errors = [line for line in cluster.events(level="error") if line.get("stream") != "vanishing"]
    # The Kafka clients say these of a busy machine, and of a topic that was made a moment ago.
    harmless = re.compile("keepalive|not found in cluster metadata")
    assert [line for line in errors if not harmless.search(line.get("message", ""))] == []
