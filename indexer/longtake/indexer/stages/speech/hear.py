"""HEAR's job: transcribes one window of sound, and merges the result with the subtitles."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE, Samples, read_tracks
from longtake.core.models.protocols import Models, Transcription
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Cue
from longtake.core.schema.speech import Line, SpeechResult, Word
from longtake.core.storage.recording import RecordingReader
from longtake.core.subtitles.spoken import NOT_SPEECH, speech_cues
from longtake.core.vectors import pack
from longtake.indexer.stages.speech.alignment import align, tokens_of
from longtake.indexer.stages.speech.joining import with_distinct_ids
from longtake.indexer.stages.speech.mixes import correlation, mixes
from longtake.indexer.stages.speech.pauses import between_pauses
from longtake.indexer.stages.speech.phrases import CuePhrase, ending_by, phrases, runs_on, sentences
from longtake.indexer.stages.speech.spelling import MatchedPhrase, offset_near, respelt

# With its margins, a window is the 30 s that Whisper takes at once.
WINDOW_SECONDS = 20
MARGIN_SECONDS = 5
# This much of a margin is always transcribed, and the rest only as far as a pause.
_CONTEXT_SECONDS = 1.5
# Cues that overlap by more than this are two speakers, and not one sentence timed loosely.
CUE_SLACK_SECONDS = 0.25
# A window is given the cues from this long before it, since subtitles may run early.
CUES_BEFORE_SECONDS = 30
# A line accounts for the voice up to this long on either side of it.
_LINE_SLACK_SECONDS = 0.5
_SHORTEST_WORDLESS_SECONDS = 0.25
# Two mixes have the same sentence if they reach any of these (share of words, correlation) pairs.
_SAME_SPEECH = ((0.85, 0.0), (0.4, 0.3), (0.0, 0.8))
_MIX_SLACK_SECONDS = 0.75

OUT_OF_STEP = Note(
    kind="subtitles", text="subtitles that are out of step were moved to the time of the speech"
)
SOUND_GONE = Note(
    kind="sound_track", text="where video expired before it was heard, only subtitles can be found"
)


class _HeardSentence(NamedTuple):
    words: list[Word]
    language: str | None
    mix: int
    cued: list[float]
    """The start of each subtitle phrase that the sentence matches, as the subtitles time it."""


def hear(
    start: float,
    end: float,
    until: float,
    recording: RecordingReader,
    cues: list[Cue],
    models: Models,
    vocabulary: Sequence[str] = (),
) -> SpeechResult:
    """Return the speech in a window and its leading margin, reading no sound after `until`."""
    in_order = sorted((c for c in dict.fromkeys(cues) if c.start < until), key=lambda c: c.start)
    speech = speech_cues(in_order)
    timed = [list(phrases(cue, MARGIN_SECONDS)) for cue in speech]
    if until < end + MARGIN_SECONDS:  # Only the footage's end cuts a margin short.
        timed = [ending_by(until, of_cue) for of_cue in timed]
    written = [phrase for phrase in chain.from_iterable(timed) if phrase.start < until]
    since = max(0, start - MARGIN_SECONDS)
    # A subtitle phrase may lie anywhere in a margin, and is matched only if all of it is heard.
    needed = (since, until) if written else (start - _CONTEXT_SECONDS, end + _CONTEXT_SECONDS)
    recognise = partial(models.speech.transcribe, vocabulary=vocabulary)
    heard, matches, wordless = _transcribe(recording, since, until, needed, written, recognise)
    lines = [
        Line(
            words=sentence.words,
            source="model",
            language=sentence.language,
            vector=_embed(sentence.words, models),
            known_at=until,
            cued=sentence.cued,
        )
        for sentence in heard
        if sentence.words[0].middle < end
    ]
    matched = {id(match.phrase) for match in matches}
    unheard = [phrase for phrase in written if id(phrase) not in matched]
    for line in _from_subtitles(start, end, until, unheard, models):
        lines.append(_moved(line, offset_near(line.start, matches), until))
    clips = (clip for clip in recording.between(start, end) if clip.start < end)
    notes = [NOT_SPEECH] * (len(speech) < len(in_order))
    notes += [OUT_OF_STEP] * any(match.offset and start <= match.start < end for match in matches)
    notes += [SOUND_GONE] * any(not recording.has_video(clip) for clip in clips)
    return SpeechResult(
        text_model=models.text.name,
        start=start,
        end=end,
        lines=with_distinct_ids(sorted(lines, key=lambda line: line.start)),
        wordless=ranges.within(_without_lines(wordless, lines), [(start, end)]),
        notes=notes,
    )


def with_new_vectors(earlier: SpeechResult, models: Models) -> SpeechResult:
    """Embed an earlier model's lines again, for a window whose sound has expired."""
    lines = [old.model_copy(update={"vector": _embed(old.words, models)}) for old in earlier.lines]
    return earlier.model_copy(update={"text_model": models.text.name, "lines": lines})


