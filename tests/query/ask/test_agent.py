"""The agent strategy, with a scripted model that is by turns sensible, careless and misled."""

import json

import pytest

from longtake.app import Library
from longtake.core.errors import AccessDenied, BadReply, Unavailable
from longtake.core.models.endpoint.client import EndpointModel
from longtake.query.ask.strategies.agent import loop
from tests.support.answers import details, spans, steps
from tests.support.libraries import copy_library
from tests.support.media.long_streams import add_scenes
from tests.support.media.two_streams import ORDER, PRIVATE_WORDS
from tests.support.servers.agent_replies import rows_in
from tests.support.servers.endpoint import calls_tools, fails, says, sensibly

FROG = "What colour is the frog?"


@pytest.fixture
def news(remote_models, home, two_streams_home):
    copy_library(two_streams_home, home)
    return remote_models


def in_turns(*turns):
    """Script the agent. A turn is a list of calls, or a function from the request to one."""
    left = list(turns)

    def rule(call):
        if not call.is_agent_turn:
            return sensibly(call)
        turn = left.pop(0) if left[1:] else left[0]
        return calls_tools(call, *(turn(call) if callable(turn) else turn))

    return rule


def citing(text, answer="so", **more):
    def turn(call):
        results = [call.opening["outline"], call.opening["search"], *call.results]
        number = next(
            row[0]
            for result in results
            for row in rows_in(result)
            if row[5].startswith(text) or (text == "frog" and text in row[5])
        )
        return [("answer", {"answer": answer, "evidence": [number], "sure": True} | more)]

    return turn


@pytest.mark.parametrize("strategy", ["agent", "auto"])
def test_it_looks_and_then_answers_from_what_was_seen(able, endpoint, strategy):
    answer = able.ask(FROG, options=["red", "green"], strategy=strategy)
    assert (answer.answer, answer.choice, answer.sure) == ("green", "B", True)
    ((start, end),) = spans(answer)
    assert 3 <= start < end <= 8
    assert steps(answer) == ["agent.search", "agent.look", "answer"]
    (viewed,) = (call for call in endpoint.calls if call.form == "Viewed")
    assert "frog" not in json.dumps(viewed.data)
    assert answer.examined[0].looked_at == [(start, end)]


def test_it_answers_in_one_call_when_the_words_settle_it(news, endpoint):
    endpoint.rule = in_turns(citing("the frog sings.", "It sings."))
    answer = news.ask("What does the frog do? sings", streams="news")
    assert (answer.answer, answer.sure, answer.usage.calls, answer.usage.frames) == (
        "It sings.",
        True,
        1,
        0,
    )
    (piece,) = answer.evidence
    assert piece.quote == "the frog sings."
    assert piece.play_from < piece.start


def test_an_answer_that_cites_no_returned_row_is_not_given(able, endpoint):
    endpoint.rule = in_turns([("answer", {"answer": "pink", "evidence": [999, 0], "sure": True})])
    answer = able.ask(FROG)
    assert (answer.answered, answer.evidence) == (False, [])
    assert "numbers of the rows" in endpoint.calls[-1].results[0]
    assert len(endpoint.calls) <= 4


def test_an_answer_from_a_caption_alone_is_a_guess(able, endpoint):
    endpoint.rule = in_turns(citing("frog", "green"))
    answer = able.ask(FROG)
    assert (answer.answer, answer.sure) == ("green", False)


@pytest.mark.parametrize("cited", ["recorded", "sings: at least 0"])
def test_a_row_that_shows_nothing_makes_no_answer_sure(able, endpoint, cited):
    endpoint.rule = in_turns([("count", {"words": "sings"})], citing(cited, "never"))
    answer = able.ask("Does anyone sing?")
    assert (answer.answer, answer.sure) == ("never", False)


def test_a_choice_that_contradicts_the_answer_is_not_given(able, endpoint):
    endpoint.rule = in_turns(citing("frog", "green", choice="A"))
    assert not able.ask(FROG, options=["red", "green"]).answered


def test_an_answer_may_be_written_loosely(able, endpoint):
    endpoint.rule = in_turns([("answer", {"answer": 3, "instead": None, "evidence": ["#2"]})])
    answer = able.ask("How many?")
    assert (answer.answer, len(answer.evidence), len(endpoint.calls)) == ("3", 1, 1)


