"""Transcribes the stretches of sound that hold a voice, with Whisper."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.local.model_files import converted
from longtake.core.models.local.speech.network import Encoded, load_network
from longtake.core.models.local.speech.vocabulary import respelt
from longtake.core.models.local.speech.voice import PADDING_SECONDS, normalised, voiced
from longtake.core.models.protocols import Transcription
from longtake.core.models.scheduler import compute_slot
from longtake.core.schema.speech import Word

# Whisper's own thresholds: for the log probability of a guess, and the probability of no speech.
GUESS_LOG_PROB, NO_SPEECH_PROB = -1.0, 0.6
# With a no-speech probability below this, a sound is speech, however unsure its language is.
# Film dialogue has given up to 0.36, and a cartoon's grunts and music no less than 0.55.
SPEECH_PROB = 0.45
# A voice is missed if it goes on this long between two words, beyond the slack of their times.
MISSED_SECONDS, WORD_SLACK_SECONDS = 1.0, 0.3
# Where Whisper finds no speech at all, Silero must be this sure of a voice, for this long.
SURE_VOICE, SURE_VOICE_SECONDS = 0.9, 2.0
# If the best language's probability is below DOUBTED, two are tried. Above SURE, one stretch may
# have a different language from the rest.
DOUBTED_LANGUAGE, SURE_LANGUAGE = 0.5, 0.9
# A stretch less sure than this is transcribed again, slowed down and fully padded.
SURE_LOG_PROB, SLOWER = -0.6, 0.9
_MOST_SAMPLES = 30 * SAMPLE_RATE
_LOOP = re.compile(r"(.{10,100}?)\1\1|( \S+)\2{3}", re.IGNORECASE)


class _Stretch(NamedTuple):
    sound: Samples
    encoded: Encoded
    languages: dict[str, float]
    """Each language's probability, best first. It is empty if the sound is not speech."""


class _Hypothesis(NamedTuple):
    """One transcription of a stretch of sound. A complete one is preferred, then the likeliest."""

    is_complete: bool
    log_prob: float
    words: list[Word]


