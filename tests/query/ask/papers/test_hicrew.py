"""HiCrew with an able model, through the real client."""

from functools import partial

import numpy as np
import pytest

from longtake.query.ask.context.footage import FrameVector
from longtake.query.ask.strategies import hicrew
from longtake.query.ask.strategies.hicrew import tree
from longtake.query.ask.strategies.hicrew.agents import MAX_ROUNDS
from tests.support.able_replies import filled
from tests.support.answers import amending, calls_for, details, spans, steps
from tests.support.servers.endpoint import says, sensibly

QUESTION, OPTIONS = "What colour is the whale?", ["red", "blue"]


@pytest.fixture
def ask(able):
    return partial(able.ask, strategy="hicrew", cache=False)


def test_the_plan_the_tree_the_captions_and_the_agents_each_do_their_part(ask, endpoint):
    answer = ask(QUESTION, options=OPTIONS)
    assert (answer.answer, answer.choice, spans(answer)) == ("blue", "B", [(8, 11.9)])
    assert endpoint.forms() == [
        *("Classified", "Ordered", "Grades", "Brief", "FrameCaptions"),
        *("Opinion", "Seen", "Verdict"),
    ]
    (captioning,) = calls_for(endpoint, "FrameCaptions")
    assert (captioning.data["look_for"], captioning.colours) == ("Its colour.", ["blue"])
    assert calls_for(endpoint, "Opinion")[0].data["timeline"][0]["summary"] == "blue 1"
    # Text: 0.3 x 0.8 x 0.5. Visual: 0.7 x 0.9.
    assert details(answer, "agent.integration") == ["B 0.75"]
    assert steps(answer, substituted=True) == []

    assert details(answer, "tree.expand")[0].endswith("deep nodes")
    everything = ask("What do the fox, the frog and the whale share?")
    assert details(everything, "tree.expand") == [
        "4 of 5 scenes are relevant: 4 frames from the first layer"
    ]


def test_why_searches_both_ways_and_weighs_a_conflict_less(ask, endpoint):
    answer = ask("Why does the whale come?", options=OPTIONS)
    (check,) = calls_for(endpoint, "Agreement")
    seen = {
        part: {each["seen"] for each in check.data[part]} for part in ("before", "event", "after")
    }
    assert seen == {"before": {"green"}, "event": {"blue"}, "after": {"red"}}
    assert "agree" in calls_for(endpoint, "Verdict")[0].data["remarks"][0]

    endpoint.rule = amending("Agreement", agree=False)
    doubted = ask("Why does the whale come?", options=OPTIONS)
    assert details(answer, "agent.integration") == ["B 0.38, A 0.11"]
    assert details(doubted, "agent.integration") == ["B 0.47, A 0.08"]


def test_the_answer_agent_may_ask_for_more_rounds_but_not_for_ever(ask, endpoint):
    def doubting(call):
        doubt = {"supported": False, "check": [1], "query": f"Look again, {len(endpoint.calls)}."}
        return says(filled(call) | doubt) if call.form == "Verdict" else sensibly(call)

    endpoint.rule = doubting
    answer = ask(QUESTION, options=OPTIONS)
    assert (answer.answered, answer.choice) == (False, "B")
    assert endpoint.forms().count("Verdict") == endpoint.forms().count("Seen") == MAX_ROUNDS
    assert calls_for(endpoint, "Seen")[1].data["query"].startswith("Look again")


def test_the_planner_may_leave_an_agent_out_and_each_part_can_be_switched_off(ask, endpoint):
    def forms_without(*parts):
        endpoint.calls.clear()
        assert ask(QUESTION, options=OPTIONS, without=parts).choice == "B"
        return set(endpoint.forms())

    whole = forms_without()
    assert whole - forms_without("planning") == {"Classified", "Ordered"}
    assert whole - forms_without("aware-captions") == {"Brief", "FrameCaptions"}
    endpoint.rule = amending("Classified", agents=["text"])
    assert whole - forms_without() == {"Ordered", "Seen"}
    endpoint.calls.clear()
    assert ask(QUESTION, without=["tree"]).answer == "blue"
    assert "Grades" not in endpoint.forms()
    assert len({e for call in calls_for(endpoint, "FrameCaptions") for e in call.colours}) == 4


def test_a_scene_is_split_by_what_it_shows_to_a_depth_of_three():
    def times_chosen(looks):
        vectors = np.eye(8, dtype=np.float32)[list(looks)]
        frames = [FrameVector(time, time + 1, each) for time, each in enumerate(vectors)]
        return sorted(map(tree._central, tree._leaves(frames, 3)))

    assert times_chosen([0] * 6) == [0]
    assert times_chosen([0, 0, 0, 0, 1, 1]) == [0, 4]
    assert len(times_chosen(range(8))) == 4


def test_a_relevant_scene_is_embedded_each_second_once_and_within_bounds(able, fakes, monkeypatch):
    def embedded(**scope):
        fakes.models.frames.calls.clear()
        able.ask("What colour is the canary?", strategy="hicrew", **scope)
        return fakes.models.frames.calls.count("yellow")

    assert 3 <= embedded() <= 6
    assert embedded() == 0
    monkeypatch.setattr(tree, "MAX_EMBEDDED_FRAMES", 2)
    assert embedded(cache=False) == 2


def test_a_small_vision_model_waits_for_no_embedding(indexed, fakes):
    fakes.models.frames.calls.clear()
    answer = indexed.ask("What is yellow?", options=["fox", "canary"], strategy="hicrew")
    assert details(answer, "tree.expand")
    assert "yellow" not in fakes.models.frames.calls


def test_a_count_of_more_scenes_than_it_looks_at_is_a_least_number(ask, monkeypatch):
    monkeypatch.setattr(hicrew, "MAX_COUNTED_SEGMENTS", 1)
    answer = ask("How many times is the fox seen?")
    assert (answer.answer, answer.sure) == ("at least 1", False)
