"""Rates how well a face can be recognised in one frame."""

import cv2
import numpy as np
from PIL.Image import Image, Resampling

from longtake.core.media import boxes
from longtake.core.models.protocols import DetectedFace

# A face's height in pixels. Below the first, prints of different people come out alike.
MIN_SIZE, AMPLE_SIZE = 40, 96
# How far the nose may lie to one side of the eyes' middle, as a share of their distance.
_MAX_TURN = 0.4
# A detector is less sure than this of a face that is in profile or half hidden.
_MIN_SCORE = 0.5
# The finest detail of a face at `_DETAIL_SIDE` pixels, as a share of its contrast.
_MIN_SHARPNESS, _AMPLE_SHARPNESS, _DETAIL_SIDE = 0.2, 0.7, 32
# The standard deviation of its grey levels, below which it is too dark or too pale.
_MIN_CONTRAST = 5.0


def quality(picture: Image, face: DetectedFace, size: float) -> float:
    """Return from 0 to 1 for a face that is `size` pixels high. At 0 it must get no print."""
    turn, sharpness = _turn(picture, face), _sharpness(picture, face)
    is_whole = all(0 <= x <= 1 and 0 <= y <= 1 for x, y in face.landmarks[:3])
    is_facing = is_whole and turn <= _MAX_TURN and face.score >= _MIN_SCORE
    if size < MIN_SIZE or sharpness < _MIN_SHARPNESS or not is_facing:
        return 0
    detail = min(1, size / AMPLE_SIZE, sharpness / _AMPLE_SHARPNESS)
    return round(face.score * detail * (1 - turn), 3)


def size_in(face: DetectedFace, picture: Image, side: int) -> float:
    """Return a face's height in pixels, were the picture's longer side this long."""
    return boxes.height(face.box) * picture.height * side / max(picture.size)


def _turn(picture: Image, face: DetectedFace) -> float:
    left, right, nose = (
        complex(x * picture.width, y * picture.height) for x, y in face.landmarks[:3]
    )
    return abs(((nose - left) / (right - left)).real - 0.5) if left != right else 1


def _sharpness(picture: Image, face: DetectedFace) -> float:
    left, top, right, bottom = np.multiply(face.box, picture.size * 2)
    across, down = (right - left) / 8, (bottom - top) / 8
    inner = (left + across, top + down, right - across, bottom - down)
    small = picture.resize((_DETAIL_SIDE,) * 2, Resampling.BILINEAR, inner).convert("L")
    grey = np.asarray(small, np.float32)
    if (contrast := float(grey.std())) < _MIN_CONTRAST:
        return 0
    return float(cv2.Laplacian(grey, cv2.CV_32F)[1:-1, 1:-1].std()) / contrast
