"""Which footage is checked, and how long alerts last."""

import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest

from longtake.app import InputError, Library
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.journal import Journal
from longtake.query.schemas.watches import Alert
from longtake.query.watches.storage.alerts import AlertKey, AlertLog
from tests.support.fakes import fake_models
from tests.support.media.programme import make_programme
from tests.support.processes import eventually

PICTURES_ONLY = {"captions": False, "speech": False, "ocr": False}


def test_only_what_is_recorded_after_a_watch_is_checked(fakes, home, brief, tmp_path):
    feed = make_programme(tmp_path / "feed.mp4", [("red", 1), ("green", 2), ("blue", 1)])
    with Library(home, clip_seconds=1) as library:
        library.index(brief, **PICTURES_ONLY)
        library.index(feed, realtime=True, wait=False, **PICTURES_ONLY)
        eventually(lambda: library.stream("feed").seconds)
        library.stop("feed")
        assert library.stream("feed").seconds < 4
        library.add_watch("description", "red")
        library.add_watch("description", "blue")
        library.index(feed, **PICTURES_ONLY)
        library.retry("brief")
        assert [(e.stream, e.watch_name) for e in library.alerts().alerts] == [("feed", "blue")]


def test_no_alert_comes_twice_and_all_go_with_their_stream(fakes, home, brief, receiver):
    with Library(home) as library:
        library.add_watch("description", "blue", webhook=receiver.url)
        library.index(brief, **PICTURES_ONLY)
        (alert,) = library.alerts().alerts
    # As if it had died before it saved its cursor, or listed the alert.
    shutil.rmtree(next(home.glob("archive/streams/*/watched")))
    shutil.rmtree(home / "archive/alerts")
    with Library(home) as library:
        library.reindex()
        library.wait("brief")
        assert library.alerts().alerts == [alert]
    fakes.models = fake_models(frames="newer")
    with Library(home) as library:
        library.retry("brief")
        assert (library.alerts().alerts, len(receiver.posts)) == ([alert], 1)

        library.index(brief, name="again", **PICTURES_ONLY)
        library.remove_watch("blue")
        assert [each.stream for each in library.alerts(alert.watch).alerts] == ["again", "brief"]
        library.remove("brief")
        assert [each.stream for each in library.alerts().alerts] == ["again"]
        library.remove("again")
    assert not (home / "archive/alerts").exists()


def test_alerts_expire_with_their_footage(fakes, home, tmp_path, monkeypatch):
    monkeypatch.setattr("longtake.indexer.retention.expiry.LONGEST_NOTICE_SECONDS", 0)
    film = make_programme(tmp_path / "film.mp4", [("red", 4), ("green", 72), ("red", 4)])
    with Library(home, clip_seconds=20) as library:
        library.add_watch("description", "red")
        library.index(film, **PICTURES_ONLY)
        assert len(library.alerts().alerts) == 2
    counted = (each for name in ("*.mkv", "*.jpg", "scan-*/*/*") for each in home.rglob(name))
    half = sum(each.stat().st_size for each in counted) / 2e9
    with Library(home, keep_all_gigabytes=half) as library:
        eventually(lambda: [each.start > 75 for each in library.alerts().alerts] == [True])
    assert len([each for each in home.glob("archive/alerts/**/*") if each.is_file()]) == 2


def test_watches_share_one_reading_of_the_journal_and_none_costs_none(library, brief, monkeypatch):
    read, at = [], Journal.at

    def counting(journal, position):
        if threading.current_thread().name == "watch":
            read.append(position)
        return at(journal, position)

    monkeypatch.setattr(Journal, "at", counting)
    library.index(brief, **PICTURES_ONLY)
    assert read == []
    library.add_watch("description", "red")
    library.add_watch("phrase", "red")
    library.index(brief, name="again", **PICTURES_ONLY)
    assert read == list(range(len(read))) != []


def test_a_page_reads_only_its_own_alerts(tmp_path, monkeypatch):
    archive, stream, first = Archive(tmp_path), "0" * 32, datetime(2026, 1, 1, tzinfo=UTC)
    log, same = AlertLog(archive), dict.fromkeys(("watch_name", "stream", "evidence"), "")
    for number in range(30):
        alert = Alert(
            **same | dict.fromkeys(("time", "start", "end"), number * 100),
            id=str(number),
            watch="ab"[number % 2] * 12,
            kind="phrase",
            raised=first + timedelta(days=number // 2, seconds=number),
            wall_clock=None,
            picture=None,
        )
        log.add(AlertKey.of(stream, alert), alert)

    def ids(watch):
        page = log.page(watch, None, 7)
        while True:
            yield from (int(each.id) for each in page.alerts)
            if not page.next:
                return
            page = log.page(watch, page.next, 7)

    assert list(ids(None)) == list(range(29, -1, -1))
    assert list(ids("a" * 12)) == list(range(28, -1, -2))
    with pytest.raises(InputError, match="bad before"):
        log.page(None, "../catalog", 1)
    Catalog(archive).erase_alerts(stream, 1250)
    assert list(ids(None)) == list(range(29, 12, -1))

    listed, keys = [], archive.keys
    monkeypatch.setattr(archive, "keys", lambda prefix: listed.append(prefix) or keys(prefix))
    assert len(log.page(None, None, 1).alerts) == len(listed) == 1
