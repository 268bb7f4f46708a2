"""These tests run the real models, and download them if they must. They never skip for want of one.

Each model is loaded once for the session. Import torch and its kin inside tests, not at the top of
a file: every run of the quick suite collects this folder too.
"""

import pytest

from longtake.core.config.settings import Settings
from longtake.core.models.factory import choose_models


@pytest.fixture(scope="session")
def models():
    return choose_models(Settings.model_construct())
