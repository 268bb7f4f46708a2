"""What the steps that the papers' strategies share send to an able model, and take from it."""

import json
from functools import partial
from importlib.resources import files
from pathlib import Path

import pytest

from longtake.core.models.endpoint.client import EndpointModel
from longtake.query.ask.context.findings import FootageLine, Segment
from longtake.query.ask.context.screen_text import TextListing, showings
from longtake.query.ask.steps.counting import unit_in
from longtake.query.ask.steps.fitting import MAX_INSTRUCTION_CHARACTERS
from tests.support.able_replies import filled
from tests.support.answers import amending, calls_for, details, labels, spans
from tests.support.fake_text import Text, make_text_programme
from tests.support.media.programme import make_programme
from tests.support.servers.endpoint import says, sensibly

PAPERS = ("mrvideo", "hicrew")
SAID = "The pond is 40 metres deep."


@pytest.fixture
def ask(able):
    return partial(able.ask, strategy="mrvideo", cache=False)


@pytest.fixture
def news(remote_models, tmp_path):
    """Still shots, with a sentence said and a text shown in the green one."""
    (tmp_path / "news.srt").write_text(f"1\n00:00:04,000 --> 00:00:06,000\n{SAID}\n")
    shots = [("red", 2), ("green", 10)]
    remote_models.index(make_text_programme(tmp_path / "news.mp4", [Text("POND", 8, 12)], shots))
    return partial(remote_models.ask, strategy="mrvideo", cache=False)


def test_all_before_the_question_is_the_same_for_every_question(ask, endpoint):
    for strategy, form in zip(PAPERS, ("Reading", "Grades"), strict=True):
        for question in ("What colour is the frog?", "Is the fox red?"):
            ask(question, strategy=strategy)
        one, other = (json.dumps(call["messages"]) for call in calls_for(endpoint, form))
        shared = one.partition("What colour")[0]
        assert other.startswith(shared)
        assert "canary" in shared


def test_a_still_shot_sends_each_different_frame_once_beside_its_time(news, endpoint):
    endpoint.rule = amending("Seen", clearest_at="0:08.5")
    answer = news("What colour is the frog?")
    (look,) = calls_for(endpoint, "Seen")
    assert [label[:4] + label[6:-2] for label in labels(look)] == [
        "0:02, unchanged until 0:07",
        "0:08, unchanged until 0:11",
    ]
    assert "changes" in look.data["attend_to"]
    assert [(each.start, int(each.time), each.end) for each in answer.evidence] == [(2, 8, 12)]

    endpoint.calls.clear()
    news("What colour is the fox?")
    (look,) = calls_for(endpoint, "Seen")
    assert (look.colours, "changes" in json.dumps(look.data)) == (["red"], False)


def test_only_words_that_are_there_are_cited_and_only_those_that_say_it_are_sure(news, endpoint):
    def answering(strategy, answer, quote):
        def rule(call):
            fields = {"answer": answer, "quotes": [quote]}
            if call.form == "Opinion":
                fields = {"answers": [{"answer": answer, "confidence": 1}]}
            is_amended = call.form in ("Settled", "Opinion", "Verdict")
            return says(filled(call) | fields) if is_amended else sensibly(call)

        endpoint.calls.clear()
        endpoint.rule = rule
        return news("What depth do they say the frog's pond has?", strategy=strategy)

    for strategy in PAPERS:
        right = answering(strategy, "40 metres", "is 40 metres deep")
        assert (right.answer, right.sure, right.usage.frames) == ("40 metres", True, 0)
        assert [(each.quote, each.start, each.end) for each in right.evidence] == [(SAID, 4, 6)]
        assert not answering(strategy, "50 metres", "is 40 metres deep").sure
        written = answering(strategy, "yes", "POND (until 0:12)")
        assert (written.sure, "POND" in written.evidence[0].quote.upper()) == (True, True)
        made_up = answering(strategy, "50 metres", "is 50 metres deep")
        assert (made_up.sure, made_up.usage.frames > 0) == (False, True)
        assert not any("50" in (each.quote or "") for each in made_up.evidence)


def test_before_and_after_go_past_the_cut_but_not_past_the_range(ask):
    for strategy in PAPERS:
        after = ask("What comes after the whale?", strategy=strategy, until=16)
        assert after.examined[0].looked_at == [(8, 16)]
    assert ask("What comes before the whale?").examined[0].looked_at == [(3, 11.9)]


def test_a_look_gets_more_frames_once_and_only_of_footage_in_the_range(ask, endpoint):
    endpoint.rule = amending("Seen", look_again="0:11.0-0:19.0")
    answer = ask("What colour is the whale?", until=13)
    _, second = calls_for(endpoint, "Seen")
    assert (second.data["seen_so_far"], set(second.colours)) == ("blue", {"blue", "red"})
    assert answer.examined[0].looked_at == [(8, 13)]

    for wish in ("0:08.0-0:11.9", "9:00-9:30", "more, please"):
        endpoint.calls.clear()
        endpoint.rule = amending("Seen", look_again=wish)
        ask("What colour is the whale?")
        assert endpoint.forms().count("Seen") == 1


def test_only_a_look_that_can_get_more_frames_is_offered_them(ask, endpoint):
    endpoint.rule = amending("Seen", look_again="0:11.0-0:19.0")
    for strategy, expected in {"mrvideo": {0}, "uniform": set()}.items():
        endpoint.calls.clear()
        ask("What colour is the whale?", strategy=strategy, until=13)
        looks = calls_for(endpoint, "Seen")
        assert len(looks) > 1
        for part in ("messages", "response_format"):
            assert {n for n, e in enumerate(looks) if "look_again" in str(e[part])} == expected