def _transcribe(
    recording: RecordingReader,
    start: float,
    until: float,
    needed: ranges.Range,
    cues: list[CuePhrase],
    recognise: Callable[[Samples], Transcription],
) -> tuple[list[_HeardSentence], list[MatchedPhrase], ranges.Ranges]:
    """Transcribe the sound. Return sentences, matched subtitles, and ranges of wordless voice."""
    sounds = mixes(read_tracks(recording, start, until))
    heard, matches, wordless = list[_HeardSentence](), list[MatchedPhrase](), list[ranges.Range]()

    def clamped(time: float) -> float:
        return round(min(time, until - 0.001), 3)

    for number, samples in enumerate(sounds):
        part = between_pauses(samples, needed[0] - start, needed[1] - start)
        speech, at = recognise(samples[part]), start + part.start / SAMPLE_RATE
        words = [Word(at + word.start, at + word.end, word.text) for word in speech.words]
        spelt = respelt(replace(speech, words=words), cues)
        for said in [*sentences(spelt.words), *spelt.others]:
            first, last = said[0].start, said[-1].end
            cued = [m.phrase.start for m in spelt.found if m.start < last and m.end > first]
            inside = [Word(clamped(word.start), clamped(word.end), word.text) for word in said]
            heard.append(_HeardSentence(inside, speech.language, number, cued))
        matches += spelt.found
        wordless += [(clamped(at + a), clamped(at + b)) for a, b in speech.wordless]
    return _distinct(heard, sounds, start), matches, wordless


def _distinct(said: list[_HeardSentence], sounds: list[Samples], at: float) -> list[_HeardSentence]:
    """Keep only the longest copy of a sentence heard in several mixes, which start at time `at`."""
    kept: list[_HeardSentence] = []
    for sentence in sorted(said, key=lambda sentence: (-len(sentence.words), sentence.mix)):
        start, end = sentence.words[0].start, sentence.words[-1].end
        span = slice(round((start - at) * SAMPLE_RATE), round((end - at) * SAMPLE_RATE))
        start, end = start - _MIX_SLACK_SECONDS, end + _MIX_SLACK_SECONDS
        for mix in {other.mix for other in kept} - {sentence.mix}:
            in_mix = (word for other in kept if other.mix == mix for word in other.words)
            theirs = sorted(word for word in in_mix if start < word.middle < end)
            if 2 * len(theirs) >= len(sentence.words):
                others = tokens_of(theirs)
                share = align(tokens_of(sentence.words), others, range(len(others))).share
                alike = correlation(sounds[sentence.mix][span], sounds[mix][span])
                if any(share >= words and alike >= sound for words, sound in _SAME_SPEECH):
                    break
        else:
            kept.append(sentence)
    return kept


def _from_subtitles(
    start: float, end: float, until: float, written: list[CuePhrase], models: Models
) -> Iterator[Line]:
    """Yield lines for the subtitle phrases that match no speech and start in this window."""
    for sentence in _cue_sentences(written):
        before = _words(phrase for phrase in sentence if phrase.start < start)
        # A phrase belongs to the window in which it starts, so it is published only once.
        if own := [phrase for phrase in sentence if start <= phrase.start < end]:
            yield Line(
                words=_words(own),
                source="subtitles",
                language=sentence[0].cue.language,
                vector=_embed(_words(sentence), models),
                known_at=min(until, max(own[-1].words[-1].end, *(p.cue.end for p in sentence))),
                follows=before[-1] if before else None,
                cued=[phrase.start for phrase in own],
            )


def _cue_sentences(written: Iterable[CuePhrase]) -> list[list[CuePhrase]]:
    gathered: list[list[CuePhrase]] = []
    for phrase in written:
        said = _words(gathered[-1]) if gathered and not phrase.new_speaker else []
        in_turn = said and phrase.start >= said[-1].end - CUE_SLACK_SECONDS
        if in_turn and runs_on(said, phrase.words):
            gathered[-1].append(phrase)
        else:
            gathered.append([phrase])
    return gathered


def _moved(line: Line, offset: float, until: float) -> Line:
    if not offset:
        return line
    offset = max(-line.start, min(offset, max(0, until - line.end)))
    words = [Word(round(a + offset, 3), round(b + offset, 3), text) for a, b, text in line.words]
    return line.model_copy(update={"words": words, "known_at": until})


def _without_lines(wordless: ranges.Ranges, lines: list[Line]) -> ranges.Ranges:
    """Return the ranges where a voice gave no words, less those that any line of speech covers."""
    slack = _LINE_SLACK_SECONDS
    worded = ((round(line.start - slack, 3), round(line.end + slack, 3)) for line in lines)
    left = ranges.minus(ranges.union(wordless), ranges.union(worded))
    return [(start, end) for start, end in left if end - start >= _SHORTEST_WORDLESS_SECONDS]


def _words(written: Iterable[CuePhrase]) -> list[Word]:
    return [word for phrase in written for word in phrase.words]


def _embed(words: list[Word], models: Models) -> bytes:
    text = "".join(word.text for word in words).strip()
    # The text model is case-sensitive, and knows few words in capitals.
    return pack(models.text.embed(text.capitalize() if text.isupper() else text))
