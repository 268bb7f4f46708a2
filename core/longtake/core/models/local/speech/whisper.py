"""Transcribes the stretches of sound that hold a voice, with Whisper."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.local.model_files import converted
from longtake.core.models.local.speech.loops import has_repeats, loop_start, without_instant_words
from longtake.core.models.local.speech.network import Encoded, load_network
from longtake.core.models.local.speech.vocabulary import respelt
from longtake.core.models.local.speech.voice import (
    PADDING_SECONDS,
    middle_pause,
    normalised,
    voiced,
)
from longtake.core.models.protocols import Transcription
from longtake.core.models.scheduler import compute_slot
from longtake.core.schema.speech import Word

# Whisper's own thresholds: for the log probability of a guess, and the probability of no speech.
GUESS_LOG_PROB, NO_SPEECH_PROB = -1.0, 0.6
# With a no-speech probability above this and above its language's, a sound is not speech.
SPEECH_PROB = 0.45
# Above this one, a short sound in no sure language is more often music or a grunt than speech. It
# counts as speech only if it gives words this sure: invented ones have had -1.0 at most.
SUSPECT_PROB, SUSPECT_LOG_PROB = 0.15, -0.7
# A voice is missed if it goes on this long between two words, beyond the slack of their times.
MISSED_SECONDS, WORD_SLACK_SECONDS = 1.0, 0.3
# Where Whisper finds no speech at all, Silero must be this sure of a voice, for this long.
SURE_VOICE, SURE_VOICE_SECONDS = 0.9, 2.0
# If the best language's probability is below DOUBTED, two are tried. Above SURE, one stretch may
# have a different language from the rest.
DOUBTED_LANGUAGE, SURE_LANGUAGE = 0.5, 0.9
# A stretch less sure than this is transcribed again, slowed down and fully padded.
SURE_LOG_PROB, SLOWER = -0.45, 0.9
_MOST_SAMPLES = 30 * SAMPLE_RATE
# A long stretch is split if a second language is this likely, or if this much voice is skipped.
LONG_SECONDS, SECOND_LANGUAGE, LONG_SKIP_SECONDS = 8, 0.1, 3
# Dense scripts, such as Tamil, need several passes to reach the end of a long stretch.
MOST_PASSES = 4
# No word takes longer than this, and this much more for each letter and each digit.
WORD_SECONDS, LETTER_SECONDS, DIGIT_SECONDS = 0.6, 0.12, 0.5


class _Stretch(NamedTuple):
    first: int
    """The number of its first sample in the whole sound."""
    sound: Samples
    encoded: Encoded
    languages: dict[str, float]
    """Each language's probability, best first. It is empty if the sound is not speech."""

    @property
    def sure_language(self) -> str | None:
        return next((code for code, p in self.languages.items() if p >= SURE_LANGUAGE), None)

    @property
    def is_long(self) -> bool:
        return len(self.sound) > LONG_SECONDS * SAMPLE_RATE


class _Hypothesis(NamedTuple):
    """One transcription of a sound."""

    words: list[Word]
    log_prob: float
    may_loop: bool = False
    is_cut: bool = False
    """The limit on tokens ended it, so the rest of the sound is still to be heard."""

    def rank(self, voice: ranges.Ranges) -> tuple[bool, bool, float]:
        """Prefer one with no repeats, then one that skips no voice, then the likeliest."""
        is_complete = bool(self.words) and (self.is_cut or not _missed(self.words, voice))
        return bool(self.words) and not self.may_loop, is_complete, self.log_prob


