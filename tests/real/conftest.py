"""These tests run the real models, and download them if they must. They never skip."""

import pytest

from longtake.core.config.settings import Settings
from longtake.core.models.factory import choose_models


@pytest.fixture(scope="module")
def models():
    return choose_models(Settings.model_construct())
