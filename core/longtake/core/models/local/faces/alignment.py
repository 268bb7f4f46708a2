"""Cuts a face out of a picture, upright and with its landmarks where a network expects them."""

import cv2
import numpy as np

from longtake.core.vectors import Array

# The eyes, the nose's tip and the mouth's corners in ArcFace's crop, which SFace shares.
ARCFACE_SIDE = 112
ARCFACE_POINTS = np.array(
    [(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]
)


def similarity(source: Array, target: Array) -> Array:
    """Return the 2x3 rotation, scaling and shift that takes one set of points nearest another."""
    one, other = source @ (1, 1j), target @ (1, 1j)
    centred = one - one.mean()
    turn = np.vdot(centred, other) / np.vdot(centred, centred)
    shift = other.mean() - turn * one.mean()
    return np.array([(turn.real, -turn.imag, shift.real), (turn.imag, turn.real, shift.imag)])


def moved(points: Array, matrix: Array) -> Array:
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def inverse(matrix: Array) -> Array:
    return np.asarray(cv2.invertAffineTransform(matrix))


def warped(pixels: Array, matrix: Array, side: int) -> Array:
    """Return the square that a matrix takes a picture to. What lies outside it is black."""
    # Interpolation alone would alias a large face, so it is drawn larger and then averaged.
    factor = min(4, max(1, round(1 / np.hypot(*matrix[0, :2]))))
    larger = matrix * factor + np.array([0, 0, (factor - 1) / 2])
    square = cv2.warpAffine(pixels, larger, (side * factor, side * factor))
    return np.asarray(cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA))
