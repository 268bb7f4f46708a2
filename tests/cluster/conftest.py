import os

import pytest

from tests.cluster.harness import new_cluster
from tests.cluster.services import Kafka, MediaMtx, Minio, shared_servers
from tests.support.media.programme import SHOTS, make_programme

# These take longest, so they start first.
_FIRST = ("test_chaos", "test_service", "test_live", "test_retention", "test_recovery")


def pytest_collection_modifyitems(items):
    def rank(item):
        is_first = item.get_closest_marker("cluster") and item.path.stem in _FIRST
        return _FIRST.index(item.path.stem) if is_first else len(_FIRST)

    items.sort(key=rank)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Kafka and MinIO, started once for all of xdist's workers."""
    own = tmp_path_factory.getbasetemp()
    run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with shared_servers(run / "servers") as started:
        yield started


@pytest.fixture(scope="session")
def kafka(servers):
    return servers[0]


@pytest.fixture(scope="session")
def minio(servers):
    return servers[1]


@pytest.fixture
def own_kafka(tmp_path, kafka):
    """A broker that the test may kill. `cluster` uses it in place of the shared one."""
    with Kafka(tmp_path / "kafka", template=kafka) as server:
        yield server


@pytest.fixture
def own_minio(tmp_path):
    """An S3 server that the test may kill. `cluster` uses it in place of the shared one."""
    with Minio(tmp_path / "minio") as server:
        yield server


@pytest.fixture(scope="module")
def mediamtx(tmp_path_factory):
    with MediaMtx(tmp_path_factory.mktemp("mediamtx")) as server:
        yield server


@pytest.fixture(scope="session")
def feed(tmp_path_factory):
    """A file that outlasts any test when it is played in real time."""
    return make_programme(tmp_path_factory.mktemp("feed") / "feed.mp4", SHOTS * 12)


@pytest.fixture
def cluster(tmp_path, request):
    """A cluster with short timers. No process of it has been started."""
    kafka, minio = (
        request.getfixturevalue(own if (own := f"own_{name}") in request.fixturenames else name)
        for name in ("kafka", "minio")
    )
    with new_cluster(tmp_path / "cluster", kafka, minio) as made:
        yield made.shorten_timers()
