import pytest

from tests.support.libraries import shared_library
from tests.support.media.two_streams import index_two_streams


@pytest.fixture(scope="module")
def module_library(tmp_path_factory):
    """An open library with fake models, which the tests of one file share."""
    with shared_library(tmp_path_factory.mktemp("library")) as library:
        yield library


@pytest.fixture(scope="session")
def two_streams_home(tmp_path_factory):
    """A closed library that holds `news` and `private`. Copy it, and never open it."""
    return index_two_streams(tmp_path_factory.mktemp("two"), tmp_path_factory.mktemp("media"))
