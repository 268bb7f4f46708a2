"""Setting an endpoint in a running library: who may, where its key goes, and what is captioned."""

import io
import json
import stat
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from longtake.app import Library
from longtake.app.runtime.common.recording import record_source
from longtake.app.runtime.embedded import runner
from longtake.app.server.models.report import why_locked
from longtake.core.config.loading import load_settings
from longtake.core.errors import AccessDenied, BadReply, InputError, NeedsConfirmation, Unavailable
from tests.support.processes import eventually, running
from tests.support.servers.endpoint import Reply, fails, says, scripted_endpoint, sensibly

KEY = "sk-secret-0123456789"


def vision(library):
    return library.models().chat[0]


def test_a_saved_endpoint_is_used_at_once_and_after_a_restart(indexed, home, endpoint):
    assert (vision(indexed).url, vision(indexed).origin) == (None, "default")
    in_use = indexed.set_model("vision", f"{endpoint.url}/", "able")
    assert [(chat.url, chat.origin) for chat in in_use.chat] == [(endpoint.url, "saved")] * 2
    assert in_use.estimate == indexed.estimate() is not None
    assert (in_use.other_captions, endpoint.calls) == (["programme"], [])
    assert indexed.scenes("programme").scenes[0].caption == "A fox rests."
    endpoint.rule = lambda _: says("Only its being called matters here.")
    for use in (
        lambda: indexed.ask("What happens?", strategy="uniform"),
        lambda: indexed.summary("programme"),
        lambda: indexed.test_watch("question", "Is there a fox?"),
    ):
        endpoint.calls.clear()
        with suppress(BadReply):
            use()
        assert endpoint.calls
    endpoint.rule = sensibly
    assert indexed.retry("programme").state == "done"
    assert indexed.models().other_captions == []
    indexed.close()
    with Library(home) as again:
        assert vision(again).model == "able"
        assert again.unset_model("vision").chat[0].url is None
        endpoint.calls.clear()
        again.ask("Is there a fox?")
        again.test_watch("question", "Is there a frog?")
        assert endpoint.calls == []


def test_a_client_that_takes_over_uses_what_was_saved_meanwhile(library, home, endpoint):
    library.streams()
    with Library(home) as waiting:
        library.set_model("vision", endpoint.url, "able")
        library.close()
        assert vision(waiting).model == "able"


def test_a_key_is_private_and_goes_only_to_its_own_address(library, home, endpoint, caplog):
    caplog.set_level("DEBUG")
    shown = library.set_model("vision", endpoint.url, "able", key=KEY, headers={"X-Team": KEY})
    assert (shown.chat[0].has_key, shown.chat[0].headers) == (True, ["X-Team"])
    library.set_model("vision", endpoint.url, "other")
    checkup = library.test_models()
    assert set(endpoint.keys_seen) == {KEY}
    assert KEY not in shown.model_dump_json() + checkup.model_dump_json() + caplog.text
    holders = [each for each in home.rglob("*") if each.is_file() and KEY.encode() in _head(each)]
    assert holders == [home / "endpoints.json"]
    assert stat.S_IMODE(holders[0].stat().st_mode) == 0o600
    with scripted_endpoint() as elsewhere:
        for role in ("language", "vision"):
            library.offered_models(role, elsewhere.url)
            library.test_models(role, url=elsewhere.url, model="able")
            library.set_model(role, elsewhere.url, "able")
            library.test_models(role)
    assert elsewhere.calls
    assert KEY not in elsewhere.keys_seen
    assert KEY not in holders[0].read_text()


def _head(path):
    with path.open("rb") as file:
        return file.read(100_000)


def test_an_empty_key_removes_the_one_that_was_saved(library, endpoint):
    library.set_model("vision", endpoint.url, "able", key=KEY)
    assert not library.set_model("vision", endpoint.url, "able", key="").chat[0].has_key


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"url": "localhost:11434"}, "bad url: it must be an http"),
        ({"url": f"http://me:{KEY}@localhost/v1"}, "bad url: it must hold no password"),
        ({"key": f"{KEY}\nHost: x"}, "bad key: it must be one line"),
        ({"model": "a\x1b[2Jb"}, "bad model"),
        ({"extra_body": {"model": "dear"}}, "bad extra_body: longtake sets model"),
        ({"role": "../doctor"}, "bad role"),
    ],
)
def test_a_bad_setting_is_refused_without_being_quoted(library, home, endpoint, given, cause):
    with pytest.raises(InputError, match=cause) as caught:
        library.set_model(**{"role": "vision", "url": endpoint.url, "model": "able"} | given)
    assert KEY not in str(caught.value)
    assert not (home / "endpoints.json").exists()


