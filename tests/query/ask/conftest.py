import pytest


@pytest.fixture
def able(remote_models, endpoint, programme):
    """The programme, with the scripted endpoint as both models."""
    remote_models.index(programme, speech=False, ocr=False)
    endpoint.calls.clear()
    return remote_models
