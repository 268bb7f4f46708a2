import random
from types import SimpleNamespace

import pytest

from longtake.core.schema.clips import Cue
from longtake.indexer.stages.speech.phrases import LONGEST_LINE_SECONDS
from tests.indexer.stages.speech.hearing import heard
from tests.ingest.harness import RecordedFile
from tests.support.fake_speech import make_talk
from tests.support.fakes import fake_models

SAID = [
    (1, "the fox jumps."),
    (3.5, "hello Ada"),
    (18.5, "the quick brown fox jumps over the lazy dog."),
    (27, "goodbye."),
]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return make_talk(tmp_path_factory.mktemp("talk") / "talk.mp4", SAID, [("red", 30)])


def subtitled(*cues, seconds=200):
    nothing_recorded = SimpleNamespace(between=lambda start, end: [])
    return heard(
        nothing_recorded,
        seconds,
        [Cue(start=start, end=end, text=text) for start, end, text in cues],
    )


def texts(*cues):
    return [line.text for line in subtitled(*cues)]


def test_speech_is_heard_at_its_times_whatever_the_clip_length(talk):
    lines, with_long_clips = (
        heard(RecordedFile(talk, length).run().recording, 30) for length in (1, 7)
    )
    assert [line.text for line in lines] == [text for _, text in SAID]
    assert [line.start for line in lines] == pytest.approx([time for time, _ in SAID], abs=0.02)
    assert [line.known_at for line in lines] == [25, 25, 30, 30]
    assert {(line.source, line.language) for line in lines} == {("model", "en")}
    assert lines == with_long_clips


def test_a_programme_with_no_sound_calls_no_model(programme):
    models = fake_models()
    assert heard(RecordedFile(programme).run().recording, 20, models=models) == []
    assert models.speech.calls == models.text.calls == []


def test_a_translation_stands_beside_what_is_heard(talk):
    recording, models = RecordedFile(talk).run().recording, fake_models()
    cues = [Cue(start=2, end=4, text="UN RENARD", language="fr"), Cue(start=26, end=29, text="♪ ♪")]
    lines = heard(recording, 30, cues, models)
    written = lines.pop(1)
    assert (written.text, written.source, written.language) == ("UN RENARD", "subtitles", "fr")
    assert (written.start, written.end, written.known_at) == (2, 4, 4)
    assert [line.text for line in lines] == [text for _, text in SAID]
    assert "Un renard" in models.text.calls


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[music] It is (laughs) late.", ["It is late."]),
        ("[door\nslams] *sighs* Oh.", ["Oh."]),
        ("♪ Row your boat ♪", ["Row your boat"]),
        ("- Ready\n-[nods] Yes. - Go!", ["Ready", "Yes.", "Go!"]),
        (">> GOOD EVENING >>> THE NEWS", ["GOOD EVENING", "THE NEWS"]),
        (
            "He's in - in a well-known\n-5 degree spot.",
            ["He's in - in a well-known -5 degree spot."],
        ),
        ("Et toi ? « Très bien ! »", ["Et toi ?", "« Très bien ! »"]),
        ("\uff08笑\uff09今日は「晴れ」です。明日は\n雨", ["今日は「晴れ」です。", "明日は雨"]),
        ("วันนี้อากาศดี", ["วันนี้อากาศดี"]),
        ("आज मौसम अच्छा है। चलो", ["आज मौसम अच्छा है।", "चलो"]),
    ],
)
def test_only_what_is_said_is_kept_of_a_cue(text, said):
    assert texts((1, 4, text)) == said


def test_a_cue_shares_its_time_among_its_words():
    (line,) = subtitled((10, 13, "one two six"))
    assert line.words == [(10, 11, " one"), (11, 12, " two"), (12, 13, " six")]
    (line,) = subtitled((10, 100, "Stay"))
    assert (line.start, line.end) == (10, 12)


def test_a_sentence_runs_across_cues_and_windows_but_not_across_speakers():
    cues = (16, 19, "The bridge is"), (19, 22, "closed until"), (22, 24, "Friday.")
    assert texts(*cues) == ["The bridge is closed until Friday."]
    assert texts((17, 20, "and then"), (20, 22, ">> thank you")) == ["and then", "thank you"]


@pytest.mark.parametrize("seconds", [18, 20, 21, 25, 26])
def test_a_cue_that_outlasts_the_footage_keeps_its_words_inside_it(seconds):
    said = ["The old bridge will be closed until Friday morning.", "Take the ferry."]
    lines = subtitled((17, 30, " ".join(said)), seconds=seconds)
    assert [line.text for line in lines] == said
    assert lines[0].start == 17
    assert all(word.middle < seconds for line in lines for word in line.words)


def test_cues_that_overlap_stay_apart_with_ids_of_their_own():
    cues = (18, 22, "left one two"), (18, 23, "right three four"), (19, 21, "far off")
    assert texts(*cues) == [text for *_, text in cues]


@pytest.mark.parametrize("word", ["word{} ", "字"])
def test_cues_without_punctuation_make_bounded_lines(word):
    cues = [(n * 3, n * 3 + 3, word.format(n) * 6) for n in range(20)]
    lines = subtitled(*cues, (60, 120, word.format(0) * 150))
    said = "".join(text for *_, text in cues) + word.format(0) * 150
    assert "".join(line.text for line in lines).replace(" ", "") == said.replace(" ", "")
    assert max(line.end - line.start for line in lines) <= LONGEST_LINE_SECONDS


@pytest.mark.parametrize("seed", range(10))
def test_each_word_of_any_cues_comes_once(seed):
    chance, cues = random.Random(seed), []
    for number in range(60):
        start = chance.randrange(340) / 2
        words = [
            f"w{number}x{n}{chance.choice(['', '', '.'])}" for n in range(chance.randint(1, 12))
        ]
        cues.append((start, start + chance.uniform(0.1, 12), " ".join(words)))
    found = [word for line in subtitled(*cues) for word in line.text.split()]
    assert sorted(found) == sorted(word for *_, text in cues for word in text.split())
