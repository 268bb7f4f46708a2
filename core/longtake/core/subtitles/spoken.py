"""Filters out subtitles that are not speech: translated signs, karaoke and camera telemetry."""

import re
from collections.abc import Callable, Iterator, Sequence

from longtake.core.schema.base import Note
from longtake.core.schema.clips import Cue

NOT_SPEECH = Note(
    kind="subtitles",
    text="subtitles that are not speech (signs, karaoke or a camera's readings) were left out",
)

# A cue that starts within this of another's end follows it directly.
ABUTTING_SECONDS = 0.12
# Animated text repeats as cues shorter than `_FRAME_SECONDS`, at least `_MIN_FRAMES` in a row.
_FRAME_SECONDS, _MIN_FRAMES = 0.13, 3
# So many lone syllables on screen at once are one line of a song.
_MIN_SYLLABLES, _LONGEST_SYLLABLE = 4, 6
# Telemetry repeats the same words with new numbers. Cues with few numbers need a longer run.
_MANY_NUMBERS, _SHORT_RUN, _LONG_RUN, _READING_SECONDS = 3, 2, 5, 1.1

_NUMBER = re.compile(r"(?<!\w)[-+]?\d+(?:\.\d+)?")
_DRAWING = re.compile(r"m(?: -?\d+(?:\.\d+)?){2}(?: [mnlbspc]| -?\d+(?:\.\d+)?){3,}")
_READINGS = re.compile(r"\$G[PN][A-Z]{3},|\b(?:FrameCnt|SrtCnt) ?:|\bGPS ?\( ?-?\d")


def speech_cues(cues: Sequence[Cue]) -> list[Cue]:
    """Return the cues that may be speech. They must be given in order of start."""
    left_out = set(_syllables(cues))
    for run in _runs(cues, lambda cue: cue.text if _seconds(cue) < _FRAME_SECONDS else None):
        left_out.update(run if len(run) >= _MIN_FRAMES else ())
    for run in _runs(cues, _without_numbers):
        first = cues[run[0]]
        is_dense = len(run) >= _SHORT_RUN and _is_mostly_numbers(first.text)
        is_steady = len(run) >= _LONG_RUN and _seconds(first) <= _READING_SECONDS
        left_out.update(run if is_dense or is_steady else ())
    return [
        cue
        for number, cue in enumerate(cues)
        if not (number in left_out or _DRAWING.fullmatch(cue.text) or _READINGS.search(cue.text))
    ]


def _runs(cues: Sequence[Cue], key: Callable[[Cue], str | None]) -> list[list[int]]:
    """Group the indexes of cues that have the same key and follow each other directly."""
    runs: list[list[int]] = []
    latest: dict[str, list[int]] = {}
    for number, cue in enumerate(cues):
        if (own := key(cue)) is None:
            continue
        if own not in latest or cue.start > cues[latest[own][-1]].end + ABUTTING_SECONDS:
            runs.append([])
            latest[own] = runs[-1]
        latest[own].append(number)
    return runs


def _syllables(cues: Sequence[Cue]) -> Iterator[int]:
    """Yield the indexes of karaoke syllables: short cues of which many are on screen together."""
    stretch: list[int] = []
    showing: list[Cue] = []
    reached, is_crowded = 0.0, False
    for number, cue in enumerate(cues):
        if len(cue.text) > _LONGEST_SYLLABLE or " " in cue.text:
            continue
        if cue.start > reached + ABUTTING_SECONDS:
            yield from stretch if is_crowded else ()
            stretch, is_crowded = [], False
        stretch.append(number)
        reached = max(reached, cue.end)
        showing = [other for other in showing[-_MIN_SYLLABLES:] if other.end > cue.start] + [cue]
        is_crowded |= len({other.text for other in showing}) >= _MIN_SYLLABLES
    yield from stretch if is_crowded else ()


def _without_numbers(cue: Cue) -> str | None:
    bare, count = _NUMBER.subn("0", cue.text)
    return bare if count else None


def _is_mostly_numbers(text: str) -> bool:
    count = len(_NUMBER.findall(text))
    return count >= _MANY_NUMBERS and 4 * count >= len(text.split())


def _seconds(cue: Cue) -> float:
    return cue.end - cue.start
