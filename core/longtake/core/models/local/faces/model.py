"""Pairs the face detector and embedder that the settings name. Each loads on first use."""

# mypy: warn-return-any=False

from collections.abc import Sequence

from PIL.Image import Image

from longtake.core.config.faces import DLIB, embedder_of, face_thresholds
from longtake.core.config.settings import Settings
from longtake.core.models.local.adapters import LazyModel
from longtake.core.models.local.model_files import onnx_file
from longtake.core.models.protocols import DetectedFace
from longtake.core.schema.base import Box
from longtake.core.vectors import Vector

_RUNNERS = {"sface": "faces.onnx_models:SFace", "arcface": "faces.onnx_models:ArcFace"}


class LocalFaceModel:
    def __init__(self, settings: Settings) -> None:
        detector, (family, embedder) = settings.face_detector, embedder_of(settings.face_embedder)
        self.name = f"{detector} + {settings.face_embedder}"
        self.same_person, self.close_call = face_thresholds(
            settings.face_embedder, settings.face_same_person, settings.face_close_call
        )
        self._detector = (
            LazyModel("faces.dlib_models:Detector", "dlib's face detector", settings.device, str)
            if detector == DLIB
            else LazyModel("faces.onnx_models:YuNet", detector, "cpu", onnx_file)
        )
        self._embedder = (
            LazyModel("faces.dlib_models:Embedder", "dlib's face embedder", settings.device, str)
            if family == DLIB
            else LazyModel(_RUNNERS[family], embedder, "cpu", onnx_file)
        )

    def load(self) -> None:
        self._detector.load()
        self._embedder.load()

    def detect(self, picture: Image, near: Sequence[Box] | None = None) -> list[DetectedFace]:
        return self._detector.run("detect", picture, near)

    def embed(self, picture: Image, face: DetectedFace) -> Vector:
        return self._embedder.run("embed", picture, face)


def onnx_names(settings: Settings) -> list[str]:
    named = settings.face_detector, embedder_of(settings.face_embedder)[1]
    return [name for name in named if name.endswith(".onnx")]
