"""Whisper's single steps, on CTranslate2: encoding a sound, finding its language, and decoding."""

from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from longtake.core.media.sound import SAMPLE_RATE, Samples
from longtake.core.models.local.torch_runtime import THREADS_PER_CALL
from longtake.core.models.scheduler import preemption_point
from longtake.core.schema.speech import Word
from longtake.core.telemetry.logs import log

# -50 dB. Whisper learnt on sound with some noise, and mishears synthetic or gated sound with none.
NOISE_FLOOR = 0.003
# Whisper learnt on sound padded to 30 s, which is most of a short sound's cost. It hears nearly as
# well with 2 s of padding, to no less than 8 s in all. A frame is 10 ms.
FULL_FRAMES, PADDING_FRAMES, FEWEST_FRAMES = 3000, 200, 800
# Well above fast speech in any script. It bounds the cost when Whisper keeps repeating itself.
TOKENS_PER_SECOND = 30
MAX_TOKENS, MAX_PROMPT_TOKENS = 224, 100
_OPENING_MARKS = "\"'\u201c\u00bf\u00a1\u00ab([{-"
_CLOSING_MARKS = "\"'.\u3002,\uff0c!\uff01?\uff1f:\uff1a\u201d\u00bb)]}\u3001"


class Encoded(NamedTuple):
    output: Any
    frames: int
    """The length of the sound, without its padding."""


class Decoded(NamedTuple):
    text: str
    tokens: list[int]
    log_prob: float
    """The mean for a token."""
    is_cut: bool
    """It reached the limit on tokens, so it does not end where Whisper would end it."""


class WhisperNetwork:
    """A converted Whisper model, which can be preempted before each long step."""

    def __init__(self, folder: Path, device: str, **options: object) -> None:
        self._whisper = WhisperModel(str(folder), device, **options)
        self._model = self._whisper.model
        self.languages: list[str] = self._whisper.supported_languages
        # A GPU does not need the saving, and it has not been measured on large-v3 and turbo.
        self._always_pads = device != "cpu" or self._model.n_mels != 80
        self._suppressed = get_suppressed_tokens(self._tokenizer("en"), [-1])

    def encode(self, sound: Samples, *, fully_padded: bool = False) -> Encoded:
        preemption_point()
        # The noise is seeded, so that the same sound gives the same words.
        noise = NOISE_FLOOR * np.random.default_rng(0).standard_normal(len(sound), "f4")
        features = self._whisper.feature_extractor(sound + noise)[:, :-1][:, :FULL_FRAMES]
        frames = features.shape[1]
        padded = min(FULL_FRAMES, max(FEWEST_FRAMES, frames + PADDING_FRAMES))
        length = FULL_FRAMES if fully_padded or self._always_pads else padded
        return Encoded(self._whisper.encode(pad_or_trim(features, length)), frames)

    def language_probs(self, encoded: Encoded) -> dict[str, float]:
        """Return each language's probability, best first. A model for English only gives none."""
        if not self._model.is_multilingual:
            return {}
        return {tag.strip("<|>"): p for tag, p in self._model.detect_language(encoded.output)[0]}

    def no_speech_prob(self, encoded: Encoded) -> float:
        prompt = self._tokenizer("en").sot_sequence
        (step,) = self._model.generate(
            encoded.output,
            [prompt],
            beam_size=1,
            max_length=len(prompt) + 1,
            return_no_speech_prob=True,
        )
        return float(step.no_speech_prob)

    def decode(
        self, encoded: Encoded, language: str, *, after: str = "", limit: int | None = None
    ) -> Decoded:
        """Decode greedily, up to `limit` tokens, as if the text `after` had been said before."""
        preemption_point()
        tokenizer = self._tokenizer(language)
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        if after:
            # Text such as "<|en|>" would be read as an instruction.
            said = [token for token in tokenizer.encode(f" {after}") if token < tokenizer.eot]
            prompt = [tokenizer.sot_prev, *said[-MAX_PROMPT_TOKENS:], *prompt]
        limit = limit or min(MAX_TOKENS, round(TOKENS_PER_SECOND * (self._seconds(encoded) + 1)))
        (result,) = self._model.generate(
            encoded.output,
            [prompt],
            beam_size=1,
            # CTranslate2 writes at most half of this length, and counts the prompt in the whole.
            max_length=max(2 * limit, limit + len(prompt)),
            suppress_tokens=self._suppressed,
            return_scores=True,
        )
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        # The score is a mean that leaves out the end token.
        log_prob = result.scores[0] * len(tokens) / (len(tokens) + 1)
        return Decoded(
            tokenizer.decode(tokens), tokens, log_prob, len(result.sequences_ids[0]) >= limit
        )

    def timed_words(self, encoded: Encoded, language: str, decoded: Decoded) -> list[Word]:
        preemption_point()
        said: dict[str, Any] = {"seek": 0, "start": 0, "end": self._seconds(encoded)}
        said["tokens"] = decoded.tokens
        self._whisper.add_word_timestamps(
            [[said]],
            self._tokenizer(language),
            encoded.output,
            encoded.frames,
            _OPENING_MARKS,
            _CLOSING_MARKS,
            last_speech_timestamp=0,
        )
        return [Word(float(w["start"]), float(w["end"]), w["word"]) for w in said["words"]]

    def _seconds(self, encoded: Encoded) -> float:
        return float(encoded.frames / self._whisper.frames_per_second)

    def _tokenizer(self, language: str) -> Tokenizer:
        several = self._model.is_multilingual
        return Tokenizer(self._whisper.hf_tokenizer, several, "transcribe", language)


def load_network(folder: Path, device: str) -> WhisperNetwork:
    """Load a converted model on CUDA if the device allows it and it works, or else on the CPU."""
    if device in ("auto", "cuda") and ctranslate2.get_cuda_device_count():
        try:
            network = WhisperNetwork(folder, "cuda", compute_type="auto")
            # CUDA's libraries are looked for on first use, and torch may have brought others.
            network.no_speech_prob(network.encode(np.zeros(SAMPLE_RATE, np.float32)))
        except RuntimeError as error:
            log.warning("speech_model_on_cpu", cause=str(error))
        else:
            return network
    return WhisperNetwork(folder, "cpu", compute_type="int8", cpu_threads=THREADS_PER_CALL)
