"""Transcribes the stretches of sound that hold a voice, with faster-whisper."""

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
from longtake.core.models.local.model_files import converted
from longtake.core.models.local.torch_runtime import THREADS_PER_CALL
from longtake.core.models.local.voice import PADDING_SECONDS, normalised, voiced
from longtake.core.models.protocols import Transcription
from longtake.core.models.scheduler import compute_slot, preemption_point
from longtake.core.schema.speech import Word
from longtake.core.telemetry.logs import log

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
# A stretch less sure than this is transcribed again slowed down, which helps with quick speech.
SURE_LOG_PROB, SLOWER = -0.4, 0.9
# -50 dB. Whisper learnt on sound with some noise, and mishears synthetic or gated sound with none.
NOISE_FLOOR = 0.003
# The sound after the last word is decoded in another pass only if it is at least this long.
SHORTEST_REST_SECONDS = 2
# Well above fast speech in any script. It bounds the cost when Whisper keeps repeating itself.
TOKENS_PER_SECOND, MAX_TOKENS = 30, 440
_LOOP = re.compile(r"(.{10,100}?)\1\1|( \S+)\2{3}", re.IGNORECASE)


class _Hypothesis(NamedTuple):
    """One transcription of a stretch of sound. A complete one is preferred, then the likeliest."""

    is_complete: bool
    log_prob: float
    words: list[Word]


class _WhisperNetwork(WhisperModel):  # type: ignore[misc]
    """A `WhisperModel` that reuses its last encoding, and can be preempted before each pass."""

    _features: Samples | None = None

    def encode(self, features: Samples) -> Any:
        preemption_point()
        if self._features is None or not np.array_equal(features, self._features):
            self._encoded, self._features = super().encode(features), features
        return self._encoded

    def languages_in(self, sound: Samples) -> dict[str, float]:
        """Return each language's probability, best first, or nothing if the sound is not speech."""
        encoded = self.encode(pad_or_trim(self.feature_extractor(sound)[:, :-1]))
        probs = {"en": NO_SPEECH_PROB}
        if several := self.model.is_multilingual:
            probs = {tag.strip("<|>"): p for tag, p in self.model.detect_language(encoded)[0]}
        best = next(iter(probs))
        prompt = Tokenizer(self.hf_tokenizer, several, "transcribe", best).sot_sequence
        (first_step,) = self.model.generate(
            encoded, [prompt], beam_size=1, max_length=len(prompt) + 1, return_no_speech_prob=True
        )
        return probs if max(probs[best], SPEECH_PROB) > first_step.no_speech_prob else {}


