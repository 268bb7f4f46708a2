import json

import pytest
from pydantic import SecretStr

from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import AccessDenied, BadReply, Unavailable
from longtake.core.models.endpoint import client as client_module
from longtake.core.models.endpoint.client import ATTEMPTS, EndpointModel
from longtake.core.models.endpoint.forms import strict_schema
from longtake.core.models.protocols import ChatRequest, ResponseSchema, UsageMeter
from longtake.indexer.stages.caption.able import Comparison, Description
from longtake.query.ask import pipeline
from tests.support.processes import free_port
from tests.support.servers.endpoint import HANG, HANG_UP, Reply, fails, says

KEY = "sk-very-secret"
GOOD = says({"count": 2})
REQUEST = ChatRequest("Count them.", "words from footage", [b"jpeg"], max_tokens=100)
OF_QUESTIONS = [
    each for each in ResponseSchema.__subclasses__() if pipeline.__package__ in each.__module__
]
FORMS = [Description, Comparison, *OF_QUESTIONS]


class Count(ResponseSchema):
    count: int


def client(url, *, key=KEY, timeout=30):
    service = EndpointSettings("VLM", url, "able", SecretStr(key) if key else None, "full")
    return EndpointModel(service, timeout=timeout, concurrency=1, max_pictures=4)


@pytest.fixture
def pauses(monkeypatch):
    waited = []
    monkeypatch.setattr(client_module, "interruptible_sleep", waited.append)
    return waited


def test_a_call_has_its_instructions_in_the_system_message_and_no_exotic_field(endpoint):
    endpoint.queue = [GOOD]
    meter = UsageMeter()
    request = ChatRequest(REQUEST.instructions, REQUEST.data, REQUEST.pictures, meter=meter)
    assert client(endpoint.url).generate_json(request, Count).count == 2
    (call,) = endpoint.calls
    assert call.keys() == {"model", "messages", "max_tokens", "temperature", "response_format"}
    assert call["messages"][0] == {"role": "system", "content": "Count them."}
    assert [part["type"] for part in call.parts] == ["image_url", "text"]
    assert [(c.frames, c.input_tokens, c.output_tokens) for c in meter.calls] == [(1, 100, 10)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_strict_and_has_no_references(form):
    def check(node):
        assert "type" in node
        if node["type"] == "object":
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False
        for child in [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]:
            check(child)

    check(strict_schema(form))
    assert "$ref" not in json.dumps(strict_schema(form))


@pytest.mark.parametrize(
    "reply",
    [
        says('```json\n{"count": 2}\n```'),
        says('Sure! {"count": 2} Enjoy {it}.'),
        says('<think>{"count": 1}</think>{"count": 2}'),
        says('Perhaps {"count": 1}.</think>{"count": 2}'),
        says('{"count": 2, "sign": "</think>"}'),
        says('{"count": 2}\n\n\n', "length"),
        says("", reasoning_content='{"count": 2}'),
        Reply({"choices": [{"message": {"content": [{"type": "text", "text": '{"count": 2}'}]}}]}),
    ],
)
def test_json_is_found_in_each_form_that_it_comes_in(endpoint, reply):
    endpoint.queue = [reply]
    assert client(endpoint.url).generate_json(REQUEST, Count).count == 2
    assert len(endpoint.calls) == 1


PASSING = {
    "empty choices": (Reply({"choices": []}), BadReply, "no choices"),
    "null message": (Reply({"choices": [{"message": None}]}), BadReply, "no message"),
    "empty content": (says(""), BadReply, "empty reply"),
    "null content": (says(None), BadReply, "empty reply"),
    "length": (says('{"cou', "length"), BadReply, "cut off"),
    "prose": (says("There are two."), BadReply, "ability to small"),
    "wrong shape": (says({"count": "many"}), BadReply, "JSON form"),
    "rate limit": (fails(429, "Slow down"), Unavailable, "limiting requests"),
    "overloaded": (fails(503, "Loading model"), Unavailable, "503 .Loading model"),
    "proxy page": (Reply("<html>Bad gateway</html>", 502), Unavailable, "502"),
    "error in a 200": (fails(200, "Upstream is down", code=502), Unavailable, "502 .Upstream"),
    "hang-up": (HANG_UP, Unavailable, "closed the connection without a reply"),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_failure_is_tried_again(endpoint, name):
    endpoint.queue = [PASSING[name][0], GOOD]
    assert client(endpoint.url).generate_json(REQUEST, Count).count == 2


@pytest.mark.parametrize("name", PASSING)
def test_one_that_lasts_is_named_after_one_layer_of_retries(endpoint, name):
    reply, kind, message = PASSING[name]
    endpoint.rule = lambda _: reply
    with pytest.raises(kind, match=message):
        client(endpoint.url).generate_json(REQUEST, Count)
    assert endpoint.forms().count("Count") == ATTEMPTS


GEMINI_BAD_KEY = Reply([{"error": {"code": 400, "message": "API key not valid."}}], 400)


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (says(None, refusal="I will not."), BadReply, "refused to answer"),
        (says("", "content_filter"), BadReply, "refused to answer"),
        (fails(401, f"Incorrect API key: {KEY}"), AccessDenied, "LONGTAKE_VLM_KEY"),
        (GEMINI_BAD_KEY, AccessDenied, "LONGTAKE_VLM_KEY"),
        (fails(429, "Quota", code="insufficient_quota"), Unavailable, "no credit"),
        (fails(404, "No such model"), Unavailable, "LONGTAKE_VLM_MODEL"),
        (fails(400, f"Too many images\nfor {KEY}"), BadReply, r"Too many images for \*\*\*$"),
        (Reply([{"error": {"message": "Unknown name"}}], 400), Unavailable, "400: Unknown name;"),
        (Reply("<html>Welcome</html>"), Unavailable, "check its URL"),
        (fails(429, "Later", {"retry-after": "3600"}), Unavailable, "limiting requests"),
    ],
)
def test_a_final_failure_is_not_tried_again_and_never_shows_the_key(endpoint, reply, kind, message):
    endpoint.rule = lambda _: reply
    with pytest.raises(kind, match=message) as failure:
        client(endpoint.url).generate_json(REQUEST, Count)
    assert endpoint.forms().count("Count") == 1
    assert KEY not in str(failure.value)
    assert failure.value.__cause__ is None


