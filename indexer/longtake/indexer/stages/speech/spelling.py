"""Replaces transcribed words with the subtitles' words that they match, keeping the heard times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from longtake.core.models.protocols import Transcription
from longtake.core.schema.speech import Word
from longtake.core.text.folding import folded_words
from longtake.indexer.stages.speech.alignment import FAR_SHARE, SHORTEST_SURE, align, tokens_of
from longtake.indexer.stages.speech.phrases import CuePhrase, runs_on

# Subtitles count as in step if a phrase is said within this long of its cue's times.
IN_STEP_SECONDS = 1.5
# The share of a phrase that must agree. A translation needs more, since its names agree anyway.
NEAR_SHARE, TRANSLATION_SHARE = 0.55, 0.9
# Subtitles that match less of a window than this are taken for a translation.
_LEAST_MATCHED = 0.35
# Spellings this similar, on a scale of 100, are taken for the same words misheard.
_MISHEARD = 55
# Where most phrases match, one that shares this much with the words at its time was misheard.
_MISHEARD_SHARE = 0.3
_SECONDS_PER_UNHEARD_WORD = 0.25


class MatchedPhrase(NamedTuple):
    """A phrase of the subtitles, and where it was heard."""

    phrase: CuePhrase
    start: float
    end: float
    offset: float | None
    """Seconds by which the speech is later than its cue. None if too few words match to tell."""


@dataclass
class RespeltSpeech:
    words: list[Word] = field(default_factory=list)
    others: list[list[Word]] = field(default_factory=list)
    """Runs of transcribed words that were replaced by quite different words of the subtitles."""
    found: list[MatchedPhrase] = field(default_factory=list)


class _WordPair(NamedTuple):
    written: int
    heard: int
    """The position of the transcribed word that matches the subtitle word at `written`."""
    start: float
    end: float
    is_exact: bool = True


def respelt(speech: Transcription, written: Sequence[CuePhrase]) -> RespeltSpeech:
    """Return the heard words, with the subtitles' spelling for each phrase found in them."""
    matcher = _PhraseMatcher(speech, written)
    matcher.match()
    spelt, heard, done = RespeltSpeech(), speech.words, 0
    placed = sorted(matcher.anchors.items(), key=lambda item: item[1][0].heard)
    limits = [anchors[0].heard for _, anchors in placed] + [len(heard)]
    for (number, anchors), limit in zip(placed, limits[1:], strict=True):
        phrase = written[number]
        earliest = spelt.words[-1].end if spelt.words else 0
        first = _opening(phrase, anchors[0], heard, done, earliest)
        last = _closing(phrase, anchors[-1], heard, limit)
        spelt.words += heard[done : first.heard + 1]
        _write(spelt, phrase.words, [first, *anchors, last], heard)
        offset = matcher.offsets.get(number)
        spelt.found.append(MatchedPhrase(phrase, first.start, last.end, offset))
        done = max(done, last.heard)
    spelt.words += heard[done:]
    return spelt


def offset_near(time: float, found: Sequence[MatchedPhrase]) -> float:
    """Return the subtitles' offset from the sound, at the match nearest to this subtitle time."""
    known = [match for match in found if match.offset is not None]
    nearest = min(known, key=lambda match: abs(match.phrase.start - time), default=None)
    return (nearest and nearest.offset) or 0


