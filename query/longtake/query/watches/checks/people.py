"""Matches person watches against a person's appearances, once the follower has linked them."""

from collections.abc import Iterator

from longtake.core.schema.journal import (
    Ended,
    Entry,
    FacesFound,
    SpeechRecognized,
    TextRecognized,
    VoicesFound,
)
from longtake.query.people.follower import has_followed, has_people
from longtake.query.people.reader import PeopleReader
from longtake.query.reading.windows import Window
from longtake.query.watches.checks.events import remembered_since
from longtake.query.watches.checks.stream import Pending, WatchMatch
from longtake.query.watches.storage.records import WatchProgress

# A face or a voice may be known to be someone's only once more of it has been seen or heard.
LOOK_BACK_SECONDS = 300
# An alert's moment is this far in, past any dissolve, and stays put as the appearance grows.
_LEAD_SECONDS = 0.5


def after_entry(
    person: str, window: Window, track: WatchProgress, since: float, position: int, entry: Entry
) -> list[WatchMatch]:
    """Return the appearances that a journal entry may have given to a person."""
    if not has_people(window.progress):
        return []
    match entry:
        case FacesFound() | VoicesFound() | SpeechRecognized() | TextRecognized():
            start, end = entry.start, entry.end
        case Ended():
            start = end = window.newest
        case _:
            return []
    reader = PeopleReader(window.archive)
    with reader.db.reading():
        if not reader.get(person):
            return []
        if not has_followed(reader.db, window.stream, window.progress, position, end):
            raise Pending
        start = max(since, start - LOOK_BACK_SECONDS, remembered_since(track))
        return list(appearances(person, window.between(start, end))) if start < end else []


def appearances(person: str, window: Window) -> Iterator[WatchMatch]:
    reader = PeopleReader(window.archive)
    with reader.db.reading():
        found = reader.appearances(person, [window]) if reader.get(person) else []
    for each in found:
        assert each.person
        who = f"{each.person.name} ({each.person.id})" if each.person.name else each.person.id
        time = each.start + min(_LEAD_SECONDS, (each.end - each.start) / 2)
        if each.by == "face":
            yield WatchMatch(each.start, each.end, time, f"{who} is on screen")
        else:
            yield WatchMatch(each.start, each.end, time, f"{who} speaks", speech_start=each.start)
