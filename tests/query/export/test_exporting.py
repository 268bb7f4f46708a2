"""Exports as a user meets them: by command, through `Library`, and over HTTP."""

import csv
import json
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import httpx2
import opentimelineio as otio
import pytest

from longtake.app import InputError, Library
from longtake.core.errors import LongtakeError, Stopped
from longtake.core.subtitles.parsing import parse_subtitles
from longtake.query.export import files
from longtake.query.reading import scenes as paging
from tests.query.client import owner_client
from tests.support.fake_speech import make_talk
from tests.support.libraries import copy_library, shared_library
from tests.support.media.programme import colour_of
from tests.support.processes import eventually

SHOTS = [("red", 3), ("blue", 5), ("red", 3)]
LONG = " ".join(["the quick brown fox jumps over the lazy dog and"] * 2) + " sleeps."
SAID = [(0.2, "hello Ada."), (2.2, LONG)]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return make_talk(tmp_path_factory.mktemp("talk") / "talk.mp4", SAID, SHOTS)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture(scope="module")
def talk_home(talk, tmp_path_factory):
    with shared_library(home := tmp_path_factory.mktemp("library")) as library:
        library.index(talk, ocr=False)
    return home


@pytest.fixture
def service(library, talk_home, home):
    copy_library(talk_home, home)
    library.streams()
    return (home / "address").read_text().strip(), (home / "token").read_text().strip()


@pytest.fixture
def http(service, home):
    with owner_client(home, "/v1") as client:
        yield client


def colours_in(path):
    with av.open(str(path)) as container:
        return [colour_of(frame.to_image()) for frame in container.decode(video=0)]


def cues_in(path):
    cues = parse_subtitles(path.read_text(), path.name)
    return [(round(e.start, 1), round(e.end, 1), " ".join(e.text.split())) for e in cues]


def test_a_remote_client_gets_each_format(service, out, monkeypatch):
    monkeypatch.setattr(paging, "ITEMS_PER_READ", 2)
    monkeypatch.setattr("longtake.query.scenes.reader.SCENES_PER_READ", 2)
    with Library(service[0], token=service[1]) as remote:
        video = remote.export("talk", out / "a.MP4", since="0:02.5", until=4.2)
        assert colours_in(video) == ["red"] * 5 + ["blue"] * 12

        hello, *rest = cues_in(remote.export("talk", out / "a.srt"))
        assert hello == (0.2, 0.9, "hello Ada.")
        assert (len(rest), " ".join(text for *_, text in rest)) == (2, LONG)
        part = remote.export("talk", out / "a.vtt", since=2.6, until=3.8)
        assert cues_in(part) == [(0, 1.1, "quick brown fox")]
        assert cues_in(remote.export("talk", part, what="captions", since=2, until=9)) == [
            (0, 1, "A fox rests."),
            (1, 6, "A whale rests."),
            (6, 7, "A fox rests."),
        ]

        lines = remote.export("talk", out / "a.jsonl").read_text().splitlines()
        scenes = remote.scenes("talk").model_dump(mode="json")["scenes"]
        assert (list(map(json.loads, lines)), len(scenes)) == (scenes, 3)
        rows = csv.DictReader(remote.export("talk", out / "a.csv").read_text().splitlines())
        assert [(row["start"], row["entities"]) for row in rows][1] == ("3.0", "whale")
        lines = remote.export("talk", out / "a.jsonl", since=2, until=4).read_text().splitlines()
        assert list(map(json.loads, lines)) == scenes[:2]
    assert len(list(out.iterdir())) == 5


