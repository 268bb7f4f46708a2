"""VOICE's turns, speakers and prints, with the fake model."""

import av
import numpy as np
import pytest

from longtake.core.media.sound import SAMPLE_RATE
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.stages.voice.diarising import MAX_PRINTS, diarise
from longtake.indexer.stages.voice.stage import VoiceStage
from tests.ingest.harness import RecordedFile
from tests.support.fakes import fake_models
from tests.support.people.footage import Speech, sound_of


def talk(person, start, seconds):
    return Speech(person, start, " ".join(["hello"] * round(seconds / 0.4)))


def turns_by_person(found):
    """The person is None for speech of no known speaker."""
    people = [(int(prints[0].argmax()) if prints else None, turns) for turns, prints in found]
    assert len(people) == len(dict(people))
    return dict(people)


def diarised(*speeches):
    speakers = diarise(sound_of(speeches, 20), fake_models().voices)
    return turns_by_person((each.turns, each.prints) for each in speakers)


def near(*turns):
    return [pytest.approx(turn, abs=0.2) for turn in turns]


def test_a_change_of_speaker_with_no_pause_is_placed_between_their_words():
    found = diarised(talk(1, 1, 3.6), talk(2, 4.6, 2), talk(1, 6.6, 4.4))
    assert found == {1: near((1, 4.55), (6.55, 10.9)), 2: near((4.55, 6.55))}


def test_a_turn_goes_on_over_a_breath_and_ends_at_a_silence():
    found = diarised(talk(1, 1, 2), talk(1, 4, 2), talk(1, 9, 2))
    assert found == {1: near((1, 5.9), (9, 10.9))}


def test_a_single_word_joins_a_speaker_that_it_is_like_and_makes_no_new_one():
    found = diarised(talk(1, 1, 2), talk(2, 6, 0.4), talk(1, 10, 0.4))
    assert found == {1: near((1, 2.9), (10, 10.3)), None: near((6, 6.3))}
    assert diarised(talk(2, 6, 0.4)) == {None: near((6, 6.3))}


def test_a_speaker_has_a_few_prints_and_none_holds_another_voice():
    sound = sound_of([talk(1, 0, 14), talk(2, 14, 4)], 20)
    one, other = diarise(sound, fake_models().voices)
    assert len(one.prints) == MAX_PRINTS
    assert min(each[1] for each in one.prints) > 0.99 < min(each[2] for each in other.prints)


def recorded(path, *tracks):
    """Record a file of sound alone. A track has a list of speeches for each of its channels."""
    with av.open(str(path), "w") as container:
        layouts = [("mono", "stereo")[len(track) - 1] for track in tracks]
        streams = [container.add_stream("flac", SAMPLE_RATE, layout=each) for each in layouts]
        for stream, layout, track in zip(streams, layouts, tracks, strict=True):
            samples = np.stack([sound_of(speeches, 30) for speeches in track])
            frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
            frame.rate, frame.pts = SAMPLE_RATE, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    return RecordedFile(path).run().recording


def found_in(recording, start, models=None):
    until = min(30, start + 20 + VoiceStage.margin_seconds)
    job = WindowJob.model_construct(
        recipe="voice", start=start, end=min(30, start + 20), until=until
    )
    found = VoiceStage().find(job, recording, None, models or fake_models())
    return turns_by_person((sighting.turns, prints) for sighting, prints in found)


def test_a_turn_meets_itself_at_a_window_edge_and_its_last_word_keeps_its_speaker(tmp_path):
    recording = recorded(tmp_path / "talk.mka", [[talk(1, 16.4, 4), talk(2, 22, 2)]])
    first, second = found_in(recording, 0), found_in(recording, 20)
    assert first == {1: near((16.4, 20))}
    assert second == {1: near((20, 20.3)), 2: near((22, 23.9))}
    assert first[1][0][1] == second[1][0][0]


def test_each_channel_and_track_is_heard_and_speech_in_two_is_one_speaker(tmp_path):
    left, right = [talk(1, 1, 4)], [Speech(2, 3, "the fox jumps over the lazy dog")]
    commentary = [Speech(3, 8, "purple elephants dance tonight"), Speech(1, 2, "my name is Boris")]
    found = found_in(recorded(tmp_path / "talk.mka", [left, right], [commentary]), 0)
    assert found == {1: near((1, 4.9)), 2: near((3, 5.7)), 3: near((8, 9.5))}


def test_silence_calls_no_model(tmp_path):
    models = fake_models()
    assert found_in(recorded(tmp_path / "silence.mka", [[]]), 0, models) == {}
    assert not models.voices.calls
