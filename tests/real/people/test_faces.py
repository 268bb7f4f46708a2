"""The real face models, on the demo's photographs."""

from importlib.resources import files

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, Unavailable
from longtake.core.media.boxes import iou
from longtake.core.models.factory import choose_models
from longtake.core.models.local.faces.alignment import ARCFACE_POINTS
from longtake.core.models.protocols import DetectedFace
from longtake.indexer.stages.face.quality import quality

pytestmark = pytest.mark.real_models


def photograph(name):
    return Image.open(files("longtake.app.demo") / "photographs" / f"{name}.jpg").convert("RGB")


def only_print(model, picture):
    [face] = model.detect(picture)
    return model.embed(picture, face)


def test_a_face_is_known_when_smaller_darker_tilted_and_mirrored(models):
    model, original = models.faces, photograph("astronaut")
    changed = ImageEnhance.Brightness(ImageOps.mirror(original).rotate(15)).enhance(0.7)
    changed = ImageOps.expand(ImageOps.scale(changed, 0.6), (128, 72))
    assert only_print(model, original) @ only_print(model, changed) > model.same_person


def test_a_face_is_not_taken_for_another(models):
    one, other = (only_print(models.faces, photograph(name)) for name in ("astronaut", "cameraman"))
    assert one @ other < models.faces.close_call


def test_a_face_in_profile_is_found_and_is_not_good_enough_for_a_print(models):
    def quality_of(name):
        [face] = models.faces.detect(picture := photograph(name))
        return quality(picture, face, size=100)

    assert (quality_of("cameraman"), quality_of("astronaut")) == (0, pytest.approx(1, abs=0.1))


def test_each_of_several_faces_is_found_and_can_be_followed(models):
    picture, astronaut = photograph("coffee"), photograph("astronaut")
    head = astronaut.crop((190, 0, 370, 180))
    for left, scale in ((10, 0.5), (130, 1), (330, 1.8)):
        picture.paste(ImageOps.scale(head, scale), (left, 20))
    found = sorted(models.faces.detect(picture), key=lambda each: each.box)
    assert len(found) == 3
    [again] = models.faces.detect(picture.rotate(0, translate=(15, 0)), [found[1].box])
    assert 0.5 < iou(again.box, found[1].box) < 0.95


def test_a_face_that_fills_the_picture_is_found(models):
    assert len(models.faces.detect(photograph("astronaut").crop((220, 36, 341, 156)))) == 1


@pytest.mark.parametrize("name", ["cat", "coffee", "rocket"])
def test_no_face_is_found_where_there_is_none(models, name):
    assert models.faces.detect(photograph(name)) == []


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 40)])
def test_a_picture_of_any_shape_can_be_searched(models, size):
    assert models.faces.detect(Image.new("L", size)) == []


def test_torch_gives_the_print_that_dlib_does():
    import dlib
    import torch

    from longtake.core.models.local.faces.dlib_networks import FaceResNet, as_batch, model_file

    crop = np.array(photograph("astronaut").crop((200, 40, 350, 190)))
    own = dlib.face_recognition_model_v1(str(model_file("dlib_face_recognition_resnet_model_v1")))
    ported = FaceResNet()(as_batch(crop[None], torch.device("cpu")))[0].detach()
    assert np.allclose(ported, own.compute_face_descriptor(crop), atol=1e-4)


def field(number, value):
    """Encode one field of a protobuf message that is shorter than 128 bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


@pytest.mark.parametrize(
    ("family", "levels"), [("sface", (255, 51, 0)), ("arcface", (1, -0.6, -1))]
)
def test_an_onnx_embedder_is_given_the_levels_of_its_family(tmp_path, family, levels):
    # A network that returns the mean of each of its input's planes.
    node = field(1, b"x") + field(2, b"y") + field(4, b"GlobalAveragePool")
    floats = field(2, field(1, field(1, 1)))
    graph = field(1, node) + field(11, field(1, b"x") + floats) + field(12, field(1, b"y") + floats)
    (file := tmp_path / "means.onnx").write_bytes(
        field(1, 8) + field(7, graph) + field(8, field(2, 13))
    )
    model = choose_models(Settings(face_embedder=f"{family}:{file}")).faces
    face = DetectedFace((0.4, 0.4, 0.6, 0.6), 1, ARCFACE_POINTS / 500 + 0.4)
    vector = model.embed(Image.new("RGB", (400, 400), (255, 51, 0)), face)
    assert np.allclose(vector, levels / np.linalg.norm(levels), atol=0.01)


def test_a_named_file_that_is_missing_or_no_model_is_named_in_the_error(tmp_path):
    model = choose_models(Settings(face_detector=str(file := tmp_path / "yunet.onnx"))).faces
    with pytest.raises(InputError, match=f"there is no file {file}"):
        model.load()
    file.write_text("not a network")
    with pytest.raises(Unavailable, match=f"cannot load {file}"):
        model.load()
