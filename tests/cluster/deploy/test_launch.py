"""Each role, started with the command and environment that its manifest gives it."""

import asyncio
import json
import re
import time

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest

from longtake.app.runtime.cluster.kafka.admin import KafkaAdmin
from longtake.app.runtime.cluster.kafka.brokers import Brokers
from longtake.core.config.settings import Settings
from longtake.core.errors import AccessDenied
from tests.cluster.deploy.manifests import (
    EXIT_SECONDS,
    OVERLAYS,
    PEOPLE_ROLES,
    compose_roles,
    named,
    render,
    roles,
)
from tests.cluster.harness import QDRANT_KEY, TOKEN
from tests.cluster.services import HTTP, KAFKA_PASSWORD, RESTRICTED_KAFKA_USER, S3_PASSWORD, S3_USER
from tests.support.forked import FAKE_COMMAND
from tests.support.media.programme import EDGES

pytestmark = pytest.mark.cluster

VLM_KEY = "test-vlm-key"
SECRETS = {
    "secret:longtake-keys/token": TOKEN,
    "secret:longtake-keys/read-token": "test-read-token",
    "secret:longtake-keys/qdrant-key": QDRANT_KEY or "",
    "secret:longtake-keys/s3-access-key": S3_USER,
    "secret:longtake-keys/s3-secret-key": S3_PASSWORD,
    "secret:longtake-keys/vlm-key": VLM_KEY,
    "secret:longtake-keys/llm-key": VLM_KEY,
    "secret:longtake-roles/password": KAFKA_PASSWORD,
    "secret:compose/LONGTAKE_TOKEN": TOKEN,
    "secret:compose/QDRANT_KEY": QDRANT_KEY or "",
    "secret:compose/S3_SECRET_KEY": S3_PASSWORD,
}
# Kafka's numbers for the names that a KafkaUser has.
RESOURCES = {"topic": 2, "group": 3}
PATTERNS = {"literal": 3, "prefix": 4}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Alter": 7, "Describe": 8, "DescribeConfigs": 10}
ALLOW = 3


async def grant(kafka, rules):
    admin = AIOKafkaAdminClient(bootstrap_servers=kafka.plain)
    try:
        await admin.start()
        for rule in rules:
            kind, name, pattern = map(rule["resource"].get, ("type", "name", "patternType"))
            what = (RESOURCES[kind], name, PATTERNS[pattern], f"User:{RESTRICTED_KAFKA_USER}", "*")
            for operation in rule["operations"]:
                request = CreateAclsRequest(*what, OPERATIONS[operation], ALLOW)
                ((error, reason),) = (await admin._send_request(request)).creation_responses
                assert not error, reason
    finally:
        await admin.close()


@pytest.fixture(scope="module", autouse=True)
def _productions_rights(kafka):
    user = named(render("production"), "KafkaUser")["longtake-roles"]
    asyncio.run(grant(kafka, user["spec"]["authorization"]["acls"]))


def on_loopback(environment, cluster, endpoint, folder):
    """Change only what a manifest says of places and secrets, and what takes three brokers."""
    kafka = cluster.kafka
    replacements = {
        "HOME": folder,
        "HF_HOME": folder / "models",
        "AWS_ACCESS_KEY_ID": S3_USER,
        "LONGTAKE_ARCHIVE_URL": cluster.variables["LONGTAKE_ARCHIVE_URL"],
        "LONGTAKE_QDRANT_URL": cluster.qdrant.url,
        "LONGTAKE_VLM_URL": endpoint.url,
        "LONGTAKE_KAFKA_BROKERS": kafka.sasl
        if "LONGTAKE_KAFKA_USER" in environment
        else kafka.plain,
        "LONGTAKE_KAFKA_CA_FILE": kafka.certificate,
        "LONGTAKE_KAFKA_USER": RESTRICTED_KAFKA_USER,
        "LONGTAKE_KAFKA_REPLICAS": 1,
    }
    # The servers are shared with other tests, and production's S3 would be Amazon's.
    places = {
        "AWS_ENDPOINT_URL": cluster.minio.variables["AWS_ENDPOINT_URL"],
        "LONGTAKE_KAFKA_PREFIX": f"longtake-{cluster.name}",
        "LONGTAKE_QDRANT_COLLECTION": cluster.name,
    }
    changed = {
        name: SECRETS[value] if value.startswith("secret:") else replacements.get(name, value)
        for name, value in environment.items()
    } | places
    addresses = [str(value) for value in changed.values() if re.search(r"http|:\d", str(value))]
    assert [each for each in addresses if "127.0.0.1:" not in each] == []
    return changed


