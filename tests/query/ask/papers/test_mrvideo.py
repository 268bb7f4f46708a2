"""MR. Video with an able model, through the real client."""

from functools import partial

import pytest

from longtake.app import Library
from longtake.query.ask.steps import scene_runs
from tests.support.answers import amending, calls_for, spans, steps
from tests.support.media.programme import make_programme
from tests.support.servers.endpoint import says, sensibly


@pytest.fixture
def ask(able):
    return partial(able.ask, strategy="mrvideo", cache=False)


def test_every_scene_is_read_and_the_candidates_are_looked_at_densely(ask, endpoint):
    answer = ask("What colour is the frog?", options=["red", "green"])
    assert (answer.answer, answer.choice, spans(answer)[0][0]) == ("green", "B", 3)
    assert endpoint.forms() == ["Reading", "Aim", "Seen", "Seen", "Settled"]
    assert len(endpoint.calls[0].data["scenes"]) == 5
    looks = calls_for(endpoint, "Seen")
    assert {look.data["query"] for look in looks} == {"What colour is it?"}
    assert [colour for look in looks for colour in look.colours] == ["green"] * 5
    assert list(answer.usage.model_dump().values()) == [5, 5, 500, 50, 0, 0]
    (examined,) = answer.examined
    assert (examined.read, examined.looked_at) == ([(0, 20)], [(3, 8)])
    assert steps(answer, substituted=True) == []

    endpoint.calls.clear()
    ask("Is it the same fox each time?")
    together = endpoint.calls[-2]
    assert (together.data["query"], together.colours) == ("Is it the same one?", ["red", "red"])
    assert endpoint.calls[-1].data["across_scenes"]


def test_a_count_lists_its_occurrences_and_one_across_an_edge_is_one(
    remote_models, endpoint, tmp_path
):
    shots = [("red", 40), ("green", 3), ("red", 3)]
    remote_models.index(make_programme(tmp_path / "tv.mp4", shots), speech=False, ocr=False)
    assert len(remote_models.scenes("tv").scenes) == 4
    question, options = "How many times is the fox seen?", ["Once", "Twice", "Three times"]
    for strategy in ("mrvideo", "hicrew"):
        answer = remote_models.ask(question, options=options, strategy=strategy)
        assert (answer.answer, answer.choice, spans(answer)) == ("2", "B", [(0, 40), (43, 46)])
        assert [each.note for each in answer.evidence] == ["1 of 2: red", "2 of 2: red"]

    endpoint.rule = amending("Counted", distinct=[{"numbers": [2, 1, 9]}, {"numbers": [2]}])
    assert remote_models.ask(question, cache=False, strategy="mrvideo").answer == "1"
    endpoint.rule = lambda call: says("?") if call.colours[-1:] == ["green"] else sensibly(call)
    answer = remote_models.ask("How many fox or frog visits?", cache=False, strategy="mrvideo")
    assert answer.answer == "at least 2"


def test_one_failed_reading_costs_its_own_run_and_is_reported(ask, endpoint, monkeypatch):
    monkeypatch.setattr(scene_runs, "SCENES_PER_RUN", 2)

    def garbling(call):
        second_run = call.form == "Reading" and "whale" in call.data["scenes"][0]["caption"]
        return says("not JSON") if second_run else sensibly(call)

    endpoint.rule = garbling
    answer = ask("What colour is the frog?")
    (failed,) = [step for step in answer.trace if step.failed]
    assert (answer.answer, failed.detail[:19]) == ("green", "programme 0:08-0:14")
    assert answer.examined[0].read == [(0, 8), (14, 20)]


def test_what_a_model_makes_up_or_declines_is_no_evidence(ask, endpoint):
    candidates = [{"scene": number, "why": "", "confidence": 1} for number in (0, 3, 77)]
    endpoint.rule = amending("Reading", candidates=candidates)
    assert spans(ask("Which?")) == [(8, 11.9)]

    endpoint.rule = amending("Settled", answered=False)
    answer = ask("What is the frog called?")
    # Speech and text are off, so it may be there.
    assert (answer.answered, answer.why_not, answer.evidence) == (False, "not_all_read", [])
    guess = ask("What is the frog called?", options=["red", "green"])
    assert (guess.answered, guess.choice) == (False, "B")


def test_footage_with_no_caption_yet_is_found_by_picture(remote_models, programme):
    remote_models.index(programme, captions=False)
    assert spans(remote_models.ask("Is anything blue?", strategy="mrvideo")) == [(8, 11.9)]


def test_a_language_model_alone_is_sent_no_pictures(indexed, home, endpoint):
    indexed.close()
    with Library(home, llm_url=endpoint.url, llm_model="brain") as library:
        answer = library.ask("What is the frog?", strategy="mrvideo")
    assert (answer.answer, endpoint.forms()) == ("A frog.", ["Reading", "Aim", "Settled"])
    assert not any(call.colours for call in endpoint.calls)
    assert steps(answer, substituted=True) == ["inspect.local", "inspect.global"]
