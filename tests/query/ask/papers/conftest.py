import pytest


@pytest.fixture(autouse=True)
def _four_frames_a_call(monkeypatch):
    """The programme's short shots then take several calls."""
    monkeypatch.setenv("LONGTAKE_FRAMES_PER_CALL", "4")
