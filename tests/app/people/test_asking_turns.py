"""Questions by speaker, where a line reports speech or a turn begins or ends."""

import pytest

from longtake.core.models.protocols import Reading, Transcription
from longtake.query.ask.wording.speakers import split_at_report
from tests.support.fakes import fake_models
from tests.support.libraries import copy_library, shared_library
from tests.support.people.footage import Speech, make_people_programme

REPORT = "The flour gave me asthma and the doctor said I needed sea air."
SAID = [
    (1, 0.5, 5.5, REPORT),
    (1, 6, 8.8, "The food was the worst of it."),
    (2, 9.2, 12, "And what about the great storm?"),
    (1, 12.4, 15.2, "More just luck than skill, we lived."),
    (1, 15.6, 18, "We dug the tunnels under the rule..."),
    (1, 18.2, 20.2, "of law and no other."),
    (2, 20.6, 21.8, "Splendid work indeed."),
    (1, 22.2, 25, "The skipper still sends a card."),
]


@pytest.fixture(scope="module")
def talk_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("turns")
    cues = (f"00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}\n" for _, a, b, text in SAID)
    (folder / "talk.vtt").write_text("WEBVTT\n\n" + "\n".join(cues))
    speeches = [Speech(who, a, "fox " * round((b - a) / 0.4)) for who, a, b, _ in SAID]
    talk = make_people_programme(folder / "talk.mp4", [], speeches, shots=[("green", 26)])
    other = make_people_programme(folder / "other.mp4", shots=[("red", 2)])
    models = fake_models()
    models.speech.transcribe = lambda *_, **__: Transcription(
        [], None
    )  # The subtitles have the words.
    with shared_library(folder / "home", models) as library:
        library.index(talk, people=True, captions=False, ocr=False)
        library.index(other, people=True, captions=False, ocr=False, speech=False)
    return folder / "home"


@pytest.fixture
def talk(library, home, talk_home):
    copy_library(talk_home, home)
    return library


@pytest.fixture
def named(talk):
    talk.name_person(talk.transcript("talk").lines[0].speaker, "Walter Finn")
    return talk


@pytest.mark.parametrize(
    ("sentence", "own"),
    [
        (REPORT, "The flour gave me asthma "),
        ("When I fell ill, the doctor told me I needed air.", "When I fell ill"),
        ("As I said, rents will fall.", "As I said, rents will fall."),
        ("The mayor said rents will fall.", ""),
        ("Rents will fall and pay will rise, the mayor said on Monday.", ""),
        ("Rents will fall, the mayor and his deputy said on Monday night.", ""),
        ("Rents will fall, said the mayor of the town.", ""),
        ("Rents will fall and pay will rise according to the new mayor.", ""),
        ("Rents will fall, or so the mayor told the local paper.", ""),
    ],
)
def test_a_report_covers_only_the_words_that_it_passes_on(sentence, own):
    assert split_at_report(sentence) == (own, sentence[len(own) :])


def test_words_before_a_report_are_the_speakers_own(named):
    for question in ("Who said flour gave me asthma?", 'Who said "the flour gave me asthma"?'):
        answer = named.ask(question)
        assert (answer.answer, answer.sure) == ("Walter Finn", True)
    assert named.ask('Who said "I needed sea air"?').answer != "Walter Finn"


def test_a_quote_stops_at_a_change_of_unnamed_speaker(talk, fakes, monkeypatch):
    monkeypatch.setattr(fakes.models.reader, "states", lambda *_: 0.9)
    monkeypatch.setattr(fakes.models.reader, "read", lambda *_: Reading({"the worst": 1}, 0))
    assert talk.ask("What did Walter Finn say about the food?").answer == SAID[1][3]
    monkeypatch.setattr(
        fakes.models.reader, "read", lambda *_: Reading({"what about the great": 1}, 0)
    )
    assert talk.ask("What is said about the storm?").answer.startswith(SAID[3][3])


def test_a_quote_does_not_skip_another_speakers_line(named, fakes, monkeypatch):
    monkeypatch.setattr(fakes.models.reader, "states", lambda *_: 0.9)
    monkeypatch.setattr(fakes.models.reader, "read", lambda *_: Reading({"no other": 1}, 0))
    assert named.ask("What did Walter say about the law?").answer.endswith("no other.")


def test_a_line_with_the_topics_words_is_quoted_whatever_the_reader_finds(
    named, fakes, monkeypatch
):
    monkeypatch.setattr(fakes.models.reader, "read", lambda *_: Reading({}, 1))
    sentence = f"{SAID[4][3]} {SAID[5][3]}"
    for topic, sure in (("the tunnels", True), ("the rule of law", True), ("a tunnel", False)):
        answer = named.ask(f"What did Walter say about {topic}?")
        assert (answer.answer, answer.sure) == (sentence, sure)
    assert named.ask("Did Walter mention the tunnels?").answer == f"Yes: \u201c{sentence}\u201d"
    for topic in ("the storm", "the rule of thumb", "the 3 tunnels"):
        assert not named.ask(f"What did Walter say about {topic}?").answered


@pytest.mark.parametrize("who", ["Walter", "Eve Stone"])
def test_a_decline_does_not_blame_a_stream_in_which_the_speaker_is_not_heard(named, who):
    answer = named.ask(f"What did {who} say about zebras?")
    assert answer.why_not == "not_in_footage"
    assert [each.whole for each in answer.coverage if each.stream == "other"] == [True]


@pytest.mark.parametrize(
    ("words", "sure"),
    [
        ("more just", False),
        ("of it", False),
        ("splendid work indeed", False),
        ("more just luck than skill", True),
        ("dug the tunnels", True),
    ],
)
def test_words_at_a_change_of_speaker_or_in_a_short_turn_give_a_guess(named, words, sure):
    answer = named.ask(f'Who said "{words}"?')
    assert (answer.answered, answer.sure) == (True, sure)
