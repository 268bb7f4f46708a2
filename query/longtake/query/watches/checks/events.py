"""Groups a watch's matches that are close in time into events, each of which raises one alert."""

from rapidfuzz import fuzz

from longtake.core import ranges
from longtake.core.text.folding import folded_words
from longtake.query.watches.checks.stream import WatchMatch
from longtake.query.watches.storage.records import AlertedText, WatchProgress

# A gap this long ends an event. It is longer than a cutaway, or than a repeated phrase.
QUIET_SECONDS = 10.0
# A ticker comes round within minutes, and a logo is back after the advertisements.
TEXT_QUIET_SECONDS = 1800.0
# Many events are kept, since a moment's speech may be indexed long after its text, or on a retry.
_EVENTS_REMEMBERED = 256
_TEXTS_REMEMBERED = 32
_LETTERS_COMPARED = 400
# About one letter in eight may be misread. "Lifted" for "issued" is more than that.
_SAME_TEXT, _PART_OF_TEXT = 88, 95


def record_match(track: WatchProgress, match: WatchMatch) -> bool:
    """Add a match to the watch's recent events, and return whether it starts a new event."""
    start, end = match.start, match.end
    if match.text is not None:
        if _record_text(track, match):
            return False
        # Only its first appearance counts, or a logo would suppress every spoken match.
        end = start
    goes_on = bool(ranges.within([(start - QUIET_SECONDS, end + QUIET_SECONDS)], track.events))
    if goes_on or match.is_sure:
        # A range needs a length, and times are whole milliseconds.
        events = ranges.add(track.events, start, max(end, start + 0.001))
        track.events = _joined(events)[-_EVENTS_REMEMBERED:]
    return match.is_sure and not goes_on


def remembered_since(track: WatchProgress) -> float:
    """Return the time from which a match that is found again is known to have had its alert."""
    return track.events[0][0] if len(track.events) >= _EVENTS_REMEMBERED else 0


def is_same_text(one: str, other: str) -> bool:
    return fuzz.ratio(_letters(one), _letters(other)) >= _SAME_TEXT


def _letters(text: str) -> str:
    return "".join(folded_words(text))[:_LETTERS_COMPARED]


def _joined(events: ranges.Ranges) -> ranges.Ranges:
    joined: ranges.Ranges = []
    for start, end in events:
        if joined and start - joined[-1][1] < QUIET_SECONDS:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _record_text(track: WatchProgress, match: WatchMatch) -> bool:
    """Remember an on-screen text, and return whether the same text raised an alert recently."""
    letters = _letters(match.text or "")

    def is_same(old: AlertedText) -> bool:
        lapse = match.start - old.end
        # A slide is built up in steps, and a ticker's item may be caught in part.
        may_be_part = lapse < QUIET_SECONDS or (old.moving and match.moving)
        return lapse < TEXT_QUIET_SECONDS and (
            fuzz.ratio(old.letters, letters) >= _SAME_TEXT
            or (may_be_part and fuzz.partial_ratio(old.letters, letters) >= _PART_OF_TEXT)
        )

    same = [text for text in track.texts if is_same(text)]
    now = AlertedText(letters=letters, moving=match.moving, end=match.end)
    # Only the longest reading is kept, so that a fragment matches no other item.
    fullest = max([now, *same], key=lambda text: len(text.letters))
    kept = fullest.model_copy(update={"end": max(text.end for text in [now, *same])})
    track.texts = [*(text for text in track.texts if text not in same), kept][-_TEXTS_REMEMBERED:]
    return bool(same)
