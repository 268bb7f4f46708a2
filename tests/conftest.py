import gc
import logging
from types import SimpleNamespace

import pytest
import structlog
from hypothesis import HealthCheck, settings

from longtake.app import Library, cli
from longtake.app.runtime.common import pool
from longtake.app.runtime.embedded import runner
from longtake.core.models import factory
from longtake.core.models.endpoint import client as endpoint_client
from longtake.ingest.live import local
from tests.support.fakes import fake_models, with_endpoints
from tests.support.libraries import clear_settings, copy_library, shared_library
from tests.support.media.programme import make_programme
from tests.support.servers.endpoint import scripted_endpoint
from tests.support.speed import keep_temporary_files_in_memory, keep_to_one_core, speed_up

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--pin", action="store_true", help="keep each of xdist's workers to one core")


def pytest_configure(config):
    keep_temporary_files_in_memory()
    gc.set_threshold(20_000)  # At the usual 700, collections slow every large import.
    if config.getoption("pin") and (given := getattr(config, "workerinput", None)):
        keep_to_one_core(int(given["workerid"].removeprefix("gw")), given["workercount"])


def pytest_collection_modifyitems(config, items):
    """Run first the tests that wait most, while the real models are there to fill the time."""
    folders = [config.rootpath / "tests" / name for name in ("page", "app", "indexer/retention")]
    items.sort(key=lambda item: [not item.path.is_relative_to(each) for each in folders])


def pytest_collection_finish():
    gc.freeze()  # Or each collection walks all that the whole suite imports.


@pytest.fixture(scope="session", autouse=True)
def _short_waits():
    with pytest.MonkeyPatch.context() as patch:
        speed_up(patch)
        # Most files here are a moment old, and would be watched to see whether they grow.
        patch.setattr(local, "WATCH_SECONDS", 0)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the user's own library and settings."""
    clear_settings(monkeypatch)
    monkeypatch.setenv("LONGTAKE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def programme(tmp_path_factory):
    return make_programme(tmp_path_factory.mktemp("media") / "programme.mp4")


@pytest.fixture
def fakes(monkeypatch):
    """Libraries that are opened in this process use `fakes.models`."""
    holder, choose = SimpleNamespace(models=fake_models()), factory.choose_models
    monkeypatch.setattr(
        factory, "choose_models", lambda s: with_endpoints(holder.models, choose(s))
    )
    return holder


@pytest.fixture
def library(fakes, home):
    with Library(home) as opened:
        yield opened


@pytest.fixture(scope="session")
def indexed_home(tmp_path_factory, programme):
    """The folder of a closed library that holds `programme`. Copy it, and never open it."""
    with shared_library(folder := tmp_path_factory.mktemp("indexed")) as library:
        assert library.index(programme).state == "done"
    return folder


@pytest.fixture
def indexed(library, programme, home, indexed_home):
    """`library`, with `programme` in it. Unless it is open already, that is done by copying."""
    if home.exists():
        library.index(programme)
    else:
        copy_library(indexed_home, home)
    assert library.stream("programme").state == "done"
    return library


@pytest.fixture
def impatient(monkeypatch):
    """Shorten the waits between retries, and the wait before a stream is called `waiting`."""
    monkeypatch.setattr(endpoint_client, "FIRST_DELAY_SECONDS", 0.001)
    monkeypatch.setattr(pool, "FIRST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(pool, "LONGEST_PAUSE_SECONDS", 0.1)
    monkeypatch.setattr(runner, "PATIENCE_SECONDS", 0.3)


@pytest.fixture
def endpoint(impatient):
    with scripted_endpoint() as script:
        yield script


@pytest.fixture
def remote_models(fakes, home, endpoint):
    """A library whose vision and language models are the scripted endpoint."""
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as opened:
        yield opened


@pytest.fixture
def longtake(fakes, capsys, monkeypatch):
    """Run a command in this process, and return its status, stdout and stderr."""
    monkeypatch.setattr(logging.root, "handlers", [])

    def command(*arguments):
        status = cli.run([str(each) for each in arguments])
        return status, *capsys.readouterr()

    yield command
    logging.captureWarnings(False)
    structlog.reset_defaults()
