"""Apache Kafka, MinIO and MediaMTX on loopback, and a tap that cuts a client off from one."""

import fcntl
import json
import os
import pickle
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlsplit

import httpx2
from filelock import FileLock

from tests.support.processes import ROOT, eventually, free_port

SERVERS = ROOT / ".servers"
BUCKET = "longtake"
# Making a client for each request would cost more than the request.
HTTP = httpx2.Client(trust_env=False, timeout=30, headers={"Connection": "close"})
S3_USER, S3_PASSWORD = "test-access-key", "test-s3-secret"
KAFKA_USER, KAFKA_PASSWORD = "longtake", "test-kafka-secret"
# It has the same password, and only the rights that a test grants it, as under Strimzi.
RESTRICTED_KAFKA_USER = "restricted"
# These shorten the start of a JVM that lives for a few minutes.
_JAVA_FLAGS = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-noverify"]


class Server:
    process = None
    is_shared = False

    def __init__(self, folder):
        assert (SERVERS / "installed").exists(), "run `make test-cluster`, which installs servers"
        self.folder = folder
        self.log = folder / "log"
        folder.mkdir(exist_ok=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def __getstate__(self):
        return vars(self) | {"process": None, "is_shared": True}

    def kill(self):
        assert not self.is_shared, "other tests use this server; ask for `own_kafka` or `own_minio`"
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def launch(self, command, is_up, **variables):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | variables, stdout=log, stderr=log
            )

        def has_started():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            return is_up()

        eventually(has_started, 120)


class Kafka(Server):
    """One KRaft node. Beside its open port, one wants SASL over TLS and one a certificate.

    It starts sooner as a copy of `template`, another one that has been started.
    """

    def __init__(self, folder, template=None):
        super().__init__(folder)
        self.plain, self.sasl, self.mutual, control = (f"127.0.0.1:{free_port()}" for _ in range(4))
        origin = template.folder if template else folder
        self.certificate, self.key = origin / "certificate.pem", origin / "key.pem"
        self._blank_data, store = origin / "blank", origin / "store.pem"
        if not template:
            request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=kafka -addext"
            files = ["-keyout", self.key, "-out", self.certificate]
            _run("openssl", *request.split(), "subjectAltName=IP:127.0.0.1", *files)
            store.write_text(self.key.read_text() + self.certificate.read_text())
        listeners = f"OPEN://{self.plain},SASL://{self.sasl},MUTUAL://{self.mutual}"
        logins = "org.apache.kafka.common.security"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{control}",
            "controller.listener.names": "CONTROL",
            "inter.broker.listener.name": "OPEN",
            "listeners": f"{listeners},CONTROL://{control}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "OPEN:PLAINTEXT,CONTROL:PLAINTEXT,SASL:SASL_SSL,MUTUAL:SSL",  # noqa: E501
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A killed broker's registration must lapse before it may start again.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.enable": "false",
            "log.index.size.max.bytes": 65536,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:CN=kafka;User:{KAFKA_USER}",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": (
                f"{logins}.scram.ScramLoginModule required;"
            ),
            "listener.name.sasl.plain.sasl.jaas.config": (
                f'{logins}.plain.PlainLoginModule required user_{KAFKA_USER}="{KAFKA_PASSWORD}";'
            ),
        }
        self._settings = folder / "server.properties"
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def start(self):
        java = shutil.which("java") or SERVERS / "conda/bin/java"
        java = [java, *_JAVA_FLAGS, "-cp", f"{SERVERS}/kafka/*"]
        if not self._blank_data.exists():
            options = ["--cluster-id", "bG9uZ3Rha2UtdGVzdGluZw", "--config", self._settings]
            for user in (KAFKA_USER, RESTRICTED_KAFKA_USER):
                options += ["--add-scram", f"SCRAM-SHA-512=[name={user},password={KAFKA_PASSWORD}]"]
            _run(*java, "kafka.tools.StorageTool", "format", *options)
            (self.folder / "data").rename(self._blank_data)
        if not (self.folder / "data").exists():
            shutil.copytree(self._blank_data, self.folder / "data")
        self.launch(
            [*java, "kafka.Kafka", self._settings],
            lambda: "Kafka Server started" in self.log.read_text(),
        )

    def wipe(self):
        self.kill()
        shutil.rmtree(self.folder / "data")
        self.start()


class Minio(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.address = f"127.0.0.1:{free_port()}"
        (folder / "data" / BUCKET).mkdir(parents=True)

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": S3_USER,
            "AWS_SECRET_ACCESS_KEY": S3_PASSWORD,
            "AWS_REGION": "us-east-1",
        }

    def start(self):
        def is_up():
            with suppress(httpx2.TransportError):
                url = f"http://{self.address}/minio/health/cluster"
                return HTTP.get(url).is_success

        places = ["--address", self.address, "--certs-dir", self.folder / "certificates"]
        self.launch(
            [SERVERS / "conda/bin/minio", "server", *places, self.folder / "data"],
            is_up,
            MINIO_ROOT_USER=S3_USER,
            MINIO_ROOT_PASSWORD=S3_PASSWORD,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
            GOMAXPROCS="1",  # These two save processor time, which the pods are short of.
            GOGC="400",
        )


@contextmanager
def shared_servers(folder):
    """Yield the one Kafka and the one MinIO of all the processes that name this folder.

    The first process starts them, and stops them once the others have finished.
    """
    folder.mkdir(exist_ok=True)
    listing = folder / "servers.pickle"
    with ExitStack() as started, (folder / "users").open("a") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        with FileLock(folder / "starting"):
            if is_owner := not listing.exists():
                own = [kind(Path(mkdtemp(dir=folder))) for kind in (Kafka, Minio)]
                listing.write_bytes(pickle.dumps(list(map(started.enter_context, own))))
        try:
            yield pickle.loads(listing.read_bytes())
        finally:
            if is_owner:
                fcntl.flock(users, fcntl.LOCK_EX)
                listing.unlink()


class MediaMtx(Server):
    """Anyone may publish. Reading takes a login."""

    LOGIN = "viewer:test-feed-secret"

    def __init__(self, folder):
        super().__init__(folder)
        self.rtsp, self.rtmp, self.hls = (f"127.0.0.1:{free_port()}" for _ in range(3))
        user, password = self.LOGIN.split(":")
        settings = {
            "rtspAddress": self.rtsp,
            "rtspTransports": ["tcp"],
            "rtmpAddress": self.rtmp,
            "hlsAddress": self.hls,
            "hlsAlwaysRemux": True,
            "webrtc": False,
            "srt": False,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": None},
        }
        (folder / "settings.yml").write_text(json.dumps(settings))

    def start(self):
        self.launch(
            [SERVERS / "conda/bin/mediamtx", self.folder / "settings.yml"],
            lambda: "[HLS] listener opened" in self.log.read_text(),
        )


class Tap:
    """Passes plain HTTP on to a server, except while it is shut."""

    def __init__(self, url):
        self._target = (urlsplit(url).hostname, urlsplit(url).port or 80)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._ends = set()
        self._is_shut = False
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._ends.add(self._listener)
        self.kill()
        self._listener.close()

    def kill(self):
        self._is_shut = True
        for end in self._ends.copy():
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def start(self):
        self._is_shut = False

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(self._target) as server:
            self._ends |= {client, server}
            if not self._is_shut:
                back = threading.Thread(target=_copy, args=(server, client), daemon=True)
                back.start()
                _copy(client, server)
                back.join()
            self._ends -= {client, server}


def _copy(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
