import pytest

from tests.support.fake_speech import make_talk
from tests.support.libraries import copy_library, shared_library

SAID = [(1, "hello my name is Ada."), (9, "the whale swims."), (16, "goodbye Boris.")]


@pytest.fixture(scope="session")
def two_streams_home(tmp_path_factory):
    media, folder = tmp_path_factory.mktemp("media"), tmp_path_factory.mktemp("two")
    private = make_talk(media / "b.mp4", [(1, "purple elephants dance.")], [("white", 4)])
    with shared_library(folder) as library:
        library.index(make_talk(media / "a.mp4", SAID), name="talk")
        library.index(private, name="talks-private")
    return folder


@pytest.fixture
def two_streams(library, home, two_streams_home):
    """An open library with `talk`, and `talks-private`, which alone has a swan and elephants."""
    copy_library(two_streams_home, home)
    assert len(library.streams().streams) == 2
    return library
