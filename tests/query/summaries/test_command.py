"""`summary` as a user meets it: on an indexed file, through the API."""

import json
import socket
import threading

import httpx2
import pytest

from longtake.app import Library
from longtake.app.cli import run
from longtake.query.api.routes import summaries
from longtake.query.summaries import pieces
from tests.query.summaries.test_summariser import as_an_editor
from tests.support.media.programme import make_programme
from tests.support.processes import eventually
from tests.support.servers.endpoint import says


@pytest.fixture
def edited(fakes, home, endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_SECONDS", 10)
    endpoint.rule = as_an_editor
    with Library(home, llm_url=endpoint.url, llm_model="able", endpoint_concurrency=1) as library:
        path = make_programme(tmp_path / "tv.mp4", [("red", 10), ("blue", 10)])
        library.index(path, speech=False, ocr=False)
        yield library


def test_the_command_prints_chapters_or_says_what_is_wrong(indexed, capsys):
    assert run(["summary", "programme", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == indexed.summary("programme").model_dump(
        mode="json"
    )
    assert run(["summary", "programme", "--from", "14"]) == 0
    assert capsys.readouterr().out.startswith("0:14-0:20  A canary rests\n\nExtracted from")
    assert run(["summary", "programme", "--from", "1:00"]) == 0
    assert "nothing there" in capsys.readouterr().out
    for wrong in (["missing"], ["programme", "--from", "9", "--until", "3"]):
        assert run(["summary", *wrong]) == 2


def test_a_rename_shows_and_the_models_words_stay_text(edited, endpoint, capsys):
    assert [each.title for each in edited.summary("tv").chapters] == [
        "A fox rests.",
        "A whale rests.",
    ]
    edited.rename_entity("tv", "whale", "Moby")
    renamed = edited.summary("tv")
    assert (renamed.chapters[1].title, renamed.usage.cached) == ("A whale (Moby) rests.", 1)

    edited.rename_entity("tv", "fox", "Reynard")
    chapter = {"title": "\x1b[2J[bold]Fox", "text": "\x1b]0;x\x07", "part": 1}
    endpoint.queue = [says({"parts": [chapter], "overall": "So."})]
    endpoint.rule = lambda _: says(None, refusal="No")
    assert run(["summary", "tv"]) == 0
    out, err = capsys.readouterr()
    assert "[bold]Fox [written]" in out
    assert "\x1b" not in out
    assert "no digest written for 0:00-0:20: able refused" in err


def test_hanging_up_cancels_it_and_remove_deletes_what_was_kept(
    edited, endpoint, home, monkeypatch
):
    stops, summary = [], summaries.Summariser.summary
    over = threading.Event()

    def watched(self, max_calls, stop):
        stops.append(stop)
        try:
            return summary(self, max_calls, stop)
        finally:
            over.set()

    monkeypatch.setattr(summaries.Summariser, "summary", watched)
    endpoint.rule = lambda call: (stops[0].wait(20), as_an_editor(call))[1]
    address, token = ((home / name).read_text().strip() for name in ("address", "token"))
    with socket.create_connection(("127.0.0.1", httpx2.URL(address).port)) as connection:
        connection.sendall(
            "GET /v1/streams/tv/summary HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {token}\r\n\r\n".encode()
        )
        eventually(lambda: endpoint.calls)
    eventually(over.is_set)
    assert endpoint.forms() == ["Synopses"]
    assert edited.summary("tv").usage.cached == 1
    edited.remove("tv")
    assert list(home.glob("archive/streams/*")) == []
