import random

import numpy as np
import pytest

from longtake.core.schema.speech import Line, SpeechResult, Word
from longtake.core.vectors import pack, unpack
from longtake.indexer.stages.speech.joining import join_lines
from longtake.indexer.stages.speech.phrases import LONGEST_LINE_SECONDS, sentences
from tests.indexer.stages.speech.hearing import publish

VOCABULARY = ["a", "no", "the", "then", "other", "another", "bridge", "is", "closed", "tonight"]


def spoken(start, text):
    return [
        Word(round(start + 0.4 * n, 3), round(start + 0.4 * n + 0.3, 3), f" {word}")
        for n, word in enumerate(text.split())
    ]


def hearing(start, words, vector=(1, 0)):
    lines = [
        Line(
            words=sentence,
            source="model",
            language="en",
            vector=pack(np.array(vector, np.float32)),
            known_at=start + 25,
        )
        for sentence in sentences(w for w in words if start - 5 <= w.start and w.end <= start + 25)
    ]
    return SpeechResult(text_model="text", start=start, end=start + 20, lines=lines)


def published(*hearings):
    lines, recent = {}, []
    for each in hearings:
        recent = publish(lines, recent, each)
    return list(lines.values())


def texts(*hearings):
    return [line.text for line in published(*hearings)]


@pytest.mark.parametrize("seed", range(60))
def test_each_word_comes_once_and_each_sentence_whole_however_windows_time_them(seed):
    chance = random.Random(seed)
    said, words, time = [], [], 0.5
    while time < 190:
        said.append(" ".join(chance.choices(VOCABULARY, k=chance.randint(1, 25))) + ".")
        words += spoken(time, said[-1])
        time = words[-1].end + chance.choice([0.1, 0.1, 0.8, 3, 9])

    def as_timed_by_one_window():
        lag = chance.uniform(-0.3, 0.3)
        shifts = [lag + chance.uniform(-0.05, 0.05) for _ in words]
        return [Word(w.start + s, w.end + s, w.text) for w, s in zip(words, shifts, strict=True)]

    assert texts(*(hearing(start, as_timed_by_one_window()) for start in range(0, 240, 20))) == said


def test_a_sentence_across_an_edge_keeps_its_id_and_blends_its_vectors():
    words = spoken(19.2, "the old big dog.")
    (begun,) = join_lines([], hearing(0, words)).lines
    (whole,) = join_lines([begun], hearing(20, words, vector=(0, 1))).lines
    assert (begun.text, begun.known_at) == ("the old", 25)
    assert (whole.id, whole.words, whole.known_at) == (begun.id, words, 45)
    assert unpack(whole.vector) == pytest.approx([0.66, 0.75], abs=0.01)


def test_a_word_at_the_edge_that_two_windows_spell_differently_comes_once():
    first, second = spoken(19, "ask for Ada at once."), spoken(19.1, "ask for Aida at once.")
    assert texts(hearing(0, first), hearing(20, second)) == ["ask for Ada at once."]


def test_a_word_after_a_pause_that_each_window_gives_to_the_other_is_kept():
    first = spoken(3, "hello.") + spoken(20, "come here.")
    second = spoken(19.4, "come here.")
    assert texts(hearing(0, first), hearing(20, second)) == ["hello.", "come here."]


def test_a_window_that_missed_its_margin_loses_none_of_its_own_words():
    first, second = spoken(19, "we are nearly there now."), spoken(20.2, "there now.")
    assert texts(hearing(0, first), hearing(20, second)) == ["we are nearly there now."]


def test_after_a_failed_window_its_words_are_left_for_its_retry():
    words = spoken(19.2, "the old big dog.")
    assert texts(hearing(20, words)) == ["big dog."]


def test_speech_without_a_stop_is_cut_into_bounded_lines():
    words = spoken(0, " ".join(VOCABULARY * 20))
    lines = published(*(hearing(start, words) for start in range(0, 100, 20)))
    assert [word for line in lines for word in line.words] == words
    assert max(line.end - line.start for line in lines) <= LONGEST_LINE_SECONDS


@pytest.mark.parametrize(
    "said",
    [
        ["Ask Dr. J. Smith of the U.S. Navy.", "So do I.", "Why?"],
        ["We can see... the sea...", "Look!"],
        ['She said "stop."', "It cost 3.5.", "Fine"],
    ],
)
def test_a_full_stop_does_not_always_end_a_sentence(said):
    assert texts(hearing(0, spoken(0, " ".join(said)))) == said
