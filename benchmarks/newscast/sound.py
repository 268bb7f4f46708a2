"""Reads recorded sound, and makes the music and noise that go under speech."""

import subprocess
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.newscast.voices import RATE, Samples

_CHORDS = [(0, 4, 7), (7, 11, 14), (9, 12, 16), (5, 9, 12)]


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE), np.float32)


def recorded(path: Path, start: float, seconds: float) -> Samples:
    """Return a stretch of a file's sound, at the voices' peak level."""
    command = [
        *("ffmpeg", "-nostdin", "-v", "error", "-ss", str(start), "-i", str(path), "-vn"),
        *("-t", str(seconds), "-af", "apad", "-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"),
    ]
    samples = np.frombuffer(subprocess.check_output(command), np.float32)
    return np.asarray(0.6 * samples / np.abs(samples).max(), np.float32)


def _at_level(samples: Samples, level: float) -> Samples:
    return np.asarray(samples * level / samples.std(), np.float32)


def music(length: int, level: float, seed: int) -> Samples:
    """Return plucked chords with a bass and a drum, whose root mean square is `level`."""
    random = np.random.default_rng(seed)
    beat, key = int(RATE * random.uniform(0.22, 0.32)), random.uniform(196, 262)
    times = np.arange(beat) / RATE
    beats = []
    for number in range(length // beat + 1):
        chord = _CHORDS[number // 8 % len(_CHORDS)]
        notes = key * 2 ** (np.array([chord[0] - 12, *chord, random.choice(chord) + 12]) / 12)
        tone = sum(np.sin(2 * np.pi * n * np.outer(notes, times)).sum(0) / n for n in (1, 2, 3))
        drum = (number % 2) * 2 * random.standard_normal(beat) * np.exp(-40 * times)
        beats.append(tone * np.exp(-6 * times) + drum)
    return _at_level(np.concatenate(beats)[:length], level)


def noise(length: int, level: float, seed: int) -> Samples:
    """Return a street's rumble, which swells and fades, and whose root mean square is `level`."""
    rumble = lfilter([1], [1, -0.9], np.random.default_rng(seed).standard_normal(length))
    return _at_level(rumble * (1 + 0.4 * np.sin(np.arange(length) / RATE)), level)
