"""A cluster of real processes, with topics, an archive and a collection of its own."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager, suppress
from itertools import count
from uuid import uuid4

import httpx2
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from obstore.store import S3Store
from prometheus_client.parser import text_string_to_metric_families

from longtake.app import Library, Unavailable
from longtake.core.index.server import QdrantConnection
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from tests.cluster.services import BUCKET, HTTP, S3_PASSWORD, S3_USER, Tap
from tests.support.forked import Forked
from tests.support.processes import ROOT, eventually, free_port
from tests.support.servers.qdrant_standin import qdrant_standin

ROLES = ("ingest", "scan", "hear", "read", "caption", "reduce")
TOKEN = "test-api-token"
PARTITIONS = 4
SESSION_SECONDS = 4
_TIMERS = "app.runtime.cluster.protocol.timers"
SHORT_TIMERS = {
    f"{_TIMERS}.SWEEP_SECONDS": 1.5,
    f"{_TIMERS}.HANDOVER_SECONDS": 8,
    f"{_TIMERS}.METADATA_SECONDS": 4,
    f"{_TIMERS}.REQUEST_SECONDS": 5,
    f"{_TIMERS}.HEARTBEATS_PER_SESSION": 5,
    "app.runtime.common.driver.DROPPED_JOB_SECONDS": 2,
    "app.runtime.common.failures.OUTAGE_PAUSE_SECONDS": 1,
    "app.runtime.common.pool.LONGEST_PAUSE_SECONDS": 2,
}
# For tests that lose messages. In the others, a job that is sent again would only be noise.
SHORT_LEASES = {
    "indexer.jobs.leases.LEASE_SECONDS": 10,
    "indexer.jobs.leases.LONGEST_LEASE_SECONDS": 20,
}
# Read on import, before any fixture clears the environment.
REAL_QDRANT = os.environ.get("LONGTAKE_QDRANT_URL")
QDRANT_KEY = os.environ.get("LONGTAKE_QDRANT_KEY") if REAL_QDRANT else "test-qdrant-key"


def environment(variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LONGTAKE_", "AWS_"))}
    return inherited | {name: str(value) for name, value in variables.items()}


class Pod:
    """One process. Started again, it has the same port and disk, as a container would.

    It runs `module` in a new interpreter. With none, it is a fork that has fake models.
    """

    def __init__(self, role, folder, module, variables, arguments=None):
        self.role = role
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "log"
        self.home = folder / "home"
        self.variables = variables | {"LONGTAKE_HOME": self.home}
        arguments = arguments or (["serve"] if role == "api" else ["worker", role])
        place = ["--host", "127.0.0.1", "--port", str(self.port)]
        self._module, self._arguments = module, [*arguments, *place]
        folder.mkdir()
        self.log.touch()
        self._events = []
        self.start()

    def start(self):
        given = environment(self.variables)
        if self._module is None:
            self.process = Forked(self._arguments, given, self.log, self.log)
            return
        command = [sys.executable, "-m", self._module, *self._arguments]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, cwd=ROOT, env=given, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.terminate()
        return self.process.wait(60)

    @property
    def is_running(self):
        return self.process.poll() is None

    @property
    def partitions(self):
        return self.events("partitions_assigned")[-1]["partitions"]

    def get(self, path):
        with suppress(httpx2.TransportError):
            return HTTP.get(f"{self.url}{path}")

    def answers(self, path):
        return (reply := self.get(path)) is not None and reply.is_success

    def wait_ready(self):
        def is_ready():
            assert self.is_running, self.log.read_text()[-3000:]
            return self.answers("/healthz" if self.role == "api" else "/readyz")

        eventually(is_ready, 240, 0.15)
        return self

    def metric(self, name, **labels):
        """Add up the samples that have these labels, or return None if there are none."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        found = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
        return sum(found) if found else None

    def events(self, event=None, **fields):
        """Every line must be JSON."""
        wanted = (fields | ({"event": event} if event else {})).items()
        lines = self.log.read_text().split("\n")[:-1]
        self._events += map(json.loads, lines[len(self._events) :])
        return [line for line in self._events if wanted <= line.items()]


