"""Questions that what is said or written answers, with models that cannot reason."""

import pytest

from longtake.app import Library
from longtake.core.models import factory
from longtake.core.models.protocols import Reading
from longtake.query.ask.local import confidence
from longtake.query.ask.local.confidence import SURE_CONFIDENCE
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
def film_models():
    return fake_models()


@pytest.fixture(scope="module")
def film(tmp_path_factory, film_models):
    folder = tmp_path_factory.mktemp("film")
    with Library(folder / "home") as library:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(factory, "choose_models", lambda _: film_models)
            library.index(subtitled(folder), live=False)
        yield library


@pytest.mark.parametrize("strategy", ["auto", "mrvideo", "hicrew"])
def test_the_answer_is_short_and_its_sentence_plays_from_its_start(film, strategy):
    answer = film.ask("When does the ferry leave?", strategy=strategy)
    assert (answer.answer, answer.sure, answer.usage.frames) == ("nine", True, 0)
    assert SURE_CONFIDENCE <= answer.confidence < 1
    (evidence,) = answer.evidence
    assert (evidence.quote, evidence.play_from) == (SAID[12], 11.5)


@pytest.mark.parametrize(
    ("answers", "given"),
    [
        ({"northwind shiping": 0.9}, "Northwind Shipping"),
        ({"Northwind": 0.3, "Northwind Shipping": 0.4}, "Northwind Shipping"),
        ({"Northwind Shipping": 0.4, "Southgale": 0.5}, SAID[1]),
        ({"Southgale Freight": 0.99}, None),
        ({"work": 0.99}, None),
    ],
)
def test_only_the_footages_own_words_are_given_and_a_doubtful_span_brings_its_sentence(
    film, film_models, monkeypatch, answers, given
):
    monkeypatch.setattr(film_models.reader, "read", lambda *_: Reading(answers, 0.01))
    answer = film.ask("Who does she work for?")
    assert (answer.answer if answer.answered else None) == given


def test_one_confidence_makes_an_answer_sure_a_guess_or_declined(film, monkeypatch):
    outcomes = []
    for chance in (0.9, 0.6, 0.4):
        monkeypatch.setattr(confidence, "chance", lambda *_, chance=chance: chance)
        answer = film.ask("When did the ferry leave?")
        outcomes.append((answer.answered, answer.sure, answer.confidence, bool(answer.evidence)))
    assert outcomes == [
        (True, True, 0.9, True),
        (True, False, 0.6, True),
        (False, False, None, False),
    ]


@pytest.mark.parametrize(
    "question",
    [
        "When is the ferry mentioned?",
        "at what point does the ferry leave",
        "Where in the video is the ferry?",
    ],
)
def test_when_gives_a_time_in_the_footage(film, question):
    answer = film.ask(question)
    assert (answer.answer, answer.evidence[0].quote) == ("At 0:12", SAID[12])


def test_a_date_that_is_not_said_is_not_answered_with_a_time_in_the_footage(
    film, film_models, monkeypatch
):
    monkeypatch.setattr(film_models.reader, "read", lambda *_: Reading({}, 1))
    assert not film.ask("When were the jewels stolen?").answered
    assert film.ask("When does the ferry leave?").answer == "At 0:12"


def test_yes_or_no_comes_with_its_sentence(film):
    assert film.ask("Does the ferry leave at nine?").answer == f"Yes: \u201c{SAID[12]}\u201d"
    assert not film.ask("Does the tram stop at Elm Street?").answered


def test_the_words_choose_an_option(film):
    answer = film.ask("When does the ferry leave?", options=["at six", "at nine"])
    assert (answer.choice, answer.evidence[0].quote, answer.usage.frames) == ("B", SAID[12], 0)


def test_words_that_are_switched_off_or_out_of_range_do_not_answer(film):
    for limit in ({"without": ["speech"]}, {"until": 11}, {"since": 14}):
        assert not film.ask("When did the ferry leave?", **limit).answered


def test_a_script_that_the_reader_lacks_is_answered_by_a_quote(library, fakes, tmp_path):
    said = {1: "\u041f\u0430\u0440\u043e\u043c \u0443\u0445\u043e\u0434\u0438\u0442."}
    library.index(subtitled(tmp_path, said), captions=False)
    assert library.ask(said[1].replace(".", "?")).answer == said[1]
    assert not fakes.models.reader.calls


def test_a_question_in_another_language_is_put_to_the_frames_in_english(
    indexed, fakes, monkeypatch
):
    monkeypatch.setattr(fakes.models.reader, "translate", lambda _: ("What is blue?", 0.9))
    assert indexed.ask("Was ist blau?").answer == indexed.ask("What is blue?").answer == "A whale."


def test_a_fact_about_now_comes_from_the_last_words(library, tmp_path):
    said = {1: "The score now is two.", 55: "The score now is five."}
    cues = (f"00:00:{at:02},000 --> 00:00:{at + 1:02},500\n{text}\n" for at, text in said.items())
    (tmp_path / "match.srt").write_text("\n".join(cues))
    library.index(make_programme(tmp_path / "match.mp4", [("red", 60)]), captions=False, ocr=False)
    assert library.ask("What is the score now?", until=59).answer == "five"


def test_an_indirect_question_is_not_answered_yes(film):
    assert film.ask("Do you know when the ferry leaves?").answer == "nine"


def test_footage_with_no_words_needs_no_reader(indexed, fakes):
    assert not indexed.ask("Who won?").answered
    assert not fakes.models.reader.calls


