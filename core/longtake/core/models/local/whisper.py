"""Whisper, run by faster-whisper on the stretches that hold a voice."""

import math
import re
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import Segment

from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.local.torch_runtime import THREADS_PER_CALL
from longtake.core.models.local.voice import PADDING_SECONDS, levelled, voiced
from longtake.core.models.local.whisper_files import converted
from longtake.core.models.protocols import Transcription
from longtake.core.models.scheduler import compute_slot, preemption_point
from longtake.core.schema.speech import Word
from longtake.core.telemetry.logs import get_logger

# Whisper's own marks of a guess, and of no speech.
GUESS_LOG_CHANCE, NO_SPEECH_CHANCE = -1.0, 0.6
# With less chance of no speech than this, a sound is speech, however unsure its language is.
# Film dialogue has given up to 0.36, and a cartoon's grunts and music no less than 0.55.
SPEECH_CHANCE = 0.45
# A voice is missed if it goes on this long between two words, beyond the slack of their times.
MISSED_SECONDS, WORD_SLACK_SECONDS = 1.0, 0.3
# Where Whisper finds no speech at all, Silero must be this sure of a voice, for this long.
SURE_VOICE, SURE_VOICE_SECONDS = 0.9, 2.0
# Below the first, two languages are tried. Above the second, a stretch may differ from the rest.
DOUBTED_LANGUAGE, SURE_LANGUAGE = 0.5, 0.9
# A stretch less sure than this is heard again slowed down, which helps most with quick speech.
SURE_LOG_CHANCE, SLOWER = -0.4, 0.9
# -50 dB. Whisper learnt on sound with some noise, and mishears synthetic or gated sound with none.
NOISE_FLOOR = 0.003
# What is left after the last word is worth another pass only if it could hold a few more.
SHORTEST_REST_SECONDS = 2
# Well above fast speech in any script. It bounds what a loop can cost.
TOKENS_PER_SECOND, MOST_TOKENS = 30, 440
_LOOP = re.compile(r"(.{10,100}?)\1\1|( \S+)\2{3}", re.IGNORECASE)

log = get_logger()


class _Hypothesis(NamedTuple):
    """One hearing of a stretch. One that misses no voice is better, and then a surer one."""

    is_whole: bool
    fit: float
    words: list[Word]


class _Network(WhisperModel):  # type: ignore[misc]
    """Encodes a sound once, however often it is decoded, and gives way before each pass."""

    _features: Samples | None = None

    def encode(self, features: Samples) -> Any:
        preemption_point()
        if self._features is None or not np.array_equal(features, self._features):
            self._encoded, self._features = super().encode(features), features
        return self._encoded

    def languages_in(self, sound: Samples) -> dict[str, float]:
        """Return each language's chance, best first, or nothing if the sound is not speech."""
        encoded = self.encode(pad_or_trim(self.feature_extractor(sound)[:, :-1]))
        chances = {"en": NO_SPEECH_CHANCE}
        if several := self.model.is_multilingual:
            chances = {tag.strip("<|>"): p for tag, p in self.model.detect_language(encoded)[0]}
        best = next(iter(chances))
        prompt = Tokenizer(self.hf_tokenizer, several, "transcribe", best).sot_sequence
        (first_step,) = self.model.generate(
            encoded, [prompt], beam_size=1, max_length=len(prompt) + 1, return_no_speech_prob=True
        )
        return chances if max(chances[best], SPEECH_CHANCE) > first_step.no_speech_prob else {}


