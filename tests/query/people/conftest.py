import pytest

from tests.query.people.world import World


@pytest.fixture
def world(tmp_path):
    with World(tmp_path) as opened:
        yield opened
