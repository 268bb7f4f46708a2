"""The default face detector and embedder, which are made of dlib's models."""

import math
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import cv2
import dlib
import numpy as np
from PIL.Image import Image

from longtake.core.models.local.faces import alignment
from longtake.core.models.local.faces.dlib_networks import FaceResNet, Mmod, as_batch, model_file
from longtake.core.models.local.torch_runtime import choose_device, inference, placed, unit
from longtake.core.models.protocols import DetectedFace
from longtake.core.schema.base import Box
from longtake.core.vectors import Array, Vector

# The network finds faces within a fifth of its window's size, so sizes are tried at this ratio.
_SIZE_STEP = 1.4
# It costs too much to search for faces below this share of the side of a square as large as the
# picture. HOG proposes those, down to the second share, and the network checks each.
_LARGE_FACE, _SMALL_FACE = 1 / 4.5, 1 / 14
_SMALLEST_PIXELS = 36
_MIN_HOG_SCORE, _MAX_PROPOSALS = -0.6, 48
_MIN_SCORE = 0.3
# HOG's scores for an aligned face, and the confidences that they stand for.
_LEAST_FACING = -1.0
_FACING_SCORES = (_LEAST_FACING, -0.3, 1.0), (0.2, 0.5, 1.0)
_MARGIN = 16
# The sides of the squares in which a proposal is checked, and in which a face is looked for again.
_CHECKED_SIDE, _FOLLOWED_SIDE = 128, 176
# Where dlib's crop has the corners of the eyes, from the right, and the base of the nose.
_CROP_POINTS = np.array([(111, 46.3), (89.6, 47.9), (37.1, 46.4), (58.4, 47.9), (74, 87.8)])
_CROP_BOX = (25, 25, 125, 125)
_FACE_CENTRE, _FACE_SIDE = (75, 70), 120
_ALIGNMENTS = 2
_NOSE_TIP = 0.8


class _Place(NamedTuple):
    """A square that may hold a face, in pixels."""

    score: float
    x: float
    y: float
    side: float

    @property
    def corners(self) -> Array:
        return np.asarray(np.add((self.x, self.y), np.array([[-0.5], [0.5]]) * self.side))

    def overlaps(self, other: "_Place") -> bool:
        reach = max(self.side, other.side) / 2
        return abs(self.x - other.x) < reach and abs(self.y - other.y) < reach


class Detector:
    def __init__(self, _name: str, device: str) -> None:
        self._device = choose_device(device)
        self._network = placed(Mmod(), self._device)
        self._hog, self._hog_lock = dlib.get_frontal_face_detector(), threading.Lock()

    def detect(self, picture: Image, near: Sequence[Box] | None) -> list[DetectedFace]:
        pixels = np.asarray(picture.convert("RGB"))
        with inference(self._device):
            if near is None:
                found = _distinct(list(self._large(pixels)))
                small = (p for p in self._proposals(pixels) if not any(map(p.overlaps, found)))
                found += [self._best_near(pixels, place, _CHECKED_SIDE) for place in small]
            else:
                places = (_place_of(box, picture) for box in near)
                found = [self._best_near(pixels, place, _FOLLOWED_SIDE) for place in places]
            return [self._described(pixels, place) for place in _distinct(found)]

    def _large(self, pixels: Array) -> Iterator[_Place]:
        side = _smallest(pixels, _LARGE_FACE)
        while side < _SIZE_STEP * min(pixels.shape[:2]):
            scale = Mmod.WINDOW / side
            padded = np.pad(_scaled(pixels, scale), ((_MARGIN,) * 2, (_MARGIN,) * 2, (0, 0)))
            for score, x, y in self._peaks(padded):
                yield _Place(score, (x - _MARGIN) / scale, (y - _MARGIN) / scale, side)
            side *= _SIZE_STEP

    def _proposals(self, pixels: Array) -> list[_Place]:
        scale = Mmod.WINDOW / _smallest(pixels, _SMALL_FACE)
        grey = _scaled(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), scale)
        squares, scores = self._search(grey, _MIN_HOG_SCORE)
        return [
            _Place(score, each.dcenter().x / scale, each.dcenter().y / scale, each.width() / scale)
            for each, score in zip(squares, scores, strict=True)
        ][:_MAX_PROPOSALS]

    def _best_near(self, pixels: Array, place: _Place, extent: int) -> _Place:
        """Return the likeliest face round a place, of its size or else of the next ones."""
        for side in place.side * _SIZE_STEP ** np.array([0, -0.7, 0.7]):
            scale = Mmod.WINDOW / side
            left, top = place.x - extent / 2 / scale, place.y - extent / 2 / scale
            matrix = np.array([(1, 0, -left), (0, 1, -top)]) * scale
            if peaks := self._peaks(alignment.warped(pixels, matrix, extent)):
                score, x, y = min(peaks, key=lambda at: np.hypot(*np.subtract(at[1:], extent / 2)))
                return _Place(score, left + x / scale, top + y / scale, side)
        return place._replace(score=-1)

    def _peaks(self, pixels: Array) -> list[tuple[float, float, float]]:
        """Return the score and centre of each face of the network's own size."""
        scores = self._network(as_batch(pixels[None], self._device))[0].cpu().numpy()
        # A face raises the scores of several places, and its centre is the middle of them.
        _, labels, _, centres = cv2.connectedComponentsWithStats((scores > 0).view(np.uint8))
        places = (centres * Mmod.STRIDE + Mmod.OFFSET).tolist()
        peaks = ((float(scores[labels == n].max()), x, y) for n, (x, y) in enumerate(places) if n)
        return [peak for peak in peaks if peak[0] >= _MIN_SCORE]

    def _described(self, pixels: Array, place: _Place) -> DetectedFace:
        points, size = _landmarks(pixels, place), np.array(pixels.shape[1::-1])
        to_crop = alignment.similarity(points, _CROP_POINTS)
        # The landmarks give a steadier box than the network's few sizes do.
        x, y = alignment.moved(np.array(_FACE_CENTRE), alignment.inverse(to_crop))
        side = np.clip(_FACE_SIDE / np.hypot(*to_crop[0, :2]), 0.75 * place.side, 1.2 * place.side)
        left, top, right, bottom = (
            (_Place(0, x, y, side).corners / size).clip(0, 1).ravel().tolist()
        )
        # The network is as sure of a profile as of a full face, and HOG is not.
        crop = alignment.warped(pixels, to_crop, FaceResNet.SIDE)
        _, scores = self._search(crop, _LEAST_FACING)
        score = float(np.interp(max(scores, default=_LEAST_FACING), *_FACING_SCORES))
        landmarks = [(x, y) for x, y in (_usual_landmarks(points) / size).tolist()]
        return DetectedFace((left, top, right, bottom), score, landmarks)

    def _search(self, pixels: Array, least: float) -> tuple[list[Any], list[float]]:
        """Return the squares that HOG scores this high, best first, and their scores."""
        with self._hog_lock:  # It keeps the picture that it is searching.
            squares, scores, _ = self._hog.run(pixels, 0, least)
        return squares, scores


