from types import SimpleNamespace

import pytest

from longtake.core.storage.journal import Journal
from longtake.core.storage.recording import Recording
from longtake.indexer.retention import ageing, expiry
from tests.indexer.bench import Bench


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Seconds since the newest clip was stored. It moves only when a test says so."""
    moment = SimpleNamespace(idle=0)
    monkeypatch.setattr(ageing, "time", SimpleNamespace(time=lambda: 1 + moment.idle))
    monkeypatch.setattr(Recording, "stored_at", lambda *_: 1)
    monkeypatch.setattr(Journal, "stored_at", lambda *_: 1)
    monkeypatch.setattr(expiry, "LONGEST_NOTICE_SECONDS", 0)
    return moment


@pytest.fixture
def on_disk():
    """Override this to keep the bench's archive in a folder, which is slower than memory."""
    return False


@pytest.fixture
def bench(tmp_path, on_disk):
    made = Bench(tmp_path, on_disk=on_disk)
    yield made
    made.index.close()
