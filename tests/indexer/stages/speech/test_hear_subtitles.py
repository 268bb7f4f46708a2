"""Subtitles and sound together: each sentence comes once, at the time at which it is said."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.models.protocols import Transcription
from longtake.core.schema.clips import Cue
from longtake.core.schema.speech import Word
from tests.indexer.stages.speech.hearing import heard
from tests.support.fakes import fake_models

NO_CLIPS = SimpleNamespace(between=lambda start, end: [])


@pytest.fixture
def lines_of(monkeypatch):
    """Hear `said`, a list of times and texts, without making its sound."""

    def lines_of(said, cues, seconds=60, language=None):
        words = [
            Word(time + 0.4 * number, time + 0.4 * number + 0.3, f" {text}")
            for time, sentence in said
            for number, text in enumerate(sentence.split())
        ]

        def read_tracks(recording, start, end):
            """Each sample's value tells its time."""
            times = start + np.arange(round((end - start) * SAMPLE_RATE)) / SAMPLE_RATE
            return [np.float32([0.5 + times / 1000])]

        def transcribe(samples, vocabulary):
            start, end = (round(1000 * (float(samples[n]) - 0.5), 3) for n in (0, -1))
            inside = (word for word in words if start <= word.start and word.end <= end)
            return Transcription([Word(a - start, b - start, text) for a, b, text in inside], "en")

        monkeypatch.setattr("longtake.indexer.stages.speech.hear.read_tracks", read_tracks)
        models = replace(fake_models(), speech=SimpleNamespace(transcribe=transcribe))
        cues = [
            Cue(start=time, end=time + 0.4 * len(text.split()) + 0.3, text=text, language=language)
            for time, text in cues
        ]
        return [(round(e.start, 1), e.text) for e in heard(NO_CLIPS, seconds, cues, models)]

    return lines_of


@pytest.mark.parametrize(
    ("said", "written", "found"),
    [
        ("listen prog it is safe", "Listen, Proog, it is safe.", None),
        ("the train leaves at 7", "The train leaves at seven.", None),
        ("somebody must have stolen it", "Somebody must've stolen it.", None),
        ("look at it, Imo?", "Look at it, Emo?", None),
        ("good evening.", "MRS HALL: Good evening.", None),
        ("is safe here", "It is safe here.", None),
        ("it is really very safe here.", "It is safe here.", "It is really very safe here."),
        ("今日は 腫れ です", "今日は晴れです。", None),
    ],
)
def test_subtitles_give_their_spelling_to_what_they_match(lines_of, said, written, found):
    assert lines_of([(3, said)], [(3.2, written)]) == [
        (pytest.approx(3, abs=0.5), found or written)
    ]


@pytest.mark.parametrize(
    ("said", "written", "language"),
    [
        ("Hello Ada.", "Hola, Ada.", None),
        ("Thanks, Ada Lovelace.", "Merci, Ada Lovelace.", "fr"),
        ("The train to London is late.", "Der Zug nach London ist spät.", None),
    ],
)
def test_a_translation_that_shares_names_replaces_nothing(lines_of, said, written, language):
    assert lines_of([(3, said)], [(3.2, written)], language=language) == [(3, said), (3.2, written)]


def test_a_phrase_that_is_badly_misheard_comes_once(lines_of):
    cues = [(3, "Everything is safe here."), (6, "Emo?"), (9, "The head snarlers.")]
    said = [(3, "everything is safe here."), (6, "Imo?"), (9, "the hat's fellows.")]
    assert lines_of(said, cues) == cues


def test_a_missed_last_word_is_not_taken_from_the_next_sentence(lines_of):
    said = [(3, "is the lord of the house?"), (5.5, "Yes, he's in a bad mood.")]
    cues = [(3, "Is the lord of the house in?"), (5.5, "Yes, he's in a bad mood.")]
    assert lines_of(said, cues) == cues


def test_a_line_that_is_said_again_and_not_heard_keeps_its_cue(lines_of):
    cues = [(time, "Row your boat again.") for time in (3, 12, 33)]
    assert lines_of([(12, "row your boat again")], cues) == cues


def test_a_cue_that_is_not_heard_moves_with_its_neighbours(lines_of):
    cues = [(6, "The bridge is closed."), (12, "A whisper.")]
    found = [(2, "The bridge is closed."), (pytest.approx(8, abs=0.4), "A whisper.")]
    assert lines_of([(2, "the bridge is closed")], cues) == found


@pytest.mark.parametrize("offset", [0, 0.7, -3, 4, -9, 12, 24, -24])
@pytest.mark.parametrize("seed", range(4))
def test_each_sentence_comes_once_at_its_time_however_far_out_of_step(lines_of, seed, offset):
    chance, said, time = random.Random(seed), [], 25.0
    while time < 110:
        words = ["".join(chance.choices("abcdefgh", k=5)) for _ in range(chance.randint(1, 9))]
        said.append((round(time, 1), " ".join(words) + "."))
        time += 0.4 * len(words) + chance.choice([0.2, 0.2, 1, 3, 15])
    cues = [(time + offset, text) for time, text in said if chance.random() < 0.8]
    assert lines_of(said, cues, 145) == said
