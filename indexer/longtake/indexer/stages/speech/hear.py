"""HEAR: the lines spoken in one window, from its sound and from the source's subtitles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE, Samples, read_tracks
from longtake.core.models.protocols import Models, SpeechRecognizer
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Cue
from longtake.core.schema.speech import Line, SpeechResult, Word
from longtake.core.storage.recording import RecordingReader
from longtake.core.subtitles.spoken import NOT_SPEECH, speech_cues
from longtake.core.vectors import pack
from longtake.indexer.stages.speech.alignment import align, tokens_of
from longtake.indexer.stages.speech.joining import with_distinct_ids
from longtake.indexer.stages.speech.mixes import correlation, mixes
from longtake.indexer.stages.speech.phrases import CuePhrase, ending_by, phrases
from longtake.indexer.stages.speech.sentences import runs_on, sentences
from longtake.indexer.stages.speech.spelling import MatchedPhrase, offset_near, respelt

# A sentence is another mix's again if this share of its words is, and its sound is this alike.
_SAME_SPEECH = ((0.85, 0.0), (0.4, 0.3), (0.0, 0.8))
_SLACK_SECONDS = 0.75


@dataclass(frozen=True)
class HeardSentence:
    words: list[Word]
    language: str | None
    mix: int
    cued: list[float]
    """When each phrase that subtitles gave it starts, on their own clock."""


@dataclass
class WindowSpeech:
    sentences: list[HeardSentence] = field(default_factory=list)
    found: list[MatchedPhrase] = field(default_factory=list)
    wordless: Ranges = field(default_factory=list)


def listen(
    recording: RecordingReader,
    start: float,
    until: float,
    written: list[CuePhrase],
    listener: SpeechRecognizer,
) -> WindowSpeech:
    """Hear the sound from `start` to `until`, and spell it as `written` does where they match."""
    sounds, heard = mixes(read_tracks(recording, start, until)), WindowSpeech()

    def placed(time: float) -> float:
        return round(min(time, until - 0.001), 3)

    for number, samples in enumerate(sounds):
        speech = listener.transcribe(samples)
        words = [Word(start + word.start, start + word.end, word.text) for word in speech.words]
        spelt = respelt(replace(speech, words=words), written)
        for said in [*sentences(spelt.words), *spelt.others]:
            cued = [
                each.phrase.start
                for each in spelt.found
                if each.start < said[-1].end and each.end > said[0].start
            ]
            inside = [Word(placed(word.start), placed(word.end), word.text) for word in said]
            heard.sentences.append(HeardSentence(inside, speech.language, number, cued))
        heard.found += spelt.found
        heard.wordless += [(placed(start + a), placed(start + b)) for a, b in speech.wordless]
    heard.sentences = _once_each(heard.sentences, sounds, start)
    return heard


def _once_each(
    said: list[HeardSentence], sounds: list[Samples], origin: float
) -> list[HeardSentence]:
    """Of a sentence that several mixes carry, keep the hearing with the most words."""
    kept: list[HeardSentence] = []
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
                share = align(tokens_of(sentence.words), others, range(len(others))).share
                alike = correlation(sounds[sentence.mix][span], sounds[mix][span])
                if any(share >= words and alike >= sound for words, sound in _SAME_SPEECH):
                    break
        else:
            kept.append(sentence)
    return kept


# With its margins, a window is the 30 s that Whisper takes at once.
WINDOW_SECONDS = 20
MARGIN_SECONDS = 5
# Cues that overlap by more than this are two voices, and not one sentence timed carelessly.
CUE_SLACK_SECONDS = 0.25
# A window is given the cues from this long before it, since subtitles may run early.
CUES_BEFORE_SECONDS = 30
# A line stands for the voice this long on either side of it.
_LINE_SLACK_SECONDS = 0.5
_SHORTEST_WORDLESS_SECONDS = 0.25

OUT_OF_STEP = Note(
    kind="subtitles", text="subtitles that are out of step were moved to the time of the speech"
)
SOUND_GONE = Note(
    kind="sound_track", text="where video expired before it was heard, only subtitles can be found"
)


def hear(
    start: float,
    end: float,
    until: float,
    recording: RecordingReader,
    cues: list[Cue],
    models: Models,
) -> SpeechResult:
    """Hear the window from `start` to `end`, reading no footage after `until`."""
    in_order = sorted((c for c in dict.fromkeys(cues) if c.start < until), key=lambda c: c.start)
    speech = speech_cues(in_order)
    timed = [list(phrases(cue, MARGIN_SECONDS)) for cue in speech]
    if until < end + MARGIN_SECONDS:  # Only the footage's end cuts a margin short.
        timed = [ending_by(until, each) for each in timed]
    written = [each for each in chain.from_iterable(timed) if each.start < until]
    heard = listen(recording, max(0, start - MARGIN_SECONDS), until, written, models.speech)
    lines = [
        Line(
            words=each.words,
            source="model",
            language=each.language,
            vector=_embed(each.words, models),
            known_at=until,
            cued=each.cued,
        )
        for each in heard.sentences
        if each.words[0].middle < end
    ]
    matched = {id(each.phrase) for each in heard.found}
    unheard = [each for each in written if id(each) not in matched]
    for line in _from_subtitles(start, end, until, unheard, models):
        lines.append(_moved(line, offset_near(line.start, heard.found), until))
    notes = [NOT_SPEECH] * (len(speech) < len(in_order))
    notes += [OUT_OF_STEP] * any(each.offset and start <= each.start < end for each in heard.found)
    notes += [SOUND_GONE] * any(
        not recording.has_video(e) for e in recording.between(start, end) if e.start < end
    )
    return SpeechResult(
        text_model=models.text.name,
        start=start,
        end=end,
        lines=with_distinct_ids(sorted(lines, key=lambda line: line.start)),
        wordless=ranges.within(_without_lines(heard.wordless, lines), [(start, end)]),
        notes=notes,
    )


def with_new_vectors(earlier: SpeechResult, models: Models) -> SpeechResult:
    """Keep another model's words for sound that has expired. Only their vectors are new."""
    lines = [e.model_copy(update={"vector": _embed(e.words, models)}) for e in earlier.lines]
    return earlier.model_copy(update={"text_model": models.text.name, "lines": lines})


