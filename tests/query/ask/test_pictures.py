"""Open questions that small models answer from frames.

The programme: red to 3 s, green to 8, blue to 11.9, red to 14 and yellow to 20.
"""

import pytest

from longtake.app import Library
from tests.support.answers import STRATEGIES, spans
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import make_programme


@pytest.fixture
def replying(fakes, monkeypatch):
    """Make the vision model give these free replies in turn, and then repeat the last."""

    def set_replies(*replies):
        vlm, left = fakes.models.vlm, list(replies)

        def generate(request):
            if "yes or no" in request.instructions:
                return type(vlm).generate(vlm, request)
            return left.pop(0) if left[1:] else left[0]

        monkeypatch.setattr(vlm, "generate", generate)

    return set_replies


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_question_that_no_frame_can_answer_gets_no_look(indexed, strategy):
    for question in (
        "How much did the blue whale cost?",
        "Who painted the red door?",
        "When was the green bridge built?",
        "What colour is the red tie of Ben Hall?" if strategy != "uniform" else "Who won?",
        "Welche Farbe hat das red Auto?",
    ):
        answer = indexed.ask(question, strategy=strategy)
        assert (answer.answered, answer.usage.frames) == (False, 0), question


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_vision_model_supplies_no_name_number_or_quote(indexed, replying, strategy):
    for reply in ("It is Moby Dick.", "A whale of 30 tons.", 'A sign with "keep out".'):
        replying(reply)
        answer = indexed.ask("What is blue?", strategy=strategy, cache=False)
        assert not answer.answered
        assert any("not read or heard" in step.detail for step in answer.trace)


def test_a_name_on_the_screen_may_be_repeated(library, replying, tmp_path):
    sign = Text("LEEDS", 1, 5)
    library.index(make_newscast(tmp_path / "a.mkv", [("red", 6)], [], [sign]), captions=False)
    for reply, answered in {"It is in Leeds.": True, "It is in York.": False}.items():
        replying(reply)
        assert library.ask("Where is the red one?", cache=False).answered == answered


def test_an_answer_that_nothing_bears_out_is_withdrawn(indexed, replying):
    replying("A submarine.", "A boat.")
    answer = indexed.ask("What is blue?", cache=False)
    assert (answer.answered, answer.evidence) == (False, [])
    assert answer.trace[-1].detail == "neither the frame model nor a second look agrees"


def test_the_frame_model_alone_can_bear_an_answer_out(indexed, replying):
    replying("Blue.", "Grey.")
    assert indexed.ask("What colour is shown at 0:09?", cache=False).answer == "Blue."


def test_a_reply_that_repeats_the_question_is_no_answer(indexed):
    assert not indexed.ask("Where is the blue whale?").answered


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_what_a_question_assumes_must_be_there(indexed, strategy):
    for question in ("Where is the unicorn?", "What colour is the blue whale's hat?"):
        answer = indexed.ask(question, strategy=strategy)
        assert (answer.answered, answer.why_not, answer.evidence) == (False, "not_in_footage", [])
        guess = indexed.ask(question, options=["here", "there"], strategy=strategy)
        assert (guess.answered, guess.choice in ("A", "B")) == (False, True)


def test_a_premise_that_a_limit_left_unchecked_does_not_count_as_seen(indexed):
    answer = indexed.ask("What is the blue whale holding in the hat?", max_calls=1)
    assert (answer.answered, answer.limited) == (False, True)


def test_when_something_is_seen_is_a_time_in_the_footage(indexed, replying, tmp_path):
    replying("At 10:00 AM.")
    answer = indexed.ask("When does the blue whale appear?")
    assert (answer.answer, spans(answer)) == ("At 0:08.", [(8, 11.9)])
    assert spans(indexed.ask("When do we first see the red fox?")) == [(0, 3)]
    assert indexed.ask("Is there a blue whale?").answer == "Yes, at 0:08."
    for question in ("When does the blue hat appear?", "Is there a unicorn?"):
        assert not indexed.ask(question).answered
    indexed.index(make_programme(tmp_path / "lake.mp4", [("white", 2)]))
    assert indexed.ask("When is the white swan shown?").answer == "At 0:01 in lake."


def test_yes_or_no_is_asked_of_two_frames(indexed, fakes, monkeypatch):
    assert indexed.ask("Is the blue whale swimming?").answer == "Yes."
    assert indexed.ask("Is the blue whale wearing a hat?").answer == "No."
    chances = iter([0.9, 0.1])
    monkeypatch.setattr(fakes.models.vlm, "score_choices", lambda *_: [p := next(chances), 1 - p])
    assert not indexed.ask("Is it blue?", cache=False).answered


def test_a_question_with_no_subject_says_which_moment_it_describes(indexed):
    answer = indexed.ask("What can be seen?", since=8, until=11)
    assert answer.answer == "At 0:08: A whale."


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_what_takes_reasoning_is_declined_with_the_best_moments(indexed, strategy):
    for question, moments in {
        "How many times is red seen?": [(0, 3), (11.9, 14)],
        "How many times is red seen after 0:10?": [(11.9, 14)],
        "How many blue whales are there?": [(8, 11.9)],
        "Why is it green?": [(3, 8)],
    }.items():
        answer = indexed.ask(question, strategy=strategy)
        assert (answer.why_not, spans(answer)) == ("needs_able_model", moments), question
        assert (answer.usage.frames, "needs a larger model" in answer.answer) == (0, True)
    guess = indexed.ask("How many times is red seen?", options=["1", "two"], strategy=strategy)
    assert (guess.answered, guess.choice) == (False, "B")
    assert indexed.ask("Why did the unicorn resign?", strategy=strategy).evidence == []


def test_an_option_that_must_be_read_or_heard_is_only_a_choice(indexed):
    answer = indexed.ask("What did the green party promise?", options=["a fox", "a frog"])
    assert (answer.answered, answer.choice) == (False, "B")


def test_an_able_language_model_cannot_make_a_small_vision_model_count(indexed, endpoint, home):
    indexed.close()
    with Library(home, llm_url=endpoint.url, llm_model="able") as library:
        answer = library.ask("How many times is the fox seen?", strategy="mrvideo")
    assert (answer.why_not, sorted(spans(answer))) == ("needs_able_model", [(0, 3), (11.9, 14)])


@pytest.mark.parametrize(
    ("in_full", "given"), [("It is a whale.", "Whale."), ("It is Whale.", None)]
)
def test_one_word_is_not_given_if_a_sentence_shows_it_to_be_a_name(
    indexed, fakes, monkeypatch, in_full, given
):
    def generate(request):
        return in_full if "complete" in request.instructions else "Whale."

    vlm = fakes.models.vlm
    monkeypatch.setattr(vlm, "generate", generate)
    monkeypatch.setattr(vlm, "score_choices", lambda *_: [0.99, 0.01])
    answer = indexed.ask("What is blue?", cache=False)
    assert (answer.answer if answer.answered else None) == given
