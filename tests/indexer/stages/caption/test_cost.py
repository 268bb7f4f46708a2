"""What captions take of an endpoint: the estimate before, and the count after."""

import json

from longtake.app import Library
from tests.support.able_replies import scene_colours
from tests.support.media.programme import EDGES
from tests.support.servers.endpoint import Reply, says, sensibly

PICTURES_ONLY = {"speech": False, "ocr": False}


def estimate(home, **settings):
    with Library(home, vlm_url="http://127.0.0.1:1/v1", vlm_model="able", **settings) as library:
        return library.estimate()


def counted(info):
    return info.cost.calls, info.cost.input_tokens, info.cost.output_tokens


def served(calls):
    """Return the scripted server's own count for this many calls."""
    return calls, 100 * calls, 10 * calls


def test_a_local_model_has_no_estimate_and_no_cost(library, programme):
    assert (library.estimate(), library.index(programme, **PICTURES_ONLY).cost) == (None, None)


def test_the_estimate_follows_the_limits_on_calls_and_pictures(fakes, home):
    free = estimate(home)
    assert free.calls[0] == 140 < 1000 < free.calls[1]
    assert f"140 to {free.calls[1]:,} calls" in free.summary
    held = estimate(home, caption_calls_per_hour=333)
    assert (held.calls, held.input_tokens[0]) == ((140, 333), free.input_tokens[0])
    assert free.input_tokens[1] * 333 / free.calls[1] < held.input_tokens[1] < free.input_tokens[1]
    assert "caption_calls_per_hour" in held.summary
    assert "about 25 calls" in estimate(home, caption_calls_per_hour=25).summary
    assert estimate(home, frames_per_call=2).input_tokens[1] < free.input_tokens[1]
    assert estimate(home, vlm_ability="small").output_tokens[1] < free.output_tokens[1]


def test_failed_calls_count_and_nothing_is_counted_twice(fakes, home, endpoint, programme):
    endpoint.queue = [says("no JSON")]
    endpoint.rule = lambda call: (
        says(None, refusal="No") if "green" in scene_colours(call) else sensibly(call)
    )
    settings = {"vlm_url": endpoint.url, "vlm_model": "able", "endpoint_concurrency": 1}
    with Library(home, **settings) as library:
        info = library.index(programme, **PICTURES_ONLY)
    assert (counted(info), info.cost.seconds) == (served(len(EDGES) + 1), 15)
    endpoint.rule = sensibly
    with Library(home, **settings) as library:
        info = library.retry("programme")
        assert library.retry("programme").cost == info.cost
    assert (counted(info), info.cost.seconds) == (served(len(endpoint.calls)), 20)
    assert info.cost.calls == len(EDGES) + 2
    assert info.cost.pictures == sum(len(call.colours) for call in endpoint.calls)
    with Library(home) as library:
        assert library.reindex().streams[0].cost == info.cost


def test_a_job_that_died_after_its_reply_neither_pays_nor_counts_again(
    fakes, remote_models, endpoint, programme
):
    embed, faults = fakes.models.subjects.embed, [MemoryError()]

    def failing_once(crop):
        if faults:
            raise faults.pop()
        return embed(crop)

    fakes.models.subjects.embed = failing_once
    info = remote_models.index(programme, **PICTURES_ONLY)
    assert (counted(info), len(endpoint.calls), faults) == (served(len(EDGES)), len(EDGES), [])


def test_another_model_starts_the_count_again_and_missing_counts_are_named(
    fakes, home, endpoint, programme
):
    with Library(home, vlm_url=endpoint.url, vlm_model="tiny", vlm_ability="small") as library:
        assert counted(library.index(programme, **PICTURES_ONLY)) == served(2 * len(EDGES))
    endpoint.rule = lambda call: Reply({"choices": sensibly(call).body["choices"]})
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as library:
        cost = library.retry("programme").cost
    assert (cost.calls, cost.calls_without_tokens, cost.input_tokens) == (len(EDGES), len(EDGES), 0)
    assert cost.summary.endswith("the server counted no tokens.")


def test_the_terminal_gives_the_estimate_before_and_the_cost_after(
    longtake, endpoint, programme, monkeypatch
):
    monkeypatch.setenv("LONGTAKE_VLM_URL", endpoint.url)
    monkeypatch.setenv("LONGTAKE_VLM_MODEL", "able")
    _, out, err = longtake("index", programme, "--no-captions", "--no-speech", "--no-ocr")
    assert "calls" not in out + err
    _, out, err = longtake("index", programme, "--no-speech", "--no-ocr")
    assert err.index("calls for each hour of footage") < err.index("caption_cost")
    assert "For all 0:20 of this footage, that is about 1 to 10 calls" in err
    took = "programme: Captions for 0:20 of footage took 5 calls with"
    assert took in out
    assert "500 tokens in and 50 out." in longtake("streams")[1]
    assert json.loads(longtake("streams", "--json")[1])["streams"][0]["cost"]["calls"] == 5
