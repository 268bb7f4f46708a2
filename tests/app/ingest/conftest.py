import pytest

from longtake.core.retry import Backoff
from longtake.ingest.hls import rendition
from longtake.ingest.recording import live_recorder


@pytest.fixture(autouse=True)
def _quick_reloads_and_reconnects(monkeypatch):
    monkeypatch.setattr(rendition, "RELOAD_SHARE", 0)
    monkeypatch.setattr(live_recorder, "RECONNECT", Backoff(0.05, 0.1))
