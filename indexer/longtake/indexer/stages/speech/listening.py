"""What is said in a window's sound, on whichever track or channel, with each sentence once."""

from dataclasses import dataclass, field, replace

from longtake.core.media.sound import SAMPLE_RATE, Samples, read_tracks
from longtake.core.models.protocols import Listener
from longtake.core.ranges import Ranges
from longtake.core.schema.speech import Word
from longtake.core.storage.recording import Recording
from longtake.indexer.stages.speech.alignment import best_match, tokens_of
from longtake.indexer.stages.speech.mixes import correlation, mixes
from longtake.indexer.stages.speech.phrases import Phrase
from longtake.indexer.stages.speech.sentences import sentences
from longtake.indexer.stages.speech.spelling import Found, respelt

# A sentence is another mix's again if this share of its words is, and its sound is this alike.
_SAME_SPEECH = ((0.85, 0.0), (0.4, 0.3), (0.0, 0.8))
_SLACK_SECONDS = 0.75


@dataclass(frozen=True)
class Sentence:
    words: list[Word]
    language: str | None
    mix: int
    cued: list[float]
    """When each phrase that subtitles gave it starts, on their own clock."""


@dataclass
class Listening:
    sentences: list[Sentence] = field(default_factory=list)
    found: list[Found] = field(default_factory=list)
    wordless: Ranges = field(default_factory=list)


def listen(
    recording: Recording, start: float, until: float, written: list[Phrase], listener: Listener
) -> Listening:
    """Hear the sound from `start` to `until`, and spell it as `written` does where they match."""
    sounds, heard = mixes(read_tracks(recording, start, until)), Listening()

    def placed(time: float) -> float:
        return round(min(time, until - 0.001), 3)

    for number, samples in enumerate(sounds):
        speech = listener.hear(samples)
        words = [Word(start + word.start, start + word.end, word.text) for word in speech.words]
        spelt = respelt(replace(speech, words=words), written)
        for said in [*sentences(spelt.words), *spelt.others]:
            cued = [
                each.phrase.start
                for each in spelt.found
                if each.start < said[-1].end and each.end > said[0].start
            ]
            inside = [Word(placed(word.start), placed(word.end), word.text) for word in said]
            heard.sentences.append(Sentence(inside, speech.language, number, cued))
        heard.found += spelt.found
        heard.wordless += [(placed(start + a), placed(start + b)) for a, b in speech.wordless]
    heard.sentences = _once_each(heard.sentences, sounds, start)
    return heard


def _once_each(said: list[Sentence], sounds: list[Samples], origin: float) -> list[Sentence]:
    """Of a sentence that several mixes carry, keep the hearing with the most words."""
    kept: list[Sentence] = []
    for sentence in sorted(said, key=lambda each: (-len(each.words), each.mix)):
        start, end = sentence.words[0].start, sentence.words[-1].end
        span = slice(round((start - origin) * SAMPLE_RATE), round((end - origin) * SAMPLE_RATE))
        for mix in {each.mix for each in kept} - {sentence.mix}:
            theirs = sorted(
                word
                for each in kept
                for word in each.words
                if each.mix == mix and start - _SLACK_SECONDS < word.middle < end + _SLACK_SECONDS
            )
            if 2 * len(theirs) >= len(sentence.words):
                others = tokens_of(theirs)
                share = best_match(tokens_of(sentence.words), others, range(len(others))).share
                alike = correlation(sounds[sentence.mix][span], sounds[mix][span])
                if any(share >= words and alike >= sound for words, sound in _SAME_SPEECH):
                    break
        else:
            kept.append(sentence)
    return kept
