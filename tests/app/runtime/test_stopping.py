"""The last words of a live stream that is stopped."""

import pytest

from longtake.app import Library
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast
from tests.support.processes import eventually


@pytest.mark.parametrize("how", ["stop", "close"])
def test_the_tail_is_heard_and_read_and_nothing_is_doubled_when_it_goes_on(
    fakes, home, tmp_path, how
):
    said, texts = [(0.3, "hello Ada."), (4.5, "goodbye Boris.")], [Text("Storm warning", 0, 6)]
    path = make_newscast(tmp_path / "news.mkv", [("red", 6)], said, texts)
    with Library(home, clip_seconds=1) as library:
        library.index(path, realtime=True, wait=False)
        eventually(lambda: library.stream("news").seconds >= 2)
        if how == "stop":
            assert library.stop("news").coverage.heard
    with Library(home) as library:
        info = library.stream("news")
        assert info.coverage.heard == info.coverage.read == [(0, info.seconds)]
        assert library.search('"hello Ada"').hits
        assert library.search('"storm warning"').hits
        assert info.state == "stopped"

        assert library.index(path, realtime=True).state == "done"
        (scene,) = library.scenes("news").scenes
        assert (scene.speech, scene.text) == ("hello Ada. goodbye Boris.", "Storm warning")
