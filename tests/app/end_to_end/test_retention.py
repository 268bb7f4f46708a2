"""Retention as a user meets it."""

import json
import logging
import time
from types import SimpleNamespace

import pytest

from longtake.app import InputError, Library
from longtake.app.cli.shared.reports import show_streams
from longtake.app.runtime.embedded import runtime
from longtake.core.config.loading import load_settings
from tests.ingest.media import make_video, picture
from tests.support.libraries import copy_library
from tests.support.processes import eventually

LIGHT = {"captions": False, "ocr": False, "speech": False}


@pytest.fixture
def an_hour_passes(monkeypatch):
    monkeypatch.setattr(runtime, "RETENTION_ROUND_SECONDS", 0.05)

    def let_pass(seconds=3600):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return let_pass


@pytest.fixture
def rounds(monkeypatch):
    """Wait until the retention thread has visited every stream."""
    monkeypatch.setattr(runtime, "RETENTION_ROUND_SECONDS", 0.05)
    visits, visit = [], runtime.EmbeddedRuntime._expire
    monkeypatch.setattr(runtime.EmbeddedRuntime, "_expire", lambda *e: visits.append(visit(*e)))

    def wait():
        visits.clear()
        eventually(lambda: len(visits) > 4)

    return wait


def logged(caplog, event):
    return [each.getMessage() for each in caplog.records if event in each.getMessage()]


def videos(home):
    return set(home.rglob("*.mkv"))


def test_a_files_age_counts_from_when_it_was_indexed(an_hour_passes, rounds, fakes, home, tmp_path):
    film = make_video(
        tmp_path / "film.mp4", range(200), rate=1, draw=lambda _, *size: picture(0, *size)
    )
    with Library(home, keep_all="150s", clip_seconds=20) as library:
        coverage = library.index(film, keep="120s", speech=False, ocr=False).coverage
        rounds()
        assert (coverage.expired, coverage.captioned) == ([], [(0, 200)])
        assert len(videos(home)) == 10
        an_hour_passes()
        eventually(lambda: not videos(home))


@pytest.mark.parametrize("limit", [{"keep_all": "30m"}, {"keep_video_gigabytes": 1e-7}])
def test_a_new_limit_says_what_it_will_delete_and_waits_and_logs_the_deletion(
    an_hour_passes, rounds, fakes, home, indexed_home, caplog, limit
):
    caplog.set_level(logging.INFO, "longtake")
    copy_library(indexed_home, home)
    an_hour_passes()
    with Library(home, **limit) as library:
        library.streams()
        rounds()
        assert len(videos(home)) == 5
        (warning,) = logged(caplog, "deletion_announced")
        due = "30 minutes old, which is now 0:00-0:20" if "keep_all" in limit else "now the oldest"
        assert due in warning
        assert due in " ".join(library.stream("programme").coverage.remarks)
        an_hour_passes(601)
        (line,) = eventually(lambda: logged(caplog, "footage_expired"))
        assert (f"deleted by {next(iter(limit))}" in line, "programme" in line) == (True, True)
        assert videos(home) == set()


def test_a_limit_that_is_taken_back_in_time_deletes_nothing_and_is_news_again(
    an_hour_passes, rounds, fakes, home, indexed_home, caplog
):
    copy_library(indexed_home, home)
    for limit in ("30m", None, "30m"):
        an_hour_passes()
        with Library(home, keep_all=limit) as library:
            library.streams()
            rounds()
    assert (len(videos(home)), len(logged(caplog, "deletion_announced"))) == (5, 2)


def test_a_shorter_keep_gives_notice_and_a_longer_one_needs_none(
    an_hour_passes, rounds, library, home, programme
):
    library.index(programme, keep="1d", **LIGHT)
    assert "will delete" not in " ".join(
        library.index(programme, keep="2d", **LIGHT).coverage.remarks
    )
    an_hour_passes()
    library.index(programme, keep="30m", **LIGHT)
    rounds()
    assert len(videos(home)) == 5
    assert "keep will delete its video" in " ".join(library.stream("programme").coverage.remarks)
    library.index(programme, keep="forever", **LIGHT)
    rounds()
    assert "will delete" not in " ".join(library.stream("programme").coverage.remarks)


def test_a_keep_that_was_stored_as_6m_is_still_six_minutes(
    an_hour_passes, rounds, fakes, home, indexed_home, caplog
):
    copy_library(indexed_home, home)
    (entry,) = home.glob("archive/catalog/*.json")
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"keep": "6m"}))
    with Library(home) as library:
        assert library.stream("programme").state == "done"
        rounds()
        assert "once it is 6 minutes old" in logged(caplog, "deletion_announced")[0]
        an_hour_passes()
        eventually(lambda: not videos(home))


def test_keep_lets_one_streams_video_go_and_it_is_still_searched_and_questioned(
    an_hour_passes, fakes, home, programme, capsys
):
    with Library(home) as library:
        library.index(programme, name="other", **LIGHT)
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
    assert capsys.readouterr().out.count("0:00-0:20 has expired") == 1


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
    monkeypatch.setattr("longtake.core.storage.recording.Recording.stored_at", lambda *_: 4e9)
    monkeypatch.setattr(
        "longtake.ingest.recording.file_recorder.time",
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