class Embedder:
    def __init__(self, _name: str, device: str) -> None:
        self._device = choose_device(device)
        self._network = placed(FaceResNet(), self._device)

    def embed(self, picture: Image, face: DetectedFace) -> Vector:
        pixels = np.asarray(picture.convert("RGB"))
        with inference(self._device):
            matrix = alignment.similarity(
                _landmarks(pixels, _place_of(face.box, picture)), _CROP_POINTS
            )
            crop = alignment.warped(pixels, matrix, FaceResNet.SIDE)
            # With its mirror image, strangers come out a little less alike.
            features = self._network(as_batch(np.stack([crop, crop[:, ::-1]]), self._device))
            return unit(features.mean(dim=0))


@cache
def _predictor() -> Any:
    return dlib.shape_predictor(str(model_file("shape_predictor_5_face_landmarks")))


def _landmarks(pixels: Array, place: _Place) -> Array:
    """Find dlib's five points. Each try starts from the face as the one before has aligned it."""
    left, top, right, bottom = _CROP_BOX
    matrix = alignment.similarity(place.corners, np.array([(left, top), (right, bottom)]))
    for _ in range(_ALIGNMENTS):
        crop = alignment.warped(pixels, matrix, FaceResNet.SIDE)
        shape = _predictor()(crop, dlib.rectangle(*_CROP_BOX))
        found = np.array([(point.x, point.y) for point in shape.parts()], float)
        points = alignment.moved(found, alignment.inverse(matrix))
        matrix = alignment.similarity(points, _CROP_POINTS)
    return points


def _usual_landmarks(points: Array) -> Array:
    """Turn dlib's points into the usual five. The mouth is not among them, and is estimated."""
    eyes = np.array([points[2:4].mean(axis=0), points[:2].mean(axis=0)])
    found = np.array([*eyes, _NOSE_TIP * points[4] + (1 - _NOSE_TIP) * eyes.mean(axis=0)])
    usual = alignment.similarity(alignment.ARCFACE_POINTS[:3], found)
    return np.array([*found, *alignment.moved(alignment.ARCFACE_POINTS[3:], usual)])


def _place_of(box: Box, picture: Image) -> _Place:
    left, top, right, bottom = np.multiply(box, picture.size * 2).tolist()
    return _Place(0, (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top))


def _distinct(places: Sequence[_Place]) -> list[_Place]:
    """Return the places that hold a face, without those that repeat a likelier one."""
    kept: list[_Place] = []
    for place in sorted(places, reverse=True):
        if place.score >= _MIN_SCORE and not any(map(place.overlaps, kept)):
            kept.append(place)
    return kept


def _smallest(pixels: Array, share: float) -> float:
    return max(_SMALLEST_PIXELS, share * math.sqrt(pixels.shape[0] * pixels.shape[1]))


def _scaled(pixels: Array, scale: float) -> Array:
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=method))
