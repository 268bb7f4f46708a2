import pytest

from tests.support.libraries import shared_library


@pytest.fixture(scope="module")
def module_library(tmp_path_factory):
    """An open library with fake models, which the tests of one file share."""
    with shared_library(tmp_path_factory.mktemp("library")) as library:
        yield library
