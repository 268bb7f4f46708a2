import socket

import pytest

from longtake.app import InputError, Library
from longtake.query.api.security.guard import MAX_BODY_BYTES
from tests.query.client import owner_client
from tests.support.libraries import shared_library
from tests.support.processes import eventually


@pytest.fixture
def service(fakes, home, tmp_path):
    (tmp_path / "allowed").mkdir()
    with Library(home, token="shared", source_roots=[tmp_path / "allowed"]) as library:
        library.streams()
        yield (home / "address").read_text().strip()


@pytest.fixture
def http(service, home):
    with owner_client(home) as client:
        yield client


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """A client of an empty library, for the tests that change nothing."""
    home = tmp_path_factory.mktemp("empty")
    with shared_library(home, token="shared"), owner_client(home) as client:
        yield client


def test_every_route_but_the_probe_metrics_and_sign_in_needs_the_token(empty):
    paths = empty.get("/openapi.json").json()["paths"] | {"/openapi.json": ["get"]}
    del paths["/session"]
    for authorization in ("", "Bearer wrong", "Basic shared"):
        statuses = {
            (method, path): empty.request(
                method, path, headers={"Authorization": authorization}
            ).status_code
            for path, methods in paths.items()
            for method in methods
        }
        assert statuses.pop(("get", "/healthz")) == statuses.pop(("get", "/metrics")) == 200
        assert set(statuses.values()) == {401}
        assert len(statuses) > 10


def test_only_the_user_can_read_the_token(service, home):
    assert (home / "token").stat().st_mode & 0o777 == 0o600


def test_a_foreign_host_or_origin_is_refused(empty):
    service = str(empty.base_url)
    paths = ("/v1/streams", "/metrics", "/healthz")
    for headers, statuses in [
        ({"Origin": service}, [200, 200, 200]),
        ({"Origin": "http://elsewhere.test"}, [403, 403, 200]),
        ({"Host": "elsewhere.test"}, [403, 403, 200]),
        ({"Host": "192.0.2.7:8750"}, [403, 200, 200]),
        ({"Host": "[2001:db8::7]:8750"}, [403, 200, 200]),
        ({"Host": "192.0.2.7:8750", "Origin": "http://elsewhere.test"}, [403, 403, 200]),
    ]:
        assert [empty.get(path, headers=headers).status_code for path in paths] == statuses, headers


def test_a_shared_token_names_only_sources_under_the_roots(http, programme, tmp_path):
    allowed = tmp_path / "allowed"
    (allowed / "link.mp4").symlink_to(programme)
    (allowed / "copy.mp4").write_bytes(programme.read_bytes())

    def name(source):
        headers = {"Authorization": "Bearer shared"}
        return http.post("/v1/streams", json={"source": str(source)}, headers=headers)

    for outside in (programme, allowed / "link.mp4", allowed / ".." / "missing.mp4", "s3://b/k"):
        assert "source_roots" in name(outside).json()["message"]
    assert name(allowed / "copy.mp4").status_code == 202


def test_a_client_uploads_its_own_files(service, programme, tmp_path, home):
    with Library(service, token="shared") as remote:
        assert remote.index(programme).coverage.captioned == [(0, 20)]
        with pytest.raises(InputError, match="not a file on this machine"):
            remote.index(tmp_path / "missing.mp4")
    eventually(lambda: not list(home.glob("archive/uploads/*")))


def test_an_upload_that_breaks_off_leaves_nothing(http, programme, home):
    video = programme.read_bytes()
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall(
            f"POST /v1/uploads?filename=a.mp4 HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer shared\r\nContent-Length: {len(video) + 1}\r\n\r\n".encode()
            + video
        )
    eventually(lambda: 'route="index_upload",status="400"' in http.get("/metrics").text)
    assert http.get("/v1/streams").json() == {"streams": []}
    assert [path.name for path in home.glob("archive/**/*") if path.is_file()] == ["format.json"]


def test_scenes_come_in_pages(indexed, home):
    with owner_client(home, "/v1/streams/programme") as http:
        first = http.get("scenes", params={"limit": 3}).json()
        rest = http.get("scenes", params={"since": first["next"]}).json()
    assert [scene["start"] for scene in first["scenes"] + rest["scenes"]] == [0, 3, 8, 11.9, 14]
    assert rest["next"] is None


def test_a_question_is_answered_without_events(indexed, home):
    with owner_client(home, "/v1") as http:
        answer = http.post("ask", json={"question": "What is the blue one?"}).json()
    assert answer["answer"] == "A whale."


def test_an_image_is_sent_in_base64(empty):
    pixel = "R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw=="
    assert empty.post("/v1/search", json={"image": pixel}).json()["hits"] == []


def test_errors_have_one_shape(empty):
    deep = "[" * 100_000
    for response, status, message in [
        (empty.get("/v1/streams/missing"), 404, "no stream is named"),
        (empty.get("/v1/missing"), 404, "openapi.json"),
        (empty.post("/v1/search", json={"txet": "a"}), 400, "bad txet"),
        (
            empty.post("/v1/search", content=deep, headers={"Content-Type": "application/json"}),
            400,
            "",
        ),
        (empty.post("/v1/search", content=iter([b"{}"])), 411, "Content-Length"),
        (empty.post("/v1/streams", json={"source": "a\0b"}), 400, "null"),
        (empty.post("/v1/ask", json={"question": "a", "options": ["b"]}), 400, "two or more"),
    ]:
        assert (response.status_code, response.json().keys()) == (status, {"error", "message"})
        assert message in response.json()["message"]


def test_an_oversized_request_is_refused_before_it_is_sent(empty):
    with socket.create_connection((empty.base_url.host, empty.base_url.port)) as connection:
        connection.sendall(
            f"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer shared\r\n"
            f"Content-Length: {MAX_BODY_BYTES + 1}\r\n\r\n".encode()
        )
        assert b" 413 " in connection.recv(100)
