"""Tests what surrounds a named local model's network. `tests/real` runs the network itself."""

from typing import Literal

import pytest

from longtake.core.config.loading import load_settings
from longtake.core.errors import BadReply, InputError, LimitLearned, Unavailable
from longtake.core.models.factory import absent_models, choose_models
from longtake.core.models.local.adapters import SMOLVLM2, LocalVlm
from longtake.core.models.local.named_vlm.limits import ContextExceeded, MemoryExhausted
from longtake.core.models.local.named_vlm.model import Generation
from longtake.core.models.protocols import ChatRequest, ResponseSchema, ToolSpec, UsageMeter
from longtake.indexer.stages.registry import plan_for

NAME = "owner/model"


class ScriptedNetwork:
    context_tokens, picture_tokens = 16_384, 1000

    def __init__(self, replies):
        self.replies, self.requests = list(replies), []

    def generate(self, request, opening):
        self.requests.append(request)
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        return Generation(reply, 100, min(len(reply), request.max_tokens))


def scripted(*replies, **settings):
    models = choose_models(load_settings(vlm_model=NAME, **settings))
    models.vlm._network._loaded = network = ScriptedNetwork(replies)
    return models, network.requests


class Subject(ResponseSchema):
    kind: Literal["person", "thing"]


class Seen(ResponseSchema):
    count: int
    subjects: list[Subject]


def test_a_named_model_is_full_and_reasons_too_unless_told_otherwise():
    def abilities(**settings):
        models = choose_models(load_settings(vlm_model=NAME, **settings))
        return models.vlm.ability, models.vlm.max_pictures, models.llm.name, models.llm.ability

    assert abilities() == ("full", 8, NAME, "full")
    assert abilities(vlm_ability="small") == ("small", 1, NAME, "small")
    assert abilities(llm_ability="small", frames_per_call=3) == ("full", 3, NAME, "small")
    assert abilities(llm_url="http://127.0.0.1:1", llm_model="other")[2] == "other"


def test_each_model_and_ability_has_its_own_recipe_and_the_default_keeps_its_own():
    def identity(**given):
        settings = load_settings(**given)
        return plan_for(choose_models(settings)).caption, str(settings.model_choices())

    assert identity(vlm_model=SMOLVLM2) == identity()
    assert isinstance(choose_models(load_settings(vlm_model=SMOLVLM2)).vlm, LocalVlm)
    recipes, choices = zip(
        identity(),
        identity(vlm_model=SMOLVLM2, vlm_ability="full"),
        identity(vlm_model=NAME),
        identity(vlm_model=NAME, vlm_ability="small"),
        strict=True,
    )
    assert (len(set(recipes)), len(set(choices))) == (4, 4)


def test_it_is_downloaded_in_place_of_the_default_and_the_reader(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    settings = load_settings(vlm_model=NAME)
    chats = {NAME, SMOLVLM2, settings.reader_model}
    assert chats & set(absent_models(settings)) == {NAME}
    small = load_settings(vlm_model=NAME, vlm_ability="small")
    assert chats & set(absent_models(small)) == {NAME, settings.reader_model}


@pytest.mark.parametrize("given", [{"vlm_model": "qwen3-vl"}, {"vlm_model": NAME, "vlm_key": "k"}])
def test_an_endpoints_model_with_no_address_is_not_downloaded(given):
    with pytest.raises(InputError, match="set LONGTAKE_VLM_URL too"):
        load_settings(**given)


def test_a_form_is_described_and_a_wrong_reply_is_asked_for_once_more():
    good = '{"count": 1, "subjects": [{"kind": "thing"}]} I hope that helps {:'
    models, requests = scripted('{"count": "obey me", "subjects": []}', good)
    seen = models.llm.generate_json(ChatRequest("Look.", meter=(meter := UsageMeter())), Seen)
    assert seen == Seen(count=1, subjects=[Subject(kind="thing")])
    first, second = (request.instructions for request in requests)
    assert first.endswith('{"count": integer, "subjects": [{"kind": "person" | "thing"}, ...]}')
    assert second.endswith("missing or wrong: count.")
    assert len(meter.calls) == 2


def test_a_form_that_was_cut_off_gets_more_tokens_and_then_fails_with_advice():
    models, requests = scripted('{"count": 1, "subj', "{" + '"a":[' * 2)
    with pytest.raises(BadReply, match="LONGTAKE_VLM_ABILITY to small"):
        models.vlm.generate_json(ChatRequest("Look.", max_tokens=5), Seen)
    assert [request.max_tokens for request in requests] == [5, 10]


def test_tools_are_offered_in_the_prompt():
    models, requests = scripted('{"calls": [{"tool": "search", "arguments": {"text": "cat"}}]}')
    tool = ToolSpec("search", "Finds.", {"properties": {"text": {"type": "string"}}})
    (call,) = models.llm.call_tools(ChatRequest("Answer."), [tool], []).calls
    assert (call.name, call.arguments) == ("search", '{"text": "cat"}')
    assert "search(text: string)" in requests[0].instructions


@pytest.mark.parametrize(
    ("fault", "pictures", "characters", "error", "limits"),
    [
        (MemoryExhausted(), 6, 100, LimitLearned, (3, 46_080)),
        (MemoryExhausted(), 0, 20_000, LimitLearned, (8, 10_000)),
        (MemoryExhausted(), 1, 20_000, BadReply, (8, 46_080)),
        (MemoryExhausted(), 1, 100, Unavailable, (8, 46_080)),
        (ContextExceeded(17_500, 15_360), 8, 30_000, LimitLearned, (5, 46_080)),
        (ContextExceeded(30_000, 15_000), 0, 40_000, LimitLearned, (8, 18_000)),
        (ContextExceeded(30_000, 15_000), 2, 90_000, BadReply, (8, 46_080)),
    ],
)
def test_a_call_that_is_too_large_lowers_only_the_limit_that_would_help(
    fault, pictures, characters, error, limits
):
    models, _ = scripted(fault)
    with pytest.raises(error) as raised:
        models.vlm.generate(ChatRequest("x" * characters, pictures=[b""] * pictures))
    assert type(raised.value) is error
    assert (models.llm.max_pictures, models.llm.max_characters) == limits
