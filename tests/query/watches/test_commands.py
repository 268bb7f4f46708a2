"""The routes' refusals, and the commands."""

import json

import httpx2
import pytest

from longtake.app import InputError, Library
from longtake.app.cli import run
from longtake.query.watches.storage import store


def test_who_may_do_what_and_what_is_refused(fakes, home, monkeypatch):
    settings = {"token": "shared", "read_token": "reader", "webhook_hosts": ["*.hooks.test"]}
    with Library(home, **settings) as library:
        library.add_watch("phrase", "a/b", webhook="https://anywhere.test/")
        address = (home / "address").read_text().strip()
        with httpx2.Client(base_url=f"{address}/v1", trust_env=False) as http:

            def post(path, token="shared", **body):
                return http.post(path, json=body, headers={"Authorization": f"Bearer {token}"})

            phrase = {"kind": "phrase", "text": "a/b"}
            assert post("/watches", **phrase, webhook="https://a.hooks.test/").json()["secret"]
            refused = post("/watches", **phrase, webhook="https://a.hooks.test@anywhere.test/")
            assert "webhook_hosts" in refused.json()["message"]
            assert post("/watches", "reader", **phrase).status_code == 403
            assert post("/watches/test", "reader", **phrase).json()["alerts"] == []
            for path, body, complaint in (
                ("/watches", {"kind": "phrase"}, "takes some text"),
                ("/watches", {"kind": "phrase", "text": "?!"}, "no word"),
                ("/watches", {"kind": "phrase", "text": "a " * 25}, "24 words"),
                ("/watches", {"kind": "image", "text": "a"}, "takes an image"),
                ("/watches", {"kind": "image", "image": "AAAA"}, "cannot be read"),
                ("/watches", {"kind": "entity", "text": "e1"}, "one stream"),
                ("/watches", phrase | {"name": "a b"}, "already named"),
                ("/watches", phrase | {"name": ".."}, "cannot name a watch"),
                ("/watches", phrase | {"streams": ["a/b"]}, "cannot name a stream"),
                ("/watches/test", {}, "name a watch"),
                ("/watches/test", phrase | {"watch": "a b"}, "name a watch"),
                ("/watches/test", {"watch": "absent"}, "no watch"),
                ("/watches/test", phrase | {"since": "soon"}, "not a time"),
            ):
                reply = post(path, **body)
                assert reply.is_client_error
                assert complaint in reply.json()["message"]

        assert [each.name for each in library.watches().watches] == ["a b", "a b-2"]
        monkeypatch.setattr(store, "MAX_WATCHES", 2)
        with pytest.raises(InputError, match="can have 2 watches"):
            library.add_watch("phrase", "third")


def test_the_commands(library, brief, capsys):
    def command(*arguments, status=0):
        assert run(list(map(str, arguments))) == status
        return capsys.readouterr()

    library.streams()  # The commands then share one owner.
    added = command("watch", "add", "--description", "blue", "--stream", "brief", "--name", "sea")
    assert "no stream is named 'brief' yet" in added.err
    indexed = command("index", brief, "--no-captions", "--no-ocr", "--json")
    assert "ALERT sea: brief at 0:03, looks like blue" in indexed.err
    assert json.loads(indexed.out)["streams"][0]["state"] == "done"
    assert "looks like blue" in command("watch", "alerts", "sea").out
    assert "looks like red" in command("watch", "test", "--description", "red").out
    assert len(json.loads(command("watch", "test", "sea", "--json").out)["alerts"]) == 1
    assert "description" in command("watch").out
    assert "only one" in command("watch", "add", "--phrase", "a", "--entity", "b", status=2).err
    assert json.loads(command("watch", "remove", "sea", "--json").out) == {"watches": []}
    assert "no watch 'sea'" in command("watch", "remove", "sea", status=2).err
