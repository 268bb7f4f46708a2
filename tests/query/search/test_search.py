from datetime import timedelta

import pytest
from PIL import Image

from longtake.app import InputError, Library, Unavailable
from tests.support.fakes import fake_models
from tests.support.libraries import copy_library, shared_library
from tests.support.media.programme import COLOURS, EDGES, make_programme
from tests.support.processes import eventually


@pytest.fixture(scope="module")
def shared(indexed_home, tmp_path_factory):
    """Like `indexed`, for the tests that change nothing."""
    copy_library(indexed_home, home := tmp_path_factory.mktemp("shared"))
    with shared_library(home) as library:
        yield library


def spans(result):
    return [(hit.start, hit.end) for hit in result.hits]


def test_each_scene_is_one_hit_and_the_best_come_first(shared):
    result = shared.search("something red")
    assert sorted(spans(result)) == EDGES
    assert spans(result)[:2] == [(0, 3), (11.9, 14)]
    best = result.hits[0]
    assert (best.stream, best.caption, best.matched) == ("programme", "A fox rests.", ["visual"])
    assert all(hit.start <= hit.time < hit.end for hit in result.hits)
    assert result.coverage[0].complete
    assert shared.search("something red", k=2).hits == result.hits[:2]


def test_a_search_sees_streams_come_and_go_since_the_last(library, tmp_path):
    def covered():
        return [(each.stream, each.complete) for each in library.search("red").coverage]

    programme = make_programme(tmp_path / "short.mp4", [("red", 1)])
    library.index(programme, name="first")
    assert covered() == covered() == [("first", True)]
    library.index(programme, name="second")
    assert covered() == [("first", True), ("second", True)]
    library.remove("first")
    assert covered() == [("second", True)]


def test_a_caption_finds_what_pictures_cannot(shared):
    assert spans(shared.search("whale", k=1)) == [(8, 11.9)]
    (hit,) = shared.search("whale", signals=["caption"]).hits
    assert (hit.start, hit.matched) == (8, ["caption"])


def test_a_caption_does_not_outvote_a_picture_that_is_sure(shared):
    assert spans(shared.search("green whale", k=1)) == [(3, 8)]


def test_an_image_finds_its_like(shared, tmp_path):
    Image.new("RGB", (30, 30), COLOURS["yellow"]).save(tmp_path / "query.png")
    assert spans(shared.search(image=tmp_path / "query.png", k=1)) == [(14, 20)]


def test_a_range_bounds_the_hits(shared):
    assert spans(shared.search("red", since="0:05", k=1)) == [(11.9, 14)]
    assert sorted(spans(shared.search("red", since="-7s"))) == [(13, 14), (14, 20)]
    assert all(hit.time >= 13 for hit in shared.search("red", since=13).hits)
    assert shared.search("red", since=100).hits == []
    assert shared.search("yellow", since=14.8, until="-5.5").hits == []


def test_as_of_sees_nothing_later(shared):
    result = shared.search("blue whale", as_of=9.5)
    assert (spans(result)[0], result.hits[0].caption) == ((8, 9.5), None)
    assert all(hit.end <= 9.5 for hit in result.hits)
    assert result.coverage[0].searchable == [(0, 9.5)]
    assert [scene.end for scene in shared.scenes("programme", as_of=9).scenes] == [3, 8]


def test_streams_are_searched_together_or_apart(indexed, tmp_path):
    indexed.index(make_programme(tmp_path / "other.mp4", [("white", 2)]))
    assert indexed.search("white").hits[0].stream == "other"
    result = indexed.search("white", streams="programme")
    assert (
        {hit.stream for hit in result.hits}
        == {each.stream for each in result.coverage}
        == {"programme"}
    )


def test_a_live_stream_is_searched_by_the_clock_on_the_wall(library, tmp_path):
    path = make_programme(tmp_path / "live.mp4", [("red", 1), ("blue", 1)])
    library.index(path, realtime=True)
    library.index(path)
    first, second = library.scenes("live").scenes
    assert second.wall_clock - first.wall_clock == timedelta(seconds=1)
    assert spans(library.search("red", since=second.wall_clock)) == [(1, 2)]


def test_a_shot_that_is_still_running_is_one_hit(library, fakes, tmp_path):
    path = make_programme(tmp_path / "a.mp4", [("red", 3), ("green", 9), ("blue", 4)])

    def stall_on_blue(colour):
        if colour == "blue":
            raise Unavailable("stalled")

    fakes.models.frames.before = stall_on_blue
    library.index(path, wait=False)
    eventually(lambda: library.stream("a").coverage.searchable == [(0, 12)])
    assert spans(library.search("green")) == [(3, 12), (0, 3)]


def test_an_empty_library_finds_nothing_and_loads_no_model(library, fakes):
    assert library.search("red").hits == []
    assert fakes.models.frames.calls == []


def test_vectors_of_another_model_are_not_compared(indexed, fakes, home):
    indexed.close()
    fakes.models = fake_models(frames="newer")
    with Library(home) as library:
        with pytest.raises(InputError, match=r"indexed with frames.*retry"):
            library.search("red")
        library.retry("programme")
        assert spans(library.search("red", k=1)) == [(0, 3)]


def test_bad_requests_are_explained(shared):
    for arguments, message in [
        ({"text": None}, "nothing to search for"),
        ({"text": " "}, "bad text"),
        ({"text": "x" * 5000}, "at most 4000"),
        ({"streams": ["programe"]}, "did you mean 'programme'"),
        ({"since": "soon"}, "not a time"),
        ({"since": 9, "until": 3}, "is empty"),
        ({"since": "2026-12-25T18:00"}, "only a live stream"),
        ({"k": 0}, "bad k"),
        ({"signals": ["smell"]}, "bad signals"),
        ({"image": b"words"}, "cannot be read"),
        ({"image": "missing.png"}, "missing.png"),
    ]:
        with pytest.raises(InputError, match=message):
            shared.search(**{"text": "red"} | arguments)
