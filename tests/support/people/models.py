"""Fake face and voice models, for the people of `footage.py`."""

import cv2
import numpy as np

from longtake.core.media.boxes import shared_area
from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.models.protocols import DetectedFace
from tests.support.fake_model import Fake
from tests.support.people.footage import CELLS, CHANGE_HZ, PEOPLE, PERSON_HZ, STEP_HZ

# The eyes, the nose and the corners of the mouth, as fractions of the box.
_LANDMARKS = ((0.3, 0.35), (0.7, 0.35), (0.5, 0.55), (0.35, 0.75), (0.65, 0.75))
_HOP = SAMPLE_RATE // 100
_PAUSE_HOPS = 20


def print_of(person, change=0):
    vector = np.zeros(2 * PEOPLE, np.float32)
    vector[person] = likeness = 1 - change / 16
    vector[PEOPLE + person] = np.sqrt(1 - likeness**2)
    return vector


class _FakePrints(Fake):
    same_person = 0.7
    close_call = 0.4
    loads = 0

    def load(self):
        self.loads += 1


class FakeFaces(_FakePrints):
    """A call is listed as "detect", as "follow", or as the person that it embedded."""

    def detect(self, picture, near=None):
        self.called("detect" if near is None else "follow")
        mask = cv2.inRange(np.asarray(picture), (0, 190, 190), (80, 255, 255))
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        across, down = picture.size
        faces = [
            DetectedFace(
                (x / across, y / down, (x + width) / across, (y + height) / down),
                0.95,
                [((x + a * width) / across, (y + b * height) / down) for a, b in _LANDMARKS],
            )
            for x, y, width, height in sorted(map(cv2.boundingRect, outlines))
            if min(width, height) >= 2 * CELLS
        ]
        return [f for f in faces if near is None or any(shared_area(f.box, box) for box in near)]

    def embed(self, picture, face):
        left, top, right, bottom = np.multiply(face.box, picture.size * 2)
        centres = (np.arange(1, CELLS - 1) + 0.5) / CELLS
        rows, columns = top + centres * (bottom - top), left + centres * (right - left)
        bits = np.asarray(picture)[np.ix_(rows.astype(int), columns.astype(int))][..., 0] > 127
        person, change, *_ = (bits @ (8, 4, 2, 1)).tolist()
        self.called(person)
        return print_of(person, change)


class FakeVoices(_FakePrints):
    """A call is listed as "find", or as the number of stretches that it embedded."""

    same_speaker = 0.7

    def find_speech(self, samples):
        self.called("find")
        hops = samples[: len(samples) // _HOP * _HOP].reshape(-1, _HOP)
        loud = np.flatnonzero(np.abs(hops).max(axis=1, initial=0) > 0.1)
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE_HOPS) + 1)
        return [(int(run[0]) / 100, int(run[-1] + 1) / 100) for run in runs if len(run)]

    def embed(self, stretches):
        self.called(len(stretches))
        return [_voice_print(stretch) for stretch in stretches]


def _voice_print(samples):
    """A stretch with two speakers gives a mix of their prints."""
    power = np.abs(np.fft.rfft(samples)) ** 2
    hz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    people, changes = (
        np.array([power[np.abs(hz - lowest - STEP_HZ * n) < 30].sum() for n in range(PEOPLE)])
        for lowest in (PERSON_HZ, CHANGE_HZ)
    )
    mix = sum((share + 1e-9) * print_of(n, changes.argmax()) for n, share in enumerate(people))
    return np.float32(mix / np.linalg.norm(mix))
