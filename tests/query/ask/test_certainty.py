"""When an answer is sure, and why there is none."""

import pytest

from longtake.app import Library
from tests.support.answers import amending
from tests.support.fake_speech import make_talk
from tests.support.media.programme import make_programme
from tests.support.processes import eventually

SEARCHING = ("auto", "mrvideo", "hicrew")


@pytest.mark.parametrize("strategy", SEARCHING)
def test_an_answer_is_sure_only_if_the_looks_agree(indexed, fakes, monkeypatch, strategy):
    def ask():
        return indexed.ask(
            "What is green?", options=["fox", "frog"], strategy=strategy, cache=False
        )

    assert ((answer := ask()).answer, answer.sure) == ("frog", True)
    monkeypatch.setattr(fakes.models.vlm, "score_choices", lambda _, replies: [0.5] * len(replies))
    assert not ask().sure


def test_an_option_on_which_the_two_models_differ_is_not_sure(indexed, fakes, monkeypatch):
    def sees_white(request, replies):
        return [0.95 if f"{each}. white" in request.data else 0.05 for each in replies]

    monkeypatch.setattr(fakes.models.vlm, "score_choices", sees_white)
    answer = indexed.ask("What colour is the one at 0:05?", options=["green", "white"])
    assert (answer.trace[-2].detail.endswith("white"), answer.sure) == (True, False)


def test_an_able_model_that_goes_against_what_was_seen_is_not_sure(able, endpoint):
    question = {"question": "What colour is the frog?", "options": ["green", "red"], "cache": False}
    question["strategy"] = "mrvideo"
    assert able.ask(**question).sure
    endpoint.rule = amending("Settled", certain=False)
    assert not able.ask(**question).sure
    endpoint.rule = amending("Settled", answer="red", choice="B")
    assert ((answer := able.ask(**question)).answer, answer.sure) == ("red", False)


def test_a_declined_question_lists_no_evidence(indexed):
    answer = indexed.ask("Where is the hat on the blue whale?", options=["here", "there"])
    assert (answer.answered, answer.evidence) == (False, [])


def test_small_models_say_only_that_they_found_no_answer_unless_a_thing_is_absent(indexed):
    assert indexed.ask("Where is the unicorn?").answer == "It is not in what is indexed."
    assert indexed.ask("Who scored?").answer == "No answer was found in what is indexed."


def test_an_empty_library_says_so(library):
    assert library.ask("What is red?").answer.startswith("The library is empty")


def test_an_empty_range_says_so(indexed):
    answer = indexed.ask("What is red?", since=300)
    assert answer.answer == "There is no footage here to answer from."


@pytest.mark.parametrize("off", ["speech", "ocr", "captions"])
def test_with_a_stage_off_nothing_is_said_not_to_be_there(library, tmp_path, off):
    talk = make_talk(tmp_path / "talk.mp4", [(1, "the fox jumps.")], [("red", 4)])
    library.index(talk, **{off: False})
    assert library.ask("Where is the unicorn?").why_not == "not_all_read"
    unsaid = library.ask("How often is swan said?").why_not
    assert unsaid == ("not_all_read" if off == "speech" else "not_in_footage")


def test_a_stopped_stream_promises_nothing_more(fakes, home, tmp_path):
    feed = make_programme(tmp_path / "feed.mp4", [("red", 60)])
    with Library(home, clip_seconds=1) as library:
        library.index(feed, realtime=True, captions=False, speech=False, ocr=False, wait=False)
        eventually(lambda: library.stream("feed").coverage.searchable)
        assert library.ask("Where is the unicorn?").why_not == "not_indexed_yet"
        library.stop("feed")
        answer = library.ask("Where is the unicorn?")
        assert answer.answer == "No answer was found, but not all of the footage was examined."
