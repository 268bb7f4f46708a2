"""An outline is stored, extended, and made again only where its footage has changed."""

import pytest

from longtake.core.schema.journal import Expired, Horizon
from longtake.core.schema.progress import Progress
from longtake.indexer.state import points
from longtake.query.outline.outliner import read_outline
from tests.query.outline.channel import minutes


@pytest.fixture
def reads(channel, monkeypatch):
    """The start of each range whose vectors are read from the index."""
    starts, read = [], channel.index.with_vectors
    monkeypatch.setattr(
        channel.index,
        "with_vectors",
        lambda where, *rest: starts.append(where.since) or read(where, *rest),
    )
    return starts


def air_animals(channel, count):
    channel.air(*(shot for number in range(count) for shot in minutes(f"animal{number}", 5)))


def titles(channel, **span):
    return [chapter.title for chapter in channel.chapters(**span)]


def test_footage_is_read_once_and_a_growing_stream_pays_for_its_end(channel, reads):
    air_animals(channel, 24)
    before = channel.chapters()
    assert reads == list(range(0, 7200, 300))
    reads.clear()
    assert (channel.chapters(), reads) == (before, [])
    assert (channel.chapters(since=3600, until=5400), reads) == (before[12:18], [])

    channel.air(*minutes("fox", 5))
    grown = channel.chapters()
    assert (grown[:-1], grown[-1].title) == (before, "A fox rests")
    assert min(reads) >= 6000
    for stored in channel.kept():
        stored.write_bytes(b"{")
    assert channel.chapters() == grown


def test_results_that_are_replaced_show_in_the_next_outline(channel):
    air_animals(channel, 1)
    channel.publish(to_redo=[(0, 300)])
    assert titles(channel) == ["A animal0 rests"]
    channel.index.put([channel.line(10, "news", "Here is the evening news for today.")])
    channel.publish()
    assert titles(channel) == ["Here is the evening news for today"]


def test_a_range_or_as_of_neither_spoils_nor_leaks_what_is_stored(channel):
    air_animals(channel, 1)
    channel.index.put([channel.line(200, "news", "Here is the evening news for today.")])
    for _ in range(2):
        assert titles(channel, until=100) == titles(channel, as_of=100) == ["A animal0 rests"]
        assert titles(channel) == ["Here is the evening news for today"]


def test_expired_footage_is_not_quoted(channel):
    air_animals(channel, 2)
    channel.index.put([channel.line(10, "news", "Here is the evening news for today.")])
    assert titles(channel)[0] == "Here is the evening news for today"
    channel.publish(expired=Expired(everything=Horizon(time=120)))
    assert [(each.start, each.title) for each in channel.chapters()] == [
        (120, "A animal0 rests"),
        (300, "A animal1 rests"),
    ]


def test_nothing_is_stored_of_footage_that_expires_meanwhile(channel):
    air_animals(channel, 1)
    window = channel.window()
    channel.publish(expired=Expired(everything=Horizon(time=300)))
    read_outline(channel.index, channel.models, window)
    assert channel.kept() == []


def test_nothing_is_stored_from_an_index_that_is_being_rebuilt(channel):
    air_animals(channel, 1)
    window = channel.window()
    channel.index.drop(channel.stream.id)
    channel.index.put([points.progress_point(channel.stream.id, Progress())])
    read_outline(channel.index, channel.models, window)
    assert channel.kept() == []
