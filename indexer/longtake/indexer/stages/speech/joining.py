"""Joins the results of overlapping windows, so that no word is doubled and no sentence is split."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from longtake.core.index import Index, Where
from longtake.core.schema.items import with_leading_space
from longtake.core.schema.journal import SpeechRecognized
from longtake.core.schema.speech import (
    MAX_PHRASE_WORDS,
    PHRASE_PAUSE_SECONDS,
    Line,
    SpeechResult,
    Word,
)
from longtake.core.vectors import pack, unpack
from longtake.indexer.stages.speech.alignment import FAR_SHARE, SHORTEST_SURE, align, tokens_of
from longtake.indexer.stages.speech.corrections import heard_lines
from longtake.indexer.stages.speech.phrases import ends_sentence, fits, runs_on

# How far two windows may disagree on a word's time. The first word after a pause is the worst.
DISAGREEMENT_SECONDS = 1.5
# Enough letters, a few words' worth, to tell one "no" from the next.
COMPARED_LETTERS = 24
# Lines that overlap by no more than this are one speaker, timed loosely.
_OVERLAP_SECONDS = 0.25
# Subtitles that are this far out of step can still be matched with their speech.
RECENT_LINE_SECONDS = 45
# The windows to join again on each side. Joining never looks back further than these.
NEIGHBOURS = 3
_start = attrgetter("start")


class JoinedLines(NamedTuple):
    lines: list[Line]
    """The lines to publish, in time order. One with a published line's id extends that line."""
    withdrawn: list[Line]
    """Published subtitle lines to remove, because their speech has now been transcribed."""


def join_lines(recent: Sequence[Line], result: SpeechResult) -> JoinedLines:
    """Return the lines to publish for a window, given the recent lines from before it."""
    written = [line for line in recent if line.source == "subtitles"]
    earlier = _lanes(recent)
    lanes = _lanes(result.lines)
    longer: list[Line] = []
    fresh: list[Line] = []
    withdrawn: list[Line] = []
    for lane, last in zip(lanes, _predecessors(lanes, earlier), strict=True):
        words = _words(lane)
        first = _count_published(last, words, result.start)
        stop = _count_before(words, result.end)
        for line in (line for line in written if line not in withdrawn):
            place = _word_where_said(line, lane)
            if place is None or place >= stop:
                continue
            if place >= first or not last or words[place].start >= last.end:
                withdrawn.append(line)
                first = min(first, place)
        own = _cut(lane, first, stop)
        if last and own and _continues(last, own[0], words[first - 1] if first else None):
            longer.append(_extended(last, own.pop(0)))
        fresh += own
    for line in (line for line in result.lines if line.source == "subtitles"):
        if any(_word_where_said(line, lane) is not None for lane in earlier):
            continue
        if begun := next((w for w in written if w not in withdrawn and _follows(w, line)), None):
            longer.append(_extended(begun, line))
            written.remove(begun)
        else:
            fresh.append(line.model_copy(update={"follows": None}))
    fresh = with_distinct_ids(sorted(fresh, key=_start), taken=[line.id for line in recent])
    return JoinedLines(sorted(longer + fresh, key=_start), withdrawn)


def with_distinct_ids(lines: list[Line], taken: Iterable[str] = ()) -> list[Line]:
    """Move apart, by a millisecond, lines that start together, since a line's id is its start."""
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


def _continues(last: Line, line: Line, word_before: Word | None) -> bool:
    """Say whether `line` continues the sentence of `last`, with no full stop in either window."""
    stopped = word_before is not None and ends_sentence(word_before, line.words[0])
    return not stopped and runs_on(last.words, line.words)


