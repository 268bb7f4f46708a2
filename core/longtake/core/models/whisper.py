"""Whisper, run by faster-whisper on the stretches that hold a voice."""

import re
from pathlib import Path
from statistics import fmean
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import Segment

from longtake.core.logs import get_logger
from longtake.core.models import Speech
from longtake.core.models.torch_runtime import THREADS_FOR_A_CALL
from longtake.core.models.turns import give_way, turn
from longtake.core.models.voice import PADDING_SECONDS, levelled
from longtake.core.models.whisper_files import converted
from longtake.core.sound import SAMPLE_RATE, Samples
from longtake.core.speech import Word

# Whisper's own marks of a guess, and of no speech.
GUESS_LOG_CHANCE, NO_SPEECH_CHANCE = -1.0, 0.6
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


class _Network(WhisperModel):  # type: ignore[misc]
    """Encodes a sound once, however often it is decoded, and gives way before each pass."""

    _features: Samples | None = None

    def encode(self, features: Samples) -> Any:
        give_way()
        if self._features is None or not np.array_equal(features, self._features):
            self._encoded, self._features = super().encode(features), features
        return self._encoded

    def languages_in(self, sound: Samples) -> dict[str, float]:
        """Return each language's chance, best first, or nothing if no speech is likelier still."""
        encoded = self.encode(pad_or_trim(self.feature_extractor(sound)[:, :-1]))
        chances = {"en": NO_SPEECH_CHANCE}
        if several := self.model.is_multilingual:
            chances = {tag.strip("<|>"): p for tag, p in self.model.detect_language(encoded)[0]}
        best = next(iter(chances))
        prompt = Tokenizer(self.hf_tokenizer, several, "transcribe", best).sot_sequence
        (first_step,) = self.model.generate(
            encoded, [prompt], beam_size=1, max_length=len(prompt) + 1, return_no_speech_prob=True
        )
        return chances if chances[best] > first_step.no_speech_prob else {}


class Whisper:
    def __init__(self, folder: Path, device: str) -> None:
        with converted(folder) as ready:
            on_cuda = _on_cuda(ready) if device in ("auto", "cuda") else None
            self._network = on_cuda or _Network(
                str(ready), "cpu", compute_type="int8", cpu_threads=THREADS_FOR_A_CALL
            )
        self.languages: list[str] = self._network.supported_languages

    def __call__(self, samples: Samples, voices: list[slice], fixed: str | None) -> Speech:
        """Hear each stretch alone: with them spliced, Whisper skips some and mistimes others."""
        sounds = [levelled(samples[voice]) for voice in voices]
        words: list[Word] = []
        with turn():
            # One exclamation says little of its language, so that is judged from them all.
            together = _with_noise(np.concatenate(sounds))
            if not (chances := self._network.languages_in(together)):
                return Speech([], None)
            language = fixed or self._likeliest(together, chances)
            for voice, sound in zip(voices, sounds, strict=True):
                if own := self._network.languages_in(_with_noise(sound)):
                    best = next(iter(own))
                    differs = not fixed and own[best] >= SURE_LANGUAGE
                    words += self._words(sound, best if differs else language, voice)
        return Speech(words, language if words else None)

    def _words(self, sound: Samples, language: str, voice: slice) -> list[Word]:
        said = self._said(_with_noise(sound), language)
        if said and _fit(said) < SURE_LOG_CHANCE:
            slowed = np.fft.irfft(np.fft.rfft(sound), round(len(sound) / SLOWER))
            again = self._said(_with_noise(levelled(slowed.astype(np.float32))), language)
            if _fit(again) > _fit(said):
                return _placed(again, voice, SLOWER)
        return _placed(said, voice, 1)

    def _likeliest(self, sound: Samples, chances: dict[str, float]) -> str:
        def fit(language: str) -> float:
            return _fit(self._said(sound, language))

        rivals = list(chances)[:2]
        return rivals[0] if chances[rivals[0]] >= DOUBTED_LANGUAGE else max(rivals, key=fit)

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


def _placed(segments: list[Segment], voice: slice, speed: float) -> list[Word]:
    offset = voice.start / SAMPLE_RATE
    # Whisper starts the first word with the sound, padding and all.
    reached = offset + PADDING_SECONDS / 2 if offset else 0
    words = []
    for word in (word for segment in segments for word in segment.words):
        start = max(reached, offset + speed * float(word.start))
        reached = max(start, offset + speed * float(word.end))
        words.append(Word(round(start, 3), round(reached, 3), word.word))
    return words
