"""Splits speech into sentences, and subtitle cues into phrases with a time for each word.

A sentence ends at a stop or at a pause. One that is too long is split, if possible at a comma.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from longtake.core.schema.clips import Cue
from longtake.core.schema.speech import Word

# A cue may stay up long after its words have been said.
SLOWEST_SECONDS_PER_WORD = 2
_COMPRESSED_SECONDS = 1

_DESCRIPTION = re.compile(
    r"\[[^\[\]]*\]|\([^()]*\)|\uff08[^\uff08\uff09]*\uff09|\u3010[^\u3010\u3011]*\u3011"
    r"|(?<!\S)\*[^*]+\*(?!\S)|[\u2669-\u266c\U0001f3b5\U0001f3b6]|(?<!\S)#(?!\S)"
)
_NEW_SPEAKER = re.compile(
    r">{2,}|(?:^|(?<=[.!?\u00bb\"]\s))[^\S\n]?[-\u2010-\u2015](?![-\d])", re.MULTILINE
)
# Thai, Lao, Burmese, Khmer, Japanese and Chinese, in which each character stands for a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}\u3000-\u303f\uff01-\uff1f]")
_TOKEN = re.compile(rf" ?(?:[{_UNSPACED}]|[^ {_UNSPACED}]+)")
_OPENERS = tuple("\u00ab\u201c\u00bf\u00a1\u300c\u300e")

# Longer than a breath, or than the gap between two cues of one sentence.
LONG_PAUSE_SECONDS = 1.5
# Unpunctuated speech is split too, so that a hit is a short moment with a short quote.
LONGEST_LINE_SECONDS = 20
LONGEST_LINE_CHARACTERS = 400

_CLOSERS = r"[\"'\u2019\u201d\u00bb\u300d\u300f)\s]*$"
# With the stops of Chinese and Japanese, Arabic, Urdu, Hindi, Burmese, Khmer and Amharic.
STOPS = ".!?\u3002\uff01\uff1f\uff0e\u061f\u06d4\u0964\u0965\u104b\u17d4\u1362"
_STOP = re.compile(f"[{STOPS}]{_CLOSERS}")
_CLAUSE_END = re.compile(f"[,;:\u3001\uff0c\uff1b\u060c]{_CLOSERS}")
_TRAILING_OFF = re.compile(rf"(\.\.|\u2026){_CLOSERS}")
_ABBREVIATION = re.compile(
    r"\W*((?i:mrs?|ms|dr|prof|st|mt|sra?|jr|mme|vs|gen|gov|sen|lt|sgt|capt)|[A-HJ-Z]|(\w\.)+[^\W\d])\."
)


def ends_sentence(word: Word, following: Word) -> bool:
    if _TRAILING_OFF.search(word.text):
        return following.text.lstrip()[:1].isupper()
    return bool(_STOP.search(word.text)) and not _ABBREVIATION.fullmatch(word.text)


def runs_on(line: Sequence[Word], more: Sequence[Word]) -> bool:
    """Say whether `more` continues the line, as opposed to starting a new one."""
    return (
        not ends_sentence(line[-1], more[0])
        and more[0].start - line[-1].end < LONG_PAUSE_SECONDS
        and fits([*line, *more])
    )


def fits(line: Sequence[Word]) -> bool:
    return (
        line[-1].end - line[0].start <= LONGEST_LINE_SECONDS
        and sum(len(word.text) for word in line) <= LONGEST_LINE_CHARACTERS
    )


def sentences(words: Iterable[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for word in words:
        if lines and runs_on(lines[-1], [word]):
            lines[-1].append(word)
        else:
            lines.append([*(_take_last_clause(lines[-1], word) if lines else []), word])
    return lines


def _take_last_clause(line: list[Word], word: Word) -> list[Word]:
    """Remove and return a full line's words after its last comma, if `word` goes on from them."""
    for count in range(len(line), len(line) // 4, -1):
        if _CLAUSE_END.search(line[count - 1].text):
            if (clause := line[count:]) and runs_on(clause, [word]):
                del line[count:]
                return clause
            break
    return []


@dataclass(frozen=True)
class CuePhrase:
    """A subtitle cue's words within one sentence, which are matched to the speech as a unit."""

    words: list[Word]
    cue: Cue
    new_speaker: bool

    @property
    def start(self) -> float:
        return self.words[0].start


def phrases(cue: Cue, longest: float) -> Iterator[CuePhrase]:
    """Split a cue into phrases of at most `longest` seconds, timing each word by its length."""
    speakers = [_split(part) for part in _NEW_SPEAKER.split(_DESCRIPTION.sub(" ", cue.text))]
    texts = [text for speaker in speakers for text in speaker]
    if not texts:
        return
    seconds = min(max(0, cue.end - cue.start), SLOWEST_SECONDS_PER_WORD * len(texts))
    pace, time = seconds / sum(map(len, texts)), cue.start
    for number, speaker in enumerate(speakers):
        held: list[Word] = []
        new_speaker = number > 0
        for text in speaker:
            end = time + pace * len(text)
            word = Word(round(time, 3), round(min(end, time + SLOWEST_SECONDS_PER_WORD), 3), text)
            time = end
            if held and not (runs_on(held, [word]) and word.end - held[0].start <= longest):
                yield CuePhrase(held, cue, new_speaker)
                held, new_speaker = [], False
            held.append(word)
        if held:
            yield CuePhrase(held, cue, new_speaker)


def ending_by(end: float, written: list[CuePhrase]) -> list[CuePhrase]:
    """Squeeze the times of a cue's last words, so that the cue does not run past `end`.

    Earlier times are unchanged, since earlier windows have published them.
    """
    if not written or (last := written[-1].words[-1].end) <= end:
        return written
    pivot = max(written[0].cue.start, end - _COMPRESSED_SECONDS)
    scale = (end - pivot) / (last - pivot)

    def scaled(time: float) -> float:
        return min(time, round(pivot + max(0, time - pivot) * scale, 3))

    return [
        replace(phrase, words=[Word(scaled(a), scaled(b), text) for a, b, text in phrase.words])
        for phrase in written
    ]


def _split(text: str) -> list[str]:
    spaced = ""
    for row in filter(None, (" ".join(row.split()) for row in text.splitlines())):
        joined = _IS_UNSPACED.match(row) and _IS_UNSPACED.match(spaced[-1:] or row)
        spaced += row if joined else f" {row}"
    words, marks = [], ""
    # Punctuation joins a neighbouring word, even across the spaces that French puts around it.
    for token in _TOKEN.findall(spaced):
        if any(map(str.isalnum, token)):
            words.append(marks + token)
            marks = ""
        elif marks or not words or token.lstrip().startswith(_OPENERS):
            marks += token
        else:
            words[-1] += token
    return words
