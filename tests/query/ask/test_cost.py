"""Limits, concurrency, progress and cancelling."""

import threading

import httpx2
import pytest

from longtake.app import Library, LongtakeError
from longtake.app.cli import run
from longtake.core.errors import Stopped
from longtake.core.telemetry import metrics
from longtake.query.ask.steps import scene_runs
from longtake.query.service import QueryService
from tests.query.client import owner_client
from tests.support.processes import eventually
from tests.support.servers.endpoint import says, sensibly

WHY = "Why does the fox meet the frog?"


def test_no_strategy_goes_past_a_limit_and_each_says_that_it_met_one(able, endpoint):
    for strategy in ("mrvideo", "hicrew", "uniform"):
        for limit in ({"max_calls": 2}, {"max_frames": 2}, {"max_tokens": 4000}):
            endpoint.calls.clear()
            answer = able.ask(WHY, strategy=strategy, cache=False, **limit)
            usage, frames = answer.usage, sum(len(call.colours) for call in endpoint.calls)
            assert (usage.calls, usage.frames) == (len(endpoint.calls), frames)
            assert answer.limited, (strategy, limit)
            assert usage.calls <= limit.get("max_calls", usage.calls)
            assert usage.frames <= limit.get("max_frames", usage.frames)

    endpoint.rule = lambda call: says("?") if call.form == "Reading" else sensibly(call)
    endpoint.calls.clear()
    with pytest.raises(LongtakeError, match="JSON"):
        able.ask("What is blue?", max_calls=5, cache=False, strategy="mrvideo")
    assert len(endpoint.calls) == 4, "Repeats count too, and the last call is kept for the answer"


def test_tokens_are_limited_by_what_the_server_counts(able, endpoint):
    def dearly(call):
        reply = sensibly(call)
        reply.body["usage"]["prompt_tokens"] = 20_000
        return reply

    endpoint.rule = dearly
    answer = able.ask(WHY, strategy="hicrew", max_tokens=90_000)
    assert answer.limited
    assert answer.usage.calls <= 7


def test_past_a_limit_it_reads_near_the_hits_and_says_where(able, endpoint, monkeypatch, capsys):
    monkeypatch.setattr(scene_runs, "SCENES_PER_RUN", 1)
    question = "What colour is the yellow canary?"
    answer = able.ask(question, strategy="mrvideo", max_calls=4)
    assert (answer.answer, answer.limited) == ("yellow", True)
    assert answer.examined[0].read == [(14, 20)]
    assert run(["ask", question, "--strategy", "mrvideo", "--max-calls", "4"]) == 0
    assert "read 0:14-0:20" in capsys.readouterr().out


def test_a_request_cannot_raise_the_services_limit(able, endpoint, home):
    able.close()
    with Library(home, vlm_url=endpoint.url, vlm_model="able", ask_max_calls=3) as library:
        assert library.ask(WHY, max_calls=100, strategy="mrvideo").usage.calls <= 3


def test_map_calls_overlap_up_to_the_endpoints_concurrency(able, endpoint, monkeypatch):
    monkeypatch.setattr(scene_runs, "SCENES_PER_RUN", 1)
    release = threading.Event()
    endpoint.rule = lambda call: (call.form != "Reading" or release.wait(20)) and sensibly(call)
    asking = threading.Thread(target=able.ask, args=[WHY], kwargs={"strategy": "mrvideo"})
    asking.start()
    eventually(lambda: len(endpoint.calls) >= 4)
    asking.join(0.2)
    assert len(endpoint.calls) == 4
    release.set()
    asking.join()
    assert endpoint.forms().count("Reading") == 5


def test_progress_is_told_and_a_cancelled_question_makes_no_more_calls(able, endpoint):
    told = []
    answer = able.ask("What colour is the whale?", strategy="mrvideo", on_progress=told.append)
    assert [(each.step, each.done, each.total) for each in told[:2]] == [
        ("intention.map", 0, 1),
        ("intention.map", 1, 1),
    ]
    assert told[-1].usage == answer.usage

    cancelled = metrics.questions.labels("hicrew", "cancelled")._value
    before, held = cancelled.get(), threading.Event()
    endpoint.rule = lambda call: (held.wait(1) or True) and sensibly(call)
    endpoint.calls.clear()

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        able.ask(WHY, strategy="hicrew", on_progress=interrupt)
    eventually(lambda: cancelled.get() == before + 1)
    assert len(endpoint.calls) <= 1


def test_hanging_up_on_the_route_without_events_cancels_the_question(able, home, monkeypatch):
    stopped, ask = threading.Event(), QueryService.ask

    def ask_once_stopped(service, request, stop, report):
        assert stop.wait(20)
        with pytest.raises(Stopped):
            ask(service, request, stop, report)
        stopped.set()

    monkeypatch.setattr(QueryService, "ask", ask_once_stopped)
    with owner_client(home, "/v1") as http, pytest.raises(httpx2.ReadTimeout):
        http.post("/ask", json={"question": WHY}, timeout=httpx2.Timeout(20, read=0.2))
    assert stopped.wait(20)