class Whisper:
    def __init__(self, folder: Path, device: str) -> None:
        with converted(folder, "whisper", "float16") as ready:
            on_cuda = _on_cuda(ready) if device in ("auto", "cuda") else None
            self._network = on_cuda or _WhisperNetwork(
                str(ready), "cpu", compute_type="int8", cpu_threads=THREADS_PER_CALL
            )
        self.languages: list[str] = self._network.supported_languages

    def transcribe(
        self, samples: Samples, voices: list[slice], forced: str | None
    ) -> Transcription:
        """Transcribe the `voices` slices one by one: spliced, Whisper skips and mistimes words."""
        sounds = [normalised(samples[voice]) for voice in voices]
        words: list[Word] = []
        wordless: ranges.Ranges = []
        with compute_slot():
            # One exclamation says little of its language, so that is judged from them all.
            together = np.concatenate(sounds)
            probs = self._network.languages_in(_with_noise(together))
            tried = {} if forced else self._try_two_languages(together, probs)
            surest = max(tried, key=lambda code: tried[code][:2], default=None)
            language = probs and (forced or surest or next(iter(probs)))
            for voice, sound in zip(voices, sounds, strict=True):
                if language and (own := self._network.languages_in(_with_noise(sound))):
                    best = next(iter(own))
                    differs = not forced and own[best] >= SURE_LANGUAGE
                    spoken = best if differs else language
                    known = tried.get(spoken) if len(sounds) == 1 else None
                    said, missed = self._words(sound, spoken, known)
                else:
                    said, missed = [], _extent(voiced(sound, SURE_VOICE), SURE_VOICE_SECONDS)
                offset = voice.start / SAMPLE_RATE
                words += _shifted(said, offset)
                wordless += [(offset + start, offset + end) for start, end in missed]
        return Transcription(words, language if language and words else None, wordless)

    def _words(
        self, sound: Samples, language: str, known: _Hypothesis | None
    ) -> tuple[list[Word], ranges.Ranges]:
        """Transcribe a stretch of sound. Return its words, and the voiced ranges that gave none."""
        voice = voiced(sound)
        words = list((known or self._best_hypothesis(sound, language, voice)).words)
        if not words:
            return [], _extent(voice, MISSED_SECONDS / 2)
        # Whisper may skip a passage in the midst of others, and hear it well on its own.
        for start, end in _missed(words, voice):
            first = max(0, start - WORD_SLACK_SECONDS)
            last = end + WORD_SLACK_SECONDS
            part = sound[round(first * SAMPLE_RATE) : round(last * SAMPLE_RATE)]
            if self._network.languages_in(noisy := _with_noise(normalised(part))):
                more = _words_of(self._confident_segments(noisy, language), 1, first)
                words += [word for word in more if start <= word.middle <= end]
                words.sort(key=lambda word: word.middle)
        return words, _missed(words, voice)

    def _best_hypothesis(self, sound: Samples, language: str, voice: ranges.Ranges) -> _Hypothesis:
        def attempt(heard: Samples, speed: float) -> _Hypothesis:
            said = self._confident_segments(_with_noise(heard), language)
            words = _words_of(said, speed, 0)
            return _Hypothesis(not _missed(words, voice), _log_prob(said), words)

        first = attempt(sound, 1)
        if first.is_complete and first.log_prob >= SURE_LOG_PROB:
            return first
        slowed = np.fft.irfft(np.fft.rfft(sound), round(len(sound) / SLOWER))
        again = attempt(normalised(slowed.astype(np.float32)), SLOWER)
        return again if again[:2] > first[:2] else first

    def _try_two_languages(self, sound: Samples, probs: dict[str, float]) -> dict[str, _Hypothesis]:
        """Transcribe the sound in the two likeliest languages, if the first is in doubt."""
        if not probs or max(probs.values()) >= DOUBTED_LANGUAGE:
            return {}
        voice = voiced(sound)
        return {code: self._best_hypothesis(sound, code, voice) for code in list(probs)[:2]}

    def _confident_segments(self, sound: Samples, language: str) -> list[Segment]:
        segments = self._decode(sound, language)
        if _LOOP.search("".join(segment.text for segment in segments)):
            # Whisper's own cure for a loop is random sampling, which is not repeatable.
            segments = self._decode(sound, language, no_repeat_ngram_size=3)
        return [
            segment
            for segment in segments
            if segment.avg_logprob > GUESS_LOG_PROB and any(map(str.isalnum, segment.text))
        ]

    def _decode(self, sound: Samples, language: str, **options: int) -> list[Segment]:
        seconds = len(sound) / SAMPLE_RATE
        passes, _ = self._network.transcribe(
            sound,
            language,
            temperature=0,
            condition_on_previous_text=False,
            no_speech_threshold=None,
            max_new_tokens=min(MAX_TOKENS, round(TOKENS_PER_SECOND * (seconds + 1))),
            without_timestamps=True,
            word_timestamps=True,
            **options,
        )
        segments: list[Segment] = []
        for segment in passes:
            if segments and segment.no_speech_prob > NO_SPEECH_PROB:
                break
            segments.append(segment)
            if seconds - segment.end < SHORTEST_REST_SECONDS:
                break
        return segments


def _on_cuda(folder: Path) -> _WhisperNetwork | None:
    if not ctranslate2.get_cuda_device_count():
        return None
    try:
        network = _WhisperNetwork(str(folder), "cuda", compute_type="auto")
        # CUDA's libraries are looked for on first use, and torch may have brought another version.
        network.languages_in(np.zeros(SAMPLE_RATE, np.float32))
    except RuntimeError as error:
        log.warning("speech_model_on_cpu", cause=str(error))
        return None
    return network


def _with_noise(sound: Samples) -> Samples:
    """Add faint noise to a sound. It is seeded, so that Whisper's cached encoding is reused."""
    return sound + NOISE_FLOOR * np.random.default_rng(0).standard_normal(len(sound), "f4")


def _log_prob(segments: list[Segment]) -> float:
    return fmean(segment.avg_logprob for segment in segments) if segments else GUESS_LOG_PROB


def _words_of(segments: list[Segment], speed: float, offset: float) -> list[Word]:
    return [
        Word(offset + speed * float(word.start), offset + speed * float(word.end), word.word)
        for segment in segments
        for word in segment.words
    ]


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