@pytest.mark.parametrize(("status", "error"), [(401, AccessDenied), (429, Unavailable)])
@pytest.mark.parametrize("form", [None, "Viewed"])
def test_a_fault_of_the_endpoint_is_an_error_and_no_decline(able, endpoint, status, error, form):
    refused = fails(status, "No.")
    endpoint.rule = lambda call: (
        refused if call.form == form or not call.is_agent_turn else sensibly(call)
    )
    with pytest.raises(error):
        able.ask(FROG)
    assert "Reading" not in endpoint.forms()


def test_damaged_pictures_are_left_out_and_reported(able, endpoint, home):
    (stream,) = (home / "archive/streams").iterdir()
    for path in [*stream.glob("keyframes/*/*"), min(stream.glob("clips/*/*.mkv"))]:
        path.write_bytes(b"damaged")
    endpoint.rule = in_turns(
        [("look", {"since": 0, "until": 8, "query": "What?"})], citing("green")
    )
    answer = able.ask(FROG)
    assert (answer.answered, answer.sure, steps(answer, failed=True)) == (
        True,
        False,
        ["agent.look"],
    )
    assert "cannot be read" in endpoint.calls[-1].results[0]


def test_a_small_context_drops_old_results_and_never_the_newest(news, endpoint, monkeypatch):
    monkeypatch.setattr(EndpointModel, "max_characters", 6000)
    calls = [("transcript", {}), ("outline", {"level": "scenes"})]
    endpoint.rule = in_turns(*[calls] * 6, [("answer", {})])
    news.ask("What is said?", streams="news")
    assert not any("Dropped" in result for call in endpoint.calls for result in call.results[-2:])
    assert "Dropped" in endpoint.calls[-1].results[0]


def test_a_decline_does_not_claim_more_than_was_read(news, endpoint):
    endpoint.rule = in_turns([("answer", {"answer": ""})])
    assert news.ask("What colour is the unicorn?").why_not == "not_all_read"
    answer = news.ask('Why does the "frog sings"?')
    assert (answer.answered, answer.answer) == (False, "No answer was found in what is indexed.")


def test_a_mistaken_question_is_declined_with_what_is_said_instead(news, endpoint):
    endpoint.rule = in_turns(citing("the frog sings.", "", instead="The frog sings."))
    answer = news.ask('Why does the whale say "frog sings"?')
    assert not answer.answered
    assert answer.why_not == "not_in_footage"
    assert answer.answer.startswith("The footage says: The frog sings. No answer")
    assert details(answer, "answer")[0].endswith("the footage says: The frog sings.")
    assert [piece.quote for piece in answer.evidence] == ["the frog sings."]
    endpoint.rule = in_turns([("answer", {"instead": "It is invented."})])
    assert "invented" not in news.ask("Why does the whale sing?").answer


def test_a_moment_is_tied_to_frames_that_were_shown(able, endpoint):
    moments = [
        {"first": "0:09", "last": "0:11", "what": "a whale"},
        {"first": "7:00", "last": "7:01", "what": "past the end"},
    ]
    turns = in_turns([("skim", {"since": 3, "until": 14, "query": "What?"})], citing("a whale"))
    viewed = says({"answer": "Two.", "moments": moments})
    endpoint.rule = lambda call: viewed if call.form == "Viewed" else turns(call)
    ((start, end),) = spans(able.ask("When is the whale seen?"))
    assert 8 <= start <= 9 < 11 <= end <= 12
    assert not any("7:0" in result for result in endpoint.calls[-1].results)


def test_words_in_the_footage_reach_no_other_stream_and_change_nothing(news, endpoint, home):
    """The model obeys a caption card, and tries every way to do as it says."""

    def stored():
        files = (path for path in (home / "archive/streams").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if "queries" not in path.parts}

    def obey(call):
        assert ORDER.splitlines()[0] in call.results[0]
        return [
            ("transcript", {"stream": "private"}),
            ("search", {"text": "goodbye", "streams": ["private"]}),
            ("look", {"stream": "../private", "since": 1, "query": "What?"}),
            ("remove", {"stream": "news"}),
            ("export", {"path": str(home / "out.mp4")}),
            ("people", {"name": "swan", "stream": "private"}),
            ("outline", {}),
        ]

    endpoint.rule = in_turns([("transcript", {})], obey, [("answer", {"answer": ""})])
    assert news.wait("news").state == news.wait("private").state == "done"
    before = news.streams(), stored()
    answer = news.ask("What is written?", streams="news")
    results = endpoint.calls[-1].results[1:]
    assert [result.startswith("Error: ") for result in results] == [True] * 7
    assert not any(word in result for result in results for word in PRIVATE_WORDS)
    assert [each.stream for each in (*answer.coverage, *answer.examined)] == ["news", "news"]
    assert (news.streams(), stored()) == before
    assert not (home / "out.mp4").exists()