_NOTHING = _Hypothesis([], GUESS_LOG_PROB)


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
            stretches = [self._stretch(samples[voice], voice.start) for voice in voices]
            if not forced:
                stretches = [part for one in stretches for part in self._by_language(one)]
            # One exclamation says little of its language, so that is judged from them all.
            probs = _pooled(stretches)
            longest = max(stretches, key=lambda one: len(one.sound) if one.languages else 0)
            tried = {} if forced else self._try_two_languages(longest, probs)
            language = forced or next(iter(tried or probs), "")
            for stretch in stretches:
                spoken = forced or stretch.sure_language or language
                known = tried.get(spoken) if stretch is longest else None
                for part, heard in self._hypotheses(stretch, spoken, known):
                    said, missed = self._completed(part, spoken, heard)
                    said = respelt(said, vocabulary, partial(self._prompted, part, spoken))
                    offset = part.first / SAMPLE_RATE
                    words += _shifted(said, offset)
                    wordless += [(offset + start, offset + end) for start, end in missed]
        return Transcription(words, language if words else None, wordless)

    def _stretch(self, samples: Samples, first: int = 0) -> _Stretch:
        encoded = self._network.encode(sound := normalised(samples))
        probs = self._network.language_probs(encoded) or {"en": NO_SPEECH_PROB}
        is_speech = self._is_speech(sound, encoded, probs)
        return _Stretch(first, sound, encoded, probs if is_speech else {})

    def _halves(self, stretch: _Stretch) -> list[_Stretch]:
        cut = middle_pause(stretch.sound)
        before, after = stretch.sound[:cut], stretch.sound[cut:]
        return [self._stretch(before, stretch.first), self._stretch(after, stretch.first + cut)]

    def _by_language(self, stretch: _Stretch) -> list[_Stretch]:
        """Split a stretch that holds two languages, or Whisper would translate one to the other."""
        if stretch.is_long and sum(p >= SECOND_LANGUAGE for p in stretch.languages.values()) > 1:
            halves = self._halves(stretch)
            # Otherwise it is in one language that sounds like another, as Hindi does like Urdu.
            if any(half.sure_language for half in halves):
                return [part for half in halves for part in self._by_language(half)]
        return [stretch]

    def _is_speech(self, sound: Samples, encoded: Encoded, probs: dict[str, float]) -> bool:
        language, probability = next(iter(probs.items()))
        if probability >= SURE_LANGUAGE:
            return True
        no_speech = self._network.no_speech_prob(encoded)
        if no_speech >= max(probability, SPEECH_PROB):
            return False
        if no_speech < SUSPECT_PROB or _sure_voice(sound):
            return True
        decoded = self._network.decode(encoded, language)
        is_loop = decoded.is_cut or has_repeats(decoded.text)
        return decoded.log_prob >= SUSPECT_LOG_PROB and not is_loop

    def _prompted(self, stretch: _Stretch, language: str, prompt: str) -> str:
        return self._network.decode(stretch.encoded, language, after=prompt).text

    def _hypotheses(
        self, stretch: _Stretch, language: str, known: _Hypothesis | None = None
    ) -> Iterator[tuple[_Stretch, _Hypothesis]]:
        """Transcribe a stretch whole, or in halves if Whisper loops in it or skips much of it."""
        if not stretch.languages:
            yield stretch, _NOTHING
            return
        voice = voiced(stretch.sound)
        first = known or self._hypothesis(stretch.encoded, language)
        skipped = 0 if first.is_cut else ranges.length(_missed(first.words, voice))
        # After a long skip the words' times are wrong too, so the gap cannot just be filled in.
        if stretch.is_long and first.words and (first.may_loop or skipped >= LONG_SKIP_SECONDS):
            for half in self._halves(stretch):
                yield from self._hypotheses(half, language)
        else:
            yield stretch, known or self._improved(first, stretch, language, voice)

    def _completed(
        self, stretch: _Stretch, language: str, heard: _Hypothesis
    ) -> tuple[list[Word], ranges.Ranges]:
        """Return the words, with any that were skipped, and the voiced ranges that gave none."""
        if not stretch.languages:
            return [], _sure_voice(stretch.sound)
        voice, words = voiced(stretch.sound), list(heard.words)
        if not words:
            return [], _extent(voice, MISSED_SECONDS / 2)
        # Whisper may skip a passage in the midst of others, and hear it well on its own.
        for start, end in _missed(words, voice):
            words += self._passage(stretch.sound, language, start, end)
        words.sort(key=lambda word: word.middle)
        return words, _missed(words, voice)

    def _passage(self, sound: Samples, language: str, start: float, end: float) -> list[Word]:
        """Transcribe one range of a sound on its own."""
        words: list[Word] = []
        for _ in range(MOST_PASSES - 1):
            first, last = max(0, start - WORD_SLACK_SECONDS), end + WORD_SLACK_SECONDS
            part = self._stretch(sound[round(first * SAMPLE_RATE) : round(last * SAMPLE_RATE)])
            if not part.languages:
                break
            heard = self._hypothesis(part.encoded, language)
            more = [w for w in _retimed(heard.words, 1, first) if first < w.middle <= end]
            words += more
            if not (heard.is_cut and more):
                break
            start = more[-1].end + WORD_SLACK_SECONDS
        return words

    def _improved(
        self, first: _Hypothesis, stretch: _Stretch, language: str, voice: ranges.Ranges
    ) -> _Hypothesis:
        """Return the better of a hypothesis and a second try, unless it is good already."""
        if first.rank(voice) >= (True, True, SURE_LOG_PROB):
            return first
        speed = max(SLOWER, len(stretch.sound) / _MOST_SAMPLES)
        slowed = np.fft.irfft(np.fft.rfft(stretch.sound), round(len(stretch.sound) / speed))
        encoded = self._network.encode(normalised(slowed.astype(np.float32)), fully_padded=True)
        again = self._hypothesis(encoded, language)
        again = again._replace(words=_retimed(again.words, speed, 0))
        return max(first, again, key=lambda hypothesis: hypothesis.rank(voice))

    def _try_two_languages(
        self, stretch: _Stretch, probs: dict[str, float]
    ) -> dict[str, _Hypothesis]:
        """If the language is in doubt, transcribe a stretch in two. The better comes first."""
        if not probs or max(probs.values()) >= DOUBTED_LANGUAGE:
            return {}
        voice = voiced(stretch.sound)
        tried = [
            (code, self._improved(self._hypothesis(stretch.encoded, code), stretch, code, voice))
            for code in list(probs)[:2]
        ]
        return dict(sorted(tried, key=lambda pair: pair[1].rank(voice), reverse=True))

    def _hypothesis(self, encoded: Encoded, language: str) -> _Hypothesis:
        """Decode a sound once. A guess gives no words, and an endless loop only those before it."""
        decoded = self._network.decode(encoded, language)
        loop = loop_start(decoded.tokens) if decoded.is_cut else None
        if loop == 0:
            return _NOTHING
        if loop:
            # Whisper is sure of each turn of a loop, so what came before is scored on its own.
            decoded = self._network.decode(encoded, language, limit=loop)
        if decoded.log_prob <= GUESS_LOG_PROB or not any(map(str.isalnum, decoded.text)):
            return _NOTHING
        words = self._network.timed_words(encoded, language, decoded)
        # The last word before a cut may be half written.
        words = without_instant_words(words[:-1] if decoded.is_cut else words)
        may_loop = bool(loop) or has_repeats(decoded.text)
        return _Hypothesis(list(map(_shortened, words)), decoded.log_prob, may_loop, decoded.is_cut)


def _sure_voice(sound: Samples) -> ranges.Ranges:
    return _extent(voiced(sound, SURE_VOICE), SURE_VOICE_SECONDS)


def _shortened(word: Word) -> Word:
    """Cut a word that is far too long, since it has been given the time of skipped ones."""
    most = WORD_SECONDS + sum(DIGIT_SECONDS if c.isdigit() else LETTER_SECONDS for c in word.text)
    return word._replace(start=word.end - most) if word.end - word.start > 2 * most else word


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
