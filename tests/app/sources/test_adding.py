"""Adding folders, feeds and files that the library has already."""

import json
import socket
import sys
from contextlib import ExitStack

import httpx2
import pytest

from longtake.app import InputError, Library
from longtake.app.cli.commands.indexing import index
from tests.ingest.media import make_video
from tests.ingest.mixed import multiplex
from tests.support.media.programme import make_programme
from tests.support.processes import eventually, running
from tests.support.servers.web import served

LIGHT = {"captions": False, "ocr": False, "speech": False}
FLAGS = ("--no-captions", "--no-ocr", "--no-speech", "--json")
HOUSEKEEPING = [
    "@eaDir/holiday.mp4/SYNOPHOTO_FILM_M.mp4",
    "#recycle/deleted.mp4",
    "#snapshot/GMT+01-2026.01.01/holiday.mp4",
    "@Recycle/deleted.mp4",
    "$Recycle.Bin/S-1-5-21/$R0.mp4",
    "System Volume Information/a.mp4",
    "lost+found/a.mp4",
    "edit/Adobe Premiere Pro Video Previews/a.mp4",
    "edit/Cut.fcpbundle/Event/Transcoded Media/Proxy Media/holiday.mp4",
    "edit/CacheClip/a.mp4",
    "Proxies/holiday_Proxy.mp4",
    "PRIVATE/M4ROOT/SUB/C0001S03.mp4",
]


def names_in(out):
    return [each["name"] for each in json.loads(out)["streams"]]