class _PhraseMatcher:
    """Finds each subtitle phrase among the transcribed words, making the surest matches first."""

    def __init__(self, speech: Transcription, written: Sequence[CuePhrase]) -> None:
        self._speech = speech
        self._written = written
        self._heard = tokens_of(speech.words)
        self._tokens = [
            [token for token in tokens_of(phrase.words) if token.word >= _label_length(phrase)]
            for phrase in written
        ]
        self._free = set(range(len(self._heard)))
        self.anchors: dict[int, list[_WordPair]] = {}
        self.offsets: dict[int, float] = {}

    def match(self) -> None:
        self._match_words(NEAR_SHARE)
        matched = sum(len(self._tokens[number]) for number in self.anchors)
        if matched >= _LEAST_MATCHED * min(len(self._heard), sum(map(len, self._tokens))):
            self._match_letters()
            for number in range(len(self._written)):
                places = self._near(number, self._offset(number), IN_STEP_SECONDS / 3)
                self._try_match(number, places, _MISHEARD_SHARE)
        else:
            self._free, self.anchors, self.offsets = set(range(len(self._heard))), {}, {}
            self._match_words(TRANSLATION_SHARE)

    def _match_words(self, least: float) -> None:
        """Match phrases to the speech by their words: long ones first, to find the time offset."""
        long = [n for n, tokens in enumerate(self._tokens) if len(tokens) >= SHORTEST_SURE]
        for number in long:
            self._try_match(number, self._near(number, 0, IN_STEP_SECONDS), max(least, FAR_SHARE))
        for number in sorted(long, key=lambda number: -len(self._tokens[number])):
            self._try_match(number, self._free, max(least, FAR_SHARE))
        for number in range(len(self._written)):
            places = self._near(number, self._offset(number), IN_STEP_SECONDS)
            self._try_match(number, places, least)
        for number in range(len(self._written)) if not self.offsets else ():
            self._try_match(number, self._whole_sentences(len(self._tokens[number])), 1)

    def _match_letters(self) -> None:
        """Match by letters a phrase whose every word was misheard, as a lone name often is."""
        for number, tokens in enumerate(self._tokens):
            places = sorted(self._near(number, self._offset(number), IN_STEP_SECONDS / 3))
            is_run = places and places[-1] - places[0] == len(places) - 1
            if number in self.anchors or not is_run or self._is_translation(number):
                continue
            heard = "".join(self._heard[place].text for place in places)
            if ratio("".join(token.text for token in tokens), heard) >= _MISHEARD:
                first, last = self._heard[places[0]], self._heard[places[-1]]
                if len(tokens) > 1 and len(places) > 1:
                    self._accept(number, [(0, places[0]), (len(tokens) - 1, places[-1])])
                elif first.word == last.word or len(tokens) == 1:
                    self._accept(number, [(0, place) for place in places])

    def _try_match(self, number: int, places: set[int], least: float) -> None:
        if number in self.anchors or not places:
            return
        tokens = self._tokens[number]
        share, pairs = align(tokens, self._heard, places)
        least = max(least, TRANSLATION_SHARE) if self._is_translation(number) else least
        if pairs and share >= least:
            self._accept(number, pairs)
            if len(pairs) >= SHORTEST_SURE:
                offsets = [self._heard[b].middle - tokens[a].middle for a, b in pairs]
                is_in_step = min(map(abs, offsets)) <= IN_STEP_SECONDS
                self.offsets[number] = 0 if is_in_step else round(median(offsets), 3)

    def _accept(self, number: int, pairs: list[tuple[int, int]]) -> None:
        anchors: list[_WordPair] = []
        for one, other in pairs:
            written, heard = self._tokens[number][one], self._heard[other]
            is_exact = written.text == heard.text
            anchors.append(_WordPair(written.word, heard.word, heard.start, heard.end, is_exact))
        self.anchors[number] = anchors
        self._free -= set(range(pairs[0][1], pairs[-1][1] + 1))

    def _near(self, number: int, offset: float, slack: float) -> set[int]:
        phrase = self._written[number]
        start, end = phrase.start + offset - slack, phrase.words[-1].end + offset + slack
        return {place for place in self._free if start <= self._heard[place].middle <= end}

    def _whole_sentences(self, length: int) -> set[int]:
        """Return the positions of unmatched tokens in transcribed sentences of `length` tokens."""
        words = self._speech.words
        inner = (
            number
            for number, (one, other) in enumerate(pairwise(self._heard), 1)
            if one.word != other.word and not runs_on([words[one.word]], [words[other.word]])
        )
        spans = pairwise([0, *inner, len(self._heard)])
        return self._free & {n for a, b in spans if b - a == length for n in range(a, b)}

    def _offset(self, number: int) -> float:
        nearest = min(self.offsets, key=lambda other: abs(other - number), default=None)
        return 0 if nearest is None else self.offsets[nearest]

    def _is_translation(self, number: int) -> bool:
        return self._written[number].cue.language not in (None, self._speech.language)


def _label_length(phrase: CuePhrase) -> int:
    """Count the words of a speaker's label, such as "MRS HALL:", which nobody says."""
    opening = [word.text for word in phrase.words[:-1][:2]]
    ends = (n for n, text in enumerate(opening, 1) if text.endswith(":") and text.isupper())
    return next(ends, 0)


def _opening(
    phrase: CuePhrase, anchor: _WordPair, heard: list[Word], limit: int, earliest: float
) -> _WordPair:
    """Return a `_WordPair` that marks where, in the speech, a subtitle phrase is about to start."""
    first = anchor.heard
    # Each unmatched word at the start of the phrase replaces one transcribed word.
    lowest = max(limit, first - max(0, anchor.written - _label_length(phrase)))
    while first > lowest and runs_on([heard[first - 1]], [heard[first]]):
        first -= 1
    if first < anchor.heard:
        start = heard[first].start
    else:
        earliest = max(earliest, heard[first - 1].end) if first > limit else earliest
        start = max(earliest, anchor.start - anchor.written * _SECONDS_PER_UNHEARD_WORD)
    return _WordPair(-1, first - 1, min(start, anchor.start), min(start, anchor.start))


def _closing(phrase: CuePhrase, anchor: _WordPair, heard: list[Word], limit: int) -> _WordPair:
    stop, unmatched = anchor.heard + 1, len(phrase.words) - 1 - anchor.written
    highest = min(limit, stop + unmatched)
    while stop < highest and runs_on([heard[stop - 1]], [heard[stop]]):
        stop += 1
    if stop > anchor.heard + 1:
        end = heard[stop - 1].end
    else:
        end = anchor.end + unmatched * _SECONDS_PER_UNHEARD_WORD
        end = min(end, heard[stop].start) if stop < len(heard) else end
    return _WordPair(len(phrase.words), stop, max(end, anchor.end), max(end, anchor.end))


def _write(
    spelt: RespeltSpeech, written: list[Word], anchors: list[_WordPair], heard: list[Word]
) -> None:
    for one, other in pairwise(anchors):
        unmatched = written[one.written + 1 : other.written]
        instead = heard[one.heard + 1 : other.heard]
        if other.written == one.written:
            spelt.words[-1] = spelt.words[-1]._replace(end=round(other.end, 3))
            continue
        if unmatched:
            step = max(0, other.start - one.end) / len(unmatched)
            for number, word in enumerate(unmatched):
                start = one.end + number * step
                spelt.words.append(Word(round(start, 3), round(start + step, 3), word.text))
            is_other = ratio(_letters(unmatched), _letters(instead)) < _MISHEARD
            if len(instead) >= SHORTEST_SURE and is_other:
                spelt.others.append(instead)
        # Beside an inexact match, one more word is its other half: "must have" for "must've".
        elif len(instead) > 1 or (one.is_exact and other.is_exact):
            spelt.words += instead
        if other.written < len(written):
            text = written[other.written].text
            spelt.words.append(Word(round(other.start, 3), round(other.end, 3), text))


def _letters(words: list[Word]) -> str:
    return "".join(folded_words("".join(word.text for word in words)))
