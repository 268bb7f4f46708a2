"""The settings that name the face models and their thresholds."""

import pytest
from pydantic import ValidationError

from longtake.core.config.settings import Settings
from longtake.core.models.factory import choose_models


@pytest.mark.parametrize(
    ("given", "thresholds"),
    [
        ({}, (0.947, 0.931)),
        ({"face_embedder": "sface:owner/name/model.onnx"}, (0.45, 0.363)),
        ({"face_embedder": "arcface:a.onnx", "face_same_person": 0.6}, (0.6, 0.5)),
        ({"face_close_call": 0.94}, (0.947, 0.94)),
    ],
)
def test_thresholds_follow_the_embedder_unless_they_are_set(given, thresholds):
    model = choose_models(Settings(**given)).faces
    assert (model.same_person, model.close_call) == pytest.approx(thresholds)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"face_detector": "yunet"}, "a YuNet file that ends in .onnx"),
        ({"face_embedder": "model.onnx"}, "sface:FILE.onnx or arcface:FILE.onnx"),
        ({"face_embedder": "dlib:model.onnx"}, "sface:FILE.onnx or arcface:FILE.onnx"),
        ({"face_close_call": 0.95}, "must be below face_same_person, which is 0.947"),
    ],
)
def test_a_bad_value_is_refused_with_its_remedy(given, message):
    with pytest.raises(ValidationError, match=message):
        Settings(**given)
