"""Runs the PP-OCR text detector and recogniser that come in RapidOCR's wheel.

RapidOCR's own pipeline is not used. It downloads missing files, logs to stderr, lets its threads
spin, and cannot be interrupted between one line and the next.
"""

from importlib.resources import files

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import ImageOps
from PIL.Image import Image, Resampling, Transpose

from longtake.core.models.local import lettering
from longtake.core.models.local.onnx_session import cpu_session
from longtake.core.models.protocols import TextLine
from longtake.core.models.scheduler import compute_slot
from longtake.core.schema.base import Box

# The detector takes multiples of this.
_STRIDE = 32
_MIN_INK, _MIN_MEAN_INK = 0.3, 0.6
_MIN_CORE_PIXELS = 3
# The detector marks only a line's core, so each box grows by this times its area over perimeter.
_GROWTH = 1.6
_LINE_HEIGHT = 48
# About 200 characters. A longer line is squeezed.
_MAX_LINE_WIDTH = 3200
# The recogniser needs nearly two of its steps for each letter, or it drops the narrow ones.
# A short line that is read doubtfully may be in condensed type, and is tried again wider.
_STRETCH, _CONDENSED_STRETCH = 1.25, 2.1
_SURE, _MIN_RETRIED, _MAX_RETRIED_RATIO = 0.93, 5, 7
_UPRIGHT_RATIO = 2
# In small, close-set print the recogniser leaves spaces out, less so with a margin round the line.
_PADDING, _MIN_SPACE = 0.12, 0.15
# A gap of this many letter widths is wide. It may hide a picture, or a bar between ticker items.
_WIDE_SPACE = 2.9
# A confidence between these two suggests unreadable text: texture is lower, legible text higher.
_WRITTEN, _LEGIBLE = 0.4, 0.8
_USUAL_PIXELS = 300_000


class Ocr:
    def __init__(self, _name: str, _device: str) -> None:
        self._detector = _session("PP-OCRv6_det_small.onnx")
        self._recogniser = _session("PP-OCRv6_rec_small.onnx")
        listed = self._recogniser.get_modelmeta().custom_metadata_map["character"]
        self._alphabet = ["", *listed.splitlines(), " "]

    def find(self, picture: Image) -> list[Box]:
        width, height = (max(1, round(side / _STRIDE)) * _STRIDE for side in picture.size)
        ink = _run(self._detector, picture, (width, height))[0]
        count, labels, stats, _ = cv2.connectedComponentsWithStats((ink > _MIN_INK).view(np.uint8))
        totals = np.bincount(labels.ravel(), ink.ravel(), count)
        boxes = []
        for (x, y, across, down, area), total in zip(stats[1:].tolist(), totals[1:], strict=True):
            if min(across, down) >= _MIN_CORE_PIXELS and total / area >= _MIN_MEAN_INK:
                margin = _GROWTH * area / (2 * (across + down)) + 0.5
                left, top = max(0, x - margin), max(0, y - margin)
                right, bottom = min(width, x + across + margin), min(height, y + down + margin)
                boxes.append((left / width, top / height, right / width, bottom / height))
        return boxes

    def read(self, crop: Image) -> TextLine:
        if crop.height >= _UPRIGHT_RATIO * crop.width:
            crop = crop.transpose(Transpose.ROTATE_90)
        is_text = lettering.looks_like_text(crop)
        crop = _padded(crop.convert("RGB"))
        line = self._recognise(crop, _STRETCH, is_text)
        is_doubtful = line.confidence < _SURE and len(line.text) >= _MIN_RETRIED
        if is_doubtful and crop.width < _MAX_RETRIED_RATIO * crop.height:
            wider = self._recognise(crop, _CONDENSED_STRETCH, is_text)
            return max(line, wider, key=lambda reading: reading.confidence)
        return line

    def _recognise(self, crop: Image, stretch: float, is_text: bool) -> TextLine:
        width = round(stretch * _LINE_HEIGHT * crop.width / crop.height)
        size = (min(_MAX_LINE_WIDTH, max(_LINE_HEIGHT // 2, width)), _LINE_HEIGHT)
        steps = _run(self._recogniser, crop, size)
        best = steps.argmax(axis=1)
        space = len(self._alphabet) - 1
        best[(best == 0) & (steps[:, space] > _MIN_SPACE)] = space
        # A character lasts one step or more, and blanks come between repeats of it.
        starts = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        letters = starts[best[starts] != space]
        if not len(letters):
            return TextLine("", 0, is_partial=is_text)
        spaces = _spaces(letters, np.flatnonzero(best == space))
        text = "".join(
            self._alphabet[best[at]] + gap for at, gap in zip(letters, spaces, strict=True)
        )
        confidences = steps[letters, best[letters]]
        confidence = float(confidences.mean())
        if is_text and lettering.has_skipped_text(crop, letters, len(steps)):
            words = lettering.confident_words(text, confidences)
            return TextLine(words, _SURE if words else 0, is_partial=True)
        is_doubtful = is_text and _WRITTEN <= confidence < _LEGIBLE
        return TextLine(text.strip(), confidence, is_doubtful or lettering.lacks_letters(text))


def _spaces(letters: NDArray[np.intp], spaces: NDArray[np.intp]) -> list[str]:
    """Return the spaces to put after each letter, given where letters and spaces were read."""
    strides = np.diff(letters)
    is_spaced = np.diff(np.searchsorted(spaces, letters)) > 0
    pitch = strides[~is_spaced].mean() if not is_spaced.all() else np.inf
    counts = np.where(strides >= _WIDE_SPACE * pitch, 2, is_spaced)
    return [*(" " * count for count in counts), ""]


def _padded(crop: Image) -> Image:
    pixels = np.asarray(crop)
    paper = np.median(np.concatenate([pixels[0], pixels[-1]]), axis=0).astype(int)
    return ImageOps.expand(crop, round(_PADDING * crop.height), tuple(paper.tolist()))


def _session(name: str) -> onnxruntime.InferenceSession:
    return cpu_session((files("rapidocr") / "models" / name).read_bytes())


def _run(
    session: onnxruntime.InferenceSession, picture: Image, size: tuple[int, int]
) -> NDArray[np.float32]:
    pixels = np.asarray(picture.convert("RGB").resize(size, Resampling.BICUBIC), np.float32)
    blue_first = pixels.transpose(2, 0, 1)[None, ::-1] / 127.5 - 1
    options = onnxruntime.RunOptions()
    if size[0] * size[1] > _USUAL_PIXELS:
        # Reusing memory saves a third of the time, but the largest picture's need not be kept.
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    with compute_slot():
        output: NDArray[np.float32] = session.run(None, {"x": blue_first}, options)[0][0]
    return output
