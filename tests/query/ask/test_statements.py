"""Questions that what is said or written answers, with models that cannot reason."""

import pytest

from longtake.app import Library
from longtake.core.models import factory
from tests.support.answers import spans
from tests.support.fake_speech import make_talk
from tests.support.fake_text import Text
from tests.support.fakes import fake_models
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import make_programme

SAID = {
    1: "I now work for Northwind Shipping.",
    4: "Somebody must have stolen the crown jewels.",
    7: "Where are the spare keys?",
    9: "In the kitchen drawer.",
    12: "The ferry leaves at nine.",
    15: "I like the canary.",
}


def subtitled(folder, said=SAID):
    cues = (f"00:00:{at:02},000 --> 00:00:{at + 1:02},500\n{text}\n" for at, text in said.items())
    (folder / "film.srt").write_text("\n".join(cues))
    return make_programme(folder / "film.mp4")


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    with Library(folder / "home") as library:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(factory, "choose_models", lambda _: fake_models())
            library.index(subtitled(folder), live=False)
        yield library


@pytest.mark.parametrize("strategy", ["auto", "mrvideo", "hicrew"])
def test_the_sentence_that_answers_is_the_answer_and_plays_from_its_start(film, strategy):
    answer = film.ask("What was stolen?", strategy=strategy)
    assert (answer.answer, answer.answered) == (SAID[4], True)
    (evidence,) = answer.evidence
    assert (evidence.quote, evidence.play_from) == (SAID[4], 3.5)
    assert film.ask("When does the ferry leave?", strategy=strategy).sure


@pytest.mark.parametrize(
    "question",
    [
        "Which company does she now work for?",
        "Who is she currently working for?",
        "Where does the woman work at the moment?",
        "Now, which company does she work for?",
    ],
)
def test_now_in_a_finished_file_examines_all_of_it(film, question):
    answer = film.ask(question)
    assert (answer.answer, answer.examined[0].read) == (SAID[1], [(0, 20)])


def test_a_lasting_now_reads_the_history_before_the_edge(library, tmp_path):
    said = [(0.2, "the swan swims near the hill.")]
    library.index(make_talk(tmp_path / "talk.mp4", said, [("red", 21), ("green", 9)]))
    assert library.ask("Where does the swan swim now?", until=29).answer == said[0][1]
    assert library.ask("What is on the hill now?", until=29).answer == "A frog."


def test_an_able_model_is_not_sent_to_the_end_of_a_file_for_now(able):
    answer = able.ask("What colour is the frog now?")
    assert (answer.answer, answer.examined[0].read) == ("green", [(0, 20)])


def test_a_question_in_the_footage_brings_its_reply(film):
    assert film.ask("Where are the spare keys?").answer == f"{SAID[7]} {SAID[9]}"


def test_a_sentence_must_hold_the_kind_of_thing_that_is_asked_for(film):
    assert film.ask("When does the ferry leave?").answer == SAID[12]
    assert not film.ask("What colour is the ferry?").answered
    assert film.ask("What is the yellow canary doing?").answer == "A canary."


def test_sentences_that_disagree_are_not_sure(library, tmp_path):
    said = {1: "The ferry leaves at nine.", 12: "The ferry leaves at ten."}
    library.index(subtitled(tmp_path, said))
    answer = library.ask("When does the ferry leave?")
    assert sorted(each.quote for each in answer.evidence) == sorted(said.values())
    assert not answer.sure


def test_no_picture_is_asked_what_is_said(film):
    assert film.ask("What does she say about the ferry?").answer == SAID[12]
    assert film.ask("What is said?", since=11, until=14).answer == SAID[12]
    assert not film.ask("What is said about the blue sea?").answered


def test_what_is_said_at_a_time_is_found_in_a_range_that_ends_soon_after(library, tmp_path):
    library.index(make_talk(tmp_path / "talk.mp4", [(13, "the fox jumps.")], [("red", 30)]))
    answer = library.ask("What is said at 0:13?", until=20)
    assert answer.answer == "the fox jumps."
    assert spans(answer) == [pytest.approx((13, 14.1), abs=0.15)]
    assert answer.evidence[0].play_from == pytest.approx(12.5, abs=0.15)
    assert answer.sure
    near = library.ask("What is said at 0:17?")
    assert (near.answer, near.sure, spans(near)) == ("the fox jumps.", False, spans(answer))
    assert not library.ask("What is said from 0:16 to 0:25?").answered
    for question in ("What is said at 5:00?", "What happens at 5:00?"):
        absent = library.ask(question)
        assert (absent.answered, absent.why_not, absent.evidence) == (False, "not_in_footage", [])
        assert absent.answer == "There is no footage at 5:00 here to answer from."


def test_text_on_screen_answers_too(library, tmp_path):
    board = Text("Gate closes at 18:45", 1, 5)
    library.index(make_newscast(tmp_path / "a.mkv", [("red", 6)], [], [board]), captions=False)
    assert library.ask("When does the gate close?").answer == board.text


def test_what_takes_reasoning_is_never_sure(library, tmp_path):
    library.index(subtitled(tmp_path, {1: "Yes, the fox is in a bad humour.", 9: SAID[4]}))
    assert library.ask("Who has stolen the crown jewels?").sure
    assert not library.ask("Who has not stolen the crown jewels?").sure
    answer = library.ask("Is the fox in a good humour?", options=["Yes", "No"])
    assert not answer.sure
