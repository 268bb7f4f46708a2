"""`doctor` passes an endpoint that works, and says what to change on one that does not."""

import httpx2
import pytest

from longtake.app import Library
from longtake.app.server.models.servers import remedy
from longtake.core.errors import InputError
from longtake.core.media.frames import PICTURE_SIDE
from longtake.core.models import factory
from tests.support.servers.able_checks import check_of, colours_in, pictures_in
from tests.support.servers.endpoint import (
    HANG_UP,
    Call,
    Reply,
    fails,
    says,
    scripted_endpoint,
    sensibly,
)
from tests.support.servers.vendors import HOSTED, LOCAL
from tests.support.servers.vendors.local import LlamaCpp, Ollama, Vllm


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr(factory, "absent_models", lambda _: [])  # It would import torch.


def failures(checkup):
    return {check.name: check.detail for check in checkup.checks if not check.ok}


def only_for(name, reply):
    return lambda call: reply(call) if check_of(call) == name else sensibly(call)


def keeping(kept):
    """Reply as a server that passes only a slice of the pictures to its model."""
    return only_for("colours", lambda call: says(", ".join(colours_in(call)[kept]) or "Red."))


def without_start(call):
    *earlier, last = call["messages"]
    return sensibly(Call(call, messages=[*earlier, last | {"content": last["content"][-9000:]}]))


def test_an_able_endpoint_passes_in_a_few_calls_of_full_size(remote_models, endpoint):
    checkup = remote_models.doctor()
    assert failures(checkup) == {}
    found = {check.name: check.detail for check in checkup.checks}
    assert {"vision: JSON", "vision: long prompt", "vision: tools"} < found.keys()
    assert "16 frames" in found["vision: frames"]
    assert len(endpoint.calls) == 7
    shown, (sheet,) = filter(None, map(pictures_in, endpoint.calls))
    assert [picture.width for picture in shown] == [PICTURE_SIDE] * 16
    assert sheet.width == 2 * PICTURE_SIDE


@pytest.mark.parametrize(
    ("rule", "check", "advice"),
    [
        (keeping(slice(0)), "frames", "--mmproj"),
        (keeping(slice(1)), "frames", "--limit-mm-per-prompt"),
        (keeping(slice(1, None)), "frames", "frames_per_call"),
        (only_for("colours", lambda _: says("red green blue yellow purple")), "frames", "small"),
        (only_for("colours", lambda _: fails(400, "not like that")), "frames", "--mmproj"),
        (only_for("sheet", lambda _: says("12:00")), "contact sheet", "--image-max-tokens"),
        (only_for("inventory", lambda _: says("A sailor.")), "JSON", "small"),
        (only_for("inventory", lambda _: says({"things": []})), "JSON", "small"),
        (only_for("passwords", without_start), "long prompt", "OLLAMA_CONTEXT_LENGTH=32768"),
        (only_for("tool", lambda _: says("It has none.")), "tools", "chat template"),
    ],
)
def test_each_fault_fails_its_own_check_with_a_remedy(remote_models, endpoint, rule, check, advice):
    endpoint.rule = rule
    ((name, detail),) = failures(remote_models.test_models()).items()
    assert name == f"vision: {check}"
    assert advice in detail


@pytest.mark.parametrize("server", [*LOCAL, *HOSTED])
def test_each_server_passes_as_it_comes(remote_models, endpoint, server):
    server(endpoint)
    assert failures(remote_models.test_models()) == {}


@pytest.mark.parametrize(
    ("server", "options", "check", "is_ok", "advice"),
    [
        (Ollama, {"context": 2048}, "long prompt", False, "for Ollama, restart it with"),
        (Ollama, {"sees": False}, "frames", False, "`ollama show` lists vision"),
        (LlamaCpp, {"sees": False}, "frames", False, "--mmproj"),
        (LlamaCpp, {"has_jinja": False}, "tools", True, "by prompt"),
        (LlamaCpp, {}, "tools", True, "natively"),
        (Vllm, {"has_tools": False}, "tools", True, "--enable-auto-tool-choice"),
        (Vllm, {"most_pictures": 1}, "limits", True, "--limit-mm-per-prompt"),
    ],
)
def test_a_server_is_told_its_own_option(
    remote_models, endpoint, server, options, check, is_ok, advice
):
    server(endpoint, **options)
    found = {each.name: each for each in remote_models.test_models().checks}[f"vision: {check}"]
    assert found.ok == is_ok
    assert advice in found.detail


