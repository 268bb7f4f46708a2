"""Tone-maps HDR for models that have only seen SDR pictures. The curves are BT.2100's.

PyAV's FFmpeg has no zscale. Its swscale can do this, but takes seconds to set up for each
picture size, and shows the reference white of PQ as mid-grey.
"""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Values = NDArray[np.float64]

# BT.2408's level for white paper.
_WHITE_NITS = 203
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 1000, 1.2
_PQ_PEAK_NITS = 10_000
# Light below this level is unchanged. Anything brighter is compressed into the rest of the range.
_KNEE = 0.25
_DISPLAY_GAMMA = 2.2
# With fewer steps, interpolating darkens the greys of PQ visibly.
_TABLE_SIDE = 52
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


def tone_mapped(picture: Image.Image, frame: av.VideoFrame) -> Image.Image:
    """Tone-map `picture` to SDR if `frame`, which it came from, is HDR. Otherwise return it."""
    if not is_hdr(frame):
        return picture
    return picture.filter(_table(frame.color_trc, frame.color_primaries != ColorPrimaries.BT709))


@cache
def _table(transfer: int, wide_gamut: bool) -> ImageFilter.Color3DLUT:
    steps = np.linspace(0, 1, _TABLE_SIDE)
    blue, green, red = np.meshgrid(steps, steps, steps, indexing="ij")
    signal = np.stack([red, green, blue], axis=-1)
    light = (_pq_nits if transfer == ColorTrc.SMPTE2084 else _hlg_nits)(signal) / _WHITE_NITS
    if wide_gamut:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    shown = _rolled_off(light) ** (1 / _DISPLAY_GAMMA)
    return ImageFilter.Color3DLUT(_TABLE_SIDE, shown.astype(np.float32))


def _pq_nits(signal: Values) -> Values:
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return _PQ_PEAK_NITS * ratio ** (1 / 0.1593017578125)


def _hlg_nits(signal: Values) -> Values:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    luma: Values = (scene @ _BT2020_LUMA)[..., None]
    nits: Values = _HLG_PEAK_NITS * scene * luma ** (_HLG_SYSTEM_GAMMA - 1)
    return nits


def _rolled_off(light: Values) -> Values:
    """Compress highlights to below 1. All three channels are scaled alike, to keep the hue."""
    peak: Values = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)
    excess, room = peak - _KNEE, 1 - _KNEE
    mapped: Values = light * (_KNEE + room * excess / (excess + room)) / peak
    return mapped
