"""A stream is removed, and another video is added under its name."""

import pytest

from longtake.app import InputError
from longtake.core.media.pictures import from_jpeg
from tests.query.client import owner_client
from tests.support.media.programme import colour_of, make_programme

QUICKLY = {"name": "film", "speech": False, "ocr": False}


@pytest.fixture
def replace(library, tmp_path):
    library.index(make_programme(tmp_path / "old.mp4", [("red", 2)]), **QUICKLY)

    def with_another():
        library.remove("film")
        library.index(make_programme(tmp_path / "new.mp4", [("blue", 2)]), **QUICKLY)

    return with_another


@pytest.fixture
def http(replace, home):
    with owner_client(home, "/v1/streams") as client:
        yield client


def test_no_picture_of_the_old_one_may_be_kept_or_is_served(http, replace):
    routes = ["film/frame?time=1", "film/entities/e1/picture"]
    for route in routes:
        assert "max-age" not in http.get(route).headers.get("cache-control", "")
    old_segment = http.get("film/clips/0/media.m4s").content
    replace()
    assert [colour_of(from_jpeg(http.get(route).content)) for route in routes] == ["blue"] * 2
    assert http.get("film/clips/0/media.m4s").content != old_segment


def test_a_player_that_gives_the_id_gets_nothing_of_the_new_one(http, replace):
    query = f"id={http.get('film').json()['id']}"
    playlist = f"playlist.m3u8?{query}"
    segment = http.get(f"film/{playlist}").text.splitlines()[-2]
    routes = [f"film/{each}" for each in (playlist, segment, f"frame?time=1&{query}")]
    assert [http.get(route).status_code for route in routes] == [200] * 3
    replace()
    assert [http.get(route).status_code for route in routes] == [404] * 3


def test_a_watch_on_an_entity_id_ends_with_its_stream(library, replace):
    library.add_watch("entity", "e1", streams="film")
    library.add_watch("description", "blue", streams="film")
    replace()
    assert [alert.watch_name for alert in library.alerts().alerts] == ["blue"]
    ended = library.watches().watches[0]
    assert not ended.active
    assert "removed" in ended.notes[0]
    with pytest.raises(InputError, match="removed"):
        library.test_watch(watch="e1")


def test_a_watch_says_that_its_stream_is_gone(library, replace):
    library.add_watch("phrase", "storm", streams="film")
    library.add_watch("phrase", "flood")
    library.remove("film")
    assert [(each.active, each.notes) for each in library.watches().watches] == [
        (False, ["no stream is named 'film' yet; it is watched once there is one"]),
        (True, []),
    ]
