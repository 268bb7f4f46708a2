"""Web sources that answer only once."""

import pytest

from longtake.app import InputError
from longtake.core.errors import Unavailable
from longtake.core.schema.streams import Address
from longtake.ingest.network import web
from tests.ingest.media import make_playlist
from tests.support.processes import eventually
from tests.support.servers.web import served_once


@pytest.fixture
def broadcast(tmp_path):
    """Twelve seconds of MPEG-TS."""
    make_playlist(folder := tmp_path / "segments")
    return b"".join(each.read_bytes() for each in sorted(folder.glob("*.ts")))


def test_a_feed_is_recorded_whole_from_the_connection_that_checked_it(
    library, broadcast, monkeypatch
):
    monkeypatch.setattr(web, "HOLD_SECONDS", 600)
    with served_once(broadcast) as url:
        assert library.index(f"{url}/feed", captions=False, wait=False).live
        eventually(lambda: library.stream("feed").coverage.searchable == [(0, 12)])


def test_a_file_is_downloaded_over_the_connection_that_checked_it(library, broadcast):
    with served_once(broadcast) as url:
        info = library.index(f"{url}/film.ts", live=False, captions=False)
    assert (info.state, info.coverage.searchable) == ("done", [(0, 12)])


def test_a_feed_that_is_not_video_is_still_refused(library):
    with served_once(b"Sign in\n" * 100) as url, pytest.raises(InputError, match="is not video"):
        library.index(f"{url}/feed")


def test_a_held_call_serves_only_its_own_address_and_only_once(monkeypatch):
    monkeypatch.setattr(web, "HOLD_SECONDS", 600)
    with served_once(b"footage") as url:
        web.FirstResponse(address := Address(url=url), 10).hold()
        with pytest.raises(Unavailable):
            web.first_response(Address(url=url, headers={"X-Key": "other"}), 10)
        call = web.first_response(address, 10)
        assert b"".join(call.content()) == b"footage"
        call.close()
        with pytest.raises(Unavailable):
            web.first_response(address, 10)


def test_a_call_that_nobody_takes_is_closed(monkeypatch):
    monkeypatch.setattr(web, "HOLD_SECONDS", 0)
    with served_once(b"footage") as url:
        call, closed = web.FirstResponse(Address(url=url), 10), []
        close = call.close
        call.close = lambda: closed.append(close())
        call.hold()
        assert eventually(lambda: closed)