def _lanes(lines: Iterable[Line]) -> list[list[Line]]:
    """Split transcribed lines into lanes: lists in which no two overlap. Most sound needs one."""
    lanes: list[list[Line]] = []
    for line in sorted((line for line in lines if line.source == "model"), key=_start):
        lane = next((run for run in lanes if run[-1].end <= line.start + _OVERLAP_SECONDS), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append(line)
    return lanes


def _predecessors(lanes: list[list[Line]], earlier: list[list[Line]]) -> list[Line | None]:
    """Return the published line that each list of lines follows: one it repeats, or the latest."""
    ends = sorted((lane[-1] for lane in earlier), key=lambda line: -line.end)
    found: list[Line | None] = []
    for lane in lanes:
        repeated = (end for end in ends if end not in found and _count_repeated(end, _words(lane)))
        found.append(next(repeated, None))
    unclaimed = (line for line in ends if line not in found)
    return [line or next(unclaimed, None) for line in found]


def _cut(lane: list[Line], first: int, stop: int) -> list[Line]:
    lines, passed = [], 0
    for line in lane:
        if own := line.words[max(0, first - passed) : max(0, stop - passed)]:
            lines.append(line.model_copy(update={"words": own}))
        passed += len(line.words)
    return lines


def _word_where_said(written: Line, lane: list[Line]) -> int | None:
    """Return the position among the transcribed words at which a subtitle line is said, or None."""
    own, words = tokens_of(written.words), _words(lane)
    is_moved = bool(written.cued) and abs(written.cued[0] - written.start) > DISAGREEMENT_SECONDS

    def may_match(line: Line) -> bool:
        """Say whether a heard line may be this subtitle, and not a repeat with its own cue."""
        is_free = is_moved or not line.cued or not set(line.cued).isdisjoint(written.cued)
        return is_free and (len(own) >= SHORTEST_SURE or len(tokens_of(line.words)) == len(own))

    is_open = [is_held for line in lane for is_held in [may_match(line)] * len(line.words)]
    heard = tokens_of(words)
    share, pairs = align(own, heard, (n for n, token in enumerate(heard) if is_open[token.word]))
    return heard[pairs[0][1]].word if share >= FAR_SHARE else None


def _count_published(last: Line | None, words: list[Word], edge: float) -> int:
    """Count the leading words that the previous window published, matched by text or else time."""
    if not last:
        return _count_before(words, edge)
    earliest = _count_before(words, edge - DISAGREEMENT_SECONDS)
    return max(earliest, _count_repeated(last, words) or _count_before(words, last.end + 0.001))


def _count_repeated(last: Line, words: list[Word]) -> int | None:
    """Count the leading words up to the one that repeats the end of `last`, or return None."""
    final, said = last.words[-1], _letters(last.words)

    def agreement(count: int) -> int:
        pairs = zip(reversed(said), reversed(_letters(words[:count])), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    def distance(count: int) -> float:
        return abs(words[count - 1].middle - final.middle)

    def starts_alike(count: int) -> bool:
        first = count - len(last.words)
        if first <= 0:
            return first == 0
        return not runs_on(words[first - 1 : first], words[first:count])

    same = [
        count
        for count in range(1, len(words) + 1)
        if distance(count) <= DISAGREEMENT_SECONDS
        and agreement(count) >= max(1, len(_letters([final])))
    ]
    return max(same, key=lambda n: (agreement(n), starts_alike(n), -distance(n)), default=None)


def _words(lines: list[Line]) -> list[Word]:
    return [word for line in lines for word in line.words]


def _count_before(words: list[Word], time: float) -> int:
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


def recent_lines(
    recent: Sequence[Line], lines: Sequence[Line], withdrawn: Container[str], end: float
) -> list[Line]:
    """Return the lines of speech that the window after `end` will be joined to."""
    by_id = {line.id: line for line in recent if line.id not in withdrawn}
    by_id |= {line.id: line for line in lines}
    kept = (line for line in by_id.values() if line.end > end - RECENT_LINE_SECONDS)
    return sorted(kept, key=_start)


@dataclass(frozen=True)
class LineAmendment:
    """Joins into the transcript a window that a retry or a new model has done out of order."""

    index: Index
    stream: str
    earlier: list[SpeechResult]
    later: list[SpeechResult]
    """Like `earlier`, the results of consecutive neighbouring windows under the same recipe."""
    is_last: bool
    """No later window is done, so the entry must hold every line that the next will join to."""
    sound_from: float
    """The time before which the stream's sound has expired."""

    def of(self, result: SpeechResult) -> SpeechRecognized:
        """Join the windows as if they had come in order, and return the changes to the index."""
        run = [*self.earlier, result, *self.later]
        joined = _in_order(run)
        by_id = {line.id: line for line in joined}
        before = {line.id: line for line in [*_in_order(self.earlier), *_in_order(self.later)]}
        since, until = result.start - PHRASE_PAUSE_SECONDS, result.end + PHRASE_PAUSE_SECONDS
        remembered = recent_lines([], joined, [], result.end) if self.is_last else []
        touched = [
            number
            for number, line in enumerate(joined)
            if before.get(line.id) != line
            or (line.end > since and line.start < until)
            or line in remembered
        ]
        first, stop = (touched[0], touched[-1] + 1) if touched else (0, 0)
        gone, kept = self._displaced(Where("speech", [self.stream], since, until), run, joined)
        kept = with_distinct_ids(kept, taken=by_id)
        lead = [word for line in joined[:first] for word in with_leading_space(line.words)]
        return SpeechRecognized(
            start=result.start,
            end=result.end,
            text_model=result.text_model,
            before=lead[-MAX_PHRASE_WORDS:],
            lines=joined[first:stop],
            kept=kept,
            withdrawn=sorted({*gone, *before} - {*by_id, *(line.id for line in kept)}),
        )

    def _displaced(
        self, where: Where, run: list[SpeechResult], joined: list[Line]
    ) -> tuple[list[str], list[Line]]:
        """Return the keys of the indexed lines that `run` overlaps, and their parts to keep."""
        start = min([run[0].start, *(line.start for line in joined)])
        end = max([run[-1].end, *(line.end for line in joined)])
        window_start = run[len(self.earlier)].start
        if not any(line.end > window_start and line.start < self.sound_from for line in joined):
            start = max(start, self.sound_from)
        ids, model = {line.id for line in joined}, run[0].text_model
        gone, kept = list[str](), list[Line]()
        for key, heard in heard_lines(self.index, where, model).items():
            line = heard.line
            head = [word for word in line.words if word.middle < start]
            tail = [word for word in line.words if word.middle >= max(start, end)]
            if key in ids or line.words not in (head, tail):
                gone.append(key)
                vector = line.vector if heard.text_model == model else b""
                kept += [
                    line.model_copy(update={"words": words, "vector": vector})
                    for words in filter(None, (head, tail))
                ]
        return gone, kept


def _in_order(results: list[SpeechResult]) -> list[Line]:
    published: dict[str, Line] = {}
    recent: list[Line] = []
    for result in results:
        joined = join_lines(recent, result)
        withdrawn = [line.id for line in joined.withdrawn]
        published = {key: line for key, line in published.items() if key not in withdrawn}
        published |= {line.id: line for line in joined.lines}
        recent = recent_lines(recent, joined.lines, withdrawn, result.end)
    return sorted(published.values(), key=_start)
