"""Runs the face models that settings may name: a YuNet detector, and SFace or ArcFace embedders."""

import threading
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL.Image import Image

from longtake.core.media.boxes import shared_area
from longtake.core.models.local.faces import alignment
from longtake.core.models.local.onnx_session import cpu_session
from longtake.core.models.protocols import DetectedFace
from longtake.core.models.scheduler import compute_slot
from longtake.core.schema.base import Box
from longtake.core.vectors import Array, Vector

# YuNet was trained on faces of up to about 300 pixels, so a larger picture is scaled down.
_SIDE = 640
_MIN_SCORE = 0.8


class YuNet:
    def __init__(self, file: Path, _device: str) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns on stderr.
        self._network = cv2.FaceDetectorYN.create(str(file), "", (_SIDE, _SIDE), _MIN_SCORE)
        self._lock = threading.Lock()
        self._network.detect(np.zeros((_SIDE, _SIDE, 3), np.uint8))  # Another network fails here.

    def detect(self, picture: Image, near: Sequence[Box] | None) -> list[DetectedFace]:
        small = picture.convert("RGB")
        small.thumbnail((_SIDE, _SIDE))
        with compute_slot(), self._lock:
            self._network.setInputSize(small.size)
            _, rows = self._network.detect(cv2.cvtColor(np.asarray(small), cv2.COLOR_RGB2BGR))
        faces = [_described(row, small) for row in ([] if rows is None else rows)]
        return [f for f in faces if near is None or any(shared_area(f.box, box) for box in near)]


def _described(row: Array, picture: Image) -> DetectedFace:
    corner, extent, *landmarks = row[:-1].reshape(-1, 2) / picture.size
    left, top, right, bottom = np.clip([*corner, *(corner + extent)], 0, 1).tolist()
    points = [(float(x), float(y)) for x, y in landmarks]
    return DetectedFace((left, top, right, bottom), float(row[-1]), points)


class SFace:
    """Takes ArcFace's crop, as red, green and blue planes with levels from 0 to 255."""

    def __init__(self, file: Path, _device: str) -> None:
        self._session = cpu_session(file)
        side = alignment.ARCFACE_SIDE
        self._features(np.zeros((side, side, 3), np.uint8))  # Another network fails here.

    def embed(self, picture: Image, face: DetectedFace) -> Vector:
        points = np.multiply(face.landmarks, picture.size)
        matrix = alignment.similarity(points, alignment.ARCFACE_POINTS)
        crop = alignment.warped(np.asarray(picture.convert("RGB")), matrix, alignment.ARCFACE_SIDE)
        with compute_slot():
            features = self._features(crop)
        return np.asarray(features / np.linalg.norm(features), np.float32)

    def _features(self, crop: Array) -> Array:
        planes = self._levels(crop.transpose(2, 0, 1)[None].astype(np.float32))
        return np.ravel(self._session.run(None, {self._session.get_inputs()[0].name: planes})[0])

    def _levels(self, planes: Array) -> Array:
        return planes


class ArcFace(SFace):
    """Takes the same planes with levels from -1 to 1."""

    def _levels(self, planes: Array) -> Array:
        return planes / 127.5 - 1
