import pytest

from tests.query.watches.receiver import receiving
from tests.support.media.programme import make_programme


@pytest.fixture(scope="session")
def brief(tmp_path_factory):
    return make_programme(tmp_path_factory.mktemp("brief") / "brief.mp4", [("red", 2), ("blue", 2)])


@pytest.fixture
def receiver():
    with receiving() as site:
        yield site
