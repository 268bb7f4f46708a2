"""Where each client sends what it has: proxies, redirects and certificates."""

import logging
import os
import re
import sys
from contextlib import ExitStack

import pytest

from longtake.app import InputError, Library, LongtakeError, Unavailable
from longtake.core.index.server import QdrantConnection
from longtake.core.storage.archive import Archive
from tests.ingest.media import make_playlist
from tests.support.processes import eventually
from tests.support.servers.endpoint import Reply, scripted_endpoint
from tests.support.servers.qdrant_standin import qdrant_standin
from tests.support.servers.rtsp import LOGIN, rtsp_camera
from tests.support.servers.tls import behind_tls, make_certificate, serving
from tests.support.servers.web import served


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in [each for each in os.environ if re.match(r"(?i).*_proxy$|AWS_|SSL_CERT", each)]:
        monkeypatch.delenv(name)


@pytest.fixture
def site(tmp_path):
    make_playlist(folder := tmp_path / "site", range(10, 50))
    with served(folder) as site:
        yield site


@pytest.fixture
def listener():
    """A server that notes the start of whatever it is sent, and hangs up."""
    heard = []
    with serving(lambda connection: heard.append(connection.recv(65536))) as host:
        yield host, heard


def use_s3(monkeypatch, url):
    for name, value in {
        "ENDPOINT_URL": url,
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)


def failure_of(library, check):
    return next(each.detail for each in library.doctor().checks if each.name == check)


@pytest.mark.parametrize("proxy", ["HTTP_PROXY=http", "all_proxy=http", "ALL_PROXY=socks5"])
def test_no_client_hands_a_proxy_what_is_for_this_machine(
    fakes, home, endpoint, site, listener, monkeypatch, proxy
):
    (variable, scheme), (host, heard) = proxy.split("="), listener
    monkeypatch.setenv(variable, f"{scheme}://{host}")
    remote = {"vlm_url": endpoint.url, "vlm_model": "able", "token": "shared"}
    with qdrant_standin() as qdrant, Library(home, qdrant_url=qdrant, **remote) as library:
        assert library.index(f"http://me:secret@{site.host}/a.m3u8").coverage.captioned == [(0, 4)]
        with Library((home / "address").read_text().strip(), token="shared") as client:
            assert client.stream("a").seconds == 4
    use_s3(monkeypatch, site.url)
    with pytest.raises(Unavailable):
        Archive("s3://bucket/archive").check_format()
    assert site.requests[-1][0] == "/bucket/archive/format.json"
    assert heard == []


def test_a_proxy_carries_what_it_cannot_read_or_what_is_public(library, listener, monkeypatch):
    host, heard = listener
    monkeypatch.setenv("ALL_PROXY", f"http://{host}")
    for url in ("https://tv.test/news.m3u8?token=secret", "http://tv.test/news.m3u8"):
        with pytest.raises(Unavailable):
            library.index(url)
    assert [each.split()[:2] for each in heard] == [
        [b"CONNECT", b"tv.test:443"],
        [b"GET", b"http://tv.test/news.m3u8"],
    ]


@pytest.mark.parametrize(("scheme", "cause"), [("socks4", "must look like"), ("socks5", "socksio")])
def test_a_proxy_that_cannot_be_used_is_named(library, listener, monkeypatch, scheme, cause):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@{listener[0]}")
    with pytest.raises(InputError, match=f"ALL_PROXY.*{cause}") as refusal:
        library.index("https://tv.test/news.m3u8")
    assert "secret" not in str(refusal.value)


def test_an_endpoint_is_sent_nothing_from_openais_variables(fakes, home, listener, monkeypatch):
    host, heard = listener
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: secret\nAuthorization: Bearer secret")
    with Library(home, vlm_url=f"http://{host}/v1", vlm_model="able", vlm_key="own") as library:
        library.doctor()
    assert b"Bearer own" in heard[0]
    assert b"secret" not in b"".join(heard)


def test_an_endpoint_cannot_pass_a_request_on_to_another_server(remote_models, endpoint):
    with scripted_endpoint() as other:
        endpoint.rule = lambda _: Reply("", 307, {"Location": f"{other.url}/chat/completions"})
        assert "redirects to another server" in failure_of(remote_models, "vision endpoint")
    assert other.calls == []


