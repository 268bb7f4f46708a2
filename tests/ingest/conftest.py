import pytest

from tests.ingest.media import make_video
from tests.ingest.source_kinds import KINDS


@pytest.fixture(scope="session", params=KINDS)
def source(request, tmp_path_factory):
    """Each kind of source in turn, with its file."""
    kind = KINDS[request.param]
    return kind, kind.make(tmp_path_factory.mktemp("source"))


@pytest.fixture
def video(tmp_path):
    """Twelve seconds with a keyframe every two."""
    return make_video(tmp_path / "video.mp4")
