import pytest

from tests.query.outline.channel import Channel


@pytest.fixture
def channel(tmp_path):
    made = Channel(tmp_path)
    yield made
    made.index.close()