def test_the_commands_write_files_and_refuse_in_one_line(longtake, service, talk, out):
    for name in ("a.mp4", "a.otio", "a.jsonl"):
        status, shown, _ = longtake("search", "red", "-k", 2, "--json", "-o", out / name)
        assert status == 0
    assert colours_in(out / "a.mp4") == ["red"] * 60
    assert otio.adapters.read_from_file(str(out / "a.otio")).duration().to_seconds() == 6
    lines = (out / "a.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == json.loads(shown)["hits"]
    hits = json.loads(longtake("search", "blue", "--json", "-o", out / "a.jsonl")[1])["hits"]
    lines = (out / "a.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [hit for hit in hits if not hit["weak"]] != hits
    assert longtake("export", "talk", "--from", "-3s", "-o", out / "a.mp4") == (0, "", "")
    assert colours_in(out / "a.mp4") == ["red"] * 30

    (out / "folder.srt").mkdir()
    before = {path: path.read_bytes() for path in [talk, *out.glob("a.*")]}
    for arguments, message in [
        (["export", "talk", "-o", out / "a.otio"], ".srt, .vtt"),
        (["search", "red", "-o", out / "a.srt"], ".otio"),
        (["search", "red", "--from", "99", "-o", out / "a.mp4"], "no hits"),
        (["search", "unicorn", "-o", out / "a.jsonl"], "only weak hits"),
        (["export", "talk", "--from", "1000", "-o", out / "a.srt"], "is recorded"),
        (["export", "other", "-o", out / "a.mp4"], "no stream"),
        (["export", "talk", "--from", "11", "-o", out / "a.mp4"], "is recorded"),
        (["export", "talk", "--what", "speech", "-o", out / "a.mp4"], "leave out --what"),
        (["export", "talk", "--what", "songs", "-o", out / "a.srt"], "bad what"),
        (["export", "talk", "-o", out / "missing" / "a.srt"], "cannot write"),
        (["export", "talk", "-o", out / f"{'a' * 300}.srt"], "cannot write"),
        (["export", "talk", "-o", out / "folder.srt"], "not a regular file"),
        (["export", "talk", "--until", "1", "-o", talk], "is the source"),
    ]:
        status, shown, told = longtake(*arguments)
        assert (status, shown, told.count("\n")) == (2, "", 1), arguments
        assert message in told
    assert {path: path.read_bytes() for path in [talk, *out.iterdir()] if path.is_file()} == before


def test_the_routes_name_their_files_safely_and_refuse_bad_hits(http, library, talk):
    library.index(talk, name='é"; a=\\..b', captions=False, ocr=False)
    response = http.get("/streams/%C3%A9%22%3B%20a%3D%5C..b/export?format=vtt")
    assert response.text.startswith("WEBVTT\n\n")
    assert response.headers["content-type"] == "text/vtt; charset=utf-8"
    assert response.headers["content-disposition"] == (
        "attachment; filename=\"___ a____b.vtt\"; filename*=UTF-8''%C3%A9__%20a____b.vtt"
    )
    (hit,) = http.post("/search", json={"text": "blue", "k": 1}).json()["hits"]
    for form, change, status in [
        ("mp4", {"start": 3, "end": 3}, 200),
        ("otio", {"time": 1e9}, 200),
        ("srt", {}, 400),
        ("mp4", {"end": 1}, 400),
        ("mp4", {"end": 1e300}, 400),
        ("otio", {"start": 50, "end": 60}, 400),
        ("otio", {"score": float("nan")}, 400),
        ("csv", {"quote": "\udc80"}, 400),
        ("mp4", {"stream": "../other"}, 404),
    ]:
        body = json.dumps({"format": form, "hits": [hit | change]})
        response = http.post("/exports", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == status, (form, change)


def test_a_failure_or_hanging_up_leaves_nothing_behind(http, library, home, out, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(out))
    (kept := out / "a.mp4").write_bytes(b"dear")
    next(home.rglob("002-*.mkv")).unlink()
    with pytest.raises(InputError, match="clip 2 is missing"):
        library.export("talk", kept)
    assert (list(out.iterdir()), kept.read_bytes()) == ([kept], b"dear")

    stopped = threading.Event()

    def endless(cuts, path, check_stop):
        path.write_bytes(b"begun")
        with pytest.raises(Stopped):
            eventually(check_stop)
        stopped.set()

    monkeypatch.setattr(files, "write_video", endless)
    with pytest.raises(httpx2.ReadTimeout):
        http.get("/streams/talk/export?format=mp4", timeout=0.3)
    assert stopped.wait(20)
    eventually(lambda: list(out.iterdir()) == [kept])


@pytest.mark.parametrize(
    "headers", [{"Content-Disposition": "attachment", "Content-Length": 99}, {"Content-Length": 4}]
)
def test_a_reply_that_breaks_off_or_is_not_an_export_makes_no_file(out, headers):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"half")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with (
            Library(f"http://127.0.0.1:{server.server_port}", token="t") as remote,
            pytest.raises(LongtakeError, match="LONGTAKE_URL"),
        ):
            remote.export("talk", out / "a.mp4")
    assert not list(out.iterdir())