def test_limits_are_shown_and_each_test_learns_them_anew(library, endpoint):
    library.set_model("vision", endpoint.url, "able")
    ollama = Ollama(endpoint)
    assert "OLLAMA_CONTEXT_LENGTH" in library.test_models().checks[-1].detail
    assert "a context of 4,096 tokens" in library.models().chat[0].limits
    ollama.context = 32768
    assert "OLLAMA_CONTEXT_LENGTH" not in library.test_models().checks[-1].detail
    assert "16 frames a call" in library.models().chat[0].limits


def test_advice_is_for_the_server_at_that_address():
    assert "vLLM" not in remedy("http://box:11434/v1", "context")
    assert (
        remedy("http://box:8000/v1", "context") == "for vLLM, start it with --max-model-len 32768"
    )
    assert "start" not in remedy("https://api.openai.com/v1", "pictures")


def test_the_list_of_models_tells_the_server_and_a_wrong_name(remote_models, endpoint):
    LlamaCpp(endpoint, context=1024, sees=False)
    endpoint.page = lambda _: Reply({"data": [{"id": "real.gguf", "owned_by": "llamacpp"}]})
    found = {check.name: check.detail for check in remote_models.test_models().checks}
    assert "lists only real.gguf" in found["vision endpoint"]
    assert "1,024 tokens, less the room for a reply" in found["vision: long prompt"]
    assert "llama-server" in found["vision: long prompt"]
    assert "Ollama" not in str(found)


@pytest.mark.parametrize("fault", [HANG_UP, fails(500, "Oops")])
def test_a_server_that_fails_on_one_call_is_not_blamed_on_its_context(
    remote_models, endpoint, fault
):
    endpoint.rule = only_for("passwords", lambda _: fault)
    (detail,) = failures(remote_models.test_models()).values()
    assert detail.endswith("see its logs")


def test_a_small_endpoint_is_asked_only_about_single_frames(library, endpoint):
    library.set_model("vision", endpoint.url, "little", ability="small")
    assert failures(library.test_models()) == {}
    assert [len(pictures_in(call)) for call in endpoint.calls] == [0, 1, 1]
    endpoint.rule = only_for("colour", lambda _: says("Yellow."))
    assert list(failures(library.test_models())) == ["vision: frames"]


def test_each_role_is_tested_for_its_own_work(library, endpoint):
    with scripted_endpoint() as thinker:
        library.set_model("vision", endpoint.url, "seer")
        library.set_model("language", thinker.url, "thinker")
        assert failures(library.doctor()) == {}
    assert {check_of(call) for call in endpoint.calls} == {None, "inventory", "colours", "sheet"}
    assert {check_of(call) for call in thinker.calls} == {None, "inventory", "passwords", "tool"}


def test_a_refused_key_ends_the_test_and_names_no_variable(library, endpoint):
    endpoint.key = "right"
    checkup = library.test_models("vision", url=endpoint.url, model="able", key="sk-wrong")
    (check,) = checkup.checks
    assert (check.ok, "key" in check.detail) == (False, True)
    assert "LONGTAKE_" not in check.detail
    assert "sk-wrong" not in check.detail
    with pytest.raises(InputError, match="none to test"):
        library.test_models()


def test_a_probe_or_a_read_only_token_calls_no_model(fakes, home, endpoint):
    settings = {"token": "editor", "read_token": "viewer"}
    with Library(home, vlm_url=endpoint.url, vlm_model="able", **settings) as library:
        library.streams()

        def status(token, method, path):
            url = f"{(home / 'address').read_text().strip()}/v1{path}"
            headers = {"Authorization": f"Bearer {token}"}
            return httpx2.request(
                method, url, json={}, headers=headers, trust_env=False
            ).status_code

        assert status("editor", "GET", "/doctor") == status("viewer", "GET", "/models") == 200
        assert {status("viewer", "POST", path) for path in ("/doctor", "/models/test")} == {403}
        assert endpoint.calls == []
        assert status("editor", "POST", "/doctor") == 200
        assert len(endpoint.calls) == 7
