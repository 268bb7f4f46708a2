import base64
import logging
import time

import pytest

from longtake.app import InputError, Library
from longtake.query.watches import webhooks
from tests.query.watches.receiver import HANG, is_signed
from tests.support.processes import eventually

PICTURES_ONLY = {"captions": False, "speech": False, "ocr": False}


def deliveries(library):
    return {each.watch_name: each.delivery for each in library.alerts().alerts}


def test_a_delivery_is_signed_outlasts_a_restart_and_shows_no_credential(
    fakes, home, brief, receiver, monkeypatch, caplog
):
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", (0.2,) * 1000)
    caplog.set_level(logging.DEBUG)
    path = "/hooks/in-path?key=in-query"
    receiver.answers[path] = 503
    with Library(home) as library:
        url = f"http://ada:in%2Flogin@{receiver.host}{path}"
        watch = library.add_watch("description", "blue", webhook=url)
        assert library.index(brief, **PICTURES_ONLY).state == "done"
        assert (deliveries(library), bool(receiver.posts)) == ({"blue": "pending"}, True)
    del receiver.answers[path]
    with Library(home) as library:
        eventually(lambda: deliveries(library) == {"blue": "delivered"})
        (alert,), listed = library.alerts().alerts, library.watches()

    post = receiver.posts[-1]
    assert post.alert == alert.model_dump(mode="json", exclude={"delivery"})
    assert {each.headers["webhook-id"] for each in receiver.posts} == {alert.id}
    assert is_signed(post, watch.secret)
    assert abs(int(post.headers["webhook-timestamp"]) - time.time()) < 60
    assert base64.b64decode(post.headers["Authorization"].split()[1]) == b"ada:in/login"
    assert listed.watches[0].webhook == receiver.url
    assert "webhook_put_off" in caplog.text
    for secret in ("in-path", "in-query", "Flogin", watch.secret):
        assert secret not in caplog.text + listed.model_dump_json()


def test_a_bad_receiver_holds_up_no_other(library, brief, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", (0.01, 0.01))
    receiver.answers = {"/hangs": HANG, "/moved": 307, "/gone": 410}
    for name in ("hangs", "moved", "gone", "works"):
        library.add_watch("description", "red", name=name, webhook=f"{receiver.url}/{name}")
    library.index(brief, wait=False, **PICTURES_ONLY)
    settled = {"hangs": "pending", "moved": "failed", "gone": "failed", "works": "delivered"}
    eventually(lambda: deliveries(library) == settled, webhooks.TIMEOUT_SECONDS - 1)
    paths = sorted(each.path for each in receiver.posts)
    assert paths == ["/gone", "/hangs", "/moved", "/moved", "/moved", "/works"]

    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.05)
    silent = webhooks.new_webhook(f"{receiver.url}/hangs", None)
    assert "did not answer" in webhooks.send(silent, library.alerts().alerts[0]).cause


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://ada:hunter2@hooks.test/",
        "hooks.test/hunter2",
        "http://ada:hunter2@/",
        "http://ada:12/hunter2@hooks.test/",
        "http://hooks.test:99999/hunter2",
        "http://hooks.test/hunter2 x",
    ],
)
def test_a_misshapen_url_is_refused_unquoted(url):
    with pytest.raises(InputError) as refusal:
        webhooks.new_webhook(url, None)
    assert "hunter2" not in str(refusal.value)
