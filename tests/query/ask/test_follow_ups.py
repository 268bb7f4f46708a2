"""Questions that follow up an earlier answer."""

import json

import pytest

from longtake.app import Library
from longtake.app.cli.shared.reports import show_answer
from longtake.core.errors import InputError, NotFound
from tests.support.answers import details, spans, steps
from tests.support.media.programme import make_programme
from tests.support.servers.endpoint import Reply, sensibly

FROG = "What colour is the frog?"


def test_the_agent_is_told_the_conversation_in_any_process(able, endpoint, home):
    first = able.ask(FROG)
    second = able.ask("Is it still so?", after=first.id)
    able.close()
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as library:
        third = library.ask("And later?", after=f" {second.id.upper()} ")
    earlier = endpoint.calls[-1].opening["earlier"]
    assert [(each["question"], each["answer"]) for each in earlier] == [
        (FROG, "green"),
        ("Is it still so?", "green"),
    ]
    assert earlier[-1]["was_at"]
    assert len({first.id, second.id, third.id}) == 3


def test_a_follow_up_keeps_the_streams_and_times_unless_it_gives_its_own(able, tmp_path):
    able.index(make_programme(tmp_path / "pond.mp4", [("green", 2)]))
    first = able.ask(FROG, streams="programme", as_of=10)
    (kept,) = able.ask("And then?", after=first.id).coverage
    assert (kept.stream, kept.recorded) == ("programme", [(0, 10)])
    (other,) = able.ask("And there?", after=first.id, streams="pond").coverage
    assert other.stream == "pond"


@pytest.mark.parametrize("scope", [{"as_of": 10}, {"since": 9}, {"streams": "pond"}])
def test_an_earlier_answer_does_not_bring_in_footage_from_outside(able, endpoint, tmp_path, scope):
    able.index(make_programme(tmp_path / "pond.mp4", [("white", 2)]))
    first = able.ask(FROG, streams="programme")
    able.ask("What of it?", after=first.id, **scope)
    (earlier,) = next(c for c in reversed(endpoint.calls) if c.is_agent_turn).opening["earlier"]
    assert (first.answer, earlier["answer"], earlier["was_at"]) == ("green", None, [])


def test_the_same_range_of_streams_of_different_lengths_keeps_the_answer(able, endpoint, tmp_path):
    able.index(make_programme(tmp_path / "pond.mp4", [("white", 3)]))
    able.ask("And then?", after=able.ask(FROG, as_of="-1s").id)
    assert endpoint.calls[-1].opening["earlier"][0]["answer"] == "green"


def test_another_strategy_is_given_the_question_restated(able):
    first = able.ask(FROG)
    answer = able.ask("What colour is it?", after=first.id, strategy="mrvideo")
    assert answer.answer == "green"
    assert "frog" in details(answer, "follow-up")[0]


def test_small_models_look_near_the_last_answer_and_only_guess(library, tmp_path):
    library.index(make_programme(tmp_path / "p.mp4", [("red", 6), ("green", 24)]))
    first = library.ask("What is the green one?", since=28)
    answer = library.ask("Is it green?", after=first.id, since=0)
    assert "follow-up" in steps(answer, substituted=True)
    assert (answer.answered, answer.sure) == (True, False)
    assert all(start >= 6 for start, _ in spans(answer))
    missed = library.ask("Is there a fox, and is it red?", after=first.id, since=0)
    assert (missed.why_not, missed.answer[:24]) == ("not_all_read", "No answer was found near")
    assert "follow-up" not in steps(library.ask("What is it showing now?", after=first.id))
    assert "follow-up" not in steps(library.ask("Where is the fox?", after=first.id))


def test_an_answer_goes_with_its_footage(able, home):
    first = able.ask(FROG)
    able.remove("programme")
    with pytest.raises(NotFound, match="not kept"):
        able.ask("And then?", after=first.id)
    files = (path for path in (home / "archive").rglob("*") if path.is_file())
    assert not any(FROG.encode() in path.read_bytes() for path in files)


def test_a_wrong_id_is_refused(able):
    with pytest.raises(InputError, match="not an answer's id"):
        able.ask("And then?", after="../../catalog")
    with pytest.raises(NotFound):
        able.ask("And then?", after=able.ask(FROG).id[:-12] + "0" * 12)


def test_the_terminal_gives_the_id_and_takes_it_back(indexed, longtake):
    status, out, _ = longtake("ask", "What is the green one?")
    answer_id = out.partition("--after ")[2].split()[0]
    status, out, _ = longtake("ask", "What colour is it?", "--after", answer_id, "--json")
    assert status == 0
    assert json.loads(out)["trace"][0]["step"] == "follow-up"


def test_the_terminal_gives_an_id_and_advice_with_a_decline(indexed, longtake):
    out = longtake("ask", "How many times does the frog jump?")[1]
    assert "`longtake models set`" in out
    assert "--after " in out


def test_the_terminal_does_not_take_a_missing_count_for_no_tokens(able, endpoint, capsys):
    endpoint.rule = lambda call: Reply({"choices": sensibly(call).body["choices"]})
    show_answer(able.ask(FROG, max_calls=1), trace=True)
    assert "  1 call, 0 frames, no token count for 1 call, 0 cached" in capsys.readouterr().out
