"""Fake speech, in which each word is a pure tone, and a recogniser for it."""

from dataclasses import replace

import av
import numpy as np

from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.models.protocols import Transcription
from longtake.core.schema.speech import Word
from longtake.core.text.folding import folded_words
from tests.support.fake_model import Fake
from tests.support.media.programme import SHOTS, make_programme

_WORDS = """the a and is in on over under near then my name fox frog whale canary swan quick brown
lazy dog jumps sings swims sleeps rests river hill moon purple elephants dance tonight hello
goodbye Ada Boris"""
VOCABULARY = [word + stop for word in _WORDS.split() for stop in ("", ".")]
LOWEST_HZ, STEP_HZ = 300, 40
MUMBLE = "mumble"
"""Said like a word, it is a voice that gives none."""
_STEPS = {word: number for number, word in enumerate(VOCABULARY)} | {MUMBLE: -3}
_WORD_AT = {number: word for word, number in _STEPS.items()}
WORD_SECONDS, SECONDS_PER_WORD = 0.3, 0.4
_HOP = SAMPLE_RATE // 100


def voice(said, seconds, rate=SAMPLE_RATE):
    """`said` pairs a time with a text. Each word of it takes `SECONDS_PER_WORD`."""
    samples = np.zeros(round(seconds * rate), np.float32)
    times = np.arange(round(WORD_SECONDS * rate)) / rate
    fade = np.minimum(1, np.minimum(times, times[::-1]) / 0.005)
    for start, text in said:
        for number, word in enumerate(text.split()):
            tone = np.sin(2 * np.pi * (LOWEST_HZ + STEP_HZ * _STEPS[word]) * times)
            place = samples[round((start + number * SECONDS_PER_WORD) * rate) :][: len(times)]
            place += (0.5 * tone * fade)[: len(place)]
    return samples


def make_talk(path, said, shots=SHOTS, *, codec="aac", rate=SAMPLE_RATE):
    """Make a programme in which `said`, such as [(1, "the fox jumps.")], is spoken."""
    seconds = sum(length for _, length in shots)
    return with_sound(path, shots, voice(said, seconds, rate), codec=codec, rate=rate)


def with_sound(path, shots, samples, *, codec="aac", rate=SAMPLE_RATE):
    silent = make_programme(path.with_name(f"silent-{path.stem}.mp4"), shots)
    with av.open(str(silent)) as source, av.open(str(path), "w") as container:
        video = container.add_stream_from_template(source.streams.video[0])
        audio = container.add_stream(codec, rate, layout="mono")
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets:
            packet.stream = video
        for first in range(0, len(samples), 1024):
            frame = av.AudioFrame.from_ndarray(samples[None, first : first + 1024], "flt", "mono")
            frame.rate, frame.pts = rate, first
            packets += audio.encode(frame)
        packets += audio.encode()
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    silent.unlink()
    return path


class FakeListener(Fake):
    """A call is listed as its number of samples."""

    def transcribe(self, samples, vocabulary=()):
        """A word takes the spelling of a term that differs from it only by case or accents."""
        self.called(len(samples))
        hops = samples[: len(samples) // _HOP * _HOP].reshape(-1, _HOP)
        loud = np.abs(hops).max(axis=1) > 0.1
        edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2) * _HOP
        words = [word for first, stop in edges.tolist() if (word := _word(samples, first, stop))]
        wordless = [(a, b + SECONDS_PER_WORD / 2) for a, b, text in words if text == f" {MUMBLE}"]
        words = [word for word in words if word.text != f" {MUMBLE}"]
        spellings = {folded_words(term)[0]: f" {term}" for term in vocabulary}
        words = [Word(a, b, spellings.get(folded_words(text)[0], text)) for a, b, text in words]
        speech = Transcription(words, "en" if words else None)
        return replace(speech, wordless=wordless) if wordless else speech


def _word(samples, first, stop):
    """A click is no word, nor is a held note."""
    if not WORD_SECONDS / 3 <= (stop - first) / SAMPLE_RATE <= WORD_SECONDS * 2:
        return None
    pitch = np.abs(np.fft.rfft(samples[first:stop], SAMPLE_RATE)).argmax()
    number = round((pitch - LOWEST_HZ) / STEP_HZ)
    if number not in _WORD_AT:
        return None
    return Word(first / SAMPLE_RATE, stop / SAMPLE_RATE, f" {_WORD_AT[number]}")