def test_a_qdrant_url_with_no_port_has_that_of_its_scheme():
    client = QdrantConnection("https://qdrant.test/vectors", None, 1).client
    assert client._client.rest_uri == "https://qdrant.test/vectors"


def test_each_client_says_that_a_certificate_is_not_trusted(
    fakes, home, site, tmp_path, impatient, monkeypatch
):
    def index_in(library):
        with library:
            library.index(tmp_path / "site/a.m3u8")

    with behind_tls(site.host, make_certificate(tmp_path)) as host:
        url = f"https://{host}"
        use_s3(monkeypatch, url)
        with Library(home, vlm_url=url, vlm_model="able") as library:
            said = [failure_of(library, "vision endpoint")]
            attempts = [
                lambda: library.index(f"{url}/a.m3u8"),
                lambda: library.index(f"rtsps://{host}/a"),
                lambda: library.index(f"rtmps://{host}/a/b"),
                lambda: library.index("s3://bucket/a.mp4"),
                lambda: Archive("s3://bucket/archive").check_format(),
                Library(url, token="shared").streams,
                lambda: index_in(Library(tmp_path / "other", qdrant_url=url)),
            ]
            for attempt in attempts:
                with pytest.raises(LongtakeError) as failure:
                    attempt()
                said.append(str(failure.value))
    assert [each for each in said if "its certificate is not trusted" not in each] == []
    assert site.requests == []


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
def test_a_cameras_own_certificate_is_trusted_by_its_digest(library, site, tmp_path, scheme):
    own = make_certificate(tmp_path, "192.0.2.1", days_left=-1)
    with rtsp_camera() as camera, ExitStack() as stack:
        server = camera if scheme == "rtsps" else site
        url = f"{scheme}://{LOGIN}@{stack.enter_context(behind_tls(server.host, own))}/a.m3u8"
        for pin in ("", f"#sha256={make_certificate(tmp_path).pin}"):
            with pytest.raises(Unavailable, match=f"not trusted.*#sha256={own.pin}"):
                library.index(url + pin, wait=False)
        assert server.requests == []
        library.index(f"{url}#sha256={own.pin}", captions=False, wait=False)
        eventually(lambda: library.stream("a").seconds)
        library.stop("a")


def test_an_authority_that_is_named_is_trusted_for_its_own_hosts(library, tmp_path, monkeypatch):
    right, wrong = make_certificate(tmp_path), make_certificate(tmp_path, "192.0.2.1")
    with rtsp_camera() as camera:
        monkeypatch.setenv("SSL_CERT_FILE", str(wrong.file))
        with behind_tls(camera.host, wrong) as host, pytest.raises(Unavailable, match="trusted"):
            library.index(f"rtsps://{LOGIN}@{host}/a", wait=False)
        monkeypatch.setenv("SSL_CERT_FILE", str(right.file))
        with behind_tls(camera.host, right) as host:
            assert library.index(f"rtsps://{LOGIN}@{host}/a", wait=False).live
            library.stop("a")
    assert camera.requests[0][1] == f"rtsps://{host}/a"


def test_an_rtsp_redirect_needs_an_allowed_host_and_carries_no_login(fakes, home):
    with (
        rtsp_camera() as camera,
        rtsp_camera(login=None) as other,
        rtsp_camera() as locked,
        Library(home, token="shared", source_hosts=[camera.host]) as owner,
    ):
        owner.streams()
        url, camera.moved_to = f"rtsp://{LOGIN}@{camera.host}/a", f"rtsp://{other.host}/b"
        with (
            Library((home / "address").read_text().strip(), token="shared") as guest,
            pytest.raises(InputError, match="source_hosts"),
        ):
            guest.index(url, wait=False)
        assert other.requests == []
        owner.index(url, wait=False)
        eventually(lambda: owner.stream("a").seconds)
        owner.remove("a")
        camera.moved_to = f"rtsp://{locked.host}/b"
        with pytest.raises(InputError, match="refused access"):
            owner.index(url, wait=False)


def test_a_host_programs_log_gets_no_url(library, site, caplog):
    with caplog.at_level(logging.INFO):
        assert library.index(f"{site.url}/a.m3u8?token=secret", captions=False).seconds == 4
    assert "secret" not in caplog.text
