import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from longtake.core.errors import Stopped, Unavailable
from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.models.local import model_files
from longtake.core.models.local.adapters import LocalSpeechRecognizer
from longtake.core.models.local.model_files import model_folder
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.text.languages import LANGUAGES
from longtake.indexer.stages.speech import joining
from longtake.indexer.stages.speech.hear import hear
from tests.ingest.harness import RecordedFile
from tests.support.fake_speech import with_sound
from tests.support.fakes import fake_models, words_in

pytestmark = pytest.mark.real_models

SPEECH = "longtake.core.models.local.speech"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# The voice reads phonetic spelling.
BRIDGE = "ðɪ ˈoʊld bɹˈɪdʒ wɪl biː klˈoʊzd ʌntˈɪl fɹˈaɪdeɪ mˈɔːɹnɪŋ."  # noqa: RUF001
KEYS = "wˈɛɹ dˈɪd juː pˈʊt ðə kˈiːz?"  # noqa: RUF001
FENWICK = "mˈɪstɚ fˈɛnwɪk hæz ðə kˈiːz."  # noqa: RUF001


@pytest.fixture(scope="module")
def tiny():
    """A quicker Whisper, for the tests of what is done around the model."""
    return LocalSpeechRecognizer("tiny", None, "cpu")


@cache
def synthesiser(voice):
    import onnxruntime

    weights, config = (
        hf_hub_download("rhasspy/piper-voices", voice + end) for end in ("", ".json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(weights, options), json.loads(Path(config).read_bytes())


@cache
def speech(phonemes, voice=VOICE):
    session, config = synthesiser(voice)
    ids = [config["phoneme_id_map"][each][0] for each in "_".join(f"^{phonemes}$")]
    given = {"input": [ids], "input_lengths": [len(ids)], "scales": np.float32([0, 1, 0])}
    said = session.run(None, given)[0].ravel()
    length = len(said) * SAMPLE_RATE // config["audio"]["sample_rate"]
    resampled = np.fft.irfft(np.fft.rfft(said), length)
    return (0.5 * resampled / np.abs(resampled).max()).astype(np.float32)


def music(seconds):
    """Plucked chords with overtones, four to the second."""
    times = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    roots = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9], seconds * 4) / 12)
    partials = [(note * n, 1 / n) for note in (1, 1.25, 1.5) for n in (1, 2, 3)]
    chords = [sum(a * np.sin(2 * np.pi * root * f * times) for f, a in partials) for root in roots]
    return (0.05 * np.exp(-6 * times) * chords).ravel().astype(np.float32)


def over(background, time, phonemes):
    said, mixed = speech(phonemes), background.copy()
    mixed[round(time * SAMPLE_RATE) :][: len(said)] += said
    return mixed


def test_a_sentence_over_music_and_across_windows_comes_once_and_whole(models, tmp_path):
    sound = over(over(music(30), 9, KEYS), 18.3, BRIDGE)
    recording = (
        RecordedFile(with_sound(tmp_path / "talk.mp4", [("red", 30)], sound)).run().recording
    )
    both = replace(fake_models(), speech=models.speech)
    question, begun = joining.join_lines([], hear(0, 20, 25, recording, [], both)).lines
    (whole,) = joining.join_lines([begun], hear(20, 30, 30, recording, [], both)).lines
    assert " ".join(words_in(question.text)) == "where did you put the keys"
    assert " ".join(words_in(whole.text)) == "the old bridge will be closed until friday morning"
    assert (whole.id, whole.language) == (begun.id, "en")
    ends = 18.3 + len(speech(BRIDGE)) / SAMPLE_RATE
    assert [question.start, whole.start, whole.end] == pytest.approx([9, 18.3, ends], abs=0.5)


def test_speech_recorded_very_low_is_heard_alike_each_time(models):
    quiet = over(np.zeros(5 * SAMPLE_RATE, np.float32), 1, KEYS) / 200
    first, again = (models.speech.transcribe(quiet) for _ in range(2))
    assert words_in(first.words[-1].text) == ["keys"]
    assert first == again


def first_decodes(recognizer, monkeypatch, *changes):
    """Change what Whisper writes in its first passes: each function takes and gives a `Decoded`."""
    network, left = recognizer._model.load()._network, iter(changes)
    decode = network.decode

    def changed(*given, **options):
        return next(left, lambda decoded: decoded)(decode(*given, **options))

    monkeypatch.setattr(network, "decode", changed)


def text_of(heard):
    return " ".join(words_in("".join(word.text for word in heard.words)))


def test_words_from_a_slowed_hearing_keep_their_true_times(tiny, monkeypatch):
    first_decodes(tiny, monkeypatch, lambda decoded: decoded._replace(log_prob=-0.99))
    monkeypatch.setattr(f"{SPEECH}.whisper.SLOWER", 0.8)
    said = np.concatenate([speech(BRIDGE), speech(KEYS)])
    last = tiny.transcribe(np.pad(said, (0, SAMPLE_RATE))).words[-1]
    assert words_in(last.text) == ["keys"]
    assert last.end == pytest.approx(len(said) / SAMPLE_RATE, abs=0.5)


def test_silence_hiss_and_music_give_no_words_and_need_no_whisper():
    absent = LocalSpeechRecognizer("no-such-model", None, "cpu")
    hiss = np.random.default_rng(0).normal(0, 0.1, 20 * SAMPLE_RATE).astype(np.float32)
    for sound in (hiss * 0, hiss, hiss / 1000, music(20), hiss[:10]):
        assert absent.transcribe(sound).words == []


