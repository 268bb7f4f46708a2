"""The real voice model, on two synthetic voices."""

import numpy as np
import pytest

from longtake.core.config.settings import Settings
from longtake.core.errors import Unavailable
from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.models.factory import choose_models
from longtake.core.models.local.voices import spectra
from longtake.indexer.stages.voice.diarising import diarise
from tests.real.people.test_faces import field
from tests.real.test_speech import BRIDGE, FENWICK, KEYS, music, speech

pytestmark = pytest.mark.real_models

MAN = "en/en_US/john/medium/en_US-john-medium.onnx"


@pytest.mark.parametrize("gain", [1, 0.02])
def test_two_voices_over_music_are_told_apart_at_any_volume(models, gain):
    said = [speech(BRIDGE), speech(BRIDGE, MAN), speech(FENWICK)]
    sound = np.pad(np.concatenate(said), 2 * SAMPLE_RATE)
    sound += music(15)[: len(sound)] / 4
    edges = 2 + np.cumsum([0, *map(len, said)]) / SAMPLE_RATE
    woman, man = diarise(sound * gain, models.voices)
    assert np.ravel(woman.turns) == pytest.approx(edges, abs=0.4)
    assert np.ravel(man.turns) == pytest.approx(edges[1:3], abs=0.4)
    assert max(one @ other for one in woman.prints for other in man.prints) < 0.64


def test_hiss_and_music_have_no_speaker(models):
    hiss = np.random.default_rng(0).normal(0, 0.1, 5 * SAMPLE_RATE).astype(np.float32)
    assert [diarise(sound, models.voices) for sound in (hiss, hiss[:10], music(10))] == [[]] * 3


def test_a_print_does_not_depend_on_the_others_in_its_batch(models):
    [alone] = models.voices.embed([speech(KEYS)])
    assert models.voices.embed([speech(BRIDGE), speech(KEYS)])[1] @ alone > 0.9999


def test_the_spectrograms_are_those_that_the_models_were_trained_on():
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    sound = speech(KEYS)
    slaney = mel_filter_bank(201, 40, 0, 8000, SAMPLE_RATE, "slaney", "slaney")
    options = {"power": 2, "pad_mode": "constant", "mel_filters": slaney}
    librosa = spectrogram(sound, window_function(400, "hann"), 400, 160, **options).T
    assert np.allclose(spectra.mel_power(sound), librosa, rtol=1e-3, atol=1e-6)

    filters = mel_filter_bank(257, 80, 20, 8000, SAMPLE_RATE, None, "kaldi", True)
    options = {"power": 2, "center": False, "preemphasis": 0.97, "remove_dc_offset": True}
    options |= {"mel_filters": filters, "log_mel": "log"}
    window = window_function(400, "povey", periodic=False)
    kaldi = spectrogram(sound * 2**15, window, 400, 160, 512, **options).T
    assert np.allclose(spectra.fbank(sound, spectra.POVEY), kaldi - kaldi.mean(axis=0), atol=0.02)


def onnx_voices(file, bands):
    """Load a network that takes frames of so many bands, and returns them."""
    sizes = field(1, 1), field(2, b"frames"), field(1, bands)
    shape = field(2, b"".join(field(1, size) for size in sizes))
    typed = field(2, field(1, field(1, 1) + shape))
    node = field(1, b"feats") + field(2, b"y") + field(4, b"Identity")
    ends = field(11, field(1, b"feats") + typed) + field(12, field(1, b"y") + typed)
    file.write_bytes(field(1, 8) + field(7, field(1, node) + ends) + field(8, field(2, 13)))
    return choose_models(Settings(voice_model=str(file))).voices


def test_an_onnx_model_is_given_its_filter_banks_or_is_refused(tmp_path):
    features = spectra.fbank(speech(KEYS), spectra.HAMMING).ravel()
    [vector] = onnx_voices(tmp_path / "wespeaker.onnx", 80).embed([speech(KEYS)])
    assert np.allclose(vector, features / np.linalg.norm(features))
    with pytest.raises(Unavailable, match="frames of 80 bands"):
        onnx_voices(tmp_path / "other.onnx", 40).load()
