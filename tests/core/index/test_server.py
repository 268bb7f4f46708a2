import threading
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import httpx
import pytest
from qdrant_client import QdrantClient

from longtake.app.resources.stores import open_index
from longtake.core.config.loading import load_settings
from longtake.core.errors import AccessDenied, InputError, Unavailable
from longtake.core.index.server import ServerIndex
from tests.core.index.samples import FRAMES, embedding, frames, keys, point
from tests.support.servers.qdrant_standin import qdrant_standin, serving

KEY, PASSWORD = "key-4711", "pass-0815"


def failure(url, kind, **options):
    """Return the message of a failing call, having checked that no secret shows."""
    with closing(ServerIndex(url, KEY, **options)) as index, pytest.raises(kind) as caught:
        index.ordered(FRAMES, 1)
    shown = "".join(traceback.format_exception(caught.value))
    assert KEY not in shown
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_only_the_right_key_is_accepted():
    with (
        qdrant_standin(api_key="right") as url,
        closing(open_index(load_settings(qdrant_url=url, qdrant_key="right\n"))) as index,
    ):
        assert "API key" in failure(url, AccessDenied)
        index.put(frames(0, 1))
        assert keys(index.ordered(FRAMES, 5)) == ["0"]


def test_an_outage_is_unavailable_and_the_index_recovers_even_on_an_emptied_server():
    with qdrant_standin() as url:
        index = ServerIndex(url, None)
        index.put(frames(0, 1))
    assert f"{url} does not answer" in failure(url, Unavailable)

    with qdrant_standin(port=urlsplit(url).port), closing(index):
        with pytest.raises(Unavailable, match="404"):
            index.put(frames(1, 1))
        index.put(frames(1, 1))
        assert keys(index.nearest(FRAMES, embedding(1, 0), 5)) == ["1"]


def test_a_silent_server_times_out():
    done = threading.Event()

    class Silent(BaseHTTPRequestHandler):
        def do_GET(self):
            done.wait()

    with serving(Silent) as url:
        try:
            assert "Timeout" in failure(url, Unavailable, timeout=1)
        finally:
            done.set()


@pytest.mark.parametrize("status", [200, 429, 503])
def test_a_strange_reply_is_unavailable_even_if_it_echoes_the_key(status):
    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(f"<p>\n{self.headers['api-key']}</p>".encode())

    with serving(Echo) as url:
        assert url in failure(url, Unavailable)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "127.0.0.1:6333",
        f"http://user:{PASSWORD}@127.0.0.1",
        f"http://user:{PASSWORD}/x@127.0.0.1",
        f"http://u:1/{PASSWORD}@127.0.0.1",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(url):
    with pytest.raises(InputError) as caught:
        open_index(load_settings(qdrant_url=url))
    assert PASSWORD not in str(caught.value)


def test_a_reader_sees_a_model_that_another_process_adds_later():
    with (
        qdrant_standin() as url,
        closing(ServerIndex(url, None)) as reader,
        closing(ServerIndex(url, None)) as writer,
    ):
        assert reader.nearest(FRAMES, embedding(1, 0), 5) == []
        writer.put(frames(0, 1))
        assert keys(reader.nearest(FRAMES, embedding(1, 0), 5)) == ["0"]


def test_progress_is_sent_only_after_the_points_ahead_of_it(monkeypatch):
    sent = []
    upsert = QdrantClient.upsert

    def record(client, collection, points, **options):
        sent.append([point.payload["kind"] for point in points])
        return upsert(client, collection, points, **options)

    monkeypatch.setattr(QdrantClient, "upsert", record)
    with qdrant_standin() as url, closing(ServerIndex(url, None)) as index:
        index.put([*frames(0, 2), point("p", kind="progress")])
    assert sent == [["frame", "frame"], ["progress"]]


def test_the_stand_in_demands_payload_indexes():
    with qdrant_standin() as url, httpx.Client(base_url=f"{url}/collections") as http:
        http.put("c", json={"vectors": {}}).raise_for_status()
        by_kind = {"filter": {"must": [{"key": "kind", "match": {"value": "frame"}}]}}
        assert "Index required" in http.post("c/points/count", json=by_kind).text
        assert "Index required" in http.post("c/points/scroll", json={"order_by": "start"}).text


@pytest.mark.parametrize(
    ("method", "path", "body", "complaint"),
    [
        ("PUT", "d", {"vektors": {}}, "vektors"),
        ("PUT", "d?wiat=true", {"vectors": {}}, "wiat"),
        ("PUT", "c/index", {"field_name": "a", "field_schema": {"tipe": "integer"}}, "tipe"),
        ("POST", "c/points", {"ids": [], "with_vectors": True}, "with_vectors"),
        ("POST", "c/points/query", {"params": {"quantization": {"rescor": True}}}, "rescor"),
        ("POST", "c/points/count", {"exact": "yes"}, "valid boolean"),
    ],
)
def test_the_stand_in_refuses_what_qdrants_schema_does_not_allow(method, path, body, complaint):
    with qdrant_standin() as url, httpx.Client(base_url=f"{url}/collections") as http:
        http.put("c", json={"vectors": {}}).raise_for_status()
        reply = http.request(method, path, json=body)
    assert reply.status_code == 400
    assert complaint in reply.text