@pytest.mark.parametrize("token", ["editor", "viewer"])
def test_only_the_owner_may_name_an_address(fakes, home, endpoint, token):
    with Library(home, token="editor", read_token="viewer") as owner:
        owner.streams()
        with Library((home / "address").read_text().strip(), token=token) as other:
            for attempt in (
                lambda: other.set_model("vision", endpoint.url, "able"),
                lambda: other.unset_model("vision"),
                lambda: other.test_models("vision", url=endpoint.url, model="able"),
                lambda: other.offered_models("vision", endpoint.url),
            ):
                with pytest.raises(AccessDenied):
                    attempt()
            assert vision(other).url is None
    assert endpoint.keys_seen == []


def test_variables_and_the_file_win_and_are_never_mixed_in(library, home, endpoint, monkeypatch):
    library.set_model("vision", endpoint.url, "saved", key=KEY)
    library.close()
    (home / "settings.toml").write_text('vlm_model = "filed"')
    monkeypatch.setenv("LONGTAKE_VLM_URL", f"{endpoint.url}/other")
    with Library(home) as given:
        chat = vision(given)
        assert (chat.model, chat.origin, chat.overridden) == ("filed", "file", True)
        assert not chat.has_key
        with pytest.raises(InputError, match="LONGTAKE_VLM_URL is set, and wins"):
            given.set_model("vision", endpoint.url, "able")
    (home / "settings.toml").unlink()
    monkeypatch.delenv("LONGTAKE_VLM_URL")
    for name in ("LONGTAKE_VLM_KEY", "LONGTAKE_LLM_KEY"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "for-another-address")
            with pytest.raises(InputError, match=f"{name} is set with no address"):
                Library(home)


def test_a_damaged_file_is_named_and_not_quoted(home):
    home.mkdir()
    (home / "endpoints.json").write_text(json.dumps({"vlm": {"key": KEY}}))
    with pytest.raises(InputError, match=r"endpoints\.json is damaged") as caught:
        Library(home)
    assert KEY not in str(caught.value)


def test_a_cluster_ignores_what_is_saved_and_names_its_variables(library, home, endpoint):
    library.set_model("vision", endpoint.url, "able")
    stores = {"archive_url": "s3://bucket/x", "qdrant_url": endpoint.url}
    settings = load_settings(kafka_brokers="localhost:9092", **stores)
    assert settings.vlm is None
    assert "LONGTAKE_LLM_URL and LONGTAKE_LLM_MODEL" in why_locked(settings, "language")


@pytest.fixture
def half_captioned(library, endpoint, programme):
    """A stream whose endpoint captioned its first scene, and then ran out of credit."""
    library.set_model("vision", endpoint.url, "first")

    def rule(call):
        is_first = call.colours[:1] == ["red"] and endpoint.key is None
        return sensibly(call) if is_first else fails(402, "No credit.")

    endpoint.rule = rule
    library.index(programme, wait=False)
    eventually(lambda: library.stream("programme").coverage.captioned)
    return library


def test_an_unfinished_stream_is_captioned_again_only_once_confirmed(half_captioned, endpoint):
    library = half_captioned
    with scripted_endpoint() as second:
        with pytest.raises(NeedsConfirmation, match=r"second would caption .* programme, with 0:"):
            library.set_model("vision", second.url, "second")
        second.queue = [fails(404, "The model does not exist.")]
        with pytest.raises(Unavailable):
            library.set_model("vision", second.url, "second", recaption=True)
        assert vision(library).model == "first"
        library.set_model("vision", second.url, "second", recaption=True)
        eventually(lambda: library.stream("programme").state == "done")
        assert any(call.colours[:1] == ["red"] for call in second.calls)
    assert library.models().other_captions == []
    assert all(scene.caption for scene in library.scenes("programme").scenes)


def test_the_same_model_at_a_new_address_goes_on_where_it_was(half_captioned):
    library = half_captioned
    with scripted_endpoint() as moved:
        library.set_model("vision", moved.url, "first")
        eventually(lambda: library.stream("programme").state == "done")
    assert all(scene.caption for scene in library.scenes("programme").scenes)


