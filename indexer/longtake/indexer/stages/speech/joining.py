"""Join the hearings of overlapping windows, so that each word comes once and sentences whole."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from longtake.core.schema.speech import Line, SpeechResult, Word
from longtake.core.vectors import pack, unpack
from longtake.indexer.stages.speech.alignment import FAR_SHARE, SHORTEST_SURE, align, tokens_of
from longtake.indexer.stages.speech.sentences import ends_sentence, fits, runs_on

# How far apart two windows may time one word. The first after a pause is the least sure.
DISAGREEMENT_SECONDS = 1.5
# A few words, which tell one "no" from the next.
COMPARED_LETTERS = 24
# Lines that overlap by no more than this are one voice, timed carelessly.
_OVERLAP_SECONDS = 0.25


class JoinedLines(NamedTuple):
    lines: list[Line]
    """In the order of their starts. One with the id of a recent line is a longer version of it."""
    withdrawn: list[Line]
    """Recent lines of subtitles whose speech has now been heard."""


def join_lines(recent: Sequence[Line], hearing: SpeechResult) -> JoinedLines:
    """Return a window's lines to publish, given those that are `recent_lines` from before it."""
    written = [line for line in recent if line.source == "subtitles"]
    earlier = _lanes(recent)
    lanes = _lanes(hearing.lines)
    longer: list[Line] = []
    fresh: list[Line] = []
    withdrawn: list[Line] = []
    for lane, last in zip(lanes, _predecessors(lanes, earlier), strict=True):
        words = _words(lane)
        first = _resumption(last, words, hearing.start) if last else _before(words, hearing.start)
        stop = _before(words, hearing.end)
        for line in (line for line in written if line not in withdrawn):
            place = _place_of(line, lane)
            if place is None or place >= stop:
                continue
            if place >= first or not last or words[place].start >= last.end:
                withdrawn.append(line)
                first = min(first, place)
        own = _cut(lane, first, stop)
        if last and own and _carries_on(last, own[0], words[first - 1] if first else None):
            longer.append(_extended(last, own.pop(0)))
        fresh += own
    for line in (line for line in hearing.lines if line.source == "subtitles"):
        if any(_place_of(line, lane) is not None for lane in earlier):
            continue
        if begun := next((e for e in written if e not in withdrawn and _follows(e, line)), None):
            longer.append(_extended(begun, line))
            written.remove(begun)
        else:
            fresh.append(line.model_copy(update={"follows": None}))
    fresh = with_distinct_ids(sorted(fresh, key=_start), taken=[line.id for line in recent])
    return JoinedLines(sorted(longer + fresh, key=_start), withdrawn)


def with_distinct_ids(lines: list[Line], taken: Iterable[str] = ()) -> list[Line]:
    """A line's id is its start, so lines that start together are set a millisecond apart."""
    ids, distinct = set(taken), []
    for line in lines:
        while line.id in ids:
            later = round(line.start + 0.001, 3)
            words = [Word(max(w.start, later), max(w.end, later), w.text) for w in line.words]
            line = line.model_copy(update={"words": words})
        ids.add(line.id)
        distinct.append(line)
    return distinct


def _follows(last: Line, line: Line) -> bool:
    same_word = line.follows is not None and line.follows[1:] == last.words[-1][1:]
    return same_word and fits(last.words + line.words)


def _carries_on(last: Line, line: Line, word_before: Word | None) -> bool:
    """Either window's full stop ends the sentence."""
    stopped = word_before is not None and ends_sentence(word_before, line.words[0])
    return not stopped and runs_on(last.words, line.words)