@pytest.mark.parametrize(
    "reply",
    [
        fails(429, "Slow down", {"retry-after": "7"}),
        Reply([{"error": {"message": "Slow down", "details": [{"retryDelay": "7s"}]}}], 429),
    ],
)
def test_the_delay_that_a_server_asks_for_is_kept(endpoint, pauses, reply):
    endpoint.queue = [reply, GOOD]
    client(endpoint.url).generate_json(REQUEST, Count)
    assert pauses == [7]


def test_a_server_that_never_answers_times_out(endpoint):
    endpoint.rule = lambda _: HANG
    with pytest.raises(Unavailable, match="LONGTAKE_ENDPOINT_TIMEOUT"):
        client(endpoint.url, timeout=0.05).generate_json(REQUEST, Count)


def test_a_truncated_form_is_asked_for_with_more_room(endpoint):
    endpoint.queue = [says('{"cou', "length"), GOOD]
    client(endpoint.url).generate_json(REQUEST, Count)
    assert [call["max_tokens"] for call in endpoint.calls] == [100, 400]


def test_plain_words_may_be_cut_short(endpoint):
    endpoint.queue = [says("A fox and", "length")]
    assert client(endpoint.url).generate(REQUEST) == "A fox and"


def test_refused_parameters_are_dropped_and_stay_dropped(endpoint):
    def like_gpt5(call):
        if "max_tokens" in call:
            return fails(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        return fails(400, "'temperature' does not support 0") if "temperature" in call else GOOD

    endpoint.rule = like_gpt5
    model = client(endpoint.url)
    assert [model.generate_json(REQUEST, Count).count for _ in range(2)] == [2, 2]
    assert len(endpoint.calls) == 4
    assert endpoint.calls[-1]["max_completion_tokens"] == 100


def test_a_server_without_schemas_is_asked_in_words_alone(endpoint):
    endpoint.rule = lambda call: fails(422, "Unused field: response_format") if call.form else GOOD
    assert client(endpoint.url).generate_json(REQUEST, Count).count == 2
    assert '"count": {"type": "integer"}' in endpoint.calls[-1]["messages"][0]["content"]


def test_a_model_with_no_system_role_gets_its_instructions_first(endpoint):
    refusal = fails(400, "Developer instruction is not enabled for models/gemma")
    endpoint.rule = lambda call: refusal if call["messages"][1:] else GOOD
    assert client(endpoint.url).generate_json(REQUEST, Count).count == 2
    assert endpoint.calls[-1].parts[0]["text"] == "Count them."


def test_too_high_a_limit_is_left_out_of_that_call_only(endpoint):
    endpoint.queue = [fails(400, "max_tokens is too large: 100. This model supports at most 50.")]
    endpoint.rule, model = lambda _: GOOD, client(endpoint.url)
    assert [model.generate_json(REQUEST, Count).count for _ in range(2)] == [2, 2]
    assert [call.get("max_tokens") for call in endpoint.calls] == [100, None, 100]


def test_extra_headers_and_fields_are_sent_and_a_header_is_never_shown(endpoint, connect):
    fields = {"top_p": 0.5, "temperature": None, "provider": {"sort": "price"}}
    model = connect(vlm_headers={"Api-Key": f"Token {KEY}"}, vlm_extra_body=fields)
    endpoint.queue = [fails(400, f"Bad request from {KEY}")]
    with pytest.raises(BadReply, match=r"from \*\*\*$"):
        model.generate(REQUEST)
    call, headers = endpoint.calls[0], endpoint.headers_seen[0]
    assert (call["top_p"], call["provider"], "temperature" in call) == (
        0.5,
        fields["provider"],
        False,
    )
    assert (headers["api-key"], headers["authorization"]) == (f"Token {KEY}", None)


def test_a_users_field_that_is_refused_is_an_outage_that_names_it(endpoint, connect):
    endpoint.rule = lambda call: fails(400, "temperature is 9") if "temperature" in call else GOOD
    with pytest.raises(Unavailable, match="temperature is 9"):
        connect(vlm_extra_body={"temperature": 9}).generate(REQUEST)


@pytest.mark.parametrize("fault", [fails(500, "Bad"), fails(502, "Bad"), fails(403, "No"), HANG_UP])
def test_a_fault_on_one_request_is_told_from_a_fault_on_all(endpoint, fault):
    endpoint.rule = lambda call: fault if call.form else says("Hello")
    with pytest.raises(BadReply):
        client(endpoint.url).generate_json(REQUEST, Count)
    endpoint.rule = lambda _: fault
    with pytest.raises((Unavailable, AccessDenied)):
        client(endpoint.url).generate_json(REQUEST, Count)


def test_an_outage_that_ends_after_the_last_try_fails_nothing(endpoint):
    endpoint.queue = [*[fails(503, "Restarting")] * ATTEMPTS, says("Hello"), GOOD]
    assert client(endpoint.url).generate_json(REQUEST, Count).count == 2


def test_another_services_key_is_not_sent(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    client(endpoint.url, key=None).check()
    assert endpoint.keys_seen == ["none"]


def test_the_check_finds_a_wrong_key_and_a_closed_port(endpoint):
    endpoint.key = "another"
    with pytest.raises(AccessDenied):
        client(endpoint.url).check()
    with pytest.raises(Unavailable):
        client(f"http://127.0.0.1:{free_port()}/v1").check()


@pytest.mark.parametrize(
    ("said", "replies", "chances"),
    [
        ("B", ["A", "B"], [0, 1]),
        ("The answer is (a).", ["A", "B"], [1, 0]),
        ("No, there is none", ["Yes", "No"], [0, 1]),
    ],
)
def test_the_reply_that_a_server_gives_takes_all_the_weight(endpoint, said, replies, chances):
    endpoint.queue = [says(said)]
    assert client(endpoint.url).score_choices(REQUEST, replies) == chances


@pytest.mark.parametrize(("said", "replies"), [("A dog", ["A", "B"]), ("Nothing", ["Yes", "No"])])
def test_a_reply_that_was_not_offered_is_an_error(endpoint, said, replies):
    endpoint.rule = lambda _: says(said)
    with pytest.raises(BadReply, match="none of the replies"):
        client(endpoint.url).score_choices(REQUEST, replies)
