"""The voice model's settings and download. pip is given a folder in place of an index."""

from zipfile import ZipFile

import pytest
from huggingface_hub import constants

from longtake.core.config.loading import load_settings
from longtake.core.errors import InputError, Unavailable
from longtake.core.models.factory import absent_models
from longtake.core.models.local.voices.files import cache_path, resemblyzer_file
from longtake.core.models.local.voices.model import LocalVoiceModel


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    (folder := tmp_path / "wheels").mkdir()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


def test_a_wheel_that_is_not_the_published_one_is_not_opened(wheels):
    with ZipFile(wheels / "Resemblyzer-0.1.4-py3-none-any.whl", "w") as wheel:
        info = "Resemblyzer-0.1.4.dist-info"
        wheel.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: Resemblyzer\nVersion: 0.1.4"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
    with pytest.raises(Unavailable, match="not the one its makers published"):
        resemblyzer_file("resemblyzer")
    assert not list(cache_path().parent.iterdir())


def test_a_failed_download_is_an_outage_that_says_what_to_do(wheels):
    with pytest.raises(Unavailable, match="pip download --no-deps Resemblyzer"):
        resemblyzer_file("resemblyzer")


def test_the_model_is_missed_only_with_people_on(wheels):
    assert "resemblyzer" in absent_models(load_settings(people=True))
    assert "resemblyzer" not in absent_models(load_settings())


def test_only_the_threshold_that_changes_turns_changes_the_recipe():
    model = LocalVoiceModel(load_settings(voice_same_person=0.95))
    assert (model.name, model.same_person) == ("resemblyzer", 0.95)
    model = LocalVoiceModel(load_settings(voice_same_speaker=0.7))
    assert (model.name, model.same_speaker) == ("resemblyzer (0.7)", 0.7)


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"voice_model": "ecapa"}, "an ONNX file"), ({"voice_same_person": 0.7}, "rising order")],
)
def test_a_bad_setting_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(**given)