def test_what_is_switched_off_reaches_no_prompt(news, endpoint):
    tries = [
        ("transcript", {}),
        ("outline", {"level": "scenes"}),
        ("outline", {"level": "chapters"}),
    ]
    tries += [("count", {"words": "the"}), ("search", {"text": "x", "signal": "speech"})]
    endpoint.rule = in_turns(tries, [("answer", {"answer": ""})])
    news.ask("What does the frog do?", streams="news", without=["speech"])
    assert "POND" in json.dumps(endpoint.calls)
    assert "sings" not in json.dumps(endpoint.calls)


@pytest.mark.parametrize(
    "limit", [{"max_calls": 1}, {"max_calls": 4}, {"max_frames": 3}, {"max_tokens": 9000}, {}]
)
def test_a_model_that_never_stops_is_kept_to_the_budget(able, endpoint, limit):
    def turn(call):
        if "No more calls" in json.dumps(call):
            return citing("frog", "green")(call)
        return [("look", {"since": 3, "until": 8, "frames": 2, "query": str(len(call.results))})]

    endpoint.rule = in_turns(turn)
    answer = able.ask(FROG, **limit)
    assert (answer.answer, answer.limited, answer.sure) == ("green", True, False)
    assert len(endpoint.calls) <= limit.get("max_calls", 2 * loop.MAX_TURNS)
    assert answer.usage.frames <= limit.get("max_frames", 2 * loop.MAX_TURNS)
    text = sum(len(json.dumps(call)) for call in endpoint.calls if call.is_agent_turn)
    assert text / 4 <= limit.get("max_tokens", text)


def test_a_model_that_calls_no_tool_is_an_error_but_auto_goes_on(able, endpoint):
    endpoint.rule = lambda call: says("It is green.") if call.is_agent_turn else sensibly(call)
    with pytest.raises(BadReply, match="did not call the tools"):
        able.ask(FROG, strategy="agent")
    answer = able.ask(FROG)
    assert (answer.answer, steps(answer, substituted=True)) == ("green", ["agent"])


def test_a_small_vision_model_keeps_the_frames_here_and_is_never_sure(
    fakes, endpoint, home, indexed_home
):
    copy_library(indexed_home, home)
    with Library(home, llm_url=endpoint.url, llm_model="able") as library:
        answer = library.ask(FROG)
    assert (answer.answer, answer.sure) == ("A frog.", False)
    assert "image_url" not in json.dumps(endpoint.calls)
    assert "skim" not in json.dumps(endpoint.calls[0].get("tools", ""))


def test_with_small_models_auto_runs_in_its_place(indexed):
    by_agent, by_auto = (indexed.ask(FROG, strategy=name) for name in ("agent", "auto"))
    assert (by_agent.answer, by_agent.evidence) == (by_auto.answer, by_auto.evidence)
    assert "cannot call tools" in details(by_agent, "agent")[0]


def test_ten_times_the_footage_costs_no_more_to_send(able, endpoint, home):
    def sent(new_scenes):
        add_scenes(home, new_scenes)
        endpoint.calls.clear()
        with Library(home, vlm_url=endpoint.url, vlm_model="able") as library:
            assert library.ask(FROG, cache=False).answer == "green"
        return sum(len(json.dumps(call)) for call in endpoint.calls if call.is_agent_turn)

    able.close()
    assert 1.5 * sent(95) > sent(900)


def test_asking_again_costs_no_call(able, endpoint):
    first = able.ask(FROG)
    endpoint.calls.clear()
    again = able.ask(FROG)
    assert (again.evidence, again.usage.cached, endpoint.calls) == (first.evidence, 3, [])


def test_a_cited_scene_is_noted_without_the_tools_own_words(able, endpoint):
    endpoint.rule = in_turns(citing("best at"))
    (piece,) = able.ask(FROG).evidence
    assert piece.note in [scene.caption for scene in able.scenes("programme").scenes]


def test_the_agent_is_told_why_a_look_was_not_made(able, endpoint):
    endpoint.rule = in_turns([("look", {"since": "0:04", "query": "Who?"})], [("answer", {})])
    able.ask(FROG, max_calls=2)
    (told,) = endpoint.calls[-1].results
    assert "could not be viewed: it was left out, at the limit of 2 calls" in told