def test_a_stream_whose_source_failed_goes_on_with_the_new_model(
    library, endpoint, programme, monkeypatch
):
    def record_and_fail(*arguments):
        record_source(*arguments)
        raise InputError("the source went away")

    monkeypatch.setattr(runner, "record_source", record_and_fail)
    endpoint.rule = lambda _: fails(402, "No credit.")
    library.set_model("vision", endpoint.url, "first")
    others = _recorders()
    library.index(programme, wait=False)
    eventually(lambda: endpoint.calls and _recorders() <= others)
    with scripted_endpoint() as second:
        library.set_model("vision", second.url, "second")
        eventually(lambda: library.stream("programme").coverage.captioned)


def test_an_outage_of_a_saved_endpoint_names_no_variable(indexed, endpoint):
    indexed.set_model("language", endpoint.url, "able")
    endpoint.key = KEY
    with pytest.raises(AccessDenied, match=r"language endpoint's key.*`longtake models set`"):
        indexed.ask("What happens?", strategy="agent")
    indexed.unset_model("language")
    indexed.set_model("vision", endpoint.url, "able", key=KEY)
    endpoint.rule = lambda _: fails(404, "No such model.")
    with pytest.raises(Unavailable, match="vision endpoint's model") as caught:
        indexed.ask("What happens?", strategy="agent")
    assert "LONGTAKE_" not in str(caught.value)


def _recorders():
    return {each for each in threading.enumerate() if each.name == "ingest"}


def test_a_change_does_not_interrupt_a_live_recording(library, endpoint, programme):
    others = _recorders()
    library.index(programme, realtime=True, wait=False)
    (recorder,) = _recorders() - others
    library.set_model("vision", endpoint.url, "able", recaption=True)
    eventually(lambda: library.stream("programme").coverage.captioned)
    assert _recorders() - others == {recorder}
    assert any(call.form for call in endpoint.calls)


def test_a_finished_stream_can_be_added_again_without_new_captions(indexed, endpoint, programme):
    indexed.set_model("vision", endpoint.url, "able")
    assert indexed.index(programme, recaption=False).already_indexed
    assert endpoint.calls == []
    assert not indexed.index(programme).already_indexed
    assert endpoint.calls


def test_serve_does_not_caption_its_sources_again(indexed, home, endpoint, programme):
    indexed.set_model("vision", endpoint.url, "able")
    indexed.close()
    with running("serve", programme, "--port", 0) as process, Library(home) as client:
        assert process.stdout.readline().startswith("Open")
        assert client.wait("programme").state == "done"
        assert client.models().other_captions == ["programme"]
    assert endpoint.calls == []


def test_only_the_names_in_a_list_of_models_are_returned(library, endpoint):
    endpoint.listing = Reply({"data": [{"id": "b", "note": "private"}, {"id": "a"}]})
    assert library.offered_models("vision", endpoint.url).models == ["a", "b"]
    with scripted_endpoint() as elsewhere:
        for reply in (Reply("private"), Reply("", 307, {"location": f"{elsewhere.url}/models"})):
            endpoint.listing = reply
            assert library.offered_models("vision", endpoint.url, key=KEY).models == []
    assert elsewhere.keys_seen == []
    with pytest.raises(Unavailable, match="cannot reach"):
        library.offered_models("vision", elsewhere.url)


def test_the_commands_set_show_test_and_unset(longtake, endpoint, monkeypatch):
    endpoint.key = KEY
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{KEY}\n"))
    extra = ("--extra-body", '{"top_k": 1}')
    status, out, _ = longtake("models", "set", endpoint.url, "able", "--ask-key", *extra)
    assert (status, "for each hour of footage" in out) == (0, True)
    assert f"able at {endpoint.url} (full; with a key" in longtake("models")[1]
    assert json.loads(longtake("models", "show", "--json")[1])["chat"][0]["origin"] == "saved"
    assert longtake("models", "test")[0] == 0
    endpoint.key = "another"
    status, out, _ = longtake("models", "test", endpoint.url, "other", "--ability", "small")
    assert (status, "FIX" in out) == (1, True)
    assert "on this machine" in longtake("models", "unset")[1]


def test_an_endpoint_that_is_down_is_saved_with_a_warning_until_it_answers(library, longtake):
    with scripted_endpoint() as gone:
        port = urlsplit(gone.url).port
    status, out, err = longtake("models", "set", gone.url, "able")
    assert (status, "(not answering" in out) == (0, True)
    assert "is saved, but does not answer: cannot reach" in err
    assert all(chat.problem for chat in library.set_model("vision", gone.url, "able").chat)
    with scripted_endpoint(port):
        assert [chat.problem for chat in library.models().chat] == [None, None]
