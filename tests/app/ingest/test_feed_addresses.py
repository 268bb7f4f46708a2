"""What is shown of a feed's address, and which addresses are one feed."""

import json
import logging
from hashlib import sha256

import httpx2
import pytest

from longtake.app import InputError, Library
from tests.ingest.media import make_playlist
from tests.support.processes import eventually
from tests.support.servers.tls import serving
from tests.support.servers.web import served

KEY = "k7Qx2mZp9"
FOLLOWED = {"live": True, "wait": False}


@pytest.fixture
def dead():
    """The host of a server that hangs up."""
    with serving(lambda connection: None) as host:
        yield host


@pytest.fixture
def site(tmp_path):
    make_playlist(tmp_path / "site" / "alice" / KEY, range(10, 50))
    with served(tmp_path / "site") as site:
        yield site


def all_that_a_reader_gets(home):
    address = (home / "address").read_text().strip()
    reader = {"Authorization": "Bearer reader"}
    with httpx2.Client(base_url=address, headers=reader, trust_env=False) as client:
        paths = ("/metrics", "/v1/streams", "/v1/watches", "/v1/alerts")
        return "".join(client.get(each).raise_for_status().text for each in paths)


def store_as_before(home, **source):
    """Make the catalog's one entry as the last release would have written it."""
    (entry,) = (home / "archive/catalog").glob("*.json")
    stream = json.loads(entry.read_text())
    stream.pop("former_name", None)
    entry.write_text(json.dumps(stream | {"source": stream["source"] | source}))


@pytest.mark.parametrize(
    "url",
    [
        f"rtmp://{{}}/live/{KEY}",
        f"rtmps://{{}}/app/{KEY}",
        f"rtsp://{{}}/{KEY}",
        f"rtsp://{{}}/admin/{KEY}/stream1",
        f"http://{{}}/live/alice/{KEY}/12.ts",
        f"http://{{}}/hls/{KEY}.m3u8",
    ],
)
def test_a_secret_in_a_path_is_in_no_name_log_metric_or_reply(fakes, home, dead, caplog, url):
    with caplog.at_level(logging.DEBUG, "longtake"), Library(home, read_token="reader") as library:
        name = library.index(url.format(dead), **FOLLOWED).name
        eventually(lambda: library.stream(name).problem)
        said = all_that_a_reader_gets(home)
    assert "source_lost" in caplog.text
    assert f'stream="{name}"' in said
    assert KEY not in said + caplog.text


def test_a_timeline_holds_no_secret_of_its_source(library, site, tmp_path):
    info = library.index(f"{site.url}/alice/{KEY}/a.m3u8")
    library.export_hits(library.search("anything").hits, tmp_path / "cut.otio")
    assert KEY not in (tmp_path / "cut.otio").read_text()
    with pytest.raises(InputError, match="part hidden"):
        library.index(info.source)


def test_a_stream_that_was_named_after_its_key_is_shown_by_another_name(fakes, home, dead, caplog):
    url = f"rtmp://{dead}/live/{KEY}"
    with Library(home) as library:
        library.index(url, name=KEY, **FOLLOWED)
        library.add_watch("phrase", "hello", streams=[KEY])
    store_as_before(home, path=url, fingerprint=f"url-{sha256(url.encode()).hexdigest()[:32]}")
    caplog.clear()
    with Library(home, read_token="reader") as library:
        name = library.index(url, **FOLLOWED).name
        eventually(lambda: library.stream(name).problem)
        assert KEY not in all_that_a_reader_gets(home) + caplog.text
        assert [each.name for each in library.streams().streams] == [name]
        assert library.watches().watches[0].streams == [name]
        assert library.index(url, name=KEY, **FOLLOWED).name == library.stream(KEY).name == name
        library.remove(name)
        assert library.streams().streams == []


def test_a_renewed_token_is_the_same_stream_and_another_channel_is_not(fakes, home, site):
    url = f"{site.url}/door?channel=1&token=old"
    with Library(home) as library:
        library.index(url, **FOLLOWED)
    store_as_before(home, fingerprint=f"url-{sha256(url.encode()).hexdigest()[:32]}")
    with Library(home) as library:
        library.retry("door", wait=False)
        assert library.index(url.replace("old", "new"), **FOLLOWED).name == "door"
        assert library.index(f"{site.url}/door?channel=1", **FOLLOWED).name == "door"
        seen = len(site.requests) + 1
        eventually(lambda: len(site.requests) > seen + 1)
        assert {path for path, _ in site.requests[seen:]} == {"/door?channel=1&token=new"}
        assert library.index(url.replace("=1", "=2"), **FOLLOWED).name == "door-2"


@pytest.mark.parametrize("name", ["山田\u3000太郎", "salle\u00a0B", "9.41\u202fAM", "می\u200cرود"])
def test_a_name_may_hold_any_kind_of_space(longtake, programme, name):
    assert longtake("index", programme, "--name", name, "--no-captions")[0] == 0
    assert name in longtake("streams")[1]