def test_what_it_is_about_is_quoted_from_the_outline(library, tmp_path):
    said = {1: "The harbour ferry will stop running in March.", 4: "The ferry has lost its grant."}
    library.index(subtitled(tmp_path, said), captions=False)
    answer = library.ask("What is this video about?")
    assert answer.usage.frames == 0
    assert said[1] in answer.answer
    assert {each.quote for each in answer.evidence} <= set(said.values())
    assert not library.ask("Summarise from 10:30 to 11:00").answered
    assert not library.ask("What is this video about?", without=["speech"]).answered


@pytest.mark.parametrize(
    "question",
    [
        "Who does she now work for?",
        "Who is she now working for?",
        "Now, who does she work for?",
    ],
)
def test_now_in_a_finished_file_examines_all_of_it(film, question):
    answer = film.ask(question)
    assert (answer.answer, answer.examined[0].read) == ("Northwind Shipping", [(0, 20)])


def test_a_lasting_now_reads_the_history_before_the_edge(library, tmp_path):
    said = [(0.2, "the swan swims near the hill.")]
    library.index(make_talk(tmp_path / "talk.mp4", said, [("red", 21), ("green", 9)]))
    assert library.ask("Where does the swan swim now?", until=29).answer == "near the hill"
    assert library.ask("What is on the hill now?", until=29).answer == "A frog."


def test_an_able_model_is_not_sent_to_the_end_of_a_file_for_now(able):
    answer = able.ask("What colour is the frog now?", strategy="mrvideo")
    assert (answer.answer, answer.examined[0].read) == ("green", [(0, 20)])


def test_a_short_reply_is_quoted_with_its_question(film, film_models, monkeypatch):
    monkeypatch.setattr(film_models.reader, "read", lambda *_: Reading({"kitchen drawer": 1}, 0))
    answer = film.ask("Where are the spare keys?")
    assert (answer.answer, answer.evidence[0].quote) == ("kitchen drawer", f"{SAID[7]} {SAID[9]}")


def test_sentences_that_disagree_are_not_sure(library, tmp_path):
    said = {1: "The ferry leaves at nine.", 12: "The ferry leaves at ten."}
    library.index(subtitled(tmp_path, said))
    answer = library.ask("When does the ferry leave?")
    assert sorted(each.quote for each in answer.evidence) == sorted(said.values())
    assert (answer.answered, answer.sure) == (True, False)


def test_no_picture_is_asked_what_is_said(film):
    assert film.ask("What does she say about the ferry?").answer.startswith(SAID[12])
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
    assert library.ask("When does the gate close?").answer == "18:45"


def test_a_strap_is_read_before_its_speaker_and_a_logo_is_not_read(library, fakes, tmp_path):
    strap, logo = Text("Ann Lee", 1.5, 5), Text("Wren TV", 0, 6, left=0.8, top=0.03)
    said = [(1, "the fox jumps over the hill.")]
    library.index(
        make_newscast(tmp_path / "a.mkv", [("red", 6)], said, [strap, logo]), captions=False
    )
    assert library.search("Wren TV", signals=["text"]).hits[0].quote == logo.text
    library.ask("Who says that the fox jumps?")
    assert {passage for _, passage in fakes.models.reader.calls} == {
        f"(On screen: Ann Lee) {said[0][1]}"
    }


def test_an_answer_that_is_taken_back_is_a_guess_with_its_correction(library, tmp_path):
    said = {1: "The ferry leaves at nine.", 3: "No, wait.", 5: "Ten."}
    library.index(subtitled(tmp_path, said), captions=False)
    answer = library.ask("When did the ferry leave?")
    assert (answer.answered, answer.sure) == (True, False)
    assert [each.quote for each in answer.evidence] == [said[1], "No, wait. Ten."]


def test_no_frame_overrules_the_words_on_a_fact(film, monkeypatch):
    def chance(weights, features):
        return 0.6 if "chosen" in features else 0.99

    monkeypatch.setattr(confidence, "chance", chance)
    answer = film.ask("When does the ferry leave?", options=["at six", "at nine"])
    assert (answer.choice, answer.confidence, answer.usage.frames) == ("B", 0.6, 0)


def test_who_gives_the_name_on_a_strap_and_not_only_the_role(library, fakes, tmp_path, monkeypatch):
    said, strap = [(1, "the fox jumps over the hill.")], Text("Ann Lee\nHarbour master", 1.5, 5)
    library.index(make_newscast(tmp_path / "a.mkv", [("red", 6)], said, [strap]), captions=False)
    monkeypatch.setattr(fakes.models.reader, "read", lambda *_: Reading({"Harbour master": 1}, 0))
    monkeypatch.setattr(fakes.models.reader, "states", lambda *_: 0.9)
    answer = library.ask("Who said the fox jumps?")
    assert (answer.answer, answer.evidence[1].quote) == ("Ann Lee, Harbour master", said[0][1])


def test_a_quote_does_not_end_on_a_question(library, fakes, tmp_path, monkeypatch):
    said = {1: "Would you sell the ferry?", 3: "And to whom?", 5: "Never in my whole life."}
    library.index(subtitled(tmp_path, said), captions=False)
    monkeypatch.setattr(fakes.models.reader, "read", lambda *_: Reading({"Would you sell": 1}, 0))
    assert library.ask("What is said about the ferry?").answer == " ".join(said.values())
