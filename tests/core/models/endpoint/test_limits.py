"""How limits are learned, shared and forgotten, and how a prompt that was cut short is found."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from longtake.core.errors import BadReply, LimitLearned, Unavailable
from longtake.core.models.endpoint import counts, memory
from longtake.core.models.endpoint.client import ATTEMPTS
from longtake.core.models.endpoint.limits import EndpointLimits
from longtake.core.models.protocols import ChatRequest, ToolRound
from longtake.core.storage.archive import Archive
from tests.support.servers.endpoint import HANG, Call, Reply, fails, says
from tests.support.servers.vendors import LlamaCpp, Ollama, Vllm
from tests.support.servers.vendors.base import pictures_in, tokens_in
from tests.support.servers.vendors.errands import (
    TOOLS,
    converse,
    look,
    obliging,
    replanned,
    text_of,
)


def overflow(model):
    with pytest.raises(LimitLearned):
        look(model, 16, 20_000)


def with_usage(call, **usage):
    return Reply(obliging(call).body | {"usage": usage})


def test_limits_are_shared_by_address_and_model_and_hold_no_secret(endpoint, connect, home):
    LlamaCpp(endpoint, model=obliging)
    overflow(connect(vlm_key="sk-secret", vlm_headers={"X-Team": "team-secret"}))
    assert connect().limits().context_tokens == 8192
    assert connect(vlm_model="other").limits() == EndpointLimits()
    (stored,) = (home / "archive" / "endpoints").iterdir()
    assert "secret" not in stored.name + stored.read_text()
    stored.write_text("{")
    assert connect().max_pictures == 16


def test_learning_makes_no_library(endpoint, connect, tmp_path):
    LlamaCpp(endpoint, model=obliging)
    overflow(model := connect(home=tmp_path / "absent"))
    assert model.limits().context_tokens == 8192
    assert not (tmp_path / "absent").exists()


def test_small_frames_are_measured_once_the_context_is_known(endpoint, connect):
    LlamaCpp(endpoint, model=obliging, context=4096, picture_tokens=64)
    model = connect()
    replanned(lambda: look(model, 0, min(20_000, model.max_characters or 20_000) - 20))
    look(model, 1, 2000)
    assert model.max_pictures == 16


def test_limits_go_when_they_are_forgotten_or_old(endpoint, connect, monkeypatch):
    monkeypatch.setattr(memory, "REREAD_SECONDS", 0)
    LlamaCpp(endpoint, model=obliging)
    overflow(model := connect())
    connect().forget_limits()
    assert model.limits() == EndpointLimits()
    overflow(model)
    monkeypatch.setattr(memory, "LIFETIME_SECONDS", -1)
    assert model.limits() == connect().limits() == EndpointLimits()


def test_limits_are_kept_while_the_archive_is_down_and_stored_later(endpoint, connect, monkeypatch):
    def be_down(*_):
        raise Unavailable("the bucket is away")

    monkeypatch.setattr(memory, "REREAD_SECONDS", 0)
    LlamaCpp(endpoint, model=obliging)
    with monkeypatch.context() as patch:
        patch.setattr(Archive, "_checked_access", be_down)
        overflow(model := connect())
        assert model.limits().context_tokens == 8192
    assert model.limits() == connect().limits() != EndpointLimits()


def test_a_context_that_was_raised_on_ollama_is_used_at_once(endpoint, connect, monkeypatch):
    monkeypatch.setattr(counts, "OLLAMA_REFRESH_SECONDS", 0)
    server = Ollama(endpoint, model=obliging)
    overflow(model := connect())
    server.context = 32_768
    look(model, model.max_pictures)
    assert model.max_pictures == 16


def test_frames_per_call_is_a_cap_that_may_be_above_the_default(endpoint, connect):
    Vllm(endpoint, model=obliging, most_pictures=5, context=32_768)
    model = connect(frames_per_call=32)
    assert model.max_pictures == 32
    assert replanned(lambda: look(model, model.max_pictures).pictures) == (5, 1)
    assert connect(frames_per_call=3).max_pictures == 3


def test_calls_that_fail_together_lower_the_limits_once(endpoint, connect):
    Ollama(endpoint, model=obliging)
    model = connect()
    with ThreadPoolExecutor(4) as pool:
        failures = [pool.submit(look, model, 16) for _ in range(8)]
    assert all(isinstance(each.exception(), LimitLearned) for each in failures)
    assert (model.max_pictures, model.max_characters) == (2, 9216)


@pytest.mark.parametrize(
    ("refusal", "most"),
    [
        (Reply("<html>413 Request Entity Too Large</html>", 413), 4),
        (fails(500, "this model only supports one image while more than one image requested"), 1),
        (fails(400, "the prompt is longer than the context length currently available"), 5),
        (fails(500, "Context size has been exceeded."), 5),
        (HANG, 4),
    ],
)
def test_a_limit_that_is_not_stated_is_found_by_trying(refusal, most, endpoint, connect):
    endpoint.rule = lambda call: refusal if pictures_in(call["messages"]) > most else obliging(call)
    model = connect(endpoint_timeout=0.2 if refusal is HANG else 30, frames_per_call=8)
    reply, _ = replanned(lambda: look(model, model.max_pictures))
    assert 1 <= reply.pictures <= most


@pytest.mark.parametrize(
    "reply",
    [
        fails(500, "Internal error"),
        fails(500, "llama runner process has terminated: n_ctx = 4096, out of memory"),
        fails(400, "Invalid image"),
        fails(400, "'temperature' is not what is wrong"),
        Reply({"detail": [{"msg": "bad", "input": "maximum context length is 9 tokens"}]}, 422),
        says('{"creature": "fo', "length"),
        says("Not JSON"),
        says("\n" * 1000, "length"),
    ],
)
def test_a_failure_that_shows_no_limit_lowers_none(reply, endpoint, connect):
    endpoint.rule = lambda call: reply if call.form else says("Hello")
    model = connect()
    with pytest.raises(BadReply) as failure:
        look(model, 16)
    assert not isinstance(failure.value, LimitLearned)
    assert model.limits() == EndpointLimits()


@pytest.mark.parametrize("has_ps", [True, False])
def test_one_picture_that_ollama_dropped_is_noticed(has_ps, endpoint, connect):
    Ollama(endpoint, model=obliging, picture_tokens=256, has_ps=has_ps)
    model = connect()
    assert look(model, 4, 3600).creature == "fox"
    with pytest.raises(LimitLearned, match=r"read only .* OLLAMA_CONTEXT_LENGTH"):
        look(model, 4, 4200)
    assert look(model, model.max_pictures, model.max_characters // 3).creature == "fox"


def test_a_question_that_ollama_dropped_from_a_conversation_is_noticed(endpoint, connect):
    Ollama(endpoint, model=obliging)
    model = connect()
    rounds = [ToolRound(converse(model)[0].turn, ["Found a fox.", text_of(14_400)])]
    assert model.call_tools(ChatRequest("Answer.", "Why?"), TOOLS, rounds).calls
    with pytest.raises(LimitLearned):
        model.call_tools(ChatRequest("Answer.", text_of(800)), TOOLS, rounds)


def test_turns_that_a_server_dropped_from_the_middle_are_noticed(endpoint, connect):
    server = LlamaCpp(endpoint, model=obliging)
    model = connect()
    first = converse(model)[0].turn
    endpoint.rule = lambda call: server.reply(
        Call(call, messages=call["messages"][:2] + call["messages"][-3:])
    )
    rounds = [ToolRound(first, ["Found a fox.", text_of(6000)])] * 3
    with pytest.raises(LimitLearned, match="read only"):
        model.call_tools(ChatRequest("Answer.", "Why?"), TOOLS, rounds)


def test_any_server_that_cuts_a_prompt_is_noticed(endpoint, connect):
    endpoint.rule = lambda call: with_usage(call, prompt_tokens=min(3000, tokens_in(str(call))))
    model = connect()
    reply, replans = replanned(lambda: look(model, 0, model.max_characters or 40_000))
    assert (reply.creature, replans, model.limits().context_tokens) == ("fox", 1, 3000)


@pytest.mark.parametrize(
    ("usage", "requests"),
    [
        (lambda _: {}, 2),
        (lambda _: {"prompt_tokens": 0}, 2),
        (lambda _: {"prompt_tokens": 200, "prompt_tokens_details": {"cached_tokens": 9800}}, 2),
        (lambda call: {"prompt_tokens": 10_000 if "(blank)" in str(call) else 200}, 3),
    ],
)
def test_a_count_that_is_absent_or_only_of_uncached_tokens_is_no_cut(
    usage, requests, endpoint, connect
):
    endpoint.rule = lambda call: with_usage(call, **usage(call))
    model = connect()
    assert [look(model, 0, 40_000).creature for _ in range(2)] == ["fox", "fox"]
    assert (len(endpoint.calls), model.max_characters) == (requests, None)


def test_a_thought_that_was_never_closed_is_not_the_reply(endpoint, connect):
    server = Vllm(endpoint, model=obliging, context=32_768, thinking=100)
    look(model := connect())
    server.thinking = 3000
    assert model.generate(ChatRequest("Name it.", "Red.", max_tokens=16)) == "A fox."


def test_an_ollama_that_leaves_pictures_out_is_not_believed(endpoint, connect):
    Ollama(endpoint, model=obliging, picture_tokens=1)
    with pytest.raises(Unavailable, match="takes no pictures"):
        look(connect())


@pytest.mark.parametrize("server", [Ollama, LlamaCpp])
def test_thinking_that_overruns_the_context_is_turned_off(server, endpoint, connect):
    server(endpoint, model=obliging, context=4096, thinking=3500)
    assert look(connect(), 2).creature == "fox"
    endpoint.calls.clear()
    assert look(connect(), 2).creature == "fox"
    assert [call["reasoning_effort"] for call in endpoint.calls] == ["none"]


@pytest.mark.parametrize("server", [Ollama, LlamaCpp])
def test_a_reply_that_runs_into_the_end_of_the_context_shows_its_size(server, endpoint, connect):
    server(endpoint, model=lambda _: says("word " * 400), context=4096)
    model = connect()
    with pytest.raises(LimitLearned, match="end of its context of 4096"):
        model.generate(ChatRequest("Go on.", text_of(15_000)))
    assert model.generate(ChatRequest("Go on.", text_of(model.max_characters))).count("word") == 400


@pytest.mark.parametrize("quoted", ["insufficient balance", "up to 1 image", "not support images"])
@pytest.mark.parametrize(
    "wording", ["error parsing tool call: raw='{}', err=EOF", "Failed to parse input at pos 0: {}"]
)
def test_a_models_words_in_an_error_are_not_the_servers(wording, quoted, endpoint, connect):
    fault = fails(500, wording.format(f"A sign says {quoted}"))
    endpoint.rule = lambda call: fault if call.form else says("Hello")
    model = connect()
    with pytest.raises(BadReply, match="answers other requests"):
        look(model, 8)
    assert model.limits() == EndpointLimits()


@pytest.mark.parametrize(
    "fault",
    [
        fails(400, "Generated JSON does not match the expected schema."),
        fails(500, "An unexpected error in SamplingParams(max_tokens=1024)"),
        fails(503, "The GPU's temperature is too high"),
    ],
)
def test_a_field_that_has_worked_is_left_out_of_one_call_only(fault, endpoint, connect):
    endpoint.rule = lambda _: says({"creature": "fox", "pictures": 1})
    look(model := connect())
    endpoint.queue = [fault]
    assert [look(model).creature for _ in range(2)] == ["fox", "fox"]
    assert endpoint.calls[-1] == endpoint.calls[0]


def test_timeouts_leave_a_few_pictures_and_one_timeout_lowers_nothing(endpoint, connect):
    endpoint.rule = lambda call: HANG if call.form else says("Hello")
    endpoint.queue = [fails(503, "Restarting")] * ATTEMPTS
    model = connect(endpoint_timeout=0.2)
    with pytest.raises(Unavailable, match="timed out"):
        look(model, 5)
    assert model.max_pictures == 16
    with pytest.raises(LimitLearned):
        look(model, 5)
    assert model.max_pictures == 4


def test_a_long_text_beside_a_few_pictures_does_not_limit_pictures(endpoint, connect):
    LlamaCpp(endpoint, model=obliging, context=8192, picture_tokens=400)
    model = connect()
    with pytest.raises(LimitLearned):
        look(model, 4, 27_000)
    assert look(model, model.max_pictures, model.max_characters // 3).pictures == 12


def test_a_small_call_that_others_crowd_out_of_a_shared_context_waits(endpoint, connect):
    LlamaCpp(endpoint, model=obliging, context=32_768)
    look(model := connect(), 16, 30_000)
    crowded = fails(500, "Context size has been exceeded.")
    endpoint.rule = lambda call: crowded if call.form else says("Hello")
    with pytest.raises(Unavailable, match="Context size"):
        look(model)
    assert (model.max_pictures, model.max_characters) == (16, None)


def test_a_cut_off_reply_shows_no_context_that_is_smaller_than_an_earlier_call(endpoint, connect):
    cut = says("A fox and", "length").body
    endpoint.queue = [
        Reply(cut | {"usage": {"prompt_tokens": read, "completion_tokens": 12}})
        for read in (5000, 500)
    ]
    model = connect()
    request = ChatRequest("Name it.", max_tokens=16)
    assert [model.generate(request) for _ in range(2)] == ["A fox and"] * 2
    assert model.max_characters is None
