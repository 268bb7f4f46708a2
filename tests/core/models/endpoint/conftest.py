import pytest

from longtake.core.config.settings import Settings
from longtake.core.models import factory


@pytest.fixture
def connect(endpoint, home):
    """Make a client as a new process would, with only the archive in common with earlier ones."""
    home.mkdir()

    def new(**given):
        settings = Settings(**{"vlm_url": endpoint.url, "vlm_model": "able"} | given)
        return factory.endpoint_model(settings.vlm, settings)

    return new
