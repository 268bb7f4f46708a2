"""Detects text that the OCR model skipped or misread, as it does in a script that it lacks."""

import re

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

# In the recogniser's output steps, of which a letter takes three to six.
_REACH, _MIN_SKIPPED = 3, 5
# Beside a word of `_WORD` letters, up to `_EMBLEM` skipped steps may be a logo and not text.
_EMBLEM, _WORD = 12, 3
_MIN_SHARE_SKIPPED = 0.15
_STEP_PIXELS, _LINE_HEIGHT = 4, 24
_SURE_WORD = 0.85
_SAMPLE_HEIGHT, _STROKE = 32, np.ones((7, 7), np.uint8)
# Shares of the variance that two tones explain, and of the pixels that lie in strokes.
_TWO_TONES, _THIN_SHARE = 0.72, 0.1
# Text made only of Latin characters that look like Cyrillic letters.
_LOOKALIKES = re.compile(r"[\W_]*[ABCEHIKMOPTXYaceiopxy3][ABCEHIKMOPTXYaceiopxy3\W_]*")
# The recogniser drops accented vowels in Greek and Vietnamese, which these detect.
_GREEK = re.compile("[\u03b1-\u03c9]{3}")
_ONLY_VIETNAMESE, _VIETNAMESE_TOO = re.compile("[ơưƠƯ]"), re.compile("[àìùãâêôăđ]")
_NO_VOWEL = re.compile(r"\b[B-DG-HK-NP-TVXb-dg-hk-np-tvxĐđ][b-dg-hk-np-tvxy]+\b")


def looks_like_text(crop: Image) -> bool:
    """Say whether a crop looks like text: it has two tones, or many thin strokes."""
    size = max(1, round(_SAMPLE_HEIGHT * crop.width / crop.height)), _SAMPLE_HEIGHT
    grey = np.asarray(crop.convert("L").resize(size, Resampling.BOX))
    is_light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] > 0
    if is_light.all() or not is_light.any():
        return False
    share, apart = is_light.mean(), grey[is_light].mean() - grey[~is_light].mean()
    if share * (1 - share) * apart**2 >= _TWO_TONES * grey.var():
        return True
    dark, light = np.percentile(grey, (1, 99))
    thin = (cv2.morphologyEx(grey, op, _STROKE) for op in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
    return any((strokes > (light - dark) / 2).mean() >= _THIN_SHARE for strokes in thin)


def has_skipped_text(crop: Image, letters: NDArray[np.intp], steps: int) -> bool:
    """Say whether OCR skipped part of a line: many strokes lie far from any letter that it read."""
    size = steps * _STEP_PIXELS, _LINE_HEIGHT
    grey = np.asarray(crop.convert("L").resize(size, Resampling.BILINEAR))
    edges = np.abs(cv2.Sobel(grey, cv2.CV_32F, 1, 0))
    strong = edges > np.percentile(edges, 99) / 2
    strokes = strong.reshape(_LINE_HEIGHT, steps, _STEP_PIXELS).sum(axis=(0, 2))
    is_far = np.abs(np.arange(steps)[:, None] - letters).min(axis=1, initial=steps) > _REACH
    # A row of dots, or a rule, has far fewer strokes to a step than letters have.
    skipped = strokes[is_far & (strokes > np.percentile(strokes, 75) / 3)]
    least = _EMBLEM if len(letters) >= _WORD else _MIN_SKIPPED
    return len(skipped) >= least and bool(skipped.sum() >= _MIN_SHARE_SKIPPED * strokes.sum())


def lacks_letters(text: str) -> bool:
    """Say whether recognised text is Greek or Vietnamese, whose accented vowels the model drops."""
    has_lost_vowels = _VIETNAMESE_TOO.search(text) and len(_NO_VOWEL.findall(text)) > 1
    return bool(has_lost_vowels or _ONLY_VIETNAMESE.search(text) or _GREEK.search(text))


def confident_words(text: str, confidences: NDArray[np.float32]) -> str:
    """Return the numbers and Latin words that OCR is sure of, from a line in another script."""
    kept, at = [], 0
    for word in text.split():
        is_sure = confidences[at : at + len(word)].mean() >= _SURE_WORD
        at += len(word)
        if is_sure and sum(map(str.isalnum, word)) > 1 and not may_be_cyrillic(word):
            kept.append(word)
    return " ".join(kept)


def may_be_cyrillic(text: str) -> bool:
    return bool(_LOOKALIKES.fullmatch(text))
