import pytest

from tests.support.fake_speech import make_talk
from tests.support.libraries import copy_library, shared_library

# The third sentence crosses the edge of HEAR's first window.
SAID = [
    (1, "the fox jumps. the lazy dog sleeps."),
    (18.9, "purple elephants dance over the moon."),
    (30, "goodbye Ada."),
]


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    shots = [("white", 20), ("yellow", 14)]
    return make_talk(tmp_path_factory.mktemp("talk") / "talk.mp4", SAID, shots)


@pytest.fixture(scope="session")
def talk_home(tmp_path_factory, talk):
    with shared_library(folder := tmp_path_factory.mktemp("heard")) as library:
        library.index(talk, captions=False, ocr=False)
    return folder


@pytest.fixture
def heard(library, home, talk_home):
    """`library`, with `talk` in it."""
    copy_library(talk_home, home)
    return library