def _from_subtitles(
    start: float, end: float, until: float, written: list[CuePhrase], models: Models
) -> Iterator[Line]:
    """Every window times a cue alike, so each keeps only the phrases that start in it."""
    for sentence in _gathered(written):
        before = _words(each for each in sentence if each.start < start)
        if own := [each for each in sentence if start <= each.start < end]:
            yield Line(
                words=_words(own),
                source="subtitles",
                language=sentence[0].cue.language,
                vector=_embed(_words(sentence), models),
                known_at=min(until, max(own[-1].words[-1].end, *(e.cue.end for e in sentence))),
                follows=before[-1] if before else None,
                cued=[each.start for each in own],
            )


def _gathered(written: Iterable[CuePhrase]) -> list[list[CuePhrase]]:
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
    """Leave out what subtitles or another mix give words for."""
    slack = _LINE_SLACK_SECONDS
    worded = ranges.union((round(e.start - slack, 3), round(e.end + slack, 3)) for e in lines)
    left = ranges.minus(ranges.union(wordless), worded)
    return [(start, end) for start, end in left if end - start >= _SHORTEST_WORDLESS_SECONDS]


def _words(written: Iterable[CuePhrase]) -> list[Word]:
    return [word for phrase in written for word in phrase.words]


def _embed(words: list[Word], models: Models) -> bytes:
    text = "".join(word.text for word in words).strip()
    # The text model tells cases apart, and knows few words in capitals.
    return pack(models.text.embed(text.capitalize() if text.isupper() else text))