def _lanes(lines: Iterable[Line]) -> list[list[Line]]:
    """Sort the heard lines into runs that do not overlap. Most sound makes just one."""
    lanes: list[list[Line]] = []
    for line in sorted((line for line in lines if line.source == "model"), key=_start):
        lane = next((each for each in lanes if each[-1].end <= line.start + _OVERLAP_SECONDS), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append(line)
    return lanes


def _predecessors(lanes: list[list[Line]], earlier: list[list[Line]]) -> list[Line | None]:
    """Return the published line that each lane goes on from: by its words, or else the latest."""
    ends = sorted((lane[-1] for lane in earlier), key=lambda line: -line.end)
    found: list[Line | None] = []
    for lane in lanes:
        words = _words(lane)
        found.append(next((e for e in ends if e not in found and _repeated(e, words)), None))
    unclaimed = (line for line in ends if line not in found)
    return [line or next(unclaimed, None) for line in found]


def _cut(lane: list[Line], first: int, stop: int) -> list[Line]:
    lines, passed = [], 0
    for line in lane:
        if own := line.words[max(0, first - passed) : max(0, stop - passed)]:
            lines.append(line.model_copy(update={"words": own}))
        passed += len(line.words)
    return lines


def _place_of(written: Line, lane: list[Line]) -> int | None:
    """Return the number of the word at which a line of subtitles is said, if it is."""
    own, words = tokens_of(written.words), _words(lane)
    is_moved = bool(written.cued) and abs(written.cued[0] - written.start) > DISAGREEMENT_SECONDS

    def may_hold(line: Line) -> bool:
        """Words that have a cue of their own are the same thing said again."""
        is_free = is_moved or not line.cued or not set(line.cued).isdisjoint(written.cued)
        return is_free and (len(own) >= SHORTEST_SURE or len(tokens_of(line.words)) == len(own))

    is_open = [is_held for line in lane for is_held in [may_hold(line)] * len(line.words)]
    heard = tokens_of(words)
    share, pairs = align(own, heard, (n for n, e in enumerate(heard) if is_open[e.word]))
    return heard[pairs[0][1]].word if share >= FAR_SHARE else None


def _resumption(last: Line, words: list[Word], edge: float) -> int:
    """Count the words that are published already: by their text if it agrees, or else by time."""
    earliest = _before(words, edge - DISAGREEMENT_SECONDS)
    return max(earliest, _repeated(last, words) or _before(words, last.end + 0.001))


def _repeated(last: Line, words: list[Word]) -> int | None:
    """Count the words up to where they repeat the end of a published line."""
    final, said = last.words[-1], _letters(last.words)

    def agreement(count: int) -> int:
        pairs = zip(reversed(said), reversed(_letters(words[:count])), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    def distance(count: int) -> float:
        return abs(words[count - 1].middle - final.middle)

    def starts_alike(count: int) -> bool:
        first = count - len(last.words)
        return first == 0 or (
            first > 0 and not runs_on(words[first - 1 : first], words[first:count])
        )

    same = [
        count
        for count in range(1, len(words) + 1)
        if distance(count) <= DISAGREEMENT_SECONDS
        and agreement(count) >= max(1, len(_letters([final])))
    ]
    return max(
        same,
        key=lambda count: (agreement(count), starts_alike(count), -distance(count)),
        default=None,
    )


def _words(lines: list[Line]) -> list[Word]:
    return [word for line in lines for word in line.words]


def _start(line: Line) -> float:
    return line.start


def _before(words: list[Word], time: float) -> int:
    return next((number for number, word in enumerate(words) if word.middle >= time), len(words))


def _letters(words: list[Word]) -> str:
    text = "".join(word.text for word in words[-COMPARED_LETTERS:]).casefold()
    return "".join(filter(str.isalnum, text))[-COMPARED_LETTERS:]


def _extended(last: Line, rest: Line) -> Line:
    more = [Word(max(w.start, last.end), max(w.end, last.end), w.text) for w in rest.words]
    blend = len(last.text) * unpack(last.vector) + len(rest.text) * unpack(rest.vector)
    return last.model_copy(
        update={
            "words": last.words + more,
            "vector": pack(blend / np.linalg.norm(blend)),
            "known_at": max(last.known_at, rest.known_at),
            "cued": sorted({*last.cued, *rest.cued}),
        }
    )
