"""Tool calls that are written in text, or that a server sends in an unusual form."""

import json

import pytest

from longtake.core.models.prompted_tools import read_written_calls
from longtake.core.models.protocols import ToolRound, ToolSpec
from tests.support.servers.endpoint import Call, Reply, fails, says
from tests.support.servers.vendors import LlamaCpp
from tests.support.servers.vendors.errands import (
    CONVERSATION,
    QUESTION,
    TOOLS,
    calls_of,
    converse,
    obliging,
)

FIELDS = {"words": {"type": "string"}, "most": {"type": "integer"}}
SEARCH = ToolSpec("search", "", {"type": "object", "properties": FIELDS})
GIVEN = {"words": "12", "most": 3}
PLAIN = json.dumps({"name": "search", "arguments": GIVEN})


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"calls": [{"tool": "search", "arguments": GIVEN}]}),
        f"I will look {{first}}.\n<tool_call>\n{PLAIN}\n</tool_call>",
        f"```json\n[{PLAIN}]\n```",
        json.dumps({"type": "function", "name": "search", "parameters": GIVEN}),
        json.dumps({"function": {"name": "search", "arguments": json.dumps(GIVEN)}}),
        f"[TOOL_CALLS]search[ARGS]{json.dumps(GIVEN)}",
        "<function=search>\n<parameter=words>\n12\n</parameter><parameter=most>3</parameter></function>",
    ],
)
def test_a_call_is_understood_in_each_form_that_models_write(text):
    (call,) = read_written_calls(text, [SEARCH]).calls
    assert (call.name, json.loads(call.arguments)) == ("search", GIVEN)


@pytest.mark.parametrize(
    "text", ["No tool.", '{"name": "Ann"}', f'{{"calls": [{PLAIN}, {{"na', '{"a":' * 5000]
)
def test_other_text_makes_no_call(text):
    turn = read_written_calls(text, [SEARCH])
    assert (turn.calls, turn.text) == ([], text)


def test_a_call_that_is_quoted_in_an_argument_is_not_made():
    quoted = {"words": "<function=search></function> [TOOL_CALLS]search[ARGS]{}"}
    text = json.dumps({"calls": [{"tool": "answer", "arguments": quoted}]})
    assert [call.name for call in read_written_calls(text, [SEARCH]).calls] == ["answer"]


def test_a_call_with_no_id_and_parsed_arguments_goes_back_in_the_usual_form(endpoint, connect):
    bare = {"id": "", "index": 0, "function": {"name": "search", "arguments": {"words": "one"}}}
    endpoint.queue, endpoint.rule = [says(None, tool_calls=[bare], annotations=[1])], obliging
    assert calls_of(converse(connect())) == [[("search", "one")], [("answer", "fox")]]
    function = {"name": "search", "arguments": '{"words": "one"}'}
    call = {"id": "call00000", "type": "function", "function": function}
    assert endpoint.calls[-1]["messages"][2:] == [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00000", "content": "Found a fox."},
        {"role": "user", "content": "Go on."},
    ]


def test_a_server_that_ignores_tools_and_counts_nothing_is_asked_once(endpoint, connect):
    def relay(call):
        return Reply({"choices": obliging(Call(messages=call["messages"])).body["choices"]})

    endpoint.rule = relay
    assert calls_of(converse(connect())) == calls_of(converse(connect())) == CONVERSATION
    assert ["tools" in call for call in endpoint.calls] == [True, False, False, False, False]


def test_a_model_that_saw_the_tools_and_called_none_keeps_them(endpoint, connect):
    server = LlamaCpp(endpoint, model=lambda _: says("Let me think."))
    model = connect()
    turn = model.call_tools(QUESTION, TOOLS, [])
    assert (turn.text, turn.calls) == ("Let me think.", [])
    server.model = obliging
    assert calls_of(converse(model, [ToolRound(turn, [], "Call a tool.")])[1:]) == CONVERSATION
    assert "tools" in endpoint.calls[-1]


@pytest.mark.parametrize(
    ("refusal", "calls_tools"),
    [
        (fails(400, "Unexpected role 'user' after role 'tool'"), True),
        (fails(500, "error parsing tool call: invalid character"), True),
        (fails(404, "No endpoints found that support tool use."), False),
    ],
)
def test_a_refusal_in_mid_conversation_is_got_round(refusal, calls_tools, endpoint, connect):
    endpoint.rule = lambda call: refusal if len(call["messages"]) > 2 else obliging(call)
    model = connect()
    assert calls_of(converse(model)) == CONVERSATION
    assert model.limits().calls_tools is calls_tools
