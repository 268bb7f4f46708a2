"""Speaks English text in Piper's voices, with espeak-ng for the phonemes."""

import hashlib
import json
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from num2words import num2words
from numpy.typing import NDArray
from scipy.signal import resample_poly

Samples = NDArray[np.float32]

RATE = 22050
_MODELS = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
_CURRENCIES = {"$": "dollars", "£": "pounds"}
# What a newsreader says for written forms that espeak-ng would spell out or misread.
_READINGS = [
    (r"\bkm2\b", "square kilometres"),
    (r"\bsq mi\b", "square miles"),
    (r"\bmln EUR\b", "million euros"),
    (r"\bkg\b", "kilograms"),
    (r"\blb\b", "pounds"),
    (r"\bkWh\b", "kilowatt hour"),
    (r"\bapprox\.", "approximately"),
    (r"\bU\.S\.|\bUS\b", "U S"),
    (r"\bXLIX\b", "49"),
    (r"\bXXXIII\b", "33"),
    (r"(?<=\d) (?=\d{3}\b)", ","),
    (r"(?<=\d)[-\u2013](?=\d)", " to "),
    (r"\s*[()\u2013\u2014]\s*", ", "),
    (r'["\u201c\u201d]', ""),
]


def as_read(text: str) -> str:
    """Return text with its years, prices and units as they are said."""
    for written, said in _READINGS:
        text = re.sub(written, said, text)
    text = re.sub(
        r"([$£])(\d+(?:[.,]\d+)*(?: [mb]illion)?)", lambda m: f"{m[2]} {_CURRENCIES[m[1]]}", text
    )
    text = re.sub(r"\b(1\d|20)\d\d(?=s?\b)", lambda m: num2words(int(m[0]), to="year"), text)
    return re.sub(r"(?<=\w{3})tys\b", "ties", text)


def _phonemes(text: str) -> str:
    # espeak-ng drops punctuation, from which the voice takes its pauses and tune.
    clauses = re.findall(r"(.+?)([,;:.?!])[,;:.?! ]*(?: |$)", text.rstrip() + ".")
    command = ["espeak-ng", "-q", "--ipa", "-v", "en", "--stdin"]
    return " ".join(
        " ".join(subprocess.check_output(command, input=words, text=True).split()) + mark
        for words, mark in clauses
    )


@cache
def _model(name: str) -> tuple[Any, dict[str, list[int]]]:
    weights, config = (
        hf_hub_download("rhasspy/piper-voices", _MODELS[name] + end) for end in ("", ".json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ids = json.loads(Path(config).read_bytes())["phoneme_id_map"]
    return onnxruntime.InferenceSession(weights, options), ids


def speak(text: str, voice: str, pitch: float, speed: float, store: Path) -> Samples:
    """Return a sentence's sound, which is kept in `store` for the next build."""
    read = as_read(text)
    path = store / f"{hashlib.sha256(repr((read, voice, pitch, speed)).encode()).hexdigest()}.npy"
    if not path.exists():
        session, table = _model(voice)
        ids = [table[each][0] for each in "_".join(f"^{_phonemes(read)}$") if each in table]
        # With no noise in the phonemes' lengths, every build has the same times.
        scales = np.array([0.5, pitch / speed, 0], np.float32)
        said = session.run(None, {"input": [ids], "input_lengths": [len(ids)], "scales": scales})
        shifted = resample_poly(said[0].ravel(), 100, round(100 * pitch))
        store.mkdir(parents=True, exist_ok=True)
        np.save(path, (0.6 * shifted / np.abs(shifted).max()).astype(np.float16))
    return np.asarray(np.load(path), np.float32)
