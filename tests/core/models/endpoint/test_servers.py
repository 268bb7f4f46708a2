"""What must hold on the mock of every server, with no setting but its address and model."""

import pytest

from longtake.core.errors import LimitLearned, Unavailable
from longtake.core.models.protocols import ChatRequest, ToolCall, ToolRound, ToolTurn, UsageMeter
from tests.support.servers.vendors import HOSTED, LOCAL, Anthropic, Gemini, LlamaCpp, OpenAi
from tests.support.servers.vendors.errands import (
    CONVERSATION,
    SENTENCE,
    Sighted,
    calls_of,
    converse,
    look,
    obliging,
    replanned,
)

SERVERS = [*LOCAL, *HOSTED]
every_server = pytest.mark.parametrize("server", SERVERS)


@every_server
def test_text_choices_and_json_work_at_the_first_try_and_then_take_one_request(
    server, endpoint, connect
):
    server(endpoint, model=obliging)
    model = connect()
    model.check()
    model.load()
    assert model.generate(ChatRequest("Name it.", "It is red.", max_tokens=16)) == "A fox."
    assert model.score_choices(ChatRequest("Name it."), ["A frog", "A fox"]) == [0, 1]
    assert look(model, 2) == Sighted(creature="fox", pictures=2)
    endpoint.calls.clear()
    assert look(connect(), 2).pictures == 2
    assert len(endpoint.calls) == 1


@every_server
@pytest.mark.parametrize("picture_tokens", [256, 1024])
def test_too_many_frames_are_planned_again_once(server, picture_tokens, endpoint, connect):
    server(endpoint, model=obliging, context=4096, picture_tokens=picture_tokens, thinking=0)
    model = connect()
    reply, replans = replanned(lambda: look(model, model.max_pictures))
    assert (reply, replans) == (Sighted(creature="fox", pictures=model.max_pictures), 1)
    assert model.max_pictures >= 2
    assert model.limits().context_tokens == 4096
    assert model.limits().picture_tokens == pytest.approx(picture_tokens, rel=0.1)
    later = connect()
    assert look(later, later.max_pictures, later.max_characters // 3).creature == "fox"


@every_server
@pytest.mark.parametrize("sentence", [SENTENCE, "港長は嵐の前に十二隻の船が出たと話した。"])
def test_too_long_a_text_is_planned_again_once(server, sentence, endpoint, connect):
    server(endpoint, model=obliging, context=4096, thinking=0)
    model = connect()
    reply, replans = replanned(
        lambda: look(model, 0, (model.max_characters or 40_000) - 20, sentence)
    )
    assert (reply.creature, replans) == ("fox", 1)
    assert model.max_characters > (9000 if sentence == SENTENCE else 2500)


@every_server
def test_a_server_with_room_gets_sixteen_frames_and_no_limit_falls(server, endpoint, connect):
    server(endpoint, model=obliging, context=65_536)
    model = connect()
    assert look(model, model.max_pictures, 30_000).pictures == 16
    assert model.max_pictures == 16
    assert model.limits().context_tokens in (None, 65_536)


@every_server
def test_a_prompt_that_fits_is_answered_though_its_replys_limit_does_not(server, endpoint, connect):
    server(endpoint, model=obliging, context=4096, thinking=0)
    assert look(connect(), 0, 14_000).creature == "fox"


@every_server
def test_long_thinking_is_allowed_for_from_then_on_and_is_counted(server, endpoint, connect):
    server(endpoint, model=obliging, context=32_768, thinking=3000)
    assert look(connect()).creature == "fox"
    endpoint.calls.clear()
    meter = UsageMeter()
    assert (
        connect().generate(ChatRequest("Name it.", "Red.", max_tokens=16, meter=meter)) == "A fox."
    )
    assert len(endpoint.calls) == len(meter.calls) == 1
    assert meter.calls[0].output_tokens > 3000


@every_server
@pytest.mark.parametrize("has_tools", [True, False])
def test_tools_are_called_with_or_without_the_servers_help(server, has_tools, endpoint, connect):
    server(endpoint, model=obliging, has_tools=has_tools)
    assert calls_of(converse(connect())) == CONVERSATION
    endpoint.calls.clear()
    assert calls_of(converse(connect())) == CONVERSATION
    assert len(endpoint.calls) == 2
    if has_tools:
        assert all("tools" in call for call in endpoint.calls) == (server is not OpenAi)


@every_server
def test_a_conversation_goes_on_from_turns_that_the_server_did_not_send(server, endpoint, connect):
    server(endpoint, model=obliging)
    call = ToolCall(name="search", arguments='{"words": "one"}')
    silent = ToolRound(ToolTurn(), [], "Call a tool.")
    rounds = converse(connect(), [silent, ToolRound(ToolTurn(calls=[call]), ["Found a fox."])])
    assert calls_of(rounds[2:]) == [[("answer", "fox")]]
    assert (connect().limits().calls_tools is False) == (server is OpenAi)


@every_server
def test_a_conversation_that_outgrows_the_context_is_not_answered(server, endpoint, connect):
    server(endpoint, model=obliging, context=4096, thinking=0)
    model = connect()
    first = converse(model)[0].turn
    with pytest.raises(LimitLearned):
        converse(model, [ToolRound(first, [f"Found a fox. {SENTENCE * 115}"] * 2)])
    assert model.max_characters < len(SENTENCE) * 230


@pytest.mark.parametrize("server", [each for each in SERVERS if each not in (Gemini, Anthropic)])
def test_a_model_that_takes_no_pictures_is_an_outage_that_says_so(server, endpoint, connect):
    server(endpoint, model=obliging, sees=False)
    model = connect()
    with pytest.raises(Unavailable, match="takes no pictures; name a vision model"):
        look(model)
    assert look(model, 0).creature == "fox"


@pytest.mark.parametrize("fault", [fault for each in SERVERS for fault in each.account_faults])
def test_a_fault_of_the_account_is_an_outage_and_teaches_nothing(fault, endpoint, connect):
    endpoint.rule = lambda _: fault
    model = connect()
    with pytest.raises(Unavailable):
        look(model, 8)
    assert model.limits().learned_at is None


def test_llama_cpp_without_jinja_is_offered_tools_in_the_prompt(endpoint, connect):
    LlamaCpp(endpoint, model=obliging, has_jinja=False)
    assert calls_of(converse(connect())) == CONVERSATION
    assert ["tools" in call for call in endpoint.calls] == [True, False, False]


def test_openai_calls_tools_itself_once_reasoning_is_off(endpoint, connect):
    OpenAi(endpoint, model=obliging)
    converse(connect())
    model = connect(vlm_extra_body={"reasoning_effort": "none"})
    assert calls_of(converse(model)) == CONVERSATION
    assert [each["role"] for each in endpoint.calls[-1]["messages"]] == [
        *("system", "user", "assistant", "tool", "tool", "user")
    ]