def test_whisper_itself_finds_no_words_in_music_that_is_taken_for_a_voice(models, monkeypatch):
    monkeypatch.setattr(f"{SPEECH}.voice.find_voices", lambda _: [slice(0, None)])
    heard = models.speech.transcribe(music(5))
    assert (heard.words, heard.wordless) == ([], [])


def test_speech_whose_language_is_in_doubt_is_still_heard(tiny, monkeypatch):
    network = tiny._model.load()._network
    monkeypatch.setattr(network, "language_probs", lambda _: {"it": 2e-9, "en": 1e-9})
    assert words_in(tiny.transcribe(speech(KEYS)).words[-1].text) == ["keys"]


def test_a_passage_that_gives_only_guesses_at_first_is_tried_again(tiny, monkeypatch):
    first_decodes(tiny, monkeypatch, lambda decoded: decoded._replace(log_prob=-2))
    heard = tiny.transcribe(speech(BRIDGE))
    assert "bridge" in words_in("".join(word.text for word in heard.words))
    assert not heard.wordless


def test_an_endless_loop_is_dropped_and_the_speech_that_it_hid_is_heard(tiny, monkeypatch):
    def looping(decoded):
        tokens = decoded.tokens[:6] + decoded.tokens[1:3] * 40
        return decoded._replace(tokens=tokens, log_prob=-0.01, is_cut=True)

    first_decodes(tiny, monkeypatch, looping, lambda decoded: decoded, looping)
    said = text_of(tiny.transcribe(speech(BRIDGE)))
    assert (said.count("bridge"), said.endswith("friday morning")) == (1, True)


def test_speech_with_more_tokens_than_one_pass_holds_is_heard_to_its_end(tiny, monkeypatch):
    monkeypatch.setattr(f"{SPEECH}.network.MAX_TOKENS", 7)
    heard = tiny.transcribe(np.concatenate([speech(BRIDGE), speech(KEYS)]))
    assert [text_of(heard).count(word) for word in ("bridge", "friday", "keys")] == [1, 1, 1]
    assert not heard.wordless


def test_a_long_stretch_whose_middle_is_skipped_is_heard_in_halves(tiny, monkeypatch):
    monkeypatch.setattr(f"{SPEECH}.whisper.LONG_SECONDS", 6)
    monkeypatch.setattr(f"{SPEECH}.whisper.LONG_SKIP_SECONDS", 1)
    first_decodes(tiny, monkeypatch, lambda d: d._replace(tokens=d.tokens[:2] + d.tokens[-2:]))
    heard = tiny.transcribe(np.concatenate([speech(each) for each in (KEYS, BRIDGE, FENWICK)]))
    assert re.fullmatch("where did .* keys the old bridge .* morning m.* the keys", text_of(heard))


def test_a_change_of_language_with_no_break_is_followed(tiny, monkeypatch):
    network, decoded_in = tiny._model.load()._network, []
    probs = iter([{"en": 0.7, "nl": 0.3}, {"en": 0.95}, {"nl": 0.95}])
    decode = network.decode

    def as_english(encoded, language, **options):
        decoded_in.append(language)
        return decode(encoded, "en", **options)

    monkeypatch.setattr(network, "language_probs", lambda _: next(probs))
    monkeypatch.setattr(network, "decode", as_english)
    monkeypatch.setattr(f"{SPEECH}.whisper.LONG_SECONDS", 4)
    heard = tiny.transcribe(over(over(np.zeros(7 * SAMPLE_RATE, "f4"), 0, BRIDGE), 4.5, KEYS))
    assert list(dict.fromkeys(decoded_in)) == ["en", "nl"]
    where = next(word for word in heard.words if words_in(word.text) == ["where"])
    assert where.start == pytest.approx(4.5, abs=0.5)


def test_a_vocabulary_spells_a_name_that_is_said_and_adds_none(models):
    terms = ["Fenwyck", "Keyes", "Hastings"]
    assert text_of(models.speech.transcribe(speech(FENWICK), terms)) == "mr fenwyck has the keys"


def test_a_voice_that_gives_only_guesses_is_wordless(tiny, monkeypatch):
    monkeypatch.setattr(f"{SPEECH}.whisper.GUESS_LOG_PROB", 0)
    heard = tiny.transcribe(over(music(8), 2, BRIDGE))
    ends = 2 + len(speech(BRIDGE)) / SAMPLE_RATE
    assert (heard.words, heard.wordless) == ([], [pytest.approx((2, ends), abs=0.5)])


def test_a_fixed_language_is_used_and_mps_means_the_cpu(monkeypatch):
    monkeypatch.setattr(f"{SPEECH}.whisper.GUESS_LOG_PROB", -100)
    assert LocalSpeechRecognizer("tiny", "fr", "mps").transcribe(speech(KEYS)).language == "fr"


def test_a_stop_is_honoured(tiny):
    (stop := Event()).set()
    with model_priority(Priority.FILE_SCAN, stop), pytest.raises(Stopped):
        tiny.transcribe(speech(KEYS))


def test_a_converted_folder_serves_as_the_model():
    with model_files.converted(model_folder("openai/whisper-base"), "whisper", "float16") as folder:
        LocalSpeechRecognizer(str(folder), None, "cpu").load()
        assert (folder / "model.bin").stat().st_size < 200e6


def test_a_folder_with_no_tokenizer_is_refused(tmp_path):
    with pytest.raises(Unavailable, match=r"no tokenizer\.json"):
        LocalSpeechRecognizer(str(tmp_path), None, "cpu").load()


def test_the_languages_that_the_settings_allow_are_whispers():
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    assert set(_LANGUAGE_CODES) == LANGUAGES
