from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from longtake.core.config.loading import load_settings
from longtake.core.errors import InputError
from longtake.core.models.factory import absent_models
from longtake.core.models.local import model_files
from longtake.core.models.local.adapters import LocalReader, LocalSpeechRecognizer


@pytest.fixture
def conversions(tmp_path, monkeypatch):
    """`tmp_path` is a model, whose conversion is a copy."""
    done = []

    def convert(folder, made, precision):
        made.mkdir()
        (made / "model.bin").write_bytes((folder / "model.safetensors").read_bytes())
        done.append(made)

    (tmp_path / "tokenizer.json").touch()
    (tmp_path / "model.safetensors").write_text("weights")
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(model_files, "_convert", convert)
    return done


def loaded(folder):
    with model_files.converted(folder, "whisper", "float16") as ready:
        return (ready / "model.bin").read_text()


def test_a_model_is_converted_once_and_again_when_it_changes(tmp_path, conversions):
    assert (loaded(tmp_path), loaded(tmp_path), len(conversions)) == ("weights", "weights", 1)
    (tmp_path / "model.safetensors").write_text("better weights")
    assert loaded(tmp_path) == "better weights"


def test_the_reader_is_ready_only_once_it_is_downloaded_and_converted(tmp_path, conversions):
    assert not LocalReader("nobody/absent").is_ready()
    assert not LocalReader(str(tmp_path)).is_ready()
    with model_files.converted(tmp_path, "reader", "int8"):
        assert LocalReader(str(tmp_path)).is_ready()


def test_two_conversions_at_once_leave_one_whole_copy(tmp_path, conversions, monkeypatch):
    convert, together = model_files._convert, Barrier(2, timeout=10)
    monkeypatch.setattr(model_files, "_convert", lambda *a: (convert(*a), together.wait()))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(loaded, [tmp_path] * 2)) == ["weights"] * 2
    (kept,) = (tmp_path / "cache" / "longtake").iterdir()
    assert [file.name for file in kept.iterdir()] == ["model.bin"]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, conversions):
    (tmp_path / "cache").touch()
    assert loaded(tmp_path) == "weights"
    assert not conversions[0].exists()


def test_a_wrong_model_is_named_with_its_remedy():
    with pytest.raises(InputError, match=r"'bse'.*LONGTAKE_SPEECH_MODEL to tiny, base"):
        LocalSpeechRecognizer("bse", None, "cpu").load()


def test_the_speech_model_is_among_those_to_download(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "openai/whisper-small" in absent_models(load_settings(speech_model="Small"))


def test_a_language_tag_becomes_whispers_code():
    for given, code in {" EN": "en", "pt-BR": "pt", "nb_NO": "no", "auto": None}.items():
        assert load_settings(speech_language=given).speech_language == code
    with pytest.raises(InputError, match=r"LONGTAKE_SPEECH_LANGUAGE.*such as en"):
        load_settings(speech_language="english")
