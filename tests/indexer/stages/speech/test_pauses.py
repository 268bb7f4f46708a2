import numpy as np
import pytest

from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.schema.speech import Word
from longtake.indexer.stages.speech.pauses import between_pauses
from longtake.indexer.stages.speech.phrases import sentences


def test_a_sound_is_cut_in_the_nearest_pauses_and_not_in_a_words_own_silence():
    sound = np.random.default_rng(0).normal(0, 0.2, 12 * SAMPLE_RATE).astype(np.float32)
    for start, seconds in [(0.5, 0.3), (2, 0.3), (3, 0.06), (8.5, 0.06), (9, 0.3), (11, 0.3)]:
        sound[round(start * SAMPLE_RATE) :][: round(seconds * SAMPLE_RATE)] /= 20
    part = between_pauses(sound, 4, 8)
    assert [part.start / SAMPLE_RATE, part.stop / SAMPLE_RATE] == pytest.approx(
        [2.15, 9.15], abs=0.1
    )
    assert between_pauses(sound, -1, 13) == slice(0, len(sound))


def test_a_sentence_that_is_too_long_is_split_at_its_last_comma():
    texts = [f" w{n}," if n in (4, 11) else f" w{n}" for n in range(22)]
    words = [Word(n, n + 1, text) for n, text in enumerate(texts)]
    assert sentences(words) == [words[:12], words[12:]]
    paused = [*words[:13], Word(20, 21, " later")]
    assert sentences(paused) == [paused[:13], paused[13:]]
