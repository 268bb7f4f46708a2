import random

import numpy as np
import pytest

from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from tests.ingest.harness import RecordedFile
from tests.support.fake_speech import FakeListener, make_talk, with_sound
from tests.support.sound import read_sound

SHOTS = [("red", 6)]
SAID = [(second + 0.3, word) for second, word in enumerate(["the", "fox", "is", "on", "a", "hill"])]


def clips_of(path, **options):
    take = RecordedFile(make_talk(path, SAID, SHOTS, **options), 1).run()
    return list(zip(take.clips, take.videos, strict=True))


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return clips_of(tmp_path_factory.mktemp("talk") / "talk.mp4", rate=44_100)


def stored(folder, clips):
    recording = Recording(Archive(folder / "edited"), "edited")
    for number, (clip, video) in enumerate(clips):
        recording.add(clip.model_copy(update={"number": number}), video)
    return recording


def said_in(recording):
    words = FakeListener("speech").transcribe(read_sound(recording, 0, 6)).words
    return [(round(word.start, 1), word.text.strip()) for word in words]


@pytest.mark.parametrize(
    ("codec", "rate"), [("aac", 44_100), ("libopus", 48_000), ("libmp3lame", 44_100)]
)
def test_clip_edges_leave_no_trace_in_the_sound(tmp_path, codec, rate):
    turn = 2 * np.pi * 437
    tone = (0.5 * np.sin(turn * np.arange(6 * rate) / rate)).astype(np.float32)
    path = with_sound(tmp_path / "tone.mkv", SHOTS, tone, codec=codec, rate=rate)
    cut, whole = (
        read_sound(RecordedFile(path, length).run().recording, 1.7, 5.5) for length in (1, 30)
    )
    assert np.array_equal(cut, whole)
    # Each sample of a pure tone follows from the two before it.
    clicks = cut[2:] - 2 * np.cos(turn / SAMPLE_RATE) * cut[1:-1] + cut[:-2]
    assert np.abs(clicks[:-50]).max() < 0.01 < cut.std()


def test_sound_that_was_encoded_clip_by_clip_has_no_holes_and_does_not_drift(tmp_path):
    tone = (0.5 * np.sin(np.arange(44_000) * 0.3)).astype(np.float32)
    path = with_sound(tmp_path / "g711.mov", SHOTS, tone, codec="pcm_mulaw", rate=8000)
    samples = read_sound(RecordedFile(path, 1).run().recording, 0, 6)
    loud = np.abs(samples).reshape(-1, SAMPLE_RATE // 200).max(axis=1) > 0.1
    assert loud[: 5500 // 5].all()
    assert not loud[5505 // 5 :].any()


def test_a_gap_and_expired_video_are_silence(talk, tmp_path):
    recording = stored(tmp_path, talk[:2] + talk[3:])
    (expired,) = tmp_path.glob("edited/**/*-0.000-1.000.mkv")
    expired.unlink()
    assert said_in(recording) == [SAID[1], *SAID[3:]]


def test_the_format_may_change_from_clip_to_clip(talk, tmp_path):
    second = clips_of(tmp_path / "second.mkv", codec="pcm_s16le")
    assert said_in(stored(tmp_path, talk[:2] + second[2:4] + talk[4:])) == SAID


def test_damage_costs_only_its_own_clip(talk, tmp_path):
    clips, chance = list(talk), random.Random(0)
    scratched = bytes(
        chance.randrange(256) if n % 50 == 49 and n > 1500 else byte
        for n, byte in enumerate(clips[3][1])
    )
    clips[1], clips[3] = (clips[1][0], b"not Matroska"), (clips[3][0], scratched)
    said = said_in(stored(tmp_path, clips))
    assert [each for each in said if not 3 <= each[0] < 4] == [SAID[n] for n in (0, 2, 4, 5)]
