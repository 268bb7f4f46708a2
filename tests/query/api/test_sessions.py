import io
import time

import httpx2
import pytest
from PIL import Image

from longtake.app import InputError, Library
from longtake.query.api.security.access import SESSION_SECONDS, AccessPolicy
from tests.support.libraries import copy_library
from tests.support.media.programme import colour_of


@pytest.fixture
def library(fakes, home, indexed_home):
    copy_library(indexed_home, home)
    with Library(home, token="shared", read_token="reader") as opened:
        opened.streams()
        yield opened


@pytest.fixture
def browser(library, home):
    address = (home / "address").read_text().strip()
    with httpx2.Client(base_url=address, headers={"Origin": address}, trust_env=False) as client:
        yield client


def test_a_token_is_swapped_for_a_cookie_that_only_this_site_can_use(browser):
    assert "default-src 'self'" in browser.get("/").headers["content-security-policy"]
    assert browser.get("/session").json() == {"role": None}
    assert browser.post("/session", json={"secret": "wrong"}).status_code == 403
    signed_in = browser.post("/session", json={"secret": "shared"})
    cookie = signed_in.headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite=strict" in cookie, "shared" in cookie) == (1, 1, 0)
    assert browser.post("/v1/reindex").status_code == 200
    assert browser.post("/v1/reindex", headers={"Origin": "http://localhost:1"}).status_code == 403
    del browser.headers["Origin"]
    assert browser.post("/v1/reindex").status_code == 401
    assert browser.get("/v1/streams").status_code == 200
    assert browser.get("/", headers={"Host": "elsewhere.test"}).status_code == 403
    browser.delete("/session")
    assert browser.get("/v1/streams").status_code == 401


def test_signing_out_revokes_each_copy_of_the_cookie_for_good(fakes, home):
    def ask(method, path, cookie=None, **options):
        address = (home / "address").read_text().strip()
        headers = {"Host": "localhost:1", "Origin": "http://localhost:1"}
        headers |= {"Cookie": f"longtake-1={cookie}"} if cookie else {}
        return httpx2.request(method, address + path, headers=headers, trust_env=False, **options)

    def sign_in(cookie=None):
        reply = ask("POST", "/session", cookie, json={"secret": "shared"})
        return reply.headers["set-cookie"].partition(";")[0].partition("=")[2]

    def statuses():
        return [ask("GET", "/v1/streams", each).status_code for each in (replaced, ended, other)]

    with Library(home, token="shared") as library:
        library.streams()
        replaced, other = sign_in(), sign_in()
        ended = sign_in(replaced)
        assert ask("DELETE", "/session", ended).status_code == 204
        assert statuses() == [401, 401, 200]
    with Library(home, token="shared") as library:
        library.streams()
        assert statuses() == [401, 401, 200]


def test_a_link_works_once_and_links_and_cookies_run_out(monkeypatch):
    access, changed = (
        AccessPolicy("own", "shared", each, [], [], []) for each in ("reader", "new")
    )
    used, unused, cookie = access.new_code(), access.new_code(), access.cookie_for("viewer")
    assert [access.role_of_code(used) for _ in range(2)] == ["owner", None]
    assert [each.role_of_cookie(cookie) for each in (access, changed)] == ["viewer", None]
    assert [access.role_of_cookie(each) for each in (f"9{cookie}", "", "x.y")] == [None] * 3
    later = time.time() + SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert (access.role_of_code(unused), access.role_of_cookie(cookie)) == (None, None)


def test_the_read_only_token_can_look_and_change_nothing(library, browser):
    assert browser.post("/session", json={"secret": "reader"}).json() == {"role": "viewer"}
    paths = browser.get("/openapi.json").json()["paths"]
    allowed = {
        path
        for path, methods in paths.items()
        for method in set(methods) - {"get"}
        if path != "/session" and browser.request(method, path).status_code != 403
    }
    assert allowed == {
        "/v1/search",
        "/v1/ask",
        "/v1/ask/events",
        "/v1/tools",
        "/v1/exports",
        "/v1/watches/test",
    }
    with Library(str(browser.base_url), token="reader") as viewer:
        assert viewer.search("blue").hits
        with pytest.raises(InputError, match="read-only"):
            viewer.remove("programme")


def test_a_frame_is_the_picture_that_was_on_screen(library, browser):
    times = {2.95: "red", 3: "green", "0:12": "red", "-1": "yellow", "-0s": "yellow"}
    pictures = [Image.open(io.BytesIO(library.frame("programme", t, width=32))) for t in times]
    assert [(colour_of(each), each.width) for each in pictures] == [(e, 32) for e in times.values()]
    for when, cause in ((99, "no picture was recorded"), ("2026-01-01T10:00", "only a live")):
        with pytest.raises(InputError, match=cause):
            library.frame("programme", when)
    browser.post("/session", json={"secret": "reader"})
    near = browser.get("/v1/streams/programme/frame", params={"time": 10, "exact": False})
    assert colour_of(Image.open(io.BytesIO(near.content))) == "blue"