class Cluster:
    def __init__(self, folder, kafka, minio, qdrant, module):
        self.name = f"test-{uuid4().hex[:12]}"
        self.kafka, self.minio, self.qdrant = kafka, minio, qdrant
        self.pods = []
        self._clients = {}
        self.bucket = S3Store(
            BUCKET,
            endpoint=f"http://{minio.address}",
            access_key_id=S3_USER,
            secret_access_key=S3_PASSWORD,
            client_options={"allow_http": True},
        )
        self.variables = minio.variables | {
            "LONGTAKE_KAFKA_BROKERS": kafka.plain,
            "LONGTAKE_KAFKA_PREFIX": self.name,
            "LONGTAKE_KAFKA_PARTITIONS": PARTITIONS,
            "LONGTAKE_KAFKA_SESSION_SECONDS": SESSION_SECONDS,
            "LONGTAKE_ARCHIVE_URL": f"s3://{BUCKET}/{self.name}",
            "LONGTAKE_QDRANT_URL": qdrant.url,
            "LONGTAKE_QDRANT_KEY": QDRANT_KEY or "",
            "LONGTAKE_QDRANT_COLLECTION": self.name,
            "LONGTAKE_TOKEN": TOKEN,
            "LONGTAKE_CLIP_SECONDS": 2,
        }
        self._folder = folder
        self.module = module
        self._numbers = count()

    def shorten_timers(self, more=()):
        """Give short timers to the pods that are added from now on, if they have fake models."""
        self.variables["TIMERS"] = json.dumps(SHORT_TIMERS | dict(more))
        return self

    def add(self, role, arguments=None, **variables):
        folder = self._folder / f"{role}-{next(self._numbers)}"
        self.pods.append(Pod(role, folder, self.module, self.variables | variables, arguments))
        return self.pods[-1]

    def start(self, *roles):
        for pod in [self.add(role) for role in roles or ("api", *ROLES)]:
            pod.wait_ready()
        return self

    def pod(self, role):
        return next(pod for pod in self.pods if pod.role == role)

    def library(self, api=None):
        return Library((api or self.pod("api")).url, token=TOKEN)

    def events(self, event=None, **fields):
        return [line for pod in self.pods for line in pod.events(event, **fields)]

    def info(self, name):
        """Return None while the API cannot say."""
        url = self.pod("api").url
        if url not in self._clients:
            self._clients[url] = self.library()
        with suppress(Unavailable):
            return self._clients[url].stream(name)

    def wait_for(self, name, condition, seconds=180):
        return eventually(
            lambda: (info := self.info(name)) and condition(info) and info, seconds, 0.5
        )

    def wait_done(self, name, seconds=180):
        return self.wait_for(name, lambda info: info.state == "done", seconds)

    def keys(self, prefix=""):
        listing = self.bucket.list(f"{self.name}/{prefix}".rstrip("/")).collect()
        return sorted(each["path"].removeprefix(f"{self.name}/") for each in listing)

    def read(self, key):
        return bytes(self.bucket.get(f"{self.name}/{key}").bytes())

    def write(self, key, content):
        self.bucket.put(f"{self.name}/{key}", content)

    def stream_id(self, name):
        entries = (json.loads(self.read(key)) for key in self.keys("catalog"))
        return next(each["id"] for each in entries if each["name"] == name)

    def clips(self, name):
        keys = self.keys(f"streams/{self.stream_id(name)}/clips")
        return [json.loads(self.read(key)) for key in keys if key.endswith(".json")]

    def recording(self, name, monkeypatch):
        for variable, value in self.minio.variables.items():
            monkeypatch.setenv(variable, value)
        return Recording(Archive(self.variables["LONGTAKE_ARCHIVE_URL"]), self.stream_id(name))

    def journal(self, name):
        keys = self.keys(f"streams/{self.stream_id(name)}/journal")
        return [json.loads(self.read(key)) for key in keys]

    def wipe_index(self):
        with closing(QdrantConnection(self.qdrant.url, QDRANT_KEY, 30).client) as client:
            if client.collection_exists(self.name):
                client.delete_collection(self.name)

    def close(self):
        """End the pods, and delete what would slow the later tests that share the servers."""

        async def delete_topics():
            async with AsyncExitStack() as stack:
                admin = AIOKafkaAdminClient(bootstrap_servers=self.kafka.plain)
                stack.push_async_callback(admin.close)
                await admin.start()
                await admin.delete_topics([t for t in await admin.list_topics() if self.name in t])

        for pod in self.pods:
            pod.kill()
        for client in self._clients.values():
            client.close()
        self.qdrant.start()
        self.wipe_index()
        if self.kafka.is_shared:
            asyncio.run(delete_topics())

    def publish(self, topic, *values):
        async def publish():
            async with AIOKafkaProducer(bootstrap_servers=self.kafka.plain) as producer:
                for value in values:
                    await producer.send_and_wait(f"{self.name}.{topic}", value, b"from a test")

        asyncio.run(publish())

    def messages(self, topic):
        async def consume(consumer, ends):
            found = []
            while len(found) < sum(ends.values()):
                found.append(await consumer.getone())
            return found

        return self._looking_at(topic, None, consume)

    def lag(self, topic, role):
        async def subtract(consumer, ends):
            return sum([end - (await consumer.committed(each) or 0) for each, end in ends.items()])

        return self._looking_at(topic, f"{self.name}-{role}", subtract)

    def dead_letters(self):
        return [json.loads(record.value) for record in self.messages("dead-letters")]

    def _looking_at(self, topic, group, look):
        async def run():
            numbers = range(1 if topic == "dead-letters" else PARTITIONS)
            partitions = [TopicPartition(f"{self.name}.{topic}", number) for number in numbers]
            async with AIOKafkaConsumer(
                bootstrap_servers=self.kafka.plain,
                group_id=group,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
            ) as consumer:
                consumer.assign(partitions)
                return await look(consumer, await consumer.end_offsets(partitions))

        return asyncio.run(run())


@contextmanager
def new_cluster(folder, kafka, minio, module=None):
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        url = REAL_QDRANT or stack.enter_context(qdrant_standin(QDRANT_KEY))
        qdrant = stack.enter_context(closing(Tap(url)))
        yield stack.enter_context(closing(Cluster(folder, kafka, minio, qdrant, module)))


def edges(library, name):
    return [(scene.id, scene.start, scene.end, scene.cut) for scene in library.scenes(name).scenes]