def test_an_order_is_settled_from_when_each_thing_is_first_seen(ask, endpoint):
    for strategy in PAPERS:
        answer = ask("Which is first, the whale or the frog?", strategy=strategy)
        assert (answer.answer, answer.sure, "Seen" in endpoint.forms()) == ("frog", True, False)
        seen = [each["seen"] for each in endpoint.calls[-1].data["observations"]]
        assert (seen[0], seen[-1]) == (
            "frog, first seen here at 0:03.0. Listed.",
            "whale, first seen here at 0:08.0. Listed.",
        )


def test_a_count_is_told_its_unit_its_cuts_and_the_frame_that_repeats(ask, endpoint):
    answer = ask("How many shots show the fox or the frog?")
    first, second, *_ = sorted(calls_for(endpoint, "Tally"), key=labels)
    assert [call.data["first_picture_repeats"] for call in (first, second)] == [False, True]
    assert labels(second)[:2] == ["Picture 1, at 0:02.5", "Picture 2, at 0:03.0, after a cut"]
    assert {call.data["one_is"][:15] for call in (first, endpoint.calls[-1])} == {"One camera shot"}
    assert details(answer, "inspect.count")[0] == "it counts shots"


@pytest.mark.parametrize(
    ("question", "unit"),
    [
        ("How many shots does the striker take?", "events"),
        ("How many shots show the bridge?", "shots"),
        ("How many times is the goal replayed?", "showings"),
        ("How many different dogs are shown?", "individuals"),
    ],
)
def test_without_a_plan_the_wording_gives_the_unit(question, unit):
    assert unit_in(question) == unit


def test_quick_shots_are_read_as_one_scene_and_looked_at_together(
    remote_models, endpoint, tmp_path
):
    shots = [("white", 2), *[("red", 0.8), ("green", 0.8)] * 3, ("blue", 2)]
    remote_models.index(make_programme(tmp_path / "talk.mp4", shots), speech=False, ocr=False)
    answer = remote_models.ask("What does the red fox do?", strategy="mrvideo")
    scenes = calls_for(endpoint, "Reading")[0].data["scenes"]
    assert [scene.get("shots") for scene in scenes] == [None, 6, None]
    assert scenes[1]["caption"] == "The fox rests. It is calm. The frog rests."
    assert answer.examined[0].looked_at == [(2, 6.8)]


def test_the_subjects_guide_the_looks_and_a_readers_numbers_go_no_further(ask, endpoint):
    def rule(call):
        fields = {"subjects": [{"name": "frog", "looks": "small, wet"}], "reasoning": "Scene 2."}
        return says(filled(call) | fields) if call.form in ("Reading", "Aim") else sensibly(call)

    endpoint.rule = rule
    assert spans(ask("What colour is the frog?"))[0][0] == 3
    assert calls_for(endpoint, "Aim")[0].data["subjects"] == ["frog (small, wet)"]
    assert calls_for(endpoint, "Seen")[0].data["query"].endswith("frog (small, wet).")
    assert not any("Scene 2" in json.dumps(call.data) for call in endpoint.calls)


def test_every_call_fits_a_small_context(ask, endpoint, monkeypatch):
    most = 3400
    limit = property(lambda _: most, lambda *_: None)
    monkeypatch.setattr(EndpointModel, "max_characters", limit, raising=False)
    assert not ask("What colour is the whale?").limited
    assert sum(len(call.data["scenes"]) for call in calls_for(endpoint, "Reading")) == 5
    assert endpoint.forms().count("Reading") > 1

    endpoint.rule = amending("Seen", observation="It is blue. " * 300)
    for strategy in PAPERS:
        answer = ask("Why does the whale come?", strategy=strategy)
        assert (answer.answered, answer.limited, answer.sure) == (True, True, False)
    texts = (call["messages"] for call in endpoint.calls if not call.colours)
    assert max(sum(len(message["content"]) for message in each) for each in texts) <= most


def test_no_prompt_is_longer_than_the_room_kept_for_it():
    prompts = Path(str(files("longtake.query.ask"))).rglob("*.txt")
    assert max(len(path.read_text()) for path in prompts) <= MAX_INSTRUCTION_CHARACTERS


def test_text_is_listed_once_where_it_is_really_up():
    def shown(text, start, end, *, aside=False):
        place = None, start, end, (start + end) / 2
        return FootageLine(*place, quote=text, signal="text", text=text, is_aside=aside)

    lines = [
        shown("NEWS 24", 0, 12, aside=True),
        shown("Ada Okafor", 2, 10.8),
        shown("ARS 1-0 CHE", 3, 9, aside=True),
        shown("Storm warning", 12, 18),
        shown("NEWZ 24", 13, 40, aside=True),
        shown("Storm warning", 19, 26),
        shown("ARS 2-0 CHE", 22, 28, aside=True),
        shown("Ada Okafor", 32, 36),
    ]
    listing, joined = TextListing(), showings(lines)
    assert [listing.fields(Segment(None, at, at + 10, at), joined) for at in (0, 10, 20, 30)] == [
        {"text_on_screen": "Ada Okafor", "overlays": "NEWS 24 | ARS 1-0 CHE"},
        {"text_on_screen": "Storm warning (until 0:26)"},
        {"overlays": "ARS 2-0 CHE"},
        {"text_on_screen": "Ada Okafor"},
    ]
    assert TextListing().fields(Segment(None, 10, 11, 10), joined[1:2]) == {}

    readings = ["Demo copy 720", "Demo cony 720", "copy 720", "Demo copy 720"]
    marks = showings(shown(text, 10 * n, 10 * n + 7) for n, text in enumerate(readings))
    assert TextListing().fields(Segment(None, 0, 40, 0), marks) == {"overlays": "Demo copy 720"}
