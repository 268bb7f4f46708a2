"""Finds the turn of speech that a line is in, and how far its speaker can be trusted."""

from itertools import groupby

from longtake.core import ranges
from longtake.query.ask.context.findings import FootageLine, Segment
from longtake.query.ask.context.footage import AskFootage

_REACH_SECONDS = 30
# Voices place a change of speaker only to about a second, and are often wrong in a short turn.
_CHANGE_SECONDS, _SHORT_TURN_SECONDS = 1.0, 2.0
# A longer pause ends a turn, and leaves no doubt where.
_PAUSE_SECONDS = 2.5
# About one word.
_CLEAR_SECONDS = 0.4


def turn_of(footage: AskFootage, line: FootageLine) -> list[FootageLine]:
    """Return the lines around one, with it, as far as a change of speaker on either side."""
    runs = ([*run] for _, run in groupby(_lines_near(footage, line), lambda each: each.speaker))
    return next((run for run in runs if any(each.range == line.range for each in run)), [line])


def is_speaker_sure(footage: AskFootage, words: Segment) -> bool:
    """Say whether some words are in a long enough turn, and clear of any change of speaker."""
    turns: list[list[FootageLine]] = []
    for line in _lines_near(footage, words):
        last = turns[-1][-1] if turns else None
        if not (last and last.speaker == line.speaker and line.start - last.end <= _PAUSE_SECONDS):
            turns.append([])
        turns[-1].append(line)
    clear = []
    for at, turn in enumerate(turns):
        start, end = turn[0].start, turn[-1].end
        if turn[0].speaker and end - start >= _SHORT_TURN_SECONDS:
            if at and start - turns[at - 1][-1].end <= _PAUSE_SECONDS:
                start += _CHANGE_SECONDS
            if turns[at + 1 :] and turns[at + 1][0].start - end <= _PAUSE_SECONDS:
                end -= _CHANGE_SECONDS
            clear.append((start, end))
    seconds = ranges.length(ranges.within([words.range], ranges.union(clear)))
    return seconds > 0 and seconds >= min(_CLEAR_SECONDS, words.seconds / 2)


def _lines_near(footage: AskFootage, place: Segment) -> list[FootageLine]:
    start, end = max(0, place.start - _REACH_SECONDS), place.end + _REACH_SECONDS
    return footage.of_everyone.lines_in(place.window, "speech", start, end)
