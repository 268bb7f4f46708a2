import os
import uuid
from contextlib import ExitStack, closing

import pytest

from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.index.server import TIMEOUT_SECONDS, QdrantConnection, ServerIndex
from tests.support.servers.qdrant_standin import qdrant_standin

# Read on import, before any fixture clears the environment.
REAL_URL = os.environ.get("LONGTAKE_QDRANT_URL")
REAL_KEY = os.environ.get("LONGTAKE_QDRANT_KEY")


@pytest.fixture(params=["embedded", "server"])
def new_index(request, tmp_path):
    """Makes empty indexes, and removes them afterwards."""
    with ExitStack() as stack:

        def embedded():
            return stack.enter_context(closing(EmbeddedIndex(tmp_path / uuid.uuid4().hex)))

        def server():
            url = REAL_URL or stack.enter_context(qdrant_standin(REAL_KEY))
            collection = f"longtake-test-{uuid.uuid4().hex}"
            if REAL_URL:
                stack.callback(_remove, collection)
            return stack.enter_context(closing(ServerIndex(url, REAL_KEY, collection)))

        yield {"embedded": embedded, "server": server}[request.param]


@pytest.fixture
def index(new_index):
    return new_index()


def _remove(collection):
    with closing(QdrantConnection(REAL_URL, REAL_KEY, TIMEOUT_SECONDS).client) as client:
        client.delete_collection(collection)
