from longtake.indexer.state.contents import TableOfContents
from longtake.query.watches.checks.events import TEXT_QUIET_SECONDS, record_match
from longtake.query.watches.checks.stream import WatchMatch
from longtake.query.watches.storage.records import WatchProgress


def begun(*sightings):
    track = WatchProgress(position=0, checked={})
    return [each.start for each in sightings if record_match(track, each)]


def seen(start, end, **fields):
    return WatchMatch(start, end, start, "", **fields)


def test_a_doubtful_sighting_keeps_an_event_going_and_begins_none():
    doubtful = [seen(start, start + 4, is_sure=False) for start in (0, 28, 36, 100)]
    assert begun(doubtful[0], seen(20, 24), *doubtful[1:3], seen(44, 48), doubtful[3]) == [20]


def test_a_ticker_is_one_event_however_long_it_goes_round_or_is_misread():
    item, misread, part = (
        "Storm warning for the north coast",
        "Storm warning for the norlh coast",
        "Storm warning for the",
    )
    passes = [
        seen(number * 120, number * 120 + 15, text=(item, misread, part)[number % 3], moving=True)
        for number in range(100)
    ]
    other = seen(12_060, 12_070, text="Storm warning for the islands is over", moving=True)
    much_later = seen(12_100 + TEXT_QUIET_SECONDS, 20_000, text=item, moving=True)
    assert begun(*passes, other, much_later) == [0, 12_060, much_later.start]


def test_words_that_are_said_as_they_appear_are_one_event_and_a_logo_hides_no_later_ones():
    assert begun(seen(5, 500, text="Harbour News"), seen(200, 201), seen(4, 5)) == [5, 200]


def test_a_test_of_recent_footage_starts_late_in_the_journal_and_ahead_of_that_footage():
    contents = TableOfContents(chapter_entries=10)
    for position in range(100):  # Each entry closes a scene of 10 s.
        contents.note(position, (position * 10, position * 10 + 10))
    contents.note(105, (40, 50))  # A retry.
    assert [contents.entry_before(time) for time in (0, 500, 530, 5000)] == [0, 30, 40, 90]