class Whisper:
    def __init__(self, folder: Path, device: str) -> None:
        with converted(folder) as ready:
            on_cuda = _on_cuda(ready) if device in ("auto", "cuda") else None
            self._network = on_cuda or _Network(
                str(ready), "cpu", compute_type="int8", cpu_threads=THREADS_PER_CALL
            )
        self.languages: list[str] = self._network.supported_languages

    def __call__(self, samples: Samples, voices: list[slice], fixed: str | None) -> Transcription:
        """Hear each stretch alone: with them spliced, Whisper skips some and mistimes others."""
        sounds = [levelled(samples[voice]) for voice in voices]
        words: list[Word] = []
        wordless: ranges.Ranges = []
        with compute_slot():
            # One exclamation says little of its language, so that is judged from them all.
            together = np.concatenate(sounds)
            chances = self._network.languages_in(_with_noise(together))
            tried = {} if fixed else self._rivals(together, chances)
            surest = max(tried, key=lambda each: tried[each][:2], default=None)
            language = chances and (fixed or surest or next(iter(chances)))
            for voice, sound in zip(voices, sounds, strict=True):
                if language and (own := self._network.languages_in(_with_noise(sound))):
                    best = next(iter(own))
                    differs = not fixed and own[best] >= SURE_LANGUAGE
                    spoken = best if differs else language
                    known = tried.get(spoken) if len(sounds) == 1 else None
                    said, missed = self._words(sound, spoken, known)
                else:
                    said, missed = [], _unmistakable(sound)
                offset = voice.start / SAMPLE_RATE
                words += _placed(said, offset)
                wordless += [(offset + start, offset + end) for start, end in missed]
        return Transcription(words, language if language and words else None, wordless)

    def _words(
        self, sound: Samples, language: str, known: _Hypothesis | None
    ) -> tuple[list[Word], ranges.Ranges]:
        """Return a stretch's words, and where it has a voice that still gave none."""
        voice = voiced(sound)
        words = list((known or self._surest(sound, language, voice)).words)
        if not words:
            return [], [(voice[0][0], voice[-1][1])] if ranges.length(
                voice
            ) >= MISSED_SECONDS / 2 else []
        # Whisper may skip a passage in the midst of others, and hear it well on its own.
        for start, end in _missed(words, voice):
            first = max(0, start - WORD_SLACK_SECONDS)
            part = sound[
                round(first * SAMPLE_RATE) : round((end + WORD_SLACK_SECONDS) * SAMPLE_RATE)
            ]
            if self._network.languages_in(noisy := _with_noise(levelled(part))):
                more = _timed(self._said(noisy, language), 1, first)
                words += [word for word in more if start <= word.middle <= end]
                words.sort(key=lambda word: word.middle)
        return words, _missed(words, voice)

    def _surest(self, sound: Samples, language: str, voice: ranges.Ranges) -> _Hypothesis:
        def attempt(heard: Samples, speed: float) -> _Hypothesis:
            said = self._said(_with_noise(heard), language)
            words = _timed(said, speed, 0)
            return _Hypothesis(not _missed(words, voice), _fit(said), words)

        first = attempt(sound, 1)
        if first.is_whole and first.fit >= SURE_LOG_CHANCE:
            return first
        slowed = np.fft.irfft(np.fft.rfft(sound), round(len(sound) / SLOWER))
        again = attempt(levelled(slowed.astype(np.float32)), SLOWER)
        return again if again[:2] > first[:2] else first

    def _rivals(self, sound: Samples, chances: dict[str, float]) -> dict[str, _Hypothesis]:
        """Hear the sound in the two likeliest languages, if the first is in doubt."""
        if not chances or max(chances.values()) >= DOUBTED_LANGUAGE:
            return {}
        voice = voiced(sound)
        return {language: self._surest(sound, language, voice) for language in list(chances)[:2]}

    def _said(self, sound: Samples, language: str) -> list[Segment]:
        segments = self._decode(sound, language)
        if _LOOP.search("".join(each.text for each in segments)):
            # Whisper's own cure is to sample at random, which would not give one result.
            segments = self._decode(sound, language, no_repeat_ngram_size=3)
        return [
            each
            for each in segments
            if each.avg_logprob > GUESS_LOG_CHANCE and any(map(str.isalnum, each.text))
        ]

    def _decode(self, sound: Samples, language: str, **options: int) -> list[Segment]:
        seconds = len(sound) / SAMPLE_RATE
        passes, _ = self._network.transcribe(
            sound,
            language,
            temperature=0,
            condition_on_previous_text=False,
            no_speech_threshold=None,
            max_new_tokens=min(MOST_TOKENS, round(TOKENS_PER_SECOND * (seconds + 1))),
            without_timestamps=True,
            word_timestamps=True,
            **options,
        )
        segments: list[Segment] = []
        for segment in passes:
            if segments and segment.no_speech_prob > NO_SPEECH_CHANCE:
                break
            segments.append(segment)
            if seconds - segment.end < SHORTEST_REST_SECONDS:
                break
        return segments


def _on_cuda(folder: Path) -> _Network | None:
    if not ctranslate2.get_cuda_device_count():
        return None
    try:
        network = _Network(str(folder), "cuda", compute_type="auto")
        # CUDA's libraries are looked for on first use, and torch may have brought another version.
        network.languages_in(np.zeros(SAMPLE_RATE, np.float32))
    except RuntimeError as error:
        log.warning("speech_model_on_cpu", cause=str(error))
        return None
    return network


def _with_noise(sound: Samples) -> Samples:
    """Always the same noise, so that judging a sound and writing it down share one encoding."""
    return sound + NOISE_FLOOR * np.random.default_rng(0).standard_normal(len(sound), "f4")


def _fit(segments: list[Segment]) -> float:
    return fmean(each.avg_logprob for each in segments) if segments else GUESS_LOG_CHANCE


def _timed(segments: list[Segment], speed: float, offset: float) -> list[Word]:
    return [
        Word(offset + speed * float(word.start), offset + speed * float(word.end), word.word)
        for segment in segments
        for word in segment.words
    ]


def _missed(words: list[Word], voice: ranges.Ranges) -> ranges.Ranges:
    """Return the stretches between words in which a voice goes on."""
    said = ranges.union((a - WORD_SLACK_SECONDS, b + WORD_SLACK_SECONDS) for a, b, _ in words)
    parts = (ranges.within(voice, [gap]) for gap in ranges.minus([(0, math.inf)], said))
    return [(part[0][0], part[-1][1]) for part in parts if ranges.length(part) >= MISSED_SECONDS]


def _unmistakable(sound: Samples) -> ranges.Ranges:
    voice = voiced(sound, SURE_VOICE)
    return [(voice[0][0], voice[-1][1])] if ranges.length(voice) >= SURE_VOICE_SECONDS else []


def _placed(said: list[Word], offset: float) -> list[Word]:
    # Whisper starts the first word with the sound, padding and all.
    reached = offset + PADDING_SECONDS / 2 if offset else 0
    words = []
    for word in said:
        start = max(reached, offset + word.start)
        reached = max(start, offset + word.end)
        words.append(Word(round(start, 3), round(reached, 3), word.text))
    return words