@pytest.mark.parametrize("manifest", [*OVERLAYS, "compose"])
def test_the_roles_start_index_a_file_and_leave(manifest, cluster, endpoint, programme, tmp_path):
    launches = compose_roles() if manifest == "compose" else roles(manifest)
    # One manifest is enough to start the workers that most users leave off.
    people = manifest == "production"
    launches = {role: each for role, each in launches.items() if people or role not in PEOPLE_ROLES}
    environments = {
        role: on_loopback(launch.environment, cluster, endpoint, tmp_path)
        for role, launch in launches.items()
    }
    endpoint.key = VLM_KEY
    cluster.variables = {}
    for role, launch in launches.items():
        # A fork would hide what libraries read from the environment on import. All workers
        # import the same ones.
        is_fresh = manifest == "trial" and role in ("api", "scan")
        cluster.module = FAKE_COMMAND if is_fresh else None
        # The harness adds a host and port of its own, which win over these.
        *_, host, _, port = launch.arguments
        assert (host, {int(port)}) == ("0.0.0.0", {port for _, port in launch.probes})
        cluster.add(role, launch.arguments, **environments[role])

    for role, launch in launches.items():
        pod = cluster.pod(role).wait_ready()
        for path, port in launch.probes:
            # A kubelet calls a pod by its address, which the API is not told of.
            assert get(pod, path, Host=f"10.0.0.7:{port}").is_success, (role, path)
    service = "api" if manifest == "compose" else "longtake-api.longtake"
    headers = {"Host": f"{service}:8750", "Authorization": f"Bearer {TOKEN}"}
    assert get(cluster.pod("api"), "/v1/streams", **headers).is_success

    with cluster.library() as library:
        library.add_watch("description", "blue")
        library.index(programme, people=people, wait=False)
        cluster.wait_done("programme", 60)
        scenes = library.scenes("programme").scenes
        assert [(scene.start, scene.end) for scene in scenes] == EDGES
        assert all(scene.caption for scene in scenes)
        assert library.search("blue").hits[0].start == 8
        assert len(library.alerts().alerts) == 1
        assert [check for check in library.doctor().checks if not check.ok] == []
    assert set(endpoint.keys_seen) == ({VLM_KEY} if manifest == "gpu" else set())

    started = time.monotonic()
    for pod in cluster.pods:
        pod.process.terminate()
    for pod in cluster.pods:
        assert pod.process.wait(started + EXIT_SECONDS[pod.role] - time.monotonic()) == 0
    assert [line for line in cluster.events() if "Authorization" in json.dumps(line)] == []
    assert {line["stage"] for line in cluster.events(stream="programme", clip=0)} == {
        role for role in launches if role not in ("api", "watch")
    }


def test_productions_kafka_user_has_no_right_to_other_topics(kafka):
    async def make_topics():
        login = {
            "kafka_user": RESTRICTED_KAFKA_USER,
            "kafka_password": KAFKA_PASSWORD,
            "kafka_tls": True,
        }
        settings = Settings(kafka_prefix="other", kafka_ca_file=kafka.certificate, **login)
        admin = KafkaAdmin(Brokers(settings.model_copy(update={"kafka_brokers": [kafka.sasl]})))
        try:
            await admin.ensure_topics()
        finally:
            await admin.close()

    with pytest.raises(AccessDenied, match="refused access"):
        asyncio.run(make_topics())


def get(pod, path, **headers):
    return HTTP.get(f"{pod.url}{path}", headers=headers)
