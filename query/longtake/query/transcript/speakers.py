"""Gives each word of a sentence to a speaker, from turns whose times are only roughly right.

It finds the cheapest path (Viterbi), where a word costs the time that it lies outside its speaker's
turns, and a change of speaker has a price. So a sentence is divided only on good evidence.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.speech import Word

# The price of a change of speaker, in seconds of words: within a phrase, and at a pause or a comma.
_CHANGE_IN_PHRASE, _CHANGE_AT_BREAK = 0.55, 0.2
_PAUSE_SECONDS = 0.3
_BREAKS = tuple(",;:.?!-\u2014\u2026\u3001\u3002\uff0c\u060c")
# A model may give a word no length, or stretch it over a pause.
_SHORTEST_WORD, _LONGEST_WORD = 0.1, 0.5
# Turns often miss a word's edge, so time in nobody's turn counts less than time in another's.
_NOBODY_WEIGHT = 0.4
# Words have no known speaker if a second person talks through this much of the first one's time.
_OVERLAP_SHARE = 0.9
# Turns that change within a phrase are taken to change at a break this near. Speakers change most
# often between sentences, so a sentence's edge wins unless another break is nearer by the lead.
_REACH_SECONDS, _EDGE_LEAD_SECONDS = 1.0, 0.5


def speakers_of(words: Sequence[Word], turns: Mapping[str, Ranges]) -> list[str | None]:
    """Return who says each word, or None where that is not known. `turns` is by speaker."""
    if not turns:
        return [None] * len(words)
    heard = [_seconds_by_speaker(word, turns) for word in words]
    paths: dict[str | None, tuple[float, list[str | None]]] = {
        speaker: (0, []) for speaker in (None, *turns)
    }
    for at, (word, seconds) in enumerate(zip(words, heard, strict=True)):
        cheapest, route = min(paths.values(), key=lambda path: path[0])
        changed = cheapest + (_price_of_change(words[at - 1], word) if at else 0), route
        most = max(seconds.values())
        in_no_turn = _NOBODY_WEIGHT * (_weight(word) - most)
        for speaker, stayed in paths.items():
            cost, before = stayed if stayed[0] <= changed[0] else changed
            cost += most if speaker is None else most - seconds[speaker] + in_no_turn
            paths[speaker] = cost, [*before, speaker]
    found: list[str | None] = []
    for speaker, run in groupby(min(paths.values(), key=lambda path: path[0])[1]):
        own = heard[len(found) :][: len(list(run))]
        totals = {each: sum(seconds[each] for seconds in own) for each in turns}
        rival = max((total for each, total in totals.items() if each != speaker), default=0)
        found += [speaker if speaker and rival < _OVERLAP_SHARE * totals[speaker] else None] * len(
            own
        )
    return _changed_at_breaks(words, found, turns)


def _changed_at_breaks(
    words: Sequence[Word], speakers: list[str | None], turns: Mapping[str, Ranges]
) -> list[str | None]:
    """Move each change between two speakers that falls within a phrase to a break nearby."""
    moved, first = list(speakers), 0
    changes = [at for at in range(1, len(words)) if speakers[at - 1] != speakers[at]]
    for at, last in pairwise([*changes, len(words)]):
        before, after = speakers[at - 1], speakers[at]
        if before and after:
            time = words[at].start
            end = min((end for _, end in turns[before]), key=lambda end: abs(end - time))
            start = min((start for start, _ in turns[after]), key=lambda start: abs(start - time))
            place = _break_near(words, (min(end, start), max(end, start)), range(first, last + 1))
            at = at if place is None else place
            moved[first:last] = [before] * (at - first) + [after] * (last - at)
        first = at
    return moved


def _break_near(words: Sequence[Word], change: ranges.Range, places: range) -> int | None:
    """Return the word before which a change belongs. None if it is at a break, or far from any."""
    edges, distances = (0, len(words)), {}
    for at in places:
        if at in edges or _is_break(words[at - 1], words[at]):
            since = words[at - 1].end if at else words[0].start
            until = words[at].start if at < len(words) else since
            distances[at] = max(since - change[1], change[0] - until)
    if any(distance <= _SHORTEST_WORD for distance in distances.values()):
        return None
    near = (at for at, distance in distances.items() if distance <= _REACH_SECONDS)
    return min(
        near, key=lambda at: distances[at] - _EDGE_LEAD_SECONDS * (at in edges), default=None
    )


def _seconds_by_speaker(word: Word, turns: Mapping[str, Ranges]) -> dict[str, float]:
    span = word.start, max(word.end, word.start + _SHORTEST_WORD)
    scale = _weight(word) / (span[1] - span[0])
    return {each: scale * ranges.length(ranges.within([span], own)) for each, own in turns.items()}


def _weight(word: Word) -> float:
    return min(max(word.end - word.start, _SHORTEST_WORD), _LONGEST_WORD)


def _price_of_change(before: Word, word: Word) -> float:
    return _CHANGE_AT_BREAK if _is_break(before, word) else _CHANGE_IN_PHRASE


def _is_break(before: Word, word: Word) -> bool:
    return word.start - before.end >= _PAUSE_SECONDS or before.text.endswith(_BREAKS)