def test_housekeeping_is_passed_over_unless_it_is_named(longtake, tmp_path):
    folder = tmp_path / "nas"
    for number, name in enumerate(["holiday.mp4", "Recycled art/sub/b.mp4", *HOUSEKEEPING]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        make_programme(folder / name, [("red", 1 + number / 10)])
    make_programme(folder / "a.mp4", [("blue", 1)]).rename(folder / "holiday.LRV")
    make_programme(folder / "a.mp4", [("green", 1)]).rename(folder / "film.mp4.part")

    status, out, err = longtake("index", folder, *FLAGS)
    assert (status, names_in(out)) == (0, ["holiday", "b"])
    assert "film.mp4.part is an unfinished download" in err
    assert names_in(longtake("index", folder / "#recycle", *FLAGS)[1]) == ["deleted"]


def test_a_file_that_goes_while_its_folder_is_added_is_a_warning(longtake, tmp_path, monkeypatch):
    (folder := tmp_path / "films").mkdir()
    for seconds, name in enumerate("abc", 1):
        make_programme(folder / f"{name}.mp4", [("red", seconds)])
    expand_sources = index.expand_sources

    def gather_and_delete(*arguments, **options):
        found = expand_sources(*arguments, **options)
        (folder / "b.mp4").unlink()
        return found

    monkeypatch.setattr(index, "expand_sources", gather_and_delete)
    status, out, err = longtake("index", folder, *FLAGS)
    assert (status, names_in(out)) == (0, ["a", "c"])
    assert f"left out: {folder / 'b.mp4'} does not exist" in err


def test_a_finished_file_is_left_as_it_is(indexed, longtake, programme):
    before = indexed.stream("programme")
    again = indexed.index(programme, realtime=True)
    assert (again.live, indexed.stream("programme")) == (False, before)
    assert again.already_indexed
    assert longtake("index", programme)[1].startswith("Already indexed as programme.\n")


def test_a_stage_that_was_off_is_work_to_do(library, tmp_path):
    programme = make_programme(tmp_path / "short.mp4", [("red", 2)])
    library.index(programme, **LIGHT)
    info = library.index(programme, realtime=True)
    assert (info.live, info.coverage.captioned, info.already_indexed) == (False, [(0, 2)], False)


@pytest.fixture
def site(tmp_path):
    with served(tmp_path) as site:
        yield site


@pytest.fixture
def sites(tmp_path):
    with served(tmp_path) as one, served(tmp_path) as two, served(tmp_path) as three:
        yield one, two, three


def test_another_address_under_a_live_name_needs_confirming(library, longtake, sites, monkeypatch):
    door, yard, gate = (f"{each.url}/" for each in sites)
    library.index(door, name="camera", live=True, wait=False)
    library.stop("camera")
    with pytest.raises(InputError, match=rf"'camera' records {door}.* choose another name"):
        library.index(yard, name="camera", live=True, wait=False)
    assert longtake("index", yard, "--name", "camera", "--live")[0] == 2
    assert library.stream("camera").source == door

    monkeypatch.setattr(index, "follow_streams", lambda _, starts, *__, **___: starts[0]() and 0)
    assert longtake("index", yard, "--name", "camera", "--live", "--move")[0] == 0
    assert library.stream("camera").source == yard

    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    for answer, place in (("\n", yard), ("y\n", gate)):
        monkeypatch.setattr(sys.stdin, "readline", lambda answer=answer: answer)
        assert "Go on?" in longtake("index", gate, "--name", "camera", "--live")[2]
        assert library.stream("camera").source == place


def test_a_listed_stream_takes_its_edited_address_and_vocabulary(fakes, home, site, tmp_path):
    with Library(home) as library:
        library.index(f"{site.url}/door", name="camera", live=True, wait=False)
    (terms := tmp_path / "terms.txt").write_text("Ada\npackage.json")
    listed = json.dumps([{"name": "camera", "url": f"{site.url}/yard", "vocabulary": str(terms)}])
    with running("serve", "--port", 0, LONGTAKE_STREAMS=listed):
        eventually(lambda: "/yard" in [path for path, _ in site.requests])
    assert [own.read_text() for own in home.rglob("vocabulary/own.txt")] == [terms.read_text()]


def test_a_renewed_token_is_the_same_stream_and_another_channel_is_not(library, site):
    def dialled(since=0):
        return [(path, "Authorization" in headers) for path, headers in site.requests[since:]]

    library.index(f"http://me:secret@{site.host}/door?token=old", live=True, wait=False)
    eventually(dialled)
    assert library.index(f"{site.url}/door?token=new", live=True, wait=False).name == "door"
    eventually(lambda: ("/door?token=new", True) in dialled())
    seen = len(site.requests)
    assert set(eventually(lambda: dialled(seen)[1:] and dialled(seen))) == {
        ("/door?token=new", True)
    }
    assert library.index(f"{site.url}/door?channel=2", live=True, wait=False).name == "door-2"


def two_programmes(folder):
    """The first lasts 4 s, and the second 2 s."""
    tracks = [(make_video(folder / f"{n}.ts", range(n)), "video", {}) for n in (40, 20)]
    return multiplex(folder / "mux.ts", {"One": tracks[:1], "Two": tracks[1:]})


@pytest.mark.parametrize("way", ["path", "upload", "download"])
def test_a_programme_is_chosen_and_kept(fakes, home, site, tmp_path, way):
    path = two_programmes(tmp_path)
    source = f"{site.url}/mux.ts" if way == "download" else path
    with Library(home, token="shared") as service:
        service.streams()
        with Library((home / "address").read_text().strip(), token="shared") as remote:
            client = remote if way == "upload" else service
            assert client.index(source, programme=2, **LIGHT).seconds == 2
            assert client.index(source, **LIGHT).seconds == 2
            with pytest.raises(InputError, match=r"made from programme 2 .* another name"):
                client.index(source, programme=1)
            with pytest.raises(InputError, match="no programme 3"):
                client.index(source, name="third", programme=3)


def test_the_command_takes_a_programme(longtake, tmp_path):
    path = two_programmes(tmp_path)
    status, out, _ = longtake("index", path, "--programme", 2, *FLAGS)
    assert (status, json.loads(out)["streams"][0]["seconds"]) == (0, 2)


def test_stalled_uploads_hold_up_nothing_else(fakes, home, tmp_path):
    programme = make_programme(tmp_path / "short.mp4", [("blue", 2)])
    request = (
        b"POST /v1/uploads?filename=a.mp4 HTTP/1.1\r\nHost: localhost\r\n"
        b"Authorization: Bearer shared\r\nContent-Length: 1000\r\n\r\nsome"
    )
    with Library(home, token="shared") as service, ExitStack() as uploads:
        service.streams()
        url = httpx2.URL((home / "address").read_text().strip())
        for _ in range(60):
            uploads.enter_context(socket.create_connection((url.host, url.port))).sendall(request)
        eventually(lambda: len(list(home.glob("archive/staging/*"))) >= 40)
        headers = {"Authorization": "Bearer shared"}
        with httpx2.Client(base_url=url, headers=headers, timeout=30, trust_env=False) as http:
            sent = http.post("/v1/uploads?filename=b.mp4", content=programme.read_bytes())
            assert sent.json()["name"] == "b"
            assert service.wait("b").state == "done"
            assert http.post("/v1/search", json={"text": "blue"}).json()["hits"]


def test_adding_a_finished_file_with_fewer_stages_switches_none_off(indexed, programme):
    again = indexed.index(programme, captions=False, realtime=True)
    assert (again.already_indexed, again.live, again.captions) == (True, False, True)
    assert indexed.stream("programme").coverage.off == []