class Whisper:
    def __init__(self, folder: Path, device: str) -> None:
        with converted(folder, "whisper", "float16") as ready:
            self._network = load_network(ready, device)
        self.languages = self._network.languages

    def transcribe(
        self, samples: Samples, voices: list[slice], forced: str | None, vocabulary: Sequence[str]
    ) -> Transcription:
        """Transcribe the `voices` slices one by one: spliced, Whisper skips and mistimes words."""
        words: list[Word] = []
        wordless: ranges.Ranges = []
        with compute_slot():
            stretches = [self._stretch(samples[voice]) for voice in voices]
            # One exclamation says little of its language, so that is judged from them all.
            probs = _pooled(stretches)
            longest = max(stretches, key=lambda one: len(one.sound) if one.languages else 0)
            tried = {} if forced else self._try_two_languages(longest, probs)
            surest = max(tried, key=lambda code: tried[code][:2], default=None)
            language = forced or surest or next(iter(probs), None)
            for voice, stretch in zip(voices, stretches, strict=True):
                if language and stretch.languages:
                    best = next(iter(stretch.languages))
                    differs = not forced and stretch.languages[best] >= SURE_LANGUAGE
                    spoken = best if differs else language
                    known = tried.get(spoken) if stretch is longest else None
                    said, missed = self._words(stretch, spoken, known)
                    said = respelt(said, vocabulary, partial(self._prompted, stretch, spoken))
                else:
                    sure_voice = voiced(stretch.sound, SURE_VOICE)
                    said, missed = [], _extent(sure_voice, SURE_VOICE_SECONDS)
                offset = voice.start / SAMPLE_RATE
                words += _shifted(said, offset)
                wordless += [(offset + start, offset + end) for start, end in missed]
        return Transcription(words, language if words else None, wordless)

    def _stretch(self, samples: Samples) -> _Stretch:
        encoded = self._network.encode(sound := normalised(samples))
        probs = self._network.language_probs(encoded) or {"en": NO_SPEECH_PROB}
        best = max(probs.values())
        is_speech = best >= SURE_LANGUAGE or (
            max(best, SPEECH_PROB) > self._network.no_speech_prob(encoded)
        )
        return _Stretch(sound, encoded, probs if is_speech else {})

    def _prompted(self, stretch: _Stretch, language: str, prompt: str) -> str:
        return self._network.decode(stretch.encoded, language, after=prompt).text

    def _words(
        self, stretch: _Stretch, language: str, known: _Hypothesis | None
    ) -> tuple[list[Word], ranges.Ranges]:
        """Transcribe a stretch of sound. Return its words, and the voiced ranges that gave none."""
        voice = voiced(stretch.sound)
        words = list((known or self._best_hypothesis(stretch, language, voice)).words)
        if not words:
            return [], _extent(voice, MISSED_SECONDS / 2)
        # Whisper may skip a passage in the midst of others, and hear it well on its own.
        for start, end in _missed(words, voice):
            first = max(0, start - WORD_SLACK_SECONDS)
            last = end + WORD_SLACK_SECONDS
            span = slice(round(first * SAMPLE_RATE), round(last * SAMPLE_RATE))
            if (part := self._stretch(stretch.sound[span])).languages:
                more = _retimed(self._confident_words(part.encoded, language)[1], 1, first)
                words += [word for word in more if start <= word.middle <= end]
                words.sort(key=lambda word: word.middle)
        return words, _missed(words, voice)

    def _best_hypothesis(
        self, stretch: _Stretch, language: str, voice: ranges.Ranges
    ) -> _Hypothesis:
        def attempt(encoded: Encoded, speed: float) -> _Hypothesis:
            log_prob, said = self._confident_words(encoded, language)
            words = _retimed(said, speed, 0)
            return _Hypothesis(not _missed(words, voice), log_prob, words)

        first = attempt(stretch.encoded, 1)
        if first.is_complete and first.log_prob >= SURE_LOG_PROB:
            return first
        speed = max(SLOWER, len(stretch.sound) / _MOST_SAMPLES)
        slowed = np.fft.irfft(np.fft.rfft(stretch.sound), round(len(stretch.sound) / speed))
        encoded = self._network.encode(normalised(slowed.astype(np.float32)), fully_padded=True)
        again = attempt(encoded, speed)
        return again if again[:2] > first[:2] else first

    def _try_two_languages(
        self, stretch: _Stretch, probs: dict[str, float]
    ) -> dict[str, _Hypothesis]:
        """Transcribe a stretch in the two likeliest languages, if the first is in doubt."""
        if not probs or max(probs.values()) >= DOUBTED_LANGUAGE:
            return {}
        voice = voiced(stretch.sound)
        return {code: self._best_hypothesis(stretch, code, voice) for code in list(probs)[:2]}

    def _confident_words(self, encoded: Encoded, language: str) -> tuple[float, list[Word]]:
        """Return the mean log probability and the words, or none if they are only a guess."""
        decoded = self._network.decode(encoded, language)
        if _LOOP.search(decoded.text):
            # Whisper's own cure for a loop is random sampling, which is not repeatable.
            decoded = self._network.decode(encoded, language, repeats=False)
        if decoded.log_prob <= GUESS_LOG_PROB or not any(map(str.isalnum, decoded.text)):
            return GUESS_LOG_PROB, []
        return decoded.log_prob, self._network.timed_words(encoded, language, decoded)


def _pooled(stretches: list[_Stretch]) -> dict[str, float]:
    """Average the languages' probabilities over stretches, by their lengths. The best is first."""
    total = sum(len(stretch.sound) for stretch in stretches if stretch.languages)
    pooled: defaultdict[str, float] = defaultdict(float)
    for stretch in stretches:
        for code, probability in stretch.languages.items():
            pooled[code] += probability * len(stretch.sound) / total
    return dict(sorted(pooled.items(), key=lambda item: -item[1]))


def _retimed(words: list[Word], speed: float, offset: float) -> list[Word]:
    return [Word(offset + speed * start, offset + speed * end, text) for start, end, text in words]


def _missed(words: list[Word], voice: ranges.Ranges) -> ranges.Ranges:
    """Return the ranges in which a voice goes on for a while but no word was transcribed."""
    said = ranges.union((a - WORD_SLACK_SECONDS, b + WORD_SLACK_SECONDS) for a, b, _ in words)
    parts = (ranges.within(voice, [gap]) for gap in ranges.minus([(0, math.inf)], said))
    return [span for part in parts for span in _extent(part, MISSED_SECONDS)]


def _extent(voice: ranges.Ranges, min_seconds: float) -> ranges.Ranges:
    """Return one range that spans the `voice` ranges, or none if they total under `min_seconds`."""
    return [(voice[0][0], voice[-1][1])] if ranges.length(voice) >= min_seconds else []


def _shifted(said: list[Word], offset: float) -> list[Word]:
    # Whisper times the first word from the start of the sound, which includes the padding.
    reached = offset + PADDING_SECONDS / 2 if offset else 0
    words = []
    for word in said:
        start = max(reached, offset + word.start)
        reached = max(start, offset + word.end)
        words.append(Word(round(start, 3), round(reached, 3), word.text))
    return words
