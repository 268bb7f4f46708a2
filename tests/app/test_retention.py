"""Retention as a user meets it."""

import time
from types import SimpleNamespace

import pytest

from longtake.app import InputError, Library
from longtake.app.cli.reports import show_streams
from longtake.app.embedded import janitor
from longtake.core.configuration import load_settings
from longtake.indexer import expiry
from tests.support.processes import eventually


@pytest.fixture
def an_hour_passes(monkeypatch):
    monkeypatch.setattr(janitor, "ROUND_SECONDS", 0.05)
    later = SimpleNamespace(time=lambda: time.time() + 3600)
    return lambda: monkeypatch.setattr(expiry, "time", later)


def test_keep_lets_one_streams_video_go_and_it_is_still_searched_and_questioned(
    an_hour_passes, fakes, home, programme, capsys
):
    with Library(home) as library:
        library.index(programme, name="other")
        assert library.index(programme, name="brief", keep="30m").coverage.expired == []
        library.index(programme, name="brief")
    an_hour_passes()
    with Library(home) as library:
        library.streams()
        eventually(lambda: len(list(home.rglob("*.mkv"))) == 5)
        result = library.search("blue whale", streams="brief", k=1)
        assert (result.hits[0].start, result.hits[0].matched) == (8, ["visual", "caption"])
        assert result.coverage[0].expired == [(0, 20)]
        assert library.ask("What is blue?", streams="brief").answer == "A whale."
        show_streams(library.streams())
    other, brief = capsys.readouterr().out.splitlines()[-2:]
    assert ("expired" in other, "expired 0:00-0:20" in brief) == (False, True)


def test_the_settings_apply_to_every_stream_but_one_that_is_kept_for_ever(
    an_hour_passes, fakes, home, programme
):
    with Library(home, keep_all="30m") as library:
        library.index(programme, name="dear", keep="forever")
        library.index(programme, name="usual")
        an_hour_passes()
        eventually(lambda: {hit.stream for hit in library.search("red").hits} == {"dear"})
        dear, usual = library.reindex().streams
        assert (dear.seconds, dear.coverage.expired) == (20, [])
        assert (usual.state, usual.seconds, usual.coverage.expired) == ("done", 0, [(0, 20)])
        assert library.index(programme, name="usual").state == "done"
        assert not library.ask("What is blue?", streams="usual").answered


def test_wall_clock_times_work_once_the_first_clips_have_gone(fakes, home, programme, monkeypatch):
    monkeypatch.setattr("longtake.indexer.expiry.Recording.stored_at", lambda *_: 4e9)
    monkeypatch.setattr(
        "longtake.ingest.pacing.time",
        SimpleNamespace(monotonic=iter(range(0, 10**6, 100)).__next__),
    )
    with Library(home, keep_all="12s") as library:
        assert library.index(programme, realtime=True).coverage.recorded == [(8, 20)]
        last = library.scenes("programme").scenes[-1]
        assert library.scenes("programme", since=last.wall_clock).scenes == [last]


@pytest.mark.parametrize("age", ["30", "-1d", "0s", "a while", "1:30", "1,5h", "P6M"])
def test_an_age_needs_its_unit(library, programme, age):
    with pytest.raises(InputError, match="bad keep: it must be an age with its unit"):
        library.index(programme, keep=age)
    with pytest.raises(InputError, match=r"LONGTAKE_KEEP_ALL.*such as 90s"):
        Library(keep_all=age)


@pytest.mark.parametrize("age", ["6M", "90M", "6m", "24 m", "1y6m", "6m2w"])
def test_a_unit_that_may_be_months_is_refused_wherever_an_age_is_taken(library, programme, age):
    for refused in (
        lambda: library.index(programme, keep=age),
        lambda: Library(keep_all=age),
        lambda: Library(keep_video=age),
        lambda: Library(streams=[{"name": "door", "url": "rtsp://camera.test/1", "keep": age}]),
    ):
        with pytest.raises(InputError, match=r"could be minutes or months; write \d+min or \d+mo"):
            refused()


@pytest.mark.parametrize(
    ("age", "days"),
    [
        ("2w", 14),
        ("30 days", 30),
        ("6mo", 186),
        ("Six Months", 186),
        ("a week", 7),
        ("1y", 366),
        ("1 year, 2 weeks and 1 day", 381),
        ("1.5 D", 1.5),
        ("1d12h", 1.5),
        ("90m", 90 / 1440),
        ("1H30M", 90 / 1440),
        ("6 min", 6 / 1440),
        ("1m30s", 1.5 / 1440),
    ],
)
def test_ages_are_read_as_people_write_them(age, days):
    assert load_settings(keep_all=age).retention.everything.seconds == pytest.approx(days * 86400)
